import { EXIT, Failure } from "./failure.ts";

const DEADLINE_MS = 30_000;

/** A Worker answered, and said no. */
export class Refusal extends Failure {
  readonly status: number;
  readonly code: string | undefined;
  readonly detail: string;

  constructor(request: string, status: number, { code, detail = "" }: { code?: string; detail?: string }) {
    super(`${request} answered ${status}${code ? ` ${code}` : ""}. ${detail}`.trim());
    this.status = status;
    this.code = code;
    this.detail = detail;
  }
}

/** A request and its whole answer within a deadline, and a message that names the address when nothing answers. */
export async function reach(url: string, init?: RequestInit) {
  try {
    const response = await fetch(url, { redirect: "manual", signal: AbortSignal.timeout(DEADLINE_MS), ...init });
    return { ok: response.ok, status: response.status, text: await response.text() };
  } catch (error) {
    const { message, cause } = error as Error & { cause?: { code?: string; message?: string } };
    const why = cause?.code ?? cause?.message ?? message;
    throw new Failure(`Nothing answered at ${new URL(url).origin} (${why}).`, EXIT.unreachable);
  }
}

export function parseJson(text: string) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Calls the routes that the typed client does not cover, which are mostly the estate's. */
export function api(base: string, key?: string) {
  async function call<Answer>(method: string, path: string, body?: object): Promise<Answer> {
    const headers = new Headers(key ? { authorization: `Bearer ${key}` } : {});
    if (body) headers.set("content-type", "application/json");
    const { ok, status, text } = await reach(base + path, { method, headers, body: JSON.stringify(body) });
    const answer = parseJson(text);
    // An unhealthy report comes with a 503, and is still the answer.
    if (answer && (ok || answer.status === "unhealthy")) return answer;
    throw new Refusal(`${method} ${base}${path}`, status, answer ?? { detail: "The answer is not JSON." });
  }
  return {
    get: <Answer>(path: string) => call<Answer>("GET", path),
    post: <Answer>(path: string, body: object = {}) => call<Answer>("POST", path, body),
  };
}

export const pageQuery = (page: object) =>
  new URLSearchParams(Object.entries(page).filter(([, value]) => value !== undefined));

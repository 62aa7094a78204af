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

/** `fetch` with a deadline, and a message that names the address when nothing answers. */
export async function reach(url: string, init?: RequestInit): Promise<Response> {
  try {
    return await fetch(url, { redirect: "manual", signal: AbortSignal.timeout(DEADLINE_MS), ...init });
  } catch (error) {
    const { message, cause } = error as Error & { cause?: { code?: string; message?: string } };
    const why = cause?.code ?? cause?.message ?? message;
    throw new Failure(`Nothing answered at ${new URL(url).origin} (${why}).`, EXIT.unreachable);
  }
}

export type Api = ReturnType<typeof api>;

/** Calls either Worker with one key. */
export function api(base: string, key?: string) {
  async function call<Answer>(method: string, path: string, body?: object, idempotencyKey?: string): Promise<Answer> {
    const headers = new Headers(key ? { authorization: `Bearer ${key}` } : {});
    if (idempotencyKey) headers.set("idempotency-key", idempotencyKey);
    if (body && !(body instanceof FormData)) headers.set("content-type", "application/json");
    const url = base.replace(/\/+$/, "") + path;
    const response = await reach(url, {
      method,
      headers,
      body: body instanceof FormData ? body : JSON.stringify(body),
    });
    const answer = await response.json().catch(() => undefined);
    if (response.ok && answer !== undefined) return answer as Answer;
    throw new Refusal(`${method} ${url}`, response.status, answer ?? { detail: "The answer is not JSON." });
  }
  return {
    get: <Answer>(path: string) => call<Answer>("GET", path),
    post: <Answer>(path: string, body: object = {}, idempotencyKey?: string) =>
      call<Answer>("POST", path, body, idempotencyKey),
    patch: <Answer>(path: string, body: object) => call<Answer>("PATCH", path, body),
  };
}

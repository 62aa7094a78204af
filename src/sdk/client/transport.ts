import type * as z from "zod";
import { ProblemDocument } from "../contract/common.ts";

/** What may be set for the client, and again for one call. */
export interface CallOptions {
  /** The deadline of a whole call: its retries, and reading the body. 10 s by default. */
  timeoutMs?: number;
  /** How many more times a safe request is tried. 2 by default; 0 turns retries off. */
  retries?: number;
  /** Sent as `X-Request-Id`, so that both sides log the same id. */
  requestId?: string;
  signal?: AbortSignal;
}

export interface ClientOptions extends CallOptions {
  url: string;
  /** An app's key or an admin key. */
  key: string;
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

export interface RequestOptions extends CallOptions {
  /** Makes a POST safe to repeat, and so lets the client retry it. */
  idempotencyKey?: string;
}

/**
 * - `problem`: billing refused with a problem document, whose code is the error's `code`.
 * - `unexpected_status`: any other answer outside 2xx, such as a bare 404, a redirect or a proxy's 502.
 * - `invalid_response`: a 2xx whose body is not what the contract says.
 * - `network`, `timeout`, `aborted`: no whole answer came.
 */
export type FailureKind = "problem" | "unexpected_status" | "invalid_response" | "network" | "timeout" | "aborted";

export class DoorbellError extends Error {
  override readonly name = "DoorbellError";
  readonly kind: FailureKind;
  /** The problem's code, such as `customer_not_found`, and otherwise the same as `kind`. */
  readonly code: string;
  /** Null where nothing answered. */
  readonly status: number | null;
  readonly problem: ProblemDocument | null;

  constructor(
    kind: FailureKind,
    message: string,
    more: { status?: number; problem?: ProblemDocument; cause?: unknown } = {},
  ) {
    super(message, { cause: more.cause });
    this.kind = kind;
    this.code = more.problem?.code ?? kind;
    this.status = more.status ?? null;
    this.problem = more.problem ?? null;
  }
}

export interface RawResponse {
  status: number;
  text: string;
  type: string | null;
  bytes: ArrayBuffer;
}

/** Gives the result, or undefined where this answer is not one. */
export type Reader<Result> = (answer: RawResponse) => Result | undefined;

export const isSuccess = (status: number) => status >= 200 && status < 300;

export function parsed<Schema extends z.ZodType>(schema: Schema, text: string): z.output<Schema> | undefined {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

export const json =
  <Schema extends z.ZodType>(schema: Schema): Reader<z.output<Schema>> =>
  ({ status, text }) =>
    isSuccess(status) ? parsed(schema, text) : undefined;

function failureOf({ status, text }: RawResponse, origin: string): DoorbellError {
  if (isSuccess(status)) {
    return new DoorbellError("invalid_response", `${origin} answered ${status} with an unexpected body.`, { status });
  }
  const problem = parsed(ProblemDocument, text);
  return problem
    ? new DoorbellError("problem", problem.detail, { status, problem })
    : new DoorbellError("unexpected_status", `${origin} answered ${status} with no problem document.`, { status });
}

const isTransient = ({ kind, status }: DoorbellError) => kind === "network" || status === 429 || (status ?? 0) >= 500;

const FIRST_BACKOFF_MS = 200;

/** A body that has been serialised already. */
export class JsonText {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/**
 * Holds a call to its timeout and its signal. `stopped` rejects when either ends it. It is there to be raced, so that
 * the deadline holds with a fetch or a body that ignores its signal. Call `release` afterwards.
 */
export function deadlineOf(options: CallOptions, defaults: CallOptions, origin: string) {
  const { timeoutMs = defaults.timeoutMs ?? 10_000, signal = defaults.signal } = options;
  const aborted = () => new DoorbellError("aborted", "The call was aborted.", { cause: signal?.reason });
  if (signal?.aborted) throw aborted();
  const { promise: stopped, reject } = Promise.withResolvers<never>();
  const onAbort = () => reject(aborted());
  signal?.addEventListener("abort", onAbort);
  const late = () => reject(new DoorbellError("timeout", `${origin} gave no answer within ${timeoutMs} ms.`));
  const timer = setTimeout(late, timeoutMs);
  function release() {
    clearTimeout(timer);
    signal?.removeEventListener("abort", onAbort);
  }
  return { at: Date.now() + timeoutMs, stopped, release };
}

export type Transport = ReturnType<typeof createTransport>;

export function createTransport({ url, key, fetch: send = (to, init) => fetch(to, init), ...defaults }: ClientOptions) {
  const { origin, pathname } = new URL(url);
  const base = origin + pathname.replace(/\/+$/, "");
  // The runtime's own complaint about a bad header would quote the key.
  if (!/^[\x21-\x7e]+$/.test(key?.trim() ?? ""))
    throw new TypeError("The key is missing or empty, or holds a character that no key has.");

  async function attempt<Result>(path: string, init: RequestInit, read: Reader<Result>) {
    let answer: RawResponse;
    let waitMs: number;
    try {
      const response = await send(base + path, init);
      const bytes = await response.arrayBuffer();
      const { status, headers } = response;
      answer = { status, bytes, text: new TextDecoder().decode(bytes), type: headers.get("content-type") };
      waitMs = Number(headers.get("retry-after")) * 1000 || 0;
    } catch (cause) {
      return { failure: new DoorbellError("network", `Could not reach ${origin}.`, { cause }), waitMs: 0 };
    }
    const result = read(answer);
    return result === undefined ? { failure: failureOf(answer, origin), waitMs } : { result };
  }

  return async <Result>(
    method: string,
    path: string,
    body: unknown,
    read: Reader<Result>,
    options: RequestOptions = {},
  ) => {
    const { retries = defaults.retries ?? 2, requestId = defaults.requestId, idempotencyKey } = options;
    const isJson = body !== undefined && !(body instanceof FormData);
    const controller = new AbortController();
    const init: RequestInit = {
      method,
      headers: {
        authorization: `Bearer ${key.trim()}`,
        ...(isJson && { "content-type": "application/json" }),
        ...(requestId && { "x-request-id": requestId }),
        ...(idempotencyKey && { "idempotency-key": idempotencyKey }),
      },
      body: body instanceof JsonText ? body.text : isJson ? JSON.stringify(body) : body,
      // A redirect would carry the key elsewhere, and turn a POST into a GET.
      redirect: "manual",
      signal: controller.signal,
    };

    const { at: deadline, stopped, release } = deadlineOf(options, defaults, origin);
    stopped.catch(() => controller.abort());
    let backOff: ReturnType<typeof setTimeout> | undefined;
    const tries = method === "GET" || (method === "POST" && idempotencyKey) ? retries + 1 : 1;
    try {
      for (let tried = 1; ; tried++) {
        const outcome = await Promise.race([stopped, attempt(path, init, read)]);
        if (!outcome.failure) return outcome.result;
        const waitMs = Math.max(outcome.waitMs, FIRST_BACKOFF_MS * 2 ** (tried - 1) * (0.5 + Math.random() / 2));
        if (tried >= tries || !isTransient(outcome.failure) || Date.now() + waitMs >= deadline) throw outcome.failure;
        const { promise: waited, resolve } = Promise.withResolvers<void>();
        backOff = setTimeout(resolve, waitMs);
        await Promise.race([stopped, waited]);
      }
    } finally {
      if (backOff) clearTimeout(backOff);
      release();
    }
  };
}

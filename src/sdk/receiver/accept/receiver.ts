import { rootCause } from "../../root-cause.ts";
import { utf8 } from "../../signature/bytes.ts";
import { createVerifier } from "../../signature/index.ts";
import { type Arrival, type Logger, type Outcome, readJson } from "../events.ts";
import type { Inbox } from "../inbox/inbox.ts";
import { arrivalsOf } from "./arrivals.ts";
import { readCapped } from "./body.ts";
import { Refusal } from "./refusal.ts";
import type { SignedRequest, Source } from "./source.ts";

const DEFAULT_MAX_BYTES = 1024 * 1024;
const SECURE_OR_LOOPBACK = /^(?:https:|http:\/\/(?:localhost|127(?:\.\d+){3}|\[::1\])[:/])/;

export interface ReceiverOptions {
  sources: Record<string, Source>;
  inbox: Pick<Inbox, "accept"> & Partial<Pick<Inbox, "acceptAll">>;
  /** 1 MiB by default. */
  maxBytes?: number;
  /** Only for a server behind a proxy that ends TLS. Loopback never needs it. */
  allowHttp?: boolean;
  now?: () => number;
  log?: Logger;
}

export interface Receiver {
  /** Answers 200 only once every event is stored, and rejects if one could not be. `log` may carry a request id. */
  receive(source: string, request: Request, log?: Logger): Promise<Response>;
}

/** Checks a source's options at once. What it gives throws a `Refusal` for a request that is not the source's. */
function guardOf(source: Source, now: () => number) {
  if (typeof source.identify !== "function") throw new TypeError("It has no identify function.");
  if (source.keepIdsDays !== undefined && !(Number.isFinite(source.keepIdsDays) && source.keepIdsDays > 0)) {
    throw new TypeError("keepIdsDays must be a number above 0.");
  }
  const known = source.verify ? undefined : createVerifier({ ...source, now });
  const mismatch = (cause?: unknown) =>
    new Refusal(401, "signature_mismatch", "The signature does not match. Check the secret.", { cause });

  return async (request: SignedRequest) => {
    const verdict = known
      ? await known(request.body, request.headers)
      : await (async () => source.verify?.(request))().catch((error) => Promise.reject(mismatch(error)));
    if (verdict === true || Object(verdict).ok === true) return;
    const { code, message } = Object(verdict);
    throw code && message ? new Refusal(401, code, message) : mismatch();
  };
}

async function decode(source: Source, request: SignedRequest): Promise<Uint8Array> {
  try {
    const decoded = (await source.decode?.(request)) ?? request.body;
    if (decoded instanceof Uint8Array) return decoded;
    return utf8(typeof decoded === "string" ? decoded : JSON.stringify(decoded));
  } catch (cause) {
    throw new Refusal(400, "body_unreadable", "The body is not in the form that this source sends.", { cause });
  }
}

function logOutcome(log: Logger, { source, id, type, flaw }: Arrival, outcome: Outcome | undefined) {
  const fields = { source, event_id: id, type };
  if (outcome === "duplicate") log.debug("webhook.duplicate", fields);
  else if (outcome === "pending") log.info("webhook.accepted", fields);
  else if (outcome === "parked") log.error("webhook.parked", { ...fields, error: flaw });
  else log.info("webhook.ignored", { ...fields, reason: flaw ?? "no_handler" });
}

function logRefusal(log: Logger, source: string, { status, code, message, cause }: Refusal) {
  const fields = { source: source.slice(0, 64), code, ...(cause ? { error: rootCause(cause) } : {}) };
  if (status === 401) log.warn("webhook.bad_signature", { ...fields, detail: message });
  else log.warn("webhook.refused", fields);
}

/** The accepting part: it verifies the raw bytes and stores them, and runs no handler. Bad secrets throw here. */
export function createReceiver(options: ReceiverOptions): Receiver {
  const { inbox, maxBytes = DEFAULT_MAX_BYTES, now = () => Date.now() } = options;
  const known = new Map<string, { source: Source; guard: ReturnType<typeof guardOf> }>();
  for (const [name, source] of Object.entries(options.sources)) {
    try {
      known.set(name, { source, guard: guardOf(source, now) });
    } catch (cause) {
      throw new TypeError(`The source "${name}" cannot be used. ${Object(cause).message}`, { cause });
    }
  }
  const tooLarge = () => new Refusal(413, "body_too_large", `The body may be at most ${maxBytes} bytes.`);

  async function read(request: Request): Promise<SignedRequest> {
    const { url, headers } = request;
    if (!options.allowHttp && !SECURE_OR_LOOPBACK.test(url)) {
      throw new Refusal(400, "https_required", "Send webhooks to the https:// form of this URL.");
    }
    const body = await readCapped(request, maxBytes);
    if (!body) throw tooLarge();
    let text: string | undefined;
    return {
      url,
      headers,
      body,
      get text() {
        text ??= new TextDecoder().decode(body);
        return text;
      },
    };
  }

  async function take(name: string, request: Request, log: Logger): Promise<Response> {
    const sender = known.get(name);
    if (!sender) throw new Refusal(404, "source_not_found", "No source has this name, or its secret is not set.");
    const { source, guard } = sender;
    const signed = await read(request);
    await guard(signed);

    const { headers } = request;
    const body = await decode(source, signed);
    if (body.length > maxBytes) throw tooLarge();
    const json = readJson(body);
    const challenged = await source.challenge?.(Object(json), headers);
    if (challenged) return challenged;

    const arrivals = await arrivalsOf(name, source, { body, json }, headers, now());
    const together = arrivals.length > 1 ? inbox.acceptAll?.(arrivals) : undefined;
    const outcomes = await (together ?? Promise.all(arrivals.map((each) => inbox.accept(each))));
    for (const [i, arrival] of arrivals.entries()) logOutcome(log, arrival, outcomes[i]);
    const isDuplicate = outcomes.length > 0 && outcomes.every((outcome) => outcome === "duplicate");
    return (
      (await source.acknowledge?.(Object(json), headers)) ??
      Response.json(isDuplicate ? { received: true, duplicate: true } : { received: true })
    );
  }

  return {
    receive: (source, request, log = options.log ?? console) =>
      take(source, request, log).catch((error) => {
        if (!(error instanceof Refusal)) throw error;
        logRefusal(log, source, error);
        return error.toResponse();
      }),
  };
}

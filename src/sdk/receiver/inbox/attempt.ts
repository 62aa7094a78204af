import { rootCause } from "../../root-cause.ts";
import { KEEP_BODIES_MS, type Logger, readJson } from "../events.ts";
import { callHandler, type Handlers, handlerFor, type ReceivedEvent } from "./handlers.ts";
import type { Change, Leased } from "./store.ts";

/** The waits between attempts: about nine hours in all, and then the event is parked. */
const BACKOFF_MS = [1, 10, 60, 300, 1800, 7200, 21_600].map((seconds) => seconds * 1000);
export const HANDLER_DEADLINE_MS = 15_000;

/** An event after one attempt. */
export type Attempted = Change & Pick<Leased, "type">;

function ended({ source, id, type, attempts, receivedAt }: Leased, result: unknown, now: number): Attempted {
  const reason = result instanceof Object && "ignored" in result ? String(result.ignored) : null;
  // Pruning has already passed over an event that finishes this late.
  const dropBody = now - receivedAt > KEEP_BODIES_MS;
  return { source, id, type, status: reason === null ? "done" : "ignored", reason, attempts, nextAt: null, dropBody };
}

function failed({ source, id, type, attempts }: Leased, error: unknown, now: number): Attempted {
  const wait = BACKOFF_MS[attempts - 1];
  const nextAt = wait === undefined ? null : now + wait;
  return {
    source,
    id,
    type,
    status: nextAt === null ? "parked" : "pending",
    reason: rootCause(error),
    attempts,
    nextAt,
  };
}

/** Runs a page, whose events share a handler. Each has a promise of its own, which resolves within the deadline. */
export function attemptPage(handlers: Handlers, page: Leased[], now: () => number): Promise<Attempted>[] {
  const handler = page[0] && handlerFor(handlers, page[0]);
  const events = new Map<Leased, ReceivedEvent>();
  const isSpent = ({ attempts }: Leased) => attempts > BACKOFF_MS.length + 1;
  for (const leased of page) {
    const { source, id, type, body, headers = {}, receivedAt } = leased;
    if (!handler || !body || isSpent(leased)) continue;
    events.set(leased, { source, id, type: type ?? "", json: readJson(body), body, headers, receivedAt });
  }

  const controller = new AbortController();
  const { promise: late, reject } = Promise.withResolvers<never>();
  const timer = setTimeout(() => {
    const error = new Error("The handler took too long");
    reject(error);
    controller.abort(error);
  }, HANDLER_DEADLINE_MS);
  const results = handler && events.size > 0 ? callHandler(handler, [...events.values()], controller.signal) : [];

  const attempts = page.map(async (leased) => {
    try {
      if (isSpent(leased)) throw new Error("The process died during the last attempt");
      const result = events.has(leased) ? await Promise.race([results.shift(), late]) : { ignored: "no_handler" };
      return ended(leased, result, now());
    } catch (error) {
      return failed(leased, error, now());
    }
  });
  void Promise.all(attempts).then(() => clearTimeout(timer));
  return attempts;
}

export function logAttempt(log: Logger, { source, id: event_id, type, attempts, status, reason }: Attempted) {
  const fields = { source, event_id, type, attempts };
  if (status === "done") log.info("webhook.processed", fields);
  else if (status === "ignored") log.info("webhook.ignored", { ...fields, reason });
  else if (status === "pending") log.warn("webhook.handler_failed", { ...fields, error: reason });
  else log.error("webhook.parked", { ...fields, error: reason });
}

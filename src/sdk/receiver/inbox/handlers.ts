import type { EventKey, InboxRecord } from "../events.ts";

export interface ReceivedEvent extends EventKey {
  /** Empty where the source named none. Only `*` takes such an event. */
  type: string;
  /** Signed by the source, but unchecked: parse what you use. Undefined where the body is no JSON. */
  json: unknown;
  body: Uint8Array;
  /** Those that the source keeps, by their names in lower case. */
  headers: Record<string, string>;
  receivedAt: number;
}

/**
 * Runs at least once for each event, so it commits its effects with a unique key on the event's id. Throwing means
 * "try again later". Returning `{ ignored: "why" }` ends the event as `ignored`.
 */
export type Handler = (event: ReceivedEvent) => unknown;

/** Takes the events that are waiting together, so that one query can serve them all. */
export interface PageHandler {
  /**
   * Gives one result for each event, in their order: what a `Handler` would return, an `Error`, or a promise of
   * either. Throwing fails the whole page. `signal` aborts when the page's time is up.
   */
  page(events: ReceivedEvent[], signal: AbortSignal): unknown[] | Promise<unknown[]>;
}

/** By source, and then by type: `invoice.paid`, `invoice.*`, `orders/*` or `*`. The closest match runs. */
export type Handlers = Record<string, Record<string, Handler | PageHandler>>;

export const handlersOf = (handlers: Handlers, source: string) =>
  (Object.hasOwn(handlers, source) && handlers[source]) || {};

export function handlerFor(handlers: Handlers, event: Pick<InboxRecord, "source" | "type">) {
  const byType = handlersOf(handlers, event.source);
  const type = event.type ?? "";
  if (Object.hasOwn(byType, type)) return byType[type];
  for (let end = type.length - 1; end > 0; end--) {
    if (type[end] !== "." && type[end] !== "/") continue;
    const family = `${type.slice(0, end + 1)}*`;
    if (Object.hasOwn(byType, family)) return byType[family];
  }
  return byType["*"];
}

/** Calls either kind of handler, and gives a promise for each event. A `Handler` is given one event only. */
export function callHandler(handler: Handler | PageHandler, events: ReceivedEvent[], signal: AbortSignal) {
  if (typeof handler === "function") return events.map(async (event) => handler(event));
  const page = (async () => {
    const given = await handler.page([...events], signal);
    const results = Array.from(given ?? [], async (promised) => {
      const result = await promised;
      if (result instanceof Error) throw result;
      return result;
    });
    if (results.length === events.length) return results;
    void Promise.allSettled(results);
    throw new TypeError(`The handler gave ${results.length} results for ${events.length} events`);
  })();
  return events.map(async (_, i) => (await page)[i]);
}

import { rootCause } from "../../root-cause.ts";
import {
  type Arrival,
  arrivalOf,
  DAY_MS,
  type EventKey,
  type InboxPage,
  type InboxRecord,
  type InboxStats,
  KEEP_BODIES_MS,
  KEEP_IDS_DAYS,
  LIST_LIMIT,
  type ListQuery,
  type Logger,
  type Offered,
  type Outcome,
  type Progress,
} from "../events.ts";
import { type Handlers, handlerFor, handlersOf } from "./handlers.ts";
import { memoryInboxStore } from "./memory.ts";
import { createProcessor, LEASE_MS } from "./process.ts";
import type { InboxStore } from "./store.ts";

const PRUNE_EVERY_MS = 3_600_000;

export interface Inbox {
  /** Stores an event once, and settles when it is safe. Its handler runs afterwards. */
  accept(event: Offered): Promise<Outcome>;
  /** As `accept` for each, in their order, sharing one call and one commit. */
  acceptAll(events: Offered[]): Promise<Outcome[]>;
  get(key: EventKey): Promise<InboxRecord | null>;
  /** The exact bytes, while they are kept. */
  raw(key: EventKey): Promise<Uint8Array | null>;
  list(query?: Partial<ListQuery>): Promise<InboxPage>;
  /** Runs an event's handler again, from its first attempt. One whose body is gone is given back unchanged. */
  replay(key: EventKey): Promise<InboxRecord | null>;
  stats(): Promise<InboxStats>;
  /** Runs what is due and drops what is old. The inbox's own timer calls it; call it at start too. */
  sweep(): Promise<void>;
}

export interface InboxOptions {
  handlers: Handlers;
  /** In memory by default. */
  store?: InboxStore;
  now?: () => number;
  log?: Logger;
  /** Sees to it that `sweep` is called no later than this. By default, a timer that keeps no process alive. */
  wakeAt?: (at: number) => void;
}

function timerFor(wake: () => void, now: () => number) {
  let armed: { at: number; timer: ReturnType<typeof setTimeout> } | undefined;
  return (at: number) => {
    if (armed && armed.at <= at) return;
    if (armed) clearTimeout(armed.timer);
    const ring = () => {
      armed = undefined;
      wake();
    };
    armed = { at, timer: setTimeout(ring, Math.max(at - now(), 0)) };
    Object(armed.timer).unref?.();
  };
}

export function createInbox(options: InboxOptions): Inbox {
  const { handlers, store = memoryInboxStore(), now = () => Date.now(), log = console } = options;
  if (!store.lease) throw new TypeError("An InboxStore needs upcoming, lease and save. See the changelog of 0.2.0.");
  const sweepAlone = () => sweep().catch((error) => log.error("inbox.store_failed", { error: rootCause(error) }));
  const wakeAt = options.wakeAt ?? timerFor(sweepAlone, now);
  const process = createProcessor({ store, handlers, now, log, wakeAt });
  const dueNow = () => ({ status: "pending" as const, reason: null, attempts: 0, nextAt: now() });

  async function sweep() {
    const left = await store.prune(now() - KEEP_IDS_DAYS * DAY_MS, now() - KEEP_BODIES_MS, now());
    if (left !== "empty") wakeAt(now() + (left === "more" ? 0 : PRUNE_EVERY_MS));
    await process();
  }

  function firstProgress(arrival: Arrival): Progress & { status: Outcome } {
    if (handlerFor(handlers, arrival)) return dueNow();
    const unhandled = { attempts: 0, nextAt: null };
    if (arrival.flaw !== "no_type") return { status: "ignored", reason: arrival.flaw ?? "no_handler", ...unhandled };
    const mayBeWanted = Object.keys(handlersOf(handlers, arrival.source)).length > 0;
    if (mayBeWanted) return { status: "parked", reason: "no_type", ...unhandled };
    return { status: "ignored", reason: "no_handler", ...unhandled };
  }

  async function accept(arrival: Arrival): Promise<Outcome> {
    const progress = firstProgress(arrival);
    // Armed first, so that no pending event is ever stored with nothing to wake for it.
    wakeAt(now() + (progress.status === "pending" ? LEASE_MS : PRUNE_EVERY_MS));
    if (!(await store.add(arrival, progress, now()))) return "duplicate";
    if (progress.status === "pending") void process();
    return progress.status;
  }

  if (store.sweepAtStart) wakeAt(now());
  return {
    accept: async (event) => accept(arrivalOf(event)),
    acceptAll: async (events) => Promise.all(events.map(arrivalOf).map(accept)),
    get: async (key) => store.get(key),
    raw: async (key) => store.body(key),
    list: async (query) => store.list({ ...query, limit: query?.limit ?? LIST_LIMIT }),
    async replay(key) {
      const record = await store.get(key);
      if (!record?.hasBody) return record;
      // Running it would only end it as ignored, and its body would then be dropped.
      if (record.status === "parked" && !handlerFor(handlers, record)) return record;
      const progress = dueNow();
      wakeAt(now() + LEASE_MS);
      await store.save([{ source: key.source, id: key.id, ...progress }]);
      log.info("webhook.replayed", { source: key.source, event_id: key.id });
      void process();
      return { ...record, ...progress };
    },
    stats: async () => store.stats(),
    sweep,
  };
}

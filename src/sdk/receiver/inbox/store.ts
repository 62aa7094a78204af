import type {
  Arrival,
  Awaitable,
  EventKey,
  InboxPage,
  InboxRecord,
  InboxStats,
  ListQuery,
  Progress,
} from "../events.ts";

/** Enough of a pending event to tell which page it can join. */
export interface Upcoming extends EventKey, Pick<InboxRecord, "type" | "attempts"> {
  nextAt: number;
  /** The length of its body. */
  bytes: number;
}

export interface Leased extends EventKey, Pick<InboxRecord, "type" | "attempts" | "receivedAt"> {
  body: Uint8Array | null;
  headers?: Arrival["headers"];
}

export interface Change extends EventKey, Progress {
  dropBody?: boolean;
  /** Of the attempt that this is the result of. Where `nextAt` differs, a replay or a later attempt has taken over. */
  leaseEnd?: number;
}

/** Where an inbox keeps its events. Each method is atomic, and what it changes is durable once it has settled. */
export interface InboxStore {
  /** Has an inbox that keeps its own timer take up unfinished events as soon as it is made. */
  sweepAtStart?: boolean;
  /**
   * False, with nothing changed, where the source and id are there already. That is the dedupe. But a pending
   * arrival replaces an event that was ignored as `no_handler`, `no_id` or `not_json`.
   */
  add(arrival: Arrival, progress: Progress, now: number): Awaitable<boolean>;
  get(key: EventKey): Awaitable<InboxRecord | null>;
  body(key: EventKey): Awaitable<Uint8Array | null>;
  list(query: ListQuery): Awaitable<InboxPage>;
  /** The first `limit` pending events by `nextAt`, whether or not they are due. */
  upcoming(limit: number): Awaitable<Upcoming[]>;
  /** Takes those of `keys` that are due: counts an attempt for each, and makes it due again at `leaseEnd`. */
  lease(keys: EventKey[], now: number, leaseEnd: number): Awaitable<Leased[]>;
  /** Leaves out a change that has a `leaseEnd`, unless that is still its event's `nextAt`. */
  save(changes: Change[]): Awaitable<void>;
  stats(): Awaitable<InboxStats>;
  /**
   * Drops a page of old ids and bodies, of finished events only. Where a source's arrivals carry `keepIdsDays`, its
   * ids go that long before `now` instead.
   */
  prune(idsBefore: number, bodiesBefore: number, now: number): Awaitable<"more" | "done" | "empty">;
}

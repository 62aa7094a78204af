import { DurableObject } from "cloudflare:workers";
import { mapInLanes } from "../in-lanes.ts";
import {
  arrivalOf,
  CursorError,
  type EventKey,
  LIST_LIMIT,
  type ListQuery,
  type Offered,
  type Outcome,
} from "./events.ts";
import { createInbox, type Inbox, type InboxOptions } from "./inbox/inbox.ts";
import { type SqlDatabase, type SqlRecord, sqlInboxStore } from "./inbox/sql-store.ts";

/** One shard of one source. The runtime lets no answer out before its writes are durable. */
const databaseOf = (storage: DurableObjectStorage): SqlDatabase => ({
  holds: "one source",
  all: (query, values) => storage.sql.exec(query, ...values).toArray(),
  // An object commits together whatever it writes between two awaits. `transactionSync` would add only a way back,
  // for which it copies every page that is touched.
  transaction: (work) => work(),
  marks: storage.kv,
});

/** One shard of an inbox. Extend it, give it handlers, and bind it as a SQLite Durable Object. */
export abstract class DurableInbox<Env = unknown> extends DurableObject<Env> implements Inbox {
  #built: Inbox | undefined;
  #alarmAt = Infinity;

  protected abstract options(): Omit<InboxOptions, "store" | "wakeAt">;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    ctx.blockConcurrencyWhile(async () => {
      this.#alarmAt = (await ctx.storage.getAlarm()) ?? Infinity;
    });
  }

  get #inbox(): Inbox {
    const { storage } = this.ctx;
    this.#built ??= createInbox({
      ...this.options(),
      store: sqlInboxStore(databaseOf(storage)),
      wakeAt: (at) => {
        if (at >= this.#alarmAt) return;
        this.#alarmAt = at;
        storage.setAlarm(at);
      },
    });
    return this.#built;
  }

  accept(event: Offered) {
    return this.#inbox.accept(event);
  }
  acceptAll(events: Offered[]) {
    return this.#inbox.acceptAll(events);
  }
  get(key: EventKey) {
    return this.#inbox.get(key);
  }
  raw(key: EventKey) {
    return this.#inbox.raw(key);
  }
  list(query?: Partial<ListQuery>) {
    return this.#inbox.list(query);
  }
  replay(key: EventKey) {
    return this.#inbox.replay(key);
  }
  stats() {
    return this.#inbox.stats();
  }
  sweep() {
    return this.#inbox.sweep();
  }
  override alarm() {
    this.#alarmAt = Infinity;
    return this.#inbox.sweep();
  }
}

export interface ShardOptions {
  /** Every source that the inbox may hold. Each has objects of its own, so a flood from one delays no other. */
  sources: readonly string[];
  /** Objects for each source, 1 by default. A change forgets which ids were seen, and hides the events stored so far. */
  shards?: number;
}

function hash(text: string): number {
  let sum = 0;
  for (let i = 0; i < text.length; i++) sum = (Math.imul(sum, 31) + text.charCodeAt(i)) >>> 0;
  return sum;
}

/** The whole inbox, over a namespace of `DurableInbox` objects. */
export function durableInbox(namespace: { getByName(name: string): Inbox }, options: ShardOptions): Inbox {
  const { sources, shards = 1 } = options;
  const namesOf = (source: string) => Array.from({ length: shards }, (_, shard) => `${source}/${shard}`);
  const names = sources.flatMap(namesOf);
  const nameOf = ({ source, id }: EventKey) => `${source}/${hash(id) % shards}`;
  // A stub serves one request only, so none is kept.
  const shardOf = (key: EventKey) => (sources.includes(key.source) ? namespace.getByName(nameOf(key)) : undefined);
  const noSuchSource = ({ source }: EventKey) => Promise.reject(new TypeError(`The inbox has no source ${source}.`));

  async function acceptAll(events: Offered[]) {
    const arrivals = events.map(arrivalOf);
    const stray = arrivals.find(({ source }) => !sources.includes(source));
    if (stray) return noSuchSource(stray);
    const outcomes = new Map<string, Outcome[]>();
    await mapInLanes([...Map.groupBy(arrivals, nameOf)], async ([name, group]) => {
      outcomes.set(name, await namespace.getByName(name).acceptAll(group));
    });
    return arrivals.map((arrival) => outcomes.get(nameOf(arrival))?.shift() as Outcome);
  }

  /** Rows go by sequence, and then by shard. A cursor holds both. */
  async function list({ source, after, limit = LIST_LIMIT, ...query }: Partial<ListQuery> = {}) {
    const [, afterSeq, afterShard] = /^(\d{1,16})\.(\d{1,4})$/.exec(after ?? "") ?? [];
    if (after && !afterSeq) throw new CursorError("This is no cursor of the inbox.");
    const direction = query.order === "newest" ? -1 : 1;
    const pages = await mapInLanes(names, async (name, shard) => {
      if (source && !namesOf(source).includes(name)) return [];
      const tieComesLater = (shard - Number(afterShard)) * direction > 0;
      const from = afterSeq && String(Number(afterSeq) - (tieComesLater ? direction : 0));
      const { records } = await namespace.getByName(name).list({ ...query, limit: limit + 1, after: from });
      return (records as SqlRecord[]).map((record) => ({ record, shard }));
    });
    const rows = pages.flat().sort((a, b) => (a.record.seq - b.record.seq || a.shard - b.shard) * direction);
    const last = rows.length > limit ? rows[limit - 1] : undefined;
    const records = rows.slice(0, limit).map(({ record }) => record);
    return { records, cursor: last ? `${last.record.seq}.${last.shard}` : null };
  }

  return {
    async accept(event) {
      const arrival = arrivalOf(event);
      return shardOf(arrival)?.accept(arrival) ?? noSuchSource(arrival);
    },
    acceptAll,
    get: async (key) => shardOf(key)?.get(key) ?? null,
    raw: async (key) => shardOf(key)?.raw(key) ?? null,
    replay: async (key) => shardOf(key)?.replay(key) ?? null,
    list,
    async stats() {
      // One at a time, since a health report has its other checks on the other connections.
      const each = await mapInLanes(names, (name) => namespace.getByName(name).stats(), 1);
      const ages = each.flatMap(({ oldestPendingAt }) => oldestPendingAt ?? []);
      return {
        pending: each.reduce((sum, { pending }) => sum + pending, 0),
        parked: each.reduce((sum, { parked }) => sum + parked, 0),
        oldestPendingAt: ages.length > 0 ? Math.min(...ages) : null,
      };
    },
    sweep: async () => void (await mapInLanes(names, (name) => namespace.getByName(name).sweep())),
  };
}

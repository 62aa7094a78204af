import {
  type Arrival,
  CursorError,
  DAY_MS,
  type EventKey,
  type InboxRecord,
  type InboxStats,
  type Progress,
  UNSEEN,
} from "../events.ts";
import type { Change, InboxStore, Leased, Upcoming } from "./store.ts";

/** A row's key is its time of arrival times this, plus a count. So order, age and pruning all need no index. */
const SEQ_PER_MS = 1000;
const PRUNE_PAGE = 2000;
const STRIPPED_THROUGH = "bodies_dropped_through";
/** The days for which each source's ids are kept, or null for a source that has not said. */
const KEEP_DAYS = "keep_ids_days";

/** A SQLite that answers at once: a Durable Object's, or Node's. */
export interface SqlDatabase {
  holds: "one source" | "every source";
  all(query: string, values: unknown[]): unknown[];
  /** Its writes share one commit. If it throws, those made so far may stand: each is safe alone. */
  transaction<Result>(work: () => Result): Result;
  /** A few values that are kept beside the table. */
  marks: { get(name: string): unknown; put(name: string, value: unknown): void };
}

// An ignored event writes only its row and its id, as the two partial indexes leave it out.
const schemaFor = (holds: SqlDatabase["holds"]) => [
  `create table if not exists events (
    seq integer primary key, source text not null, id text not null, type text,
    status text not null, reason text, attempts integer not null, next_at integer, body blob, headers text,
    unique (${holds === "one source" ? "id" : "id, source"})
  )`,
  "create index if not exists events_handled on events (status) where status <> 'ignored'",
  "create index if not exists events_due on events (next_at) where next_at is not null",
  ...(holds === "one source" ? [] : ["create index if not exists events_source on events (source)"]),
];
const RECORD =
  "seq, source, id, type, status, reason, attempts, next_at as nextAt, length(body) is not null as hasBody";
const FINISHED = "+status in ('done', 'ignored')";
const KEYED = "+source = ? and id = ?";
const AMONG = "+source = ? and id in (select value from json_each(?))";
const HANDLED = "status <> 'ignored' and status";
const ADD = `
  insert into events (seq, source, id, type, status, reason, attempts, next_at, body, headers)
  values (max(?, coalesce((select max(seq) from events), 0) + 1), ?, ?, ?, ?, ?, ?, ?, ?, ?)
  on conflict do update set type = excluded.type, status = 'pending', reason = null, attempts = 0,
    next_at = excluded.next_at, body = excluded.body, headers = excluded.headers
  where excluded.status = 'pending' and status = 'ignored' and reason in ('${UNSEEN.join("', '")}')
  returning seq`;

type Blob = ArrayBuffer | null;
type Row = Omit<InboxRecord, "receivedAt" | "hasBody"> & { seq: number; hasBody: number };
type LeasedRow = Pick<Leased, "source" | "id" | "type" | "attempts"> & {
  seq: number;
  body: Blob;
  headers: string | null;
};
export type SqlRecord = InboxRecord & { seq: number };
type Waiting = { arrival: Arrival; progress: Progress; now: number } & PromiseWithResolvers<boolean>;

const idsOf = (keys: EventKey[]) => JSON.stringify(keys.map(({ id }) => id));
const timeOf = (seq: number) => Math.floor(seq / SEQ_PER_MS);
const present = (row: Row): SqlRecord => ({ ...row, receivedAt: timeOf(row.seq), hasBody: row.hasBody === 1 });
const presentLeased = ({ seq, body, headers, ...row }: LeasedRow): Leased => ({
  ...row,
  receivedAt: timeOf(seq),
  body: body && new Uint8Array(body),
  headers: headers ? JSON.parse(headers) : undefined,
});

export function sqlInboxStore(database: SqlDatabase): InboxStore {
  const { marks, transaction } = database;
  const all = <Result>(query: string, ...values: unknown[]) => database.all(query, values) as Result[];
  const number = (query: string) => all<{ n: number | null }>(query)[0]?.n ?? null;
  const keepDays = () => new Map(marks.get(KEEP_DAYS) as [string, number | null][] | undefined);
  let waiting: Waiting[] = [];

  transaction(() => {
    for (const statement of schemaFor(database.holds)) all(statement);
    if (all<{ name: string }>("pragma table_info(events)").some(({ name }) => name === "headers")) return;
    // The table of 0.1.0, which held one source.
    all("alter table events add column headers text");
    noteSources(all("select source from events limit 1"));
  });

  function noteSources(arrivals: Pick<Arrival, "source" | "keepIdsDays">[]) {
    const days = keepDays();
    const before = JSON.stringify([...days]);
    for (const { source, keepIdsDays } of arrivals) days.set(source, keepIdsDays ?? days.get(source) ?? null);
    if (JSON.stringify([...days]) !== before) marks.put(KEEP_DAYS, [...days]);
  }

  function insert({ arrival, progress, now }: Waiting): boolean {
    const { source, id, type, body, headers } = arrival;
    const { status, reason, attempts, nextAt } = progress;
    const values = [source, id, type, status, reason, attempts, nextAt, body, headers ? JSON.stringify(headers) : null];
    return all(ADD, Math.floor(now * SEQ_PER_MS), ...values).length > 0;
  }

  /** They share one commit, and none is answered before it. An event too big for a row fails alone. */
  function addWaiting() {
    const group = waiting;
    waiting = [];
    try {
      const answers = transaction(() => {
        noteSources(group.map(({ arrival }) => arrival));
        return group.map((member) => {
          try {
            const added = insert(member);
            return () => member.resolve(added);
          } catch (error) {
            // Any other error, such as a full disk, may have undone the whole transaction.
            if (!/too ?big/i.test(String(error))) throw error;
            return () => member.reject(error);
          }
        });
      });
      for (const answer of answers) answer();
    } catch (error) {
      for (const { reject } of group) reject(error);
    }
  }

  /** A page of finished events from before a time, as a condition. */
  const pageOf = (condition: string) =>
    `seq in (select seq from events where ${condition} and seq < ? and ${FINISHED} order by seq limit ${PRUNE_PAGE})`;

  return {
    add(arrival, progress, now) {
      const member = { arrival, progress, now, ...Promise.withResolvers<boolean>() };
      // The timer fires once the calls that have already arrived have each had their turn.
      if (waiting.push(member) === 1) setTimeout(addWaiting, 0);
      return member.promise;
    },
    get: ({ source, id }) =>
      all<Row>(`select ${RECORD} from events where ${KEYED}`, source, id).map(present)[0] ?? null,
    body({ source, id }) {
      const body = all<{ body: Blob }>(`select body from events where ${KEYED}`, source, id)[0]?.body;
      return body ? new Uint8Array(body) : null;
    },
    list({ source, status, order, limit, after }) {
      if (after && !/^-?\d+$/.test(after)) throw new CursorError("This is no cursor of the inbox.");
      const [beyond, direction, start] = order === "newest" ? ["<", "desc", Number.MAX_SAFE_INTEGER] : [">", "asc", 0];
      const filters = `${source ? "and source = ?" : ""} ${status ? `and ${status === "ignored" ? "status" : HANDLED} = ?` : ""}`;
      const query = `select ${RECORD} from events where seq ${beyond} ? ${filters} order by seq ${direction} limit ?`;
      const rows = all<Row>(query, Number(after || start), ...[source, status].filter(Boolean), limit + 1);
      const cursor = rows.length > limit ? String(rows[limit - 1]?.seq) : null;
      return { records: rows.slice(0, limit).map(present), cursor };
    },
    upcoming: (limit) =>
      all<Upcoming>(
        `select source, id, type, attempts, next_at as nextAt, coalesce(length(body), 0) as bytes
         from events where next_at is not null order by next_at limit ?`,
        limit,
      ),
    lease(keys, now, leaseEnd) {
      const update = `update events set attempts = attempts + 1, next_at = ?
        where ${AMONG} and +next_at <= ? returning seq, source, id, type, attempts, body, headers`;
      const bySource = [...Map.groupBy(keys, ({ source }) => source)];
      return transaction(() =>
        bySource.flatMap(([source, group]) => all<LeasedRow>(update, leaseEnd, source, idsOf(group), now)),
      )
        .sort((a, b) => a.seq - b.seq)
        .map(presentLeased);
    },
    save(changes) {
      // Most of a page ends the same way, and so takes one statement.
      const alike = Map.groupBy(changes, (c) =>
        JSON.stringify([c.source, c.status, c.attempts, c.nextAt, c.dropBody, c.reason]),
      );
      transaction(() => {
        for (const group of alike.values()) {
          const { source, status, reason, attempts, nextAt, dropBody } = group[0] as Change;
          const set = `status = ?, reason = ?, attempts = ?, next_at = ? ${dropBody ? ", body = null, headers = null" : ""}`;
          all(`update events set ${set} where ${AMONG}`, status, reason, attempts, nextAt, source, idsOf(group));
        }
      });
    },
    stats(): InboxStats {
      const oldest = number(`select min(seq) as n from events where ${HANDLED} = 'pending'`);
      const count = (status: string) => number(`select count(*) as n from events where ${HANDLED} = '${status}'`) ?? 0;
      return { pending: count("pending"), parked: count("parked"), oldestPendingAt: oldest && timeOf(oldest) };
    },
    prune: (idsBefore, bodiesBefore, now) =>
      transaction(() => {
        const deleted = [...keepDays()].map(([source, days]) => {
          const before = Math.min(days ? now - days * DAY_MS : idsBefore, bodiesBefore);
          return all(`delete from events where ${pageOf("source = ?")} returning seq`, source, before * SEQ_PER_MS);
        });
        const stripped = all<{ seq: number }>(
          `update events set body = null, headers = null where ${pageOf("seq > ?")} returning seq`,
          marks.get(STRIPPED_THROUGH) ?? 0,
          bodiesBefore * SEQ_PER_MS,
        );
        if (stripped.length > 0) marks.put(STRIPPED_THROUGH, Math.max(...stripped.map(({ seq }) => seq)));
        if ([...deleted, stripped].some(({ length }) => length === PRUNE_PAGE)) return "more";
        return number("select max(seq) as n from events") === null ? "empty" : "done";
      }),
  };
}

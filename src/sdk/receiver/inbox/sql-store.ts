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
import { sharedCommits } from "./shared-commits.ts";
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
const UPCOMING = `select source, id, type, attempts, next_at as nextAt, coalesce(length(body), 0) as bytes
  from events where next_at is not null order by next_at limit ?`;

type Blob = ArrayBuffer | null;
type Row = Omit<InboxRecord, "receivedAt" | "hasBody"> & { seq: number; hasBody: number };
type LeasedRow = Pick<Leased, "source" | "id" | "type" | "attempts"> & {
  seq: number;
  body: Blob;
  headers: string | null;
};
export type SqlRecord = InboxRecord & { seq: number };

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
  /** The sources that this commit has noted, so that it reads the mark once for each. */
  const noted = new Map<string, number | undefined>();
  const inNextCommit = sharedCommits((work) => {
    noted.clear();
    return transaction(work);
  });

  transaction(() => {
    for (const statement of schemaFor(database.holds)) all(statement);
    if (all<{ name: string }>("pragma table_info(events)").some(({ name }) => name === "headers")) return;
    // The table of 0.1.0, which held one source.
    all("alter table events add column headers text");
    for (const { source } of all<EventKey>("select source from events limit 1")) noteSource(source);
  });

  function noteSource(source: string, days?: number) {
    if (noted.has(source) && noted.get(source) === days) return;
    const known = keepDays();
    const kept = days ?? known.get(source) ?? null;
    if (known.get(source) !== kept) marks.put(KEEP_DAYS, [...known.set(source, kept)]);
    noted.set(source, days);
  }

  function insert(arrival: Arrival, { status, reason, attempts, nextAt }: Progress, now: number): boolean {
    const { source, id, type, body, headers, keepIdsDays } = arrival;
    noteSource(source, keepIdsDays);
    const values = [source, id, type, status, reason, attempts, nextAt, body, headers ? JSON.stringify(headers) : null];
    return all(ADD, Math.floor(now * SEQ_PER_MS), ...values).length > 0;
  }

  function lease(keys: EventKey[], now: number, leaseEnd: number): Leased[] {
    const update = `update events set attempts = attempts + 1, next_at = ?
      where ${AMONG} and +next_at <= ? returning seq, source, id, type, attempts, body, headers`;
    return [...Map.groupBy(keys, ({ source }) => source)]
      .flatMap(([source, group]) => all<LeasedRow>(update, leaseEnd, source, idsOf(group), now))
      .sort((a, b) => a.seq - b.seq)
      .map(presentLeased);
  }

  function save(changes: Change[]) {
    // Most of a page ends the same way, and so takes one statement.
    const alike = Map.groupBy(changes, (c) =>
      JSON.stringify([c.source, c.status, c.attempts, c.nextAt, c.dropBody, c.leaseEnd, c.reason]),
    );
    for (const group of alike.values()) {
      const { source, status, reason, attempts, nextAt, dropBody, leaseEnd = null } = group[0] as Change;
      const set = `status = ?, reason = ?, attempts = ?, next_at = ? ${dropBody ? ", body = null, headers = null" : ""}`;
      const update = `update events set ${set} where ${AMONG} and +next_at is coalesce(?, next_at)`;
      all(update, status, reason, attempts, nextAt, source, idsOf(group), leaseEnd);
    }
  }

  /** A page of finished events from before a time, as a condition. */
  const pageOf = (condition: string) =>
    `seq in (select seq from events where ${condition} and seq < ? and ${FINISHED} order by seq limit ${PRUNE_PAGE})`;

  return {
    add: (arrival, progress, now) => inNextCommit(() => insert(arrival, progress, now)),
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
    // It waits its turn, so that it sees every lease that was asked for before it.
    upcoming: (limit) => inNextCommit(() => all<Upcoming>(UPCOMING, limit)),
    lease: (keys, now, leaseEnd) => inNextCommit(() => lease(keys, now, leaseEnd)),
    save: (changes) => inNextCommit(() => save(changes)),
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

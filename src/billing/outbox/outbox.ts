import { and, eq, lte, type SQL, sql } from "drizzle-orm";
import { apps } from "../../identity/schema.ts";
import { type Db, type DbDeps, jsonChunks } from "../../platform/db/d1.ts";
import type { MintedEvent } from "../../platform/events.ts";
import { type Probe, secondsSince } from "../../platform/monitoring/health.ts";
import type { Platform } from "../../platform/platform.ts";
import { withDeadline } from "../../platform/time.ts";
import { outbox } from "./schema.ts";

/** A reader that is slow or down holds up a change to the books for no longer than this. */
const WAKE_DEADLINE_MS = 250;

export interface OutboxDeps extends Pick<Platform, "db" | "log" | "defer"> {
  /** Tells a reader that it has rows. Cron does so too, so a wake that is lost costs only time. */
  wakeReader(reader: string): Promise<void>;
}

/** Put these in the batch of the change that the events tell of, and pass their results to `wakeReaders`. */
export const outboxStatements = (events: MintedEvent[]): SQL[] =>
  jsonChunks(events).map(
    (chunk) => sql`insert into ${outbox} (reader, id, app_id, type, external_ref, created_at, body)
      select (select webhook_database from ${apps} where id = value->>'app_id'), value->>'id', value->>'app_id',
        value->>'type', value->>'external_ref', value->>'created_at', value->>'body'
      from json_each(${chunk}) returning reader`,
  );

/** Without `written`, as after a commit that landed but reported failure, it wakes every reader that has rows. */
export async function wakeReaders({ db, log, defer, wakeReader }: OutboxDeps, written?: D1Result[]) {
  async function wakeAll() {
    const rows = written
      ? written.flatMap(({ results }) => results as { reader: string }[])
      : await db.selectDistinct({ reader: outbox.reader }).from(outbox);
    await Promise.all([...new Set(rows.map(({ reader }) => reader))].map(wakeReader));
  }
  const waking = wakeAll().catch((error) => log.warn("ring.lost", { error }));
  defer(waking);
  // Once the reader knows, it puts these events ahead of whatever the caller publishes next.
  await withDeadline(WAKE_DEADLINE_MS, waking).catch(() => {});
}

/** One reader's end. A row comes again until it is acknowledged, so a reader must know an event by its id. */
export const openOutbox = (db: Db, reader: string) => ({
  read: (limit: number) => db.select().from(outbox).where(eq(outbox.reader, reader)).orderBy(outbox.seq).limit(limit),
  acknowledge: (through: number) => db.delete(outbox).where(and(eq(outbox.reader, reader), lte(outbox.seq, through))),
});

export const outboxProbe: Probe<DbDeps> = {
  name: "outbox_age_seconds",
  severity: "degraded",
  remedy: "Billing's events are safe, but have not reached a webhook database. Search the logs for relay.failed.",
  async measure(deps) {
    const { oldest } = await deps.db.get<{ oldest: number | null }>(
      sql`select (select created_at from ${outbox} where seq = (select min(seq) from ${outbox})) as oldest`,
    );
    return secondsSince(deps, oldest);
  },
};

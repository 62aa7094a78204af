import { lt, type SQL, sql } from "drizzle-orm";
import { readCheckpoint, setCheckpoint } from "../platform/db/checkpoints.ts";
import { batch, listOf } from "../platform/db/d1.ts";
import { CANCEL, endpointsOn, WAITING } from "./delivery/deliveries.ts";
import type { StoreDeps } from "./deps.ts";
import { dropOverdue, type OverdueDeps } from "./overdue.ts";
import { attemptHours } from "./schema.ts";
import { attemptBytes, deliveryBytes, eventBytes, freeStorage } from "./storage.ts";

/** Small enough that no page holds D1 up for long. 50 pages a minute prune 800 events a second. */
const PAGE = 1000;
const CURSOR_CHECKPOINT = "retention_cursor";

/** Closes one page of the deliveries that deleted endpoints have left waiting. `among` selects each one's `seq`. */
export const cancellation = (among: SQL) => sql`
  ${CANCEL}
  where seq in (
    select d.seq from ${among} cross join endpoints p using (seq)
      cross join deliveries d on d.endpoint_seq = p.seq and d.due_at is not null
    where p.deleted_at is not null limit ${PAGE})`;

export async function cancelOrphans({ db }: Pick<StoreDeps, "db">, maxPages: number) {
  for (let pages = 0; pages < maxPages; pages++) {
    if ((await db.run(cancellation(endpointsOn(WAITING)))).meta.changes < PAGE) return;
  }
}

/**
 * An event goes with all its deliveries and attempts. It stays while any of them waits to be sent, and for RETENTION
 * after the last attempt, so that a delivery which was held and then failed can still be seen and retried.
 */
function deletions(seqs: number[], cutoff: number) {
  const done = sql`select value from ${listOf(seqs)} where not exists (
    select 1 from deliveries d where event_seq = value and (due_at is not null
      or exists (select 1 from attempts where delivery_seq = d.seq and attempted_at >= ${cutoff})))`;
  return eventDeletions(done);
}

/** Deletes the events whose `seq` is in `done`, with their deliveries and attempts, and frees their storage. */
export function eventDeletions(done: SQL) {
  const ofDone = sql`d.event_seq in (${done})`;
  return [
    freeStorage(eventBytes(sql`e.seq in (${done})`), deliveryBytes(ofDone), attemptBytes(ofDone)),
    sql`delete from attempts where delivery_seq in (select seq from deliveries where event_seq in (${done}))`,
    sql`delete from deliveries where event_seq in (${done})`,
    sql`delete from events where seq in (${done})`,
  ];
}

/** Deletes events past RETENTION, oldest first. A cursor carries on past those that must stay, and then starts again. */
export async function pruneEvents(deps: OverdueDeps, maxPages: number) {
  const { db, log } = deps;
  const cutoff = deps.now() - deps.settings.RETENTION;
  let cursor = Number((await readCheckpoint(deps, CURSOR_CHECKPOINT))?.value ?? 0);
  let deleted = 0;
  for (let pages = 0; pages < maxPages; pages++) {
    const old = await db.values<[number]>(
      sql`select seq from (select seq, created_at from events where seq > ${cursor} order by seq limit ${PAGE}) where created_at < ${cutoff}`,
    );
    if (old.length === 0 && cursor === 0) break;
    const seqs = old.flat();
    cursor = seqs.length === PAGE ? Math.max(...seqs) : 0;
    if (seqs.length > 0) await dropOverdue(deps, seqs);
    const results = await batch(db, [
      setCheckpoint(deps, CURSOR_CHECKPOINT, String(cursor)),
      ...deletions(seqs, cutoff),
    ]);
    deleted += results.at(-1)?.meta.changes ?? 0;
    if (cursor === 0) break;
  }
  await db.delete(attemptHours).where(lt(attemptHours.hour, cutoff));
  if (deleted > 0) log.info("retention.pruned", { events: deleted });
}

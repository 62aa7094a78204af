import { gte, lt, sql } from "drizzle-orm";
import type { Db, DbDeps } from "../db/d1.ts";
import { requestMinutes } from "../db/schema.ts";
import type { Platform } from "../platform.ts";
import { MINUTE, SECOND } from "../time.ts";

const WINDOW_MINUTES = 5;
/** Each isolate counts in memory, so that the count costs one write in 10 s, or one a second while errors come. */
const SAVE_EVERY_MS = 10 * SECOND;
const SAVE_ERRORS_EVERY_MS = SECOND;
/** With fewer requests than this, one error would look like an outage. */
const MIN_REQUESTS = 50;

const tallies = new WeakMap<Db, { requests: number; errors: number; savedAt: number }>();
const minuteOf = (ms: number) => Math.floor(ms / MINUTE);

/** Counts a request toward the error rate that `db` keeps. */
export function tallyRequest({ now, defer }: Pick<Platform, "now" | "defer">, db: Db, failed: boolean) {
  const unsaved = tallies.get(db) ?? { requests: 0, errors: 0, savedAt: 0 };
  tallies.set(db, unsaved);
  unsaved.requests++;
  if (failed) unsaved.errors++;
  if (Math.abs(now() - unsaved.savedAt) < (unsaved.errors ? SAVE_ERRORS_EVERY_MS : SAVE_EVERY_MS)) return;
  const { requests, errors } = unsaved;
  Object.assign(unsaved, { requests: 0, errors: 0, savedAt: now() });
  const set = { requests: sql`requests + ${requests}`, errors: sql`errors + ${errors}` };
  const row = { minute: minuteOf(now()), requests, errors };
  defer(db.insert(requestMinutes).values(row).onConflictDoUpdate({ target: requestMinutes.minute, set }).run());
}

/** The percentage of recent requests that were answered 500, to one decimal. */
export async function errorPercent({ db, now }: DbDeps): Promise<number> {
  const recent = await db
    .select({ requests: sql<number>`total(requests)`, errors: sql<number>`total(errors)` })
    .from(requestMinutes)
    .where(gte(requestMinutes.minute, minuteOf(now()) - WINDOW_MINUTES))
    .get();
  return recent ? Math.round((recent.errors / Math.max(recent.requests, MIN_REQUESTS)) * 1000) / 10 : 0;
}

export async function pruneRequestCounts({ db, now }: DbDeps) {
  await db.delete(requestMinutes).where(lt(requestMinutes.minute, minuteOf(now()) - WINDOW_MINUTES));
}

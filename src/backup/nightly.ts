import * as z from "zod";
import { dateAt } from "../billing/core/calendar.ts";
import type { SlipFiles } from "../billing/deps.ts";
import { readCheckpoint, setCheckpoint } from "../platform/db/checkpoints.ts";
import type { DbDeps } from "../platform/db/d1.ts";
import { found, Problem } from "../platform/http/problem.ts";
import { checkpointAge, type Probe } from "../platform/monitoring/health.ts";
import type { Platform } from "../platform/platform.ts";
import { DAY, HOUR, SECOND, timestamp } from "../platform/time.ts";
import { BOOKS, NIGHTLY_FOLDER, type NightlyCopy, nightlyPageKey, type Rows } from "../sdk/contract/backup.ts";
import { currentSnapshot, dropSnapshot, readSnapshot, takeSnapshots } from "./snapshot.ts";
import { onD1 } from "./sql.ts";

export const NightlySettings = z.object({
  BACKUP_DAYS: z
    // Blank text must not pass for 0, which would end the copies and their health check in silence.
    .preprocess(
      (value) => (value === "" ? undefined : Number(value)),
      z.int("must be a whole number of days").min(0).max(365),
    )
    .default(30),
});

export interface NightlyDeps extends DbDeps, SlipFiles, Pick<Platform, "log"> {
  settings: z.output<typeof NightlySettings> & { TIME_ZONE: string };
}

/** Midnight's renewals are over by then. */
const STARTS_AT_MS = 3 * HOUR;
/** A page is 3 D1 calls, of an invocation's 1,000. The next run carries on. */
const PAGES_A_RUN = 200;
const MAX_RUN_MS = 20 * SECOND;

/** Its value is the night of the last finished copy. */
export const NIGHTLY_CHECKPOINT = "nightly_copy";
/** A copy exists once it has a file here, which is written last. */
const INDEX = `${NIGHTLY_FOLDER}index/`;
/** Not in D1, where it would be part of the copy. */
const PROGRESS = `${NIGHTLY_FOLDER}progress`;

interface Progress extends NightlyCopy {
  table: number;
  after: number | null;
}

const nightOf = ({ settings }: NightlyDeps, ms: number) => dateAt(ms - STARTS_AT_MS, settings.TIME_ZONE);

/** Such as 2027-01-31T220000Z, which sorts by time and can be typed. */
const idAt = (ms: number) => timestamp(ms).replaceAll(/:|\.\d+/g, "");

const gzip = (text: string) =>
  new Response(new Blob([text]).stream().pipeThrough(new CompressionStream("gzip"))).arrayBuffer();

/** The ids of the finished copies, oldest first. */
export const listCopies = async ({ slipFiles }: SlipFiles) =>
  (await slipFiles.list({ prefix: INDEX })).objects.map(({ key }) => key.slice(INDEX.length));

export const getCopy = async ({ slipFiles }: SlipFiles, id: string) =>
  found(await slipFiles.get(INDEX + id), "nightly_copy").json<NightlyCopy>();

/** Has the next cron run make a copy, whether or not tonight's is made. It leaves the age that health sees. */
export const requestCopy = ({ db }: DbDeps) =>
  db.$client.prepare("update marks set value = 'requested' where name = ?").bind(NIGHTLY_CHECKPOINT).run();

/** Deletes the copies past BACKUP_DAYS, and the pages of any that was never finished. */
async function prune(deps: NightlyDeps, newest: string) {
  const { slipFiles, settings, now } = deps;
  const oldest = idAt(now() - settings.BACKUP_DAYS * DAY);
  const kept = (await listCopies(deps)).filter((id) => id >= oldest || id === newest);
  const { delimitedPrefixes } = await slipFiles.list({ prefix: NIGHTLY_FOLDER, delimiter: "/" });
  for (const prefix of delimitedPrefixes.filter((prefix) => prefix !== INDEX)) {
    const id = prefix.slice(NIGHTLY_FOLDER.length, -1);
    if (kept.includes(id)) continue;
    await slipFiles.delete(INDEX + id);
    for (let isLast = false; !isLast; ) {
      const { objects, truncated } = await slipFiles.list({ prefix });
      await slipFiles.delete(objects.map(({ key }) => key));
      isLast = !truncated;
    }
  }
}

const readProgress = async ({ slipFiles }: NightlyDeps) =>
  (await slipFiles.get(PROGRESS))?.json<Progress | { id: string }>();

/** The copy that is under way, or a new one. Null while somebody else's backup has the snapshot. */
async function findWork(deps: NightlyDeps): Promise<Progress | null> {
  const sql = onD1(deps.db.$client);
  const [current, last] = [await currentSnapshot(sql), await readProgress(deps)];
  if (current && current.id !== last?.id) return null;
  if (current && last && "table" in last) return last;
  const taken_at = deps.now();
  const id = idAt(taken_at);
  // First, so that a snapshot which is cut short is known for ours.
  await deps.slipFiles.put(PROGRESS, JSON.stringify({ id }));
  const [database] = await takeSnapshots([[BOOKS, sql]], id, taken_at);
  return { id, taken_at, database: found(database, "database"), pages: 0, rows: 0, table: 0, after: null };
}

async function copyPages(deps: NightlyDeps) {
  const { slipFiles, now, log } = deps;
  if ((await readCheckpoint(deps, NIGHTLY_CHECKPOINT))?.value === nightOf(deps, now())) return;
  const work = await findWork(deps);
  if (!work) return;
  const sql = onD1(deps.db.$client);
  const stopAt = now() + MAX_RUN_MS;
  const { tables } = work.database;
  for (let pages = 0, table = tables[work.table]; table; pages++, table = tables[work.table]) {
    if (pages === PAGES_A_RUN || now() > stopAt) return void (await slipFiles.put(PROGRESS, JSON.stringify(work)));
    const { rows, next } = await readSnapshot(sql, work.id, now(), table, work.after);
    if (rows.length > 0) {
      const page: Rows = { store: BOOKS, table, rows };
      await slipFiles.put(nightlyPageKey(work.id, work.pages++), await gzip(JSON.stringify(page)));
    }
    work.rows += rows.length;
    work.after = next;
    if (next === null) work.table++;
  }
  const { table: _table, after: _after, ...copy } = work;
  await slipFiles.put(INDEX + copy.id, JSON.stringify(copy));
  await dropSnapshot(sql, copy.id);
  await setCheckpoint(deps, NIGHTLY_CHECKPOINT, nightOf(deps, copy.taken_at));
  log.info("backup.copied", { copy_id: copy.id, rows: copy.rows, duration_ms: now() - copy.taken_at });
  await prune(deps, copy.id);
}

/** One bounded pass at tonight's copy of the books. Give it an invocation of its own. */
export async function copyBooks(deps: NightlyDeps) {
  try {
    await copyPages(deps);
  } catch (error) {
    if (!(error instanceof Problem && error.code === "snapshot_lost")) throw error;
    // Somebody's backup or a migration came between. The next run begins again.
    const progress = await readProgress(deps);
    if (progress) await dropSnapshot(onD1(deps.db.$client), progress.id);
  }
}

export const nightlyProbe: Probe<NightlyDeps> = {
  name: "backup_age_seconds",
  severity: "degraded",
  remedy: "The nightly copy of the books has not reached R2. Search the logs for cron.chore_failed with copyBooks.",
  threshold: () => (26 * HOUR) / SECOND,
  measure: async (deps) => (deps.settings.BACKUP_DAYS > 0 ? checkpointAge(deps, NIGHTLY_CHECKPOINT) : 0),
};

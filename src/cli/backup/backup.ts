import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { gunzipSync } from "node:zlib";
import {
  type NightlyCopy,
  nightlyPageKey,
  type RowPage,
  type Snapshot,
  type Survey,
  type Table,
} from "../../sdk/contract/backup.ts";
import { type CommonOptions, connect } from "../connection.ts";
import { misuse } from "../failure.ts";
import { readState } from "../files.ts";
import { tryLock, waitForLock } from "../local/lock.ts";
import { requireRestored, stateDirOf, WORKERS, type WorkerName } from "../local/settings.ts";
import { note, progress, show, table } from "../output.ts";
import { type Entry, requireWritable, writeBackup } from "./file.ts";
import {
  type Afterwards,
  findDeployment,
  isDeployed,
  LOCAL_FILES,
  runningSite,
  type Site,
  stoppedSite,
  withCleanups,
} from "./sites.ts";
import { tally } from "./tally.ts";

/** A snapshot is dropped once it has gone unread for ten minutes, and one may wait longer than that for its turn. */
const KEEP_ALIVE_MS = 60_000;
const FILES_AT_ONCE = 4;

interface BackupOptions extends CommonOptions {
  only?: WorkerName;
  nightly?: string;
  force?: boolean;
}

async function findSites(
  options: CommonOptions,
  wanted: readonly WorkerName[],
  afterwards: Afterwards,
): Promise<Site[]> {
  if (isDeployed(options)) {
    const connection = findDeployment(options);
    const isThere = (worker: WorkerName) => worker === "billing" || wanted.length === 1 || connection.hasEstate;
    return wanted.filter(isThere).map((worker) => runningSite(worker, connection));
  }
  const stateDir = stateDirOf(process.env);
  requireRestored(stateDir);
  const present = wanted.filter((worker) => existsSync(join(stateDir, worker)));
  if (present.length === 0)
    throw misuse(`${stateDir} holds nothing to back up. Set STATE_DIR, or pass --config for a deployment.`);
  const endTurn = await waitForLock(stateDir, "start");
  const sites = [];
  for (const worker of present) {
    const release = tryLock(stateDir, worker);
    if (!release) {
      sites.push(runningSite(worker, connect(readState(join(stateDir, "local.json")) ?? {})));
      continue;
    }
    afterwards(release);
    const { site, stop } = await stoppedSite(worker, stateDir, {});
    afterwards(stop);
    sites.push(site);
  }
  endTurn();
  return sites;
}

async function* rowsOf(site: Site, snapshot: string | null, store: string, tables: Table[]): AsyncGenerator<Entry> {
  for (const table of tables) {
    let after: number | null = null;
    do {
      const { rows, next }: RowPage = await site.step("rows", { snapshot, store, table, after });
      if (rows.length > 0) yield { kind: "rows", worker: site.worker, store, table, rows };
      after = next;
    } while (after !== null);
  }
}

/**
 * Whatever one store refers to is in a store that is read later: inboxes, the estate, webhooks, the books, and last
 * the files. So an event that an inbox calls done has had its effect, and every slip has its file.
 */
async function* everything(sites: Site[], afterwards: Afterwards): AsyncGenerator<Entry> {
  const inOrder = sites.toReversed();
  const surveys = await Promise.all(inOrder.map((site) => site.step<Survey>("survey")));
  for (const [i, site] of inOrder.entries()) {
    for (const { name, tables } of surveys[i]?.inboxes ?? []) yield* rowsOf(site, null, name, tables);
  }
  const snapshots = [];
  for (const site of inOrder) {
    const snapshot = await site.step<Snapshot>("begin");
    const tell = (step: string) => snapshot.id && site.step(step, { id: snapshot.id }).catch(() => {});
    const timer = setInterval(() => tell("keep"), KEEP_ALIVE_MS).unref();
    const end = () => {
      clearInterval(timer);
      return tell("end");
    };
    afterwards(end);
    snapshots.push({ site, end, ...snapshot });
  }
  for (const { site, end, id, taken_at, databases } of snapshots) {
    for (const database of databases) {
      yield { kind: "database", worker: site.worker, taken_at, database };
      yield* rowsOf(site, id, database.name, database.tables);
    }
    await end();
  }
}

async function* nightlyCopy(site: Site, id: string): AsyncGenerator<Entry> {
  const { taken_at, database, pages } = await site.step<NightlyCopy>("nightly-copy", { id });
  yield { kind: "database", worker: "billing", taken_at, database };
  for (let page = 0; page < pages; page++) {
    const rows = JSON.parse(String(gunzipSync(await site.getFile(nightlyPageKey(id, page)))));
    yield { kind: "rows", worker: "billing", ...rows };
  }
}

async function* filesOf(site: Site): AsyncGenerator<Entry> {
  async function read(key: string): Promise<Entry[]> {
    try {
      return [{ kind: "file", key, base64: (await site.getFile(key)).toString("base64") }];
    } catch (error) {
      // It was deleted after it was listed.
      if (Object(error).code === "file_not_found") return [];
      throw error;
    }
  }
  let cursor: string | undefined;
  do {
    const page: { keys: string[]; cursor?: string } = await site.step("files", { cursor });
    yield* Readable.from(page.keys).flatMap(read, { concurrency: FILES_AT_ONCE });
    cursor = page.cursor;
  } while (cursor);
}

const localFiles = (stateDir: string) =>
  LOCAL_FILES.filter((path) => existsSync(join(stateDir, path))).map(
    (path): Entry => ({ kind: "local", path, text: readFileSync(join(stateDir, path), "utf8") }),
  );

async function writeOnce(path: string, options: BackupOptions) {
  const contents = tally();
  const report = progress();
  const only = options.nightly ? "billing" : options.only;
  return withCleanups(async (afterwards) => {
    const sites = await findSites(options, only ? [only] : WORKERS, afterwards);
    const billing = sites.find(({ worker }) => worker === "billing");
    async function* entries() {
      if (!isDeployed(options)) yield* localFiles(stateDirOf(process.env));
      yield* options.nightly && billing ? nightlyCopy(billing, options.nightly) : everything(sites, afterwards);
      if (billing) yield* filesOf(billing);
    }
    async function* counted() {
      for await (const entry of entries()) {
        contents.add(entry);
        if (entry.kind !== "local") report(contents.soFar());
        yield entry;
      }
    }
    return { bytes: await writeBackup(path, counted()), contents };
  });
}

export async function backup(path: string, options: BackupOptions) {
  requireWritable(path, options.force);
  // So that the unfinished file is removed. Cron drops the snapshot.
  for (const signal of ["SIGINT", "SIGTERM"] as const) process.once(signal, () => process.exit(130));
  const { bytes, contents } = await writeOnce(path, options).catch((error) => {
    if (error.code !== "snapshot_lost") throw error;
    note("A migration or another backup came between. Starting again.");
    return writeOnce(path, options);
  });
  const size = bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
  show(
    options,
    { file: path, bytes, ...contents.summary() },
    ...contents.lines(),
    "",
    `Wrote ${path} (${size}).`,
    isDeployed(options)
      ? "It holds every customer's data, and no key: keep ENCRYPTION_KEY too, or its endpoints' secrets cannot be read."
      : "It holds every customer's data and this state's keys. Keep it private.",
  );
}

/** Lists the nightly copies of the books, or asks for one more. */
export async function nightly(options: CommonOptions & { now?: boolean }) {
  await withCleanups(async (afterwards) => {
    const [site] = await findSites(options, ["billing"], afterwards);
    if (!site) return;
    if (options.now) {
      await site.step("nightly-request");
      return show(options, { requested: true }, "Cron will start a copy at its next run.");
    }
    const { data } = await site.step<{ data: { id: string; rows: number }[] }>("nightly-copies");
    const rows = data.map(({ id, rows }) => [id, String(rows)]);
    const next = "To download one: doorbell backup <file> --nightly <copy>";
    show(
      options,
      { data },
      ...(rows.length > 0 ? [...table([["COPY", "ROWS"], ...rows]), "", next] : ["There is no copy yet."]),
    );
  });
}

import { randomUUID } from "node:crypto";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import {
  BOOKS,
  type ErasedAgain,
  type Gap,
  type Migration,
  type RestoredBooks,
  type Survey,
} from "../../sdk/contract/backup.ts";
import { type CommonOptions, findConnection } from "../connection.ts";
import { asFailure, Failure, misuse } from "../failure.ts";
import { makeStateDir, readState, writePrivate } from "../files.ts";
import { tryLock } from "../local/lock.ts";
import { forgetEndpoint } from "../local/seed.ts";
import { type Environment, stateDirOf, UNFINISHED_RESTORE, WORKERS, type WorkerName } from "../local/settings.ts";
import { bundleOf } from "../local/worker.ts";
import { progress, show } from "../output.ts";
import { type Entry, readBackup } from "./file.ts";
import { origins, WHAT_IS_KEPT } from "./kept.ts";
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

interface RestoreOptions extends CommonOptions {
  only?: WorkerName;
  replace?: boolean;
  exact?: boolean;
  dryRun?: boolean;
  skipInvoices?: number;
  skipCreditNotes?: number;
}

type Contents = Awaited<ReturnType<typeof inspect>>;

/** A value that the vault has sealed, with the id of its key. */
const SEALED = /^v1\.[\w+/]{16}\.[\w+/=]+\.([\da-f]{8})$/;

/** Every webhook database has the migrations of the first. */
const migrationsOf = (worker: WorkerName, database: string): Migration[] =>
  bundleOf(worker).migrations[database.replace(/_\d+$/, "")] ?? [];

const isWanted = (entry: Entry, workers: readonly WorkerName[]) =>
  entry.kind === "local" || workers.includes(entry.kind === "file" ? "billing" : entry.worker);

/** Reads the whole file, so that a bad one is refused before anything is touched. */
async function inspect(path: string, workers: readonly WorkerName[]) {
  const [counts, origin] = [tally(), origins()];
  const databases: (Extract<Entry, { kind: "database" }> & { migrations: Migration[] })[] = [];
  const local = [];
  const keyIds = new Set<string>();
  for await (const entry of readBackup(path)) {
    if (!isWanted(entry, workers)) continue;
    counts.add(entry);
    origin.add(entry);
    if (entry.kind === "local" && LOCAL_FILES.includes(entry.path)) local.push(entry);
    if (entry.kind === "database") {
      const known = migrationsOf(entry.worker, entry.database.name);
      const unknown = entry.database.migrations.find((name) => !known.some((migration) => migration.name === name));
      if (unknown) throw new Failure(`${path} is from a newer Doorbell, with the migration ${unknown}. Upgrade first.`);
      databases.push({ ...entry, migrations: known.filter(({ name }) => !entry.database.migrations.includes(name)) });
    }
    for (const row of entry.kind === "rows" ? entry.rows : []) {
      for (const cell of row) {
        const id = typeof cell === "string" && SEALED.exec(cell)?.[1];
        if (id) keyIds.add(id);
      }
    }
  }
  if (databases.length === 0) throw new Failure(`${path} holds nothing of ${workers.join(" or ")}.`);
  // The books go back in service first, since a dispatcher looks there as it starts.
  databases.sort((a, b) => Number(b.database.name === BOOKS) - Number(a.database.name === BOOKS));
  const present = workers.filter((worker) => databases.some((entry) => entry.worker === worker));
  return { counts, origin, databases, local, keyIds, workers: present };
}

/** Locks STATE_DIR, and marks it, so that `start` never runs on half of a restore. */
async function lockStateDir(stateDir: string, contents: Contents, afterwards: Afterwards): Promise<Site[]> {
  const held = () => readdirSync(stateDir).filter((name) => !name.endsWith(".lock"));
  makeStateDir(stateDir);
  const isUnfinished = held().includes(UNFINISHED_RESTORE);
  if (held().length > 0 && !isUnfinished) {
    throw misuse(
      `${stateDir} is not empty. Set STATE_DIR to an empty folder, or move this one away. Nothing was changed.`,
    );
  }
  for (const name of ["start", ...WORKERS]) {
    const release = tryLock(stateDir, name);
    if (!release) throw misuse(`Another doorbell command is using ${stateDir}. Nothing was changed.`);
    afterwards(release);
  }
  writePrivate(join(stateDir, UNFINISHED_RESTORE), "Run doorbell restore again.\n");
  for (const name of [...WORKERS, ...LOCAL_FILES]) rmSync(join(stateDir, name), { recursive: true, force: true });
  for (const { path, text } of contents.local) {
    const [folder = ""] = path.split("/");
    if (folder === path || contents.workers.includes(folder as WorkerName)) writePrivate(join(stateDir, path), text);
  }
  if (!contents.databases.some(({ database }) => database.name === "WEBHOOK_DB")) forgetEndpoint(stateDir);
  const settings = { ...readState<Environment>(join(stateDir, "secrets.json")), ...process.env };
  const sites = [];
  for (const worker of contents.workers) {
    const { site, stop } = await stoppedSite(worker, stateDir, settings);
    afterwards(stop);
    sites.push(site);
  }
  return sites;
}

async function checkSites(sites: Site[], contents: Contents, isLive: boolean): Promise<Survey[]> {
  const surveys = [];
  for (const site of sites) {
    const survey = await site.step<Survey>("restore-check");
    surveys.push(survey);
    for (const { database } of contents.databases.filter(({ worker }) => worker === site.worker)) {
      const there = survey.databases.find(({ name }) => name === database.name);
      if (!there)
        throw new Failure(`The backup has the database ${database.name}, which is not bound. Add it to wrangler.toml.`);
      const ours = migrationsOf(site.worker, database.name).map(({ name }) => name);
      // One that has no migrations at all is new, or was emptied by a restore that did not finish.
      if (!isLive || there.migrations.length === 0 || String(there.migrations.toSorted()) === String(ours.toSorted()))
        continue;
      throw new Failure(
        `The deployed ${database.name} has other migrations than this command. Deploy this version, or run the deployed one's.`,
      );
    }
  }
  return surveys;
}

async function load(path: string, sites: Site[], contents: Contents, options: RestoreOptions) {
  const id = randomUUID();
  const report = progress();
  const loaded = tally();
  const siteOf = (worker: WorkerName) => sites.find((site) => site.worker === worker) as Site;
  async function* wanted<Kind extends Entry["kind"]>(kind: Kind) {
    for await (const entry of readBackup(path, kind)) {
      if (!isWanted(entry, contents.workers)) continue;
      yield entry as Extract<Entry, { kind: Kind }>;
      loaded.add(entry);
      report(loaded.soFar());
    }
  }
  // Files only add, so they go while the Workers still serve.
  for await (const { key, base64 } of wanted("file"))
    await siteOf("billing").putFile(key, Buffer.from(base64, "base64"));
  try {
    for (const { worker, database } of contents.databases) await siteOf(worker).step("restore-begin", { id, database });
    for await (const { worker, store, table, rows } of wanted("rows")) {
      await siteOf(worker).step("restore-rows", { id, store, table, rows });
    }
    const skips = { invoices: options.skipInvoices, credit_notes: options.skipCreditNotes };
    let books: RestoredBooks = { gaps: [], held: false, spared: 0 };
    for (const { worker, database, migrations, taken_at } of contents.databases) {
      const counts = contents.counts.countsOf(database.name);
      const end = { id, database, migrations, taken_at, skips, counts, exact: options.exact };
      books = { ...books, ...(await siteOf(worker).step<Partial<RestoredBooks>>("restore-end", end)) };
    }
    return books;
  } catch (error) {
    const { message, exitCode } = asFailure(error);
    throw new Failure(
      `${message}\nThe restore did not finish, and Doorbell does not serve until one does. Run it again.`,
      exitCode,
    );
  }
}

/** The customers who were erased after the backup, one a call. */
async function eraseAgain(billing: Site, { databases }: Contents) {
  const webhooks = databases.some(({ database }) => database.tables.some(({ name }) => name === "endpoints"));
  const erased = [];
  for (;;) {
    const { customer } = await billing.step<ErasedAgain>("restore-erase", { webhooks }).catch((error) => {
      const { message, exitCode } = asFailure(error);
      throw new Failure(`${message}\nCustomers who were erased after the backup may be back. Restore again.`, exitCode);
    });
    if (!customer) return erased;
    erased.push(customer);
  }
}

const SERIES = {
  invoices: { noun: "invoice", flag: "--skip-invoices" },
  credit_notes: { noun: "credit note", flag: "--skip-credit-notes" },
};

function adviceOnGaps(gaps: Gap[], isLive: boolean): string[] {
  if (gaps.length === 0) return [];
  const flags = new Set(gaps.filter(({ guessed }) => guessed).map(({ kind }) => `${SERIES[kind].flag} <count>`));
  const again = isLive ? "restore again" : "delete this folder and restore again";
  return [
    "",
    ...gaps.map(({ kind, prefix, first, last, known }) => {
      const skipped = first === last ? `${prefix}${first} is` : `${prefix}${first} to ${prefix}${last} are`;
      const reached = known >= first ? ` Books that were here have reached ${prefix}${known}.` : "";
      return `The next ${SERIES[kind].noun} is ${prefix}${last + 1}: ${skipped} skipped, so that no number is issued twice.${reached}`;
    }),
    "Tell your bookkeeper. The console's lists of invoices and credit notes say so too.",
    ...(flags.size > 0
      ? [
          "The gap is a guess, or an earlier restore's count. If you know how many were issued after the backup,",
          `${again} with ${[...flags].join(" ")}, before the next is issued.`,
        ]
      : []),
  ];
}

function adviceOn({ held, spared }: RestoredBooks, lacksKey: boolean): string[] {
  return [
    ...(spared > 0
      ? [
          `Customers whom these books would have blocked by now, and who may write for three days: ${spared}. Once the payments are in, would-block lists those who still owe.`,
        ]
      : []),
    ...(held
      ? [
          "No saved card is charged and no email is sent until you have recorded the payments and changes made since, and run doorbell resume.",
        ]
      : []),
    ...(lacksKey
      ? [
          "The backup has secrets that another ENCRYPTION_KEY sealed. If doctor shows unreadable_endpoints, set PREVIOUS_ENCRYPTION_KEY to it.",
        ]
      : []),
  ];
}

/** A deployment that the backup would replace, and what would be kept of it. */
async function examine(options: RestoreOptions, contents: Contents) {
  const connection = findDeployment(options);
  if (contents.workers.includes("estate") && !connection.hasEstate) {
    throw misuse("The backup has an estate, and this deployment has none. Pass --only billing.");
  }
  const sites = contents.workers.map((worker) => runningSite(worker, connection));
  const surveys = await checkSites(sites, contents, true);
  const isInBackup = (name: string) => contents.databases.some(({ database }) => database.name === name);
  const unfinished = surveys
    .flatMap(({ databases }) => databases)
    .filter((it) => it.is_unfinished && !isInBackup(it.name));
  const { standing, only } = contents.origin.against(surveys);
  const url = connection.need(`${contents.workers[0] ?? "billing"}_url`);
  const isStranger = standing === "stranger";
  const kept = [
    WHAT_IS_KEPT[options.exact && !isStranger ? "exact" : standing],
    ...(only && !options.exact ? [`That holds for ${only.join(" and ")} only. Elsewhere all is kept.`] : []),
    ...(isStranger && !options.exact ? ["If it is the right file, pass --exact."] : []),
  ].join(" ");
  return { sites, surveys, standing, url, kept, unfinished: unfinished.map(({ name }) => name) };
}

export async function restore(path: string, options: RestoreOptions) {
  const skips = Object.entries({ invoice: options.skipInvoices, "credit note": options.skipCreditNotes }).flatMap(
    ([noun, count]) => (count === undefined ? [] : `It would skip ${count} of the live ${noun} numbers.`),
  );
  if (skips.length > 0 && options.only === "estate") throw misuse("The estate has no numbers to skip.");
  const contents = await inspect(path, options.only ? [options.only] : WORKERS);
  const live = isDeployed(options) ? await examine(options, contents) : undefined;
  const { counts } = contents;
  const result = { file: path, ...counts.summary() };
  if (options.dryRun) {
    const verdict = [`${path} is whole. Nothing was changed.`, ...(live ? [live.kept] : []), ...skips];
    return show(options, result, ...counts.lines(), "", ...verdict);
  }
  if (live && !options.replace) {
    const names = contents.databases.map(({ database }) => database.name).join(", ");
    const effect = `This would put ${names} at ${live.url} back to ${result.taken_at}`;
    throw misuse(`${effect}, and delete all that they hold now. Back that up first, and pass --replace.\n${live.kept}`);
  }
  if (live?.standing === "stranger" && !options.exact) throw misuse(`${live.kept} Nothing was changed.`);
  const stateDir = stateDirOf(process.env);
  const { books, lacksKey } = await withCleanups(async (afterwards) => {
    const sites = live?.sites ?? (await lockStateDir(stateDir, contents, afterwards));
    const keyIds = (live?.surveys ?? (await checkSites(sites, contents, false))).flatMap(({ key_ids }) => key_ids);
    const lacksKey = [...contents.keyIds].some((id) => !keyIds.includes(id));
    const exact = options.exact || live?.standing === "unused";
    return { books: await load(path, sites, contents, { ...options, exact }), lacksKey };
  });
  const billing = live?.sites.find(({ worker }) => worker === "billing");
  const erased = billing ? await eraseAgain(billing, contents) : [];
  const advice = [
    "Payments and changes made after the backup are not in it. docs/backups.md says what to do, under After a restore.",
    ...(live && ["marks", "nothing"].includes(live.standing) ? [live.kept] : []),
    ...erased.map(
      ({ id, settled }) =>
        `${id} was erased after the backup, and is erased again.${settled ? "" : " Their account needs settling again."}`,
    ),
    ...adviceOn(books, lacksKey),
    ...adviceOnGaps(books.gaps, !!live),
  ];
  if (live?.unfinished.length) {
    const verdict = `What ${path} holds is restored, but an earlier restore of ${live.unfinished.join(" and ")} has not finished. Restore a backup that holds it.`;
    throw new Failure([verdict, ...advice].join("\n"));
  }
  if (!live) rmSync(join(stateDir, UNFINISHED_RESTORE));
  const verdict = live ? "Restored. Run doorbell doctor." : `Restored into ${stateDir}. Run doorbell start.`;
  const restored = { ...result, ...books, erased, encryption_key_missing: lacksKey };
  show(options, restored, ...counts.lines(), "", verdict, ...advice);
}

/** Ends the hold that a restore puts on saved cards and emails. */
export async function resume(options: CommonOptions) {
  const { released } = await runningSite("billing", findConnection(options)).step<{ released: boolean }>("resume");
  show(
    options,
    { released },
    released ? "Saved cards are charged and emails are sent again, for what is still unpaid." : "Nothing was held.",
  );
}

import * as z from "zod";
import { found, Problem } from "../platform/http/problem.ts";
import { type Guard, type Route, routesBehind } from "../platform/http/route.ts";
import { newId } from "../platform/ids.ts";
import {
  Database,
  NIGHTLY_FOLDER,
  PageRequest,
  RestoreEnd,
  Rows,
  type Snapshot,
  type Survey,
} from "../sdk/contract/backup.ts";
import { beginRestore, endRestore, isRestoring, loadRows, readLastRestore } from "./restore.ts";
import { describeStill, dropIfAbandoned, dropSnapshot, keepSnapshot, readSnapshot, takeSnapshots } from "./snapshot.ts";
import type { BackupDeps, Stores } from "./stores.ts";
import { appliedMigrations, describe, insertions, readPage } from "./tables.ts";
import { forgetOldNotes } from "./withdrawn.ts";

/** Room for a page in which every byte needs an escape, and for the largest upload. */
const MAX_BYTES = 32 * 1024 * 1024;

const databaseOf = ({ databases }: Stores, name: string) => found(databases.get(name), "database");

async function survey(stores: Stores): Promise<Survey> {
  const answer: Survey = {
    databases: [],
    inboxes: [],
    key_ids: (await stores.keyIds?.()) ?? [],
    identity: await stores.identity(),
  };
  for (const [name, sql] of stores.databases) {
    answer.databases.push({
      name,
      migrations: await appliedMigrations(sql),
      is_unfinished: await isRestoring(sql),
      last_restore: await readLastRestore(sql),
    });
  }
  for (const [name, { read }] of stores.inboxes ?? [])
    answer.inboxes.push({ name, tables: (await describe(read)).tables });
  return answer;
}

async function begin({ stores, now }: BackupDeps): Promise<Snapshot> {
  const [databases, taken_at] = [[...stores.databases], now()];
  for (const [name, sql] of databases) {
    if (await isRestoring(sql)) throw new Problem(409, "restoring", `A restore of ${name} has not finished.`);
  }
  if (stores.still) {
    return {
      id: null,
      taken_at,
      databases: await Promise.all(databases.map(([name, sql]) => describeStill(name, sql))),
    };
  }
  const id = newId("bak", taken_at);
  return { id, taken_at, databases: await takeSnapshots(databases, id, taken_at) };
}

/** A chore for cron. A database that cannot be read has health checks of its own. */
export async function dropLeftovers({ stores, now, log }: BackupDeps) {
  for (const [database, sql] of stores.databases) {
    if (await dropIfAbandoned(sql, now()).catch(() => false)) log.warn("backup.abandoned", { database });
    await sql([forgetOldNotes(now())]).catch(() => {});
  }
}

/** Makes the routes of one step each. A step is a POST that can be repeated. */
export function stepsBehind<Deps, Call>(guard: Guard<Deps, Call>, prefix: string) {
  const route = routesBehind(guard, "Backups");
  return <Body extends z.ZodType>(
    name: string,
    body: Body,
    run: (call: Call, body: z.output<Body>) => Promise<object | undefined>,
  ) =>
    route(
      {
        method: "post",
        path: `${prefix}/${name}`,
        summary: name,
        body: body as z.ZodType,
        maxBytes: MAX_BYTES,
        response: z.unknown(),
        unlisted: true,
      },
      async (call, input) => (await run(call, input.body as z.output<Body>)) ?? {},
    );
}

export const Nothing = z.object({});
const Id = z.object({ id: z.string() });
const FileKey = z.object({ key: z.string().min(1).max(1024) });

/** `reader` guards a backup, and `writer` a restore, which must work while the databases have no tables. */
export function backupRoutes<Deps, Call extends BackupDeps & { actor?: string }>(
  prefix: string,
  reader: Guard<Deps, Call>,
  writer: Guard<Deps, Call>,
): Route<Deps>[] {
  const [read, write] = [stepsBehind(reader, prefix), stepsBehind(writer, prefix)];
  const file = {
    path: `${prefix}/file`,
    summary: "file",
    unlisted: true,
    query: FileKey,
    response: "application/octet-stream",
  } as const;
  return [
    read("survey", Nothing, ({ stores }) => survey(stores)),
    read("begin", Nothing, async (call) => {
      const snapshot = await begin(call);
      call.log.info("backup.begun", { snapshot_id: snapshot.id, actor: call.actor });
      return snapshot;
    }),
    read("rows", PageRequest, ({ stores, now }, { snapshot, store, table, after }) => {
      const sql = stores.inboxes?.get(store)?.read ?? databaseOf(stores, store);
      return snapshot ? readSnapshot(sql, snapshot, now(), table, after) : readPage(sql, table, after);
    }),
    read("keep", Id, async ({ stores, now }, { id }) => {
      for (const sql of stores.databases.values()) await keepSnapshot(sql, id, now());
    }),
    read("end", Id, async ({ stores }, { id }) => {
      for (const sql of stores.databases.values()) await dropSnapshot(sql, id);
    }),
    read("files", z.object({ cursor: z.string().optional() }), async ({ stores }, { cursor }) => {
      const page = await stores.files?.list({ cursor });
      const keys = page?.objects.map(({ key }) => key).filter((key) => !key.startsWith(NIGHTLY_FOLDER));
      return { keys: keys ?? [], cursor: page?.truncated ? page.cursor : undefined };
    }),
    routesBehind(reader, "Backups")({ ...file, method: "get" }, async ({ stores }, { query }) => {
      const { body } = found(await stores.files?.get(query.key), "file");
      return new Response(body, { headers: { "content-type": file.response, "cache-control": "no-store" } });
    }),

    write("restore-check", Nothing, ({ stores }) => survey(stores)),
    routesBehind(writer, "Backups")(
      { ...file, method: "put", maxBytes: MAX_BYTES },
      async ({ stores }, { query, incoming }) => {
        await found(stores.files, "bucket").put(query.key, await incoming.bytes());
        return Response.json({});
      },
    ),
    write("restore-begin", Id.extend({ database: Database }), async ({ stores, log }, { id, database }) => {
      log.warn("restore.begun", { database: database.name });
      await beginRestore(databaseOf(stores, database.name), id, database, stores);
    }),
    write("restore-rows", Rows.extend(Id.shape), async ({ stores }, { id, ...page }) => {
      const inbox = stores.inboxes?.get(page.store);
      await (inbox
        ? inbox.write(insertions(page.table, page.rows))
        : loadRows(databaseOf(stores, page.store), id, page));
    }),
    write("restore-end", RestoreEnd, async ({ stores, log, now }, end) => {
      const { name } = end.database;
      await endRestore(databaseOf(stores, name), end, stores, now());
      log.warn("restore.finished", { database: name });
      return stores.report?.(end);
    }),
  ];
}

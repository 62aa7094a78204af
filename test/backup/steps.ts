import { env } from "cloudflare:workers";
import { admin, ok } from "../harness/api.ts";

// The command's steps against billing, and a view of its databases that shares no code with them.

export const step = (name, body = {}, as = admin) => as.post(`/v1/backup/${name}`, body);

/** Reads a snapshot to its end. `meanwhile` runs before each page. */
export async function readAll({ id, taken_at, databases }, meanwhile = async () => {}, send = step) {
  const pages = [];
  for (const { name: store, tables } of databases) {
    for (const table of tables) {
      let after = null;
      do {
        await meanwhile();
        const { rows, next } = await ok(send("rows", { snapshot: id, store, table, after }));
        if (rows.length > 0) pages.push({ store, table, rows });
        after = next;
      } while (after !== null);
    }
  }
  await ok(send("end", { id }));
  return { taken_at, databases, pages };
}

export const takeBackup = async (send = step) => readAll(await ok(send("begin")), undefined, send);

/** Gives what the books' last step answered. `midway` runs once the rows are in. */
export async function restore(
  { taken_at, databases, pages },
  { skips = {}, migrations = {}, midway, exact, send = step, erases = true } = {},
) {
  const id = crypto.randomUUID();
  const booksFirst = databases.toReversed();
  for (const database of booksFirst) await ok(send("restore-begin", { id, database }));
  for (const page of pages) await ok(send("restore-rows", { id, ...page }));
  await midway?.();
  const answers = [];
  for (const database of booksFirst) {
    const counts = {};
    for (const { store, table, rows } of pages) {
      if (store === database.name) counts[table.name] = (counts[table.name] ?? 0) + rows.length;
    }
    const end = { id, database, counts, taken_at, skips, exact, migrations: migrations[database.name] ?? [] };
    answers.push(await ok(send("restore-end", end)));
  }
  const webhooks = databases.some(({ name }) => name === "WEBHOOK_DB");
  while (erases && (await ok(step("restore-erase", { webhooks }))).customer);
  return answers[0];
}

export const namesIn = async (db, where) =>
  (await db.prepare(`select name from sqlite_master where ${where} order by name`).raw()).flat();

/** Every row with its rowid, by table. A table with no rows is left out. */
export async function rowsOf(binding) {
  const db = env[binding];
  const tables = await namesIn(db, "type = 'table' and name not glob '_*' and name not glob 'sqlite_*'");
  const all = await Promise.all(
    tables.map((name) => db.prepare(`select rowid, * from [${name}] order by rowid`).raw()),
  );
  return Object.fromEntries(tables.map((name, i) => [name, all[i]]).filter(([, rows]) => rows.length > 0));
}

export function rowsIn({ pages }, binding) {
  const tables = {};
  for (const { store, table, rows } of pages) {
    if (store === binding) tables[table.name] = [...(tables[table.name] ?? []), ...rows];
  }
  return tables;
}

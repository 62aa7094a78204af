import { applyD1Migrations, reset } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { openDb } from "../../src/platform/db/d1.ts";
import { clearMoved, moveOn } from "../../src/webhooks/move.ts";

export const DATABASES = { billing: "BILLING_DB", webhooks: "WEBHOOK_DB", estate: "ESTATE_DB" };
const OURS = "name not glob '_cf_*' and name not glob '__*' and name not glob 'sqlite_*'";

/** By table, each row as an insert. `query` gives rows as arrays. */
export async function dumpTables(query) {
  const tables = {};
  for (const [table] of await query(`select name from sqlite_master where type = 'table' and ${OURS} order by name`)) {
    const columns = (await query(`select name from pragma_table_info('${table}')`)).map(([name]) => `"${name}"`);
    const rows = await query(`select ${columns.map((column) => `quote(${column})`)} from "${table}"`);
    tables[table] = rows.map((values) => `insert into "${table}" (${columns}) values (${values})`);
  }
  return tables;
}

/** The statements that make a database again: its schema, and then its rows. */
export async function dumpAll(query) {
  const schema = await query(`select sql from sqlite_master where sql is not null and ${OURS} order by rowid`);
  return [...schema, ...Object.values(await dumpTables(query))].flat();
}

const bindings = Object.values(DATABASES);

async function migrate() {
  for (const [name, binding] of Object.entries(DATABASES)) await applyD1Migrations(env[binding], env.MIGRATIONS[name]);
}

/** What the dispatcher and cron do first on any new deployment, in about 40 calls. */
async function migrateAndMove() {
  await migrate();
  const deps = { db: openDb(env.WEBHOOK_DB), books: openDb(env.BILLING_DB), now: () => 0 };
  while ((await moveOn(deps)) !== "done");
  await clearMoved(deps.books, Infinity);
}

/** Gives a function that deletes every store, and leaves the databases as `prepare` does. That runs only once. */
function storesAfter(prepare) {
  let dumps;
  return async () => {
    // `reset` empties only the objects that are running, and `restart` stops those behind D1 too.
    await Promise.all([...bindings, "SPARE_DB"].map((binding) => env[binding].exec("select 1")));
    await reset();
    if (dumps) return Promise.all(bindings.map((binding, i) => env[binding].prepare(dumps[i].join(";\n")).run()));
    await prepare();
    dumps = await Promise.all(bindings.map((binding) => dumpAll((sql) => env[binding].prepare(sql).raw())));
  };
}

export const emptyStores = storesAfter(migrateAndMove);

/** As the migrations alone leave them: version 0.1's webhook tables are still to be moved. */
export const unmovedStores = storesAfter(migrate);

import { applyD1Migrations, reset } from "cloudflare:test";
import { env } from "cloudflare:workers";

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

/** By database, what its migrations left. Each `alter table` reads the whole schema again, so they run only once. */
const migrated = {};

async function migrate(name) {
  const db = env[DATABASES[name]];
  if (migrated[name]) return db.prepare(migrated[name]).run();
  await applyD1Migrations(db, env.MIGRATIONS[name]);
  migrated[name] = (await dumpAll((sql) => db.prepare(sql).raw())).join(";\n");
}

/** Deletes every store, and makes the databases anew, as the real migrations leave them. */
export async function emptyStores() {
  // `reset` empties only the objects that are running, and `restart` stops those behind D1 too.
  await Promise.all([...Object.values(DATABASES), "SPARE_DB"].map((binding) => env[binding].exec("select 1")));
  await reset();
  for (const name of Object.keys(DATABASES)) await migrate(name);
}

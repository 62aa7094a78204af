import { CRON_CHECKPOINT } from "../platform/cron.ts";
import { Problem } from "../platform/http/problem.ts";
import {
  type Database,
  keptThrough,
  type LastRestore,
  RESTORED,
  type RestoreEnd,
  type Rows,
} from "../sdk/contract/backup.ts";
import { mapInLanes } from "../sdk/in-lanes.ts";
import { dropSnapshot } from "./snapshot.ts";
import { isMissingTable, query, quote, type Sql, select, selectIfThere } from "./sql.ts";
import type { Carryover, Stores } from "./stores.ts";
import { IS_DATA, insertions, parentsFirst, tablesLike } from "./tables.ts";

// While a database is being restored, none of its tables has its own name. So no request, cron run or dispatcher can
// read half of it or write into it, and none needs to check. One transaction at the end gives the names back.

const loading = (table: string) => `_restoring_${table}`;
export const noted = (name: string) => `_noted_${name}`;
const rename = (from: string, to: string) => `alter table ${quote(from)} rename to ${quote(to)}`;

/** The table of a restore that is under way. `replaced` is what was noted of the data before it went. */
const STATE = "create table if not exists _restore (one integer primary key, id text, replaced text)";

export const isRestoring = async (sql: Sql) => (await tablesLike(sql, "name = '_restore'")).length > 0;

/** One a call, since a large table takes long. */
async function dropTables(sql: Sql, where: string) {
  for (const name of (await parentsFirst(sql, await tablesLike(sql, where))).reverse()) {
    await sql([`drop table if exists ${quote(name)}`]);
  }
}

const lastRestoreIn = (marks: string) =>
  `select coalesce(max(updated_at), 0) as at, max(value) as unseen from ${marks} where name = '${RESTORED}'`;
const LAST_RESTORE: Carryover = { name: RESTORED, note: lastRestoreIn("marks"), apply: () => [] };

/** Nothing where the table is missing. */
async function readRestore(sql: Sql, from: string): Promise<LastRestore | undefined> {
  const [row] = await selectIfThere<{ at: number; unseen: string | null }>(sql, from);
  return row && { at: row.at, unseen: row.unseen ? JSON.parse(row.unseen) : undefined };
}

const readNotedRestore = (sql: Sql) => readRestore(sql, `select * from ${noted(RESTORED)}`);

/** Of a database that is half restored, that of the data which it had. */
export const readLastRestore = async (sql: Sql) => (await readRestore(sql, LAST_RESTORE.note)) ?? readNotedRestore(sql);

/** What the restored database takes from the one that it replaces, and the time that it will know nothing of. */
async function inheritance(sql: Sql, { database, taken_at, exact }: RestoreEnd, stores: Stores, now: number) {
  const replaced = await readNotedRestore(sql);
  const backup = await readRestore(sql, lastRestoreIn(loading("marks")));
  const kept = replaced && backup && !exact ? keptThrough(replaced, { taken_at, restored_at: backup.at }) : "nothing";
  return {
    carryovers: stores.carryovers(database.name).filter(({ isMark }) => kept === "all" || (kept === "marks" && isMark)),
    unseen: kept === "all" ? replaced?.unseen : [taken_at, now],
  };
}

/** Those whose tables are there. A database that is new, broken or half restored lacks some. */
async function readable(sql: Sql, carryovers: Carryover[]) {
  const found = await mapInLanes(carryovers, (each) =>
    sql([`select 1 from (${each.note}) limit 0`]).then(
      () => [each],
      (error) => (isMissingTable(error) ? [] : Promise.reject(error)),
    ),
  );
  return found.flat();
}

/** Empties a database, and makes the backup's tables. */
export async function beginRestore(sql: Sql, id: string, { name, schema, tables }: Database, stores: Stores) {
  const leftovers = "(name glob '_restoring_*' or name glob '_replaced_*')";
  await dropSnapshot(sql);
  await dropTables(sql, leftovers);
  const live = await tablesLike(sql, IS_DATA);
  const carryovers = await readable(sql, [LAST_RESTORE, ...stores.carryovers(name)]);
  await sql([
    STATE,
    // What an interrupted restore has noted is kept.
    query(
      `insert into _restore values (1, ?, (${stores.note?.(live) ?? "null"})) on conflict do update set id = excluded.id`,
      id,
    ),
    ...carryovers.map(({ name, note }) => `create table if not exists ${noted(name)} as ${note}`),
    ...live.map((name) => rename(name, `_replaced_${name}`)),
  ]);
  await dropTables(sql, leftovers);
  // Renaming has SQLite rewrite the foreign keys and indexes.
  await sql([...schema, ...tables.map(({ name }) => rename(name, loading(name)))]);
}

async function requireUnderWay(sql: Sql, id: string) {
  const [state] = (await isRestoring(sql)) ? await select<{ id: string }>(sql, "select id from _restore") : [];
  if (state?.id !== id) throw new Problem(409, "restore_replaced", "Another restore has taken this one's place.");
}

export async function loadRows(sql: Sql, id: string, { table, rows }: Rows) {
  await requireUnderWay(sql, id);
  await sql(["pragma defer_foreign_keys = true", ...insertions({ ...table, name: loading(table.name) }, rows)]);
}

/** As wrangler makes it. A database that was never migrated has none. */
const MIGRATIONS_TABLE = `CREATE TABLE IF NOT EXISTS d1_migrations (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE,
  applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP NOT NULL)`;

/** For a checkpoint that tells of the place and time of the backup, and would mislead health here. */
export const forget = (checkpoint: string) => query("delete from marks where name = ?", checkpoint);

/** Puts the database in service, migrated, with what the Worker adds done in the same transaction. */
export async function endRestore(sql: Sql, end: RestoreEnd, stores: Stores, now: number) {
  const { id, database, counts, migrations, taken_at } = end;
  const last = (await stores.prepare?.(end)) ?? [];
  await requireUnderWay(sql, id);
  const names = database.tables.map(({ name }) => name);
  for (const name of names) {
    const [found] = await select<{ rows: number }>(sql, `select count(*) as rows from ${quote(loading(name))}`);
    if (found?.rows === (counts[name] ?? 0)) continue;
    throw new Problem(409, "restore_incomplete", `${name} has ${found?.rows} of its ${counts[name]} rows.`);
  }
  const notes = await tablesLike(sql, `name glob '${noted("*")}'`);
  const { carryovers, unseen } = await inheritance(sql, end, stores, now);
  await sql([
    ...names.map((name) => rename(loading(name), name)),
    MIGRATIONS_TABLE,
    ...Object.entries(database.sequences).flatMap(([name, seq]) => [
      query("delete from sqlite_sequence where name = ?", name),
      query("insert into sqlite_sequence (name, seq) values (?, cast(? as integer))", name, seq),
    ]),
    ...migrations.flatMap(({ name, statements }) => [
      ...statements,
      query("insert into d1_migrations (name) values (?)", name),
    ]),
    forget(CRON_CHECKPOINT),
    ...carryovers.flatMap(({ name, apply }) => (notes.includes(noted(name)) ? apply(noted(name), taken_at, now) : [])),
    query("replace into marks values (?, ?, ?)", RESTORED, unseen ? JSON.stringify(unseen) : "", now),
    ...last,
    ...[...notes, "_restore"].map((name) => `drop table ${name}`),
  ]);
}

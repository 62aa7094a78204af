import { Problem } from "../platform/http/problem.ts";
import { MINUTE } from "../platform/time.ts";
import type { Database, RowPage, Table } from "../sdk/contract/backup.ts";
import { isMissingTable, type Query, query, quote, type Sql, select } from "./sql.ts";
import { appliedMigrations, asItIs, describe, IS_DATA, type RowSource, readPage, tablesLike } from "./tables.ts";

// D1 has no transaction that outlasts a call, so a snapshot is made by copying on write. While it stands, triggers
// put each row, as it was before its first change, in a shadow of its table. A page is the unchanged rows and the
// shadow's. Nothing waits, and the cost is one more row written for each row that changes.
//
// Meanwhile D1's `meta.changes` counts the triggers' rows too. Where a count is shown, use RETURNING.

/** A snapshot that nobody has read for this long has lost its reader. */
const ABANDONED_MS = 10 * MINUTE;
const SHAPE = `(select group_concat(sql) from sqlite_master where ${IS_DATA})`;

const shadowOf = (table: Table) => quote(`_snapshot_of_${table.name}`);

function copyOnWrite(table: Table, events = ["delete", "update", "insert"]): Query[] {
  const [shadow, columns] = [shadowOf(table), table.columns.map(quote)];
  const note = (row: string, names: string[], values: string[]) =>
    `INSERT INTO ${shadow} (_row, _existed${names.map((name) => `, ${name}`).join("")}) SELECT ${row}.rowid, ${values}
      WHERE NOT EXISTS (SELECT 1 FROM ${shadow} WHERE _row = ${row}.rowid);`;
  const old = note("old", columns, ["1", ...columns.map((column) => `old.${column}`)]);
  const added = note("new", [], ["0"]);
  // An update can move a row to another rowid.
  const bodies: Record<string, string> = { delete: old, update: old + added, insert: added };
  return [
    `CREATE TABLE IF NOT EXISTS ${shadow} (_row INTEGER PRIMARY KEY, _existed, ${columns})`,
    ...events.map(
      (event) => `CREATE TRIGGER IF NOT EXISTS ${quote(`_snapshot_${event}_${table.name}`)}
        AFTER ${event} ON ${quote(table.name)} BEGIN ${bodies[event]} END`,
    ),
  ];
}

const asItWas =
  (table: Table): RowSource =>
  (what) =>
    `${asItIs(table)(what)} and not exists (select 1 from ${shadowOf(table)} s where s._row = ${quote(table.name)}.rowid)
      union all select _row, ${what} from ${shadowOf(table)} where _row > ?1 and _existed`;

/** The snapshot that stands on a database, if any. */
export async function currentSnapshot(sql: Sql) {
  if ((await tablesLike(sql, "name = '_snapshot'")).length === 0) return undefined;
  return (await select<{ id: string; read_at: number }>(sql, "select id, read_at from _snapshot"))[0];
}

/** Removes all that a snapshot added. Given an id, it leaves any other snapshot standing. */
export async function dropSnapshot(sql: Sql, id?: string) {
  if (id && (await currentSnapshot(sql))?.id !== id) return;
  const objects = await select<{ type: string; name: string }>(
    sql,
    "select type, name from sqlite_master where name glob '_snapshot*' order by type desc",
  );
  await sql(objects.map(({ type, name }) => `drop ${type} if exists ${quote(name)}`));
}

/** Gives whether there was one. */
export async function dropIfAbandoned(sql: Sql, now: number) {
  const snapshot = await currentSnapshot(sql);
  if (!snapshot || now - snapshot.read_at < ABANDONED_MS) return false;
  await dropSnapshot(sql, snapshot.id);
  return true;
}

/** A database as it is at the end of `first`, which commits with the reading of its sequences. */
async function describeAt(
  name: string,
  sql: Sql,
  shape: Awaited<ReturnType<typeof describe>>,
  first: Query[] = [],
): Promise<Database> {
  const hasSequences = shape.schema.some((statement) => /autoincrement/i.test(statement));
  const results = await sql([
    ...first,
    ...(hasSequences ? ["select name, seq from sqlite_sequence order by name"] : []),
  ]);
  const sequences = (results[first.length] ?? []).filter((row) => shape.tables.some(({ name }) => name === row.name));
  return {
    name,
    ...shape,
    sequences: Object.fromEntries(sequences.map(({ name, seq }) => [name, seq])),
    migrations: await appliedMigrations(sql),
  };
}

export const describeStill = async (name: string, sql: Sql) => describeAt(name, sql, await describe(sql));

/**
 * Takes a snapshot of each database in turn, in place of any that stands. Give the books last, so that whatever the
 * others refer to is in them. An event that leaves the outbox between two snapshots would be in neither, so the
 * outbox keeps its deleted rows from before the first. The relay passes over those that had arrived.
 */
export async function takeSnapshots(
  databases: [name: string, sql: Sql][],
  id: string,
  now: number,
): Promise<Database[]> {
  const prepared = [];
  for (const [name, sql] of databases) {
    await dropSnapshot(sql);
    await sql([
      "create table _snapshot (id, read_at, shape)",
      query(`insert into _snapshot select ?, ?, ${SHAPE}`, id, now),
    ]);
    const shape = await describe(sql);
    // It was dropped while it was being described.
    if (shape.tables.some(({ columns }) => columns.length === 0)) throw lost();
    const outbox = databases.length > 1 && shape.tables.find((table) => table.name === "outbox");
    if (outbox) await sql(copyOnWrite(outbox, ["delete"])).catch(explainLoss);
    prepared.push({ name, sql, shape });
  }
  const taken = [];
  for (const { name, sql, shape } of prepared) {
    const triggers = shape.tables.flatMap((table) => copyOnWrite(table));
    taken.push(await describeAt(name, sql, shape, [stillStands(id), ...triggers]).catch(explainLoss));
  }
  return taken;
}

/** Fails its transaction, as malformed JSON, where another snapshot has taken this one's place. */
const stillStands = (id: string) => query("select json(iif(id = ?, '0', 'lost')) from _snapshot", id);

const lost = () =>
  new Problem(
    409,
    "snapshot_lost",
    "Another backup, a restore or a migration has ended this backup's snapshot, or it went unread for 10 minutes. Start again.",
  );

function explainLoss(error: unknown): never {
  throw isMissingTable(error) || /malformed JSON/.test(String(error)) ? lost() : error;
}

/** Keeps a snapshot from being dropped as abandoned, and throws unless it still stands. */
export async function keepSnapshot(sql: Sql, id: string, now: number) {
  const touch = query(`update _snapshot set read_at = ? where id = ? and shape is ${SHAPE} returning id`, now, id);
  if ((await select(sql, touch).catch(explainLoss)).length === 0) throw lost();
}

export async function readSnapshot(
  sql: Sql,
  id: string,
  now: number,
  table: Table,
  after: number | null,
): Promise<RowPage> {
  const page = await readPage(sql, table, after, asItWas(table)).catch(explainLoss);
  // Afterwards, since a snapshot that stands now has stood all along.
  await keepSnapshot(sql, id, now);
  return page;
}

import { getTableColumns, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { type DrizzleD1Database, drizzle } from "drizzle-orm/d1";
import { SQLiteAsyncDialect, type SQLiteTable } from "drizzle-orm/sqlite-core";
import { summarizeError } from "../log.ts";

export type Db = DrizzleD1Database & { $client: D1Database };
export const openDb = (binding: D1Database): Db => drizzle(binding);

/** All that a plain query or a chore of upkeep needs. */
export interface DbDeps {
  db: Db;
  now(): number;
}

/** Any drizzle builder that has not been awaited, or raw `sql`. */
export type Statement = SQLWrapper;

const dialect = new SQLiteAsyncDialect();

/**
 * One D1 call and one transaction. Unlike drizzle's own batch it takes raw `sql`, and its rows are keyed by
 * SQL column name. An UPDATE that matches nothing does not abort it: only a constraint does.
 */
export function batch(db: Db, statements: Statement[]): Promise<D1Result[]> {
  const queries = statements.map((statement) => dialect.sqlToQuery(statement.getSQL()));
  return db.$client.batch(queries.map((query) => db.$client.prepare(query.sql).bind(...query.params)));
}

/** One batch of named groups of statements, in order. It gives each group's rows, and makes no call for none. */
export async function batchByName<Rows>(db: Db, groups: Record<keyof Rows, Statement[]>) {
  const entries: [string, Statement[]][] = Object.entries(groups);
  const statements = entries.flatMap(([, group]) => group);
  const answers = statements.length > 0 ? await batch(db, statements) : [];
  const rows = entries.map(([name, { length }]) => [name, answers.splice(0, length).flatMap(({ results }) => results)]);
  return Object.fromEntries(rows) as { [Name in keyof Rows]: Rows[Name][] };
}

/** A bound value may be 2 MB, and a character may take 3 bytes. */
const MAX_JSON_CHARACTERS = 600_000;

/** The items as JSON arrays for `json_each`, in order, each small enough to be one bound value. */
export function jsonChunks(items: readonly unknown[]): string[] {
  const text = JSON.stringify(items);
  if (text.length <= MAX_JSON_CHARACTERS || items.length === 1) return items.length > 0 ? [text] : [];
  const half = items.length >> 1;
  return [...jsonChunks(items.slice(0, half)), ...jsonChunks(items.slice(half))];
}

/** Inserts any number of rows, in order. D1 binds only 100 values a statement, so the rows travel as JSON. */
export function insertRows<Table extends SQLiteTable>(table: Table, rows: Table["$inferInsert"][]): SQL[] {
  const all: Record<string, unknown>[] = rows;
  const columns = Object.entries(getTableColumns(table)).filter(([key]) => all.some((row) => row[key] !== undefined));
  const tuples = all.map((row) =>
    columns.map(([key, column]) => {
      const value = row[key] === undefined ? column.default : row[key];
      return value === undefined || value === null ? null : column.mapToDriverValue(value);
    }),
  );
  const names = sql.raw(columns.map(([, column]) => `"${column.name}"`).join());
  const values = sql.raw(columns.map((_, i) => `value->>${i}`).join());
  // "where true" lets a caller append an ON CONFLICT clause.
  return jsonChunks(tuples).map(
    (chunk) => sql`insert into ${table} (${names}) select ${values} from json_each(${chunk}) where true`,
  );
}

/** A list of any length as one bound value, for `column in ${listOf(ids)}`. */
export const listOf = (values: readonly (string | number)[]) =>
  sql`(select value from json_each(${JSON.stringify(values)}))`;

/** Whether a write broke a unique key. `target` is how SQLite names it: `table` or `table.column`. */
export const violates = (error: unknown, target: string) =>
  summarizeError(error).includes(`UNIQUE constraint failed: ${target}`);

/** For a NOT NULL column: the value where the condition holds, and otherwise a null that aborts the whole batch. */
export const onlyIf = (condition: SQL, value: unknown) => sql`case when ${condition} then ${value} end`;

/** Whether an `onlyIf` on this `table.column` aborted the write. */
export const failedOnlyIf = (error: unknown, target: string) =>
  summarizeError(error).includes(`NOT NULL constraint failed: ${target}`);

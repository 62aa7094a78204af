import { summarizeError } from "../platform/log.ts";

// A backup reads whatever tables there are, so it speaks plain SQL, to D1 and to a Durable Object alike.

export type Query = string | { sql: string; params: unknown[] };
/** Runs the queries as one transaction, and gives the rows of each. */
export type Sql = (queries: Query[]) => Promise<Record<string, unknown>[][]>;

export const query = (sql: string, ...params: unknown[]): Query => ({ sql, params });
export const quote = (name: string) => `"${name.replaceAll('"', '""')}"`;
const partsOf = (given: Query) => (typeof given === "string" ? { sql: given, params: [] } : given);

export const onD1 =
  (db: D1Database): Sql =>
  async (queries) => {
    if (queries.length === 0) return [];
    const statements = queries.map(partsOf).map(({ sql, params }) => db.prepare(sql).bind(...params));
    return (await db.batch<Record<string, unknown>>(statements)).map(({ results }) => results);
  };

export const runInObject = (storage: DurableObjectStorage, queries: Query[]) =>
  storage.transactionSync(() =>
    queries.map(partsOf).map(({ sql, params }) => storage.sql.exec(sql, ...params).toArray()),
  );

export const select = async <Row>(sql: Sql, one: Query) => (await sql([one]))[0] as Row[];

export const isMissingTable = (error: unknown) => summarizeError(error).includes("no such table");

/** No rows where a table is missing, as in a database that is new or half restored. */
export const selectIfThere = <Row>(sql: Sql, from: string) =>
  select<Row>(sql, from).catch((error): Promise<Row[]> | Row[] => (isMissingTable(error) ? [] : Promise.reject(error)));

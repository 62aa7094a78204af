import { getTableName, type SQL, sql } from "drizzle-orm";
import { violates } from "../../platform/db/d1.ts";
import type { Books } from "../core/books.ts";
import type { BooksReader } from "../deps.ts";
import { seriesFloor } from "./floors.ts";
import { creditNotes, invoices } from "./ledger-schema.ts";

// A series is the documents of one kind with one scope and prefix. A number is taken in the transaction that issues its
// document, so a rollback leaves no gap.

type Documents = typeof invoices | typeof creditNotes;
type Numbered = { scope: string; prefix: string; number: number | null };

function lastNumber({ settings }: BooksReader, table: Documents, scope: SQL, prefix: SQL) {
  const kind = table === invoices ? "INVOICE" : "CREDIT_NOTE";
  return sql`max(
    coalesce((select max(number) from ${table} where scope = ${scope} and prefix = ${prefix}), 0),
    ${seriesFloor(getTableName(table), scope, prefix)},
    iif(${prefix} = ${settings[`${kind}_PREFIX`]}, cast(${settings[`${kind}_FIRST_NUMBER`]} as integer) - 1, 0))`;
}

/** Numbers the rows that the statements before have just inserted, so that customers never contend for a number. */
export function numberInserted(deps: BooksReader, table: Documents, rows: Numbered[]): SQL[] {
  const count = rows.filter(({ number }) => number === null).length;
  if (count === 0) return [];
  const last = lastNumber(deps, table, sql`new.scope`, sql`new.prefix`);
  return [
    sql`update ${table} set number = fresh.number from (
      select seq, row_number() over (partition by +scope, +prefix order by seq) + ${last} as number
      from ${table} new where seq > (select max(seq) from ${table}) - ${count}
    ) fresh where ${table.seq} = fresh.seq`,
  ];
}

/** For an answer that shows numbers, and is stored with its commit. The commit fails if another takes one first. */
export async function numberAhead(deps: BooksReader, books: Books) {
  const kinds: [Documents, Numbered[]][] = [
    [invoices, books.invoices],
    [creditNotes, books.creditNotes],
  ];
  for (const [table, rows] of kinds) {
    for (const [prefix, series] of Map.groupBy(
      rows.filter(({ number }) => number === null),
      (row) => row.prefix,
    )) {
      const last = lastNumber(deps, table, sql`${series[0]?.scope}`, sql`${prefix}`);
      const { number } = await deps.db.get<{ number: number }>(sql`select ${last} as number`);
      for (const [i, row] of series.entries()) row.number = number + i + 1;
    }
  }
}

export const isNumberTaken = (error: unknown) =>
  violates(error, "invoices.scope") || violates(error, "credit_notes.scope");

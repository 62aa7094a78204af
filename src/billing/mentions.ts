import { type SQL, sql } from "drizzle-orm";
import { batch, type DbDeps, listOf } from "../platform/db/d1.ts";
import type { Mention } from "../sdk/contract/trail.ts";
import { quotedIn } from "./bank/reference.ts";
import { LIVE } from "./core/books.ts";
import { foldReference } from "./core/money/references.ts";
import type { BooksReader } from "./deps.ts";
import { OWN_PREFIXES } from "./settings.ts";
import { selectTerms } from "./store/terms.ts";

// The records that a change or a search can name.

export type Owned = Mention & { customer_id: string | null };

const MAX_FOUND = 100;

const COLUMNS = {
  invoices: "iif(kind = 'fine', 'fine', 'invoice') as kind, prefix || number as label, total as amount, customer_id",
  payments: "'payment' as kind, reference as label, amount, customer_id",
  refunds: "'refund' as kind, reference as label, amount, customer_id",
  slips: "'slip' as kind, reference as label, amount, customer_id",
  bank_transfers: "'transfer' as kind, bank_id as label, amount, null as customer_id",
};
type Table = keyof typeof COLUMNS;

const select = (table: Table, where: SQL) =>
  sql`select id, currency, ${sql.raw(COLUMNS[table])} from ${sql.raw(table)} where ${where}`;

const read = async ({ db }: DbDeps, selects: SQL[]) =>
  (await batch(db, selects)).flatMap(({ results }) => results as Owned[]);

/** By id. An id that names none of them is left out. */
export async function mentionsOf(deps: DbDeps, ids: string[]): Promise<Map<string, Mention>> {
  const selects = (Object.keys(COLUMNS) as Table[]).map((table) => select(table, sql`id in ${listOf(ids)}`));
  return new Map((await read(deps, selects)).map(({ customer_id: _, ...mention }) => [mention.id, mention]));
}

/** The series and number of each invoice that a text could mean, as in `INV-14`, `#14` or `invoice 14`. */
async function numbersIn(deps: BooksReader, folded: string) {
  const text = folded.replace(/^(INVOICE|FINE)?#?/, "");
  const own = Object.values(OWN_PREFIXES).filter((prefix) => text.startsWith(prefix));
  const earlier = (await selectTerms(deps)).map(({ terms }) => terms.invoice_prefix);
  return [...new Set(["", deps.settings.INVOICE_PREFIX, ...earlier, ...own])].flatMap((prefix) => {
    const start = foldReference(prefix);
    const spellings = [text, ...[text, folded].flatMap((it) => (it.startsWith(start) ? it.slice(start.length) : []))];
    return spellings
      .filter((digits) => /^\d{1,15}$/.test(digits))
      .map((digits) => ({ prefix, number: Number(digits) }));
  });
}

/** The invoices with this number, and the payments, refunds and slips with this bank reference, in one app or in all. */
export async function findRecords(deps: BooksReader, text: string, appId?: string): Promise<Owned[]> {
  const folded = foldReference(text);
  const numbers = JSON.stringify(await numbersIn(deps, folded));
  const scopes = sql`(select ${LIVE} as scope union all select id from apps)`;
  const isKey = sql`reference_key in (select scope || ' ' || ${folded} from ${scopes})`;
  const wanted: [Table, SQL][] = [
    [
      "invoices",
      sql`(scope, prefix, number) in (select scope, value->>'prefix', value->>'number' from ${scopes}, json_each(${numbers}))`,
    ],
    ["payments", isKey],
    // A reversal clears the key. There are few of those, so they are compared one by one.
    [
      "payments",
      sql`seq in (select seq from payments indexed by payments_reversed where reversed_at is not null and upper(replace(reference, ' ', '')) = ${folded})`,
    ],
    ["refunds", isKey],
    ["slips", sql`reference_key is not null and ${isKey}`],
  ];
  const ofApp = appId ? sql`+app_id = ${appId}` : sql`true`;
  return read(
    deps,
    wanted.map(([table, where]) => select(table, sql`${where} and ${ofApp} limit ${MAX_FOUND}`)),
  );
}

/** The row numbers of the customers whose records `findRecords` finds, or whose own payment reference the text is. */
export async function customersNamedBy(deps: BooksReader, text: string, appId?: string): Promise<SQL> {
  const ids = (await findRecords(deps, text, appId)).flatMap(({ customer_id }) => customer_id ?? []);
  return sql`(select seq from customers where id in ${listOf(ids)} union all select value from ${listOf(quotedIn(foldReference(text)))})`;
}

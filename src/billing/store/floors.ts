import { type SQL, sql } from "drizzle-orm";
import type { Gap } from "../../sdk/contract/backup.ts";

// A restore goes back to before some numbers were given out, and they must not be given again. It leaves a floor for
// each series, as a checkpoint, and the next number is above that. See backup/books.ts.

export const CUSTOMER_FLOOR = "floor customers";
/** Set by a restore, until `doorbell resume`: what now looks unpaid may have been paid since. */
export const RESTORE_HOLD = "restore_hold";
/** With the id of a customer who was erased after the backup, until they are erased again. */
export const TO_ERASE = "erase ";
/** Those customers, as `c`. */
export const AWAITING_ERASURE = sql.raw(
  `from marks cross join customers c on c.id = substr(marks.name, ${TO_ERASE.length + 1}) where marks.name glob '${TO_ERASE}*'`,
);

/** Each gap stays on record, as a checkpoint, for whoever audits the series. */
export const IS_GAP = "name glob 'gap *'";

export async function listGaps(books: D1Database): Promise<Gap[]> {
  const rows = await books.prepare(`select value from marks where ${IS_GAP} order by value->>'first'`).raw<[string]>();
  return rows.map(([value]) => JSON.parse(value));
}

export const floorOf = (name: SQL | string) =>
  sql`coalesce((select cast(value as integer) from marks where name = ${name}), 0)`;

export const seriesFloor = (table: string, scope: SQL, prefix: SQL) =>
  floorOf(sql`${`floor ${table} `} || ${scope} || ' ' || ${prefix}`);

/** After a new customer's insert. Their payment reference comes from their row number. */
export const liftNewCustomer = (id: string) =>
  sql`update customers set seq = max(${floorOf(CUSTOMER_FLOOR)}, (select max(seq) from customers)) + 1
    where id = ${id} and seq <= ${floorOf(CUSTOMER_FLOOR)}`;

import { and, type Column, eq, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import type { AdminFilters } from "../../sdk/contract/books/invoices.ts";
import type { BooksReader } from "../deps.ts";
import { inMode } from "./mode.ts";

/** Narrows a list to a customer, an app or a mode. An app's key is held to its own app, whatever it asks for. */
export function filtered(call: BooksReader, table: { app_id: Column; customer_id: Column }, filters: AdminFilters) {
  const appId = call.app?.id ?? filters.app_id;
  if (!filters.customer_id) return appId ? eq(table.app_id, appId) : inMode(table.app_id, filters.mode ?? call.mode);
  // The plus keeps SQLite on the customer's index, which is by far the narrower.
  return and(eq(table.customer_id, filters.customer_id), appId ? sql`+${table.app_id} = ${appId}` : undefined);
}

/** The rows of one page, for a list with a join. Given the join too, SQLite would read and sort all of a mode's rows. */
export const pageIn = (table: SQLWrapper & { seq: Column }, wanted: SQL | undefined, orderBy: SQL, limit: number) =>
  sql`${table.seq} in (select seq from ${table} where ${wanted} order by ${orderBy} limit ${limit})`;

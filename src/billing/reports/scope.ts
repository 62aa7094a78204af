import { and, type Column, eq, sql } from "drizzle-orm";
import { getApp } from "../../identity/apps.ts";
import { found, invalidField } from "../../platform/http/problem.ts";
import type { AdminFilters } from "../../sdk/contract/books/invoices.ts";
import type { DateRange } from "../../sdk/contract/books/reports.ts";
import type { Mode } from "../../sdk/contract/common.ts";
import { dateAt, latest } from "../core/calendar.ts";
import type { BooksReader } from "../deps.ts";
import { inMode, modeOf } from "../store/mode.ts";
import { customers } from "../store/schema.ts";

/** Whose books a report reads: one app's, or those of every app of a mode. */
export interface Scope {
  mode: Mode;
  app_id: string | null;
}

/** An app or a customer that does not exist is refused, since an empty report would pass for a true one. */
export async function scopeOf(call: BooksReader, filters: AdminFilters): Promise<Scope> {
  const { app_id, customer_id } = filters;
  if (app_id) await getApp(call, app_id);
  if (customer_id) {
    found(
      await call.db.select({ id: customers.id }).from(customers).where(eq(customers.id, customer_id)).get(),
      "customer",
    );
  }
  return { mode: await modeOf(call, filters), app_id: app_id ?? null };
}

export const within = ({ mode, app_id }: Scope, appId: Column) => (app_id ? eq(appId, app_id) : inMode(appId, mode));

/** In a sandbox it is the day of the clock that is furthest ahead, so that a report shows all that has happened. */
export async function todayIn({ db, now, settings }: BooksReader, scope: Scope): Promise<string> {
  const today = dateAt(now(), settings.TIME_ZONE);
  if (scope.mode === "live") return today;
  const [furthest] = await db
    .select({ clock: sql<number | null>`max(clock)` })
    .from(sql`${customers} indexed by customers_stopped`)
    .where(and(within(scope, customers.app_id), sql`clock is not null`));
  return furthest?.clock ? latest(today, dateAt(furthest.clock, settings.TIME_ZONE)) : today;
}

/** An end that is left out is open. */
export function boundsOf({ from = "0000-01-01", to = "9999-12-31" }: DateRange) {
  if (from > to) throw invalidField("from", `Must not be after the last day, ${to}`);
  return { from, to };
}

import { and, eq, isNotNull, or, sql } from "drizzle-orm";
import { type AppRow, apps } from "../../identity/schema.ts";
import { parseCursor } from "../../platform/db/paging.ts";
import type { Gauge } from "../../platform/monitoring/monitoring.ts";
import { DAY } from "../../platform/time.ts";
import type { BlockedQuery, Customer } from "../../sdk/contract/accounts/customers.ts";
import type { AdminFilters, BillingSummary } from "../../sdk/contract/books/invoices.ts";
import type { Page } from "../../sdk/contract/common.ts";
import { sumOf } from "../core/arithmetic.ts";
import { presentCustomer, selectCustomers } from "../customers.ts";
import type { BillingDeps, BooksReader } from "../deps.ts";
import { IS_ERASED } from "../erase.ts";
import { payments } from "../store/ledger-schema.ts";
import { pageIn } from "../store/lists.ts";
import { inMode, modeOf } from "../store/mode.ts";
import { readCurrent } from "../store/schedule.ts";
import { customers, totals } from "../store/schema.ts";

/** Who is blocked now, or will be within `days` if nothing more is paid, in the order that it happens. */
export async function listBlocked(
  deps: BillingDeps,
  app: AppRow,
  { days, after, limit }: BlockedQuery,
): Promise<Page<Customer>> {
  const { blocks_at, seq, clock } = customers;
  const [afterTime, afterSeq] = after
    ? [after.split(".")[0] ?? "", after.split(".")[1] ?? ""].map(parseCursor)
    : [0, 0];
  // Access ends at midnight, so thousands can share a time. As one range, each page would walk all of those before it.
  const beyondCursor = [sql`${blocks_at} = ${afterTime} and ${seq} > ${afterSeq}`, sql`${blocks_at} > ${afterTime}`];
  // Customers on a stopped clock are judged by it. They are read apart, so that the rest are one range of an index.
  const groups = [
    sql`${clock} is null and ${blocks_at} <= ${deps.now() + days * DAY}`,
    sql`${clock} is not null and ${blocks_at} <= ${clock} + ${days * DAY}`,
  ];
  const order = sql`${blocks_at}, ${seq}`;
  const listed = and(eq(customers.app_id, app.id), sql`not ${IS_ERASED}`);
  const pages = groups.flatMap((group) =>
    beyondCursor.map((range) => pageIn(customers, and(listed, range, group), order, limit + 1)),
  );
  const read = () => selectCustomers(deps).where(or(...pages));
  const rows = await readCurrent(deps, read, ({ customer }) => customer);
  rows.sort((a, b) => Number(a.customer.blocks_at) - Number(b.customer.blocks_at) || a.seq - b.seq);
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return {
    data: rows.slice(0, limit).map(presentCustomer),
    next_cursor: last ? `${last.customer.blocks_at}.${last.seq}` : null,
  };
}

/** Each sum says whether it is a sandbox's, which nobody owes. The counts are of one mode. */
export async function getSummary(call: BooksReader, query: Pick<AdminFilters, "mode"> = {}): Promise<BillingSummary> {
  const { db } = call;
  const mode = await modeOf(call, query);
  const rows = await db
    .select({
      currency: totals.currency,
      sandbox: apps.sandbox,
      amount: sql<number>`sum(${totals.outstanding})`,
      slips: sql<number>`sum(${totals.slips_waiting})`,
    })
    .from(totals)
    .innerJoin(apps, eq(apps.id, totals.app_id))
    .groupBy(apps.sandbox, totals.currency);
  return {
    outstanding: rows.map(({ currency, sandbox, amount }) => ({ currency, sandbox, amount })),
    mode,
    slips_waiting: sumOf(rows, ({ sandbox, slips }) => (sandbox === (mode === "sandbox") ? slips : 0)),
    duplicate_payments: await db.$count(
      payments,
      and(isNotNull(payments.duplicate_of), inMode(sql`+${payments.app_id}`, mode)),
    ),
  };
}

export async function billingGauges(deps: BillingDeps): Promise<Gauge[]> {
  const { outstanding, slips_waiting } = await getSummary(deps);
  return [
    { name: "slips_waiting", help: "Transfer slips that nobody has reviewed.", value: slips_waiting },
    ...outstanding.map(({ currency, sandbox, amount }) => ({
      name: `${sandbox ? "sandbox_" : ""}outstanding_${currency.toLowerCase()}_minor_units`,
      help: "Owed on open invoices.",
      value: amount,
    })),
  ];
}

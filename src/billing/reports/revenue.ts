import { and, between, eq, inArray, isNotNull, sql } from "drizzle-orm";
import type { DbDeps } from "../../platform/db/d1.ts";
import type { MovementKind } from "../../sdk/contract/books/ledger.ts";
import {
  type CashRow,
  type MrrRow,
  type Report,
  type ReportQuery,
  TaxCategory,
  type TaxRow,
  type TrialRow,
} from "../../sdk/contract/books/reports.ts";
import { sum, sumOf } from "../core/arithmetic.ts";
import type { BooksReader } from "../deps.ts";
import { invoices } from "../store/ledger-schema.ts";
import { customers, plans, subscriptions } from "../store/schema.ts";
import { type Frame, frameOf, periodStart, tabulate } from "./periods.ts";
import { daySums, type MrrChange } from "./schema.ts";
import { within } from "./scope.ts";
import { catchUp } from "./summing.ts";

// The reports that have a row for each period.

/** One topic's sums, by currency, period, kind and rate. */
async function readSums(deps: DbDeps, frame: Frame, topic: typeof daySums.$inferSelect.topic, from = frame.from) {
  await catchUp(deps);
  const { currency, kind, tax_percent } = daySums;
  return deps.db
    .select({
      currency,
      kind,
      tax_percent,
      start: periodStart(frame, daySums.dated).as("start"),
      amount: sql<number>`sum(amount)`,
      tax: sql<number>`sum(tax)`,
      count: sql<number>`sum(count)`,
    })
    .from(daySums)
    .where(and(within(frame, daySums.app_id), eq(daySums.topic, topic), between(daySums.dated, from, frame.to)))
    .groupBy(currency, sql`start`, kind, tax_percent);
}

const ofKind = <Sum extends { kind: string }>(sums: Sum[], kind: MovementKind | MrrChange["kind"]) =>
  sums.filter((sum) => sum.kind === kind);

const CUSTOMERS_GAINED: Record<string, number> = { new: 1, reactivation: 1, churn: -1 };

export async function getMrr(call: BooksReader, query: ReportQuery): Promise<Report<MrrRow>> {
  const layout = await frameOf(call, query);
  return tabulate(layout, await readSums(call, layout.frame, "mrr", ""), (sums, earlier) => [
    {
      opening: sum(earlier),
      new: sum(ofKind(sums, "new")),
      reactivation: sum(ofKind(sums, "reactivation")),
      expansion: sum(ofKind(sums, "expansion")),
      contraction: sum(ofKind(sums, "contraction")),
      churn: sum(ofKind(sums, "churn")),
      closing: sum(earlier) + sum(sums),
      customers: sumOf(earlier.concat(sums), ({ kind, count }) => count * (CUSTOMERS_GAINED[kind] ?? 0)),
    },
  ]);
}

export async function getCash(call: BooksReader, query: ReportQuery): Promise<Report<CashRow>> {
  const layout = await frameOf(call, query);
  return tabulate(layout, await readSums(call, layout.frame, "movements"), (sums) => {
    const received = sum(ofKind(sums, "payment")) - sum(ofKind(sums, "payment_moved"));
    const reversed = 0 - sum(ofKind(sums, "reversal"));
    const refunded = sum(ofKind(sums, "refund_reversal")) - sum(ofKind(sums, "refund"));
    return [{ received, reversed, refunded, collected: received + reversed + refunded }];
  });
}

export async function getTax(call: BooksReader, query: ReportQuery): Promise<Report<TaxRow>> {
  const layout = await frameOf(call, query);
  const all = (await readSums(call, layout.frame, "tax")).map((sum) => {
    const [kind, category] = sum.kind.split(" ") as [MovementKind, TaxCategory];
    return { ...sum, kind, category };
  });
  const rank = ({ category }: { category: TaxCategory }) => TaxCategory.options.indexOf(category);
  const netOf = (sums: typeof all) => sumOf(sums, ({ amount, tax }) => amount - tax);
  const taxOf = (sums: typeof all) => sumOf(sums, ({ tax }) => tax);
  return tabulate(layout, all, (sums) => {
    const inOrder = sums.toSorted((a, b) => rank(a) - rank(b) || b.tax_percent - a.tax_percent);
    return [...Map.groupBy(inOrder, ({ category, tax_percent }) => `${category} ${tax_percent}`).values()].map(
      (own) => {
        const { category, tax_percent } = own[0] as (typeof own)[number];
        const [invoiced, credited] = [ofKind(own, "invoice"), own.filter(({ kind }) => kind !== "invoice")];
        return {
          category,
          tax_percent,
          invoiced_net: netOf(invoiced),
          invoiced_tax: taxOf(invoiced),
          credited_net: netOf(credited),
          credited_tax: taxOf(credited),
          net: netOf(own),
          tax: taxOf(own),
        };
      },
    );
  });
}

/** A trial rolls into an invoice whether or not the customer means to stay, so only money converts it. */
const trialOutcome = sql<"converted" | "lost" | "undecided">`case
  when exists (select 1 from ${invoices}
    where subscription_id = subscriptions.id and kind = 'subscription' and paid > 0) then 'converted'
  when canceled_at is not null then 'lost'
  when (select status from ${customers} where id = subscriptions.customer_id) = 'suspended' then 'lost'
  else 'undecided' end`;

export async function getTrials(call: BooksReader, query: ReportQuery): Promise<Report<TrialRow>> {
  const layout = await frameOf(call, query);
  const { frame } = layout;
  const { seq, trial_end, plan, app_id } = subscriptions;
  // Chosen apart, so that their rows are read in the table's order, and not by jumping from day to day.
  const ending = call.db
    .select({ seq })
    .from(subscriptions)
    .where(and(within(frame, app_id), isNotNull(trial_end), between(trial_end, frame.from, frame.to)));
  // By day and plan first, so that the period and the currency are worked out for few rows.
  const byDay = call.db
    .select({ trial_end, plan, outcome: trialOutcome.as("outcome"), count: sql<number>`count(*)`.as("count") })
    .from(subscriptions)
    .where(inArray(seq, ending))
    .groupBy(trial_end, plan, sql`outcome`)
    .as("days");
  const counts = await call.db
    .select({
      currency: plans.currency,
      start: periodStart(frame, byDay.trial_end),
      outcome: byDay.outcome,
      count: byDay.count,
    })
    .from(byDay)
    .innerJoin(plans, eq(plans.code, byDay.plan));
  return tabulate(layout, counts, (rows) => {
    const countOf = (wanted: string) => sumOf(rows, ({ outcome, count }) => (outcome === wanted ? count : 0));
    const [converted, lost, undecided] = [countOf("converted"), countOf("lost"), countOf("undecided")];
    const conversion_percent = converted + lost > 0 ? Math.round((1000 * converted) / (converted + lost)) / 10 : null;
    return [{ trials: converted + lost + undecided, converted, lost, undecided, conversion_percent }];
  });
}

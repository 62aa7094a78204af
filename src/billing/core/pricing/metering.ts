import { type Meter, MONTHS_IN } from "../../../sdk/contract/pricing/plans.ts";
import type { SubscriptionRow } from "../../store/schema.ts";
import type { DayOfUsage, Gauge, UsagePeriodRow } from "../../usage/schema.ts";
import { share, sumOf } from "../arithmetic.ts";
import { type Books, emit, latestSubscription, liveSubscription, newRow, putOnNextInvoice, today } from "../books.ts";
import { addDays, dateAt, daysBetween, earliest, latest } from "../calendar.ts";
import { planAt } from "../in-force.ts";
import type { PricedLine } from "./tax.ts";

// A usage period runs from one renewal to the next, through any pause or change of plan that keeps the interval.
// Records name only their day, so one that races a renewal, or comes late, still finds its period.

/** Of a period that has yet to take its terms. */
const NO_PLAN = "";
const DAYS_IN_MONTH = 30.44;
/** A price of a unit has at most 9 decimals. */
const FINEST = 1e9;

export const openUsagePeriod = <Period extends Pick<UsagePeriodRow, "until">>({
  usagePeriods,
}: {
  usagePeriods: Period[];
}) => usagePeriods.find(({ until }) => until === null);

export const gaugeOf = (period: Pick<UsagePeriodRow, "gauges"> | undefined, meter: string) =>
  period?.gauges.find(({ code }) => code === meter);

/** All that a period has used: what is billed, and the days that wait. A withdrawn record never takes it below that. */
export function used({ aggregation, billed }: Gauge, days: Pick<DayOfUsage, "sum" | "peak">[]): number {
  if (aggregation === "peak") return Math.max(billed, ...days.map(({ peak }) => peak));
  return Math.max(billed, billed + sumOf(days, ({ sum }) => sum));
}

const pastAllowance = ({ included }: Gauge, quantity: number) => Math.max(0, quantity - included);

/** It is rounded once, on the period's whole use, so that a late record costs what it would have in time. */
export const costOf = (gauge: Gauge, quantity: number) =>
  share(pastAllowance(gauge, quantity), Math.round(gauge.unit_amount * FINEST), FINEST);

export const daysIn = (usage: DayOfUsage[], { from }: Pick<UsagePeriodRow, "from">, meter: string) =>
  usage.filter((day) => day.meter === meter && day.day >= from);

/** A cap is a limit, and so follows the plan at once. */
export const capIn = ({ allowances }: Pick<UsagePeriodRow, "allowances">, { cap }: Meter) => cap && cap * allowances;

/**
 * Gives the open period the meters of the subscription's plan. What was used under another plan is priced by that one,
 * and waits for the next invoice. On the same plan only a new meter is added, since a new price waits for the renewal.
 */
export function keepMeters(books: Books, at?: number) {
  const subscription = liveSubscription(books);
  if (!subscription) return;
  const { code, meters, tax_percent, tax_included } = planAt(books, subscription.plan, at);
  const period = openUsagePeriod(books) ?? (meters.length > 0 && open(books, subscription, today(books)));
  if (!period) return;
  const isOtherPlan = period.plan !== code;
  if (isOtherPlan) period.allowances = allowancesOf(books, subscription, period.from);
  const wanted = meters
    .filter((meter) => isOtherPlan || !gaugeOf(period, meter.code))
    .map(({ cap: _cap, ...meter }) => ({
      ...meter,
      included: meter.included * period.allowances,
      tax_percent,
      tax_included,
    }));
  const isRepriced = (terms: (typeof wanted)[number]) => {
    const gauge = gaugeOf(period, terms.code);
    return gauge && JSON.stringify({ ...gauge, ...terms }) !== JSON.stringify(gauge);
  };
  if (period.plan !== NO_PLAN && wanted.some(isRepriced)) {
    for (const line of takeUsage(books)) if (line.amount > 0) putOnNextInvoice(books, line);
  }
  for (const terms of wanted) {
    const gauge = gaugeOf(period, terms.code);
    if (gauge) Object.assign(gauge, terms);
    else period.gauges.push({ ...terms, billed: 0, capped_at: null });
  }
  period.plan = code;
}

/** Time that was prepaid can hold many periods, and has the allowance of each. */
function allowancesOf(books: Books, { plan, period_end }: SubscriptionRow, from: string): number {
  const months = daysBetween(from, period_end) / DAYS_IN_MONTH;
  return Math.max(1, Math.round(months / MONTHS_IN[planAt(books, plan).interval]));
}

function open(books: Books, subscription: SubscriptionRow, from: string, gauges: Gauge[] = []): UsagePeriodRow {
  const trial = subscription.rate === null;
  const period = { ...newRow(books, "use"), from, until: null, plan: NO_PLAN, trial, allowances: 1, gauges };
  books.usagePeriods.push(period);
  return period;
}

const afresh = (gauge: Gauge): Gauge => ({ ...gauge, billed: 0, capped_at: null });

/** For a subscription whose period has just been set to start on `from`, at the prices of `at`. */
export function startUsagePeriod(books: Books, subscription: SubscriptionRow, from: string, at?: number) {
  const last = openUsagePeriod(books);
  if (last && last.from >= from) {
    const gauges = last.trial ? last.gauges.map(afresh) : last.gauges;
    Object.assign(last, { plan: NO_PLAN, trial: subscription.rate === null, gauges });
  } else {
    // What is recorded already for the new period's days must still have a price.
    const inUse = (last?.gauges ?? []).filter(({ code }) => daysIn(books.usage, { from }, code).length > 0);
    const gauges = inUse.map(afresh);
    if (last) last.until = from;
    if (gauges.length + planAt(books, subscription.plan, at).meters.length > 0) open(books, subscription, from, gauges);
  }
  keepMeters(books, at);
}

/** Starts a usage period today, once all use is priced. Gives each meter's count that this has put an end to. */
export function restartCount(books: Books, subscription: SubscriptionRow): Record<string, number> | undefined {
  const last = openUsagePeriod(books);
  startUsagePeriod(books, subscription, today(books));
  return last?.until ? Object.fromEntries(last.gauges.map(({ code, billed }) => [code, billed])) : undefined;
}

/** Takes up the counts that `restartCount` ended, so that an undone change brings no second allowance. */
export function resumeCount(books: Books, counted: Record<string, number>) {
  keepMeters(books);
  for (const gauge of openUsagePeriod(books)?.gauges ?? []) {
    const before = counted[gauge.code] ?? 0;
    gauge.billed = used(gauge, [{ sum: before, peak: before }]);
  }
}

function lineFor(period: UsagePeriodRow, gauge: Gauge, total: number, lastDay: string): PricedLine {
  const { name = gauge.code, aggregation, included, unit_amount, billed, tax_percent, tax_included } = gauge;
  const use = aggregation === "peak" ? `a peak of ${total}` : `${total} used`;
  const facts = [
    use,
    ...(included > 0 ? [`${included} included`] : []),
    ...(billed > 0 ? [`${billed} billed before`] : []),
  ];
  return {
    kind: "usage",
    description: `${name} (${facts.join(", ")}), ${period.from} to ${lastDay}`,
    quantity: pastAllowance(gauge, total) - pastAllowance(gauge, billed),
    unit_amount,
    amount: costOf(gauge, total) - costOf(gauge, billed),
    tax_percent,
    tax_included,
  };
}

/** The day after the last on which anything was used, or could be. */
function endOfUse(books: Books): string {
  const lastMoment = (latestSubscription(books)?.canceled_at ?? books.customer.as_of) - 1;
  return addDays(latest(dateAt(lastMoment, books.rules.TIME_ZONE), ...books.usage.map(({ day }) => day)), 1);
}

/** Takes the usage of the days before `until` off the books, by default all, and gives its lines. A trial's is free. */
export function takeUsage(books: Books, until = endOfUse(books)): PricedLine[] {
  const periodOf = ({ day, meter }: DayOfUsage) =>
    books.usagePeriods.findLast((period) => period.from <= day && gaugeOf(period, meter));
  const due = Map.groupBy(
    books.usage.filter(({ day }) => day < until),
    periodOf,
  );
  books.usage = books.usage.filter((day) => day.day >= until || !periodOf(day));
  const lines: PricedLine[] = [];
  for (const period of books.usagePeriods) {
    const days = due.get(period) ?? [];
    for (const gauge of period.gauges) {
      const total = used(gauge, daysIn(days, period, gauge.code));
      const lastDay = addDays(earliest(period.until ?? until, until), -1);
      if (total > gauge.billed && !period.trial) lines.push(lineFor(period, gauge, total, lastDay));
      gauge.billed = total;
    }
  }
  return lines;
}

/** Where each capped meter stands. `isNews` is for a cap that is reached and has yet to be announced. */
export const capsOf = (
  period: Pick<UsagePeriodRow, "from" | "allowances" | "gauges">,
  meters: Meter[],
  usage: DayOfUsage[],
) =>
  meters.flatMap((meter) => {
    const [gauge, cap] = [gaugeOf(period, meter.code), capIn(period, meter)];
    if (!gauge || cap === null) return [];
    const total = used(gauge, daysIn(usage, period, meter.code));
    return { gauge, cap, total, isNews: total >= cap && gauge.capped_at !== cap };
  });

/** Says once that a meter has reached its cap, so that a gate stops trusting its cache. */
export function announceCaps(books: Books) {
  const period = openUsagePeriod(books);
  if (!period) return;
  const meters = books.plans.find(({ code }) => code === period.plan)?.meters ?? [];
  for (const { gauge, cap, total, isNews } of capsOf(period, meters, books.usage)) {
    if (isNews)
      emit(books, "customer.cap_reached", { customer_id: books.customer.id, meter: gauge.code, used: total, cap });
    gauge.capped_at = total >= cap ? cap : null;
  }
}

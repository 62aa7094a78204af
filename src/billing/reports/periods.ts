import { type Column, type SQL, sql } from "drizzle-orm";
import { invalidField } from "../../platform/http/problem.ts";
import type { Report, ReportInterval, ReportQuery } from "../../sdk/contract/books/reports.ts";
import { addDays, earliest, latest } from "../core/calendar.ts";
import type { BooksReader } from "../deps.ts";
import { boundsOf, scopeOf, todayIn } from "./scope.ts";

const MAX_PERIODS = 1200;
const MONTHS = { month: 1, quarter: 3, year: 12 };

export interface Period {
  from: string;
  to: string;
}
export type Frame = Omit<Report<never>, "data" | "totals">;

/** The calendar period that `day` is in, or the one `count` after it. */
export function periodAround(day: string, interval: ReportInterval, count = 0): Period {
  if (interval === "day") return { from: addDays(day, count), to: addDays(day, count) };
  const months = MONTHS[interval];
  const date = Temporal.PlainDate.from(day);
  const first = date.with({ day: 1 }).add({ months: count * months - ((date.month - 1) % months) });
  return { from: first.toString(), to: first.add({ months }).subtract({ days: 1 }).toString() };
}

/** The first and the last are cut to the range. */
export function periodsOf({ from, to, interval }: Frame): Period[] {
  const periods: Period[] = [];
  while (periods.at(-1)?.to !== to) {
    if (periods.length === MAX_PERIODS) {
      throw invalidField("interval", `Gives more than ${MAX_PERIODS} periods. Choose a longer one, or fewer days`);
    }
    const period = periodAround(from, interval, periods.length);
    periods.push({ from: latest(period.from, from), to: earliest(period.to, to) });
  }
  return periods;
}

/** What a report covers. By default it ends today, and starts with the month eleven before its last. */
export async function frameOf(call: BooksReader, query: ReportQuery) {
  const scope = await scopeOf(call, query);
  const to = query.to ?? (await todayIn(call, scope));
  const from = query.from ?? latest("0000-01-01", periodAround(to, "month", -11).from);
  const frame: Frame = { ...scope, ...boundsOf({ from, to }), interval: query.interval };
  return { frame, periods: periodsOf(frame) };
}

/** The `from` of the period that a date is in. It is empty for a date before the range. */
export function periodStart({ from, interval }: Frame, date: Column): SQL<string> {
  const monthsIn = (months: number) => sql.raw(`((substr("${date.name}", 6, 2) - 1) % ${months})`);
  const start =
    interval === "day" ? date : sql`date(${date}, 'start of month', -${monthsIn(MONTHS[interval])} || ' months')`;
  return sql`iif(${date} < ${from}, '', max(${start}, ${from}))`;
}

/**
 * Lays sums out as a report: for each currency, the rows of every period, and those of the whole range. `rowsOf` also
 * gets the sums from before the period, for a figure that is carried forward.
 */
export function tabulate<Sum extends { currency: string; start: string }, Figures>(
  { frame, periods }: { frame: Frame; periods: Period[] },
  sums: Sum[],
  rowsOf: (sums: Sum[], earlier: Sum[]) => Figures[],
): Report<Period & { currency: string } & Figures> {
  const report: Report<Period & { currency: string } & Figures> = { ...frame, data: [], totals: [] };
  for (const currency of [...new Set(sums.map((sum) => sum.currency))].sort()) {
    const byStart = Map.groupBy(
      sums.filter((sum) => sum.currency === currency),
      ({ start }) => start,
    );
    const opening = byStart.get("") ?? [];
    const earlier = [...opening];
    for (const period of periods) {
      const own = byStart.get(period.from) ?? [];
      report.data.push(...rowsOf(own, earlier).map((figures) => ({ currency, ...period, ...figures })));
      earlier.push(...own);
    }
    const whole = rowsOf(earlier.slice(opening.length), opening);
    report.totals.push(...whole.map((figures) => ({ currency, from: frame.from, to: frame.to, ...figures })));
  }
  return report;
}

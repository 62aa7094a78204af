import { sumOf } from "../../billing/core/arithmetic.ts";
import { addDays } from "../../billing/core/calendar.ts";
import { getAgedDebt } from "../../billing/reports/aged-debt.ts";
import { getCash, getMrr, getTrials } from "../../billing/reports/revenue.ts";
import { todayIn } from "../../billing/reports/scope.ts";
import { Problem } from "../../platform/http/problem.ts";
import type { Mode } from "../../sdk/contract/common.ts";
import { formatMoney } from "../../sdk/contract/money.ts";
import { Money, Notice, Stat } from "../../ui/components.tsx";
import { formatNumber } from "../../ui/format.ts";
import { at } from "../auth.ts";
import type { ConsoleCall } from "../deps.ts";
import { CashChart, MovementsChart, MrrChart } from "./charts.tsx";
import { linkTo } from "./parts.tsx";

const TRIAL_DAYS = 90;

async function draw(call: ConsoleCall, mode: Mode) {
  const to = await todayIn(call, { mode, app_id: null });
  const byMonth = { mode, to, interval: "month" } as const;
  const trialRange = { from: addDays(to, 1 - TRIAL_DAYS), to };
  // In turn, since the page's other reads hold the rest of the connections.
  const mrr = await getMrr(call, byMonth);
  const cash = await getCash(call, byMonth);
  const trials = await getTrials(call, { ...byMonth, ...trialRange });
  const debt = await getAgedDebt(call, { mode, on: to, limit: 0 });

  const thisMonth = <Row extends { to: string }>(rows: Row[]) => rows.filter((row) => row.to === to);
  function sums<Row extends { currency: string }>(rows: Row[], amountOf: (row: Row) => number) {
    const all = rows.map((row) => ({ amount: amountOf(row), currency: row.currency }));
    return all.length > 0 ? all : [{ amount: 0, currency: call.settings.DEFAULT_CURRENCY }];
  }
  const shown = (all: ReturnType<typeof sums>) => all.map((sum) => <Money {...sum} />);
  const inWords = (all: ReturnType<typeof sums>, plus = "") =>
    all.map(({ amount, currency }) => (amount > 0 ? plus : "") + formatMoney(amount, currency)).join(", ");
  const link = (report: string, text: string, query = {}) => <a href={linkTo(at("reports", report), query)}>{text}</a>;

  const growth = sums(thisMonth(mrr.data), ({ opening, closing }) => closing - opening);
  const overdue = sums(debt.totals, ({ total, not_due }) => total - not_due);
  const converted = sumOf(trials.totals, (row) => row.converted);
  const decided = converted + sumOf(trials.totals, (row) => row.lost);
  const trialNote = `${decided > 0 ? `${formatNumber(converted)} of ${formatNumber(decided)}` : "None"} decided in ${TRIAL_DAYS} days`;
  const longOverdue = debt.totals
    .map(({ currency, total, not_due, days_1_to_30 }) => ({ currency, amount: total - not_due - days_1_to_30 }))
    .filter(({ amount }) => amount > 0);
  const currencies = [...new Set([...mrr.totals, ...cash.totals].map(({ currency }) => currency))].sort();
  const seriesOf = <Row extends { currency: string }>(rows: Row[], currency: string) => ({
    currency,
    interval: byMonth.interval,
    rows: rows.filter((row) => row.currency === currency),
  });
  return {
    stats: (
      <div class="stats">
        <Stat label="MRR" note={link("mrr", `${inWords(growth, "+")} this month`)}>
          {shown(sums(mrr.totals, ({ closing }) => closing))}
        </Stat>
        <Stat label="Cash collected" note={link("cash", "This month")}>
          {shown(sums(thisMonth(cash.data), ({ collected }) => collected))}
        </Stat>
        <Stat label="Trial conversion" note={link("trials", trialNote, trialRange)}>
          {decided > 0 ? `${Math.round((1000 * converted) / decided) / 10}%` : "–"}
        </Stat>
        <Stat label="Outstanding" note={link("aged-debt", `${inWords(overdue)} overdue`)}>
          {shown(sums(debt.totals, ({ total }) => total))}
        </Stat>
      </div>
    ),
    toChase: longOverdue.length > 0 && (
      <Notice
        tone="warn"
        title={`${inWords(longOverdue)} is more than 30 days overdue`}
        action={{ href: at("reports", "aged-debt"), label: "See who owes" }}
      />
    ),
    charts: currencies.map((currency) => {
      const [recurring, collected] = [seriesOf(mrr.data, currency), seriesOf(cash.data, currency)];
      return (
        <div class="halves even">
          {recurring.rows.length > 0 && [<MrrChart {...recurring} />, <MovementsChart {...recurring} />]}
          {collected.rows.length > 0 && <CashChart {...collected} />}
        </div>
      );
    }),
  };
}

/** The money that the Overview leads with. The rest of that page does not wait for history to be summed. */
export const headlines = (call: ConsoleCall, mode: Mode) =>
  draw(call, mode).catch((error) => {
    if (!(error instanceof Problem && error.code === "reports_not_ready")) throw error;
    return { stats: <Notice tone="info" title={error.message} />, toChase: false, charts: [] };
  });

import { sumOf } from "../../billing/core/arithmetic.ts";
import type { Period } from "../../billing/reports/periods.ts";
import type { MrrRow, ReportInterval, TaxRow } from "../../sdk/contract/books/reports.ts";
import { toMajor } from "../../sdk/contract/money.ts";
import { Chart, type Point } from "../../ui/chart.tsx";
import { Card } from "../../ui/components.tsx";
import { humanize } from "../../ui/format.ts";
import { periodName } from "./parts.tsx";

/** One currency's rows of a report. */
export interface Series<Row> {
  currency: string;
  interval: ReportInterval;
  rows: Row[];
}

type Tones<Name extends string> = Record<Name, NonNullable<Point["parts"]>[number]["tone"]>;

export const inUnits = (amount: number, currency: string) => Number(toMajor(amount, currency));

/** Bars that stack the figures which `tones` names. They are money, unless `counts` says what they count. */
const stacked =
  <Name extends string>(title: string, tones: Tones<Name>, counts?: string) =>
  ({ currency, interval, rows }: Series<Period & Record<Name, number>>) => {
    const names = Object.keys(tones) as Name[];
    const shown = (figure: number) => (counts ? figure : inUnits(figure, currency));
    const points = rows.map((row) => ({
      label: periodName(row, interval),
      value: shown(sumOf(names, (name) => row[name])),
      parts: names.map((name) => ({ name: humanize(name), tone: tones[name], value: shown(row[name]) })),
    }));
    return (
      <Card title={title} aside={<small>{currency}</small>}>
        <Chart
          summary={`${title} by ${interval}, for ${currency}`}
          points={points}
          shape="bars"
          tone="accent"
          unit={counts ?? currency}
        />
      </Card>
    );
  };

export const MrrChart = ({ currency, interval, rows }: Series<MrrRow>) => (
  <Card title="Monthly recurring revenue" aside={<small>{currency}</small>}>
    <Chart
      summary={`MRR at the end of each ${interval}, in ${currency}`}
      points={rows.map((row) => ({ label: periodName(row, interval), value: inUnits(row.closing, currency) }))}
      shape="line"
      tone="accent"
      unit={currency}
    />
  </Card>
);

export const MovementsChart = stacked("MRR movements", {
  new: "accent",
  reactivation: "plain",
  expansion: "info",
  contraction: "warn",
  churn: "bad",
});

export const CashChart = stacked("Cash collected", {
  received: "accent",
  refunded: "warn",
  reversed: "bad",
});

export const TrialsChart = stacked("Trials", { converted: "accent", undecided: "plain", lost: "bad" }, "trials");

const TaxBars = stacked("Tax", { invoiced: "accent", credited: "bad" });

/** All rates together. */
export function TaxChart({ rows, periods, ...series }: Series<TaxRow> & { periods: Period[] }) {
  const byStart = Map.groupBy(rows, ({ from }) => from);
  const total = ({ from }: Period, name: "invoiced_tax" | "credited_tax") =>
    sumOf(byStart.get(from) ?? [], (row) => row[name]);
  const sums = periods.map((period) => ({
    ...period,
    invoiced: total(period, "invoiced_tax"),
    credited: total(period, "credited_tax"),
  }));
  return <TaxBars {...series} rows={sums} />;
}

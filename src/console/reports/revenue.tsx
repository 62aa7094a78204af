import type { Child } from "hono/jsx";
import { type Period, periodAround, periodsOf } from "../../billing/reports/periods.ts";
import { getCash, getMrr, getTax, getTrials } from "../../billing/reports/revenue.ts";
import { validate } from "../../platform/http/problem.ts";
import { MRR_MOVEMENTS, type Report, ReportInterval, ReportQuery } from "../../sdk/contract/books/reports.ts";
import { Card } from "../../ui/components.tsx";
import { formatNumber, humanize } from "../../ui/format.ts";
import { type Query, Table } from "../../ui/table.tsx";
import type { ConsoleCall } from "../deps.ts";
import { CashChart, MovementsChart, MrrChart, type Series, TaxChart, TrialsChart } from "./charts.tsx";
import { Choice, figureColumns, Nothing, periodName, Range, rangeName, reportPage } from "./parts.tsx";

interface PeriodView<Row> {
  lead: string;
  charts(series: Series<Row> & { periods: Period[] }): Child;
  columns: Record<string, (row: Row) => Child>;
}

const INTERVALS = ReportInterval.options.map((interval) => [interval, humanize(interval)]);

const controls = ({ from, to, interval = "month" }: Query) => [
  <Range from={from} to={to} />,
  <Choice name="interval" label="By" value={interval} options={INTERVALS} />,
];

/** For each currency: its charts, and then its table, which leads with the whole range and the latest period. */
const periodPage = <Row extends Period & { currency: string }>(
  name: Parameters<typeof reportPage>[0],
  get: (call: ConsoleCall, query: ReportQuery) => Promise<Report<Row>>,
  { lead, charts, columns }: PeriodView<NoInfer<Row>>,
) =>
  reportPage(name, { lead, controls }, async (call, query, { today }) => {
    const report = await get(call, validate(ReportQuery.strict(), { to: today, ...query }));
    const { from, to, interval, data, totals } = report;
    const periods = periodsOf(report);

    function nameOf(row: Row) {
      if (totals.includes(row)) return <strong>Whole range</strong>;
      const whole = periodAround(row.from, interval);
      return <time>{whole.from === row.from && whole.to === row.to ? periodName(row, interval) : rangeName(row)}</time>;
    }
    const sections = [...Map.groupBy(data, ({ currency }) => currency)].map(([currency, rows]) => [
      <div class="halves even">{charts({ currency, interval, rows, periods })}</div>,
      <Card title={`In ${currency}`} aside={<small>{rangeName(report)}</small>}>
        <Table
          rows={[
            ...(periods.length > 1 ? totals.filter((total) => total.currency === currency) : []),
            ...rows.toSorted((a, b) => b.from.localeCompare(a.from)),
          ]}
          columns={{ Period: nameOf, ...columns }}
          figures={Object.keys(columns)}
        />
      </Card>,
    ]);
    return {
      csv: { from, to, interval },
      body: sections.length > 0 ? sections : <Nothing>There is none for {rangeName(report)}.</Nothing>,
    };
  });

const countColumns = <Name extends string>(...names: Name[]) =>
  Object.fromEntries(names.map((name) => [humanize(name), (row: Record<Name, number>) => formatNumber(row[name])]));

export const revenuePages = [
  periodPage("mrr", getMrr, {
    lead: "What subscriptions are worth a month, net of tax. A trial counts for nothing, and a late payer counts until they fail to renew.",
    charts: (series) => [<MrrChart {...series} />, <MovementsChart {...series} />],
    columns: { ...figureColumns("opening", ...MRR_MOVEMENTS, "closing"), ...countColumns("customers") },
  }),
  periodPage("trials", getTrials, {
    lead: "Trials by the day that they end. One converts when money is paid, and is lost if it is canceled or suspended first.",
    charts: (series) => <TrialsChart {...series} />,
    columns: {
      ...countColumns("trials", "converted", "lost", "undecided"),
      Conversion: ({ conversion_percent }) => (conversion_percent === null ? "–" : `${conversion_percent}%`),
    },
  }),
  periodPage("cash", getCash, {
    lead: "Payments by the day that they reached the bank, tax included, less refunds and reversals.",
    charts: (series) => <CashChart {...series} />,
    columns: figureColumns("received", "reversed", "refunded", "collected"),
  }),
  periodPage("tax", getTax, {
    lead: "Tax by rate, on the day of each document. A credit note or a void counts in its own month.",
    charts: (series) => <TaxChart {...series} />,
    columns: {
      Rate: ({ category, tax_percent }) => `${humanize(category)} at ${tax_percent}%`,
      ...figureColumns("invoiced_net", "invoiced_tax", "credited_net", "credited_tax", "net", "tax"),
    },
  }),
];

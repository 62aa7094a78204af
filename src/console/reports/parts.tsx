import type { Child, PropsWithChildren } from "hono/jsx";
import { type Period, periodAround } from "../../billing/reports/periods.ts";
import { type Scope, scopeOf, todayIn } from "../../billing/reports/scope.ts";
import { listApps } from "../../identity/apps.ts";
import { Problem, validate } from "../../platform/http/problem.ts";
import { type DateRange, type ExportName, type ReportInterval, ScopeQuery } from "../../sdk/contract/books/reports.ts";
import { formatMoney } from "../../sdk/contract/money.ts";
import { Button, Card, Empty, FilterTabs, Notice, Tabs } from "../../ui/components.tsx";
import { formatDate, humanize } from "../../ui/format.ts";
import { faultsOf } from "../../ui/forms/refusal.tsx";
import type { View } from "../../ui/site/site.tsx";
import type { Query } from "../../ui/table.tsx";
import { adminPage, at } from "../auth.ts";
import type { ConsoleCall } from "../deps.ts";
import { CHOICES } from "../parts.tsx";

// What the pages of reports share.

const TITLES = {
  mrr: "MRR",
  trials: "Trials",
  cash: "Cash",
  "aged-debt": "Aged debt",
  tax: "Tax",
  exports: "Exports",
};

export function linkTo(path: string, query: Record<string, string | null | undefined>) {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

/** The file of a list's own rows. It names the mode, since another tab can change the one that is remembered. */
export function ExportButton({ name, call, query }: { name: ExportName; call: ConsoleCall; query: Query }) {
  const { app_id, customer_id, status } = query;
  const mode = app_id || customer_id ? undefined : call.mode;
  return <Button href={linkTo(at(`${name}.csv`), { mode, app_id, customer_id, status })}>Export CSV</Button>;
}

export const Choice = (props: { name: string; label: string; value?: string | null; options: string[][] }) => (
  <label>
    {props.label}
    <select name={props.name}>
      {props.options.map(([value, label]) => (
        <option value={value} selected={value === (props.value ?? "")}>
          {label}
        </option>
      ))}
    </select>
  </label>
);

export const Day = ({ name, label, value }: { name: string; label: string; value?: string }) => (
  <label>
    {label}
    <input type="date" name={name} value={value} max="9999-12-31" />
  </label>
);

export const Range = ({ from, to }: DateRange) => (
  <>
    <Day name="from" label="From" value={from} />
    <Day name="to" label="To" value={to} />
  </>
);

export const Controls = ({ children }: PropsWithChildren) => (
  <form class="controls">
    {children}
    <button type="submit" class="button">
      Show
    </button>
  </form>
);

/** The ranges that a month's close and a tax return ask for. */
export function Presets({ today, query }: { today: string; query: Query }) {
  const lastYear = { from: periodAround(today, "month", -11).from, to: today };
  const presets: [string, Period][] = [
    ["This month", { ...periodAround(today, "month"), to: today }],
    ["Last month", periodAround(today, "month", -1)],
    ["Last quarter", periodAround(today, "quarter", -1)],
    ["Last year", periodAround(today, "year", -1)],
    ["12 months", lastYear],
  ];
  const hrefOf = ({ from, to }: DateRange) => linkTo("", { app_id: query.app_id, from, to });
  const links = presets.map(([label, range]) => ({ label, href: hrefOf(range) }));
  return <FilterTabs label="Ranges" links={links} current={hrefOf(query)} />;
}

const months = new Intl.DateTimeFormat("en-GB", { month: "short", year: "numeric", timeZone: "UTC" });

export function periodName({ from }: Period, interval: ReportInterval): string {
  if (interval === "day") return formatDate(from);
  if (interval === "month") return months.format(new Date(from));
  const year = from.slice(0, 4);
  return interval === "year" ? year : `Q${Math.ceil(Number(from.slice(5, 7)) / 3)} ${year}`;
}

export const rangeName = ({ from, to }: Period) => `${formatDate(from)} – ${formatDate(to)}`;

/** An amount in a table whose heading names the currency. */
export const Figure = ({ amount, currency }: { amount: number; currency: string }) => (
  <span class="money">{formatMoney(amount, currency).replace(`${currency} `, "")}</span>
);

/** A table's columns for some of a row's amounts, each headed by its name. */
export const figureColumns = <Name extends string>(...names: Name[]) =>
  Object.fromEntries(
    names.map((name) => [
      humanize(name),
      (row: Record<Name, number> & { currency: string }) => <Figure amount={row[name]} currency={row.currency} />,
    ]),
  );

export const Nothing = ({ children }: PropsWithChildren) => (
  <Card>
    <Empty icon="chart" title="Nothing to report">
      {children}
    </Empty>
  </Card>
);

/** A range that cannot be meant is said beside the fields that it was typed in. Any other fault is the address's. */
function refusedRange(error: unknown) {
  const [fault] = error instanceof Problem ? faultsOf(error) : [];
  const label = { from: "From", interval: "By" }[fault?.field ?? ""];
  if (!label) throw error;
  return <Notice tone="bad" title={`${label}: ${fault?.message}`} />;
}

export interface ReportTab {
  lead: Child;
  /** The fields that say which days, before the choice of app. */
  controls(days: Query): Child;
  presets?: boolean;
}

interface Shown {
  body: Child;
  /** The days that it shows, as the query that gives the same figures as a file. */
  csv?: Record<string, string>;
}

/** One tab of Reports. Its range and its app are kept on the way to the others. */
export const reportPage = (
  name: keyof typeof TITLES,
  { lead, controls, presets = true }: ReportTab,
  load: (call: ConsoleCall, query: Query, scope: Scope & { today: string }) => Promise<Shown>,
) =>
  adminPage(`/reports/${name}`, async (call, { query }): Promise<View> => {
    const scope = await scopeOf(call, validate(ScopeQuery, query));
    const { mode, app_id } = scope;
    const today = await todayIn(call, scope);
    const { body, csv } = await load(call, query, { ...scope, today }).catch(
      (error): Shown => ({ body: refusedRange(error) }),
    );
    const apps = (await listApps(call, CHOICES)).data.filter(({ sandbox }) => sandbox === (mode === "sandbox"));
    const { from, to = query.on } = query;
    const tabOf = (tab: string) =>
      linkTo(at("reports", tab), tab === "aged-debt" ? { app_id, on: to } : { app_id, from, to });
    const tabs = Object.entries(TITLES).map(([tab, label]) => ({ label, href: tabOf(tab) }));
    const options = [["", `All ${mode} apps`], ...apps.map(({ id, name }) => [id, name])];
    return {
      title: "Reports",
      lead,
      actions: csv && <Button href={linkTo(at("reports", `${name}.csv`), { mode, app_id, ...csv })}>Export CSV</Button>,
      body: [
        <Tabs label="Reports" links={tabs} current={tabOf(name)} />,
        <Controls>
          {controls(csv ?? query)}
          {apps.length > 1 && <Choice name="app_id" label="App" value={app_id} options={options} />}
        </Controls>,
        presets && <Presets today={today} query={query} />,
        body,
      ],
    };
  });

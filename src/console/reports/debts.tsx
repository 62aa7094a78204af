import { AGES, getAgedDebt } from "../../billing/reports/aged-debt.ts";
import { statementCsv } from "../../billing/reports/files/catalogue.ts";
import { getStatement } from "../../billing/reports/statement.ts";
import { validate } from "../../platform/http/problem.ts";
import type { MovementKind } from "../../sdk/contract/books/ledger.ts";
import { type AccountStatement, type AgedDebt, AgedDebtQuery, DateRange } from "../../sdk/contract/books/reports.ts";
import { Chart } from "../../ui/chart.tsx";
import { Badge, Button, Card, Facts, Money, Named } from "../../ui/components.tsx";
import { formatDate, formatNumber, humanize } from "../../ui/format.ts";
import { Pager, Table } from "../../ui/table.tsx";
import { adminPage, at } from "../auth.ts";
import { toCustomer } from "../parts.tsx";
import { inUnits } from "./charts.tsx";
import { Controls, Day, Figure, linkTo, Nothing, Range, type ReportTab, rangeName, reportPage } from "./parts.tsx";

const HEADINGS = {
  not_due: "Not due",
  days_1_to_30: "1–30 days",
  days_31_to_60: "31–60",
  days_61_to_90: "61–90",
  over_90_days: "Over 90",
  total: "Total",
};

function Ages({ total, on }: { total: AgedDebt["totals"][number]; on: string }) {
  const { currency } = total;
  const money = (amount: number) => <Money amount={amount} currency={currency} />;
  const points = AGES.filter((age) => age !== "total").map((age) => ({
    label: HEADINGS[age],
    value: inUnits(total[age], currency),
  }));
  return (
    <div class="halves even">
      <Card title="By days overdue" aside={<small>{currency}</small>}>
        <Chart
          summary={`Debt in ${currency} by days overdue`}
          points={points}
          shape="bars"
          tone="warn"
          unit={currency}
        />
      </Card>
      <Card title={`Owed in ${currency}`} aside={<small>{formatDate(on)}</small>}>
        <Facts
          of={{
            ...Object.fromEntries(AGES.map((age) => [HEADINGS[age], money(total[age])])),
            "Customers who owe": formatNumber(total.customers),
            "Held as customers' credit": money(total.credit),
          }}
        />
      </Card>
    </div>
  );
}

const AGED_DEBT: ReportTab = {
  lead: "What was owed at the end of a day, by how long it was past its due date.",
  controls: ({ on }) => <Day name="on" label="As of" value={on} />,
  presets: false,
};

const agedDebtPage = reportPage("aged-debt", AGED_DEBT, async (call, query, { today }) => {
  const { on, totals, data, next_cursor } = await getAgedDebt(
    call,
    validate(AgedDebtQuery.strict(), { on: today, ...query }),
  );
  const figures = Object.fromEntries(
    AGES.map((age) => [
      HEADINGS[age],
      (row: (typeof data)[number]) => <Figure amount={row[age]} currency={row.currency} />,
    ]),
  );
  const debtors = [...Map.groupBy(data, ({ currency }) => currency)].map(([currency, rows]) => (
    <Card title={`Who owed, in ${currency}`} aside={<small>The largest debt first</small>}>
      <Table
        rows={rows}
        figures={Object.keys(figures)}
        columns={{
          Customer: ({ customer_id, name }) => (
            <Named href={linkTo(at("customers", customer_id, "statement"), { to: on })} name={name} />
          ),
          ...figures,
        }}
      />
    </Card>
  ));
  return {
    csv: { on },
    body: [
      totals.length === 0 && <Nothing>Nothing had been invoiced by {formatDate(on)}.</Nothing>,
      totals.map((total) => <Ages total={total} on={on} />),
      debtors,
      <Pager next={next_cursor} />,
    ],
  };
});

type Line = AccountStatement["data"][number];

const WORDS: Partial<Record<MovementKind, string>> = {
  void: "Invoice voided",
  write_off: "Written off",
  write_back: "Write-off undone",
  reversal: "Payment reversed",
  refund_reversal: "Refund reversed",
  payment_moved: "Payment moved to another day",
  opening_credit_reversal: "Opening credit reversed",
};

function Reference({ reference, invoice_id }: Line) {
  const text = <bdi>{reference}</bdi>;
  return invoice_id ? <a href={at("invoices", invoice_id)}>{text}</a> : text;
}

const statementPage = adminPage("/customers/:id/statement", async (call, { params, query }) => {
  const statement = await getStatement(call, params, validate(DateRange.strict(), query));
  const { mode, name, from, to, data, totals } = statement;
  return {
    title: "Statement of account",
    back: toCustomer({ id: params.id, name }),
    badges: mode === "sandbox" && <Badge status="sandbox" />,
    lead: [<bdi>{name}</bdi>, `, ${rangeName(statement)}. A negative balance is the customer's credit.`],
    actions: <Button href={linkTo(at("customers", params.id, "statement.csv"), { from, to })}>Export CSV</Button>,
    body: [
      <Controls>
        <Range from={from} to={to} />
      </Controls>,
      totals.length === 0 && <Nothing>This customer has had no invoice and no payment.</Nothing>,
      totals.map(({ currency, opening, closing }) => (
        <Card>
          <Facts
            of={{
              [`Balance before ${formatDate(from)}`]: <Money amount={opening} currency={currency} />,
              [`Balance at the end of ${formatDate(to)}`]: <Money amount={closing} currency={currency} />,
            }}
          />
          <Table
            rows={data.filter((line) => line.currency === currency)}
            figures={["Amount", "Balance"]}
            columns={{
              Date: ({ dated }) => <time>{formatDate(dated)}</time>,
              What: ({ kind }) => WORDS[kind] ?? humanize(kind),
              Reference: (line) => <Reference {...line} />,
              Amount: (line) => <Money {...line} />,
              Balance: ({ balance }) => <Money amount={balance} currency={currency} />,
            }}
          />
        </Card>
      )),
    ],
  };
});

export const debtPages = [
  agedDebtPage,
  statementPage,
  adminPage("/customers/:id/statement.csv", async (call, { c, params, query }) =>
    statementCsv(call, await getStatement(call, params, validate(DateRange.strict(), query)), c.req.url),
  ),
];

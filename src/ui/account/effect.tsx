import type { Child } from "hono/jsx";
import type { Customer } from "../../sdk/contract/accounts/customers.ts";
import type { NextInvoice } from "../../sdk/contract/books/charges.ts";
import type { InvoiceLine } from "../../sdk/contract/books/invoices.ts";
import { INVOICE_NAMES } from "../../sdk/contract/books/invoices.ts";
import type { Effect } from "../../sdk/contract/books/ledger.ts";
import { Badge, Facts, Money } from "../components.tsx";
import { formatDate, formatPeriod } from "../format.ts";
import { invoiceName, lineRows } from "./invoice.tsx";
import { describeItems } from "./prices.ts";

const change = <Value,>(before: Value, after: Value, show: (value: Value) => Child) =>
  before === after ? show(after) : [show(before), " → ", show(after)];

type Bill = { lines: InvoiceLine[]; total: number };

const isMetered = ({ lines }: Bill) => lines.some(({ kind }) => kind === "usage");

/**
 * What must not change between seeing an effect and confirming it. Usage, and the sums that hold it, are left out: a busy
 * meter moves them faster than anyone can read.
 */
export function steadyFacts({ issued, next_invoice, after, ...effect }: Effect) {
  const steady = ({ lines, due_on }: Bill & { due_on: string }) => [
    due_on,
    lines.flatMap((line): unknown => {
      if (line.kind === "discount") return line.description;
      return line.kind === "usage" || line.kind === "tax" ? [] : line;
    }),
  ];
  const bills = issued.map((bill) => (isMetered(bill) ? steady(bill) : bill));
  return [effect, bills, next_invoice && steady(next_invoice), issued.some(isMetered) ? after.allowed : after];
}

const BillLines = ({ lines, total, currency, children }: Bill & { currency: string; children: Child }) => (
  <dl class="lines">
    {lineRows(lines, currency)}
    <div class="sum">
      <dt>
        <strong>{children}</strong>
      </dt>
      <dd>
        <strong>
          <Money amount={total} currency={currency} />
        </strong>
      </dd>
    </div>
  </dl>
);

export const IssuedInvoices = ({ effect: { issued, currency } }: { effect: Effect }) => (
  <>
    {issued.map((bill) => (
      <BillLines {...bill} currency={currency ?? ""}>
        A new {bill.kind === "fine" ? "fine" : INVOICE_NAMES[bill.kind].toLowerCase()}, due {formatDate(bill.due_on)}
      </BillLines>
    ))}
  </>
);

interface NextInvoiceProps {
  invoice: NextInvoice;
  customer?: Pick<Customer, "status" | "allowed">;
}

export function NextInvoiceLines({ invoice, customer }: NextInvoiceProps) {
  const { period_start, issued_on, due_on } = invoice;
  const waitsForPayment = period_start && customer?.status === "suspended" && !customer.allowed;
  return (
    <>
      <BillLines {...invoice}>
        {period_start ? "The next" : "The last"} invoice{isMetered(invoice) && " so far"}, on {formatDate(issued_on)},
        due {formatDate(due_on)}
      </BillLines>
      {waitsForPayment && <small>No new period is billed until what is overdue is paid.</small>}
    </>
  );
}

export function EffectFacts({ effect }: { effect: Effect }) {
  const { currency, changed, subscription, next_invoice, before, after } = effect;
  const money = (amount: number) => currency && <Money amount={amount} currency={currency} />;
  const changes = changed.map((invoice) => [
    invoiceName(invoice),
    [<Badge status={invoice.status} />, invoice.balance > 0 && [" ", money(invoice.balance), " to pay"]],
  ]);
  return (
    <>
      <Facts
        of={{
          ...Object.fromEntries(changes),
          Owed: change(before.balance, after.balance, money),
          Credit: before.credit + after.credit > 0 && change(before.credit, after.credit, money),
          Writes: change(before.allowed, after.allowed, (allowed) => (allowed ? "Allowed" : "Blocked")),
          Plan: subscription && describeItems(subscription),
          Period: subscription && formatPeriod(subscription.period_start, subscription.period_end),
          "Next plan": subscription?.next && next_invoice?.period_start && describeItems(subscription.next),
        }}
      />
      <IssuedInvoices effect={effect} />
    </>
  );
}

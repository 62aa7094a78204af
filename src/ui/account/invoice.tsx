import type { Child, PropsWithChildren } from "hono/jsx";
import {
  type CreditNote,
  INVOICE_NAMES,
  type Invoice,
  type InvoiceLine,
  invoiceHeading,
  type Party,
} from "../../sdk/contract/books/invoices.ts";
import { formatReference, type HowToPay } from "../../sdk/contract/books/payments.ts";
import { formatUnitPrice } from "../../sdk/contract/money.ts";
import { Badge, Facts, Money, Notice } from "../components.tsx";
import { formatDate, formatNumber, formatPeriod } from "../format.ts";

export const invoiceName = ({ kind, printed_number }: { kind: Invoice["kind"]; printed_number: string | null }) =>
  `${INVOICE_NAMES[kind]} ${printed_number === null ? "(new)" : `#${printed_number}`}`;

export const creditNoteName = ({ printed_number }: CreditNote) => `Credit note ${printed_number}`;

export const invoicePeriod = ({ period_start, period_end }: Invoice) =>
  period_start && period_end && formatPeriod(period_start, period_end);

export const INVOICE_COLUMNS = {
  Status: (invoice: Invoice) => <Badge status={invoice.status} />,
  Due: (invoice: Invoice) => <time>{formatDate(invoice.due_on)}</time>,
  Total: (invoice: Invoice) => <Money amount={invoice.total} currency={invoice.currency} />,
  Balance: (invoice: Invoice) => <Money amount={invoice.balance} currency={invoice.currency} />,
};

const PartyDetails = ({ heading, party }: { heading: string; party: Party }) => (
  <div>
    <small>{heading}</small>
    <strong>
      <bdi>{party.name ?? "Not named"}</bdi>
    </strong>
    {party.address && <bdi>{party.address}</bdi>}
    {party.tax_number && (
      <span>
        Tax number <bdi>{party.tax_number}</bdi>
      </span>
    )}
  </div>
);

interface SheetProps {
  title: string;
  document: Pick<Invoice, "test" | "seller" | "buyer">;
  badge?: Child;
}

/** The document itself, which is all that prints. */
const Sheet = ({ title, document, badge, children }: PropsWithChildren<SheetProps>) => (
  <article class="card sheet">
    <header>
      <h2>{document.test ? `Test ${title.toLowerCase()}` : title}</h2>
      {badge}
    </header>
    {document.test && <Notice tone="info" title="This is a test. It is no tax document, and no money is owed on it." />}
    <div class="parties">
      <PartyDetails heading="From" party={document.seller} />
      <PartyDetails heading="To" party={document.buyer} />
    </div>
    {children}
  </article>
);

const linesIn = (currency: string) => (label: string, amount: number, className?: string, detail?: string) => (
  <div class={className}>
    <dt>
      <bdi>{label}</bdi>
      {detail && [<br />, <small>{detail}</small>]}
    </dt>
    <dd>
      <Money amount={amount} currency={currency} />
    </dd>
  </div>
);

/** Each line with its quantity and unit price, and with its rate of tax where the lines differ in that. */
export function lineRows(lines: InvoiceLine[], currency: string) {
  const rates = new Set(lines.flatMap(({ tax_percent }) => tax_percent ?? []));
  return lines.map(({ kind, description, amount, quantity = 1, unit_amount = amount, tax_percent }) => {
    const details = [
      quantity !== 1 && quantity !== 0 && `${formatNumber(quantity)} × ${formatUnitPrice(unit_amount, currency)}`,
      rates.size > 1 && kind !== "tax" && (tax_percent ? `${tax_percent}% tax` : "No tax"),
    ];
    return linesIn(currency)(description, amount, undefined, details.filter(Boolean).join(", "));
  });
}

const TaxNote = ({ tax_note }: Pick<Invoice, "tax_note">) =>
  tax_note ? <Facts of={{ "No tax is charged": tax_note }} /> : null;

export const notesOf = ({ credit_notes, voided_by }: Invoice) => [...credit_notes, ...(voided_by ? [voided_by] : [])];

export const TransferDetails = ({ bank, reference }: HowToPay) => (
  <Facts
    of={{
      Bank: bank?.name,
      "Account name": bank?.account_name,
      "Account number": bank && <strong class="copy">{bank.account_number}</strong>,
      "Reference to quote": <strong class="copy">{formatReference(reference)}</strong>,
    }}
  />
);

export function InvoiceSheet({ invoice, howToPay }: { invoice: Invoice; howToPay: HowToPay }) {
  const { lines, balance, brought_forward } = invoice;
  const taxes = lines.filter(({ kind }) => kind === "tax");
  const line = linesIn(invoice.currency);
  return (
    <Sheet title={invoiceHeading(invoice)} document={invoice} badge={<Badge status={invoice.status} />}>
      <Facts
        of={{
          Number: invoice.printed_number,
          Issued: formatDate(invoice.issued_on),
          Due: formatDate(invoice.due_on),
          Period: invoicePeriod(invoice),
        }}
      />
      <dl class="lines">
        {lineRows(
          lines.filter(({ kind }) => kind !== "tax"),
          invoice.currency,
        )}
      </dl>
      <dl class="lines totals">
        {line("Net", invoice.net)}
        {taxes.length > 0 ? taxes.map(({ description, amount }) => line(description, amount)) : line("Tax", 0)}
        {line("Total", invoice.total, "sum")}
        {notesOf(invoice).map((note) => line(`${creditNoteName(note)}, ${formatDate(note.issued_on)}`, -note.amount))}
        {invoice.paid > 0 && line("Paid", -invoice.paid)}
        {invoice.written_off > 0 && line("Written off", -invoice.written_off)}
        {line("Balance due", balance, "sum")}
        {balance === invoice.total &&
          brought_forward > 0 && [
            line("Brought forward from earlier invoices", brought_forward),
            line("To pay", balance + brought_forward, "sum"),
          ]}
      </dl>
      <TaxNote {...invoice} />
      {invoice.status === "open" && <TransferDetails {...howToPay} />}
    </Sheet>
  );
}

export function CreditNoteSheet({ note }: { note: CreditNote }) {
  const line = linesIn(note.currency);
  return (
    <Sheet title="Credit note" document={note}>
      <Facts
        of={{
          Number: note.printed_number,
          Issued: formatDate(note.issued_on),
          [note.voids ? "Cancels invoice" : "Corrects invoice"]: note.invoice_number,
        }}
      />
      <dl class="lines">{line(note.reason, note.net)}</dl>
      <dl class="lines totals">
        {line("Net", note.net)}
        {line("Tax", note.tax)}
        {line("Total credited", note.amount, "sum")}
      </dl>
      <TaxNote {...note} />
    </Sheet>
  );
}

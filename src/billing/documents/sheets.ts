import {
  type CreditNote,
  type Invoice,
  invoiceHeading,
  isSale,
  type Party,
} from "../../sdk/contract/books/invoices.ts";
import { formatReference, type HowToPay, type Payment } from "../../sdk/contract/books/payments.ts";
import { formatMoney, formatUnitPrice } from "../../sdk/contract/money.ts";
import { sum } from "../core/arithmetic.ts";
import { addDays } from "../core/calendar.ts";
import type { Section, Sheet } from "./pdf/sheet.ts";
import { chargedLines, creditedRates, type TaxRate, taxRatesOf } from "./tax-rates.ts";

// What each kind of document says. The charge and the parties are as they were issued. What has been paid or
// credited since stands apart, under them.

type Parties = Pick<Invoice, "test" | "seller" | "buyer">;
type Sums = Extract<Section, { kind: "sums" }>["rows"];

const when = <Item>(condition: unknown, ...items: Item[]) => (condition ? items : []);

const party = (heading: string, { name, address, tax_number }: Party) => ({
  heading,
  name: name ?? "Not named",
  details: [...when(address, address ?? ""), ...when(tax_number, `Tax number ${tax_number}`)],
});

const head = (title: string, { test, seller, buyer }: Parties, ...warnings: string[]) => ({
  title: test ? `Test ${title.toLowerCase()}` : title,
  warnings: [...when(test, "This is a test. It is no tax document, and no money is owed on it."), ...warnings],
  parties: [party("From", seller), party("To", buyer)],
});

function totals(rates: TaxRate[], currency: string, label: string): Sums {
  const money = (amount: number) => formatMoney(amount, currency);
  return [
    ...rates.flatMap(({ percent, net, tax }) => [
      { label: `Net at ${percent}%`, value: money(net) },
      { label: `Tax at ${percent}%`, value: money(tax) },
    ]),
    { label, value: money(rates.reduce((total, { net, tax }) => total + net + tax, 0)), isTotal: true },
  ];
}

const taxNote = ({ tax_note }: Pick<Invoice, "tax_note">) =>
  when<Section>(tax_note, { kind: "details", heading: "No tax is charged", rows: [], note: tax_note ?? "" });

function sinceIssue(invoice: Invoice): Sums {
  const { currency, total, paid, written_off, balance, brought_forward, credit_notes, voided_by } = invoice;
  const row = (label: string, amount: number, isTotal = false) => ({
    label,
    value: formatMoney(amount, currency),
    isTotal,
  });
  if (balance === total) {
    const toPay = row("To pay", balance + brought_forward, true);
    return when(brought_forward > 0, row("Brought forward from earlier invoices", brought_forward), toPay);
  }
  return [
    ...[...credit_notes, ...(voided_by ? [voided_by] : [])].map((note) =>
      row(`Credit note ${note.printed_number}, ${note.issued_on}`, -note.amount),
    ),
    ...when(paid > 0, row("Paid", -paid)),
    ...when(written_off > 0, row("Written off", -written_off)),
    row("Balance due", balance, true),
  ];
}

function paying({ bank, reference }: HowToPay, { seller, due_on }: Invoice): Section {
  const account: [string, string][] = bank
    ? [
        ["Bank", bank.name],
        ["Account name", bank.account_name],
        ["Account number", bank.account_number],
      ]
    : [["Account", `Ask ${seller.name ?? "us"} for the account to transfer to.`]];
  return {
    kind: "details",
    heading: "How to pay",
    rows: [...account, ["Reference", formatReference(reference)]],
    note: `Quote the reference with your transfer, and send it in time to arrive by ${due_on}.`,
  };
}

/** After a plan's name in Thaana, the mark keeps the dates reading from the left. */
const withDatesInOrder = (description: string) => description.replace(/, (?=\d{4}-)/, "\u200e, ");

export function invoiceSheet(invoice: Invoice, howToPay?: HowToPay): Sheet {
  const { currency, period_start, period_end, voided_by, status } = invoice;
  const money = (amount: number) => formatMoney(amount, currency);
  const cancelled = `This invoice is void${voided_by ? `: credit note ${voided_by.printed_number} cancels it` : ""}.`;
  const period = period_start && period_end && `${period_start} to ${addDays(period_end, -1)}`;
  const supply: [string, string] = period ? ["Period of supply", period] : ["Date of supply", invoice.issued_on];
  return {
    ...head(invoiceHeading(invoice), invoice, ...when(status === "void", cancelled)),
    number: invoice.printed_number,
    facts: [
      [isSale(invoice) ? "Invoice number" : "Number", invoice.printed_number],
      ["Issued", invoice.issued_on],
      ["Due", invoice.due_on],
      ...when(isSale(invoice), supply),
    ],
    sections: [
      {
        kind: "table",
        headings: ["Description", "Quantity", "Unit price", "Tax", "Net"],
        rows: chargedLines(invoice).map(({ description, quantity = 1, amount, unit_amount = amount, tax_percent }) => [
          withDatesInOrder(description),
          quantity.toLocaleString("en"),
          formatUnitPrice(unit_amount, currency),
          `${tax_percent}%`,
          money(amount),
        ]),
      },
      { kind: "sums", rows: totals(taxRatesOf(invoice), currency, "Total") },
      { kind: "sums", rows: sinceIssue(invoice) },
      ...taxNote(invoice),
      ...(howToPay ? [paying(howToPay, invoice)] : []),
    ],
  };
}

/** Why an invoice was voided is a note among staff, for the audit trail. */
export const statedReason = ({ voids, invoice_number, reason }: CreditNote) =>
  voids ? `Invoice ${invoice_number} is cancelled` : reason;

export function creditNoteSheet(note: CreditNote, invoice: Invoice): Sheet {
  const notes = invoice.credit_notes;
  const earlier = notes.slice(0, note.voids ? undefined : notes.findIndex(({ id }) => id === note.id));
  const rates = creditedRates(invoice, note, sum(earlier));
  return {
    ...head("Credit note", note),
    number: note.printed_number,
    facts: [
      ["Credit note number", note.printed_number],
      ["Issued", note.issued_on],
      [note.voids ? "Cancels invoice" : "Corrects invoice", note.invoice_number],
      ["Invoice issued", invoice.issued_on],
    ],
    sections: [
      {
        kind: "table",
        headings: ["Reason", "Net"],
        rows: [[statedReason(note), formatMoney(note.net, note.currency)]],
      },
      { kind: "sums", rows: totals(rates, note.currency, "Total credited") },
      ...taxNote(note),
    ],
  };
}

export function receiptSheet(payment: Payment, parties: Parties, paid: { number: string; amount: number }[]): Sheet {
  const money = (amount: number) => formatMoney(amount, payment.currency);
  const rest = payment.amount - sum(paid);
  const isReversed = payment.reversed_at !== null;
  return {
    ...head("Receipt", parties, ...when(isReversed, "This payment was reversed, and pays nothing.")),
    number: "",
    facts: [
      ["Received", payment.received_on],
      ["Bank reference", payment.reference],
      ["Payment", payment.id],
    ],
    sections: [
      {
        kind: "table",
        headings: ["Paid towards", "Amount"],
        rows: [
          ...paid.map(({ number, amount }) => [`Invoice ${number}`, money(amount)]),
          ...when(rest > 0, [isReversed ? "Reversed" : "On no invoice: held as credit, or refunded", money(rest)]),
        ],
      },
      {
        kind: "sums",
        rows: [
          { label: isReversed ? "Total reversed" : "Total received", value: money(payment.amount), isTotal: true },
        ],
      },
    ],
  };
}

import { invalidField } from "../../../platform/http/problem.ts";
import { type InvoiceKind, isSale } from "../../../sdk/contract/books/invoices.ts";
import type { MovementKind } from "../../../sdk/contract/books/ledger.ts";
import { OWN_PREFIXES } from "../../settings.ts";
import type { InvoiceRow } from "../../store/ledger-schema.ts";
import { percentOf, share, sum, sumOf } from "../arithmetic.ts";
import { type Books, emit, fixCurrency, latestSubscription, newRow, scopeOf, today } from "../books.ts";
import { addDays, daysBetween } from "../calendar.ts";
import { lateTermsOf, termsNow } from "../in-force.ts";
import { aboutInvoice, charged, post, rebalance, shortfalls, taxOf } from "./ledger.ts";

export const MAX_DAYS_TO_PAY = 366;

export function checkDueDate(books: Books, dueOn?: string) {
  if (!dueOn || (dueOn >= today(books) && daysBetween(today(books), dueOn) <= MAX_DAYS_TO_PAY)) return;
  throw invalidField("due_on", `Must be from today, ${today(books)}, to ${MAX_DAYS_TO_PAY} days later`);
}

/** The series and the movement of each debt that is no sale. */
const APART: Partial<Record<InvoiceKind, { prefix: string; movement: MovementKind }>> = {
  opening: { prefix: OWN_PREFIXES.opening, movement: "opening_debt" },
  excess_refund: { prefix: OWN_PREFIXES.excess_refund, movement: "excess_refund" },
};

export type Particulars = Pick<InvoiceRow, "kind" | "lines"> & Partial<InvoiceRow>;

export function issueInvoice(books: Books, particulars: Particulars): InvoiceRow {
  const { external_ref, name, address, tax_number, terms_days, tax_exempt, tax_exempt_reason, as_of } = books.customer;
  const terms = termsNow(books);
  const issued_on = today(books);
  const total = sum(particulars.lines);
  const { prefix, movement } = APART[particulars.kind] ?? { prefix: terms.invoice_prefix, movement: "invoice" };
  const isUsual = isSale(particulars) && particulars.kind !== "fine";
  // A shortfall rolls on to the next invoice, which may be a small one, so the tolerance goes by the plan's price too.
  const price = latestSubscription(books)?.rate?.amount ?? 0;
  const invoice: InvoiceRow = {
    ...newRow(books, "inv"),
    scope: scopeOf(books),
    prefix,
    number: null,
    test: books.app.sandbox,
    external_ref,
    subscription_id: null,
    blocks: true,
    tax_note: tax_exempt && isUsual ? (tax_exempt_reason ?? "Exempt from tax") : null,
    fine_for: null,
    recharge_for: null,
    replaces: null,
    currency: fixCurrency(books),
    total,
    arrears: 0,
    brought_forward: isUsual ? sumOf(shortfalls(books), ({ balance }) => balance) : 0,
    period_id: null,
    period_start: null,
    period_end: null,
    rate: 0,
    given_back: null,
    issued_on,
    owed_from: issued_on,
    due_on: addDays(issued_on, terms_days ?? terms.terms_days),
    tolerance: percentOf(Math.max(total, price), terms.shortfall_percent),
    terms: lateTermsOf(terms),
    seller: terms.seller,
    buyer: { name, address, tax_number },
    status: "open",
    paid: 0,
    credited: 0,
    written_off: 0,
    balance: 0,
    withdrawn: 0,
    fine: null,
    reminded_at: as_of,
    hold: null,
    card_since: books.chargesCard && isUsual && total > 0 ? issued_on : null,
    ...particulars,
  };
  rebalance(invoice);
  books.invoices.push(invoice);
  post(books, { kind: movement, invoice_id: invoice.id, amount: total, tax: taxOf(invoice) });
  emit(books, "invoice.created", aboutInvoice(invoice));
  return invoice;
}

function issueCreditNote(books: Books, invoice: InvoiceRow, amount: number, reason: string, voids: boolean) {
  if (amount === 0) return;
  // Tax is shared out over the running total, so that notes for the whole invoice give back exactly its tax.
  const taxUpTo = (credited: number) => share(taxOf(invoice), credited, invoice.total);
  const tax = taxUpTo(invoice.credited + amount) - taxUpTo(invoice.credited);
  const row = newRow(books, "cn");
  // An opening debt was never income here, so taking it back takes none away.
  const isOpening = invoice.kind === "opening";
  const prefix = isOpening ? OWN_PREFIXES.opening_note : termsNow(books).credit_note_prefix;
  const series = { scope: scopeOf(books), prefix, number: null };
  books.creditNotes.push({
    ...row,
    ...series,
    invoice_id: invoice.id,
    voids,
    amount,
    tax,
    reason,
    issued_on: today(books),
  });
  const ofSale = voids ? "void" : "credit_note";
  post(books, {
    kind: isOpening ? "opening_debt_cancelled" : ofSale,
    invoice_id: invoice.id,
    credit_note_id: row.id,
    amount,
    tax,
  });
}

export function credit(books: Books, invoice: InvoiceRow, amount: number, reason: string) {
  issueCreditNote(books, invoice, amount, reason, false);
  invoice.credited += amount;
  rebalance(invoice);
  emit(books, "invoice.credited", { ...aboutInvoice(invoice), amount });
}

/** The credit note covers what was written off too, which is then no bad debt, since it was never owed. */
export function makeVoid(books: Books, invoice: InvoiceRow, reason: string) {
  post(books, { kind: "write_back", invoice_id: invoice.id, amount: invoice.written_off });
  issueCreditNote(books, invoice, invoice.total - invoice.credited, reason, true);
  Object.assign(invoice, { status: "void", written_off: 0 });
  rebalance(invoice);
  emit(books, "invoice.voided", aboutInvoice(invoice));
}

/**
 * For invoices that follow from a rule, such as an invoice's fines: takes back whatever they charge beyond `deserved`,
 * or gives how much more is to be charged. What a person has let the customer off stays let off.
 */
export function bringTo(books: Books, invoices: InvoiceRow[], deserved: number, reason: string): number {
  const letOff = sumOf(invoices, (invoice) => invoice.total - invoice.withdrawn - charged(invoice));
  let excess = sumOf(invoices, charged) - Math.max(0, deserved - letOff);
  for (const invoice of invoices.toReversed()) {
    const cut = Math.min(excess, charged(invoice));
    if (cut <= 0) continue;
    excess -= cut;
    invoice.withdrawn += cut;
    if (cut === invoice.total - invoice.credited) makeVoid(books, invoice, reason);
    else credit(books, invoice, cut, reason);
  }
  return 0 - excess;
}

import type { InvoiceRow } from "../../store/ledger-schema.ts";
import { percentOf, share, sum, sumOf } from "../arithmetic.ts";
import { type Books, emit, fixCurrency, latestSubscription, newRow, scopeOf, today } from "../books.ts";
import { addDays } from "../calendar.ts";
import { lateTermsOf, termsNow } from "../in-force.ts";
import { aboutInvoice, charged, post, rebalance, shortfalls, taxOf } from "./ledger.ts";

export const MAX_DAYS_TO_PAY = 366;

export type Particulars = Pick<InvoiceRow, "kind" | "lines"> & Partial<InvoiceRow>;

export function issueInvoice(books: Books, particulars: Particulars): InvoiceRow {
  const { external_ref, name, address, tax_number, terms_days, tax_exempt, tax_exempt_reason, as_of } = books.customer;
  const terms = termsNow(books);
  const issued_on = today(books);
  const total = sum(particulars.lines);
  // A shortfall rolls on to the next invoice, which may be a small one, so the tolerance goes by the plan's price too.
  const price = latestSubscription(books)?.rate?.amount ?? 0;
  const invoice: InvoiceRow = {
    ...newRow(books, "inv"),
    scope: scopeOf(books),
    prefix: terms.invoice_prefix,
    number: null,
    test: books.app.sandbox,
    external_ref,
    subscription_id: null,
    blocks: true,
    tax_note: tax_exempt && particulars.kind !== "fine" ? (tax_exempt_reason ?? "Exempt from tax") : null,
    fine_for: null,
    recharge_for: null,
    replaces: null,
    currency: fixCurrency(books),
    total,
    arrears: 0,
    brought_forward: particulars.kind === "fine" ? 0 : sumOf(shortfalls(books), ({ balance }) => balance),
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
    card_since: null,
    ...particulars,
  };
  rebalance(invoice);
  books.invoices.push(invoice);
  post(books, { kind: "invoice", invoice_id: invoice.id, amount: total, tax: taxOf(invoice) });
  emit(books, "invoice.created", aboutInvoice(invoice));
  return invoice;
}

function issueCreditNote(books: Books, invoice: InvoiceRow, amount: number, reason: string, voids: boolean) {
  if (amount === 0) return;
  // Tax is shared out over the running total, so that notes for the whole invoice give back exactly its tax.
  const taxUpTo = (credited: number) => share(taxOf(invoice), credited, invoice.total);
  const tax = taxUpTo(invoice.credited + amount) - taxUpTo(invoice.credited);
  const row = newRow(books, "cn");
  const series = { scope: scopeOf(books), prefix: termsNow(books).credit_note_prefix, number: null };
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
  post(books, { kind: voids ? "void" : "credit_note", invoice_id: invoice.id, credit_note_id: row.id, amount, tax });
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

import type { InvoiceRow, NewMovement, PaymentRow } from "../../store/ledger-schema.ts";
import { share, sum } from "../arithmetic.ts";
import { type Account, type Books, fixCurrency, newRow, today } from "../books.ts";

type Entry = Pick<NewMovement, "kind" | "amount"> & Partial<NewMovement>;
export type Numbered = Pick<InvoiceRow, "prefix" | "number">;

export const printedNumber = ({ prefix, number }: Numbered) => `${prefix}${number}`;

/** Appends a movement, which is dated today unless it says otherwise. */
export function post(books: Books, entry: Entry) {
  if (entry.amount === 0) return;
  const { app_id, id: customer_id, as_of: created_at } = books.customer;
  const dated = entry.dated ?? today(books);
  books.movements.push({ app_id, customer_id, created_at, currency: fixCurrency(books), ...entry, dated });
}

type Credit = Pick<PaymentRow, "kind" | "amount" | "reference" | "received_on"> & Partial<PaymentRow>;

/** All credit is a row among the payments, which is spent when the account settles. The caller posts its movement. */
export function addCredit(books: Books, credit: Credit): PaymentRow {
  const payment: PaymentRow = {
    ...newRow(books, "pay"),
    external_ref: books.customer.external_ref,
    currency: fixCurrency(books),
    reference_key: null,
    posted_on: null,
    reversed_at: null,
    reversal_reason: null,
    invoice_id: null,
    slip_id: null,
    duplicate_of: null,
    unspent: credit.amount,
    refunded: 0,
    ...credit,
  };
  books.payments.push(payment);
  return payment;
}

export const taxOf = ({ lines }: Pick<InvoiceRow, "lines">) => sum(lines.filter(({ kind }) => kind === "tax"));

/** What the invoice still charges, paid or not. It is also the most that can be given back. */
export const charged = ({ status, total, credited, written_off }: InvoiceRow) =>
  status === "void" ? 0 : total - credited - written_off;

/** How much of an invoice's rate is left where it charges `amount`. What was given back comes off its arrears first. */
export function rateLeft({ rate, total, arrears }: InvoiceRow, amount: number): number {
  const forDays = total - arrears;
  return forDays > 0 ? share(rate, Math.min(amount, forDays), forDays) : rate;
}

/** Whether all of it has been taken back, as against given up on. */
export const isCancelled = ({ status }: Pick<InvoiceRow, "status">) => status === "void" || status === "credited";

/** Whether all of it has been taken back or given up on. */
export const isUncharged = (invoice: InvoiceRow) =>
  invoice.status === "void" || (invoice.total > 0 && charged(invoice) === 0);

/** The open invoices whose lateness is fined and suspends. */
export const blocking = ({ invoices }: Books) => invoices.filter(({ status, blocks }) => status === "open" && blocks);

export const finesOf = ({ invoices }: Books, { id }: InvoiceRow) => invoices.filter(({ fine_for }) => fine_for === id);

/** The invoice that stands for this one now, which is another where it was issued again. */
export function latestIssue(account: Account, id: string): InvoiceRow | undefined {
  const next = account.invoices.find(({ replaces }) => replaces === id);
  return next ? latestIssue(account, next.id) : account.invoices.find((invoice) => invoice.id === id);
}

/** The invoices that were paid but for a little. They count together, so that shortfalls cannot pile up. */
export function shortfalls(books: Books): InvoiceRow[] {
  const carried: InvoiceRow[] = [];
  let total = 0;
  for (const invoice of blocking(books)) {
    if (invoice.paid === 0 || total + invoice.balance > invoice.tolerance) continue;
    carried.push(invoice);
    total += invoice.balance;
  }
  return carried;
}

export const aboutInvoice = ({ id, kind, total, balance, currency, due_on }: InvoiceRow) => ({
  invoice_id: id,
  kind,
  total,
  balance,
  currency,
  due_on,
});

/** After a correction an invoice can hold too much, until the books are reconciled. */
export function rebalance(invoice: InvoiceRow) {
  invoice.balance = Math.max(0, charged(invoice) - invoice.paid);
  if (invoice.status === "void") return;
  if (invoice.balance > 0) invoice.status = "open";
  else if (invoice.written_off > 0) invoice.status = "uncollectible";
  else invoice.status = invoice.total > 0 && invoice.credited === invoice.total ? "credited" : "paid";
}

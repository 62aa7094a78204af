import { sumOf } from "../core/arithmetic.ts";
import { type Books, today } from "../core/books.ts";
import { addDays, earliest } from "../core/calendar.ts";
import { allocate, postAllocation } from "../core/money/allocation.ts";
import { creditInvoice, extend } from "../core/money/corrections.ts";
import { charged, latestIssue } from "../core/money/ledger.ts";
import { refund } from "../core/money/refunds.ts";
import type { InvoiceRow, PaymentRow } from "../store/ledger-schema.ts";

// A refund in the provider's dashboard comes with no word of why. It returns an overpayment where there was one, and
// beyond that it gives up part of the sale that the card paid for, which takes a credit note. What has gone back to the
// customer twice, they owe. None of this makes anybody late.

const REASON = "Refunded to the card, outside Doorbell.";

const billedOn = ({ issued_on, owed_from }: InvoiceRow) => earliest(issued_on, owed_from);

/** The credit now or, if that is more, what was left of it for the first invoice after the payment to spend. */
function overpaid({ payments, invoices }: Books, { received_on: paidOn }: PaymentRow): number {
  const nextBill = earliest(...invoices.map(billedOn).filter((day) => day > paidOn));
  const received = payments.filter(({ received_on, reversed_at }) => received_on < nextBill && reversed_at === null);
  const billed = invoices.filter((invoice) => billedOn(invoice) < nextBill);
  const kept = sumOf(received, ({ amount }) => amount) - sumOf(payments, ({ refunded }) => refunded);
  return Math.max(
    sumOf(payments, ({ unspent }) => unspent),
    kept - sumOf(billed, charged),
  );
}

/** Credits the invoices that the payment was taken for, as far as they are paid. An excess refund is owed again. */
function creditItsInvoices(books: Books, payment: PaymentRow, amount: number) {
  const isItsOwn = ({ id, kind, created_at }: InvoiceRow) =>
    kind !== "excess_refund" &&
    created_at <= payment.created_at &&
    books.shares.some((it) => it.payment_id === payment.id && it.invoice_id === id);
  const own = new Set(books.invoices.filter(isItsOwn).flatMap(({ id }) => latestIssue(books, id) ?? []));
  let left = amount;
  for (const invoice of [...own].reverse()) {
    const part = invoice.status === "paid" || invoice.status === "open" ? Math.min(left, invoice.paid) : 0;
    if (part > 0) creditInvoice(invoice.id, part, REASON).apply(books);
    left -= Math.max(part, 0);
  }
}

/** Whether this very amount has gone back by transfer since the payment, and not yet to a card as well. */
function repeatsTransfer({ refunds }: Books, payment: PaymentRow, amount: number, toCards: string[]): boolean {
  const alike = refunds.filter((it) => it.amount === amount && !it.reversed_at && it.sent_on >= payment.received_on);
  return alike.filter(({ id }) => !toCards.includes(id)).length > alike.filter(({ id }) => toCards.includes(id)).length;
}

/** `toCards` has the ids of the customer's refunds that were no transfers. */
export function recordOutsideRefund(
  books: Books,
  paymentId: string | null,
  sent: { amount: number; reference: string },
  toCards: string[],
) {
  const owed = new Map(books.invoices.map((invoice) => [invoice, invoice.balance]));
  const payment = books.payments.find(({ id }) => id === paymentId);
  if (payment && !repeatsTransfer(books, payment, sent.amount, toCards)) {
    creditItsInvoices(books, payment, sent.amount - overpaid(books, payment));
  }
  const row = refund({ ...sent, reason: REASON }, { evenIfSpent: true }).apply(books);
  postAllocation(books, allocate(books));
  const dueOn = addDays(today(books), books.rules.TERMS_DAYS);
  for (const [{ id, balance, due_on }, before] of owed) {
    if (balance > before && due_on < dueOn) extend(id, dueOn, REASON).apply(books);
  }
  return row;
}

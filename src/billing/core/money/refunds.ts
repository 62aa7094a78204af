import { Problem } from "../../../platform/http/problem.ts";
import type { RefundDetails } from "../../../sdk/contract/books/payments.ts";
import { formatMoney } from "../../../sdk/contract/money.ts";
import type { PaymentRow, RefundRow } from "../../store/ledger-schema.ts";
import { sumOf } from "../arithmetic.ts";
import { type Books, byId, type Command, emit, fixCurrency, newRow, today } from "../books.ts";
import { byDate } from "../calendar.ts";
import { issueInvoice } from "./documents.ts";
import { addCredit, charged, post } from "./ledger.ts";
import { checkBankDay, onRecord } from "./references.ts";

const aboutRefund = ({ id, amount, currency }: RefundRow) => ({ refund_id: id, amount, currency });

const latestFirst = ({ payments }: Books) =>
  payments
    .filter(({ reversed_at }) => reversed_at === null)
    .sort(byDate(({ received_on }) => received_on))
    .reverse();

/** Counts `amount` as refunded from the latest payments, up to `most` of each, and gives what they could not cover. */
export function drawRefund(books: Books, amount: number, most: (payment: PaymentRow) => number): number {
  let left = amount;
  for (const payment of latestFirst(books)) {
    const part = Math.min(left, most(payment));
    payment.unspent -= part;
    payment.refunded += part;
    left -= part;
  }
  return left;
}

/** Where more has gone back to a customer than they ever paid, they owe it. That debt funds the refunds. */
export function oweExcess(books: Books, amount: number) {
  if (amount === 0) return;
  const description = "Returned to you beyond what you had paid";
  issueInvoice(books, { kind: "excess_refund", blocks: false, lines: [{ kind: "charge", description, amount }] });
  addCredit(books, {
    kind: "excess_refund",
    amount,
    reference: "Excess refund",
    received_on: today(books),
    unspent: 0,
    refunded: amount,
  });
}

/** With every correction counted, since a credit note is often entered after its refund was sent. */
function creditOn({ payments, invoices }: Books, day: string): number {
  const received = payments.filter(({ received_on, reversed_at }) => received_on <= day && reversed_at === null);
  const billed = invoices.filter(({ issued_on, owed_from }) => issued_on <= day || owed_from <= day);
  return Math.max(0, sumOf(received, ({ amount, refunded }) => amount - refunded) - sumOf(billed, charged));
}

/** `evenIfSpent` is for money that a card provider has sent back already, whatever the books say. */
export const refund = (details: RefundDetails, { evenIfSpent = false } = {}): Command<RefundRow> => ({
  action: "refund.recorded",
  subject: details.reference,
  reason: details.reason,
  apply(books) {
    const { amount, reason, sent_on = today(books) } = details;
    checkBankDay(books, "sent_on", sent_on);
    const currency = fixCurrency(books);
    const credit = creditOn(books, sent_on);
    if (credit < amount && !evenIfSpent) {
      const detail = `A refund comes out of credit, and on ${sent_on} this customer had ${formatMoney(credit, currency)}. A credit note frees what was paid on an invoice.`;
      throw new Problem(409, "insufficient_credit", detail, { credit });
    }
    // Where it is recorded late, that credit may have paid an invoice since, which is then owed again.
    const spent = drawRefund(books, amount, (payment) => (payment.received_on <= sent_on ? payment.unspent : 0));
    const held = (payment: PaymentRow) => (payment.received_on <= sent_on ? payment.amount - payment.refunded : 0);
    oweExcess(books, drawRefund(books, spent, held));
    const { external_ref } = books.customer;
    const row = {
      ...newRow(books, "ref"),
      ...onRecord(books, details.reference),
      external_ref,
      amount,
      currency,
      reason,
      sent_on,
    };
    books.refunds.push(row);
    post(books, { kind: "refund", refund_id: row.id, amount, dated: sent_on });
    emit(books, "customer.refund_sent", aboutRefund(row));
    return row;
  },
});

export const reverseRefund = (id: string, reason: string): Command<RefundRow> => ({
  action: "refund.reversed",
  subject: id,
  reason,
  apply(books) {
    const row = byId(books.refunds, id, "refund");
    if (row.reversed_at !== null) throw new Problem(409, "refund_reversed", "This refund was already reversed.");
    Object.assign(row, { reversed_at: books.customer.as_of, reversal_reason: reason, reference_key: null });
    // The earliest money comes back first, as it is the least likely to be late for anything.
    let left = row.amount;
    for (const payment of latestFirst(books).reverse()) {
      const part = Math.min(left, payment.refunded);
      payment.unspent += part;
      payment.refunded -= part;
      left -= part;
    }
    post(books, { kind: "refund_reversal", refund_id: id, amount: row.amount });
    emit(books, "customer.refund_reversed", aboutRefund(row));
    return row;
  },
});

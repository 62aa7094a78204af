import { Problem } from "../../../platform/http/problem.ts";
import type { Transfer } from "../../../sdk/contract/books/payments.ts";
import type { PaymentRow } from "../../store/ledger-schema.ts";
import { type Books, byId, type Command, emit, fixCurrency, freeCurrency, today } from "../books.ts";
import { withdrawResumption } from "../periods/changes.ts";
import { earliestDays } from "./allocation.ts";
import { reconcile } from "./fines.ts";
import { addCredit, post } from "./ledger.ts";
import { checkBankDay, isBankDay, onRecord } from "./references.ts";
import { drawRefund, oweExcess } from "./refunds.ts";

const aboutPayment = ({ id, amount, currency }: PaymentRow) => ({ payment_id: id, amount, currency });

/** Naming an invoice that is paid is no mistake: other money may have got there first. */
function checkPayable({ invoices }: Books, id: string) {
  const { status } = byId(invoices, id, "invoice");
  if (status === "open" || status === "paid") return;
  throw new Problem(409, "invoice_closed", `This invoice is ${status}, and takes no payment. Name another, or none.`);
}

/** Money arrives as credit, which is spent when the account settles. */
export function receive(
  books: Books,
  transfer: Transfer,
  more: Partial<Pick<PaymentRow, "slip_id" | "posted_on">> = {},
) {
  const { amount, received_on = today(books), invoice_id = null } = transfer;
  checkBankDay(books, "received_on", received_on);
  if (invoice_id !== null) checkPayable(books, invoice_id);
  const reference = onRecord(books, transfer.reference);
  fixCurrency(books, transfer.currency);
  const payment = addCredit(books, { kind: "received", ...reference, amount, received_on, invoice_id, ...more });
  post(books, { kind: "payment", payment_id: payment.id, amount, dated: payment.posted_on ?? received_on });
  emit(books, "customer.payment_received", aboutPayment(payment));
  return payment;
}

export const pay = (transfer: Transfer): Command<PaymentRow> => ({
  action: "payment.recorded",
  subject: transfer.reference,
  apply: (books) => receive(books, transfer),
});

const onPayment = (
  action: string,
  id: string,
  reason: string,
  change: (payment: PaymentRow, books: Books) => void,
): Command<PaymentRow> => ({
  action,
  subject: id,
  reason,
  apply(books) {
    const payment = byId(books.payments, id, "payment");
    if (payment.reversed_at !== null) throw new Problem(409, "payment_reversed", "This payment was already reversed.");
    payment.duplicate_of = null;
    change(payment, books);
    return payment;
  },
});

/** `evenIfRefunded` is for money that a bank or a card provider has taken back already, whatever the books say. */
export const reverse = (id: string, reason: string, { evenIfRefunded = false } = {}) =>
  onPayment("payment.reversed", id, reason, (payment, books) => {
    const { kind, amount, refunded } = payment;
    if (kind === "excess_refund") {
      throw new Problem(409, "payment_refunded", "This covers an excess refund. Reverse the refund instead.");
    }
    Object.assign(payment, { reversed_at: books.customer.as_of, reversal_reason: reason, reference_key: null });
    Object.assign(payment, { unspent: payment.unspent + refunded - amount, refunded: 0 });
    const excess = drawRefund(books, refunded, (other) => other.amount - other.refunded);
    if (excess > 0 && !evenIfRefunded) {
      const detail =
        "More was refunded than the other payments come to. Record the right payment, or reverse the refund, first.";
      throw new Problem(409, "payment_refunded", detail);
    }
    oweExcess(books, excess);
    if (kind === "opening") emit(books, "customer.updated", { customer_id: books.customer.id });
    else emit(books, "customer.payment_reversed", aboutPayment(payment));
    reconcile(books);
    post(books, { kind: kind === "opening" ? "opening_credit_reversal" : "reversal", payment_id: id, amount });
    withdrawResumption(books);
    freeCurrency(books);
  });

/**
 * Gives a payment the day that the bank says, and its fines follow when the account settles. It gives the day that the
 * payment had, or null where it stays as it is.
 */
export function redate(books: Books, id: string, day: string): string | null {
  const payment = byId(books.payments, id, "payment");
  const { amount, received_on: before } = payment;
  if (day === before || payment.reversed_at !== null || !isBankDay(books, day)) return null;
  post(books, { kind: "payment_moved", payment_id: id, amount, dated: before });
  post(books, { kind: "payment", payment_id: id, amount, dated: day });
  // What it has paid moves with it, so that no day has the money spent before it came.
  const earliestDay = earliestDays(books);
  const moves = books.shares
    .filter((share) => share.payment_id === id && share.amount > 0)
    .map((share) => {
      const invoice = byId(books.invoices, share.invoice_id, "invoice");
      const spentOn = (received_on: string) => earliestDay(invoice, { ...payment, received_on });
      return { share, from: spentOn(before), to: spentOn(day) };
    });
  for (const { share, from, to } of moves.filter(({ from, to }) => from !== to)) {
    const part = { payment_id: id, invoice_id: share.invoice_id, amount: share.amount };
    post(books, { kind: "release", ...part, dated: from });
    post(books, { kind: "allocation", ...part, dated: to });
    share.released_on = from;
  }
  payment.received_on = day;
  return before;
}

/** A person has seen that a payment with a `duplicate_of` is a transfer of its own. */
export const keep = (id: string, reason: string) => onPayment("payment.kept", id, reason, () => {});

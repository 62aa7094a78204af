import { Problem } from "../../../platform/http/problem.ts";
import type { Transfer } from "../../../sdk/contract/books/payments.ts";
import type { PaymentRow } from "../../store/ledger-schema.ts";
import { type Books, byId, type Command, emit, fixCurrency, freeCurrency, newRow, today } from "../books.ts";
import { withdrawResumption } from "../periods/changes.ts";
import { reconcile } from "./fines.ts";
import { post } from "./ledger.ts";
import { checkBankDay, onRecord } from "./references.ts";
import { drawRefund } from "./refunds.ts";

const aboutPayment = ({ id, amount, currency }: PaymentRow) => ({ payment_id: id, amount, currency });

/** Naming an invoice that is paid is no mistake: other money may have got there first. */
function checkPayable({ invoices }: Books, id: string) {
  const { status } = byId(invoices, id, "invoice");
  if (status === "open" || status === "paid") return;
  throw new Problem(409, "invoice_closed", `This invoice is ${status}, and takes no payment. Name another, or none.`);
}

/** Money arrives as credit, which is spent when the account settles. */
export function receive(books: Books, transfer: Transfer, slip_id: string | null): PaymentRow {
  const { amount, received_on = today(books), invoice_id = null } = transfer;
  checkBankDay(books, "received_on", received_on);
  if (invoice_id !== null) checkPayable(books, invoice_id);
  const payment: PaymentRow = {
    ...newRow(books, "pay"),
    ...onRecord(books, transfer.reference),
    kind: "received",
    external_ref: books.customer.external_ref,
    amount,
    currency: fixCurrency(books, transfer.currency),
    received_on,
    invoice_id,
    slip_id,
    duplicate_of: null,
    unspent: amount,
    refunded: 0,
  };
  books.payments.push(payment);
  post(books, { kind: "payment", payment_id: payment.id, amount, dated: received_on });
  emit(books, "customer.payment_received", aboutPayment(payment));
  return payment;
}

export const pay = (transfer: Transfer): Command<PaymentRow> => ({
  action: "payment.recorded",
  subject: transfer.reference,
  apply: (books) => receive(books, transfer, null),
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

export const reverse = (id: string, reason: string) =>
  onPayment("payment.reversed", id, reason, (payment, books) => {
    const { amount, refunded } = payment;
    Object.assign(payment, { reversed_at: books.customer.as_of, reversal_reason: reason, reference_key: null });
    Object.assign(payment, { unspent: payment.unspent + refunded - amount, refunded: 0 });
    if (drawRefund(books, refunded, (other) => other.amount - other.refunded) > 0) {
      const detail =
        "More was refunded than the other payments come to. Record the right payment, or reverse the refund, first.";
      throw new Problem(409, "payment_refunded", detail);
    }
    emit(books, "customer.payment_reversed", aboutPayment(payment));
    reconcile(books);
    post(books, { kind: "reversal", payment_id: id, amount });
    withdrawResumption(books);
    freeCurrency(books);
  });

/** A person has seen that a payment with a `duplicate_of` is a transfer of its own. */
export const keep = (id: string, reason: string) => onPayment("payment.kept", id, reason, () => {});

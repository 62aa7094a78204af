import { Problem } from "../../../platform/http/problem.ts";
import type { Transfer } from "../../../sdk/contract/books/payments.ts";
import type { CustomerRow, SlipRow } from "../../store/schema.ts";
import { type Books, byId, type Command, emit, fixCurrency, freeCurrency, newRow, scopeOf } from "../books.ts";
import { dateAt } from "../calendar.ts";
import { endIdleHolds, holdForSlip } from "./holds.ts";
import { receive } from "./payments.ts";
import { foldReference } from "./references.ts";

/** Keeps one customer from flooding the review queue and the bucket. */
const MAX_SLIPS_WAITING = 20;

const aboutSlip = ({ id, amount, currency }: SlipRow) => ({ slip_id: id, amount, currency });

export function assertRoomForSlip({ slips_waiting }: Pick<CustomerRow, "slips_waiting">) {
  if (slips_waiting < MAX_SLIPS_WAITING) return;
  throw new Problem(409, "too_many_slips", `${MAX_SLIPS_WAITING} of this customer's slips are waiting for review.`);
}

export const submit = (
  upload: Pick<SlipRow, "amount" | "hash" | "content_type" | "size" | "reference">,
): Command<SlipRow> => ({
  action: "slip.submitted",
  apply(books) {
    const { customer } = books;
    assertRoomForSlip(customer);
    const slip: SlipRow = {
      ...newRow(books, "slip"),
      ...upload,
      reference_key: upload.reference && `${scopeOf(books)} ${foldReference(upload.reference)}`,
      status: "pending",
      currency: fixCurrency(books),
      payment_id: null,
      reason: null,
      reviewed_by: null,
      reviewed_at: null,
    };
    books.slips.push(slip);
    customer.slips_waiting++;
    holdForSlip(books);
    emit(books, "slip.submitted", aboutSlip(slip));
    return slip;
  },
});

function review(books: Books, id: string, verdict: Pick<SlipRow, "status" | "reviewed_by" | "reason">): SlipRow {
  const { customer } = books;
  const slip = byId(books.slips, id, "slip");
  if (slip.status !== "pending") throw new Problem(409, "slip_reviewed", `This slip was already ${slip.status}.`);
  Object.assign(slip, verdict, { reviewed_at: customer.as_of });
  customer.slips_waiting--;
  endIdleHolds(books);
  return slip;
}

export const approve = (id: string, transfer: Transfer, reviewed_by: string): Command<SlipRow> => ({
  action: "slip.approved",
  subject: id,
  apply(books) {
    const slip = review(books, id, { status: "approved", reviewed_by, reason: null });
    // The review may come days after the transfer, and the customer is not to be fined for that.
    const { received_on = dateAt(slip.created_at, books.rules.TIME_ZONE) } = transfer;
    slip.payment_id = receive(books, { ...transfer, received_on }, { slip_id: id }).id;
    emit(books, "slip.approved", { ...aboutSlip(slip), amount: transfer.amount, payment_id: slip.payment_id });
    return slip;
  },
});

/** For a slip whose money is on record already. */
export const approveAsPaid = (id: string, paymentId: string, reviewed_by: string): Command<SlipRow> => ({
  action: "slip.approved",
  subject: id,
  apply(books) {
    const slip = review(books, id, { status: "approved", reviewed_by, reason: null });
    const payment = byId(books.payments, paymentId, "payment");
    if (payment.reversed_at !== null) throw new Problem(409, "payment_reversed", "Its payment was just reversed.");
    slip.payment_id = payment.id;
    payment.slip_id ??= id;
    emit(books, "slip.approved", { ...aboutSlip(slip), amount: payment.amount, payment_id: payment.id });
    return slip;
  },
});

export const reject = (id: string, reason: string, reviewed_by: string): Command<SlipRow> => ({
  action: "slip.rejected",
  subject: id,
  reason,
  apply(books) {
    const slip = review(books, id, { status: "rejected", reviewed_by, reason });
    emit(books, "slip.rejected", { ...aboutSlip(slip), reason });
    freeCurrency(books);
    return slip;
  },
});

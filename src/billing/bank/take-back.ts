import { and, desc, eq, isNull, lte, sql } from "drizzle-orm";
import { found, Problem } from "../../platform/http/problem.ts";
import type { TransferMatch } from "../../sdk/contract/books/statements.ts";
import { isByTransfer } from "../cards/schema.ts";
import { reverse } from "../core/money/payments.ts";
import { execute } from "../store/execute.ts";
import { payments, refunds } from "../store/ledger-schema.ts";
import type { BillingCall } from "../store/load.ts";
import { customers } from "../store/schema.ts";
import { mayBeRefund } from "./matching/claims.ts";
import { gatherEvidence, NEAR_DAYS } from "./matching/evidence.ts";
import { daysFrom } from "./matching/keys.ts";
import { writeLines } from "./matching/record.ts";
import { presentTransfer, readTransfer } from "./queue.ts";
import { type PartRow, parts, type TransferRow, transfers } from "./schema.ts";
import { mayBeRecorded } from "./typed.ts";

/** A refund that we sent looks like a reversal, and taking it for one would take the money out of the books twice. */
async function refuseRefund({ db }: BillingCall, line: TransferRow, customer_id: string) {
  const isAlike = and(eq(refunds.amount, -line.amount), eq(refunds.currency, line.currency));
  const alike = await db
    .select()
    .from(refunds)
    .where(and(eq(refunds.customer_id, customer_id), isAlike, isNull(refunds.reversed_at)));
  const sent = alike.find(({ sent_on }) => mayBeRefund(sent_on, line.received_on));
  if (!sent) return;
  const detail = `This customer's refund of ${sent.sent_on} has this amount. If this line is that refund, ignore it.`;
  throw mayBeRecorded({ refund_id: sent.id }, detail);
}

/** Where the money that bounced is not in the books, last month's payment must not go in its place. */
async function refuseOtherPayment(
  call: BillingCall,
  { undoes }: TransferRow,
  { received_on, transfer_id }: { received_on: string; transfer_id: string | null },
) {
  if (!undoes || transfer_id === undoes) return;
  const { line: undone, own } = await readTransfer(call, undoes);
  const isTypedForIt = !transfer_id && Math.abs(daysFrom(received_on, undone.received_on)) <= NEAR_DAYS;
  if (own.length > 0 || isTypedForIt) return;
  const detail = `It seems to undo the line of ${undone.received_on}, which is not credited, so ignore both. To reverse the payment of ${received_on} instead, say that it is \`separate\`.`;
  throw new Problem(409, "nothing_to_reverse", detail);
}

/** Matching money that the bank took back reverses the payment. The line that it undoes is then ignored. */
export async function takeBack(call: BillingCall, line: TransferRow, { customer_id, separate }: TransferMatch) {
  found((await gatherEvidence(call, line.scope, [line], [customer_id])).customers.get(customer_id), "customer");
  if (!separate) await refuseRefund(call, line, customer_id);
  const isAlike = and(eq(payments.amount, -line.remaining), eq(payments.currency, line.currency));
  const [payment] = await call.db
    .select({ id: payments.id, received_on: payments.received_on, transfer_id: parts.transfer_id })
    .from(payments)
    .leftJoin(parts, eq(parts.payment_id, payments.id))
    .where(
      and(
        eq(payments.customer_id, customer_id),
        isAlike,
        isByTransfer,
        isNull(payments.reversed_at),
        lte(payments.received_on, line.received_on),
      ),
    )
    .orderBy(sql`${parts.transfer_id} is ${line.undoes ?? ""} desc`, desc(payments.received_on))
    .limit(1);
  if (!payment) {
    const detail = "This customer has no payment of that amount to reverse. Correct their books, and ignore this line.";
    throw new Problem(409, "nothing_to_reverse", detail);
  }
  if (!separate) await refuseOtherPayment(call, line, payment);
  const matched: TransferRow = { ...line, status: "matched", remaining: 0 };
  const { id: transfer_id, scope, amount } = line;
  const part: PartRow = {
    payment_id: payment.id,
    transfer_id,
    scope,
    customer_id,
    payer_account: null,
    amount,
    basis: "person",
    linked: false,
    typed_on: null,
  };
  const also = () => [
    sql`update ${transfers} set status = 'ignored', remaining = remaining - ${amount}, doubt = 'reversed', version = version + 1
      where id = ${payment.transfer_id}`,
    call.db.delete(parts).where(eq(parts.payment_id, payment.id)),
    ...writeLines([matched], [part]),
  ];
  const subject = { thing: "customer", customers: eq(customers.id, customer_id), since: "ever", also };
  const command = reverse(payment.id, `The bank took it back on ${line.received_on}.`, { evenIfRefunded: true });
  return execute(call, subject, command, () => presentTransfer(matched, [part]));
}

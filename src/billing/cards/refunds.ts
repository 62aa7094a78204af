import { eq } from "drizzle-orm";
import type * as z from "zod";
import { invalidField, Problem } from "../../platform/http/problem.ts";
import type { CardRefund, RefundToCard } from "../../sdk/contract/books/cards.ts";
import { formatMoney } from "../../sdk/contract/money.ts";
import { sum } from "../core/arithmetic.ts";
import { refund } from "../core/money/refunds.ts";
import { getPayment } from "../payments.ts";
import { getRefund, presentRefund } from "../refunds.ts";
import { execute, untilUncontested } from "../store/execute.ts";
import { type BillingCall, customerIs } from "../store/load.ts";
import { getCharge } from "./cards.ts";
import { change, ring, wasOvertaken } from "./rows.ts";
import { cardCharges } from "./schema.ts";
import { providerFor } from "./settings.ts";
import { syncCharge } from "./sync.ts";

async function bookRefund(call: BillingCall, paymentId: string, { amount, reason }: z.output<typeof CardRefund>) {
  const charge = await call.db.select().from(cardCharges).where(eq(cardCharges.payment_id, paymentId)).get();
  if (charge?.status !== "paid") {
    await getPayment(call, paymentId);
    throw new Problem(409, "not_refundable", "Only a card payment that is not disputed can be refunded to a card.");
  }
  const { id, currency, customer_id, refunds } = charge;
  const unit = providerFor(call, charge.test)?.unitOf(currency);
  if (!unit) throw new Problem(409, "cards_not_set_up", "The Stripe key that took this payment is not set.");
  const left = charge.amount - sum(refunds);
  if (amount > left)
    throw invalidField("amount", `Only ${formatMoney(left, currency)} of this payment is left to refund`);
  if (amount % unit > 0) throw invalidField("amount", `Must be a multiple of ${formatMoney(unit, currency)}`);
  const answer = await execute(
    call,
    {
      thing: "customer",
      customers: customerIs(call, { id: customer_id }),
      since: "ever",
      also: ({ id: refund_id }) => [
        change(call, charge, { refunds: [...refunds, { refund_id, amount }] }),
        ring(call, eq(cardCharges.id, id)),
      ],
    },
    refund({ amount, reason, reference: `${charge.provider_id}/${charge.version}` }),
    (row): RefundToCard => ({ ...presentRefund(row), pending: true }),
  );
  return { charge_id: id, answer };
}

async function send(call: BillingCall, chargeId: string, refundId: string): Promise<RefundToCard> {
  await syncCharge(call, chargeId);
  const [{ refunds }, sent] = await Promise.all([getCharge(call, chargeId), getRefund(call, refundId)]);
  return { ...sent, pending: refunds.some(({ refund_id, provider_id }) => refund_id === refundId && !provider_id) };
}

/** The books come first, so that the credit cannot be spent meanwhile. If the provider refuses, it is reversed. */
export async function refundToCard(call: BillingCall, paymentId: string, input: z.output<typeof CardRefund>) {
  const { charge_id, answer } = await untilUncontested(() =>
    bookRefund(call, paymentId, input).catch((error) => {
      const isRival = wasOvertaken(error) || (error instanceof Problem && error.code === "reference_exists");
      return isRival ? undefined : Promise.reject(error);
    }),
  );
  if (call.rehearse) return answer;
  return send(call, charge_id, answer.id).catch(() => answer);
}

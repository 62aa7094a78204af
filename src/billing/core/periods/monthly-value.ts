import { MONTHS_IN } from "../../../sdk/contract/pricing/plans.ts";
import type { MrrChange } from "../../reports/schema.ts";
import { share } from "../arithmetic.ts";
import { type Books, liveSubscription, today } from "../books.ts";
import { nextDiscount } from "../pricing/discounts.ts";
import { offerFor } from "../pricing/offers.ts";

/**
 * What the subscription is worth a month, net of tax and of its discount, and nothing in a trial. A late payer is lost
 * only when their month fails to renew. A longer period would count for too long, so it is lost on suspension,
 * and stays lost when what lifts the suspension is a write-off.
 */
function monthlyValue(books: Books): number {
  const subscription = liveSubscription(books);
  if (!subscription?.rate || subscription.period_end <= today(books)) return 0;
  const { rate, period_id } = subscription;
  const billed = books.invoices.filter(
    (invoice) => invoice.kind === "subscription" && invoice.period_id === period_id && invoice.status !== "void",
  );
  const isWrittenOff = billed.length > 0 && billed.every(({ status }) => status === "uncollectible");
  if (rate.interval !== "month" && (books.customer.status === "suspended" || isWrittenOff)) return 0;
  // Time that was paid for elsewhere has no discount of ours, but the customer came with their coupon.
  const discount = rate.prepaid > 0 && nextDiscount(subscription);
  const { amount } = discount ? offerFor(books, rate, { discount, agreed: rate.prices }) : rate;
  return share(amount, 1, MONTHS_IN[rate.interval]);
}

function kindOfChange(from: number | null, to: number): MrrChange["kind"] {
  if (from === null) return "new";
  if (from === 0) return "reactivation";
  if (to === 0) return "churn";
  return to > from ? "expansion" : "contraction";
}

/** Dates a change in the monthly value by the books' present moment, however late they are brought up to it. */
export function noteMonthlyValue(books: Books) {
  const { customer } = books;
  const value = monthlyValue(books);
  const amount = value - (customer.mrr ?? 0);
  if (amount === 0 || !customer.currency) return;
  const { app_id, id: customer_id, currency } = customer;
  const kind = kindOfChange(customer.mrr, value);
  books.mrrChanges.push({ app_id, customer_id, currency, dated: today(books), kind, amount });
  customer.mrr = value;
}

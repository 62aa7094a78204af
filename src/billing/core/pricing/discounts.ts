import { Problem } from "../../../platform/http/problem.ts";
import type { Discount } from "../../../sdk/contract/pricing/coupons.ts";
import type { CouponRow } from "../../pricing/schema.ts";
import type { SubscriptionRow } from "../../store/schema.ts";
import { percentOf, sum } from "../arithmetic.ts";
import { type Books, fixCurrency } from "../books.ts";
import type { PricedLine } from "./tax.ts";

/** How many periods after the running one the coupon covers. Null is for ever. */
export function periodsLeft({ coupon, periods_billed }: SubscriptionRow): number | null {
  if (!coupon) return 0;
  return coupon.periods && Math.max(0, coupon.after + coupon.periods - periods_billed);
}

/** The discount of the next period that starts. */
export function nextDiscount(subscription: SubscriptionRow): Discount | null {
  if (!subscription.coupon || periodsLeft(subscription) === 0) return null;
  const { code, percent_off, amount_off } = subscription.coupon;
  return { code, percent_off, amount_off };
}

/** The commit counts the use, and fails where the coupon has none left. */
export function redeem(books: Books, subscription: SubscriptionRow, coupon: CouponRow) {
  const { code, percent_off, amount_off, periods, currency, expires_at } = coupon;
  if (nextDiscount(subscription)?.code === code) return;
  if (expires_at !== null && expires_at <= books.customer.as_of) {
    throw new Problem(409, "coupon_expired", "This coupon has expired.");
  }
  if (currency) fixCurrency(books, currency);
  subscription.coupon = { code, percent_off, amount_off, periods, after: subscription.periods_billed };
  books.redeemed.push(code);
}

export const describeDiscount = ({ code, percent_off }: Discount) =>
  `Discount ${code}${percent_off ? ` (${percent_off}%)` : ""}`;

/** Adds a discount line for each way in which the lines are taxed. An amount comes off the first lines first. */
export function discounted(lines: PricedLine[], discount: Discount | null): PricedLine[] {
  if (!discount) return lines;
  const discounts: PricedLine[] = [];
  for (const alike of Map.groupBy(lines, (line) => `${line.tax_percent} ${Boolean(line.tax_included)}`).values()) {
    const off = discount.percent_off
      ? percentOf(sum(alike), discount.percent_off)
      : Math.min(sum(alike), (discount.amount_off ?? 0) + sum(discounts));
    if (!alike[0] || off === 0) continue;
    const { tax_percent, tax_included } = alike[0];
    discounts.push({
      kind: "discount",
      description: describeDiscount(discount),
      amount: -off,
      tax_percent,
      tax_included,
    });
  }
  return [...lines, ...discounts];
}

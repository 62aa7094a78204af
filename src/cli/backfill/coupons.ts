import type { Coupon } from "../../sdk/contract/pricing/coupons.ts";
import { refuse } from "./cells.ts";
import type { Checked } from "./check.ts";

const isNamed = ({ code }: Coupon, name?: string) => code.toLowerCase() === name?.toLowerCase();
const usesLeft = ({ max_uses, uses }: Coupon) => (max_uses ?? Infinity) - uses;

/** Counts each use that a run would make, and refuses the row for which billing would refuse its coupon. */
export function couponCounter(coupons: Coupon[], now: number) {
  const left = new Map(coupons.map((coupon) => [coupon, usesLeft(coupon)]));
  return (wanted?: string) => {
    const coupon = coupons.find((each) => isNamed(each, wanted));
    if (!coupon) return;
    const { code, expires_at } = coupon;
    if (expires_at && Date.parse(expires_at) <= now) refuse(`The coupon "${code}" has expired.`);
    const uses = left.get(coupon) ?? 0;
    if (uses <= 0) refuse(`The coupon "${code}" has no uses left.`);
    left.set(coupon, uses - 1);
  };
}

/** The rows whose coupon has too few uses left for all that name it. */
export function competingRows(coupons: Coupon[], rows: Checked[]): Set<Checked> {
  return new Set(
    coupons.flatMap((coupon) => {
      const naming = rows.filter((row) => "customer" in row && isNamed(coupon, row.customer.coupon));
      return naming.length > usesLeft(coupon) ? naming : [];
    }),
  );
}

import type { Coupon } from "../../sdk/contract/pricing/coupons.ts";
import { refuse } from "./cells.ts";

/** Counts each use that a run would make, and refuses the row for which billing would refuse its coupon. */
export function couponCounter(coupons: Coupon[], sandbox: boolean) {
  // Billing tells only of the uses by live apps.
  const used = new Map(coupons.map(({ code, uses }) => [code, sandbox ? 0 : uses]));
  return (wanted?: string) => {
    const coupon = coupons.find(({ code }) => code.toLowerCase() === wanted?.toLowerCase());
    if (!coupon) return;
    const { code, expires_at, max_uses } = coupon;
    if (expires_at && Date.parse(expires_at) <= Date.now()) refuse(`The coupon "${code}" has expired.`);
    const uses = used.get(code) ?? 0;
    if (uses >= (max_uses ?? Infinity)) refuse(`The coupon "${code}" has no uses left.`);
    used.set(code, uses + 1);
  };
}

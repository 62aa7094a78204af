import { adminKey } from "../../identity/guards.ts";
import { routesBehind } from "../../platform/http/route.ts";
import { ImportCorrection } from "../../sdk/contract/accounts/imports.ts";
import { Effect } from "../../sdk/contract/books/ledger.ts";
import { correctImport } from "../core/imports.ts";
import type { BillingDeps } from "../deps.ts";
import { findCoupon } from "../pricing/coupons.ts";
import { effectBetween, effectOf } from "../reports/effect.ts";
import { customerSubject, execute } from "../store/execute.ts";
import type { BillingCall, CustomerKey } from "../store/load.ts";
import { codesIn } from "../subscriptions.ts";

const admin = routesBehind(adminKey<BillingDeps>(), "Customers");

async function correct(call: BillingCall, key: CustomerKey, correction: ImportCorrection) {
  const { plan, coupon: code } = correction.subscription ?? {};
  const command = correctImport(correction, code ? await findCoupon(call, code) : undefined);
  const subject = { ...customerSubject(call, key), plans: codesIn({ plan }), since: "ever" };
  return execute(call, subject, command, (before, after) => effectBetween({ before, after }));
}

const correction = {
  method: "post",
  body: ImportCorrection,
  response: Effect,
  refusals: {
    404: "`customer_not_found`, `plan_not_found`, `coupon_not_found`",
    409: "`already_billed`, `no_subscription`, `plan_archived`, `coupon_expired`, `coupon_used_up`, `currency_mismatch`, `payment_refunded`",
  },
} as const;

export const importRoutes = [
  admin(
    {
      ...correction,
      path: "/v1/accounts/{id}/correct-import",
      summary: "Correct what an import brought over",
      description: "All of it happens or none, and what is left out stays as it is. The answer is what it did.",
    },
    (call, { params, body }) => correct(call, params, body),
  ),
  admin(
    {
      ...correction,
      path: "/v1/accounts/{id}/preview-import-correction",
      summary: "See what correcting an import would do, and change nothing",
    },
    (call, { params, body }) => effectOf(call, (call) => correct(call, params, body)),
  ),
];

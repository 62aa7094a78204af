import { appKey } from "../../identity/guards.ts";
import { routesBehind } from "../../platform/http/route.ts";
import {
  Cancellation,
  NewSubscription,
  PlanChange,
  Subscription,
  TrialChange,
} from "../../sdk/contract/accounts/customers.ts";
import { Effect } from "../../sdk/contract/books/ledger.ts";
import { CouponChoice } from "../../sdk/contract/pricing/coupons.ts";
import type { BillingDeps } from "../deps.ts";
import { effectOf } from "../reports/effect.ts";
import {
  cancelSubscription,
  changePlan,
  getSubscription,
  moveTrialEnd,
  setCoupon,
  subscribe,
  undoCancellation,
  undoPlanChange,
} from "../subscriptions.ts";

const own = routesBehind(appKey<BillingDeps>(), "Subscriptions");
const change = { method: "post", response: Subscription, refusals: { 409: "`subscription_canceled`" } } as const;

export const subscriptionRoutes = [
  own(
    {
      method: "post",
      path: "/v1/customers/{external_ref}/subscriptions",
      summary: "Subscribe a customer",
      description:
        "Only a customer's first subscription gets the plan's trial. Days that an earlier one was billed for are not billed again.",
      body: NewSubscription,
      status: 201,
      response: Subscription,
      refusals: {
        404: "`customer_not_found`, `plan_not_found`, `add_on_not_found`, `coupon_not_found`",
        409: "`subscription_exists`, `plan_archived`, `add_on_archived`, `coupon_expired`, `coupon_used_up`, `currency_mismatch`",
      },
    },
    (call, { params, body }) => subscribe(call, params, body),
  ),
  own(
    { method: "get", path: "/v1/subscriptions/{id}", summary: "Get a subscription", response: Subscription },
    (call, { params }) => getSubscription(call, params.id),
  ),
  own(
    {
      ...change,
      path: "/v1/subscriptions/{id}/cancel",
      summary: "Cancel, at the period's end or now",
      body: Cancellation,
    },
    (call, { params, body }) => cancelSubscription(call, params.id, body.at_period_end),
  ),
  own(
    {
      ...change,
      path: "/v1/subscriptions/{id}/undo-cancel",
      summary: "Call off a cancellation that has yet to happen",
    },
    (call, { params }) => undoCancellation(call, params.id),
  ),
  own(
    {
      ...change,
      path: "/v1/subscriptions/{id}/change-plan",
      summary: "Change the plan, the quantity or the add-ons",
      description:
        "An upgrade, or more of anything, is immediate and prorated by day. A downgrade, or less, waits for the period's end.",
      body: PlanChange,
      refusals: { 409: "`subscription_canceled`, `plan_archived`, `add_on_archived`, `currency_mismatch`" },
    },
    (call, { params, body }) => changePlan(call, params.id, body),
  ),
  own(
    {
      ...change,
      path: "/v1/subscriptions/{id}/preview-change",
      summary: "See what a change of plan would do, and change nothing",
      body: PlanChange,
      response: Effect,
      refusals: { 409: "`subscription_canceled`, `plan_archived`, `add_on_archived`, `currency_mismatch`" },
    },
    (call, { params, body }) => effectOf(call, (call) => changePlan(call, params.id, body)),
  ),
  own(
    {
      ...change,
      path: "/v1/subscriptions/{id}/undo-change",
      summary: "Undo the last change of plan",
      description:
        "The earlier plan and period come back, and the change's invoice is voided. It works until the next renewal.",
      refusals: { 409: "`subscription_canceled`, `nothing_to_undo`" },
    },
    (call, { params }) => undoPlanChange(call, params.id),
  ),
  own(
    {
      ...change,
      path: "/v1/subscriptions/{id}/coupon",
      summary: "Apply a coupon, or take it away",
      description: "It counts from the next period.",
      body: CouponChoice,
      refusals: { 409: "`subscription_canceled`, `coupon_expired`, `coupon_used_up`, `currency_mismatch`" },
    },
    (call, { params, body }) => setCoupon(call, params.id, body.coupon),
  ),
  own(
    {
      ...change,
      path: "/v1/subscriptions/{id}/trial",
      summary: "Extend a trial, or end it early",
      body: TrialChange,
      refusals: { 409: "`subscription_canceled`, `trial_over`" },
    },
    (call, { params, body }) => moveTrialEnd(call, params.id, body.trial_end),
  ),
];

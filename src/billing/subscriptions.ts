import { and, eq } from "drizzle-orm";
import { found } from "../platform/http/problem.ts";
import { timestamp } from "../platform/time.ts";
import type { NewSubscription, PlanChange, Subscription } from "../sdk/contract/accounts/customers.ts";
import type { Command } from "./core/books.ts";
import { isLastWaiting } from "./core/periods/changes.ts";
import * as commands from "./core/periods/subscriptions.ts";
import { nextDiscount, periodsLeft } from "./core/pricing/discounts.ts";
import { itemsOf } from "./core/pricing/items.ts";
import { findCoupon } from "./pricing/coupons.ts";
import { customerSubject, execute } from "./store/execute.ts";
import { type BillingCall, type CustomerKey, ownerOf, type Selection, visibleTo } from "./store/load.ts";
import { current, readCurrent } from "./store/schedule.ts";
import { type CustomerRow, customers, type SubscriptionRow, subscriptions } from "./store/schema.ts";

function presentCoupon(row: SubscriptionRow): Subscription["coupon"] {
  const discount = nextDiscount(row);
  return discount && { ...discount, periods_left: periodsLeft(row) };
}

export function presentSubscription(row: SubscriptionRow, { customer }: { customer: CustomerRow }): Subscription {
  const { next, last_change, canceled_at } = row;
  return {
    id: row.id,
    customer_id: row.customer_id,
    status: canceled_at === null ? customer.status : "canceled",
    ...itemsOf(row),
    next,
    next_plan: next && next.plan !== row.plan ? next.plan : null,
    previous_plan: (canceled_at === null && !isLastWaiting(row) && last_change?.before.plan) || null,
    coupon: presentCoupon(row),
    trial_end: row.trial_end,
    period_start: row.period_start,
    period_end: row.period_end,
    anchor_day: row.anchor_day,
    cancel_at_period_end: row.cancel_at_period_end,
    canceled_at: timestamp(canceled_at),
    created_at: timestamp(row.created_at),
  };
}

export async function getSubscription(call: BillingCall, id: string) {
  const read = () =>
    call.db
      .select({ subscription: subscriptions, customer: customers })
      .from(subscriptions)
      .innerJoin(customers, eq(customers.id, subscriptions.customer_id))
      .where(and(eq(subscriptions.id, id), visibleTo(call, customers)));
  const row = current(found((await readCurrent(call, read, ({ customer }) => customer))[0], "subscription"));
  return presentSubscription(row.subscription, row);
}

/** The plan and the add-ons that a request names, for loading them. */
export const codesIn = ({ plan, add_ons = [] }: PlanChange) => [
  ...(plan ? [plan] : []),
  ...add_ons.map(({ code }) => code),
];

export async function subscribe(call: BillingCall, key: CustomerKey, asked: NewSubscription) {
  const coupon = asked.coupon ? await findCoupon(call, asked.coupon) : undefined;
  const subject = { ...customerSubject(call, key), plans: codesIn(asked), since: "ever" };
  return execute(call, subject, commands.subscribe(asked, coupon), presentSubscription);
}

function change(call: BillingCall, id: string, command: Command<SubscriptionRow>, more?: Partial<Selection>) {
  const subject = { thing: "subscription", customers: ownerOf(call, subscriptions, id), subscription: id, ...more };
  return execute(call, subject, command, presentSubscription);
}

export const cancelSubscription = (call: BillingCall, id: string, atPeriodEnd: boolean) =>
  change(call, id, commands.cancel(id, atPeriodEnd));

export const undoCancellation = (call: BillingCall, id: string) => change(call, id, commands.undoCancel(id));

export const changePlan = (call: BillingCall, id: string, asked: PlanChange) =>
  change(call, id, commands.changePlan(id, asked), { plans: codesIn(asked), since: "ever" });

export const undoPlanChange = (call: BillingCall, id: string) =>
  change(call, id, commands.undoChange(id), { since: "ever" });

export const setCoupon = async (call: BillingCall, id: string, code: string | null) =>
  change(call, id, commands.setCoupon(id, code === null ? null : await findCoupon(call, code)));

export const moveTrialEnd = (call: BillingCall, id: string, trialEnd: string) =>
  change(call, id, commands.moveTrialEnd(id, trialEnd));

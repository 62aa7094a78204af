import { invalidField, Problem } from "../../../platform/http/problem.ts";
import type { NewSubscription, PlanChange } from "../../../sdk/contract/accounts/customers.ts";
import { MONTHS_IN } from "../../../sdk/contract/pricing/plans.ts";
import type { CouponRow } from "../../pricing/schema.ts";
import type { Period, SubscriptionRow } from "../../store/schema.ts";
import { type Books, byId, type Command, latestSubscription, liveSubscription, newRow, today } from "../books.ts";
import { addDays, dayOfMonth, daysBetween } from "../calendar.ts";
import { planAt } from "../in-force.ts";
import { redeem } from "../pricing/discounts.ts";
import { isSame, itemsOf, mergeAddOns } from "../pricing/items.ts";
import { startUsagePeriod, takeUsage } from "../pricing/metering.ts";
import { checkOffered, type Offer, offerFor } from "../pricing/offers.ts";
import { announce, canWrite } from "../status.ts";
import { changeTo, moveTo, undoLast } from "./changes.ts";
import { end, periodOf, rateOf, startPeriod } from "./periods.ts";
import { beforeUncharged, chargedUntil, cutShort, runningRate } from "./proration.ts";

/** Further ahead than this, a paid-through date is a typing mistake. */
const MAX_PREPAID_DAYS = 3660;

const MAX_TRIAL_DAYS = 366;

export function checkPrepaid(books: Books, paid_through: string) {
  if (daysBetween(today(books), paid_through) < MAX_PREPAID_DAYS) return;
  throw invalidField("paid_through", "Must be within ten years");
}

export function checkTrialEnd(books: Books, trial_end: string) {
  if (trial_end >= today(books) && daysBetween(today(books), trial_end) <= MAX_TRIAL_DAYS) return;
  throw invalidField("trial_end", `Must be from today, ${today(books)}, to ${MAX_TRIAL_DAYS} days later`);
}

/** The days of an ended subscription that are still charged for, and so must not be billed again. */
function daysLeftOver(books: Books, offer: Offer, prepaidUntil?: string): Period | undefined {
  const ended = latestSubscription(books);
  const earlier = ended && beforeUncharged(books, ended, ended.last_change);
  const rate = earlier && runningRate(books, earlier);
  if (!earlier || !rate) return undefined;
  // A new paid-through date corrects an earlier one.
  if (prepaidUntil && rate.prepaid > 0) return undefined;
  const period_end = chargedUntil(books, earlier, rate);
  if (period_end <= today(books) || period_end < (prepaidUntil ?? "")) return undefined;
  const anchor_day = period_end === earlier.period_end ? earlier.anchor_day : dayOfMonth(period_end);
  // What is paid for covers items that cost less by the month, so those start at once.
  const [paidMonths, wantedMonths] = [MONTHS_IN[rate.interval], MONTHS_IN[offer.interval]];
  const isCovered = offer.list * paidMonths < rate.list * wantedMonths && wantedMonths <= paidMonths;
  const items = itemsOf(isCovered ? offer : rate);
  return {
    ...periodOf(earlier),
    ...items,
    period_end,
    anchor_day,
    rate: { ...cutShort(books, earlier, rate, period_end), ...items },
  };
}

/** A trial, time that was paid for elsewhere, or no days at all until the first period starts. */
function openingPeriod(books: Books, offer: Offer, asked: NewSubscription): Period {
  const { paid_through, anchor_day } = asked;
  if (paid_through) checkPrepaid(books, paid_through);
  const start = today(books);
  const prepaidDays = paid_through ? Math.max(0, daysBetween(start, paid_through) + 1) : 0;
  const isNew = !paid_through && !books.customer.subscription_id;
  const trialDays = asked.trial_days ?? (isNew ? planAt(books, offer.plan).trial_days : 0);
  const until = addDays(start, prepaidDays + trialDays);
  const leftOver = daysLeftOver(books, offer, paid_through && until);
  if (leftOver) return { ...leftOver, anchor_day: anchor_day ?? leftOver.anchor_day };
  return {
    ...itemsOf(offer),
    period_id: books.newId("per"),
    period_start: start,
    period_end: until,
    anchor_day: anchor_day ?? dayOfMonth(until),
    periods_billed: 0,
    rate: trialDays > 0 ? null : { ...rateOf(books, offer, start, until), prepaid: offer.amount },
  };
}

/** `paid_through` carries over time that was paid for elsewhere. Once it is past, billing simply starts today. */
export const subscribe = (asked: NewSubscription, coupon?: CouponRow): Command<SubscriptionRow> => ({
  action: "subscription.created",
  subject: asked.plan,
  apply(books) {
    if (liveSubscription(books)) {
      throw new Problem(409, "subscription_exists", "This customer has a subscription. Change its plan, or cancel it.");
    }
    const items = { plan: asked.plan, quantity: asked.quantity ?? 1, add_ons: mergeAddOns(asked.add_ons ?? []) };
    checkOffered(books, items);
    const period = openingPeriod(books, offerFor(books, items, { discount: null }), asked);
    const isResumed = period.period_id === latestSubscription(books)?.period_id;
    const subscription: SubscriptionRow = {
      ...newRow(books, "sub"),
      ...period,
      next: null,
      coupon: null,
      trial_end: period.rate ? null : period.period_end,
      last_change: null,
      cancel_at_period_end: asked.cancel_at_period_end ?? false,
      canceled_at: null,
    };
    books.subscriptions.push(subscription);
    books.customer.subscription_id = subscription.id;
    if (coupon) redeem(books, subscription, coupon);
    if (!isSame(period, items)) moveTo(books, subscription, items);
    if (period.period_end === today(books) && canWrite(books)) startPeriod(books, subscription);
    else if (!isResumed) startUsagePeriod(books, subscription, today(books));
    announce(books, "subscription.created");
    return subscription;
  },
});

const onSubscription = (
  action: string,
  id: string,
  change: (subscription: SubscriptionRow, books: Books) => void,
): Command<SubscriptionRow> => ({
  action,
  subject: id,
  apply(books) {
    const subscription = byId(books.subscriptions, id, "subscription");
    if (subscription.canceled_at !== null) {
      throw new Problem(409, "subscription_canceled", "This subscription has ended. Subscribe again for a new one.");
    }
    const before = JSON.stringify(subscription);
    change(subscription, books);
    const updated = subscription.canceled_at === null && JSON.stringify(subscription) !== before;
    if (updated) announce(books, "subscription.updated");
    return subscription;
  },
});

export const cancel = (id: string, atPeriodEnd: boolean) =>
  onSubscription(atPeriodEnd ? "subscription.cancel_scheduled" : "subscription.canceled", id, (subscription, books) => {
    subscription.cancel_at_period_end = atPeriodEnd;
    if (!atPeriodEnd) end(books, subscription);
  });

export const undoCancel = (id: string) =>
  onSubscription("subscription.cancel_undone", id, (subscription) => {
    subscription.cancel_at_period_end = false;
  });

export const changePlan = (id: string, change: PlanChange) =>
  onSubscription("subscription.plan_changed", id, (subscription, books) => changeTo(books, subscription, change));

export const undoChange = (id: string) =>
  onSubscription("subscription.change_undone", id, (subscription, books) => undoLast(books, subscription));

/** It counts from the next period, since the running one is invoiced already. */
export const setCoupon = (id: string, coupon: CouponRow | null) => ({
  ...onSubscription(
    coupon ? "subscription.coupon_applied" : "subscription.coupon_removed",
    id,
    (subscription, books) => {
      if (coupon) redeem(books, subscription, coupon);
      else subscription.coupon = null;
    },
  ),
  reason: coupon?.code,
});

export const moveTrialEnd = (id: string, trial_end: string) => ({
  ...onSubscription("subscription.trial_changed", id, (subscription, books) => {
    const { rate, period_end, anchor_day } = subscription;
    if (rate) throw new Problem(409, "trial_over", "This subscription is not in a trial.");
    checkTrialEnd(books, trial_end);
    if (trial_end === today(books)) takeUsage(books);
    // An anchor day that was chosen stays. The last change is forgotten, since undoing it would bring the old end back.
    const anchor = anchor_day === dayOfMonth(period_end) ? dayOfMonth(trial_end) : anchor_day;
    Object.assign(subscription, { trial_end, period_end: trial_end, anchor_day: anchor, last_change: null });
  }),
  reason: `Ends ${trial_end}`,
});

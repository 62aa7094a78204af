import type { Client } from "../../sdk/client/index.ts";
import type { Customer, Subscription } from "../../sdk/contract/accounts/customers.ts";
import type { ImportedTerms } from "../../sdk/contract/accounts/imports.ts";
import type { Invoice } from "../../sdk/contract/books/invoices.ts";
import { fallsOn } from "./anchor.ts";
import { shiftDate } from "./cells.ts";
import type { Newcomer } from "./check.ts";
import { type Difference, type Run, retrying } from "./run.ts";

/** `made` is the subscription that came with the customer, if one did. */
export async function subscribe(app: Client, { customer, trial_end }: Newcomer, made?: Subscription | null) {
  const { external_ref, plan, quantity, coupon, anchor_day, trial_days, paid_through, cancel_at_period_end } = customer;
  if (!plan) return;
  const start = { plan, quantity, coupon, anchor_day, trial_days, paid_through, cancel_at_period_end };
  const subscription = made ?? (await app.subscriptions.create(external_ref, start, retrying()));
  // The days were counted from today in UTC, which may not be today in billing's time zone.
  if (trial_end && subscription.trial_end !== trial_end) {
    await app.subscriptions.moveTrialEnd(subscription.id, { trial_end }, retrying());
  }
}

/** A subscription, and its first invoice for a period, after which renewals move its dates. */
type Held = Subscription & { first?: Invoice };

const differs = (says: string, subscription: ImportedTerms | null): Difference => ({ says, mend: { subscription } });

function compareDays({ columns, plans, today }: Run, held: Held, { customer, isTrial, trial_end }: Newcomer) {
  const { first, period_start } = held;
  const from = first?.period_start ?? held.period_end;
  const says = `it is ${held.trial_end === from ? "on trial" : "paid"} through ${shiftDate(from, -1)} here`;
  const { paid_through, plan = held.plan } = customer;
  if (trial_end) return held.trial_end === trial_end ? undefined : differs(says, { trial_end });
  if (isTrial && !held.trial_end) {
    const days = plans.find(({ code }) => code === plan)?.trial_days;
    if (days) return differs(says, { trial_end: shiftDate(today, days) });
    return !first && from > period_start ? differs(says, { paid_through: shiftDate(today, -1) }) : undefined;
  }
  if (!paid_through) return undefined;
  // One that old debt holds back has a period of no days.
  const isLate = !first && from > shiftDate(paid_through, 1) && from > period_start;
  const isNoTrial = !first && held.trial_end && (columns.status ?? columns.trial_end);
  return from <= paid_through || isLate || isNoTrial ? differs(says, { paid_through }) : undefined;
}

function compareAnchor({ columns }: Run, held: Held, { customer: { anchor_day } }: Newcomer) {
  const isChosen = !fallsOn(held.first?.period_start ?? held.period_end, held.anchor_day);
  const isOther = anchor_day ? anchor_day !== held.anchor_day : columns.anchor_day && isChosen;
  // A period that did not follow on directly has moved the day.
  const hasMoved = held.first && held.first.period_start !== held.period_start;
  return isOther && !hasMoved
    ? differs(`its billing day is ${held.anchor_day}`, { anchor_day: anchor_day ?? null })
    : undefined;
}

function compareCoupon({ columns }: Run, { coupon: has, first }: Held, { customer: { coupon } }: Newcomer) {
  const isSpent = !has && !!first?.lines.some(({ kind }) => kind === "discount");
  const isSame = isSpent ? !!coupon : has?.code.toLowerCase() === coupon?.toLowerCase();
  const says = has ? `its coupon is ${has.code}` : isSpent ? "it has had a coupon" : "it has no coupon";
  return columns.coupon && !isSame ? differs(says, { coupon: coupon ?? null }) : undefined;
}

function compareRenewal({ columns }: Run, held: Held, { customer: { cancel_at_period_end = false } }: Newcomer) {
  const isTold = columns.status ?? columns.cancel_at_period_end ?? columns.cancel_at ?? columns.auto_renew;
  const isOther = held.canceled_at ? cancel_at_period_end : held.cancel_at_period_end !== cancel_at_period_end;
  const says = held.cancel_at_period_end ? "it will not renew" : "it will renew";
  return isTold && isOther ? { says, mend: { cancel_at_period_end } } : undefined;
}

/** Where the subscription is not as the row says. An empty cell is the default, and a missing column says nothing. */
export function compareSubscription(run: Run, found: Customer, newcomer: Newcomer, invoices: Invoice[]) {
  const { columns } = run;
  const { subscription } = found;
  if (!subscription || newcomer.isUnlisted) return [];
  const { id, canceled_at } = subscription;
  if (newcomer.status === "ended") {
    return canceled_at ? [] : [differs("it has a subscription, though its row says that has ended", null)];
  }
  const { plan, quantity = 1, cancel_at_period_end } = newcomer.customer;
  const cancelled = "its subscription is cancelled";
  if (canceled_at && !(columns.status ?? columns.active ?? columns.canceled)) return plan ? [{ says: cancelled }] : [];
  const [first] = invoices
    .filter(({ subscription_id, period_start }) => subscription_id === id && period_start)
    .sort((a, b) => a.number - b.number);
  const held = { ...subscription, first };
  const hasRunOut = held.cancel_at_period_end && cancel_at_period_end;
  const inTerms = [
    canceled_at && !hasRunOut && differs(cancelled, {}),
    plan && plan !== held.plan && differs(`its plan is ${held.plan}`, { plan }),
    columns.quantity && quantity !== held.quantity && differs(`its quantity is ${held.quantity}`, { quantity }),
    ...[compareDays, compareAnchor, compareCoupon].map((compare) => compare(run, held, newcomer)),
  ].filter((each) => !!each);
  return canceled_at && inTerms.length === 0 ? [] : [...inTerms, compareRenewal(run, held, newcomer)];
}

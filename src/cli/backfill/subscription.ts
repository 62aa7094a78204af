import type { Client } from "../../sdk/client/index.ts";
import type { Customer, Subscription } from "../../sdk/contract/accounts/customers.ts";
import type { ImportCorrection, ImportedTerms } from "../../sdk/contract/accounts/imports.ts";
import type { Invoice } from "../../sdk/contract/books/invoices.ts";
import { fallsOn } from "./anchor.ts";
import { shiftDate } from "./cells.ts";
import type { Newcomer } from "./check.ts";
import { contrast, type Difference, type Run, retrying } from "./run.ts";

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

/** A subscription, with its first invoice for a period and its first unpaid day, which renewals do not move. */
type Held = Subscription & { first?: Invoice; from: string };

/** The days that the row gives, where they are not the subscription's. */
function otherDays({ columns, plans, today }: Run, held: Held, { customer, isTrial, trial_end }: Newcomer) {
  const { first, period_start, from } = held;
  const { paid_through, plan = held.plan } = customer;
  if (trial_end) return held.trial_end === trial_end ? undefined : { trial_end };
  if (isTrial && !held.trial_end) {
    const days = plans.find(({ code }) => code === plan)?.trial_days;
    if (days) return { trial_end: shiftDate(today, days) };
    return !first && from > period_start ? { paid_through: shiftDate(today, -1) } : undefined;
  }
  if (!paid_through) return undefined;
  // One that old debt holds back has a period of no days.
  const isLate = !first && from > shiftDate(paid_through, 1) && from > period_start;
  const isNoTrial = !first && held.trial_end && (columns.status ?? columns.trial_end);
  return from <= paid_through || isLate || isNoTrial ? { paid_through } : undefined;
}

const spellDays = ({ trial_end, paid_through }: ImportedTerms) =>
  trial_end ? `on trial through ${shiftDate(trial_end, -1)}` : `paid through ${paid_through}`;

function compareDays({ from, trial_end }: Held, days?: ImportedTerms) {
  const here = trial_end === from ? { trial_end } : { paid_through: shiftDate(from, -1) };
  return days && `it is ${spellDays(here)}, and by its row ${spellDays(days)}`;
}

/** One that was invoiced as it came over, give or take a time zone, was never taken to be paid for a day. */
function daysNotBilled(
  { first, from, created_at }: Held,
  { customer: { paid_through } }: Newcomer,
): Difference | undefined {
  const wasPrepaid = first && from > shiftDate(created_at.slice(0, 10), 1);
  if (!wasPrepaid || !paid_through || from <= shiftDate(paid_through, 1)) return undefined;
  return {
    says: `its billing began on ${from}, and no earlier day is billed, though its row is paid only through ${paid_through}`,
  };
}

function compareAnchor({ columns }: Run, held: Held, { customer: { anchor_day } }: Newcomer) {
  const isOther = anchor_day
    ? anchor_day !== held.anchor_day
    : columns.anchor_day && !fallsOn(held.from, held.anchor_day);
  // A period that did not follow on directly has moved the day.
  const hasMoved = held.first && held.from !== held.period_start;
  return isOther && !hasMoved && contrast("billing day", held.anchor_day, anchor_day ?? "that of its first unpaid day");
}

function compareCoupon({ columns }: Run, { coupon: running, first }: Held, { customer: { coupon } }: Newcomer) {
  // A coupon that is spent shows only in its invoice's line, and on a free plan not at all.
  const spent = first?.lines.find(({ kind }) => kind === "discount")?.description.split(" ")[1];
  const has = running?.code ?? spent;
  const isSame = has?.toLowerCase() === coupon?.toLowerCase() || (!has && first?.total === 0);
  return columns.coupon && !isSame && contrast("coupon", has, coupon);
}

/** `renewsOn` is given where the subscription's dates stay as they are, and a row's `cancel_at` is held against it. */
const isToEnd = ({ customer, endsLater }: Newcomer, renewsOn?: string) =>
  !!customer.cancel_at_period_end || (!!endsLater && !!renewsOn && endsLater <= renewsOn);

function compareRenewal({ columns, lacks }: Run, held: Held, { endsLater }: Newcomer, ends: boolean) {
  const isTold = columns.status ?? columns.cancel_at_period_end ?? columns.cancel_at ?? columns.auto_renew;
  const says = ends ? "it will renew, and by its row will not" : "it will not renew, and by its row will";
  return [
    isTold && ends !== held.cancel_at_period_end && { says, mend: { cancel_at_period_end: ends } },
    endsLater &&
      !ends &&
      lacks.includes("paid_through") && { says: `it renews before ${endsLater}, so cancel it in its last period` },
  ];
}

/** Where the subscription is not as the row says. An empty cell is the default, and a missing column says nothing. */
export function compareSubscription(run: Run, found: Customer, newcomer: Newcomer, invoices: Invoice[]) {
  const { columns } = run;
  const { subscription } = found;
  if (!subscription || newcomer.isUnlisted) return [];
  const { id, canceled_at } = subscription;
  if (newcomer.status === "ended") {
    return canceled_at
      ? []
      : [{ says: "it has a subscription, which by its row has ended", mend: { subscription: null } }];
  }
  const [first] = invoices
    .filter(({ subscription_id, period_start }) => subscription_id === id && period_start)
    .sort((a, b) => a.number - b.number);
  const held = { ...subscription, first, from: first?.period_start ?? subscription.period_end };
  const { plan, quantity = 1, coupon = null, anchor_day } = newcomer.customer;
  const days = otherDays(run, held, newcomer);
  const otherCoupon = compareCoupon(run, held, newcomer);
  const faults = [
    plan && plan !== held.plan && contrast("plan", held.plan, plan),
    columns.quantity && quantity !== held.quantity && contrast("quantity", held.quantity, quantity),
    compareDays(held, days),
    compareAnchor(run, held, newcomer),
    otherCoupon,
  ].filter(Boolean);
  // All that the row gives, since what looks right may not be once the first invoice is voided or the days move.
  const terms = {
    plan,
    quantity: columns.quantity ? quantity : undefined,
    coupon: columns.coupon ? coupon : undefined,
    anchor_day: anchor_day ?? (columns.anchor_day ? null : undefined),
    ...days,
  };
  const restated = (says: unknown[], more?: ImportCorrection): Difference => ({
    says: says.join("; "),
    mend: { subscription: terms, ...more },
    redeems: (otherCoupon && coupon) || undefined,
  });
  const ends = isToEnd(newcomer, days ? undefined : held.period_end);
  if (!canceled_at) {
    const inTerms = faults.length > 0 ? restated(faults) : daysNotBilled(held, newcomer);
    return [inTerms, ...compareRenewal(run, held, newcomer, ends)];
  }

  if (!(columns.status ?? columns.active ?? columns.canceled)) {
    const says = "its subscription has ended, and the file has no column for its status";
    return plan || faults.length > 0 ? [{ says }] : [];
  }
  const hasRunOut = held.cancel_at_period_end && ends && !days;
  return hasRunOut
    ? []
    : [restated(["its subscription has ended, and by its row has not", ...faults], { cancel_at_period_end: ends })];
}

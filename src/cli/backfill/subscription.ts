import type { Client } from "../../sdk/client/index.ts";
import type { Customer, Subscription } from "../../sdk/contract/accounts/customers.ts";
import type { ImportedTerms } from "../../sdk/contract/accounts/imports.ts";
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

const differs = (says: string, subscription: ImportedTerms | null): Difference => ({ says, mend: { subscription } });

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
  return days && differs(`it is ${spellDays(here)}, and by its row ${spellDays(days)}`, days);
}

function compareAnchor({ columns }: Run, held: Held, { customer: { anchor_day } }: Newcomer) {
  const isOther = anchor_day
    ? anchor_day !== held.anchor_day
    : columns.anchor_day && !fallsOn(held.from, held.anchor_day);
  // A period that did not follow on directly has moved the day.
  const hasMoved = held.first && held.from !== held.period_start;
  const says = contrast("billing day", held.anchor_day, anchor_day ?? "that of its first unpaid day");
  return isOther && !hasMoved && differs(says, { anchor_day: anchor_day ?? null });
}

function compareCoupon({ columns }: Run, { coupon: has, first }: Held, { customer: { coupon } }: Newcomer) {
  const isSpent = !has && !!first?.lines.some(({ kind }) => kind === "discount");
  const isSame = isSpent ? !!coupon : has?.code.toLowerCase() === coupon?.toLowerCase();
  const says = contrast("coupon", isSpent ? "spent" : has?.code, coupon);
  return columns.coupon && !isSame && differs(says, { coupon: coupon ?? null });
}

/** `renewsOn` is given where the subscription's dates stay as they are, and a row's `cancel_at` is held against it. */
function compareRenewal({ columns, lacks }: Run, held: Held, { customer, endsLater }: Newcomer, renewsOn?: string) {
  const isLast = !!endsLater && !!renewsOn && endsLater <= renewsOn;
  const ends = isLast || !!customer.cancel_at_period_end;
  const isTold = columns.status ?? columns.cancel_at_period_end ?? columns.cancel_at ?? columns.auto_renew;
  const says = ends ? "it will renew, and by its row will not" : "it will not renew, and by its row will";
  return [
    isTold &&
      ends !== (held.cancel_at_period_end && !held.canceled_at) && { says, mend: { cancel_at_period_end: ends } },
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
    return canceled_at ? [] : [differs("it has a subscription, which by its row has ended", null)];
  }
  const [first] = invoices
    .filter(({ subscription_id, period_start }) => subscription_id === id && period_start)
    .sort((a, b) => a.number - b.number);
  const held = { ...subscription, first, from: first?.period_start ?? subscription.period_end };
  const { plan, quantity = 1, cancel_at_period_end } = newcomer.customer;
  const days = otherDays(run, held, newcomer);
  const inTerms = [
    plan && plan !== held.plan && differs(contrast("plan", held.plan, plan), { plan }),
    columns.quantity &&
      quantity !== held.quantity &&
      differs(contrast("quantity", held.quantity, quantity), { quantity }),
    compareDays(held, days),
    compareAnchor(run, held, newcomer),
    compareCoupon(run, held, newcomer),
  ].filter((each) => !!each);
  const inRenewal = compareRenewal(run, held, newcomer, days ? undefined : held.period_end);
  if (!canceled_at) return [...inTerms, ...inRenewal];

  if (!(columns.status ?? columns.active ?? columns.canceled)) {
    const says = "its subscription has ended, and the file has no column for its status";
    return plan || inTerms.length > 0 ? [{ says }] : [];
  }
  const hasRunOut = held.cancel_at_period_end && cancel_at_period_end && !days;
  return hasRunOut ? [] : [differs("its subscription has ended, and by its row has not", {}), ...inTerms, ...inRenewal];
}

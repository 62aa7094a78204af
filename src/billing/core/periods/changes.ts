import { Problem } from "../../../platform/http/problem.ts";
import type { Items, PlanChange } from "../../../sdk/contract/accounts/customers.ts";
import type { InvoiceRow } from "../../store/ledger-schema.ts";
import type { LastChange, SubscriptionRow } from "../../store/schema.ts";
import { type Books, liveSubscription, putOnNextInvoice, today } from "../books.ts";
import { earliest, isOnDay } from "../calendar.ts";
import { planAt } from "../in-force.ts";
import { voidWithFines } from "../money/corrections.ts";
import { isCancelled } from "../money/ledger.ts";
import { atLeast, isSame, itemsOf, mergeAddOns } from "../pricing/items.ts";
import { restartCount, resumeCount } from "../pricing/metering.ts";
import { checkOffered } from "../pricing/offers.ts";
import { asPriced } from "../pricing/tax.ts";
import { canWrite } from "../status.ts";
import { bill, billArrears, periodOf, startPeriod, takeWaiting } from "./periods.ts";
import { invoiceOf, isBilled, quoteUpgrade, runningRate } from "./proration.ts";
import { adjustRecharges } from "./recharges.ts";

type Quote = ReturnType<typeof quoteUpgrade>;

/** Bills an upgrade from the first day on which the customer can write on it, which is mostly the day that they ask. */
export function priceUpgrade(books: Books, quoted?: Quote) {
  const subscription = liveSubscription(books);
  const rate = subscription && runningRate(books, subscription);
  if (!subscription || !rate || isSame(rate, subscription) || !canWrite(books)) return;
  // More can cost less, by volume or because the price fell while the upgrade waited. Then the days left cost no more.
  const free = { period: { rate: { ...rate, ...itemsOf(subscription) } }, charge: undefined };
  const { period, charge } = quoted ?? quoteUpgrade(books, subscription, rate, subscription) ?? free;
  const startsPeriod = "period_id" in period;
  // Apart from the upgrade's invoice, so that undoing the upgrade does not void them.
  if (startsPeriod) billArrears(books, subscription, takeWaiting(books));
  Object.assign(subscription, period);
  const counted = startsPeriod ? restartCount(books, subscription) : undefined;
  const invoice = charge && bill(books, subscription, charge);
  if (invoice && subscription.last_change) Object.assign(subscription.last_change, { invoice_id: invoice.id, counted });
}

/**
 * As much of `wanted` as takes effect today. On the plan that is paid for, that is whatever it has more of. Another plan
 * comes whole or waits whole. In a trial, or suspended past the period's end, no paid day is running, and all is free.
 */
function grantedNow(books: Books, subscription: SubscriptionRow, wanted: Items): { items: Items; quote?: Quote } {
  const rate = runningRate(books, subscription);
  if (!rate || isSame(wanted, subscription)) return { items: wanted };
  if (wanted.plan === rate.plan) return { items: isBilled(books, subscription, rate) ? atLeast(rate, wanted) : wanted };
  const quote = quoteUpgrade(books, subscription, rate, wanted);
  return { items: quote ? wanted : itemsOf(subscription), quote };
}

/** The subscription gets what it can of `wanted` today, and renews with `later`. */
export function moveTo(books: Books, subscription: SubscriptionRow, wanted: Items, later = wanted) {
  const { items, quote } = grantedNow(books, subscription, wanted);
  const before = { ...periodOf(subscription), next: subscription.next };
  const next = isSame(items, later) ? null : later;
  subscription.next = next;
  if (isSame(items, subscription)) return;
  const last = subscription.last_change;
  // Whoever is past the end of their period has been blocked since it ended.
  const since = canWrite(books) ? [] : [{ from: earliest(today(books), subscription.period_end), until: null }];
  const earlier = last?.invoice_id ? last : (last?.earlier ?? null);
  subscription.last_change = { before, next, invoice_id: null, earlier, blocked: last?.blocked ?? since };
  Object.assign(subscription, items);
  priceUpgrade(books, quote);
}

/** The first day from `day` on which the customer could write, or null if there has been none. */
const firstWritable = ({ blocked }: LastChange, day: string) =>
  blocked.reduce<string | null>(
    (first, { from, until }) => (first && from <= first && (!until || first < until) ? until : first),
    day,
  );

function revert(books: Books, subscription: SubscriptionRow, change: LastChange) {
  const invoice = invoiceOf(books, change);
  if (invoice) {
    if (!isCancelled(invoice)) voidWithFines(books, invoice, "The change of plan was undone.");
    invoice.withdrawn = invoice.total;
    adjustRecharges(books);
  }
  Object.assign(subscription, change.before, {
    last_change: change.earlier && { ...change.earlier, blocked: change.blocked },
  });
  if (subscription.coupon) subscription.coupon.after = Math.min(subscription.coupon.after, subscription.periods_billed);
  if (change.counted && today(books) < subscription.period_end) resumeCount(books, change.counted);
  // A year that is undone may have swallowed renewals of the month.
  let start = firstWritable(change, subscription.period_end);
  while (start && start <= today(books)) {
    startPeriod(books, subscription, start);
    start = firstWritable(change, subscription.period_end);
  }
}

/** `items` with a change. A quantity carries over to a plan that counts the same unit. */
function changed(books: Books, items: Items, { plan = items.plan, quantity, add_ons = [] }: PlanChange): Items {
  const carried = planAt(books, plan).unit === planAt(books, items.plan).unit ? items.quantity : 1;
  return { plan, quantity: quantity ?? carried, add_ons: mergeAddOns(items.add_ons, add_ons) };
}

/** A change first undoes those whose invoices were cancelled. */
function revertCancelled(books: Books, subscription: SubscriptionRow, change: PlanChange) {
  for (let last = subscription.last_change; last; last = subscription.last_change) {
    const invoice = invoiceOf(books, last);
    if (!invoice || !isCancelled(invoice) || isSame(changed(books, subscription, change), subscription)) return;
    revert(books, subscription, last);
  }
}

/**
 * What the change does not name stays as it is, now and for the renewal. Naming another plan than the one that waits
 * calls that one off.
 */
export function changeTo(books: Books, subscription: SubscriptionRow, change: PlanChange) {
  revertCancelled(books, subscription, change);
  const { next } = subscription;
  const wanted = changed(books, subscription, change);
  const own = planAt(books, subscription.plan);
  const staysWaiting = next && [subscription.plan, change.plan ?? next.plan].includes(next.plan);
  // A number of seats says nothing of a plan that waits and counts something else.
  const isOtherUnit = next && !change.plan && planAt(books, next.plan).unit !== own.unit;
  const later = staysWaiting ? changed(books, next, isOtherUnit ? { add_ons: change.add_ons } : change) : wanted;
  const held = change.plan || !next ? [subscription] : [subscription, next];
  checkOffered(books, wanted, held);
  if (staysWaiting) checkOffered(books, later, held);
  // Another interval ends the period that a reduction waits for.
  const endsPeriod = planAt(books, wanted.plan).interval !== own.interval;
  moveTo(books, subscription, endsPeriod ? later : wanted, later);
}

/** Whether the last thing asked for is a downgrade or a reduction that waits, as against the last change made. */
export const isLastWaiting = ({ next, last_change }: SubscriptionRow) =>
  next !== null && !isSame(next, last_change?.next);

export function undoLast(books: Books, subscription: SubscriptionRow) {
  const { last_change } = subscription;
  if (isLastWaiting(subscription)) subscription.next = last_change?.next ?? null;
  else if (last_change) revert(books, subscription, last_change);
  else throw new Problem(409, "nothing_to_undo", "No change of plan since the last renewal is left to undo.");
}

/** Voids an invoice for a period that should not have started. Its usage and its charges wait for the next. */
export function withdraw(books: Books, invoice: InvoiceRow, reason: string) {
  voidWithFines(books, invoice, reason);
  invoice.withdrawn = invoice.total;
  for (const line of asPriced(invoice.lines)) {
    if (line.kind === "usage" || line.kind === "charge") putOnNextInvoice(books, line);
  }
}

/**
 * A payment that ended a suspension and is reversed the same day was a slip of the hand. What was billed because of it
 * is voided, and the plan that the customer has chosen, their usage and their charges wait for the real payment.
 */
export function withdrawResumption(books: Books) {
  const subscription = liveSubscription(books);
  const day = today(books);
  const billed = books.invoices.filter(
    (invoice) =>
      invoice.subscription_id === subscription?.id &&
      invoice.period_start === day &&
      !invoice.recharge_for &&
      !isCancelled(invoice),
  );
  const [first] = billed;
  if (!subscription || !first || first.owed_from <= day || canWrite(books)) return;
  const { last_change } = subscription;
  const items = itemsOf(subscription);
  const wasBilled = (change: LastChange) => billed.some((invoice) => invoice === invoiceOf(books, change));
  for (let change = last_change; change && wasBilled(change); change = change.earlier) {
    const blocked = last_change?.blocked ?? [];
    Object.assign(subscription, periodOf(change.before), {
      ...items,
      last_change: { ...change, invoice_id: null, blocked },
    });
  }
  for (const invoice of billed) withdraw(books, invoice, "The payment that ended the suspension was reversed.");
  adjustRecharges(books);
  // With no unused time in it, the first invoice started a period.
  if (first.given_back) return;
  if (isOnDay(day, subscription.anchor_day)) subscription.periods_billed--;
  Object.assign(subscription, { period_end: day, last_change: null });
}

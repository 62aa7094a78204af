import { Problem } from "../../platform/http/problem.ts";
import type { ImportCorrection, ImportedTerms } from "../../sdk/contract/accounts/imports.ts";
import type { CouponRow } from "../pricing/schema.ts";
import type { InvoiceRow } from "../store/ledger-schema.ts";
import type { SubscriptionRow } from "../store/schema.ts";
import { type Books, type Command, latestSubscription, liveSubscription, newRow, openBooks, today } from "./books.ts";
import { addDays, dayOfMonth, earliest, isOnDay, latest } from "./calendar.ts";
import { changeDetails } from "./customers.ts";
import { replaceOpening } from "./money/opening.ts";
import { withdraw } from "./periods/changes.ts";
import { end, periodOf, rateOf, startPeriod } from "./periods/periods.ts";
import { cancel, checkPrepaid, checkTrialEnd, undoCancel } from "./periods/subscriptions.ts";
import { redeem } from "./pricing/discounts.ts";
import { openUsagePeriod, startUsagePeriod } from "./pricing/metering.ts";
import { checkOffered, offerFor } from "./pricing/offers.ts";
import { announce } from "./status.ts";

// An import is corrected in one commit, so that nobody is cancelled, fined or billed for a state in between.

const REASON = "An import was corrected";

/** Credit that an import brought does not count: a void gives it back. */
function isPaidToward({ shares, payments }: Books, { id, credited, written_off }: InvoiceRow) {
  const isBrought = (paymentId: string) => payments.some((it) => it.id === paymentId && it.kind === "opening");
  const paid = shares.some((it) => it.invoice_id === id && it.amount > 0 && !isBrought(it.payment_id));
  return paid || credited + written_off > 0;
}

/** Voids the one invoice for a period, if there is one, and gives its first day. */
function takeBackInvoice(books: Books, subscription: SubscriptionRow): string | undefined {
  const [invoice, second] = books.invoices.filter(({ period_id, status }) => period_id && status !== "void");
  if (!invoice?.period_start) return undefined;
  const isFirst = !second && !invoice.given_back && invoice.period_id === subscription.period_id;
  if (!isFirst || isPaidToward(books, invoice)) {
    throw new Problem(409, "already_billed", "This customer has been billed here. Change their subscription instead.");
  }
  withdraw(books, invoice, REASON);
  if (isOnDay(invoice.period_start, subscription.anchor_day)) subscription.periods_billed--;
  const { coupon, periods_billed } = subscription;
  if (coupon) coupon.after = Math.min(coupon.after, periods_billed);
  return invoice.period_start;
}

/** A subscription that has ended or has invoices stays as history, and a copy carries on. */
function carriedOn(books: Books, held: SubscriptionRow): SubscriptionRow {
  if (held.canceled_at === null && !books.invoices.some((it) => it.subscription_id === held.id)) return held;
  const { trial_end, next, coupon, canceled_at } = held;
  const copy: SubscriptionRow = {
    ...newRow(books, "sub"),
    ...structuredClone({ ...periodOf(held), trial_end, next, coupon }),
    last_change: null,
    cancel_at_period_end: canceled_at === null && held.cancel_at_period_end,
    canceled_at: null,
  };
  Object.assign(held, { canceled_at: canceled_at ?? books.customer.as_of, trial_end: null, next: null });
  books.subscriptions.push(copy);
  books.customer.subscription_id = copy.id;
  return copy;
}

/** No past day is billed, but those of the invoice that is taken back. */
function datesFor(books: Books, held: SubscriptionRow, terms: ImportedTerms, billedFrom?: string) {
  const { paid_through, trial_end } = terms;
  if (paid_through) checkPrepaid(books, paid_through);
  if (trial_end) checkTrialEnd(books, trial_end);
  const before = billedFrom ?? held.period_end;
  const until = latest(trial_end ?? (paid_through ? addDays(paid_through, 1) : before), billedFrom ?? today(books));
  const isTrial = trial_end !== undefined || (!paid_through && held.trial_end === before);
  const keepsAnchor = isOnDay(until, held.anchor_day) || !isOnDay(before, held.anchor_day);
  const { anchor_day = keepsAnchor ? held.anchor_day : null } = terms;
  return {
    period_start: earliest(held.period_start, until),
    period_end: until,
    trial_end: isTrial ? until : null,
    anchor_day: anchor_day ?? dayOfMonth(until),
  };
}

function restate(books: Books, held: SubscriptionRow, terms: ImportedTerms, coupon?: CouponRow) {
  const billedFrom = takeBackInvoice(books, held);
  const items = { plan: terms.plan ?? held.plan, quantity: terms.quantity ?? held.quantity, add_ons: held.add_ons };
  checkOffered(books, items, [held]);
  const dates = datesFor(books, held, terms, billedFrom);
  const offer = offerFor(books, items, { discount: null });
  const prepaid = { ...rateOf(books, offer, dates.period_start, dates.period_end), prepaid: offer.amount };
  const subscription = carriedOn(books, held);
  Object.assign(subscription, items, dates, {
    period_id: books.newId("per"),
    rate: dates.trial_end ? null : prepaid,
    last_change: null,
  });
  if (terms.plan || terms.quantity) subscription.next = null;
  if (terms.coupon === null) subscription.coupon = null;
  if (coupon) redeem(books, subscription, coupon);
  startUsagePeriod(books, subscription, openUsagePeriod(books)?.from ?? today(books));
  if (billedFrom && dates.period_end <= today(books)) startPeriod(books, subscription, dates.period_end);
  announce(books, subscription === held ? "subscription.updated" : "subscription.created");
}

function correctSubscription(books: Books, terms: ImportedTerms | null, coupon?: CouponRow) {
  const held = latestSubscription(books);
  if (!held) throw new Problem(409, "no_subscription", "This customer has no subscription to correct.");
  if (terms) return restate(books, held, terms, coupon);
  takeBackInvoice(books, held);
  if (held.canceled_at === null) end(books, held);
}

/** It needs the account's whole history, and gives the books as they were before. */
export const correctImport = (correction: ImportCorrection, coupon?: CouponRow): Command<Books> => ({
  action: "customer.import_corrected",
  subject: Object.keys(correction).join(", "),
  apply(books) {
    const before = openBooks(books, books);
    const { details, subscription, cancel_at_period_end, balance } = correction;
    if (details) changeDetails(details).apply(books);
    if (subscription !== undefined) correctSubscription(books, subscription, coupon);
    const live = liveSubscription(books);
    if (live && cancel_at_period_end !== undefined) {
      (cancel_at_period_end ? cancel(live.id, true) : undoCancel(live.id)).apply(books);
    }
    if (balance) replaceOpening(books, balance, REASON);
    return before;
  },
});

import { Problem } from "../../platform/http/problem.ts";
import type { Items } from "../../sdk/contract/accounts/customers.ts";
import type { ImportCorrection, ImportedTerms } from "../../sdk/contract/accounts/imports.ts";
import type { CouponRow } from "../pricing/schema.ts";
import type { InvoiceRow } from "../store/ledger-schema.ts";
import type { SubscriptionRow } from "../store/schema.ts";
import { type Books, type Command, latestSubscription, liveSubscription, newRow, openBooks, today } from "./books.ts";
import { addDays, dayOfMonth, earliest, isOnDay, latest } from "./calendar.ts";
import { changeDetails } from "./customers.ts";
import { replaceOpening } from "./money/opening.ts";
import { withdraw } from "./periods/changes.ts";
import { periodOf, rateOf, startPeriod } from "./periods/periods.ts";
import { cancel, checkPrepaid, checkTrialEnd, undoCancel } from "./periods/subscriptions.ts";
import { redeem } from "./pricing/discounts.ts";
import { isSame } from "./pricing/items.ts";
import { openUsagePeriod, startUsagePeriod } from "./pricing/metering.ts";
import { checkOffered, offerFor } from "./pricing/offers.ts";
import { announce, canWrite } from "./status.ts";

// An import is corrected in one commit, so that nobody is cancelled, fined or billed for a state in between.

const REASON = "An import was corrected";

/** Why it is too late to take an invoice back. Credit that an import brought does not count: a void returns it. */
function obstacle(
  { shares, payments }: Books,
  subscription: SubscriptionRow,
  invoice: InvoiceRow,
  second?: InvoiceRow,
) {
  if (second || invoice.period_id !== subscription.period_id) return "has been billed for more than one period";
  if (invoice.given_back) return "has been billed for an upgrade";
  if (invoice.credited + invoice.written_off > 0) return "has a credit note or a write-off on its invoice";
  const isBrought = (id: string) => payments.some((it) => it.id === id && it.kind === "opening");
  const isPaid = shares.some((it) => it.invoice_id === invoice.id && it.amount > 0 && !isBrought(it.payment_id));
  return isPaid ? "has paid toward its invoice" : undefined;
}

/** Voids the one invoice for a period, if there is one, and gives it. */
function takeBackInvoice(books: Books, subscription: SubscriptionRow): InvoiceRow | undefined {
  const [invoice, second] = books.invoices.filter(({ period_id, status }) => period_id && status !== "void");
  if (!invoice?.period_start) return undefined;
  const why = obstacle(books, subscription, invoice, second);
  if (why) throw new Problem(409, "already_billed", `The account ${why}, so change its subscription in the console.`);
  withdraw(books, invoice, REASON);
  if (isOnDay(invoice.period_start, subscription.anchor_day)) subscription.periods_billed--;
  const { coupon, periods_billed } = subscription;
  if (coupon) coupon.after = Math.min(coupon.after, periods_billed);
  return invoice;
}

/** The invoice that a correction voided as it ended the subscription. */
const takenBackBefore = ({ invoices }: Books, { period_id }: SubscriptionRow) =>
  invoices.find(
    (it) => it.period_id === period_id && it.status === "void" && it.withdrawn === it.total && !it.given_back,
  );

/** A subscription that has ended or has invoices stays as history, and a copy carries on. */
function carriedOn(books: Books, held: SubscriptionRow): SubscriptionRow {
  if (held.canceled_at === null && !books.invoices.some((it) => it.subscription_id === held.id)) return held;
  const { trial_end, coupon, canceled_at } = held;
  const copy: SubscriptionRow = {
    ...newRow(books, "sub"),
    ...structuredClone({ ...periodOf(held), trial_end, coupon }),
    next: null,
    last_change: null,
    cancel_at_period_end: canceled_at === null && held.cancel_at_period_end,
    canceled_at: null,
  };
  Object.assign(held, { canceled_at: canceled_at ?? books.customer.as_of, trial_end: null, next: null });
  books.subscriptions.push(copy);
  books.customer.subscription_id = copy.id;
  return copy;
}

/** No past day is billed but in place of a voided invoice, and once its period is over only for the very same days. */
function firstUnpaidDay(books: Books, held: SubscriptionRow, wanted: string, voided?: InvoiceRow) {
  const from = latest(wanted, voided?.period_start ?? today(books));
  const isRunning = today(books) < held.period_end;
  const isRepeat = from === voided?.period_start && held.canceled_at === null;
  return isRunning || isRepeat ? from : latest(from, today(books));
}

function datesFor(books: Books, held: SubscriptionRow, terms: ImportedTerms, voided?: InvoiceRow) {
  const { paid_through, trial_end } = terms;
  if (paid_through) checkPrepaid(books, paid_through);
  if (trial_end) checkTrialEnd(books, trial_end);
  const before = voided?.period_start ?? held.period_end;
  const until = firstUnpaidDay(books, held, trial_end ?? (paid_through ? addDays(paid_through, 1) : before), voided);
  const keptTrialEnd = held.trial_end === before ? until : held.trial_end;
  const keepsAnchor = isOnDay(until, held.anchor_day) || !isOnDay(before, held.anchor_day);
  const { anchor_day = keepsAnchor ? held.anchor_day : null } = terms;
  return {
    period_start: earliest(held.period_start, until),
    period_end: until,
    trial_end: trial_end ?? (paid_through ? null : keptTrialEnd),
    anchor_day: anchor_day ?? dayOfMonth(until),
  };
}

function restate(books: Books, held: SubscriptionRow, terms: ImportedTerms, coupon?: CouponRow) {
  const voided = takeBackInvoice(books, held) ?? takenBackBefore(books, held);
  const corrected = ({ plan, quantity, add_ons }: Items) => ({
    plan: terms.plan ?? plan,
    quantity: terms.quantity ?? quantity,
    add_ons,
  });
  const [items, next] = [corrected(held), corrected(held.next ?? held)];
  checkOffered(books, items, [held]);
  const dates = datesFor(books, held, terms, voided);
  const offer = offerFor(books, items, { discount: null });
  const prepaid = { ...rateOf(books, offer, dates.period_start, dates.period_end), prepaid: offer.amount };
  const subscription = carriedOn(books, held);
  Object.assign(subscription, items, dates, {
    period_id: books.newId("per"),
    rate: dates.trial_end === dates.period_end ? null : prepaid,
    next: null,
    last_change: null,
  });
  if (terms.coupon === null) subscription.coupon = null;
  if (coupon) redeem(books, subscription, coupon);
  startUsagePeriod(books, subscription, openUsagePeriod(books)?.from ?? today(books));
  const isDue = dates.period_end <= today(books) && (voided || (terms.paid_through && canWrite(books)));
  if (isDue) startPeriod(books, subscription, dates.period_end);
  if (!isSame(next, items)) subscription.next = next;
  announce(books, subscription === held ? "subscription.updated" : "subscription.created");
}

function correctSubscription(books: Books, terms: ImportedTerms | null, coupon?: CouponRow) {
  const held = latestSubscription(books);
  if (!held) throw new Problem(409, "no_subscription", "This customer has no subscription to correct.");
  if (terms) return restate(books, held, terms, coupon);
  takeBackInvoice(books, held);
  if (held.canceled_at === null) cancel(held.id, false).apply(books);
}

/** What the audit trail's changed fields do not show. */
function reasonFor({ subscription }: ImportCorrection) {
  if (subscription === null) return "The subscription has ended";
  return subscription?.paid_through && `Paid through ${subscription.paid_through}`;
}

/** It needs the account's whole history, and gives the books as they were before. */
export const correctImport = (correction: ImportCorrection, coupon?: CouponRow): Command<Books> => ({
  action: "customer.import_corrected",
  subject: Object.keys(correction).join(", "),
  reason: reasonFor(correction),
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

import type { InvoiceLine } from "../../../sdk/contract/books/invoices.ts";
import type { Discount } from "../../../sdk/contract/pricing/coupons.ts";
import type { InvoiceRow } from "../../store/ledger-schema.ts";
import type { Period, Rate, SubscriptionRow } from "../../store/schema.ts";
import { sum } from "../arithmetic.ts";
import { type Books, latestSubscription, liveSubscription, today } from "../books.ts";
import { addDays, addPeriods, dayOfMonth, isOnDay, nextOnDay, startOf } from "../calendar.ts";
import { owedFrom } from "../money/allocation.ts";
import { issueInvoice } from "../money/documents.ts";
import { discounted, nextDiscount } from "../pricing/discounts.ts";
import { itemsOf } from "../pricing/items.ts";
import { startUsagePeriod, takeUsage } from "../pricing/metering.ts";
import { type Offer, offerFor } from "../pricing/offers.ts";
import { asTaxedFor, type PricedLine, withTax } from "../pricing/tax.ts";
import { announce, canWrite, endTemporaryAccess } from "../status.ts";
import { forDaysLeft } from "./days-left.ts";

export const span = (start: string, end: string) => `${start} to ${addDays(end, -1)}`;

export function rateOf({ customer }: Books, { lines: _lines, ...offer }: Offer, from: string, until: string): Rate {
  return { ...offer, tax_percent: customer.tax_exempt ? 0 : offer.tax_percent, prepaid: 0, from, until };
}

export function periodOf(period: Period): Period {
  const { period_id, period_start, period_end, anchor_day, periods_billed, rate } = period;
  return { ...itemsOf(period), period_id, period_start, period_end, anchor_day, periods_billed, rate };
}

/**
 * A period from `start`, with its lines and its discount. Only one that follows on directly keeps the anchor day, and
 * where it starts on another day it runs only to the anchor, for a share of the price, and uses up no coupon.
 */
export function periodFrom(books: Books, subscription: SubscriptionRow, offer: Offer, start: string) {
  const anchor_day = start === subscription.period_end ? subscription.anchor_day : dayOfMonth(start);
  const isWhole = isOnDay(start, anchor_day);
  const end = isWhole ? addPeriods(start, offer.interval, anchor_day) : nextOnDay(start, anchor_day);
  const period: Period = {
    ...itemsOf(offer),
    period_id: books.newId("per"),
    period_start: start,
    period_end: end,
    anchor_day,
    periods_billed: subscription.periods_billed + Number(isWhole),
    rate: rateOf(books, offer, start, end),
  };
  const part = isWhole ? (amount: number) => amount : forDaysLeft(start, period, offer);
  const lines = offer.lines.map((line) => ({
    ...line,
    description: `${line.description}, ${span(start, end)}`,
    amount: part(line.amount),
    ...(!isWhole && line.quantity && { unit_amount: part(line.amount) / line.quantity }),
  }));
  const { discount } = offer;
  return {
    period,
    lines,
    discount: discount?.amount_off ? { ...discount, amount_off: part(discount.amount_off) } : discount,
  };
}

export type Charge = Pick<InvoiceRow, "lines" | "rate" | "period_start"> &
  Partial<Pick<InvoiceRow, "given_back" | "arrears">>;

const issue = (books: Books, { id }: SubscriptionRow, charge: Pick<InvoiceRow, "lines"> & Partial<InvoiceRow>) =>
  issueInvoice(books, { subscription_id: id, kind: "subscription", owed_from: owedFrom(books), ...charge });

/** Invoices the subscription's period, from the charge's first day to its end. */
export const bill = (books: Books, subscription: SubscriptionRow, charge: Charge): InvoiceRow =>
  issue(books, subscription, { period_id: subscription.period_id, period_end: subscription.period_end, ...charge });

/** A coupon comes off the price list's lines, and never off a charge that a person has named the amount of. */
function invoiceLines(books: Books, lines: PricedLine[], discount: Discount | null): InvoiceLine[] {
  const charges = lines.filter(({ kind }) => kind === "charge");
  const listed = lines.filter(({ kind }) => kind !== "charge");
  return withTax(asTaxedFor(books, [...discounted(listed, discount), ...charges]));
}

export const takeWaiting = ({ customer }: Books) => customer.waiting.splice(0).map(({ line }) => line);

/**
 * Bills a period in advance, and with it the usage and the charges that have waited. One that started before today is
 * billed at the price of its own first day.
 */
export function startPeriod(books: Books, subscription: SubscriptionRow, start = today(books)): InvoiceRow {
  const at = start === today(books) ? books.customer.as_of : startOf(start, books.rules.TIME_ZONE);
  const offer = offerFor(books, subscription.next ?? subscription, { discount: nextDiscount(subscription), at });
  const { period, lines, discount } = periodFrom(books, subscription, offer, start);
  Object.assign(subscription, period, { next: null, last_change: null });
  const all = invoiceLines(books, [...lines, ...takeWaiting(books), ...takeUsage(books, start)], discount);
  startUsagePeriod(books, subscription, start, at);
  const arrears = Math.max(0, sum(all) - sum(invoiceLines(books, lines, discount)));
  return bill(books, subscription, { lines: all, arrears, rate: offer.amount, period_start: start });
}

/**
 * All usage so far, and `waiting`, on an invoice of their own: there is none where they cost nothing. It is for no period,
 * so a coupon's percentage comes off it, and its amount does not.
 */
export function billArrears(books: Books, subscription: SubscriptionRow, waiting: PricedLine[]) {
  const discount = nextDiscount(subscription);
  const lines = invoiceLines(books, [...waiting, ...takeUsage(books)], discount?.percent_off ? discount : null);
  return sum(lines) > 0 ? issue(books, subscription, { lines }) : undefined;
}

/** Temporary access was time to pay for this subscription. Were it to outlast it, it would be free. */
export function end(books: Books, subscription: SubscriptionRow): InvoiceRow | undefined {
  Object.assign(subscription, { canceled_at: books.customer.as_of, next: null });
  endTemporaryAccess(books);
  return billArrears(books, subscription, takeWaiting(books));
}

/** Usage that was recorded after the last invoice. */
export function billLateUsage(books: Books): InvoiceRow | undefined {
  const subscription = latestSubscription(books);
  if (!subscription || subscription.canceled_at === null || books.usage.length === 0) return undefined;
  return billArrears(books, subscription, []);
}

/** Ends or renews a subscription whose period is over. A period starts when, and only when, the customer can write. */
export function turnPeriod(books: Books) {
  const subscription = liveSubscription(books);
  if (!subscription || today(books) < subscription.period_end) return;
  if (subscription.cancel_at_period_end) {
    end(books, subscription);
  } else if (canWrite(books)) {
    startPeriod(books, subscription);
    announce(books, "subscription.renewed");
  }
}

/** The invoice that the period's end would bring, were all paid by then. Only for books that will not be saved. */
export function nextInvoice(books: Books): InvoiceRow | undefined {
  const subscription = liveSubscription(books);
  if (!subscription) return undefined;
  books.customer.as_of = Math.max(books.customer.as_of, startOf(subscription.period_end, books.rules.TIME_ZONE));
  return subscription.cancel_at_period_end ? end(books, subscription) : startPeriod(books, subscription);
}

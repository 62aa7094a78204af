import type { Items } from "../../../sdk/contract/accounts/customers.ts";
import { MONTHS_IN } from "../../../sdk/contract/pricing/plans.ts";
import type { GivenBack, InvoiceRow } from "../../store/ledger-schema.ts";
import type { LastChange, Period, Rate, SubscriptionRow } from "../../store/schema.ts";
import { percentOf, share, sum, sumOf } from "../arithmetic.ts";
import { type Books, today } from "../books.ts";
import { addDays, daysBetween } from "../calendar.ts";
import { charged, isCancelled, isUncharged, latestIssue, rateLeft } from "../money/ledger.ts";
import { describeDiscount, discounted, nextDiscount } from "../pricing/discounts.ts";
import { type Offer, offerFor } from "../pricing/offers.ts";
import { asTaxedFor, type PricedLine, withTax } from "../pricing/tax.ts";
import { forDaysLeft } from "./days-left.ts";
import { type Charge, periodFrom, rateOf, span } from "./periods.ts";
import { onSources } from "./recharges.ts";

/** The rate of a period that is paid for, or billed, and has days left. */
export const runningRate = (books: Books, { rate, period_end }: Period) => (today(books) < period_end ? rate : null);

const invoicesOf = ({ invoices }: Books, period: Period) =>
  invoices.filter(({ period_id }) => period_id === period.period_id);

/** An invoice's part of the rate shrinks in step with whatever a void, a credit note or a write-off has given. */
const rateCharged = (invoice: InvoiceRow) => (isCancelled(invoice) ? 0 : rateLeft(invoice, charged(invoice)));

const periodCharged = (books: Books, period: Period, rate: Rate) =>
  Math.min(rate.amount, rate.prepaid + sumOf(invoicesOf(books, period), rateCharged));

export const invoiceOf = (books: Books, { invoice_id }: LastChange) =>
  invoice_id ? latestIssue(books, invoice_id) : undefined;

/** The period as it was before the last changes of plan, where nothing is charged for those. */
export function beforeUncharged(books: Books, period: Period, change: LastChange | null): Period {
  const invoice = change && invoiceOf(books, change);
  const isUndone = invoice && invoice.total > 0 && isUncharged(invoice);
  return isUndone ? beforeUncharged(books, change.before, change.earlier) : period;
}

/** The day up to which a period is still charged for, where what was given back counts as its last days. */
export function chargedUntil(books: Books, period: Period, rate: Rate): string {
  // Days that a coupon has paid for are billed. Those of a free plan are not.
  if (rate.amount === 0) return rate.list > 0 && isBilled(books, period, rate) ? rate.until : rate.from;
  return addDays(rate.from, share(daysBetween(rate.from, rate.until), periodCharged(books, period, rate), rate.amount));
}

/** Once a period is cut to the days that are still charged for, those days are charged in full. */
export function cutShort(books: Books, period: Period, rate: Rate, until: string): Rate {
  const kept = periodCharged(books, period, rate);
  if (kept === 0) return rate;
  for (const invoice of invoicesOf(books, period)) invoice.rate = share(invoice.rate, rate.amount, kept);
  return { ...rate, prepaid: share(rate.prepaid, rate.amount, kept), until };
}

/** Which invoices an upgrade's unused time rests on. */
function givenBack(books: Books, period: Period, tax_percent: number, left: (amount: number) => number): GivenBack {
  const pieces = invoicesOf(books, period)
    .filter((invoice) => !isCancelled(invoice))
    .flatMap((invoice) => {
      const rate = rateCharged(invoice);
      const amount = Math.min(left(rate) + percentOf(left(rate), tax_percent), charged(invoice));
      return onSources(books, invoice, { amount, rate });
    });
  const parts = [...Map.groupBy(pieces, ({ invoice_id }) => invoice_id)].map(([invoice_id, own]) => ({
    invoice_id,
    amount: sum(own),
    rate: sumOf(own, ({ rate }) => rate),
  }));
  return { parts, tax_percent, period_id: period.period_id, until: period.period_end };
}

/** Whether anything is charged for the running period, which a downgrade would have to wait for the end of. */
export const isBilled = (books: Books, period: Period, rate: Rate) =>
  rate.prepaid > 0 || !invoicesOf(books, period).every(isCancelled);

/** The rest of the running period on other items, which keep its discount. On the same plan they keep its prices too. */
function restOfPeriod(books: Books, subscription: SubscriptionRow, rate: Rate, offer: Offer, day: string) {
  const { period_end } = subscription;
  const left = forDaysLeft(day, subscription, rate);
  const { name, list, amount, discount, tax_percent } = offer;
  const off = left(amount) - left(list);
  const lines: PricedLine[] = [
    { kind: "remaining_time", description: `${name}, ${span(day, period_end)}`, amount: left(list), tax_percent },
  ];
  if (discount && off < 0)
    lines.push({ kind: "discount", description: describeDiscount(discount), amount: off, tax_percent });
  const next = { ...rateOf(books, offer, day, period_end), prepaid: rate.prepaid };
  // Only what is added is taxed anew, so no more tax is there to give back than was before.
  if (offer.plan === rate.plan) next.tax_percent = Math.min(next.tax_percent, rate.tax_percent);
  return { period: { rate: next }, lines, offer };
}

/** A plan of another interval starts a period of its own. */
function newPeriod(books: Books, subscription: SubscriptionRow, items: Items, day: string) {
  const offer = offerFor(books, items, { discount: nextDiscount(subscription) });
  const { period, lines, discount } = periodFrom(books, subscription, offer, day);
  return { period, lines: discounted(lines, discount), offer };
}

/**
 * What moving to `items` today would change and cost. It is undefined for a downgrade, which waits for the days that
 * are billed to end. Once their invoices are cancelled there are none.
 */
export function quoteUpgrade(books: Books, subscription: SubscriptionRow, rate: Rate, items: Items) {
  const agreed = items.plan === rate.plan ? rate.prices : [];
  const wanted = offerFor(books, items, { discount: rate.discount, agreed });
  const isDowngrade = wanted.list < rate.list || MONTHS_IN[wanted.interval] < MONTHS_IN[rate.interval];
  if (isDowngrade && isBilled(books, subscription, rate)) return undefined;
  const day = today(books);
  const left = forDaysLeft(day, subscription, rate);
  const kept = periodCharged(books, subscription, rate);
  const unused: PricedLine = {
    kind: "unused_time",
    description: `Unused time on ${rate.name}, ${span(day, subscription.period_end)}`,
    amount: left(-kept),
    // More of the same plan is taxed on the difference, whether or not an exemption has begun or ended since.
    tax_percent: (items.plan === rate.plan ? wanted : rate).tax_percent,
  };
  const isSamePeriod = wanted.interval === rate.interval;
  const { period, lines, offer } = isSamePeriod
    ? restOfPeriod(books, subscription, rate, wanted, day)
    : newPeriod(books, subscription, items, day);
  const charge: Charge = {
    lines: withTax(asTaxedFor(books, kept > 0 ? [unused, ...lines] : lines)),
    rate: isSamePeriod ? offer.amount - kept : offer.amount,
    period_start: day,
    given_back: givenBack(books, subscription, books.customer.tax_exempt ? 0 : rate.tax_percent, left),
  };
  const total = sum(charge.lines);
  return total < 0 ? undefined : { period, charge: total > 0 || !isSamePeriod ? charge : undefined };
}

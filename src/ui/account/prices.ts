import type { Items, Subscription } from "../../sdk/contract/accounts/customers.ts";
import { isolate } from "../../sdk/contract/accounts/position-words.ts";
import { formatMoney, formatUnitPrice } from "../../sdk/contract/money.ts";
import type { Discount } from "../../sdk/contract/pricing/coupons.ts";
import type { AddOn, Meter, Plan, Tier } from "../../sdk/contract/pricing/plans.ts";
import { formatDate, formatNumber, humanize, plural } from "../format.ts";

// The price list in words, for the console, the portal and the estate alike.

type Taxation = Pick<Plan, "tax_percent" | "tax_included">;

function taxOn({ tax_percent, tax_included }: Taxation) {
  if (tax_percent === 0) return "";
  return tax_included ? `, with ${tax_percent}% tax included` : `, plus ${tax_percent}% tax`;
}

function tierWords({ up_to, unit_amount, flat_amount }: Tier, first: number, currency: string) {
  const costs = [
    flat_amount > 0 && formatMoney(flat_amount, currency),
    unit_amount > 0 && `${formatMoney(unit_amount, currency)} each`,
  ];
  const [from, to] = [formatNumber(first), up_to && formatNumber(up_to)];
  const range = !to ? `${from} or more` : from === to ? from : `${from} to ${to}`;
  return `${range} at ${costs.filter(Boolean).join(" and ") || "no charge"}`;
}

export const tiersOf = (tiers: Tier[], currency: string) =>
  tiers.map((tier, i) => tierWords(tier, (tiers[i - 1]?.up_to ?? 0) + 1, currency));

function beforeTax({ pricing, amount, tiers, currency, interval }: Plan | AddOn, units: string | null) {
  const money = formatMoney(amount, currency);
  if (pricing === "flat" || (pricing === "per_unit" && !units)) return `${money} a ${interval}`;
  const counted = humanize(units ?? "units");
  if (pricing === "per_unit") return `${counted} at ${money} each a ${interval}`;
  const steps = tiersOf(tiers, currency);
  const base = amount > 0 ? `, on top of ${money}` : "";
  return pricing === "graduated"
    ? `${counted} by the ${interval}: ${steps.join(", then ")}${base}`
    : `${counted} by the ${interval}, all at one rate: ${steps.join(", or ")}${base}`;
}

/** Such as `Seats at USD 10.00 each a month, plus 8% tax`. Its meters have words of their own. */
export const priceOf = (plan: Plan) => beforeTax(plan, plan.unit) + taxOn(plan);

/** An add-on is taxed as the plan that it is on. */
export function addOnPriceOf(addOn: AddOn, plan?: Taxation) {
  const { pricing, amount, currency, interval } = addOn;
  const price = pricing === "per_unit" ? `${formatMoney(amount, currency)} each a ${interval}` : beforeTax(addOn, null);
  return price + (plan ? taxOn(plan) : "");
}

export const meterName = ({ code, name }: Pick<Meter, "code" | "name">) => name ?? humanize(code);

/** Such as `1,000 included, then USD 0.0005 each, capped at 5,000`. */
export function meterPriceOf({ aggregation, included, unit_amount, cap }: Meter, currency: string) {
  const each = `${formatUnitPrice(unit_amount, currency)} each`;
  const parts = [
    included > 0 ? `${formatNumber(included)} included, then ${each}` : each,
    aggregation === "peak" && "by the period's peak",
    cap !== null && `capped at ${formatNumber(cap)}`,
  ];
  return parts.filter(Boolean).join(", ");
}

export const meterPricesOf = ({ meters, currency }: Pick<Plan, "meters" | "currency">) =>
  meters.map((meter) => `${isolate(meterName(meter))}: ${meterPriceOf(meter, currency)}`);

/** Such as `20% off for 3 periods`. Null `periods` is for ever. */
export function discountOf({ percent_off, amount_off }: Discount, currency: string | null, periods: number | null) {
  const off = percent_off ? `${percent_off}%` : formatMoney(amount_off ?? 0, currency ?? "");
  return `${off} off for ${periods === null ? "ever" : plural(periods, "period")}`;
}

/** A subscription's coupon, as it bears on the periods that are still to be invoiced. */
export const couponOf = ({ coupon }: Subscription, currency: string | null) =>
  coupon && `${coupon.code}: ${discountOf(coupon, currency, coupon.periods_left)}, from the next invoice`;

/** Such as `Team × 5 + Storage`. What is not among `known` goes by its code. */
export function describeItems({ plan, quantity, add_ons }: Items, known: (Plan | AddOn)[] = []) {
  const parts = [{ code: plan, quantity }, ...add_ons].map(({ code, quantity }) => {
    const name = known.find((item) => item.code === code)?.name ?? code;
    if (quantity === 1 && add_ons.length === 0) return name;
    // A name in Thaana would otherwise draw the figures after it into its own direction.
    return (/^[ -~]*$/.test(name) ? name : isolate(name)) + (quantity > 1 ? ` × ${formatNumber(quantity)}` : "");
  });
  return parts.join(" + ");
}

/** What holds, and not what changed, so that it is true of a form that was sent untouched too. */
export function holdingOf(subscription: Subscription, known?: (Plan | AddOn)[]) {
  const { next, period_end, cancel_at_period_end } = subscription;
  const waits = next && !cancel_at_period_end;
  const then = waits ? `, which changes to ${describeItems(next, known)} on ${formatDate(period_end)}` : "";
  return describeItems(subscription, known) + then;
}

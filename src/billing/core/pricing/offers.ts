import { invalidField, Problem } from "../../../platform/http/problem.ts";
import { type Items, MAX_ADD_ONS } from "../../../sdk/contract/accounts/customers.ts";
import { formatMoney, MAX_AMOUNT } from "../../../sdk/contract/money.ts";
import type { Discount } from "../../../sdk/contract/pricing/coupons.ts";
import { MONTHS_IN } from "../../../sdk/contract/pricing/plans.ts";
import type { PlanRow, Price, Rate } from "../../store/schema.ts";
import { share } from "../arithmetic.ts";
import { type Books, fixCurrency } from "../books.ts";
import { planAt } from "../in-force.ts";
import { discounted } from "./discounts.ts";
import { itemsOf } from "./items.ts";
import { netTotal, type PricedLine } from "./tax.ts";

/** Items with their price for one whole period. The lines have no dates yet, and no discount. */
export type Offer = Omit<Rate, "prepaid" | "from" | "until"> & { lines: PricedLine[] };

interface Step {
  /** Which units it is for, where the price has more than one step. */
  units?: string;
  quantity: number;
  amount: number;
}

/** What `quantity` units cost, as the lines that an invoice would show. */
function steps({ pricing, amount, tiers, unit }: PlanRow, quantity: number): Step[] {
  if (pricing === "per_unit") return [{ quantity, amount: quantity * amount }];
  const ofTiers = tiers.flatMap(({ up_to, unit_amount, flat_amount }, i): Step[] => {
    const [first, last] = [(tiers[i - 1]?.up_to ?? 0) + 1, Math.min(up_to ?? quantity, quantity)];
    if (first > quantity || (pricing === "volume" && last < quantity)) return [];
    const count = pricing === "volume" ? quantity : last - first + 1;
    const units = `${unit ?? "units"} ${up_to === null ? `from ${first}` : `${first} to ${up_to}`}`;
    const perUnit = { units, quantity: count, amount: count * unit_amount };
    if (flat_amount === 0) return [perUnit];
    return [{ units, quantity: 1, amount: flat_amount }, ...(unit_amount > 0 ? [perUnit] : [])];
  });
  return pricing === "flat" || amount > 0 ? [{ quantity: 1, amount }, ...ofTiers] : ofTiers;
}

function linesFor(plan: PlanRow, item: PlanRow, count: number): PricedLine[] {
  return steps(item, count).map((step) => {
    const amount = share(step.amount, MONTHS_IN[plan.interval], MONTHS_IN[item.interval]);
    return {
      kind: item.add_on ? "add_on" : "plan",
      description: step.units ? `${item.name} (${step.units})` : item.name,
      ...(step.quantity > 1 && { quantity: step.quantity, unit_amount: amount / step.quantity }),
      amount,
      tax_percent: plan.tax_percent,
      tax_included: plan.tax_included,
    };
  });
}

const priceOf = ({ code, amount, tiers, tax_percent }: PlanRow): Price => ({ code, amount, tiers, tax_percent });

interface Terms {
  discount: Discount | null;
  /** The moment whose prices apply. */
  at?: number;
  /** Prices that a running period has fixed, which come before those. */
  agreed?: Price[];
}

export function offerFor(books: Books, items: Items, { discount, at, agreed = [] }: Terms): Offer {
  const priced = (code: string) => ({ ...planAt(books, code, at), ...agreed.find((price) => price.code === code) });
  const plan = priced(items.plan);
  const parts = [
    { item: plan, count: items.quantity },
    ...items.add_ons.map(({ code, quantity }) => ({ item: priced(code), count: quantity })),
  ];
  const lines = parts.flatMap(({ item, count }) => linesFor(plan, item, count));
  return {
    ...itemsOf(items),
    name: parts.map(({ item, count }) => (count > 1 ? `${item.name} × ${count}` : item.name)).join(" + "),
    interval: plan.interval,
    prices: parts.map(({ item }) => priceOf(item)),
    discount,
    list: netTotal(lines),
    amount: netTotal(discounted(lines, discount)),
    tax_percent: plan.tax_percent,
    lines,
  };
}

/** Refuses items that this customer cannot newly have. Whatever is archived stays open to who `has` it. */
export function checkOffered(books: Books, items: Items, has: Items[] = []) {
  const codesOf = ({ plan, add_ons }: Items) => [plan, ...add_ons.map(({ code }) => code)];
  for (const [i, code] of codesOf(items).entries()) {
    const [kind, name] = i === 0 ? ["plan", "plan"] : ["add_on", "add-on"];
    const item = books.plans.find((item) => item.code === code && item.add_on === i > 0);
    if (!item) throw new Problem(404, `${kind}_not_found`, `There is no ${name} ${code}.`);
    if (item.archived && !has.flatMap(codesOf).includes(code)) {
      throw new Problem(409, `${kind}_archived`, `This ${name} takes no new subscribers.`);
    }
    fixCurrency(books, item.currency);
  }
  if (items.add_ons.length > MAX_ADD_ONS) throw invalidField("add_ons", `A subscription can have ${MAX_ADD_ONS}`);
  if (offerFor(books, items, { discount: null }).list > MAX_AMOUNT) {
    throw invalidField("quantity", `A period can cost at most ${formatMoney(MAX_AMOUNT, fixCurrency(books))}`);
  }
}

import { Currency, currencyDecimals, toMajor } from "../../sdk/contract/money.ts";
import type { AddOn, Plan, Pricing, Tier } from "../../sdk/contract/pricing/plans.ts";
import { Facts, Tabs } from "../../ui/components.tsx";
import { toCount } from "../../ui/format.ts";
import {
  checkbox,
  Fault,
  type Field,
  type Fields,
  listField,
  numberField,
  readMoney,
  readPairs,
  type Typed,
} from "../../ui/forms/fields.tsx";
import { at } from "../auth.ts";

// What the pages of plans, add-ons and coupons share.

const LISTS = { plans: "Plans", "add-ons": "Add-ons", coupons: "Coupons" };
export const listLink = (list: keyof typeof LISTS) => ({ href: at(list), label: LISTS[list] });

export const PriceTabs = ({ current }: { current: keyof typeof LISTS }) => (
  <Tabs
    label="The price list"
    links={[listLink("plans"), listLink("add-ons"), listLink("coupons")]}
    current={at(current)}
  />
);

export function currencyIn(typed: Typed): string {
  const { data: currency } = Currency.safeParse(String(typed.currency).trim());
  if (currency) return currency;
  throw new Fault("Needs a currency code above, such as MVR");
}

/** `0.0005` USD as 0.05 minor units. The point is moved in the text, so nothing is rounded. */
export const unitPriceField = (label: string, currency: string, amount?: number): Field => ({
  label,
  unit: currency,
  hint: "It can be finer than the currency's smallest coin, such as 0.0005.",
  value:
    amount === undefined
      ? ""
      : (amount / 10 ** currencyDecimals(currency)).toLocaleString("en", {
          useGrouping: false,
          minimumFractionDigits: currencyDecimals(currency),
          maximumFractionDigits: currencyDecimals(currency) + 9,
        }),
  attributes: { inputmode: "decimal" },
  read(text) {
    if (!/^\d+(\.\d+)?$/.test(text)) throw new Fault("Must be an amount in plain digits, such as 0.0005");
    return Number(`${text}e${currencyDecimals(currency)}`);
  },
});

const LAST_TIER = "rest";

const tierLine = ({ up_to, unit_amount, flat_amount }: Tier, currency: string) =>
  `${up_to ?? LAST_TIER}: ${toMajor(unit_amount, currency)}${flat_amount ? ` + ${toMajor(flat_amount, currency)}` : ""}`;

function readTiers(text: string, currency: string): Tier[] {
  const pairs = readPairs(text);
  return pairs.map(([last, price], i) => {
    const isLast = i === pairs.length - 1;
    const up_to = toCount(last) ?? null;
    if (isLast ? last.toLowerCase() !== LAST_TIER : up_to === null) {
      throw new Fault(`Each line must start with its last unit, such as 10, and the final one with “${LAST_TIER}”`);
    }
    const [, each = "", once = "0"] = /^([^+]*)(?:\+(.*))?$/.exec(price) ?? [];
    const [unit_amount, flat_amount] = [readMoney(each.trim(), currency), readMoney(once.trim(), currency)];
    return { up_to, unit_amount, flat_amount };
  });
}

const PRICINGS: Record<Pricing, string> = {
  per_unit: "Per unit: the price times the quantity",
  flat: "Flat: one price for any quantity",
  graduated: "Graduated: each unit by its own tier",
  volume: "Volume: every unit by the tier of the last",
};

/** What cannot change once a plan or an add-on is made. */
export const identityFields = (currency: string): Fields => ({
  name: { label: "Name", hint: "Invoices show it." },
  code: { label: "Code", hint: "What apps call it, such as standard. It cannot change." },
  currency: { label: "Currency", value: currency },
  interval: {
    label: "Billed",
    options: [
      ["month", "Monthly"],
      ["quarter", "Quarterly"],
      ["year", "Yearly"],
    ],
  },
  pricing: { label: "Kind of price", options: Object.entries(PRICINGS), optional: true },
});

export function priceFields(item?: Plan | AddOn): Fields {
  const currencyOf = (typed: Typed) => item?.currency ?? currencyIn(typed);
  const hasTiers = Boolean(item?.tiers.length);
  const amount = numberField(hasTiers ? "Base fee" : "Price", null, {
    unit: item?.currency,
    value: item && toMajor(item.amount, item.currency),
    read: (text, typed) => readMoney(text, currencyOf(typed)),
    ...(!item && { optional: true, hint: "For one period. Beside tiers it is a base fee, and can be left blank." }),
  });
  const tiers: Field = {
    label: "Tiers",
    type: "textarea",
    optional: item ? undefined : true,
    hint: `For a graduated or a volume price. One on each line: its last unit and the price of each, as in “10: 50.00”, and finally “${LAST_TIER}: 40.00”. With “10: 50.00 + 200.00”, the tier also costs 200.00 once.`,
    value: item?.tiers.map((tier) => tierLine(tier, item.currency)).join("\n"),
    read: (text, typed) => readTiers(text, currencyOf(typed)),
  };
  return item && !hasTiers ? { amount } : { amount, tiers };
}

const limitsOf = (item?: Plan | AddOn) =>
  Object.entries(item?.limits ?? {}).map(([name, limit]) => `${name}: ${limit}`);

export const includedIn = (item: Plan | AddOn) => [...item.features, ...limitsOf(item)].join(", ");

export const accessFields = (limitsHint: string, item?: Plan | AddOn): Fields => ({
  features: listField("Features", item?.features, { optional: true, hint: "Names, split by commas." }),
  limits: {
    label: "Limits",
    type: "textarea",
    optional: true,
    hint: `One on each line, such as properties: 10. ${limitsHint}`,
    value: limitsOf(item).join("\n"),
    read: (text) => Object.fromEntries(readPairs(text).map(([name, limit]) => [name, toCount(limit) ?? Number(limit)])),
  },
  ...(item && { archived: checkbox("Archived", item.archived, "It still renews, but takes no new subscribers.") }),
});

/** The effect of an edit: each of the facts that it changes, as it is and as it would be. */
export function effectOfEdit(before: Record<string, string>, after: Record<string, string>) {
  const changed = Object.keys(before).filter((label) => before[label] !== after[label]);
  const facts = Object.fromEntries(changed.map((label) => [label, `${before[label]} → ${after[label]}`]));
  const view = changed.length > 0 ? <Facts of={facts} /> : <p>No subscriber's price or access changes.</p>;
  return Promise.resolve({ facts, view });
}

export const editLead = (price: string) =>
  `${price}. A new price is first billed at each subscriber's next renewal. Features and limits change at once.`;

/** Features or limits that are left blank are emptied, where the API would leave them alone. */
export const withBlanksEmptied = <Changes extends object>(changes: Changes) => ({
  features: [],
  limits: {},
  ...changes,
});

import type { Items, PlanChange, Subscription } from "../../sdk/contract/accounts/customers.ts";
import { type AddOn, MAX_QUANTITY, type Plan } from "../../sdk/contract/pricing/plans.ts";
import { formatNumber, toCount } from "../format.ts";
import { Fault, type Field, type Fields } from "../forms/fields.tsx";
import { addOnPriceOf } from "./prices.ts";

// The fields with which a subscription's quantity and add-ons are chosen.

export const countField = (label: string, value?: number | null, extras?: Partial<Field>): Field => ({
  label,
  value: value?.toString(),
  attributes: { inputmode: "numeric" },
  read(text) {
    const count = toCount(text);
    if (count !== undefined) return count;
    throw new Fault("Must be a whole number, such as 12");
  },
  ...extras,
});

export const liveOf = ({ subscription }: { subscription: Subscription | null }) =>
  subscription?.canceled_at === null ? subscription : undefined;

/** A form starts from what the subscription will renew with, so that a reduction that waits is seen, and kept. */
export const renewsWith = (live: Subscription): Items => live.next ?? live;

export const codesHeldBy = (live?: Subscription) =>
  [live, live?.next].flatMap((items) => (items ? [items.plan, ...items.add_ons.map(({ code }) => code)] : []));

export const heldOf = (items: Pick<Items, "add_ons"> | undefined, code: string) =>
  items?.add_ons.find((addOn) => addOn.code === code)?.quantity ?? 0;

/** A dot in a field's name would be read as a path. */
const fieldOf = ({ code }: AddOn) => `add_on:${code.replaceAll(".", "~")}`;

function addOnField(addOn: AddOn, held: number, plan?: Plan): Field {
  const field = countField(addOn.name, held || null, { optional: true, hint: addOnPriceOf(addOn, plan) });
  const read: Field["read"] = (text, typed) => {
    const quantity = Number(field.read?.(text, typed));
    if (quantity <= MAX_QUANTITY) return quantity;
    throw new Fault(`Must be at most ${formatNumber(MAX_QUANTITY)}`);
  };
  if (addOn.pricing !== "flat") return { ...field, read };
  // More of a flat add-on would raise its limits for nothing, so it is had or not.
  const options: Field["options"] = [
    ["", "No"],
    [String(held || 1), "Yes"],
  ];
  return { ...field, options, read: (text) => (text === "0" ? 0 : held || 1) };
}

export const addOnFields = (addOns: AddOn[], start?: Pick<Items, "add_ons">, plan?: Plan): Fields =>
  Object.fromEntries(addOns.map((addOn) => [fieldOf(addOn), addOnField(addOn, heldOf(start, addOn.code), plan)]));

/** A form's input, with the fields of `addOnFields` gathered into `add_ons`. One that is blank drops what is held. */
export function withAddOns(input: unknown, addOns: AddOn[], live?: Subscription) {
  const typed = input as Record<string, unknown>;
  const held = codesHeldBy(live);
  const add_ons = addOns
    .map((addOn) => ({ code: addOn.code, quantity: typed[fieldOf(addOn)] ?? 0 }))
    .filter(({ code, quantity }) => quantity !== 0 || held.includes(code));
  return { ...Object.fromEntries(Object.entries(typed).filter(([name]) => !name.startsWith("add_on:"))), add_ons };
}

/** Only as much of a form as was changed. Naming the rest could bring on, or call off, what waits. */
export function changeFrom(live: Subscription, wanted: PlanChange): PlanChange {
  const shown = renewsWith(live);
  const { plan = shown.plan, quantity = shown.quantity } = wanted;
  if (plan !== shown.plan) return wanted;
  const add_ons = (wanted.add_ons ?? []).filter(({ code, quantity }) => quantity !== heldOf(shown, code));
  return quantity === shown.quantity ? { add_ons } : { plan, quantity, add_ons };
}

import type { Items } from "../../../sdk/contract/accounts/customers.ts";

export const itemsOf = ({ plan, quantity, add_ons }: Items): Items => ({ plan, quantity, add_ons });

export const isSame = (a?: Items | null, b?: Items | null) =>
  JSON.stringify(a ? itemsOf(a) : null) === JSON.stringify(b ? itemsOf(b) : null);

/** Later entries win, and a quantity of 0 drops one. They are kept in order, so that equal lists look equal. */
export const mergeAddOns = (...lists: Items["add_ons"][]): Items["add_ons"] =>
  [...new Map(lists.flat().map(({ code, quantity }) => [code, quantity]))]
    .filter(([, quantity]) => quantity > 0)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([code, quantity]) => ({ code, quantity }));

/** `wanted`, but with no less of anything than `floor` has. */
export function atLeast(floor: Items, wanted: Items): Items {
  const smallestFirst = [...floor.add_ons, ...wanted.add_ons].sort((a, b) => a.quantity - b.quantity);
  return {
    plan: wanted.plan,
    quantity: Math.max(floor.quantity, wanted.quantity),
    add_ons: mergeAddOns(smallestFirst),
  };
}

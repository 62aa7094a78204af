import type { Customer } from "../accounts/customers.ts";
import type { Plan } from "./plans.ts";

/**
 * What a customer may choose, their last plan first. All apps share the plans, and one may be another product's or a
 * private price, so they get only their own and those `offered`. `find` gives the plans of some codes, in that order.
 */
export async function plansOpenTo(
  { subscription, currency }: Pick<Customer, "subscription" | "currency">,
  offered: string[],
  find: (codes: string[]) => Promise<Plan[]>,
): Promise<Plan[]> {
  const plans = await find([...new Set([...(subscription ? [subscription.plan] : []), ...offered])]);
  return plans.filter((plan) => !plan.archived && plan.currency === (currency ?? plan.currency));
}

import type { Client, RequestOptions } from "../../sdk/client/index.ts";
import type { Customer } from "../../sdk/contract/accounts/customers.ts";
import { plansOpenTo } from "../../sdk/contract/pricing/open-plans.ts";
import type { Plan } from "../../sdk/contract/pricing/plans.ts";
import type { EstateSettings } from "../deps.ts";

/** The plans that the settings name, `DEFAULT_PLAN` first. */
export const namedPlans = ({ DEFAULT_PLAN, OFFERED_PLANS = [] }: EstateSettings) =>
  DEFAULT_PLAN ? [DEFAULT_PLAN, ...OFFERED_PLANS] : OFFERED_PLANS;

/** Those of `codes` that billing has, in the order of `codes`. */
export async function findPlans(client: Client, codes: string[], options: RequestOptions): Promise<Plan[]> {
  const plans: Plan[] = [];
  for (const code of new Set(codes)) {
    const plan = await client.plans.get(code, options).catch((error) => {
      if (error.code !== "plan_not_found") throw error;
    });
    if (plan) plans.push(plan);
  }
  return plans;
}

/** What a landlord may subscribe to: their last plan, and those that the settings name. */
export const plansFor = (customer: Customer, settings: EstateSettings, client: Client, options: RequestOptions) =>
  plansOpenTo(customer, namedPlans(settings), (codes) => findPlans(client, codes, options));

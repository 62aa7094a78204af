import * as z from "zod";
import { findPrices } from "../billing/pricing/plans.ts";
import { effectOf } from "../billing/reports/effect.ts";
import type { BillingCall } from "../billing/store/load.ts";
import { changePlan, subscribe } from "../billing/subscriptions.ts";
import { found } from "../platform/http/problem.ts";
import { type Items, PlanChange, type Subscription } from "../sdk/contract/accounts/customers.ts";
import { plansOpenTo } from "../sdk/contract/pricing/open-plans.ts";
import type { Plan } from "../sdk/contract/pricing/plans.ts";
import {
  addOnFields,
  changeFrom,
  codesHeldBy,
  countField,
  liveOf,
  renewsWith,
  withAddOns,
} from "../ui/account/items.ts";
import { effectOfChoice, whenItStarts } from "../ui/account/plan-choice.tsx";
import { describeItems, holdingOf, priceOf } from "../ui/account/prices.ts";
import { formatDate, humanize } from "../ui/format.ts";
import { action } from "../ui/forms/form.tsx";
import { type PortalCall, portalPage } from "./visitor.ts";

export const backToPlan = (call: PortalCall) => ({ href: call.at("plan"), label: "Plan" });

/** The plans and the add-ons that the link names, and the customer's own even if they are archived. */
export async function choicesOf(call: PortalCall) {
  const { customer, link } = call;
  const live = liveOf(customer);
  const held = codesHeldBy(live);
  const last = customer.subscription ? [customer.subscription.plan] : [];
  const all = await findPrices(call, [...last, ...held, ...link.plans]);
  const open = await plansOpenTo(customer, link.plans, async (codes) =>
    all.plans.filter(({ code }) => codes.includes(code)),
  );
  const own = all.plans.find(({ code }) => code === live?.plan);
  return {
    own,
    others: open.filter((plan) => plan !== own),
    addOns: all.addOns.filter(({ code, archived }) => !archived || held.includes(code)),
    known: [...all.plans, ...all.addOns],
  };
}

/** More of a flat price would raise a limit for nothing, and one of a plan that counts nothing is all that it sells. */
export const hasQuantity = ({ pricing, unit, tiers }: Plan, held: number) =>
  pricing !== "flat" && (unit !== null || tiers.length > 0 || held > 1);

/** What the form for a plan starts with. A quantity carries over to a plan that counts the same unit. */
function startOn(plan: Plan, live?: Subscription, own?: Plan): Items {
  if (!live) return { plan: plan.code, quantity: 1, add_ons: [] };
  const next = renewsWith(live);
  const held = [next, live].find((items) => items.plan === plan.code);
  const { quantity } = next.plan === live.plan ? next : live;
  return held ?? { plan: plan.code, quantity: own?.unit === plan.unit ? quantity : 1, add_ons: next.add_ons };
}

function titleFor({ code, name }: Plan, live?: Subscription) {
  if (!live) return `Subscribe to ${name}`;
  if (live.plan !== code) return `Change to ${name}`;
  return live.next_plan ? `Stay on ${name}` : `Change what you have on ${name}`;
}

export const choicePage = portalPage("/plan/choose/:code", async (call, { params: { code } }) => {
  const { own, others, known, ...choices } = await choicesOf(call);
  const plan = found(
    [own, ...others].find((plan) => plan?.code === code),
    "plan",
  );
  const live = liveOf(call.customer);
  const start = startOn(plan, live, own);
  const addOns = choices.addOns.filter(({ currency }) => currency === plan.currency);
  const isCounted = hasQuantity(plan, Math.max(start.quantity, plan === own ? (live?.quantity ?? 1) : 1));
  const quantity = countField(humanize(plan.unit ?? "quantity"), start.quantity, { hint: priceOf(plan) });
  const hasFields = isCounted || addOns.length > 0;

  function choose(as: BillingCall, chosen: PlanChange) {
    const wanted = { quantity: start.quantity, ...chosen, plan: code };
    return live ? changePlan(as, live.id, changeFrom(live, wanted)) : subscribe(as, { id: call.customer.id }, wanted);
  }
  return {
    title: titleFor(plan, live),
    lead: live && hasFields && `You have ${holdingOf(live, known)}. ${whenItStarts(live)}`,
    back: backToPlan(call),
    form: action({
      fields: { ...(isCounted && { quantity }), ...addOnFields(addOns, start, plan) },
      schema: z.preprocess((input) => withAddOns(input, addOns, live), PlanChange),
      submit: "Confirm",
      preview: hasFields ? "Update the price" : undefined,
      async effect(chosen) {
        const effect = await effectOf(call, (as) => choose(as, chosen));
        return effectOfChoice({ plan, effect, known, isEnding: live?.cancel_at_period_end });
      },
      run: (chosen) => choose(call, chosen),
      done: (subscription) =>
        subscription.next
          ? {
              message: `Your plan changes on ${formatDate(subscription.period_end)}.`,
              detail: `You have ${holdingOf(subscription, known)}.`,
            }
          : { message: `Your plan is ${describeItems(subscription, known)}.`, to: call.at() },
    }),
  };
});

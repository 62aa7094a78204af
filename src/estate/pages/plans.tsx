import type { Plan } from "../../sdk/contract/pricing/plans.ts";
import { countField, liveOf, renewsWith } from "../../ui/account/items.ts";
import { effectOfChoice, PlanPrice, whenItStarts } from "../../ui/account/plan-choice.tsx";
import { holdingOf, priceOf } from "../../ui/account/prices.ts";
import { Button, Card, Named } from "../../ui/components.tsx";
import { plural } from "../../ui/format.ts";
import type { Typed } from "../../ui/forms/fields.tsx";
import { action, UNSEEN } from "../../ui/forms/form.tsx";
import type { UserCall } from "../auth/sessions.ts";
import {
  type Choices,
  changePlan,
  getChoices,
  isByProperty,
  PlanChoice,
  previewChoice,
  subscribe,
  usualQuantity,
} from "../subscription/choices.ts";
import { getBillingAccount } from "../subscription/subscription.ts";
import { BILLING, landlordPage } from "./auth.ts";
import { orIfDone, toBilling } from "./parts.tsx";

const NO_PLAN = "No plan is open to you now. Please ask us.";

export const hasChoice = ({ plans }: Choices) => plans.length > 1 || plans.some(isByProperty);

export const PlansCard = ({ plans }: { plans: Plan[] }) => (
  <Card title="Subscribe">
    <div class="stack">
      {plans.length === 0 && <p>{NO_PLAN}</p>}
      {plans.map((plan) => (
        <div class="toolbar">
          <Named name={plan.name}>
            <PlanPrice plan={plan} />
          </Named>
          <Button href={`/billing/subscribe?${new URLSearchParams({ plan: plan.code })}`} primary>
            Subscribe
          </Button>
        </div>
      ))}
    </div>
  </Card>
);

/** All that subscribing and changing share. The number of properties counts only for a plan that is priced by them. */
function choiceForm(call: UserCall, choices: Choices, start: Plan) {
  const { plans, addOns, live, owned } = choices;
  const planOf = (code?: string) => plans.find((plan) => plan.code === code) ?? start;
  const counted = [start, ...plans].find(isByProperty);
  const hint = `You have ${plural(owned, "property", "properties")}.${plans.every(isByProperty) ? "" : " This counts only on a plan that is priced by the property."}`;
  const options = plans.map((plan): [string, string] => [plan.code, `${plan.name}: ${priceOf(plan)}`]);
  return {
    fields: {
      plan: { label: "Plan", options, value: start.code },
      ...(counted && { quantity: countField("Properties to pay for", usualQuantity(counted, choices), { hint }) }),
    },
    schema: PlanChoice.transform(
      (choice): PlanChoice => (isByProperty(planOf(choice.plan)) ? choice : { plan: choice.plan }),
    ),
    preview: hasChoice(choices) ? "Update the price" : undefined,
    async effect(choice: PlanChoice) {
      const effect = await previewChoice(call, choice);
      const known = [...plans, ...addOns];
      return effectOfChoice({ plan: planOf(choice.plan), effect, known, isEnding: live?.cancel_at_period_end });
    },
  };
}

/** For the second of two taps: the subscription, if it is by now what the form asked for. */
async function ifAsAsked(call: UserCall, { plans }: Choices, typed?: Typed) {
  const live = liveOf(await getBillingAccount(call));
  const plan = plans.find(({ code }) => code === typed?.plan);
  if (!live || !plan || renewsWith(live).plan !== plan.code) return undefined;
  return (!isByProperty(plan) || String(renewsWith(live).quantity) === String(typed?.quantity).trim()) && live;
}

export const planPages = [
  landlordPage("/billing/subscribe", async (call, { c, query, typed }) => {
    const choices = await getChoices(call);
    if (c.req.method === "GET" && choices.live) return c.redirect(BILLING, 303);
    const start = choices.plans.find(({ code }) => code === query.plan) ?? choices.plans[0];
    if (!start) return { title: "Subscribe", lead: NO_PLAN, back: toBilling };
    const shared = choiceForm(call, choices, start);
    const form = action({
      ...shared,
      // With a subscription running, it would be the effect of a change. `subscribe` refuses instead.
      effect: choices.live ? undefined : shared.effect,
      submit: "Subscribe",
      run: (choice) => subscribe(call, choice),
      done: ({ status }) =>
        status === "suspended"
          ? { tone: "warn", message: "You are subscribed. It starts once what is overdue is paid." }
          : { message: "You are subscribed." },
    });
    return {
      title: "Subscribe",
      back: toBilling,
      form: orIfDone(form, ["subscription_exists", UNSEEN], () => ifAsAsked(call, choices, typed)),
    };
  }),

  landlordPage("/billing/plan", async (call, { c, typed }) => {
    const choices = await getChoices(call);
    const { live, plans, addOns } = choices;
    const start = live && plans.find(({ code }) => code === renewsWith(live).plan);
    if (!live || !start) return c.redirect(BILLING, 303);
    const known = [...plans, ...addOns];
    const title = "Change your plan";
    const has = `You have ${holdingOf(live, known)}.`;
    if (!hasChoice(choices))
      return { title, lead: has, back: toBilling, body: <p>No other plan is open to you. Please ask us.</p> };
    const form = action({
      ...choiceForm(call, choices, start),
      submit: "Confirm",
      run: (choice) => changePlan(call, choice),
      done: (subscription) => ({ message: `You have ${holdingOf(subscription, known)}.` }),
    });
    return {
      title,
      lead: `${has} ${whenItStarts(live)}`,
      back: toBilling,
      form: orIfDone(form, [UNSEEN], () => ifAsAsked(call, choices, typed)),
    };
  }),
];

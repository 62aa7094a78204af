import { and, count, eq, isNull } from "drizzle-orm";
import * as z from "zod";
import { found, Problem } from "../../platform/http/problem.ts";
import type { Client, RequestOptions } from "../../sdk/client/index.ts";
import type { Subscription } from "../../sdk/contract/accounts/customers.ts";
import { type Plan, PlanCode, Quantity } from "../../sdk/contract/pricing/plans.ts";
import { changeFrom, liveOf, renewsWith } from "../../ui/account/items.ts";
import { landlordOf, type SessionCall, type UserCall } from "../auth/sessions.ts";
import { owners, properties } from "../schema.ts";
import { findPlans, plansFor } from "./plans.ts";
import { asCustomer, changeSubscription, undoCancellation } from "./subscription.ts";

// A landlord's choice of a plan and, where it is priced by the property, of how many.

export const PlanChoice = z.object({
  plan: PlanCode.optional().meta({ description: "One of `GET /api/billing/plans`. By default yours, or the first." }),
  quantity: Quantity.optional().meta({
    description: "How many properties, where the plan's `unit` is `properties`. By default, as many as you have.",
  }),
});
export type PlanChoice = z.infer<typeof PlanChoice>;

export const isByProperty = ({ unit, pricing }: Plan) => unit === "properties" && pricing !== "flat";

/** What there is to choose from: the plans that are open, and those that are held even if they are archived. */
async function readChoices(call: UserCall, client: Client, ref: string, options: RequestOptions) {
  const customer = await client.customers.get(ref, options);
  const live = liveOf(customer);
  const [open, [owned], addOns] = await Promise.all([
    plansFor(customer, call.settings, client, options),
    call.db
      .select({ count: count() })
      .from(properties)
      .where(and(eq(properties.owner_id, landlordOf(call)), isNull(properties.archived_at))),
    Promise.all((live ? renewsWith(live).add_ons : []).map(({ code }) => client.addOns.get(code, options))),
  ]);
  const held = live ? [live.plan, renewsWith(live).plan] : [];
  const missing = held.filter((code) => !open.some((plan) => plan.code === code));
  const plans = [...(await findPlans(client, missing, options)), ...open];
  return { live, plans, addOns, owned: owned?.count ?? 0 };
}
export type Choices = Awaited<ReturnType<typeof readChoices>>;

export const getChoices = (call: UserCall) => asCustomer(call, (...asking) => readChoices(call, ...asking));

/** The properties that a plan's own limit and the add-ons make room for, before any that are paid for singly. */
function roomOn(plan: Plan, { live, addOns }: Choices) {
  const held = live ? renewsWith(live).add_ons : [];
  const room = held.map(({ quantity }, i) => quantity * (addOns[i]?.limits.properties ?? 0));
  return room.reduce((sum, more) => sum + more, plan.limits.properties ?? 0);
}

function limitOn(plan: Plan, quantity: number, choices: Choices) {
  if (plan.unit === "properties") return roomOn(plan, choices) + quantity;
  return plan.limits.properties === undefined ? null : roomOn(plan, choices);
}

function limitOfNext(next: Subscription["next"] | undefined, choices: Choices) {
  const plan = choices.plans.find(({ code }) => code === next?.plan);
  return next && plan ? limitOn(plan, next.quantity, choices) : null;
}

/** Otherwise a landlord could choose to pay for one from the next period, add fifty meanwhile, and keep them. */
async function keepNextLimit(call: SessionCall, next: Subscription["next"] | undefined, choices: Choices) {
  const next_limit = limitOfNext(next, choices);
  await call.db
    .update(owners)
    .set({ next_limit })
    .where(eq(owners.id, landlordOf(call)));
  return next_limit;
}

/** The change may have been called off elsewhere. It limits nobody who has cancelled, or while billing cannot say. */
export async function confirmNextLimit(call: UserCall) {
  if (call.session.next_limit === null) return null;
  const choices = await getChoices(call).catch((error) => (error instanceof Problem ? null : Promise.reject(error)));
  return !choices || choices.live?.cancel_at_period_end ? null : keepNextLimit(call, choices.live?.next, choices);
}

/** Takes back a cancellation, unless properties were added meanwhile that the next period would not pay for. */
export async function keepSubscription(call: UserCall) {
  const choices = call.session.next_limit === null ? undefined : await getChoices(call);
  const limit = choices?.live?.cancel_at_period_end ? limitOfNext(choices.live.next, choices) : null;
  if (!choices || limit === null || choices.owned <= limit) return undoCancellation(call);
  const detail = `You have ${choices.owned} properties, and had chosen a limit of ${limit} from the next period. Change that first.`;
  throw new Problem(409, "too_many_properties", detail);
}

const leastOn = (plan: Plan, choices: Choices) => Math.max(1, choices.owned - roomOn(plan, choices));

const heldOn = (plan: Plan, live?: Subscription) =>
  [live?.next, live].find((items) => items?.plan === plan.code)?.quantity;

export const usualQuantity = (plan: Plan, choices: Choices) =>
  heldOn(plan, choices.live) ?? (isByProperty(plan) ? leastOn(plan, choices) : 1);

/** Nobody may choose to pay for fewer properties than they have, since the limit only stops new ones. */
function resolve(choice: PlanChoice, choices: Choices) {
  const { live, plans, owned } = choices;
  const code = choice.plan ?? (live ? renewsWith(live).plan : plans[0]?.code);
  const plan = plans.find((plan) => plan.code === code);
  if (!plan) {
    const open = plans.map(({ code }) => code).join(", ") || "none";
    throw new Problem(422, "plan_not_offered", `The plans open to you are: ${open}.`);
  }
  const usual = usualQuantity(plan, choices);
  const { quantity = usual } = choice;
  if (quantity !== usual && !isByProperty(plan)) {
    throw new Problem(422, "quantity_not_offered", `${plan.name} is not priced by the property.`);
  }
  const least = leastOn(plan, choices);
  if (quantity < Math.min(least, usual)) {
    const detail = `You have ${owned} properties. Choose at least ${least}, or delete or archive some first.`;
    throw new Problem(409, "too_many_properties", detail, { least });
  }
  // A plan with a fixed limit would otherwise be a cheap way to keep them all.
  const isOutgrown = !isByProperty(plan) && owned > (limitOn(plan, quantity, choices) ?? Infinity);
  if (live && isOutgrown && heldOn(plan, live) === undefined) {
    throw new Problem(
      409,
      "too_many_properties",
      `You have ${owned} properties, which is more than ${plan.name} allows.`,
    );
  }
  return { plan: plan.code, quantity };
}

/** What `subscribe` would do or, with a subscription running, `changePlan`. */
export const previewChoice = (call: UserCall, choice: PlanChoice) =>
  asCustomer(call, async (client, ref, options) => {
    const choices = await readChoices(call, client, ref, options);
    const { live } = choices;
    const wanted = resolve(choice, choices);
    return live
      ? client.subscriptions.previewChange(live.id, changeFrom(live, wanted), options)
      : client.subscriptions.preview(ref, wanted, options);
  });

/**
 * It sends no idempotency key, because a fixed one would answer a second subscription with the first, cancelled one.
 * The check here and billing's own 409 keep it single.
 */
export const subscribe = (call: UserCall, choice: PlanChoice) =>
  changeSubscription(call, async (client, ref, options) => {
    const choices = await readChoices(call, client, ref, options);
    if (choices.live) throw new Problem(409, "subscription_exists", "You have a subscription already.");
    return client.subscriptions.create(ref, resolve(choice, choices), options);
  });

export const changePlan = (call: UserCall, choice: PlanChoice) =>
  changeSubscription(call, async (client, ref, options) => {
    const choices = await readChoices(call, client, ref, options);
    const live = found(choices.live, "subscription");
    const changed = await client.subscriptions.changePlan(live.id, changeFrom(live, resolve(choice, choices)), options);
    await keepNextLimit(call, changed.next, choices);
    return changed;
  });

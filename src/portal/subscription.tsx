import { getPosition } from "../billing/position/position.ts";
import { getUnbilled } from "../billing/pricing/charges.ts";
import { cancelSubscription, undoCancellation } from "../billing/subscriptions.ts";
import { found } from "../platform/http/problem.ts";
import { effectOfCancelling, periodFacts } from "../ui/account/customer.tsx";
import { NextInvoiceLines } from "../ui/account/effect.tsx";
import { liveOf } from "../ui/account/items.ts";
import { holdings, PlanPrice } from "../ui/account/plan-choice.tsx";
import { UsageLines } from "../ui/account/usage.tsx";
import { Button, Card, Facts } from "../ui/components.tsx";
import { action, Post } from "../ui/forms/form.tsx";
import { backToPlan, choicePage, choicesOf, hasQuantity } from "./plan-choice.tsx";
import { portalPage } from "./visitor.ts";

// A visitor cannot undo an upgrade: that voids its invoice, so they could use a plan until each renewal and never
// pay for it. Nor can they cancel at once, which would only throw away days that they have paid for.

export const subscriptionPages = [
  portalPage("/plan", async (call) => {
    const { at, customer } = call;
    const live = liveOf(customer);
    const [{ own, others, addOns, known }, { usage, next }] = await Promise.all([
      choicesOf(call),
      getUnbilled(call, { id: customer.id }),
    ]);
    const hasAddOns = addOns.some(({ currency }) => currency === customer.currency);
    const changeable = [
      live && own && hasQuantity(own, live.quantity) && (own.unit ?? "quantity"),
      hasAddOns && "add-ons",
    ];
    const change =
      live?.next_plan && !live.cancel_at_period_end
        ? "Stay on this plan"
        : changeable.some(Boolean) && `Change ${changeable.filter(Boolean).join(" or ")}`;
    return {
      title: "Plan",
      lead: !live && `You have no subscription.${others.length === 0 ? " Ask us for one." : ""}`,
      body: [
        live && (
          <Card title="Your subscription">
            <Facts of={{ ...holdings(live, known, own), ...periodFacts(live) }} />
            <div class="actions">
              {change && <Button href={at("plan", "choose", live.plan)}>{change}</Button>}
              {live.cancel_at_period_end ? (
                <Post to={at("plan", "keep")}>Keep my subscription</Post>
              ) : (
                <Button href={at("plan", "cancel")}>Cancel subscription</Button>
              )}
            </div>
          </Card>
        ),
        live && (
          <div class="halves even">
            {usage.meters.length > 0 && (
              <Card title="Usage">
                <UsageLines usage={usage} />
              </Card>
            )}
            {next && (
              <Card title="Next invoice">
                <NextInvoiceLines invoice={next} customer={customer} />
              </Card>
            )}
          </div>
        ),
        <div class="halves even">
          {others.map((plan) => (
            <Card title={<bdi>{plan.name}</bdi>}>
              <p>
                <PlanPrice plan={plan} />
              </p>
              <Button href={at("plan", "choose", plan.code)} primary>
                {live ? "See the change" : "Subscribe"}
              </Button>
            </Card>
          ))}
        </div>,
      ],
    };
  }),

  choicePage,

  portalPage("/plan/cancel", async (call) => {
    const { id } = found(call.customer.subscription, "subscription");
    const key = { id: call.customer.id };
    const [position, { usage, charges }] = await Promise.all([getPosition(call, key), getUnbilled(call, key)]);
    const isBilledAfter = charges.length > 0 || (usage.meters.length > 0 && !position.subscription?.trial);
    return {
      title: "Cancel your subscription",
      back: backToPlan(call),
      form: action({
        submit: "Cancel subscription",
        danger: true,
        effect: async () =>
          effectOfCancelling(
            position,
            isBilledAfter && "Any usage and charges that are not yet billed come on a last invoice.",
          ),
        run: () => cancelSubscription(call, id, true),
        done: ({ canceled_at }) => ({
          message: canceled_at ? "Your subscription has ended." : "Your subscription ends with this period.",
        }),
      }),
    };
  }),

  portalPage("/plan/keep", (call) => ({
    title: "Keep your subscription",
    back: backToPlan(call),
    form: action({
      submit: "Keep my subscription",
      run: () => undoCancellation(call, found(call.customer.subscription, "subscription").id),
      done: "Your subscription will renew.",
    }),
  })),
];

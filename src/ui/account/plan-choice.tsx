import type { Subscription } from "../../sdk/contract/accounts/customers.ts";
import type { Effect } from "../../sdk/contract/books/ledger.ts";
import type { AddOn, Plan } from "../../sdk/contract/pricing/plans.ts";
import { Facts, Money, Notice } from "../components.tsx";
import { formatDate } from "../format.ts";
import { IssuedInvoices, NextInvoiceLines, steadyFacts } from "./effect.tsx";
import { couponOf, describeItems, meterPricesOf, priceOf } from "./prices.ts";

// A customer's own choice of a plan, in the portal and in the estate.

/** The whole price: the plan's own, and under it each meter's. */
export const PlanPrice = ({ plan }: { plan: Plan }) => (
  <>
    {priceOf(plan)}
    {meterPricesOf(plan).map((price) => [<br />, <small>{price}</small>])}
  </>
);

/** What a running subscription holds, and what waits for its renewal. `known` gives the names and the price. */
export function holdings(live: Subscription, known: (Plan | AddOn)[], plan?: Plan) {
  const next = !live.cancel_at_period_end && live.next;
  return {
    Plan: describeItems(live, known),
    Price: plan && <PlanPrice plan={plan} />,
    Coupon: couponOf(live, plan?.currency ?? null),
    [`From ${formatDate(live.period_end)}`]: next && describeItems(next, known),
  };
}

export const whenItStarts = ({ trial_end, period_end }: Subscription) =>
  trial_end === period_end
    ? "A change starts today, and costs nothing until your trial ends."
    : "An upgrade, or more of anything, starts today and is charged at once. Less starts with the next period.";

interface Choice {
  plan: Plan;
  effect: Effect;
  /** Whatever else the subscription may name. */
  known: (Plan | AddOn)[];
  isEnding?: boolean;
}

function PlanEffect({ plan, effect, known, isEnding }: Choice) {
  const { subscription, issued, next_invoice, after } = effect;
  const names = [plan, ...known];
  const waits = subscription?.next && subscription.period_start < subscription.period_end && subscription.period_end;
  return (
    <>
      {isEnding && <Notice tone="warn" title="Your subscription is cancelled, and still ends with its period." />}
      {!after.allowed && (
        <Notice tone="warn" title="The debt comes first">
          This plan starts only once what is overdue is paid.
        </Notice>
      )}
      <Facts
        of={{
          Plan: subscription && describeItems(subscription.next ?? subscription, names),
          Starts: !after.allowed ? "Once what is overdue is paid" : waits ? formatDate(waits) : "Today",
          "Until then": waits && describeItems(subscription, names),
          Price: <PlanPrice plan={plan} />,
          "Invoiced today": issued.length === 0 && "Nothing",
          "Owed afterwards": <Money amount={after.balance} currency={plan.currency} />,
        }}
      />
      <IssuedInvoices effect={effect} />
      {after.allowed && next_invoice && [<h3>Next invoice</h3>, <NextInvoiceLines invoice={next_invoice} />]}
    </>
  );
}

/** What subscribing to a plan, or changing to it, would do, as a form's `effect`. */
export const effectOfChoice = (choice: Choice) => ({
  facts: [steadyFacts(choice.effect), priceOf(choice.plan), choice.plan.meters],
  view: <PlanEffect {...choice} />,
});

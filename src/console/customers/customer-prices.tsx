import { getUnbilled } from "../../billing/pricing/charges.ts";
import type { BillingCall } from "../../billing/store/load.ts";
import type { Customer, Subscription } from "../../sdk/contract/accounts/customers.ts";
import { NextInvoiceLines } from "../../ui/account/effect.tsx";
import { couponOf, describeItems } from "../../ui/account/prices.ts";
import { UsageLines } from "../../ui/account/usage.tsx";
import { ActionLink, Card, Money, Named } from "../../ui/components.tsx";
import { plural } from "../../ui/format.ts";
import { at } from "../auth.ts";

// What a customer's page shows of the price list.

export const holdingFacts = (subscription: Subscription, currency: string | null) => ({
  Plan: <Named href={at("plans", subscription.plan, "edit")} name={describeItems(subscription)} />,
  "Next plan": !subscription.cancel_at_period_end && subscription.next && describeItems(subscription.next),
  Coupon: !subscription.canceled_at && couponOf(subscription, currency),
});

export const termsFacts = ({ terms_days, tax_exempt, tax_exempt_reason }: Customer) => ({
  Terms: terms_days !== null && `${plural(terms_days, "day")} to pay`,
  "Exempt from tax": tax_exempt && (tax_exempt_reason ?? "Yes"),
});

export async function pricingCards(call: BillingCall, customer: Customer) {
  // Each of these would meet the fault that keeps the account out of date.
  if (customer.stale) return null;
  const { usage, charges, next } = await getUnbilled(call, customer);
  const to = (...path: string[]) => at("customers", customer.id, ...path);
  return [
    usage.meters.length > 0 && (
      <Card title="Usage" aside={<a href={to("usage")}>Records</a>}>
        <UsageLines usage={usage} />
      </Card>
    ),
    charges.length > 0 && (
      <Card title="Charges that wait">
        <dl class="lines">
          {charges.map((charge) => (
            <div>
              <dt>
                <bdi>{charge.description}</bdi>{" "}
                <ActionLink href={to("charges", charge.id, "remove")}>Remove</ActionLink>
              </dt>
              <dd>
                <Money {...charge} />
              </dd>
            </div>
          ))}
        </dl>
      </Card>
    ),
    next && (
      <Card title="Next invoice">
        <NextInvoiceLines invoice={next} customer={customer} />
      </Card>
    ),
  ];
}

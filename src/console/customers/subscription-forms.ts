import * as z from "zod";
import { updateCustomer } from "../../billing/customers.ts";
import { findPrices, listAddOns, listPlans } from "../../billing/pricing/plans.ts";
import type { BillingCall } from "../../billing/store/load.ts";
import { changePlan, moveTrialEnd, setCoupon, subscribe, undoPlanChange } from "../../billing/subscriptions.ts";
import {
  type Customer,
  CustomerChanges,
  NewSubscription,
  PlanChange,
  TrialChange,
} from "../../sdk/contract/accounts/customers.ts";
import { CouponChoice } from "../../sdk/contract/pricing/coupons.ts";
import type { AddOn, Plan } from "../../sdk/contract/pricing/plans.ts";
import {
  addOnFields,
  changeFrom,
  codesHeldBy,
  countField,
  liveOf,
  renewsWith,
  withAddOns,
} from "../../ui/account/items.ts";
import { couponOf, holdingOf } from "../../ui/account/prices.ts";
import { formatDate, lastDay, plural } from "../../ui/format.ts";
import { checkbox } from "../../ui/forms/fields.tsx";
import { accountAction, PREVIEW_LABEL } from "../effect.tsx";
import { CHOICES } from "../parts.tsx";
import { customerForm, planOption, subscriptionOf } from "./customer-forms.ts";

/** What is on sale in the customer's currency, and what they hold, archived or not. */
async function choicesFor(call: BillingCall, customer: Customer) {
  const live = liveOf(customer);
  const [plans, addOns, held] = await Promise.all([
    listPlans(call, CHOICES),
    listAddOns(call, CHOICES),
    findPrices(call, codesHeldBy(live)),
  ]);
  const open = <Item extends Plan | AddOn>(listed: Item[], own: Item[]) => [
    ...own,
    ...listed.filter(
      ({ code, archived, currency }) =>
        !archived && (!live || currency === customer.currency) && !own.some((item) => item.code === code),
    ),
  ];
  return {
    options: open(plans.data, held.plans).map(planOption),
    addOns: open(addOns.data, held.addOns),
  };
}

const quantityField = (value: number) =>
  countField("Quantity", value, { hint: "Of seats, or whatever else the plan counts." });

export const subscriptionForms = [
  customerForm("subscribe", async (call, customer) => {
    const { options, addOns } = await choicesFor(call, customer);
    return {
      title: "Subscribe",
      lead: "Only a customer's first subscription gets the plan's trial.",
      form: accountAction(call, {
        fields: {
          plan: { label: "Plan", options },
          quantity: quantityField(1),
          ...addOnFields(addOns),
          coupon: { label: "Coupon", optional: true, hint: "Its code." },
          trial_days: countField("Days of trial", null, { optional: true, hint: "In place of the plan's. 0 is none." }),
          anchor_day: countField("Day of the month to renew on", null, {
            optional: true,
            hint: "The days until the first are billed pro rata.",
          }),
          paid_through: {
            label: "Paid through",
            type: "date",
            optional: true,
            hint: "For a customer who is brought over: the last day that they have paid for elsewhere.",
          },
        },
        schema: z.preprocess((input) => withAddOns(input, addOns), NewSubscription),
        submit: "Subscribe",
        preview: PREVIEW_LABEL,
        run: (call, asked) => subscribe(call, customer, asked),
        done: "The customer is subscribed.",
      }),
    };
  }),

  customerForm("change-plan", async (call, customer) => {
    const subscription = subscriptionOf(customer);
    const start = renewsWith(subscription);
    const { options, addOns } = await choicesFor(call, customer);
    return {
      title: "Change plan",
      lead: `The plan is ${holdingOf(subscription)}. An upgrade, or more of anything, is immediate and prorated by day. A downgrade, or less, waits for the period's end.`,
      form: accountAction(call, {
        fields: {
          plan: { label: "Plan", options, value: start.plan },
          quantity: quantityField(start.quantity),
          ...addOnFields(addOns, start),
        },
        schema: z.preprocess((input) => withAddOns(input, addOns, subscription), PlanChange),
        submit: "Change plan",
        preview: PREVIEW_LABEL,
        run: (call, wanted) => changePlan(call, subscription.id, changeFrom(subscription, wanted)),
        done: (changed) => ({ message: `The plan is ${holdingOf(changed)}.` }),
      }),
    };
  }),

  customerForm("undo-change", (call, customer) => ({
    title: "Undo the change of plan",
    lead: "A change that waits is called off. Otherwise the earlier plan and period come back, and the change's invoice is voided.",
    form: accountAction(call, {
      submit: "Undo the change",
      run: (call) => undoPlanChange(call, subscriptionOf(customer).id),
      done: (undone) => ({ message: `The change is undone, and the plan is ${holdingOf(undone)}.` }),
    }),
  })),

  customerForm("coupon", (call, customer) => ({
    title: "Coupon",
    lead: "It counts from the next period, and takes the place of any other.",
    form: accountAction(call, {
      fields: {
        coupon: {
          label: "Code",
          value: subscriptionOf(customer).coupon?.code,
          optional: "clearable",
          hint: "Leave it blank to take the coupon away.",
        },
      },
      schema: CouponChoice,
      submit: "Save",
      preview: PREVIEW_LABEL,
      run: (call, { coupon }) => setCoupon(call, subscriptionOf(customer).id, coupon),
      done: (saved) => ({
        message: saved.coupon ? `The coupon is ${couponOf(saved, customer.currency)}.` : "There is no coupon.",
      }),
    }),
  })),

  customerForm("trial", (call, customer) => ({
    title: "Extend or end the trial",
    form: accountAction(call, {
      fields: {
        trial_end: {
          label: "First day after the trial",
          type: "date",
          value: subscriptionOf(customer).trial_end,
          hint: "The first invoice is issued on that day. Today ends the trial now.",
        },
      },
      schema: TrialChange,
      submit: "Save",
      preview: PREVIEW_LABEL,
      run: (call, { trial_end }) => moveTrialEnd(call, subscriptionOf(customer).id, trial_end),
      done: ({ status, period_end }) => ({
        message:
          status === "trialing" ? `The trial runs through ${formatDate(lastDay(period_end))}.` : "The trial has ended.",
      }),
    }),
  })),

  customerForm("terms", (call, customer) => ({
    title: "Terms and tax",
    lead: "Invoices that are already issued keep their due date and their tax.",
    form: accountAction(call, {
      fields: {
        terms_days: countField("Days to pay", customer.terms_days, {
          optional: "clearable",
          hint: `Leave it blank for the usual ${plural(call.settings.TERMS_DAYS, "day")}.`,
        }),
        tax_exempt: checkbox("Exempt from tax", customer.tax_exempt, "A price that has the tax in it is charged net."),
        tax_exempt_reason: {
          label: "What an exempt invoice says",
          value: customer.tax_exempt_reason,
          optional: "clearable",
          hint: "Such as Reverse charge.",
        },
      },
      schema: CustomerChanges,
      edits: true,
      submit: "Save",
      preview: PREVIEW_LABEL,
      run: (call, changes) => updateCustomer(call, customer, changes),
      done: "The terms are saved.",
    }),
  })),
];

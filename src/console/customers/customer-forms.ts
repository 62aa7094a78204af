import type { Context } from "hono";
import * as z from "zod";
import {
  createCustomer,
  endAccess,
  getCustomer,
  grantAccess,
  moveClock,
  updateCustomer,
} from "../../billing/customers.ts";
import { listInvoices } from "../../billing/documents/invoices.ts";
import { recordPayment } from "../../billing/payments.ts";
import { listPlans } from "../../billing/pricing/plans.ts";
import { recordRefund } from "../../billing/refunds.ts";
import type { BillingCall } from "../../billing/store/load.ts";
import { cancelSubscription, undoCancellation } from "../../billing/subscriptions.ts";
import { getApp } from "../../identity/apps.ts";
import { found, Problem } from "../../platform/http/problem.ts";
import { DAY } from "../../platform/time.ts";
import {
  Cancellation,
  ClockMove,
  type Customer,
  CustomerChanges,
  NewCustomer,
  TemporaryAccess,
} from "../../sdk/contract/accounts/customers.ts";
import { RefundDetails, Transfer } from "../../sdk/contract/books/payments.ts";
import { formatMoney } from "../../sdk/contract/money.ts";
import type { Plan } from "../../sdk/contract/pricing/plans.ts";
import { detailFields } from "../../ui/account/customer.tsx";
import { invoiceName } from "../../ui/account/invoice.tsx";
import { priceOf } from "../../ui/account/prices.ts";
import { checkbox, moneyField, type Typed, timeField } from "../../ui/forms/fields.tsx";
import { action, parsePlainly } from "../../ui/forms/form.tsx";
import type { View } from "../../ui/site/site.tsx";
import { adminPage, at } from "../auth.ts";
import { accountAction } from "../effect.tsx";
import { appChoices, CHOICES, currencyFor, reason, separate, toCustomer, transferFields } from "../parts.tsx";

type Load = (call: BillingCall, customer: Customer, visit: { c: Context; typed?: Typed }) => View | Promise<View>;

export const customerForm = (path: string, load: Load) =>
  adminPage(`/customers/:id/${path}` as "/customers/:id", async (call, visit) => {
    const customer = await getCustomer(call, { id: visit.params.id });
    return { back: toCustomer(customer), ...(await load(call, customer, visit)) };
  });

export const planOption = (plan: Plan): [string, string] => [plan.code, `${plan.name}, ${priceOf(plan)}`];

const planChoices = async (call: BillingCall) =>
  (await listPlans(call, CHOICES)).data.filter(({ archived }) => !archived).map(planOption);

const invoiceChoices = async (call: BillingCall, customer_id: string) =>
  (await listInvoices(call, { ...CHOICES, customer_id, status: "open" })).data.map((invoice): [string, string] => [
    invoice.id,
    `${invoiceName(invoice)}, ${formatMoney(invoice.balance, invoice.currency)}`,
  ]);

export const subscriptionOf = ({ subscription }: Customer) => found(subscription, "subscription");
const timeOf = (call: BillingCall, { clock }: Customer) => (clock ? Date.parse(clock) : call.now());

export const customerForms = [
  adminPage("/customers/new", async (call) => ({
    title: "New customer",
    back: { href: at("customers"), label: "Customers" },
    form: action({
      fields: {
        app_id: { label: "App", options: await appChoices(call) },
        external_ref: { label: "Reference", hint: "The app's own id for this customer." },
        ...detailFields(),
        plan: { label: "Plan", optional: true, options: [["", "None yet"], ...(await planChoices(call))] },
      },
      schema: z.looseObject({ app_id: z.string() }),
      submit: "Create customer",
      async run({ app_id, ...input }) {
        const { customer, created } = await createCustomer(
          { ...call, app: await getApp(call, app_id) },
          parsePlainly(NewCustomer, input),
        );
        if (created) return customer;
        throw new Problem(409, "customer_exists", `This reference belongs to ${customer.name} already.`);
      },
      done: ({ id }) => ({ to: at("customers", id) }),
    }),
  })),

  customerForm("edit", (call, customer) => ({
    title: "Edit details",
    lead: "Invoices that are already issued keep the details that they had.",
    form: action({
      fields: detailFields(customer),
      schema: CustomerChanges,
      edits: true,
      submit: "Save",
      run: (changes) => updateCustomer(call, customer, changes),
      done: "The details are saved.",
    }),
  })),

  customerForm("pay", async (call, customer, { typed }) => {
    const { id, balance } = customer;
    const { currency, currencyField } = currencyFor(call, customer, typed);
    return {
      title: "Record a payment",
      lead: "It goes to subscription invoices, as they fall due, then to fines, then to credit.",
      form: accountAction(call, {
        fields: {
          ...currencyField,
          ...transferFields(currency, balance),
          invoice_id: {
            label: "Pays first",
            optional: true,
            options: [["", "The invoice that is due first"], ...(await invoiceChoices(call, id))],
          },
        },
        schema: Transfer,
        submit: "Record payment",
        run: (call, transfer) => recordPayment(call, { ...transfer, customer_id: id }),
        done: ({ amount, currency }) => ({ message: `A payment of ${formatMoney(amount, currency)} is recorded.` }),
      }),
    };
  }),

  customerForm("refund", (call, { id, currency, credit }) => ({
    title: "Record a refund",
    lead: "Make the transfer at your bank, and record it here. It comes out of the customer's credit.",
    form: accountAction(call, {
      fields: {
        amount: moneyField("Amount sent", currency ?? call.settings.DEFAULT_CURRENCY, credit),
        reference: { label: "Bank reference", hint: "Of your transfer. Each can be used once." },
        sent_on: { label: "Sent on", type: "date", optional: true, hint: "Leave it blank for today." },
        reason,
        separate,
      },
      schema: RefundDetails,
      submit: "Record refund",
      run: (call, details) => recordRefund(call, { ...details, customer_id: id }),
      done: ({ amount, currency }) => ({ message: `A refund of ${formatMoney(amount, currency)} is recorded.` }),
    }),
  })),

  customerForm("cancel", (call, customer) => ({
    title: "Cancel the subscription",
    lead: "Open invoices are still owed.",
    form: accountAction(call, {
      fields: { at_period_end: checkbox("Wait for the period's end", true, "Otherwise, writes stop now.") },
      schema: Cancellation,
      submit: "Cancel subscription",
      danger: true,
      run: (call, { at_period_end }) => cancelSubscription(call, subscriptionOf(customer).id, at_period_end),
      done: ({ canceled_at }) => ({
        message: canceled_at ? "The subscription has ended." : "The subscription ends with its period.",
      }),
    }),
  })),

  customerForm("undo-cancel", (call, customer) => ({
    title: "Keep the subscription",
    lead: "It will renew as before.",
    form: accountAction(call, {
      submit: "Keep subscription",
      run: (call) => undoCancellation(call, subscriptionOf(customer).id),
      done: "The cancellation is called off.",
    }),
  })),

  customerForm("grant-access", (call, customer) => ({
    title: "Grant temporary access",
    lead: "Writes pass until then, whatever is owed.",
    form: accountAction(call, {
      fields: { until: timeField("Until", call.settings.TIME_ZONE, timeOf(call, customer) + 3 * DAY), reason },
      schema: TemporaryAccess,
      submit: "Grant access",
      run: (call, access) => grantAccess(call, customer, access),
      done: "Temporary access is granted.",
    }),
  })),

  customerForm("end-access", (call, customer) => ({
    title: "End temporary access",
    lead: "From now on, the subscription alone decides.",
    form: accountAction(call, {
      submit: "End access",
      danger: true,
      run: (call) => endAccess(call, customer),
      done: "Temporary access has ended.",
    }),
  })),

  customerForm("clock", (call, customer) => ({
    title: "Move the test clock",
    lead: "The clock stops at this time, and all that falls due by then happens. It cannot go back.",
    form: accountAction(call, {
      fields: { now: timeField("Move to", call.settings.TIME_ZONE, timeOf(call, customer) + 7 * DAY) },
      schema: ClockMove,
      submit: "Move clock",
      run: (call, { now }) => moveClock(call, customer, now),
      done: "The clock has moved.",
    }),
  })),
];

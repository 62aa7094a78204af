import { routesBehind } from "../../platform/http/route.ts";
import { Cancellation, Subscription } from "../../sdk/contract/accounts/customers.ts";
import { Position } from "../../sdk/contract/accounts/position.ts";
import { Invoice, InvoiceQuery } from "../../sdk/contract/books/invoices.ts";
import { Effect } from "../../sdk/contract/books/ledger.ts";
import { PaymentInstructions } from "../../sdk/contract/books/payments.ts";
import { MAX_SLIP_FORM_BYTES, NewSlip, Slip } from "../../sdk/contract/books/slips.ts";
import { Page, PageQuery } from "../../sdk/contract/common.ts";
import { Plan } from "../../sdk/contract/pricing/plans.ts";
import { asLandlord, asUser } from "../auth/guards.ts";
import { changePlan, keepSubscription, PlanChoice, previewChoice, subscribe } from "./choices.ts";
import {
  Access,
  BillingAccount,
  cancelSubscription,
  getAccess,
  getBillingAccount,
  getInvoice,
  getInvoicePdf,
  getPaymentInstructions,
  getPosition,
  listInvoices,
  listOpenPlans,
  listSlips,
  uploadSlip,
} from "./subscription.ts";

const user = routesBehind(asUser, "Billing");
const landlord = routesBehind(asLandlord, "Billing");

const refusals = { 403: "`landlord_required`", 409: "`default_plan_unavailable`", 503: "`billing_unavailable`" };
const ofChoices = {
  ...refusals,
  409: `${refusals[409]}, \`too_many_properties\``,
  422: "`plan_not_offered`, `quantity_not_offered`",
};

export const billingRoutes = [
  user({ method: "get", path: "/api/billing", summary: "Get what the gate says of you", response: Access }, getAccess),
  landlord(
    {
      method: "get",
      path: "/api/billing/account",
      summary: "Get your subscription and balance",
      response: BillingAccount,
      refusals,
    },
    getBillingAccount,
  ),
  landlord(
    {
      method: "get",
      path: "/api/billing/position",
      summary: "Get what you owe, and what will happen if you do nothing",
      response: Position,
      refusals,
    },
    getPosition,
  ),
  landlord(
    {
      method: "get",
      path: "/api/billing/payment-instructions",
      summary: "Get the amount due and the bank details",
      response: PaymentInstructions,
      refusals,
    },
    getPaymentInstructions,
  ),
  landlord(
    {
      method: "get",
      path: "/api/billing/invoices",
      summary: "List your invoices",
      query: InvoiceQuery,
      response: Page(Invoice),
      refusals,
    },
    (call, { query }) => listInvoices(call, query),
  ),
  landlord(
    { method: "get", path: "/api/billing/invoices/{id}", summary: "Get an invoice", response: Invoice, refusals },
    (call, { params }) => getInvoice(call, params.id),
  ),
  landlord(
    {
      method: "get",
      path: "/api/billing/invoices/{id}/pdf",
      summary: "Get an invoice as a PDF",
      response: "application/pdf",
      refusals,
    },
    (call, { params }) => getInvoicePdf(call, params.id),
  ),
  landlord(
    {
      method: "get",
      path: "/api/billing/slips",
      summary: "Follow your slips' review",
      query: PageQuery,
      response: Page(Slip),
      refusals,
    },
    (call, { query }) => listSlips(call, query),
  ),
  landlord(
    {
      method: "post",
      path: "/api/billing/slips",
      summary: "Upload a bank-transfer slip",
      accepts: "form",
      body: NewSlip,
      maxBytes: MAX_SLIP_FORM_BYTES,
      status: 201,
      response: Slip,
      refusals,
    },
    (call, { body }) => uploadSlip(call, { ...body, file: body.file as File }),
  ),
  landlord(
    {
      method: "get",
      path: "/api/billing/plans",
      summary: "List the plans that you may subscribe to",
      response: Page(Plan),
      refusals,
    },
    async (call) => ({ data: await listOpenPlans(call), next_cursor: null }),
  ),
  landlord(
    {
      method: "post",
      path: "/api/billing/subscribe",
      summary: "Subscribe again",
      example: { request: { quantity: 1 } },
      body: PlanChoice,
      status: 201,
      response: Subscription,
      refusals: { ...ofChoices, 409: `${ofChoices[409]}, \`subscription_exists\`` },
    },
    (call, { body }) => subscribe(call, body),
  ),
  landlord(
    {
      method: "post",
      path: "/api/billing/change-plan",
      summary: "Change your plan, or how many properties you pay for",
      description: "More is immediate, and prorated by day. Less waits for the period's end.",
      body: PlanChoice,
      response: Subscription,
      refusals: ofChoices,
      example: { request: { quantity: 1 } },
    },
    (call, { body }) => changePlan(call, body),
  ),
  landlord(
    {
      method: "post",
      path: "/api/billing/preview",
      summary: "See what subscribing or a change of plan would cost, and change nothing",
      body: PlanChoice,
      response: Effect,
      refusals: ofChoices,
      example: { request: { quantity: 1 } },
    },
    (call, { body }) => previewChoice(call, body),
  ),
  landlord(
    {
      method: "post",
      path: "/api/billing/cancel",
      summary: "Cancel your subscription",
      body: Cancellation,
      response: Subscription,
      refusals,
    },
    (call, { body }) => cancelSubscription(call, body),
  ),
  landlord(
    {
      method: "post",
      path: "/api/billing/undo-cancel",
      summary: "Keep a subscription that was set to end",
      response: Subscription,
      refusals: { ...refusals, 409: ofChoices[409] },
    },
    keepSubscription,
  ),
];

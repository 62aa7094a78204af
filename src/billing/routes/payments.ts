import { adminKey, anyKey, appKey } from "../../identity/guards.ts";
import { routesBehind } from "../../platform/http/route.ts";
import { WithReason } from "../../sdk/contract/accounts/customers.ts";
import { NewPayment, Payment, PaymentInstructions, PaymentQuery } from "../../sdk/contract/books/payments.ts";
import { ModePage, Page, PageQuery } from "../../sdk/contract/common.ts";
import { getCustomer } from "../customers.ts";
import type { BillingDeps } from "../deps.ts";
import {
  getPayment,
  getPaymentInstructions,
  keepPayment,
  listPayments,
  recordPayment,
  reversePayment,
} from "../payments.ts";
import { sayingMode } from "../store/mode.ts";

const own = routesBehind(appKey<BillingDeps>(), "Payments");
const admin = routesBehind(adminKey<BillingDeps>(), "Payments");
const either = routesBehind(anyKey<BillingDeps>(), "Payments");

export const paymentRoutes = [
  either(
    { method: "get", path: "/v1/payments/{id}", summary: "Get a payment", response: Payment },
    (call, { params }) => getPayment(call, params.id),
  ),
  admin(
    {
      method: "post",
      path: "/v1/payments",
      summary: "Record a payment",
      description:
        "It pays the invoice that it names, and then what was owed on its day: subscription invoices, as they fall due, and then fines. The rest is credit.",
      body: NewPayment,
      status: 201,
      response: Payment,
      refusals: {
        404: "`customer_not_found`, `invoice_not_found`",
        409: "`reference_exists`, `maybe_recorded`, `currency_mismatch`, `invoice_closed`",
      },
    },
    (call, { body }) => recordPayment(call, body),
  ),
  admin(
    {
      method: "get",
      path: "/v1/payments",
      summary: "List all payments",
      query: PaymentQuery,
      response: ModePage(Payment),
    },
    (call, { query }) => sayingMode(call, query, listPayments),
  ),
  admin(
    {
      method: "post",
      path: "/v1/payments/{id}/reverse",
      summary: "Reverse a mistaken payment",
      description: "What it paid is owed again, and is fined as if it had never come. Its reference can be used again.",
      body: WithReason,
      response: Payment,
      refusals: { 409: "`payment_reversed`, `payment_refunded`" },
    },
    (call, { params, body }) => reversePayment(call, params.id, body.reason),
  ),
  admin(
    {
      method: "post",
      path: "/v1/payments/{id}/keep",
      summary: "Say that a payment with a `duplicate_of` is a transfer of its own",
      body: WithReason,
      response: Payment,
      refusals: { 409: "`payment_reversed`" },
    },
    (call, { params, body }) => keepPayment(call, params.id, body.reason),
  ),
  own(
    {
      method: "get",
      path: "/v1/customers/{external_ref}/payments",
      summary: "List a customer's payments",
      query: PageQuery,
      response: Page(Payment),
    },
    async (call, { params, query }) =>
      listPayments(call, { ...query, customer_id: (await getCustomer(call, params)).id }),
  ),
  own(
    {
      method: "get",
      path: "/v1/customers/{external_ref}/payment-instructions",
      summary: "Get how much to transfer, and where",
      response: PaymentInstructions,
    },
    (call, { params }) => getPaymentInstructions(call, params),
  ),
];

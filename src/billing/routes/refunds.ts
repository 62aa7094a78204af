import { adminKey, anyKey } from "../../identity/guards.ts";
import { routesBehind } from "../../platform/http/route.ts";
import { AdminFilters } from "../../sdk/contract/books/invoices.ts";
import { NewRefund, Refund, RefundReversal } from "../../sdk/contract/books/payments.ts";
import { ModePage, PageQuery } from "../../sdk/contract/common.ts";
import type { BillingDeps } from "../deps.ts";
import { getRefund, listRefunds, recordRefund, reverseRefund } from "../refunds.ts";
import { sayingMode } from "../store/mode.ts";

const admin = routesBehind(adminKey<BillingDeps>(), "Refunds");
const either = routesBehind(anyKey<BillingDeps>(), "Refunds");

export const refundRoutes = [
  admin(
    {
      method: "post",
      path: "/v1/refunds",
      summary: "Record credit that was paid back",
      description: "This sends no money. Make the transfer, and record it here with the bank's reference.",
      body: NewRefund,
      status: 201,
      response: Refund,
      refusals: { 404: "`customer_not_found`", 409: "`insufficient_credit`, `reference_exists`, `maybe_recorded`" },
    },
    (call, { body }) => recordRefund(call, body),
  ),
  either(
    {
      method: "get",
      path: "/v1/refunds",
      summary: "List refunds",
      query: PageQuery.extend(AdminFilters.shape),
      response: ModePage(Refund),
    },
    (call, { query }) => sayingMode(call, query, listRefunds),
  ),
  either({ method: "get", path: "/v1/refunds/{id}", summary: "Get a refund", response: Refund }, (call, { params }) =>
    getRefund(call, params.id),
  ),
  admin(
    {
      method: "post",
      path: "/v1/refunds/{id}/reverse",
      summary: "Reverse a refund that was mistaken, or came back",
      description: "It is credit again, and its reference can be used again.",
      body: RefundReversal,
      response: Refund,
      refusals: { 409: "`refund_reversed`, `maybe_recorded`" },
    },
    (call, { params, body }) => reverseRefund(call, params.id, body),
  ),
];

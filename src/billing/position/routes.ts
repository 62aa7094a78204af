import { appKey } from "../../identity/guards.ts";
import { routesBehind } from "../../platform/http/route.ts";
import { NewSubscription } from "../../sdk/contract/accounts/customers.ts";
import { Position } from "../../sdk/contract/accounts/position.ts";
import { Invoice } from "../../sdk/contract/books/invoices.ts";
import { Effect } from "../../sdk/contract/books/ledger.ts";
import type { BillingDeps } from "../deps.ts";
import { getInvoiceToPay } from "../documents/invoices.ts";
import { effectOf } from "../reports/effect.ts";
import { subscribe } from "../subscriptions.ts";
import { getPosition } from "./position.ts";

const own = routesBehind(appKey<BillingDeps>(), "Position");

/** What an app needs in order to draw billing pages of its own. */
export const positionRoutes = [
  own(
    {
      method: "get",
      path: "/v1/customers/{external_ref}/position",
      summary: "Get what a customer owes, and what will happen if they do nothing",
      description: "For showing. Gate on the entitlement, which costs far less.",
      response: Position,
    },
    (call, { params }) => getPosition(call, params),
  ),
  own(
    {
      method: "post",
      path: "/v1/customers/{external_ref}/preview-subscription",
      summary: "See what subscribing would do, and change nothing",
      body: NewSubscription,
      response: Effect,
      refusals: { 409: "`subscription_exists`, `plan_archived`, `currency_mismatch`" },
    },
    (call, { params, body }) => effectOf(call, (call) => subscribe(call, params, body)),
  ),
  own(
    {
      method: "get",
      path: "/v1/invoices/{id}/to-pay",
      summary: "Get an invoice as its customer is shown it",
      description: "Its `brought_forward` leaves out what has been paid since it was issued.",
      response: Invoice,
    },
    (call, { params }) => getInvoiceToPay(call, params.id),
  ),
];

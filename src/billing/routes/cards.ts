import * as z from "zod";
import { adminKey, appKey } from "../../identity/guards.ts";
import { anyone, routesBehind } from "../../platform/http/route.ts";
import {
  CardCharge,
  CardOnFile,
  CardRefund,
  Checkout,
  NewCheckout,
  RefundToCard,
} from "../../sdk/contract/books/cards.ts";
import { Page, PageQuery } from "../../sdk/contract/common.ts";
import { getCard, listCardCharges, openCheckout, removeCard } from "../cards/cards.ts";
import { refundToCard } from "../cards/refunds.ts";
import { receiveCardWebhook } from "../cards/upkeep.ts";
import { getCustomer } from "../customers.ts";
import type { BillingDeps } from "../deps.ts";

const app = routesBehind(appKey<BillingDeps>(), "Cards");
const admin = routesBehind(adminKey<BillingDeps>(), "Cards");
const open = routesBehind(anyone<BillingDeps>(), "Cards");

export const cardRoutes = [
  app(
    {
      method: "post",
      path: "/v1/customers/{external_ref}/checkout",
      summary: "Open a page on which the customer pays what they owe by card",
      body: NewCheckout,
      status: 201,
      response: Checkout,
      refusals: {
        409: "`cards_not_set_up`, `nothing_owed`, `card_refused`, `too_many_checkouts`",
        502: "`card_provider_unavailable`",
      },
    },
    (call, { params, body }) => openCheckout(call, params, body),
  ),
  app(
    { method: "get", path: "/v1/customers/{external_ref}/card", summary: "Get the saved card", response: CardOnFile },
    (call, { params }) => getCard(call, params),
  ),
  app(
    {
      method: "post",
      path: "/v1/customers/{external_ref}/remove-card",
      summary: "Stop using the saved card",
      response: CardOnFile,
    },
    (call, { params }) => removeCard(call, params),
  ),
  app(
    {
      method: "get",
      path: "/v1/customers/{external_ref}/card-charges",
      summary: "List a customer's card charges",
      query: PageQuery,
      response: Page(CardCharge),
    },
    async (call, { params, query }) => listCardCharges(call, await getCustomer(call, params), query),
  ),
  admin(
    {
      method: "post",
      path: "/v1/payments/{id}/refund",
      summary: "Send credit back to the card that made this payment",
      description: "If Stripe refuses it, now or later, the refund is reversed and has a `reversal_reason`.",
      body: CardRefund,
      status: 201,
      response: RefundToCard,
      refusals: { 409: "`insufficient_credit`, `not_refundable`, `cards_not_set_up`" },
    },
    (call, { params, body }) => refundToCard(call, params.id, body),
  ),
  open(
    {
      method: "post",
      path: "/webhooks/{source}",
      summary: "Receive a card provider's webhook",
      description: "The source is `stripe`. It exists once STRIPE_WEBHOOK_SECRET is set.",
      accepts: "application/json",
      maxBytes: 1024 * 1024,
      example: {
        params: { source: "stripe" },
        request: { id: "evt_1Nq2", type: "checkout.session.completed", data: { object: { id: "cs_test_a1B2c3" } } },
      },
      response: z.object({ received: z.boolean() }),
      refusals: { 401: "`signature_mismatch` and the like", 404: "`source_not_found`" },
    },
    (deps, { params, incoming }) => receiveCardWebhook(deps, params.source, incoming.c.req.raw),
  ),
];

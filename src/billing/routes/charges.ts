import * as z from "zod";
import { adminKey, appKey } from "../../identity/guards.ts";
import { routesBehind } from "../../platform/http/route.ts";
import {
  NewCharge,
  NewInvoice,
  NewOpeningBalance,
  NextInvoice,
  OpeningBalance,
  WaitingCharge,
} from "../../sdk/contract/books/charges.ts";
import { Invoice } from "../../sdk/contract/books/invoices.ts";
import { Page } from "../../sdk/contract/common.ts";
import type { BillingDeps } from "../deps.ts";
import {
  addCharge,
  getNextInvoice,
  issueOneOff,
  listCharges,
  removeCharge,
  setOpeningBalance,
} from "../pricing/charges.ts";

const own = routesBehind(appKey<BillingDeps>(), "Invoices");
const admin = routesBehind(adminKey<BillingDeps>(), "Invoices");
const customer = "/v1/customers/{external_ref}";

const openingBalance = {
  method: "post",
  description: "It is neither income, tax nor cash. A customer has one, until it is voided or reversed.",
  body: NewOpeningBalance,
  status: 201,
  response: OpeningBalance,
  refusals: { 409: "`opening_balance_exists`, `currency_mismatch`" },
} as const;

export const chargeRoutes = [
  own(
    { ...openingBalance, path: `${customer}/opening-balance`, summary: "Bring over what a customer owed" },
    (call, { params, body }) => setOpeningBalance(call, params, body),
  ),
  admin(
    { ...openingBalance, path: "/v1/accounts/{id}/opening-balance", summary: "Bring over a debt or credit" },
    (call, { params, body }) => setOpeningBalance(call, params, body),
  ),
  own(
    {
      method: "post",
      path: `${customer}/invoices`,
      summary: "Issue a one-off invoice",
      body: NewInvoice,
      maxBytes: 256 * 1024,
      status: 201,
      response: Invoice,
      refusals: { 409: "`currency_mismatch`" },
    },
    (call, { params, body }) => issueOneOff(call, params, body),
  ),
  own(
    {
      method: "get",
      path: `${customer}/next-invoice`,
      summary: "Preview the subscription's next invoice",
      response: NextInvoice,
      refusals: { 404: "`customer_not_found`, `next_invoice_not_found`" },
    },
    (call, { params }) => getNextInvoice(call, params),
  ),
  own(
    {
      method: "post",
      path: `${customer}/charges`,
      summary: "Put a charge on the subscription's next invoice",
      description: "For a set-up fee on the first invoice, add it before subscribing.",
      body: NewCharge,
      status: 201,
      response: WaitingCharge,
      refusals: { 409: "`currency_mismatch`, `too_many_charges`" },
    },
    (call, { params, body }) => addCharge(call, params, body),
  ),
  own(
    {
      method: "get",
      path: `${customer}/charges`,
      summary: "List the charges that wait",
      response: Page(WaitingCharge),
    },
    (call, { params }) => listCharges(call, params),
  ),
  own(
    {
      method: "delete",
      path: `${customer}/charges/{id}`,
      summary: "Remove a charge that waits",
      response: z.object({ id: z.string() }),
    },
    (call, { params: { external_ref, id } }) => removeCharge(call, { external_ref }, id),
  ),
];

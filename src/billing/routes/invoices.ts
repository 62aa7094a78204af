import { adminKey, anyKey, appKey } from "../../identity/guards.ts";
import { routesBehind } from "../../platform/http/route.ts";
import { WithReason } from "../../sdk/contract/accounts/customers.ts";
import {
  AdminFilters,
  BillingSummary,
  DueDateChange,
  Invoice,
  InvoiceQuery,
  NewCreditNote,
} from "../../sdk/contract/books/invoices.ts";
import { ModePage, Page } from "../../sdk/contract/common.ts";
import { getCustomer } from "../customers.ts";
import type { BillingDeps } from "../deps.ts";
import {
  creditInvoice,
  extendInvoice,
  getInvoice,
  listInvoices,
  reissueInvoice,
  voidInvoice,
  writeOffInvoice,
} from "../documents/invoices.ts";
import { getSummary } from "../reports/reports.ts";
import { sayingMode } from "../store/mode.ts";

const own = routesBehind(appKey<BillingDeps>(), "Invoices");
const admin = routesBehind(adminKey<BillingDeps>(), "Invoices");
const either = routesBehind(anyKey<BillingDeps>(), "Invoices");
const correction = { method: "post", response: Invoice, refusals: { 409: "`invoice_closed`" } } as const;

export const invoiceRoutes = [
  own(
    {
      method: "get",
      path: "/v1/customers/{external_ref}/invoices",
      summary: "List a customer's invoices",
      query: InvoiceQuery,
      response: Page(Invoice),
    },
    async (call, { params, query }) =>
      listInvoices(call, { ...query, customer_id: (await getCustomer(call, params)).id }),
  ),
  admin(
    {
      method: "get",
      path: "/v1/invoices",
      summary: "List all invoices",
      query: InvoiceQuery.extend(AdminFilters.shape),
      response: ModePage(Invoice),
    },
    (call, { query }) => sayingMode(call, query, listInvoices),
  ),
  either(
    { method: "get", path: "/v1/invoices/{id}", summary: "Get an invoice", response: Invoice },
    (call, { params }) => getInvoice(call, params.id),
  ),
  admin(
    {
      ...correction,
      path: "/v1/invoices/{id}/void",
      summary: "Void an invoice, or waive a fine",
      description: "A credit note cancels it, and its fine is voided too. Whatever was paid on either becomes credit.",
      body: WithReason,
      refusals: { 409: "`invoice_closed`, `not_a_sale`" },
    },
    (call, { params, body }) => voidInvoice(call, params.id, body.reason),
  ),
  admin(
    {
      ...correction,
      path: "/v1/invoices/{id}/reissue",
      summary: "Issue an invoice again, with today's seller and buyer",
      description: "The old one is voided if it is not yet. The answer is the new one, which has the same lines.",
      body: WithReason,
      status: 201,
      refusals: { 409: "`invoice_closed`, `cannot_reissue`" },
    },
    (call, { params, body }) => reissueInvoice(call, params.id, body.reason),
  ),
  admin(
    {
      ...correction,
      path: "/v1/invoices/{id}/write-off",
      summary: "Give up on an invoice and its fine",
      body: WithReason,
    },
    (call, { params, body }) => writeOffInvoice(call, params.id, body.reason),
  ),
  admin(
    {
      ...correction,
      path: "/v1/invoices/{id}/credit-notes",
      summary: "Issue a credit note",
      description: "It lowers the balance, and any fine in step. Whatever is then overpaid becomes credit.",
      body: NewCreditNote,
      status: 201,
      refusals: { 409: "`invoice_closed`, `not_a_sale`, `too_many_credit_notes`" },
    },
    (call, { params, body }) => creditInvoice(call, params.id, body),
  ),
  admin(
    {
      ...correction,
      path: "/v1/invoices/{id}/extend",
      summary: "Give an invoice a later due date",
      body: DueDateChange,
    },
    (call, { params, body }) => extendInvoice(call, params.id, body),
  ),
  admin(
    {
      method: "get",
      path: "/v1/reports/summary",
      summary: "Get the money outstanding and the slips waiting",
      query: AdminFilters.pick({ mode: true }),
      response: BillingSummary,
    },
    (call, { query }) => getSummary(call, query),
  ),
];

import { anyKey } from "../../identity/guards.ts";
import { pdfResponse } from "../../platform/http/pdf.ts";
import { routesBehind } from "../../platform/http/route.ts";
import type { BillingDeps } from "../deps.ts";
import { creditNotePdf, invoicePdf, receiptPdf } from "../documents/pdfs.ts";

const either = routesBehind(anyKey<BillingDeps>(), "Invoices");
const pdf = { method: "get", response: "application/pdf" } as const;

export const pdfRoutes = [
  either({ ...pdf, path: "/v1/invoices/{id}/pdf", summary: "Get an invoice as a PDF" }, (call, { params }) =>
    invoicePdf(call, params.id).then(pdfResponse),
  ),
  either({ ...pdf, path: "/v1/credit-notes/{id}/pdf", summary: "Get a credit note as a PDF" }, (call, { params }) =>
    creditNotePdf(call, params.id).then(pdfResponse),
  ),
  either(
    {
      ...pdf,
      path: "/v1/payments/{id}/pdf",
      summary: "Get a payment's receipt as a PDF",
      refusals: { 409: "`no_receipt`" },
    },
    (call, { params }) => receiptPdf(call, params.id).then(pdfResponse),
  ),
];

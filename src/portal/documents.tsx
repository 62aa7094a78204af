import type { Child } from "hono/jsx";
import { howToPay } from "../billing/bank/how-to-pay.ts";
import { getCreditNote, listCreditNotes } from "../billing/documents/credit-notes.ts";
import { getInvoice, getInvoiceToPay, listInvoices } from "../billing/documents/invoices.ts";
import { creditNotePdf, invoicePdf, receiptPdf } from "../billing/documents/pdfs.ts";
import { statedReason } from "../billing/documents/sheets.ts";
import { getPayment, listPayments } from "../billing/payments.ts";
import { listRefunds } from "../billing/refunds.ts";
import { pdfResponse } from "../platform/http/pdf.ts";
import type { Payment } from "../sdk/contract/books/payments.ts";
import type { PageQuery } from "../sdk/contract/common.ts";
import { InvoiceTable } from "../ui/account/customer.tsx";
import { creditNoteName, InvoiceSheet, invoiceName } from "../ui/account/invoice.tsx";
import { Badge, Button, Card, Empty, Money, Named, Tabs } from "../ui/components.tsx";
import { formatDate } from "../ui/format.ts";
import { pageOf, Table } from "../ui/table.tsx";
import { type PortalCall, portalPage, theirs } from "./visitor.ts";

const LISTS = { "": "Invoices", "/credit-notes": "Credit notes", "/payments": "Payments", "/refunds": "Refunds" };

type Transfer = Pick<Payment, "reference" | "amount" | "currency" | "reversed_at">;

const dated = (day: string, { reversed_at }: Transfer) => [
  <time>{formatDate(day)}</time>,
  reversed_at && [" ", <Badge status="reversed" />],
];

const TRANSFER_COLUMNS = {
  Reference: ({ reference }: Transfer) => <code dir="auto">{reference}</code>,
  Amount: (transfer: Transfer) => <Money {...transfer} />,
};

const listPage = (
  path: keyof typeof LISTS,
  table: (call: PortalCall, page: PageQuery & { customer_id: string }) => Promise<Child>,
) =>
  portalPage(`/documents${path}`, async (call, { query }) => {
    const base = call.at("documents");
    const links = Object.entries(LISTS).map(([path, label]) => ({ href: base + path, label }));
    return {
      title: "Documents",
      body: [
        <Tabs label="Kinds of document" links={links} current={base + path} />,
        <Card>{await table(call, { ...pageOf(query), customer_id: call.customer.id })}</Card>,
      ],
    };
  });

export const documentPages = [
  listPage("", async (call, page) => (
    <InvoiceTable invoices={await listInvoices(call, page)} hrefOf={({ id }) => call.at("documents", "invoices", id)} />
  )),

  listPage("/credit-notes", async (call, page) => (
    <Table
      rows={await listCreditNotes(call, page)}
      figures={["Amount"]}
      columns={{
        "Credit note": (note) => (
          <Named name={creditNoteName(note)}>
            <bdi>{statedReason(note)}</bdi>
          </Named>
        ),
        Invoice: (note) => <a href={call.at("documents", "invoices", note.invoice_id)}>#{note.invoice_number}</a>,
        Issued: ({ issued_on }) => <time>{formatDate(issued_on)}</time>,
        Amount: (note) => <Money {...note} />,
      }}
      actions={({ id }) => <Button href={call.at("documents", "credit-notes", id, "pdf")}>PDF</Button>}
      empty={<Empty icon="document" title="No credit notes" />}
    />
  )),

  listPage("/payments", async (call, page) => (
    <Table
      rows={await listPayments(call, page)}
      figures={["Amount"]}
      columns={{ Received: (payment) => dated(payment.received_on, payment), ...TRANSFER_COLUMNS }}
      actions={({ id, kind }) =>
        kind === "received" && <Button href={call.at("documents", "payments", id, "pdf")}>Receipt</Button>
      }
      empty={<Empty icon="money" title="No payments yet" />}
    />
  )),

  listPage("/refunds", async (call, page) => (
    <Table
      rows={await listRefunds(call, page)}
      figures={["Amount"]}
      columns={{ Sent: (refund) => dated(refund.sent_on, refund), ...TRANSFER_COLUMNS }}
      empty={<Empty icon="money" title="No refunds" />}
    />
  )),

  portalPage("/documents/invoices/:id", async (call, { params: { id } }) => {
    const invoice = theirs(call, await getInvoiceToPay(call, id), "invoice");
    return {
      title: invoiceName(invoice),
      back: { href: call.at("documents"), label: "Documents" },
      actions: <Button href={call.at("documents", "invoices", id, "pdf")}>PDF</Button>,
      body: <InvoiceSheet invoice={invoice} howToPay={await howToPay(call, invoice.customer_id, invoice.currency)} />,
    };
  }),

  ...[
    { path: "invoices", thing: "invoice", get: getInvoice, print: invoicePdf },
    { path: "credit-notes", thing: "credit_note", get: getCreditNote, print: creditNotePdf },
    { path: "payments", thing: "payment", get: getPayment, print: receiptPdf },
  ].map(({ path, thing, get, print }) =>
    portalPage(`/documents/${path}/:id/pdf` as "/:id", async (call, { params: { id } }) => {
      theirs(call, await get(call, id), thing);
      return pdfResponse(await print(call, id));
    }),
  ),
];

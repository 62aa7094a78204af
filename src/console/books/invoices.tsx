import { howToPay } from "../../billing/bank/how-to-pay.ts";
import {
  creditInvoice,
  extendInvoice,
  getInvoice,
  getInvoiceToPay,
  listInvoices,
  reissueInvoice,
  voidInvoice,
  writeOffInvoice,
} from "../../billing/documents/invoices.ts";
import { invoicePdf } from "../../billing/documents/pdfs.ts";
import type { BillingCall } from "../../billing/store/load.ts";
import { pdfResponse } from "../../platform/http/pdf.ts";
import { WithReason } from "../../sdk/contract/accounts/customers.ts";
import {
  DueDateChange,
  type Invoice,
  InvoiceQuery,
  InvoiceStatus,
  NewCreditNote,
} from "../../sdk/contract/books/invoices.ts";
import { creditNoteName, INVOICE_COLUMNS, InvoiceSheet, invoiceName, notesOf } from "../../ui/account/invoice.tsx";
import { Button, Card, Empty, Filter, Menu, Notice, Search } from "../../ui/components.tsx";
import { moneyField } from "../../ui/forms/fields.tsx";
import { parsePlainly } from "../../ui/forms/form.tsx";
import type { View } from "../../ui/site/site.tsx";
import { pageOf, Table } from "../../ui/table.tsx";
import { adminPage, at } from "../auth.ts";
import { accountAction } from "../effect.tsx";
import { InvoiceLink, invoiceIssued, NARROWING, narrowing, reason } from "../parts.tsx";
import { ExportButton } from "../reports/parts.tsx";
import { gapNotices } from "./gaps.tsx";

const correction = (path: string, load: (call: BillingCall, invoice: Invoice) => View) =>
  adminPage(`/invoices/:id/${path}` as "/invoices/:id", async (call, { params: { id } }) => {
    const invoice = await getInvoice(call, id);
    return { back: { href: at("invoices", id), label: invoiceName(invoice) }, ...load(call, invoice) };
  });

const voiding = ({ kind }: Invoice) => (kind === "fine" ? "Waive fine" : "Void invoice");

export const invoicePages = [
  adminPage(
    "/invoices",
    async (call, { query }) => {
      const { status } = parsePlainly(InvoiceQuery, query);
      const invoices = await listInvoices(call, { ...narrowing(query), ...pageOf(query), status });
      return {
        title: "Invoices",
        actions: [
          <Button href={at("credit-notes")}>Credit notes</Button>,
          <ExportButton name="invoices" call={call} query={query} />,
        ],
        body: [
          ...(await gapNotices(call, "invoices")),
          <div class="toolbar">
            <Filter name="status" values={["", ...InvoiceStatus.options]} current={status} />
            <Search name="search" label="Invoice number" to={at("customers")} />
          </div>,
          <Card>
            <Table
              rows={invoices}
              figures={["Total", "Balance"]}
              columns={{
                Invoice: InvoiceLink,
                Customer: ({ buyer }) => <bdi>{buyer.name}</bdi>,
                ...INVOICE_COLUMNS,
              }}
              empty={
                <Empty
                  icon="document"
                  title="No invoices here"
                  action={{ href: at("customers"), label: "Go to customers" }}
                >
                  An invoice is issued when a subscription starts or renews, or its trial ends.
                </Empty>
              }
            />
          </Card>,
        ],
      };
    },
    { filters: ["status", ...NARROWING] },
  ),

  adminPage("/invoices/:id", async (call, { params: { id } }) => {
    const invoice = await getInvoiceToPay(call, id);
    const { status, seller } = invoice;
    const link = (path: string, label: string) => ({ href: at("invoices", id, path), label });
    const isExcess = invoice.kind === "excess_refund";
    const corrections = [
      status === "open" && link("extend", "Extend due date"),
      !isExcess && (status === "open" || status === "paid") && link("credit", "Issue credit note"),
      status === "open" && link("write-off", "Write off"),
      (isExcess ? invoice.written_off > 0 : invoice.kind !== "fine") && link("reissue", "Issue again"),
      !isExcess && status !== "void" && link("void", voiding(invoice)),
    ];
    const notes = notesOf(invoice).map((note) => ({ href: at("credit-notes", note.id), label: creditNoteName(note) }));
    return {
      title: invoiceName(invoice),
      back: { href: at("customers", invoice.customer_id), label: invoice.buyer.name ?? "Customer" },
      actions: [
        <Button href={at("invoices", id, "pdf")}>PDF</Button>,
        invoice.replaces && <Button href={at("invoices", invoice.replaces)}>The invoice that it replaces</Button>,
        notes.length > 0 && <Menu label="Credit notes" links={notes} />,
        status !== "credited" && corrections.some(Boolean) && <Menu label="Correct" links={corrections} />,
      ],
      body: [
        !(seller.name && seller.tax_number) && (
          <Notice tone="warn" title="This invoice lacks your name or tax number">
            Set SELLER_NAME, SELLER_ADDRESS and SELLER_TAX_NUMBER. Invoices issued from then on will carry them.
          </Notice>
        ),
        <InvoiceSheet invoice={invoice} howToPay={await howToPay(call, invoice.customer_id, invoice.currency)} />,
      ],
    };
  }),

  adminPage("/invoices/:id/pdf", (call, { params }) => invoicePdf(call, params.id).then(pdfResponse)),

  correction("extend", (call, { id, due_on }) => ({
    title: "Extend the due date",
    lead: "Reminders and suspension follow the new date.",
    form: accountAction(call, {
      fields: { due_on: { label: "New due date", type: "date", value: due_on }, reason },
      schema: DueDateChange,
      submit: "Extend",
      run: (call, change) => extendInvoice(call, id, change),
      done: "The due date has moved.",
    }),
  })),

  correction("credit", (call, { id, currency }) => ({
    title: "Issue a credit note",
    lead: "It lowers the balance, and any fine in step. Whatever is then overpaid becomes credit.",
    form: accountAction(call, {
      fields: {
        amount: moneyField("Amount, with tax", currency),
        reason: { ...reason, hint: "It is printed on the credit note, for the customer to read." },
      },
      schema: NewCreditNote,
      submit: "Issue credit note",
      run: (call, note) => creditInvoice(call, id, note),
      done: "The credit note is issued.",
    }),
  })),

  correction("write-off", (call, { id }) => ({
    title: "Write off",
    lead: "This gives up on what is still owed on the invoice and its fine. It cannot be undone.",
    form: accountAction(call, {
      fields: { reason },
      schema: WithReason,
      submit: "Write off",
      danger: true,
      run: (call, { reason }) => writeOffInvoice(call, id, reason),
      done: "The invoice is written off.",
    }),
  })),

  correction("reissue", (call, { id, kind }) => ({
    title: "Issue again",
    lead:
      kind === "excess_refund"
        ? "The write-off is undone, and it is owed again under the same number."
        : "The same charge gets a new number, with your details and the customer's as they are now. What was paid carries over. So do the due date and any fine, unless this invoice was voided or written off.",
    form: accountAction(call, {
      fields: { reason },
      schema: WithReason,
      submit: "Issue again",
      run: (call, { reason }) => reissueInvoice(call, id, reason),
      done: invoiceIssued,
    }),
  })),

  correction("void", (call, invoice) => ({
    title: voiding(invoice),
    lead: "A credit note cancels it. An invoice's fine is voided with it, and whatever was paid becomes credit.",
    form: accountAction(call, {
      fields: { reason },
      schema: WithReason,
      submit: voiding(invoice),
      danger: true,
      run: (call, { reason }) => voidInvoice(call, invoice.id, reason),
      done: `${invoiceName(invoice)} is void.`,
    }),
  })),
];

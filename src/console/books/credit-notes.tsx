import { getCreditNote, listCreditNotes } from "../../billing/documents/credit-notes.ts";
import { creditNotePdf } from "../../billing/documents/pdfs.ts";
import { statedReason } from "../../billing/documents/sheets.ts";
import { pdfResponse } from "../../platform/http/pdf.ts";
import { CreditNoteSheet, creditNoteName } from "../../ui/account/invoice.tsx";
import { Button, Card, Empty, Money, Named } from "../../ui/components.tsx";
import { formatDate } from "../../ui/format.ts";
import { pageOf, Table } from "../../ui/table.tsx";
import { adminPage, at } from "../auth.ts";
import { NARROWING, narrowing } from "../parts.tsx";
import { gapNotices } from "./gaps.tsx";

export const creditNotePages = [
  adminPage(
    "/credit-notes",
    async (call, { query }) => ({
      title: "Credit notes",
      back: { href: at("invoices"), label: "Invoices" },
      body: [
        ...(await gapNotices(call, "credit_notes")),
        <Card>
          <Table
            rows={await listCreditNotes(call, { ...narrowing(query), ...pageOf(query) })}
            figures={["Amount"]}
            columns={{
              "Credit note": (note) => (
                <Named href={at("credit-notes", note.id)} name={creditNoteName(note)}>
                  {note.reason}
                </Named>
              ),
              Customer: ({ buyer }) => <bdi>{buyer.name}</bdi>,
              Invoice: ({ invoice_id, invoice_number }) => <a href={at("invoices", invoice_id)}>#{invoice_number}</a>,
              Issued: ({ issued_on }) => <time>{formatDate(issued_on)}</time>,
              Amount: (note) => <Money {...note} />,
            }}
            empty={
              <Empty icon="document" title="No credit notes yet">
                One is issued whenever an invoice is credited or voided.
              </Empty>
            }
          />
        </Card>,
      ],
    }),
    { filters: NARROWING },
  ),

  adminPage("/credit-notes/:id/pdf", (call, { params }) => creditNotePdf(call, params.id).then(pdfResponse)),

  adminPage("/credit-notes/:id", async (call, { params }) => {
    const note = await getCreditNote(call, params.id);
    return {
      title: creditNoteName(note),
      actions: <Button href={at("credit-notes", note.id, "pdf")}>PDF</Button>,
      back: { href: at("invoices", note.invoice_id), label: `Invoice #${note.invoice_number}` },
      body: <CreditNoteSheet note={{ ...note, reason: statedReason(note) }} />,
    };
  }),
];

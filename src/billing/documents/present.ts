import { timestamp } from "../../platform/time.ts";
import type { CreditNote, Invoice } from "../../sdk/contract/books/invoices.ts";
import { type Numbered, printedNumber, taxOf } from "../core/money/ledger.ts";
import type { CreditNoteRow, InvoiceRow, Share } from "../store/ledger-schema.ts";

type StoredInvoice = Omit<InvoiceRow, "terms">;

/** Whoever can name a document got its id from a commit, which numbered it. */
const numberOf = (row: Numbered) => ({ number: row.number as number, printed_number: printedNumber(row) });

export function presentCreditNote(note: CreditNoteRow, invoice: StoredInvoice): CreditNote {
  const { id, app_id, customer_id, invoice_id, voids, amount, tax, reason, issued_on } = note;
  const { test, currency, tax_note, seller, buyer } = invoice;
  return {
    id,
    ...numberOf(note),
    test,
    app_id,
    customer_id,
    invoice_id,
    invoice_number: printedNumber(invoice),
    voids,
    currency,
    net: amount - tax,
    tax,
    amount,
    tax_note,
    reason,
    issued_on,
    seller,
    buyer,
  };
}

/** `notes` and `shares` may hold those of other invoices too. */
export function presentInvoice(
  row: StoredInvoice,
  notes: CreditNoteRow[],
  shares: Omit<Share, "released_on">[],
): Invoice {
  const { id, test, app_id, customer_id, external_ref, subscription_id, kind, fine_for, recharge_for, replaces } = row;
  const { status, currency, lines, total, paid, credited, written_off, balance, brought_forward } = row;
  const { period_start, period_end, issued_on, due_on, seller, buyer } = row;
  const own = notes.filter(({ invoice_id }) => invoice_id === id).map((note) => presentCreditNote(note, row));
  return {
    id,
    ...numberOf(row),
    test,
    app_id,
    customer_id,
    external_ref,
    subscription_id,
    kind,
    blocks: row.blocks,
    fine_for,
    recharge_for,
    replaces,
    status,
    currency,
    lines,
    net: total - taxOf(row),
    tax: taxOf(row),
    tax_note: row.tax_note,
    total,
    paid,
    credited,
    written_off,
    balance,
    brought_forward,
    payments: shares
      .filter(({ invoice_id, amount }) => invoice_id === id && amount > 0)
      .map(({ payment_id, amount }) => ({ payment_id, amount })),
    credit_notes: own.filter(({ voids }) => !voids),
    voided_by: own.find(({ voids }) => voids) ?? null,
    period_start,
    period_end,
    issued_on,
    due_on,
    seller,
    buyer,
    created_at: timestamp(row.created_at),
  };
}

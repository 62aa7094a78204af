import type { InvoiceRow } from "../../store/ledger-schema.ts";
import { type Books, emit, today } from "../books.ts";
import { addDays, daysBetween } from "../calendar.ts";
import { aboutInvoice, isCancelled } from "./ledger.ts";

// A customer who has saved a card has done their part. An invoice's days to pay do not run until the card has been
// tried, however long the provider or cron is down.

/** The due date moves on by the days that the invoice has waited. */
function endWait(books: Books, invoice: InvoiceRow) {
  const days = invoice.card_since && !isCancelled(invoice) ? daysBetween(invoice.card_since, today(books)) : 0;
  invoice.card_since = null;
  if (days <= 0) return;
  Object.assign(invoice, { due_on: addDays(invoice.due_on, days), reminded_at: books.customer.as_of });
  emit(books, "invoice.updated", aboutInvoice(invoice));
}

/** The card has paid, or will not. */
export function endCardWait(books: Books, invoiceId: string | null) {
  for (const invoice of books.invoices) if (invoice.id === invoiceId) endWait(books, invoice);
}

/** An invoice that credit or a transfer has settled needs no card. */
export function endIdleCardWaits(books: Books) {
  for (const invoice of books.invoices) if (invoice.card_since && invoice.balance === 0) endWait(books, invoice);
}

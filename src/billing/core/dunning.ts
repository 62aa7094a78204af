import type { InvoiceRow } from "../store/ledger-schema.ts";
import { type Books, emit } from "./books.ts";
import { addDays, startOf } from "./calendar.ts";
import { aboutInvoice, blocking, shortfalls } from "./money/ledger.ts";

/**
 * The invoices that can make an account late. A fine or a small shortfall never does, and is never reminded of. Nor is
 * one whose saved card is yet to be tried.
 */
export function unpaid(books: Books): InvoiceRow[] {
  const carried = shortfalls(books);
  return blocking(books).filter((invoice) => !carried.includes(invoice) && !invoice.card_since);
}

/** The invoices that are reminded of: those, and the other debts that block nobody. */
export function chased(books: Books): InvoiceRow[] {
  const late = unpaid(books);
  const isOnlyRemindedOf = ({ kind, blocks, paid, balance, tolerance }: InvoiceRow) =>
    kind !== "fine" && !blocks && balance > (paid > 0 ? tolerance : 0);
  return books.invoices.filter((invoice) => late.includes(invoice) || isOnlyRemindedOf(invoice));
}

const afterDue = ({ rules }: Books, { due_on, card_since }: InvoiceRow, days: number) =>
  card_since ? Infinity : startOf(due_on, rules.TIME_ZONE, days);
const unlessHeld = ({ hold, status }: InvoiceRow, at: number) =>
  hold && status === "open" ? Math.max(at, hold.until) : at;

export const pastDueAt = (books: Books, invoice: InvoiceRow) => afterDue(books, invoice, 1);

/** Money that reaches the bank on this day or later is fined. A hold puts off the fine, and never moves its day. */
export const fineDay = ({ fine, due_on, terms }: InvoiceRow) => fine?.on ?? addDays(due_on, terms.fine_after_days);

/** The first test spares the calendar, which is slow, for the money that has come by the due date. */
export const isInTime = (invoice: InvoiceRow, day: string) =>
  (!invoice.fine && day <= invoice.due_on) || day < fineDay(invoice);

export const finedAt = (books: Books, invoice: InvoiceRow) =>
  unlessHeld(invoice, afterDue(books, invoice, invoice.terms.fine_after_days));

export const suspendsAt = (books: Books, invoice: InvoiceRow) =>
  unlessHeld(invoice, afterDue(books, invoice, invoice.terms.suspend_after_days));

/** The reminders that this invoice has yet to pass, earliest first. */
export const remindersLeft = (books: Books, invoice: InvoiceRow) =>
  books.rules.REMINDER_DAYS.map((days) => ({ days, at: afterDue(books, invoice, days) }))
    .filter(({ at }) => at > invoice.reminded_at)
    .sort((a, b) => a.at - b.at);

/** Of the reminders that have come due, only the latest is worth sending. */
export function remind(books: Books) {
  for (const invoice of chased(books)) {
    const latest = remindersLeft(books, invoice).findLast(({ at }) => at <= books.customer.as_of);
    if (!latest) continue;
    invoice.reminded_at = latest.at;
    if (!books.app.reminders_enabled) continue;
    emit(books, "invoice.reminder", { ...aboutInvoice(invoice), days_from_due: latest.days });
  }
}

import { invalidField, Problem } from "../../../platform/http/problem.ts";
import { formatMoney } from "../../../sdk/contract/money.ts";
import type { InvoiceRow } from "../../store/ledger-schema.ts";
import { type Books, byId, type Command, emit, today } from "../books.ts";
import { daysBetween } from "../calendar.ts";
import { adjustRecharges } from "../periods/recharges.ts";
import { credit, MAX_DAYS_TO_PAY, makeVoid } from "./documents.ts";
import { aboutInvoice, charged, finesOf, isCancelled, post, rebalance } from "./ledger.ts";

/** An invoice is given with all its credit notes, so there must not be too many. */
const MAX_CREDIT_NOTES = 50;

/** `change` gives the invoice to answer with. */
export const correction = (
  { action, id, reason }: { action: string; id: string; reason: string },
  allowed: InvoiceRow["status"][],
  change: (invoice: InvoiceRow, books: Books) => InvoiceRow,
): Command<InvoiceRow> => ({
  action,
  subject: id,
  reason,
  apply(books) {
    const invoice = byId(books.invoices, id, "invoice");
    if (!allowed.includes(invoice.status)) {
      throw new Problem(
        409,
        "invoice_closed",
        `This invoice is ${invoice.status}, and must be ${allowed.join(" or ")}.`,
      );
    }
    const result = change(invoice, books);
    adjustRecharges(books);
    return result;
  },
});

/** A credit note takes back income, and an excess refund was none. */
function refuseIfExcessRefund({ kind }: InvoiceRow) {
  if (kind !== "excess_refund") return;
  const detail =
    "An excess refund is no sale, so it takes no credit note. To forgive it, write it off. If a refund was recorded by mistake, reverse that.";
  throw new Problem(409, "not_a_sale", detail);
}

/** An invoice that should never have been issued cannot have been late. */
function dropFines(books: Books, invoice: InvoiceRow, reason: string) {
  for (const fine of finesOf(books, invoice)) if (!isCancelled(fine)) makeVoid(books, fine, reason);
}

export function voidWithFines(books: Books, invoice: InvoiceRow, reason: string) {
  makeVoid(books, invoice, reason);
  dropFines(books, invoice, reason);
}

export const voidInvoice = (id: string, reason: string) =>
  correction({ action: "invoice.voided", id, reason }, ["open", "paid", "uncollectible"], (invoice, books) => {
    refuseIfExcessRefund(invoice);
    voidWithFines(books, invoice, reason);
    return invoice;
  });

export const writeOff = (id: string, reason: string) =>
  correction({ action: "invoice.written_off", id, reason }, ["open"], (invoice, books) => {
    for (const debt of [invoice, ...finesOf(books, invoice)].filter(({ status }) => status === "open")) {
      post(books, { kind: "write_off", invoice_id: debt.id, amount: debt.balance });
      debt.written_off += debt.balance;
      rebalance(debt);
      emit(books, "invoice.written_off", aboutInvoice(debt));
    }
    return invoice;
  });

export const creditInvoice = (id: string, amount: number, reason: string) =>
  correction({ action: "invoice.credited", id, reason }, ["open", "paid"], (invoice, books) => {
    refuseIfExcessRefund(invoice);
    if (amount > charged(invoice)) {
      throw invalidField("amount", `At most ${formatMoney(charged(invoice), invoice.currency)} is left to credit`);
    }
    if (books.creditNotes.filter(({ invoice_id }) => invoice_id === id).length >= MAX_CREDIT_NOTES) {
      throw new Problem(409, "too_many_credit_notes", `An invoice can have ${MAX_CREDIT_NOTES} credit notes.`);
    }
    credit(books, invoice, amount, reason);
    if (isCancelled(invoice)) dropFines(books, invoice, reason);
    return invoice;
  });

export function moveDueDate(books: Books, invoice: InvoiceRow, due_on: string) {
  Object.assign(invoice, { due_on, reminded_at: books.customer.as_of });
  emit(books, "invoice.updated", aboutInvoice(invoice));
}

export const extend = (id: string, dueOn: string, reason: string) =>
  correction({ action: "invoice.extended", id, reason }, ["open"], (invoice, books) => {
    if (dueOn <= invoice.due_on || daysBetween(today(books), dueOn) > MAX_DAYS_TO_PAY) {
      throw invalidField("due_on", `Must be after ${invoice.due_on}, and within ${MAX_DAYS_TO_PAY} days of today`);
    }
    moveDueDate(books, invoice, dueOn);
    return invoice;
  });

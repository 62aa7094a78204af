import { invalidField, Problem } from "../../../platform/http/problem.ts";
import type { NewOpeningBalance, OpeningBalance } from "../../../sdk/contract/books/charges.ts";
import { type Books, byId, type Command, emit, fixCurrency, openBooks, today } from "../books.ts";
import { addDays, dateAt, earliest } from "../calendar.ts";
import { termsNow } from "../in-force.ts";
import { owedFrom } from "./allocation.ts";
import { moveDueDate, voidWithFines } from "./corrections.ts";
import { checkDueDate, issueInvoice } from "./documents.ts";
import { addCredit, post } from "./ledger.ts";
import { reverse } from "./payments.ts";

// What a customer owed, or had in credit, before these books began. The sale, its tax and the cash are in the old books.

const standing = ({ invoices, payments }: Books) => ({
  debt: invoices.find(({ kind, status }) => kind === "opening" && status !== "void"),
  credit: payments.find(({ kind, reversed_at }) => kind === "opening" && reversed_at === null),
});

export function refuseSecondOpening(books: Books) {
  const { debt, credit } = standing(books);
  if (!debt && !credit) return;
  const detail = "This customer has an opening balance already. To correct it, void or reverse that one first.";
  throw new Problem(409, "opening_balance_exists", detail);
}

function bringDebt(books: Books, amount: number, due_on?: string) {
  checkDueDate(books, due_on);
  return issueInvoice(books, {
    kind: "opening",
    blocks: false,
    lines: [{ kind: "charge", description: "Unpaid on earlier invoices", amount, tax_percent: 0 }],
    owed_from: owedFrom(books),
    ...(due_on && { due_on }),
  });
}

/** It was there before any invoice, so it is in time for each, however late it is entered or corrected. */
function bringCredit(books: Books, amount: number) {
  const received_on = earliest(dateAt(books.customer.created_at, books.rules.TIME_ZONE), today(books));
  const credit = addCredit(books, { kind: "opening", amount, reference: "Opening credit", received_on });
  post(books, { kind: "opening_credit", payment_id: credit.id, amount });
  emit(books, "customer.updated", { customer_id: books.customer.id });
  return credit;
}

/** It needs the account's whole history. */
export const bringOver = ({ amount, due_on, ...given }: NewOpeningBalance): Command<OpeningBalance> => ({
  action: "customer.balance_brought_over",
  apply(books) {
    const currency = fixCurrency(books, given.currency);
    refuseSecondOpening(books);
    if (amount > 0) return { amount, currency, invoice_id: bringDebt(books, amount, due_on).id, payment_id: null };
    if (due_on) throw invalidField("due_on", "Must be left out, since credit does not fall due");
    return { amount, currency, invoice_id: null, payment_id: bringCredit(books, -amount).id };
  },
});

/** An invoice that showed as paid in time, and would not be without the credit, is due on fresh terms. */
function takeCreditBack(books: Books, reversal: Command<unknown>) {
  const without = openBooks(books, books);
  reversal.apply(without);
  const due_on = addDays(today(books), books.customer.terms_days ?? termsNow(books).terms_days);
  for (const invoice of books.invoices.filter((it) => it.status === "paid" && !it.fine && it.due_on < due_on)) {
    const then = byId(without.invoices, invoice.id, "invoice");
    if (then.status !== "paid" || then.fine) moveDueDate(books, invoice, due_on);
  }
  reversal.apply(books);
}

/** New credit comes before the old goes, so that what both pay for is never late. It needs the whole history. */
export function replaceOpening(books: Books, given: Pick<NewOpeningBalance, "amount" | "currency">, reason: string) {
  const { amount } = given;
  const { debt, credit } = standing(books);
  if (amount !== 0) fixCurrency(books, given.currency);
  if (amount === (debt?.total ?? 0) - (credit?.amount ?? 0)) return;
  if (debt) voidWithFines(books, debt, reason);
  if (amount < 0) bringCredit(books, -amount);
  if (amount > 0) bringDebt(books, amount);
  if (credit) takeCreditBack(books, reverse(credit.id, reason));
}

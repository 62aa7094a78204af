import { found, invalidField } from "../../platform/http/problem.ts";
import { timestamp } from "../../platform/time.ts";
import type {
  NewCharge,
  NewInvoice,
  NewOpeningBalance,
  NextInvoice,
  WaitingCharge,
} from "../../sdk/contract/books/charges.ts";
import { type Account, type Books, openBooks } from "../core/books.ts";
import * as commands from "../core/money/charges.ts";
import { taxOf } from "../core/money/ledger.ts";
import { bringOver } from "../core/money/opening.ts";
import { nextInvoice } from "../core/periods/periods.ts";
import type { BooksReader } from "../deps.ts";
import { presentInvoice } from "../documents/present.ts";
import { customerSubject, execute, readBooks } from "../store/execute.ts";
import type { BillingCall, CustomerKey } from "../store/load.ts";
import type { WaitingLine } from "../store/schema.ts";
import { presentUsage } from "../usage/usage.ts";

export const issueOneOff = (call: BillingCall, key: CustomerKey, input: NewInvoice) =>
  execute(call, { ...customerSubject(call, key), numbered: true }, commands.issueOneOff(input), (invoice, books) =>
    presentInvoice(invoice, [], books.shares),
  );

export function setOpeningBalance(call: BillingCall, key: CustomerKey, input: NewOpeningBalance) {
  // Credit can be spent and refunded, so an app may no more give it than it may record a payment.
  if (call.app && input.amount < 0) {
    throw invalidField("amount", "Credit takes an admin key, at POST /v1/accounts/{id}/opening-balance");
  }
  return execute(call, { ...customerSubject(call, key), since: "ever" }, bringOver(input), (balance) => balance);
}

function presentCharge({ id, line, created_at }: WaitingLine, { customer }: Account): WaitingCharge {
  const { description, quantity = 1, amount, tax_percent, tax_included = false } = line;
  const currency = customer.currency ?? "";
  return { id, description, quantity, amount, currency, tax_percent, tax_included, created_at: timestamp(created_at) };
}

export const addCharge = (call: BillingCall, key: CustomerKey, input: NewCharge) =>
  execute(call, customerSubject(call, key), commands.addCharge(input), presentCharge);

export const removeCharge = (call: BillingCall, key: CustomerKey, id: string) =>
  execute(call, { ...customerSubject(call, key), since: "ever" }, commands.removeCharge(id), ({ id }) => ({ id }));

export async function listCharges(call: BooksReader, key: CustomerKey) {
  const books = await readBooks(call, key);
  return { data: books.customer.waiting.map((waiting) => presentCharge(waiting, books)), next_cursor: null };
}

/** Undefined where no invoice is to come. */
export function nextInvoiceIn(books: Books): NextInvoice | undefined {
  const invoice = nextInvoice(openBooks(books, books));
  if (!invoice) return undefined;
  const { issued_on, due_on, period_start, period_end, currency, lines, total } = invoice;
  const tax = taxOf(invoice);
  return { issued_on, due_on, period_start, period_end, currency, lines, net: total - tax, tax, total };
}

export const getNextInvoice = async (call: BooksReader, key: CustomerKey) =>
  found(nextInvoiceIn(await readBooks(call, key)), "next_invoice");

/** All that is still to be invoiced, from one reading of the books. */
export async function getUnbilled(call: BooksReader, key: CustomerKey) {
  const books = await readBooks(call, key);
  const charges = books.customer.waiting.map((waiting) => presentCharge(waiting, books));
  return { usage: presentUsage(books), charges, next: nextInvoiceIn(books) };
}

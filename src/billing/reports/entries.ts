import { and, eq, inArray, type SQL, sql } from "drizzle-orm";
import type { AdminFilters } from "../../sdk/contract/books/invoices.ts";
import type { MovementKind } from "../../sdk/contract/books/ledger.ts";
import type { DateRange } from "../../sdk/contract/books/reports.ts";
import type { Page } from "../../sdk/contract/common.ts";
import type { BooksReader } from "../deps.ts";
import { creditNotes, invoices, movements, payments, refunds } from "../store/ledger-schema.ts";
import { filtered, pageIn } from "../store/lists.ts";
import { customers } from "../store/schema.ts";
import { byDay, PAGE_ROWS, pageFrom, type ReadPage } from "./files/pages.ts";
import { creditedBefore, taxColumns, taxedParts } from "./taxed.ts";

// An entry is a movement together with what a reader knows it by: its customer, and its document or bank reference.

export const printed = (table: typeof invoices | typeof creditNotes) => sql<string>`${table.prefix} || ${table.number}`;

const customer = {
  customer: customers.name,
  external_ref: customers.external_ref,
  customer_id: customers.id,
  app_id: customers.app_id,
};
const invoice = { invoice: { ...taxColumns, buyer: invoices.buyer }, invoice_number: printed(invoices) };

type Query = AdminFilters & DateRange;

async function readMovements(call: BooksReader, query: Query, kinds?: MovementKind[], after?: string) {
  const { kind, dated, currency, amount, tax, invoice_id, credit_note_id, payment_id, refund_id } = movements;
  const { cursor, where, order } = byDay(dated, movements.seq, query, after);
  const wanted = and(filtered(call, movements, query), where, kinds && inArray(kind, kinds));
  return call.db
    .select({
      cursor,
      kind,
      dated,
      currency,
      amount,
      tax,
      credited_before: creditedBefore,
      invoice_id,
      credit_note_id,
      payment_id,
      refund_id,
      ...customer,
      ...invoice,
      credit_note_number: printed(creditNotes) as SQL<string | null>,
      bank_reference: sql<string | null>`coalesce(${payments.reference}, ${refunds.reference})`,
    })
    .from(movements)
    .innerJoin(customers, eq(customers.id, movements.customer_id))
    .leftJoin(invoices, eq(invoices.id, invoice_id))
    .leftJoin(creditNotes, eq(creditNotes.id, credit_note_id))
    .leftJoin(payments, eq(payments.id, payment_id))
    .leftJoin(refunds, eq(refunds.id, refund_id))
    .where(pageIn(movements, wanted, order, PAGE_ROWS))
    .orderBy(order);
}

export type Entry = Awaited<ReturnType<typeof readMovements>>[number];

/** An invoice that comes to nothing has no movement. With lines at two rates, it still moves net and tax. */
async function readZeroInvoices(call: BooksReader, query: Query, after?: string): Promise<Page<Entry>> {
  const { issued_on: dated, currency, id: invoice_id } = invoices;
  const { cursor, where, order } = byDay(dated, invoices.seq, query, after);
  const hasTwoRates = sql`(select count(distinct coalesce(value->>'tax_percent', key)) from json_each(lines)) > 1`;
  const rows = await call.db
    .select({ cursor, dated, currency, invoice_id, ...customer, ...invoice })
    .from(invoices)
    .innerJoin(customers, eq(customers.id, invoices.customer_id))
    .where(and(filtered(call, invoices, query), where, eq(invoices.total, 0), hasTwoRates))
    .orderBy(order)
    .limit(PAGE_ROWS);
  const nothing = { kind: "invoice" as const, amount: 0, tax: 0, credited_before: 0 };
  const unlinked = {
    credit_note_id: null,
    payment_id: null,
    refund_id: null,
    credit_note_number: null,
    bank_reference: null,
  };
  return pageFrom(rows.map((row) => ({ ...row, ...nothing, ...unlinked })));
}

/** Movements in order of date, of some kinds or of all. */
export const movementEntries =
  (call: BooksReader, query: Query, kinds?: MovementKind[]): ReadPage<Entry> =>
  async (after) =>
    pageFrom(await readMovements(call, query, kinds, after));

const ZERO = "zero:";

/** The movements, and after them the invoices that have none. */
export const allEntries =
  (call: BooksReader, query: Query, kinds?: MovementKind[]): ReadPage<Entry> =>
  async (after) => {
    if (!after?.startsWith(ZERO)) {
      const page = await movementEntries(call, query, kinds)(after);
      return { ...page, next_cursor: page.next_cursor ?? ZERO };
    }
    const page = await readZeroInvoices(call, query, after.slice(ZERO.length) || undefined);
    return { ...page, next_cursor: page.next_cursor && ZERO + page.next_cursor };
  };

export const partsOf = (entry: Entry) => (entry.invoice ? taxedParts(entry.invoice, entry) : []);

export const referenceOf = (entry: Entry) =>
  entry.credit_note_number ?? entry.invoice_number ?? entry.bank_reference ?? "";

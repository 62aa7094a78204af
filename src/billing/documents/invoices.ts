import { and, eq, inArray, type SQL, sql } from "drizzle-orm";
import type * as z from "zod";
import type { DbDeps } from "../../platform/db/d1.ts";
import { paging, toPage } from "../../platform/db/paging.ts";
import { found } from "../../platform/http/problem.ts";
import type { AdminFilters, DueDateChange, InvoiceQuery, NewCreditNote } from "../../sdk/contract/books/invoices.ts";
import type { Command } from "../core/books.ts";
import * as commands from "../core/money/corrections.ts";
import { reissue } from "../core/money/reissue.ts";
import type { BooksReader } from "../deps.ts";
import { execute } from "../store/execute.ts";
import { creditNotes, type InvoiceRow, invoices } from "../store/ledger-schema.ts";
import { filtered } from "../store/lists.ts";
import { type BillingCall, ownerOf, selectShares, visibleTo } from "../store/load.ts";
import { presentInvoice } from "./present.ts";

/** The invoices, their credit notes and what is paid on them, as one snapshot. */
async function read(deps: DbDeps, where: SQL | undefined, orderBy: SQL, limit: number) {
  const { db } = deps;
  const ids = sql`(select id from ${invoices} where ${where ?? sql`true`} order by ${orderBy} limit ${limit})`;
  const [rows, notes, shares] = await db.batch([
    db.select().from(invoices).where(where).orderBy(orderBy).limit(limit),
    db.select().from(creditNotes).where(inArray(creditNotes.invoice_id, ids)).orderBy(sql`+${creditNotes.seq}`),
    selectShares(deps, ids),
  ]);
  const notesOf = Map.groupBy(notes, ({ invoice_id }) => invoice_id);
  const sharesOf = Map.groupBy(shares, ({ invoice_id }) => invoice_id);
  return rows.map((row) => ({
    seq: row.seq,
    invoice: presentInvoice(row, notesOf.get(row.id) ?? [], sharesOf.get(row.id) ?? []),
  }));
}

export async function getInvoice(call: BooksReader, id: string) {
  const [row] = await read(call, and(eq(invoices.id, id), visibleTo(call, invoices)), sql`${invoices.id}`, 1);
  return found(row, "invoice").invoice;
}

/** As its customer is shown it: a shortfall that has been settled since the invoice was issued is not asked for again. */
export async function getInvoiceToPay(call: BooksReader, id: string) {
  const invoice = await getInvoice(call, id);
  if (invoice.brought_forward === 0) return invoice;
  const [earlier] = await call.db
    .select({ left: sql<number>`total(balance)` })
    .from(invoices)
    .where(
      and(
        eq(invoices.customer_id, invoice.customer_id),
        eq(invoices.status, "open"),
        sql`blocks and paid > 0 and +seq < (select seq from ${invoices} where id = ${id})`,
      ),
    );
  return { ...invoice, brought_forward: Math.min(invoice.brought_forward, earlier?.left ?? 0) };
}

export async function listInvoices(call: BooksReader, query: InvoiceQuery & AdminFilters) {
  const { where, orderBy, limit } = paging(invoices.seq, query);
  const wanted = and(where, filtered(call, invoices, query), query.status && eq(invoices.status, query.status));
  return toPage(await read(call, wanted, orderBy, limit), query, ({ invoice }) => invoice);
}

function correct(call: BillingCall, id: string, command: Command<InvoiceRow>) {
  const subject = { thing: "invoice", customers: ownerOf(call, invoices, id), since: "ever", numbered: true };
  return execute(call, subject, command, (invoice, books) => presentInvoice(invoice, books.creditNotes, books.shares));
}

/** Also how a fine is waived. */
export const voidInvoice = (call: BillingCall, id: string, reason: string) =>
  correct(call, id, commands.voidInvoice(id, reason));

export const reissueInvoice = (call: BillingCall, id: string, reason: string) => correct(call, id, reissue(id, reason));

export const writeOffInvoice = (call: BillingCall, id: string, reason: string) =>
  correct(call, id, commands.writeOff(id, reason));

export const creditInvoice = (call: BillingCall, id: string, { amount, reason }: z.output<typeof NewCreditNote>) =>
  correct(call, id, commands.creditInvoice(id, amount, reason));

export const extendInvoice = (call: BillingCall, id: string, { due_on, reason }: z.output<typeof DueDateChange>) =>
  correct(call, id, commands.extend(id, due_on, reason));

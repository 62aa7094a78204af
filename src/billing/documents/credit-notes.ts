import { and, eq, type SQL } from "drizzle-orm";
import type { DbDeps } from "../../platform/db/d1.ts";
import { paging, toPage } from "../../platform/db/paging.ts";
import { found } from "../../platform/http/problem.ts";
import type { AdminFilters } from "../../sdk/contract/books/invoices.ts";
import type { PageQuery } from "../../sdk/contract/common.ts";
import type { BooksReader } from "../deps.ts";
import { creditNotes, invoices } from "../store/ledger-schema.ts";
import { filtered, pageIn } from "../store/lists.ts";
import { visibleTo } from "../store/load.ts";
import { presentCreditNote } from "./present.ts";

const select = ({ db }: DbDeps, where: SQL | undefined) =>
  db
    .select({ seq: creditNotes.seq, note: creditNotes, invoice: invoices })
    .from(creditNotes)
    .innerJoin(invoices, eq(invoices.id, creditNotes.invoice_id))
    .where(where);

export async function getCreditNote(call: BooksReader, id: string) {
  const row = await select(call, and(eq(creditNotes.id, id), visibleTo(call, creditNotes))).get();
  const { note, invoice } = found(row, "credit_note");
  return presentCreditNote(note, invoice);
}

export async function listCreditNotes(call: BooksReader, query: PageQuery & AdminFilters) {
  const { where, orderBy, limit } = paging(creditNotes.seq, query);
  const page = pageIn(creditNotes, and(where, filtered(call, creditNotes, query)), orderBy, limit);
  const rows = await select(call, page).orderBy(orderBy);
  return toPage(rows, query, ({ note, invoice }) => presentCreditNote(note, invoice));
}

import { sql } from "drizzle-orm";
import { index, integer, primaryKey, sqliteTable, text, uniqueIndex } from "drizzle-orm/sqlite-core";
import type { BankTransfer, TransferPart, WaitReason } from "../../sdk/contract/books/statements.ts";
import { flag, identity, json } from "../store/schema.ts";
import type { Layout } from "./formats/types.ts";

// A scope is `live`, which all live apps share, or the id of one sandbox app.

/** What stands in for text that an erasure has taken away. */
export const ERASED = "(erased)";

/** The lines of money in, and the lines that undo them. No row is ever deleted. */
export const transfers = sqliteTable(
  "bank_transfers",
  {
    ...identity(),
    scope: text().notNull(),
    statement_id: text().notNull(),
    /** Its file and row. */
    origin: text().notNull(),
    /** Its format and layout. One source words a line in one way. */
    source: text().notNull(),
    account: text(),
    received_on: text().notNull(),
    amount: integer().notNull(),
    currency: text().notNull(),
    /** Counts the lines of one day and amount, so that of two imports that race to add one, the second fails. */
    ordinal: integer().notNull(),
    bank_id: text(),
    refs: json<string[]>().notNull(),
    payer: text(),
    payer_account: text(),
    text: text().notNull(),
    /** Its references and text as `foldReference` leaves them, to search in. */
    folded: text().notNull(),
    /** Another file gave a line of this day and amount, which may be this one in other words. */
    maybe_repeat: flag(),
    /** For a reversal, the credit that it seems to undo. */
    undoes: text(),
    /** With one, it is never credited without a person. */
    doubt: text().$type<WaitReason>(),
    status: text().$type<BankTransfer["status"]>().notNull(),
    remaining: integer().notNull(),
    reason: text().$type<WaitReason>(),
    /** The customer whose fine or suspension it holds off. */
    held_for: text(),
    /** When matching is to look at it next. */
    due_at: integer(),
    version: integer().notNull(),
  },
  (table) => [
    uniqueIndex("bank_transfers_once").on(table.scope, table.amount, table.received_on, table.currency, table.ordinal),
    index("bank_transfers_by_scope").on(table.scope),
    index("bank_transfers_by_status").on(table.status, table.scope),
    index("bank_transfers_by_statement").on(table.statement_id),
    index("bank_transfers_due").on(table.due_at).where(sql`due_at is not null`),
  ],
);
export type TransferRow = Omit<typeof transfers.$inferSelect, "seq">;

/** Which payment a transfer, or a part of one, is. The row goes when the payment is reversed. */
export const parts = sqliteTable(
  "bank_transfer_parts",
  {
    seq: integer().primaryKey(),
    payment_id: text().notNull().unique(),
    transfer_id: text().notNull(),
    scope: text().notNull(),
    customer_id: text().notNull(),
    payer_account: text(),
    amount: integer().notNull(),
    basis: text().$type<TransferPart["basis"]>().notNull(),
    linked: flag(),
    /** The day that a linked payment had before it took the line's, and gets back if the line is unmatched. */
    typed_on: text(),
  },
  (table) => [
    index("bank_transfer_parts_by_transfer").on(table.transfer_id),
    index("bank_transfer_parts_by_account").on(table.scope, table.payer_account).where(sql`payer_account is not null`),
  ],
);
export type PartRow = Omit<typeof parts.$inferSelect, "seq">;

/** The amounts and bank references of debits, for a credit that is imported after its bounce. */
export const debitMarks = sqliteTable(
  "bank_debit_marks",
  { scope: text().notNull(), day: text().notNull(), amount: integer().notNull(), mark: text().notNull() },
  (table) => [primaryKey({ columns: [table.scope, table.day, table.mark] })],
);

/** The days that a file covered, for each of its accounts. It is written once all the file's lines are stored. */
export const periods = sqliteTable(
  "bank_periods",
  {
    seq: integer().primaryKey(),
    scope: text().notNull(),
    file_hash: text().notNull(),
    /** Empty where the file names none. */
    account: text().notNull(),
    currency: text().notNull(),
    first_day: text().notNull(),
    last_day: text().notNull(),
    closing: integer(),
  },
  (table) => [index("bank_periods_by_currency").on(table.scope, table.currency, table.last_day)],
);
export type PeriodRow = Omit<typeof periods.$inferSelect, "seq">;

export const layouts = sqliteTable(
  "bank_layouts",
  { scope: text().notNull(), signature: text().notNull(), layout: json<Layout>().notNull() },
  (table) => [primaryKey({ columns: [table.scope, table.signature] })],
);

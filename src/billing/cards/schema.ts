import { sql } from "drizzle-orm";
import { index, integer, sqliteTable, text, uniqueIndex } from "drizzle-orm/sqlite-core";
import type { CardCharge } from "../../sdk/contract/books/cards.ts";
import { customers, flag, identity, json, owner } from "../store/schema.ts";
import type { Card } from "./provider.ts";

/** A refund in the books, which stands for one at the provider. */
export interface RefundLink {
  refund_id: string;
  amount: number;
  /** Absent until the provider has been seen to have it. One of ours is known there by `refund_id`. */
  provider_id?: string;
}

/** One attempt to take money from a card, and what the books hold of it. */
export const cardCharges = sqliteTable(
  "card_charges",
  {
    ...identity(),
    ...owner(),
    test: flag(),
    invoice_id: text().unique(),
    save_card: flag().default(false),
    status: text().$type<CardCharge["status"]>().notNull(),
    amount: integer().notNull(),
    currency: text().notNull(),
    checkout_id: text().unique(),
    checkout_url: text(),
    provider_id: text().unique(),
    /** The payment that stands for it now, and that payment's amount. A dispute replaces it. */
    payment_id: text().unique(),
    booked: integer().notNull().default(0),
    refunds: json<RefundLink[]>().notNull().default([]),
    note: text(),
    /** Guards every change above. */
    version: integer().notNull().default(0),

    /** When to look at the provider next. Null at rest. */
    due_at: integer(),
    /** Counted, so that a look which began before a webhook came does not put the charge to rest. */
    rings: integer().notNull().default(0),
    failing_since: integer(),
    created_at: integer().notNull(),
  },
  (table) => [
    index("card_charges_by_customer").on(table.customer_id),
    index("card_charges_due").on(table.due_at).where(sql`due_at is not null`),
    index("card_charges_failing").on(table.failing_since).where(sql`failing_since is not null`),
    // Two charges can never both be taking the same debt.
    uniqueIndex("card_charges_capturing").on(table.customer_id).where(sql`status = 'capturing'`),
  ],
);
export type ChargeRow = typeof cardCharges.$inferSelect;

/** For a query on payments. Only a transfer can be on a bank statement: not card money, nor opening credit. */
export const isByTransfer = sql`payments.kind = 'received'
  and not exists (select 1 from card_charges where card_charges.payment_id = payments.id)`;

export const savedCards = sqliteTable("saved_cards", {
  customer_id: text()
    .primaryKey()
    .references(() => customers.id),
  card: json<Card>().notNull(),
});

import { sql } from "drizzle-orm";
import { check, index, integer, sqliteTable, text, uniqueIndex } from "drizzle-orm/sqlite-core";
import type { Invoice, InvoiceLine, Party } from "../../sdk/contract/books/invoices.ts";
import type { MovementKind } from "../../sdk/contract/books/ledger.ts";
import type { Payment } from "../../sdk/contract/books/payments.ts";
import type { Terms } from "../settings.ts";
import { flag, identity, json, owner } from "./schema.ts";

const numbering = () => ({
  /** Whose series it is in: `live`, or one app's. */
  scope: text().notNull(),
  prefix: text().notNull(),
  /** Null only until it is assigned, later in the batch that inserts the row. */
  number: integer(),
});

const reversible = () => ({
  reference: text().notNull(),
  /** What must be unique. A reversal clears it, so that the transfer can be recorded again correctly. */
  reference_key: text().unique(),
  reversed_at: integer(),
  reversal_reason: text(),
});

export type LateTerms = Pick<Terms, "fine_after_days" | "fine_percent" | "suspend_after_days">;

/** What an upgrade's invoice gave back as unused time: of each earlier invoice, an amount with tax and its rate. */
export interface GivenBack {
  parts: { invoice_id: string; amount: number; rate: number }[];
  tax_percent: number;
  period_id: string;
  until: string;
}

export const invoices = sqliteTable(
  "invoices",
  {
    ...identity(),
    ...owner(),
    ...numbering(),
    test: flag(),
    external_ref: text().notNull(),
    subscription_id: text(),
    kind: text().$type<Invoice["kind"]>().notNull(),
    /** Whether its lateness is fined and suspends. */
    blocks: flag().default(true),
    tax_note: text(),
    /** The upgrade whose unused time this charges again: see core/periods/recharges.ts. */
    recharge_for: text(),
    replaces: text(),
    currency: text().notNull(),
    lines: json<InvoiceLine[]>().notNull(),
    total: integer().notNull(),
    /** How much of the total is for usage and charges, and not for its period's days. */
    arrears: integer().notNull().default(0),
    brought_forward: integer().notNull(),
    period_id: text(),
    period_start: text(),
    period_end: text(),
    given_back: json<GivenBack>(),
    issued_on: text().notNull(),
    /** Its place among the customer's debts: see core/money/allocation.ts. */
    owed_from: text().notNull(),
    /** The largest shortfall that is not late. */
    tolerance: integer().notNull(),
    /** Null where format 1 issued it, which goes by the earliest terms on record. */
    terms: json<LateTerms>(),
    seller: json<Party>().notNull(),
    buyer: json<Party>().notNull(),
    created_at: integer().notNull(),

    // Only the rest changes after issue. The amounts are sums of its movements.
    status: text().$type<Invoice["status"]>().notNull(),
    paid: integer().notNull(),
    credited: integer().notNull(),
    written_off: integer().notNull(),
    balance: integer().notNull(),
    /** How much of it the rules have taken back, as against a person. */
    withdrawn: integer().notNull(),
    /** How much of the period's price, before tax, this invoice stands for. */
    rate: integer().notNull(),
    /** A fine follows its invoice when that is issued again. */
    fine_for: text(),
    due_on: text().notNull(),
    /** Set once the invoice has been late enough for a fine. The percentage is 0 where fines were off. */
    fine: json<{ on: string; percent: number }>(),
    /** Reminders up to this time are dealt with. */
    reminded_at: integer().notNull(),
    /** An invoice gets one hold, which waiting slips and `transfers` keep up until `limit` at most. */
    hold: json<{ until: number; limit: number; transfers?: string[] }>(),
    /** The day from which it has waited for a saved card to be tried: see core/money/card-wait.ts. */
    card_since: text(),
  },
  (table) => [
    uniqueIndex("invoices_by_number").on(table.scope, table.prefix, table.number),
    index("invoices_by_app").on(table.app_id),
    index("invoices_by_app_status").on(table.app_id, table.status),
    index("invoices_by_day").on(table.app_id, table.issued_on),
    index("invoices_by_customer").on(table.customer_id),
    index("invoices_by_customer_status").on(table.customer_id, table.status),
    index("invoices_by_period").on(table.period_id).where(sql`period_id is not null`),
    index("invoices_paid_by_subscription").on(table.subscription_id).where(sql`kind = 'subscription' and paid > 0`),
    index("invoices_by_fine_for").on(table.fine_for).where(sql`fine_for is not null`),
    check("balance_in_range", sql`balance between 0 and total`),
    check("invoice_adds_up", sql`status = 'void' or total = paid + credited + written_off + balance`),
  ],
);
export type InvoiceRow = Omit<typeof invoices.$inferSelect, "seq" | "terms"> & { terms: LateTerms };

/** Append-only. Its parties are its invoice's. */
export const creditNotes = sqliteTable(
  "credit_notes",
  {
    ...identity(),
    ...owner(),
    ...numbering(),
    invoice_id: text().notNull(),
    voids: flag(),
    amount: integer().notNull(),
    tax: integer().notNull(),
    reason: text().notNull(),
    issued_on: text().notNull(),
    created_at: integer().notNull(),
  },
  (table) => [
    uniqueIndex("credit_notes_by_number").on(table.scope, table.prefix, table.number),
    index("credit_notes_by_app").on(table.app_id),
    index("credit_notes_by_customer").on(table.customer_id),
    index("credit_notes_by_invoice").on(table.invoice_id),
  ],
);
export type CreditNoteRow = Omit<typeof creditNotes.$inferSelect, "seq">;

export const payments = sqliteTable(
  "payments",
  {
    ...identity(),
    ...owner(),
    ...reversible(),
    /** Only money that is `received` has come through a bank or a card. */
    kind: text().$type<Payment["kind"]>().notNull().default("received"),
    external_ref: text().notNull(),
    amount: integer().notNull(),
    currency: text().notNull(),
    received_on: text().notNull(),
    /** Where it takes the place of another payment, and counts from that one's day: the day of its own movement. */
    posted_on: text(),
    invoice_id: text(),
    slip_id: text(),
    /** Only a migration sets it. Such a payment's key is the other's, a space and its own id. */
    duplicate_of: text(),
    /** What is left of it as the customer's credit, and what has gone back as refunds. */
    unspent: integer().notNull().default(0),
    refunded: integer().notNull().default(0),
    created_at: integer().notNull(),
  },
  (table) => [
    index("payments_by_app").on(table.app_id),
    index("payments_by_app_day").on(table.app_id, table.received_on),
    index("payments_by_customer").on(table.customer_id),
    index("payments_by_day").on(table.customer_id, table.received_on),
    index("payments_unspent").on(table.customer_id).where(sql`unspent > 0`),
    index("payments_reversed").on(table.reference).where(sql`reversed_at is not null`),
    index("payments_in_doubt").on(table.duplicate_of).where(sql`duplicate_of is not null`),
  ],
);
export type PaymentRow = Omit<typeof payments.$inferSelect, "seq">;

export const refunds = sqliteTable(
  "refunds",
  {
    ...identity(),
    ...owner(),
    ...reversible(),
    external_ref: text().notNull(),
    amount: integer().notNull(),
    currency: text().notNull(),
    reason: text().notNull(),
    sent_on: text().notNull(),
    created_at: integer().notNull(),
  },
  (table) => [index("refunds_by_app").on(table.app_id), index("refunds_by_customer").on(table.customer_id)],
);
export type RefundRow = Omit<typeof refunds.$inferSelect, "seq">;

/** Append-only: every balance, on any day, is a sum of these. MOVEMENT_SIGNS says which way each kind counts. */
export const movements = sqliteTable(
  "movements",
  {
    seq: integer().primaryKey(),
    ...owner(),
    kind: text().$type<MovementKind>().notNull(),
    dated: text().notNull(),
    currency: text().notNull(),
    amount: integer().notNull(),
    tax: integer().notNull().default(0),
    invoice_id: text(),
    payment_id: text(),
    credit_note_id: text(),
    refund_id: text(),
    created_at: integer().notNull(),
  },
  (table) => [
    index("movements_by_day").on(table.app_id, table.dated),
    index("movements_by_customer").on(table.customer_id),
    index("movements_by_invoice").on(table.invoice_id).where(sql`invoice_id is not null`),
    index("movements_by_payment").on(table.payment_id).where(sql`payment_id is not null`),
    check("movement_is_positive", sql`amount > 0`),
  ],
);
export type NewMovement = Omit<typeof movements.$inferInsert, "seq">;

/** How much of one payment is on one invoice: its allocations less its releases. */
export interface Share {
  payment_id: string;
  invoice_id: string;
  amount: number;
  /** The day of its last release, or empty. */
  released_on: string;
}

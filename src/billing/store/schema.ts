import { sql } from "drizzle-orm";
import { index, integer, primaryKey, real, sqliteTable, text, uniqueIndex } from "drizzle-orm/sqlite-core";
import { apps } from "../../identity/schema.ts";
import type { Items } from "../../sdk/contract/accounts/customers.ts";
import type { InvoiceLine } from "../../sdk/contract/books/invoices.ts";
import type { Slip } from "../../sdk/contract/books/slips.ts";
import type { BillingStatus } from "../../sdk/contract/entitlement.ts";
import type { Discount } from "../../sdk/contract/pricing/coupons.ts";
import type { Interval, Meter, Pricing, Tier } from "../../sdk/contract/pricing/plans.ts";
import type { FieldChange } from "../../sdk/contract/trail.ts";
import type { Terms } from "../settings.ts";

export const json = <Value>() => text({ mode: "json" }).$type<Value>();
export const flag = () => integer({ mode: "boolean" }).notNull();
export const identity = () => ({ seq: integer().primaryKey(), id: text().notNull().unique() });
export const owner = () => ({
  app_id: text().notNull(),
  customer_id: text()
    .notNull()
    .references(() => customers.id),
});

export interface Price {
  code: string;
  amount: number;
  tiers: Tier[];
  tax_percent: number;
}

/** The price list: plans, and add-ons, which have no unit, trial, tax or meters of their own. */
export const plans = sqliteTable("plans", {
  seq: integer().primaryKey(),
  code: text().notNull().unique(),
  add_on: flag().default(false),
  name: text().notNull(),
  pricing: text().$type<Pricing>().notNull().default("per_unit"),
  amount: integer().notNull(),
  tiers: json<Tier[]>().notNull().default([]),
  unit: text(),
  meters: json<Meter[]>().notNull().default([]),
  tax_included: flag().default(false),
  currency: text().notNull(),
  interval: text().$type<Interval>().notNull(),
  trial_days: integer().notNull(),
  tax_percent: real().notNull(),
  /** Oldest first, each with the time at which the next took its place. */
  earlier_prices: json<(Omit<Price, "code"> & { meters: Meter[]; until: number })[]>().notNull().default([]),
  features: json<string[]>().notNull(),
  limits: json<Record<string, number>>().notNull(),
  archived: flag(),
  created_at: integer().notNull(),
});
export type PlanRow = Omit<typeof plans.$inferSelect, "seq">;

/** Each set of terms that the settings have given, from when a Worker first ran with it. */
export const terms = sqliteTable("billing_terms", {
  version: integer().primaryKey(),
  since: integer().notNull(),
  terms: json<Terms>().notNull(),
});

/** A line that waits for the subscription's next invoice. */
export interface WaitingLine {
  id: string;
  line: InvoiceLine & { tax_percent: number; tax_included?: boolean };
  created_at: number;
}

export const customers = sqliteTable(
  "customers",
  {
    ...identity(),
    app_id: text()
      .notNull()
      .references(() => apps.id),
    external_ref: text().notNull(),
    name: text().notNull(),
    email: text(),
    address: text(),
    tax_number: text(),
    terms_days: integer(),
    tax_exempt: flag().default(false),
    tax_exempt_reason: text(),
    waiting: json<WaitingLine[]>().notNull().default([]),
    currency: text(),
    /** Whether the currency was given at creation. Otherwise it holds only while something is in it. */
    currency_chosen: flag().default(false),
    subscription_id: text(),
    temporary_access: json<{ until: number; reason: string }>(),
    slips_waiting: integer().notNull(),
    /** Where the test clock stands. Null runs on real time. */
    clock: integer(),
    version: integer().notNull(),
    /** Everything that fell due up to this time has happened. */
    as_of: integer().notNull(),
    created_at: integer().notNull(),

    // The rest is derived on every commit, so that reads and cron need only this row.
    status: text().$type<BillingStatus>().notNull(),
    allowed: flag(),
    plan: text(),
    balance: integer().notNull(),
    chased: integer().notNull().default(0),
    credit: integer().notNull().default(0),
    /** Monthly recurring revenue. Null until there has been any. */
    mrr: integer(),
    valid_until: integer(),
    suspends_at: integer(),
    blocks_at: integer(),
    /** The real time at which something next falls due. Null on a stopped clock. */
    due_at: integer(),
  },
  (table) => [
    uniqueIndex("customers_by_ref").on(table.app_id, table.external_ref),
    index("customers_by_app").on(table.app_id),
    index("customers_by_status").on(table.status),
    index("customers_by_app_status").on(table.app_id, table.status),
    index("customers_by_block").on(table.app_id, table.blocks_at),
    index("customers_stopped").on(table.app_id, table.blocks_at).where(sql`clock is not null`),
    index("customers_due").on(table.due_at).where(sql`due_at is not null`),
  ],
);
export type CustomerRow = Omit<typeof customers.$inferSelect, "seq">;

/** What a customer can be found by: see search.ts. */
export const searchTerms = sqliteTable(
  "search_terms",
  { seq: integer().primaryKey(), ...owner(), term: text().notNull() },
  (table) => [
    index("search_terms_by_term").on(table.term),
    index("search_terms_by_app").on(table.app_id, table.term),
    index("search_terms_by_customer").on(table.customer_id, table.term),
  ],
);

export const BY_STAFF = sql`substr(actor, 1, 6) = 'admin:'`;

/** One row for each commit: the guard against a lost update, the audit trail, and the proof that a write landed. */
export const accountChanges = sqliteTable(
  "account_changes",
  {
    customer_id: text().notNull(),
    version: integer().notNull(),
    command_id: text().notNull().unique(),
    at: integer().notNull(),
    actor: text().notNull(),
    action: text().notNull(),
    subject: text(),
    reason: text(),
    events: json<string[]>().notNull(),
    /** Null where there is nothing to add, and on a row that is older than this column. */
    details: json<{ moved: { kind: string; amount: number; id: string }[]; changes: FieldChange[] }>(),
  },
  (table) => [
    primaryKey({ columns: [table.customer_id, table.version] }),
    index("account_changes_by_staff").on(table.command_id).where(BY_STAFF),
  ],
);

/** The price that a period runs at. */
export interface Rate extends Items {
  name: string;
  interval: Interval;
  /** Of each item. More of the same costs these, whatever the price list says by then. */
  prices: Price[];
  discount: Discount | null;
  /** For all the items and a whole period, net of tax: before the discount, and after it. */
  list: number;
  amount: number;
  tax_percent: number;
  /** The part of `amount` that was paid elsewhere. Each invoice of the period holds its own part. */
  prepaid: number;
  /** The days that it was agreed for. */
  from: string;
  until: string;
}

/** A subscription's items and period, which an undo brings back. */
export interface Period extends Items {
  period_id: string;
  period_start: string;
  period_end: string;
  anchor_day: number;
  periods_billed: number;
  rate: Rate | null;
}

export interface LastChange {
  before: Period & { next: Items | null };
  /** What it left waiting for the period's end. */
  next: Items | null;
  invoice_id: string | null;
  /** By meter, what the period had used, where the change started another. */
  counted?: Record<string, number>;
  /** The change before it in the same period, where that one was billed. */
  earlier: LastChange | null;
  /** The whole days since the earliest change on which the customer could not write. `until` is exclusive, and null while they cannot. */
  blocked: { from: string; until: string | null }[];
}

export const subscriptions = sqliteTable(
  "subscriptions",
  {
    ...identity(),
    ...owner(),
    plan: text().notNull(),
    quantity: integer().notNull().default(1),
    add_ons: json<Items["add_ons"]>().notNull().default([]),
    /** What it renews with, where that is something else. */
    next: json<Items>(),
    /** It covers so many `periods` of those that come `after` the ones billed by then. */
    coupon: json<Discount & { periods: number | null; after: number }>(),
    periods_billed: integer().notNull().default(0),
    trial_end: text(),
    /** The invoices that bill this period have it too. */
    period_id: text().notNull().default(""),
    period_start: text().notNull(),
    period_end: text().notNull(),
    anchor_day: integer().notNull(),
    /** Null during the trial. Its items are not the subscription's while an upgrade waits for a suspension to end. */
    rate: json<Rate>(),
    last_change: json<LastChange>(),
    cancel_at_period_end: flag(),
    canceled_at: integer(),
    created_at: integer().notNull(),
  },
  (table) => [
    index("subscriptions_by_customer").on(table.customer_id),
    index("subscriptions_by_trial").on(table.app_id, table.trial_end).where(sql`trial_end is not null`),
  ],
);
export type SubscriptionRow = Omit<typeof subscriptions.$inferSelect, "seq">;

export const slips = sqliteTable(
  "slips",
  {
    ...identity(),
    ...owner(),
    status: text().$type<Slip["status"]>().notNull(),
    amount: integer().notNull(),
    currency: text().notNull(),
    /** The bank's, as the customer gave it, and in the form of a payment's key. */
    reference: text(),
    reference_key: text(),
    /** The file's SHA-256, which also names it in R2. */
    hash: text().notNull(),
    content_type: text().notNull(),
    size: integer().notNull(),
    payment_id: text(),
    reason: text(),
    reviewed_by: text(),
    reviewed_at: integer(),
    created_at: integer().notNull(),
  },
  (table) => [
    index("slips_by_app").on(table.app_id),
    index("slips_by_app_status").on(table.app_id, table.status),
    index("slips_by_status").on(table.status),
    index("slips_by_customer").on(table.customer_id),
    index("slips_by_customer_status").on(table.customer_id, table.status),
    index("slips_by_hash").on(table.hash),
    index("slips_by_reference").on(table.reference_key).where(sql`reference_key is not null`),
  ],
);
export type SlipRow = Omit<typeof slips.$inferSelect, "seq">;

/** Running totals, moved in the same commit as the accounts, so that the overview costs the same at any size. */
export const totals = sqliteTable(
  "billing_totals",
  {
    app_id: text().notNull(),
    currency: text().notNull(),
    outstanding: integer().notNull(),
    slips_waiting: integer().notNull(),
  },
  (table) => [primaryKey({ columns: [table.app_id, table.currency] })],
);

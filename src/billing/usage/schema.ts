import { index, integer, primaryKey, sqliteTable, text, uniqueIndex } from "drizzle-orm/sqlite-core";
import type { Meter } from "../../sdk/contract/pricing/plans.ts";
import { flag, identity, json, owner } from "../store/schema.ts";

/** A meter in one period: its terms, and how much of its use has been priced. */
export interface Gauge extends Omit<Meter, "cap"> {
  tax_percent: number;
  tax_included: boolean;
  billed: number;
  /** The cap that it has been announced to have reached. */
  capped_at: number | null;
}

/** Part of the account: see core/pricing/metering.ts. */
export const usagePeriods = sqliteTable(
  "usage_periods",
  {
    ...identity(),
    ...owner(),
    from: text().notNull(),
    /** Exclusive. Null until the next period starts, and so also after a cancellation. */
    until: text(),
    /** Whose terms it last took. */
    plan: text().notNull(),
    trial: flag(),
    allowances: integer().notNull(),
    gauges: json<Gauge[]>().notNull(),
    created_at: integer().notNull(),
  },
  (table) => [index("usage_periods_by_customer").on(table.customer_id, table.until)],
);
export type UsagePeriodRow = Omit<typeof usagePeriods.$inferSelect, "seq">;

// The rest is written outside the account's version, so that recording reruns no forecast and never conflicts.

/** What makes an id count once. Invoices never read it. */
export const usageRecords = sqliteTable(
  "usage_records",
  {
    seq: integer().primaryKey(),
    customer_id: text().notNull(),
    meter: text().notNull(),
    id: text().notNull(),
    day: text().notNull(),
    quantity: integer().notNull(),
    recorded_at: integer().notNull(),
  },
  (table) => [uniqueIndex("usage_records_by_id").on(table.customer_id, table.meter, table.id)],
);

/** A day's records that no invoice has taken yet. An invoice subtracts what it read, so one that races it is left. */
export const unbilledUsage = sqliteTable(
  "unbilled_usage",
  {
    customer_id: text().notNull(),
    meter: text().notNull(),
    day: text().notNull(),
    sum: integer().notNull(),
    peak: integer().notNull(),
    records: integer().notNull(),
  },
  (table) => [primaryKey({ columns: [table.customer_id, table.meter, table.day] })],
);
export type DayOfUsage = typeof unbilledUsage.$inferSelect;

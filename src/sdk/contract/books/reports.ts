import * as z from "zod";
import { CalendarDate, Mode, PageQuery } from "../common.ts";
import { Money } from "../money.ts";
import { AdminFilters, InvoiceStatus } from "./invoices.ts";
import { Movement } from "./ledger.ts";

const money = (description: string) => Money.meta({ description });
const count = (description: string) => z.int().meta({ description });

export const ScopeQuery = AdminFilters.pick({ mode: true, app_id: true });
export type ScopeQuery = z.infer<typeof ScopeQuery>;

export const DateRange = z.object({
  from: CalendarDate.optional().meta({ description: "The first day." }),
  to: CalendarDate.optional().meta({ description: "The last day, which is included." }),
});
export type DateRange = z.infer<typeof DateRange>;

export const ReportInterval = z.enum(["day", "month", "quarter", "year"]);
export type ReportInterval = z.infer<typeof ReportInterval>;

export const ReportQuery = ScopeQuery.extend({
  ...DateRange.shape,
  interval: ReportInterval.default("month").meta({ description: "The calendar period that each row covers." }),
});
export type ReportQuery = z.infer<typeof ReportQuery>;

const scope = { mode: Mode, app_id: z.string().nullable().meta({ description: "Null for all apps of the mode." }) };
const period = { currency: z.string(), from: CalendarDate, to: CalendarDate };

export interface Report<Row> {
  mode: Mode;
  app_id: string | null;
  from: string;
  to: string;
  interval: ReportInterval;
  data: Row[];
  totals: Row[];
}
const reportOf = <Row extends z.ZodType>(id: string, row: Row) =>
  z
    .object({
      ...scope,
      from: CalendarDate,
      to: CalendarDate,
      interval: ReportInterval,
      data: z.array(row).meta({ description: "By currency, and then by period." }),
      totals: z.array(row).meta({ description: "The same for the whole range." }),
    })
    .meta({ id });

export const MRR_MOVEMENTS = ["new", "reactivation", "expansion", "contraction", "churn"] as const;

export const MrrRow = z.object({
  ...period,
  opening: money("Monthly recurring revenue, net of tax, before the first day."),
  new: money("From customers who had never had any."),
  reactivation: money("From customers who had been lost."),
  expansion: Money,
  contraction: money("0 or less."),
  churn: money("0 or less. Subscriptions that ended or were suspended."),
  closing: money("`opening` plus the five movements."),
  customers: count("How many make up `closing`."),
});
export type MrrRow = z.infer<typeof MrrRow>;
export const MrrReport = reportOf("MrrReport", MrrRow);

export const TrialRow = z.object({
  ...period,
  trials: count("Trials whose `trial_end` is in the period. The next three add up to it."),
  converted: count("Money has been paid on an invoice for the subscription."),
  lost: count("Canceled or suspended with nothing paid."),
  undecided: z.int(),
  conversion_percent: z.number().nullable().meta({ description: "Of those converted or lost. Null with none." }),
});
export type TrialRow = z.infer<typeof TrialRow>;
export const TrialReport = reportOf("TrialReport", TrialRow);

export const CashRow = z.object({
  ...period,
  received: money("Payments, on the day that they reached the bank."),
  reversed: money("0 or less. Payments taken back, on the day of the reversal."),
  refunded: money("Refunds sent, as a negative amount, and those that came back."),
  collected: money("The three together."),
});
export type CashRow = z.infer<typeof CashRow>;
export const CashReport = reportOf("CashReport", CashRow);

export const TaxCategory = z.enum(["sales", "exempt", "fines"]);
export type TaxCategory = z.infer<typeof TaxCategory>;

export const TaxRow = z.object({
  ...period,
  category: TaxCategory,
  tax_percent: z.number(),
  invoiced_net: Money,
  invoiced_tax: Money,
  credited_net: money("Credit notes and voids of this period, whenever their invoices were issued. Negative."),
  credited_tax: Money,
  net: money("Invoiced plus credited."),
  tax: Money,
});
export type TaxRow = z.infer<typeof TaxRow>;
export const TaxReport = reportOf("TaxReport", TaxRow);

export const AgedDebtQuery = ScopeQuery.extend({
  on: CalendarDate.optional().meta({ description: "As of the end of this day. Today by default." }),
  ...PageQuery.pick({ limit: true, after: true }).shape,
});
export type AgedDebtQuery = z.infer<typeof AgedDebtQuery>;

const ages = {
  currency: z.string(),
  not_due: Money,
  days_1_to_30: money("Past the due date by that many days."),
  days_31_to_60: Money,
  days_61_to_90: Money,
  over_90_days: Money,
  total: Money,
};

export const AgedDebt = z
  .object({
    ...scope,
    on: CalendarDate,
    totals: z.array(z.object({ ...ages, customers: z.int(), credit: money("What all customers held as credit.") })),
    data: z
      .array(z.object({ customer_id: z.string(), external_ref: z.string(), name: z.string(), ...ages }))
      .meta({ description: "By currency, and then the largest debt first." }),
    next_cursor: z.string().nullable(),
  })
  .meta({ id: "AgedDebt" });
export type AgedDebt = z.infer<typeof AgedDebt>;

export const AccountStatement = z
  .object({
    mode: Mode,
    customer_id: z.string(),
    external_ref: z.string(),
    name: z.string(),
    from: CalendarDate,
    to: CalendarDate,
    data: z.array(
      Movement.pick({ kind: true, dated: true, currency: true }).extend({
        reference: z.string().meta({ description: "The document's number, or the bank's reference." }),
        amount: money("What it added to the balance."),
        balance: money("Owed after it. Negative where the customer is in credit."),
        ...Movement.pick({ invoice_id: true, credit_note_id: true, payment_id: true, refund_id: true }).shape,
      }),
    ),
    totals: z.array(z.object({ currency: z.string(), opening: Money, closing: Money })),
  })
  .meta({ id: "AccountStatement" });
export type AccountStatement = z.infer<typeof AccountStatement>;

export const JournalQuery = ScopeQuery.extend({
  ...DateRange.shape,
  detail: z.enum(["days", "movements"]).default("days").meta({
    description: "`days` sums each day's movements of one kind. `movements` gives each, with its customer.",
  }),
});
export type JournalQuery = z.infer<typeof JournalQuery>;

export const EXPORTS = [
  "invoices",
  "credit-notes",
  "payments",
  "refunds",
  "movements",
  "tax-lines",
  "mrr-changes",
  "customers",
] as const;
export type ExportName = (typeof EXPORTS)[number];

export const ExportQuery = AdminFilters.extend({
  ...DateRange.shape,
  status: InvoiceStatus.optional(),
  after: PageQuery.shape.after.meta({ description: "A full file's last row gives it." }),
});
export type ExportQuery = z.infer<typeof ExportQuery>;

import * as z from "zod";
import { CalendarDate, PageQuery } from "../common.ts";
import { Amount, Money } from "../money.ts";

const AppId = z.string().max(100).optional().meta({ description: "A sandbox app. By default, every live app." });

/** Why a transfer waits for a person, in the words that a page shows. */
export const WAIT_REASONS = {
  unknown_payer: "Nothing in it says for certain whose it is.",
  several_claims: "More than one customer has a claim on it.",
  maybe_recorded: "A payment or a refund that is on record may be this same money.",
  other_currency: "It is not in the customer's currency.",
  before_customer: "It is older than the customer.",
  ahead_of_clock: "Its day has not come yet for the customer.",
  batch: "It is the sum of several transfers.",
  unsigned: "The file does not say whether it is money in or money out.",
  cut_short: "Its file ends in this amount, which has fewer decimals than the others.",
  reversal: "It seems to undo an earlier line. If it is a refund that you sent, ignore it.",
  reversed: "The bank has taken it back since.",
  reread: "This file was imported before, and its dates or amounts were read differently then.",
  undone: "Its payment was reversed, or a person took its match back.",
  refused: "The customer's account could not take it.",
} as const;
export type WaitReason = keyof typeof WAIT_REASONS;

export const TransferStatus = z.enum(["unmatched", "matched", "ignored"]);

export const Suggestion = z.object({
  customer_id: z.string(),
  name: z.string(),
  balance: Money.meta({ description: "What the customer owes, in their own currency." }),
  currency: z.string().nullable(),
  reason: z.string(),
});
export type Suggestion = z.infer<typeof Suggestion>;

export const TransferPart = z.object({
  customer_id: z.string(),
  payment_id: z.string(),
  amount: Money,
  basis: z.enum(["reference", "slip", "account", "payment", "person"]).meta({ description: "What settled it." }),
  linked: z.boolean().meta({ description: "The payment was on record already, so nothing more was credited." }),
});
export type TransferPart = z.infer<typeof TransferPart>;

export const BankTransfer = z
  .object({
    id: z.string(),
    app_id: z.string().nullable().meta({ description: "The sandbox app. Null for real money." }),
    amount: Money.meta({ description: "Negative where the bank took money back." }),
    currency: z.string(),
    received_on: CalendarDate,
    payer: z.string().nullable(),
    payer_account: z.string().nullable(),
    text: z.string(),
    references: z.array(z.string()),
    status: TransferStatus,
    reason: z
      .enum(Object.keys(WAIT_REASONS) as WaitReason[])
      .nullable()
      .meta({ description: "Why it waits. Null also until matching has come to it." }),
    customer_id: z.string().nullable().meta({ description: "Once it is matched. Of a split, the first part's." }),
    parts: z.array(TransferPart),
    remaining: Money.meta({ description: "What is in no part." }),
    suggestions: z.array(Suggestion).meta({ description: "Best first." }),
  })
  .meta({ id: "BankTransfer" });
export type BankTransfer = z.infer<typeof BankTransfer>;

export const TransferQuery = PageQuery.extend({ app_id: AppId, status: TransferStatus.optional() });
export type TransferQuery = z.infer<typeof TransferQuery>;

export const TransferMatch = z.strictObject({
  customer_id: z.string().max(100),
  amount: Amount.optional().meta({ description: "To split it: this customer's part. By default, all that remains." }),
  separate: z
    .boolean()
    .optional()
    .meta({ description: "Acts even though a payment or a refund on record looks the same." }),
});
export type TransferMatch = z.infer<typeof TransferMatch>;

/** What may go with a statement's file. */
export interface StatementFields {
  app_id?: string;
  currency?: string;
  encoding?: string;
  date_order?: "dmy" | "mdy" | "ymd";
  decimal_mark?: "." | ",";
  columns?: Record<string, string | number | (string | number)[] | null>;
  /** A CSV's own words for money in and out, with commas between. */
  money_in?: string;
  money_out?: string;
  dry_run?: boolean;
}

export const StatementProgress = z
  .object({
    matched: z.int().meta({ description: "Of the imported credits, those that are matched." }),
    pending: z.int().meta({ description: "Those that matching has yet to come to." }),
  })
  .meta({ id: "StatementProgress" });
export type StatementProgress = z.infer<typeof StatementProgress>;

export const StatementReport = z
  .object({
    id: z.string().nullable().meta({ description: "Null in a dry run." }),
    format: z.string(),
    credits: z.int().meta({ description: "Lines of money in, reversals left out. It is `imported` + `duplicates`." }),
    credit_total: Money.meta({ description: "Their sum. `totals` has it by currency." }),
    imported: z.int(),
    duplicates: z.int(),
    ...StatementProgress.shape,
    reversals: z.int().meta({ description: "New lines that undo an earlier one. Each waits for a person." }),
    totals: z.array(z.object({ currency: z.string(), credits: z.int(), credit_total: Money })),
    first_day: CalendarDate.nullable(),
    last_day: CalendarDate.nullable(),
    columns: z
      .record(z.string(), z.array(z.string()))
      .nullable()
      .meta({ description: "For a CSV, the headings or numbers that each field was read from." }),
    sample: z
      .array(BankTransfer.pick({ received_on: true, amount: true, currency: true, payer: true, text: true }))
      .meta({ description: "The first lines, as they were read." }),
    skipped: z.array(z.object({ reason: z.string(), count: z.int(), first_rows: z.array(z.int()) })),
    warnings: z.array(
      z.object({
        code: z.enum(["balances_differ", "days_missing", "currency_assumed"]),
        detail: z.string(),
      }),
    ),
  })
  .meta({ id: "StatementReport" });
export type StatementReport = z.infer<typeof StatementReport>;

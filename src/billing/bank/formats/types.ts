import * as z from "zod";
import { Currency } from "../../../sdk/contract/money.ts";
import { DECIMAL_MARKS } from "../../../tables/amounts.ts";
import { DATE_ORDERS } from "../../../tables/dates.ts";

/** A heading, or a number from 0. */
const Column = z.union([z.int().min(0), z.string().min(1).max(200)]);
/** Several columns are joined. Null, or an empty list, says that the file has no such column. */
const OneColumn = Column.nullable();
const SomeColumns = z.union([Column, z.array(Column).max(50)]).nullable();

export const Columns = z
  .strictObject({
    date: OneColumn,
    amount: OneColumn,
    credit: OneColumn,
    debit: OneColumn,
    direction: OneColumn,
    currency: OneColumn,
    balance: OneColumn,
    status: OneColumn,
    type: OneColumn,
    id: OneColumn,
    reference: SomeColumns,
    text: SomeColumns,
    payer: OneColumn,
    payer_account: OneColumn,
    account: OneColumn,
  })
  .partial();
export type Columns = z.output<typeof Columns>;
export type Field = keyof Columns;

const Words = z.string().max(2000);

/** What a person can tell the reader about a file. */
export const StatementOptions = z.object({
  currency: Currency.optional(),
  encoding: z.string().max(40).optional(),
  date_order: z.enum(DATE_ORDERS).optional(),
  decimal_mark: z.enum(DECIMAL_MARKS).optional(),
  columns: Columns.optional(),
  money_in: Words.optional().meta({ description: "A CSV's own words for money in, with commas between." }),
  money_out: Words.optional().meta({ description: "A CSV's own words for money out, with commas between." }),
});
export type StatementOptions = z.output<typeof StatementOptions>;

export type Spelling = Pick<StatementOptions, "date_order" | "decimal_mark">;

/** How one bank writes its CSV. It gives a file no currency, since one bank's accounts differ in that. */
export interface Layout extends Pick<StatementOptions, "columns" | "money_in" | "money_out"> {
  /** By account and currency, since two banks can have the same headings. */
  spellings?: Record<string, Spelling>;
}

export interface ReadOptions extends StatementOptions {
  /** For a file that names no currency, when `currency` is not given either. */
  fallbackCurrency?: string;
  /** Remembered layouts, by signature. The other options, and what the file itself proves, come first. */
  layouts?: ReadonlyMap<string, Layout>;
}

/** One booked movement. */
export interface StatementLine {
  /** The row of a CSV, or the line of any other file, from 1. */
  row: number;
  /** The day on which the bank booked it, as YYYY-MM-DD. */
  day: string;
  /** In minor units, and never 0. Money out is negative. */
  amount: number;
  currency: string;
  /** The one of `references` that the bank gives to this line alone, within its account. */
  id: string | null;
  /** Best first. The later ones may have been chosen by the payer. */
  references: string[];
  /** The other party, which for money out is the payee. */
  payer: string | null;
  payerAccount: string | null;
  /** On one line. Where the bank broke it, a space may remain, so search it without spaces. */
  text: string;
  /** It undoes an earlier line. */
  reversal: boolean;
  /** It is the sum of several transfers that the file does not tell apart. */
  batch: boolean;
  /** The file does not show that it is money in, or may end before its amount does. */
  doubt?: "unsigned" | "cut_short";
}

export interface Statement {
  account: string | null;
  currency: string;
  /** Null only where there is neither a line nor a stated period. */
  firstDay: string | null;
  lastDay: string | null;
  opening: number | null;
  closing: number | null;
  /** Whether the lines lead from `opening` to `closing`. Null unless both are known. */
  addsUp: boolean | null;
  lines: StatementLine[];
}

export interface SkippedRow {
  row: number;
  reason: "not_booked" | "no_amount" | "balance_or_total" | "above_header";
}

/** What a page needs to let a person point at columns. */
export interface CsvPreview {
  signature: string;
  headings: string[] | null;
  sample: string[][];
  /** By number: those used or, in a refusal, those found so far. */
  columns: Columns;
}

export interface CsvReading extends CsvPreview {
  builtIn: string | null;
  ignored: number[];
  /** To keep under `signature`. */
  layout: Layout;
}

export interface StatementFile {
  format: "csv" | "camt.053" | "camt.054" | "mt940" | "ofx";
  csv: CsvReading | null;
  statements: Statement[];
  /** Every row or entry that gave no line, but for headers and empty rows. */
  skipped: SkippedRow[];
  /** `fallbackCurrency` was used. */
  currencyAssumed: boolean;
}

import * as z from "zod";
import { CommaList, Duration, HttpUrl } from "../platform/settings.ts";
import { Text } from "../sdk/contract/common.ts";
import { Currency, Percent } from "../sdk/contract/money.ts";

/** A wrangler file may hold a real number where the process environment holds text. Blank text is not 0. */
const Numeral = z
  .union(
    [
      z.number(),
      z
        .string()
        .trim()
        .regex(/^[+-]?\d+(\.\d+)?$/, "must be a number"),
    ],
    "must be a number",
  )
  .transform(Number);

const Days = (least: number) => {
  const error = `must be a whole number of days from ${least} to 365`;
  return z.int(error).min(least, error).max(365, error);
};

function isTimeZone(name: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone: name }));
  } catch {
    return false;
  }
}

/** Were it to end in a digit, A1 with number 1 would print as A with number 11 does. */
/** What is no sale is numbered apart, so that the seller's own series hold only tax documents. */
export const OWN_PREFIXES = { opening: "OB-", opening_note: "OB-CN-", excess_refund: "XR-" };

const Prefix = z
  .string()
  .regex(/^([\w./-]{0,19}[a-z_./-])?$/i, "must be up to 20 letters, digits or . / _ -, and not end in a digit")
  .refine((prefix) => !Object.values(OWN_PREFIXES).includes(prefix.toUpperCase()), "is taken by another series");
const FirstNumber = Numeral.pipe(z.int("must be a whole number").min(1).max(1e12)).default(1);

/** A wrangler file may hold a real table where the process environment holds JSON. */
const BankAccounts = z.preprocess(
  (value) => {
    try {
      return typeof value === "string" ? JSON.parse(value) : value;
    } catch {
      return value;
    }
  },
  z.record(
    Currency,
    z.strictObject({ name: Text(200), account_name: Text(200), account_number: Text(50) }),
    'must be JSON such as {"USD": {"name": "…", "account_name": "…", "account_number": "…"}}',
  ),
);

export const BillingSettings = z.object({
  TIME_ZONE: z.string().refine(isTimeZone, "must be a time zone such as Indian/Maldives").default("Indian/Maldives"),
  DEFAULT_CURRENCY: Currency.default("MVR"),
  TERMS_DAYS: Numeral.pipe(Days(0)).default(7),
  REMINDER_DAYS: CommaList(
    z
      .string()
      .transform((text) => (text ? Number(text) : Number.NaN))
      .pipe(Days(-365)),
  ).prefault("-3,1,6"),
  FINE_AFTER_DAYS: Numeral.pipe(Days(1)).default(3),
  FINE_PERCENT: Numeral.pipe(Percent).default(5),
  SUSPEND_AFTER_DAYS: Numeral.pipe(Days(1)).default(7),
  /** Banks' flat fees are a percent or two of a usual invoice. A shortfall is only put off, so abusing it gains nothing. */
  SHORTFALL_PERCENT: Numeral.pipe(Percent).default(2),
  SLIP_HOLD: Duration.prefault("72h"),
  INVOICE_PREFIX: Prefix.default(""),
  INVOICE_FIRST_NUMBER: FirstNumber,
  CREDIT_NOTE_PREFIX: Prefix.default("CN-"),
  CREDIT_NOTE_FIRST_NUMBER: FirstNumber,
  SELLER_NAME: Text(200).optional(),
  SELLER_ADDRESS: Text(500).optional(),
  SELLER_TAX_NUMBER: Text(50).optional(),
  /** Cron has no request to take its own origin from. */
  BILLING_URL: HttpUrl.optional(),
  BANK_NAME: Text(200).optional(),
  BANK_ACCOUNT_NAME: Text(200).optional(),
  BANK_ACCOUNT_NUMBER: Text(50).optional(),
  BANK_ACCOUNTS: BankAccounts.default({}),
});
export type Rules = z.output<typeof BillingSettings>;

/** The settings that a new document takes. Each change to them is dated, so that it never reaches into the past. */
export const termsOf = (rules: Rules) => ({
  terms_days: rules.TERMS_DAYS,
  fine_after_days: rules.FINE_AFTER_DAYS,
  fine_percent: rules.FINE_PERCENT,
  suspend_after_days: rules.SUSPEND_AFTER_DAYS,
  shortfall_percent: rules.SHORTFALL_PERCENT,
  invoice_prefix: rules.INVOICE_PREFIX,
  credit_note_prefix: rules.CREDIT_NOTE_PREFIX,
  seller: {
    name: rules.SELLER_NAME ?? null,
    address: rules.SELLER_ADDRESS ?? null,
    tax_number: rules.SELLER_TAX_NUMBER ?? null,
  },
});
export type Terms = ReturnType<typeof termsOf>;

export function checkBillingSettings(rules: Rules, context: z.RefinementCtx) {
  if (rules.INVOICE_PREFIX.toUpperCase() === rules.CREDIT_NOTE_PREFIX.toUpperCase()) {
    context.addIssue({ code: "custom", path: ["CREDIT_NOTE_PREFIX"], message: "must differ from INVOICE_PREFIX" });
  }
  // Half of a bank account is of no use to someone who wants to pay.
  const names = ["BANK_NAME", "BANK_ACCOUNT_NAME", "BANK_ACCOUNT_NUMBER"] as const;
  if (!names.some((name) => rules[name])) return;
  for (const name of names.filter((name) => !rules[name])) {
    context.addIssue({ code: "custom", path: [name], message: "must be set along with the other BANK_ settings" });
  }
}

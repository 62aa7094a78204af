import { currencyDecimals } from "../../sdk/contract/money.ts";
import { DECIMAL_MARKS, type DecimalMark, marksOf, minorUnits, splitAmount, symbolOf } from "../../tables/amounts.ts";
import { type DateOrder, mayStartWithYear, orderOf, readingsOf } from "../../tables/dates.ts";
import { simplify } from "../../tables/text.ts";
import { DAY_MS } from "../wait.ts";

/** Why one row cannot be brought over. It holds up no other. */
export class RowFault extends Error {}

export function refuse(message: string): never {
  throw new RowFault(message);
}

/** A ULID means the same in either case, but billing would take the two spellings for two customers. */
const ULID = /^[0-7][\dA-HJKMNP-TV-Z]{25}$/i;
/** `1.2E+14`, `1042.0` and `1,042`: what a spreadsheet makes of a number, often with digits lost. */
const REWRITTEN_NUMBER = /^\d(?:[.,]\d+)?E\+\d+$|^\d[.,]\d+E\d+$|^\d+[.,]0$|^\d{1,3}(?:,\d{3})+$/i;
export const NO_VALUE = /^(?:null|nan|none|undefined|n\/a|-+|\?+)$/i;
export const SPREADSHEET_ERROR = /^(?:#(?:[A-Z/\d]+[!?]|N\/A|#+)|Err:\d+)$/;

export const spellId = (text: string) => (ULID.test(text) ? text.toUpperCase() : text);

export function readId(text: string | undefined): string {
  if (!text || NO_VALUE.test(text)) refuse("It has no owner_id.");
  if (/^(?:grand ?|sub-?)?totals?(?:$|[\s:(])/i.test(text)) refuse("It is a total, and no customer.");
  if (REWRITTEN_NUMBER.test(text)) {
    refuse(`A spreadsheet has rewritten its id as ${text}. Export it again, with that column formatted as text.`);
  }
  return spellId(text);
}

export const shiftDate = (date: string, days: number) =>
  new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);

/** The zone after a time. The day counts as it is written. */
const ZONE = /(?<=:\d\d(?:\.\d+)?)\s*(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)(?:\s*UTC)?$/i;
/** Days since 30 December 1899, as Excel counts: from 1982 to 2091. */
const SERIAL = /^([3-6]\d{4})(?:[.,]\d+)?$/;
const UNIX_SECONDS = /^[1-3]\d{9}$/;

/** Whether a text, read in some order, is a day after this one. */
export const isDateAfter = (text: string, day: string) => readingsOf(text.replace(ZONE, "")).some((it) => it > day);

/** Reads the dates of one file, whose other dates may settle an order that one leaves open. */
export function dateReader(texts: string[], given?: DateOrder) {
  // A date that may start with its year may do so whatever the file's other dates do.
  const [shortOrder, order] = [true, false].map((short) =>
    orderOf(texts.filter((it) => mayStartWithYear(it) === short)),
  );
  return (text: string): string => {
    const serial = SERIAL.exec(text)?.[1];
    if (serial) return shiftDate("1899-12-30", Number(serial));
    if (UNIX_SECONDS.test(text)) return shiftDate("1970-01-01", Number(text) / 86_400);
    const plain = text.replace(ZONE, "").replace(/\bof\b/i, "");
    const [date, other] = readingsOf(plain, given ?? (mayStartWithYear(text) ? shortOrder : order));
    if (other) refuse(`"${text}" is ambiguous: it could be ${date} or ${other}. Pass --date-order dmy, mdy or ymd.`);
    return date ?? refuse(`"${text}" is not a date. Write it as YYYY-MM-DD.`);
  };
}

/** Symbols that are in use at home, where English has another or none. */
const LOCAL_SYMBOLS: Record<string, string> = { MVR: "Rf", INR: "Rs", CHF: "Fr", JPY: "円", CNY: "元" };

function isUnitOf(unit: string, currency: string): boolean {
  const symbol = symbolOf(currency);
  // `C$` and `CA$` are Canada's dollar, and `$` is anyone's.
  const sign = symbol.replace(/^[A-Z]+(?=\p{Sc})/u, "");
  const signs = [0, 1, 2].map((letters) => currency.slice(0, letters) + sign);
  const spellings = ["", currency, symbol, ...signs, LOCAL_SYMBOLS[currency]];
  return spellings.some((each) => each?.toLowerCase() === unit.replace(/\.$/, "").toLowerCase());
}

/** Reads the amounts of one file, as people write them, into minor units. */
export function amountReader(texts: string[], given?: DecimalMark) {
  const proven = new Set(
    texts
      .map((text) => marksOf(splitAmount(text)?.figure ?? ""))
      .filter((marks) => marks.length === 1)
      .flat(),
  );
  const marks = given ? [given] : proven.size === 1 ? [...proven] : DECIMAL_MARKS;
  return (text: string, currency: string | undefined): number => {
    if (/^[^\p{L}\d]*(?:[A-Z]{3}\s*)?[-–0.,\s]*[^\p{L}\d]*$/u.test(text) && /[-–0]/.test(text)) return 0;
    const { figure, negative, unit } = splitAmount(text) ?? refuse(`The balance "${text}" is not an amount.`);
    if (!currency) refuse("Its balance has no currency. Give it a plan or a currency.");
    if (!isUnitOf(unit, currency)) refuse(`The balance "${text}" is not in ${currency}.`);
    const [amount, other] = new Set(
      marks.flatMap((mark) => minorUnits(figure, mark, currencyDecimals(currency)) ?? []),
    );
    if (other !== undefined) refuse(`The balance "${text}" is ambiguous. Pass --decimal-mark . or --decimal-mark ,`);
    if (amount === undefined) refuse(`The balance "${text}" is not an amount of ${currency}.`);
    // To an accountant, DR is what a customer owes and CR is their credit: the reverse of a bank's use.
    const isCredit = /\b(?:DR?|CR?)\b/i.test(text) ? !negative : negative;
    return isCredit ? -amount : amount;
  };
}

/** `5`, `5.0` or `5 seats`; and for terms, `Net 30`, `30 days` or `Due on receipt`. */
export function readCount(field: string, text: string | undefined): number | undefined {
  if (!text) return undefined;
  if (field === "terms_days" && /^(?:due)?(?:up)?onreceipt$|^immediate|^cod$/.test(simplify(text))) return 0;
  const digits = /^(?:net\s*)?(\d{1,15}|[1-9]\d{0,2}[.,\s]\d{3})(?:[.,]00?)?\s*(?:days?|seats?|users?)?$/i.exec(
    text,
  )?.[1];
  // `1.000` is a thousand, or else one with three decimals.
  const isClear = digits && !digits.endsWith(".000");
  return isClear ? Number(digits.replace(/\D/, "")) : refuse(`Its ${field}, "${text}", is not a whole number.`);
}

export function readYesOrNo(field: string, text: string | undefined): boolean | undefined {
  if (!text) return undefined;
  // The last words of each are those of Stripe's "Tax Exempt".
  if (/^(?:true|t|yes|y|1|x|exempt|reverse)$/i.test(text)) return true;
  return /^(?:false|f|no|n|0|none)$/i.test(text) ? false : refuse(`Its ${field}, "${text}", is neither yes nor no.`);
}

const STATUSES = {
  active: /^(?:active|paid|paidup|current|live|subscribed|ok)$/,
  trial: /^(?:trial|trialing|trialling|ontrial|intrial|freetrial)$/,
  owing: /^(?:pastdue|overdue|unpaid|late|delinquent|inarrears|suspended)$/,
  leaving: /^(?:nonrenewing|cancell?ing|cancels?atperiodend|pendingcancell?ation)$/,
  ended:
    /^(?:cancell?ed|ended|expired|inactive|churned|closed|terminated|deleted|archived|paused|none|incomplete(?:expired)?)$/,
};
export type Status = keyof typeof STATUSES;

export function readStatus(text: string | undefined): Status {
  if (!text) return "active";
  const status = (Object.keys(STATUSES) as Status[]).find((each) => STATUSES[each].test(simplify(text)));
  return status ?? refuse(`Its status, "${text}", is not known. Write active, trial, past due or cancelled.`);
}

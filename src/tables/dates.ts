import dayjs from "dayjs";
import customParseFormat from "dayjs/plugin/customParseFormat.js";

dayjs.extend(customParseFormat);

export const DATE_ORDERS = ["dmy", "mdy", "ymd"] as const;
export type DateOrder = (typeof DATE_ORDERS)[number];

const YEAR_FIRST = ["YYYY M D", "YYYYMMDD", "YYYY MMM D"];
const NAMED_MONTH = ["D MMM YYYY", "D MMMM YYYY", "MMM D YYYY", "MMMM D YYYY", "D MMM YY", "MMM D YY"];
const ORDERED = { dmy: ["D M YYYY", "D M YY"], mdy: ["M D YYYY", "M D YY"], ymd: ["YY M D"] };
/** Only with hyphens is a short year commonly put first: 29-04-30 may be in 2029 or in 2030. */
export const mayStartWithYear = (text: string) => /^\d\d-\d\d-\d\d(?!\d)/.test(text);
/** A spreadsheet adds a time of day to a date. One in another zone may fall on another day, and is not accepted. */
const TIME = /[T ]+(?:\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?|00:00:00(?:\.0+)?Z)$/i;
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*/;
const MAX_DATE_CHARS = 50;

function tidy(text: string): string {
  const words = text
    .replace(TIME, "")
    .toLowerCase()
    .replace(WEEKDAY, "")
    .replace(/(?<=\d)(?:st|nd|rd|th)\b/, "");
  return (words.match(/\d+|[a-z]+|[^\s,./-]/g) ?? [])
    .map((word) => word.replace(/^0(?=\d$)/, "").replace(/^sept$/, "sep"))
    .map((word) => word.replace(/^[a-z]/, (first) => first.toUpperCase()))
    .join(" ");
}

function readAs(words: string, formats: string[]): string[] {
  // Day.js would take 0015 or 3456 for a year, and so an account number for a date.
  const date = dayjs(words, formats, true);
  return date.isValid() && date.year() >= 1900 && date.year() < 2200 ? [date.format("YYYY-MM-DD")] : [];
}

const ordersFor = (text: string) => DATE_ORDERS.filter((order) => order !== "ymd" || mayStartWithYear(text));

/** Every date that the text could mean, as YYYY-MM-DD: none, one, or more where its parts could be swapped. */
export function readingsOf(text: string, order?: DateOrder): string[] {
  const words = text.length > MAX_DATE_CHARS ? "" : tidy(text);
  if (!/^(?:\d{8}|\w+ \w+ \d+)$/.test(words)) return [];
  if (/^\d{4}/.test(words)) return readAs(words, YEAR_FIRST);
  if (/[a-z]/.test(words)) return readAs(words, NAMED_MONTH);
  return [...new Set((order ? [order] : ordersFor(text)).flatMap((each) => readAs(words, ORDERED[each])))];
}

/** One date such as 31/01/2027 settles the order for its whole file, unless another contradicts it. */
export function orderOf(texts: Iterable<string>): DateOrder | undefined {
  let possible: DateOrder[] = [...DATE_ORDERS];
  for (const text of new Set(texts)) {
    if (!/^\d\d?\W+\d\d?\W/.test(text)) continue;
    const fitting = ordersFor(text).filter((order) => readingsOf(text, order).length > 0);
    if (fitting.length > 0) possible = possible.filter((order) => fitting.includes(order));
  }
  return possible.length === 1 ? possible[0] : undefined;
}

import dayjs from "dayjs";
import customParseFormat from "dayjs/plugin/customParseFormat.js";

dayjs.extend(customParseFormat);

export const DATE_ORDERS = ["dmy", "mdy"] as const;
export type DateOrder = (typeof DATE_ORDERS)[number];

const CLEAR = ["YYYY M D", "YYYYMMDD", "D MMM YYYY", "D MMMM YYYY", "MMM D YYYY", "MMMM D YYYY", "D MMM YY"];
const ORDERED = { dmy: ["D M YYYY", "D M YY"], mdy: ["M D YYYY", "M D YY"] };
/** A spreadsheet adds a time of day to a date. One in another zone may fall on another day, and is not accepted. */
const TIME = /[T ]+(?:\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?|00:00:00(?:\.0+)?Z)$/i;

function readAs(text: string, formats: string[]): string | undefined {
  const words = text
    .replace(TIME, "")
    .toLowerCase()
    .split(/[\s,./-]+/);
  const tidy = words.map((word) => word.replace(/^0(?=\d$)/, "").replace(/^[a-z]/, (first) => first.toUpperCase()));
  const date = dayjs(tidy.join(" "), formats, true);
  return date.isValid() ? date.format("YYYY-MM-DD") : undefined;
}

/** Every date that the text could mean, as YYYY-MM-DD: none, one, or two where day and month could be swapped. */
export function readingsOf(text: string, order?: DateOrder): string[] {
  const clear = readAs(text, CLEAR);
  if (clear) return [clear];
  return [...new Set((order ? [order] : DATE_ORDERS).flatMap((each) => readAs(text, ORDERED[each]) ?? []))];
}

/** One date such as 31/01/2027 settles the order for its whole file, unless another contradicts it. */
export function orderOf(texts: string[]): DateOrder | undefined {
  const distinct = [...new Set(texts)];
  const proven = DATE_ORDERS.filter((order, i) =>
    distinct.some((text) => readingsOf(text, order).length > readingsOf(text, DATE_ORDERS[1 - i]).length),
  );
  return proven.length === 1 ? proven[0] : undefined;
}

import { type Interval, MONTHS_IN } from "../../sdk/contract/pricing/plans.ts";

// A date is `YYYY-MM-DD` in the billing time zone, so dates compare as text. An instant is milliseconds since 1970.

const plain = (date: string) => Temporal.PlainDate.from(date);

const MAX_REMEMBERED = 10_000;

/** The calendar is slow, and the rules ask it about the same few days for each invoice, at each step of a forecast. */
function remembering<Args extends (string | number | undefined)[], Answer>(work: (...args: Args) => Answer) {
  const known = new Map<string, Answer>();
  return (...args: Args): Answer => {
    const key = args.join();
    if (known.size >= MAX_REMEMBERED) known.clear();
    if (!known.has(key)) known.set(key, work(...args));
    return known.get(key) as Answer;
  };
}

export const dateAt = remembering((instant: number, timeZone: string) =>
  Temporal.Instant.fromEpochMilliseconds(instant).toZonedDateTimeISO(timeZone).toPlainDate().toString(),
);

/** The first instant of a date, or of the one `days` later. */
export const startOf = remembering(
  (date: string, timeZone: string, days: number = 0) =>
    plain(date).add({ days }).toZonedDateTime(timeZone).epochMilliseconds,
);

export const addDays = remembering((date: string, days: number) => plain(date).add({ days }).toString());
export const daysBetween = (from: string, to: string) => plain(from).until(to).days;
export const dayOfMonth = (date: string) => plain(date).day;

/** The boundary `count` periods on. An anchor of 31 gives February 28, and then March 31 again. */
export const addPeriods = (date: string, interval: Interval, anchorDay: number, count = 1) =>
  plain(date)
    .add({ months: count * MONTHS_IN[interval] })
    .with({ day: anchorDay })
    .toString();

/** The first date from `date` on that is this day of its month, or the last of a shorter month. */
export function nextOnDay(date: string, day: number): string {
  const inSameMonth = addPeriods(date, "month", day, 0);
  return inSameMonth >= date ? inSameMonth : addPeriods(date, "month", day);
}

export const isOnDay = (date: string, day: number) => addPeriods(date, "month", day, 0) === date;

export const earliest = (...dates: string[]) => dates.sort()[0] ?? "";
export const latest = (...dates: string[]) => dates.sort().at(-1) ?? "";

/** A comparator that keeps the order of rows with the same date. */
export const byDate =
  <Row>(dateOf: (row: Row) => string) =>
  (a: Row, b: Row) =>
    Number(dateOf(a) > dateOf(b)) - Number(dateOf(a) < dateOf(b));

import type { Period, Rate } from "../../store/schema.ts";
import { share } from "../arithmetic.ts";
import { addPeriods, dayOfMonth, daysBetween, isOnDay } from "../calendar.ts";

/** Prorates by whole intervals back from the end, and then by day. Only prepaid time holds more than one. */
export function forDaysLeft(day: string, period: Period, { interval }: Pick<Rate, "interval">) {
  const { period_start, period_end, anchor_day } = period;
  // An anchor day can have been chosen for the periods after this one.
  const endDay = isOnDay(period_end, anchor_day) ? anchor_day : dayOfMonth(period_end);
  const back = (count: number) => addPeriods(period_end, interval, endDay, -count);
  let whole = 0;
  while (back(whole + 1) >= day) whole++;
  // From August 31, six whole months end on February 28, though six back from there is August 28.
  const isWhole = day === period_start && addPeriods(day, interval, dayOfMonth(day), whole + 1) === period_end;
  const days = daysBetween(back(whole + 1), back(whole));
  const part = whole * days + (isWhole ? days : daysBetween(day, back(whole)));
  return (amount: number) => share(amount, part, days);
}

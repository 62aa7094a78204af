import { RowFault, shiftDate } from "./cells.ts";
import type { Row } from "./sheet.ts";

const dayOf = (date: string) => Number(date.slice(8));
export const fallsOn = (date: string, day: number) =>
  dayOf(date) === day || (dayOf(date) < day && dayOf(shiftDate(date, 1)) === 1);

/** A renewal on the last day of a short month may stand for a later day. Gives that, where the row's dates show it. */
export function hiddenAnchor(row: Row, renewsOn: string, readDate: (text: string) => string): number | undefined {
  const [anchor, started, periodStart] = [row.anchored_on, row.started_on, row.period_start].map((text) => {
    try {
      return text && readDate(text);
    } catch (error) {
      if (error instanceof RowFault) return undefined;
      throw error;
    }
  });
  // A trial moves the anchor away from the first day, and the running period then shows that.
  const isStartKept = started && (!periodStart || fallsOn(periodStart, dayOf(started)));
  const days = [anchor, isStartKept && started, periodStart].flatMap((date) => (date ? dayOf(date) : []));
  const day = days.find((each) => fallsOn(renewsOn, each));
  return day === dayOf(renewsOn) ? undefined : day;
}

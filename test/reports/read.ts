import Papa from "papaparse/papaparse.min.js";
import { expect } from "vitest";
import { admin, ok } from "../harness/api.ts";

export const report = (path) => ok(admin.get(`/v1/reports/${path}`));

export const rowsOf = ({ text }) => Papa.parse(text, { header: true, skipEmptyLines: true }).data;

/** Each account that does not come to 0, in major units. The journal by day and that by movement must agree. */
export async function journalTotals(query = "") {
  const [byDay, byMovement] = await Promise.all(
    ["days", "movements"].map(async (detail) => {
      const { text } = await admin.get(`/v1/reports/journal?detail=${detail}&${query}`);
      const cents = {};
      for (const [, account, amount] of text.matchAll(/^ {4}(\S+) +(-?[\d.]+) /gm)) {
        cents[account] = (cents[account] ?? 0) + Math.round(100 * Number(amount));
      }
      return Object.fromEntries(Object.entries(cents).flatMap(([name, sum]) => (sum ? [[name, sum / 100]] : [])));
    }),
  );
  expect(byDay).toEqual(byMovement);
  return byDay;
}

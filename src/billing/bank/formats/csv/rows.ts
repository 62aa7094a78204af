import { splitAmount } from "../../../../tables/amounts.ts";
import { eachRow } from "../../../../tables/rows.ts";
import { simplify } from "../../../../tables/text.ts";
import { checkCount } from "../collector.ts";
import { quote, unclear, unreadable } from "../refusals.ts";
import type { Field, SkippedRow } from "../types.ts";
import type { Places } from "./columns.ts";
import type { Shape } from "./shape.ts";
import { BALANCE_LABEL, BOOKED, NOT_BOOKED, TOTAL_LABEL } from "./words.ts";

export interface Sheet {
  text: string;
  shape: Shape;
  places: Places;
  directionOf(cell: string): number | undefined;
}

const MAX_WORD_CHARS = 40;
const CUT_AMOUNT = /^[-+]?(?:[1-9]\d{0,2},\d{3}(?:\.\d+)?|\d+(?:\.\d{3})*,\d\d)$/;
const BLANK = /^[-–—]*$/;

export const cellOf = ({ places }: Sheet, cells: string[], field: Field) => cells[places[field]?.[0] ?? -1] ?? "";
/** An amount's cell, where a dash is the same as nothing. */
export const moneyCell = (sheet: Sheet, cells: string[], field: Field) =>
  cellOf(sheet, cells, field).replace(BLANK, "");
/** A cell as it would stand in a list of words. */
export const wordOf = (cell = "") => (cell.length > MAX_WORD_CHARS || !/^\D/.test(cell) ? "" : simplify(cell));

/** A separator that is not in quotes moves the later cells along, and can cut 1,250.00 down to 1. */
function isShifted({ shape, places }: Sheet, cells: string[]) {
  const width = shape.header?.cells.length ?? shape.builtIn?.width;
  if (width && cells.slice(width).some(Boolean)) return true;
  const usual = Math.min(...shape.sample.map(({ length }) => length));
  if (shape.separator !== "," || cells.length <= Math.min(usual, width ?? usual)) return false;
  const isCut = (at: number) => CUT_AMOUNT.test(`${cells[at]},${cells[at + 1]}`);
  return [places.amount, places.credit, places.debit].some((at) => at?.some(isCut));
}

function reasonToSkip(sheet: Sheet, cells: string[], row: number): SkippedRow["reason"] | undefined {
  const { places } = sheet;
  const date = cellOf(sheet, cells, "date");
  const hasDate = /\d/.test(date) && !TOTAL_LABEL.test(wordOf(date));
  const money = (["amount", "credit", "debit"] as const).map((field) => moneyCell(sheet, cells, field));
  const status = cellOf(sheet, cells, "status");
  if (NOT_BOOKED.has(wordOf(status)) || NOT_BOOKED.has(wordOf(date))) return "not_booked";
  // Some banks say so elsewhere: Sparkassen in a last column headed "Info", others as the type.
  if (cells.at(-1) === "Umsatz vorgemerkt" || wordOf(cellOf(sheet, cells, "type")) === "pending") return "not_booked";

  if (!hasDate && cells.some((cell) => TOTAL_LABEL.test(wordOf(cell)))) return "balance_or_total";
  const labels = [places.type, places.text].flatMap((at) => at ?? []).map((at) => wordOf(cells[at]));
  if (!cellOf(sheet, cells, "payer") && labels.some((label) => BALANCE_LABEL.test(label))) return "balance_or_total";
  // Spaced out, it is a bank's closing row. Written plainly, it could be a payer's remark.
  if (cells.includes("S A L D O")) return "balance_or_total";
  if (isShifted(sheet, cells)) {
    throw unreadable(
      `Row ${row} has more cells than the others. Put quotes around a value that holds the separator.`,
      row,
    );
  }
  const firstMoney = Math.min(...[places.amount, places.credit, places.debit].flatMap((at) => at ?? []));
  if (cells.length <= firstMoney && /^\d+[-/.]\w+[-/.]\d/.test(date)) {
    throw unreadable(`Row ${row} ends before its amount. The file is damaged or cut short.`, row);
  }
  if (!money.some((cell) => (hasDate ? cell : splitAmount(cell)))) return "no_amount";
  if (status && !BOOKED.has(wordOf(status))) {
    const detail = `Row ${row}: the status ${quote(status)} does not say whether it is booked. If every row is, give \`columns\` with \`status\` as null.`;
    throw unclear("columns", detail, row);
  }
}

/** Visits each row that should be a transfer, and gives every other one to `skip`. */
export function eachTransfer(
  sheet: Sheet,
  visit: (cells: string[], row: number) => void,
  skip?: (row: number, reason: SkippedRow["reason"]) => void,
) {
  const { header, separator } = sheet.shape;
  let count = 0;
  let fewestCells = header ? header.cells.findLastIndex(Boolean) + 1 : sheet.shape.width;
  let shortRow: number | undefined;
  eachRow(sheet.text, separator, ({ row, cells, broken }) => {
    checkCount(++count);
    if (broken) throw unreadable(`Row ${row} has a quote that is not closed where it should be.`, row);
    if (header?.cells.every((heading, at) => heading === (cells[at] ?? ""))) return;
    const reason = row < (header?.row ?? 0) ? "above_header" : reasonToSkip(sheet, cells, row);
    if (reason) skip?.(row, reason);
    else visit(cells, row);
    shortRow = !reason && cells.length < fewestCells ? row : undefined;
    if (shortRow) fewestCells = cells.length;
  });
  if (shortRow && !/[\r\n]/.test(sheet.text.slice(-1))) {
    const detail = `The file ends in the middle of row ${shortRow}. Export it again or, if it is whole, end it with a line break.`;
    throw unreadable(detail, shortRow);
  }
}

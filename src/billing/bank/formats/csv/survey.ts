import { type DecimalMark, marksOf, splitAmount } from "../../../../tables/amounts.ts";
import { type DateOrder, orderOf } from "../../../../tables/dates.ts";
import { isCurrency, memo } from "../collector.ts";
import { unclear } from "../refusals.ts";
import { nameOf, soleAmount } from "./columns.ts";
import { cellOf, eachTransfer, type Sheet } from "./rows.ts";
import { dayPart } from "./shape.ts";

/** What only the whole file can show. */
export interface Survey {
  /** Those of the first line, where the file has a column for them. */
  account: string;
  currency: string;
  dateOrder?: DateOrder;
  decimalMark?: DecimalMark;
  /** The row in whose amount the file ends, where that has fewer decimals than any other. */
  cutRow?: number;
  /** The sign that the debit column usually has. */
  debitsAreNegative: boolean;
  /** Whether the amount column has a minus anywhere. */
  signed: boolean;
  /** Columns that say "debit" beside an amount that has no minus, and whether every row of them gives a direction. */
  directions: { at: number; isClear: boolean }[];
  /** Unused columns that hold a currency's code in every row, each with its first. */
  currencies: { at: number; code: string }[];
}

export function survey(sheet: Sheet): Survey {
  const { places, shape } = sheet;
  const used = Object.entries(places).flatMap(([field, at]) => (["type", "direction"].includes(field) ? [] : at));
  const others = Array.from({ length: shape.width }, (_, at) => ({
    at,
    ins: 0,
    outs: 0,
    wordy: false,
    code: "",
    codes: 0,
  }));
  const isCode = memo(isCurrency);
  const sole = soleAmount(places);
  const dates = new Set<string>();
  const marks = new Set<DecimalMark>();
  const contradicted = new Set<number>();
  let [rows, signed, debitSigns] = [0, false, 0];
  let firstLine: string[] = [];
  let [fewestDecimals, cutRow]: [number?, number?] = [];

  eachTransfer(sheet, (cells, row) => {
    if (rows++ === 0) firstLine = cells;
    const last = places[sole ?? "credit"]?.[0] === cells.length - 1 && cells.at(-1);
    if (last) {
      const decimals = /(?<=[.,])\d*$/.exec(last)?.[0].length ?? 0;
      cutRow = decimals < (fewestDecimals ?? 0) && sheet.text.endsWith(last) ? row : undefined;
      fewestDecimals = Math.min(decimals, fewestDecimals ?? decimals);
    }
    dates.add(dayPart(cellOf(sheet, cells, "date")));
    const written = (["amount", "debit", "credit", "balance"] as const).map((it) =>
      splitAmount(cellOf(sheet, cells, it)),
    );
    for (const each of written) {
      const [mark, other] = each ? marksOf(each.figure) : [];
      if (mark && !other) marks.add(mark);
    }
    const debit = written[1];
    const amount = sole && written[sole === "amount" ? 0 : 2];
    signed ||= !!amount?.negative;
    if (debit && /[1-9]/.test(debit.figure)) debitSigns += debit.negative ? -1 : 1;

    for (const column of others) {
      const cell = cells[column.at] ?? "";
      if (cell.length === 3 && !used.includes(column.at) && isCode(cell)) {
        column.code ||= cell;
        column.codes++;
      }
      const direction = amount && sheet.directionOf(cell);
      if (direction === 1) column.ins++;
      if (direction !== -1) continue;
      column.outs++;
      column.wordy ||= cell.length > 1;
      if (amount && !amount.negative && /[1-9]/.test(amount.figure)) contradicted.add(column.at);
    }
  });

  const directions = others.flatMap(({ at, ins, outs, wordy }) => {
    const isFull = ins + outs === rows;
    // A lone "D" or "-" in a column of other things means nothing, and nor does one remark that reads "debit".
    if (!contradicted.has(at) || !(isFull || (wordy && !used.includes(at)))) return [];
    if (ins === 0 && (used.includes(at) || shape.sample[0]?.[at] === "-")) return [];
    return [{ at, isClear: isFull && (wordy || ins > 0) }];
  });
  return {
    account: cellOf(sheet, firstLine, "account"),
    currency: cellOf(sheet, firstLine, "currency"),
    dateOrder: orderOf(dates),
    decimalMark: marks.size === 1 ? [...marks][0] : undefined,
    cutRow,
    debitsAreNegative: debitSigns < 0,
    signed,
    directions,
    currencies: others.filter(({ codes }) => codes > 0 && codes === rows),
  };
}

/** Finds the columns that no heading named, but whose values do: the direction, and the currency. */
export function placeByValues({ places, shape }: Sheet, { directions, currencies, signed }: Survey, told: boolean) {
  const [currency, other] = currencies;
  if (!places.currency && currency && !other && !shape.keys[currency.at]) places.currency = [currency.at];
  if (told) return;
  const headed = places.direction?.[0];
  const contradictsSigns = directions.some(({ at }) => at === headed);
  if (!soleAmount(places) || (signed && !contradictsSigns)) delete places.direction;
  const [first, second] = directions;
  if (places.direction || !first) return;
  if (first.isClear && !second) {
    places.direction = [first.at];
    return;
  }
  const detail = `Column ${nameOf(shape, first.at)} may call some rows money out, but their amounts have no minus. Give \`columns\` with \`direction\`: the column that says in or out, or null if the signs are right.`;
  throw unclear("columns", detail);
}

import { hasPlus } from "../../../../tables/amounts.ts";
import { simplify } from "../../../../tables/text.ts";
import { isCurrency } from "../collector.ts";
import { quote, unclear } from "../refusals.ts";
import type { Layout } from "../types.ts";
import { nameOf } from "./columns.ts";
import { cellOf, eachTransfer, type Sheet, wordOf } from "./rows.ts";
import { ABOUT_OTHER_THINGS, BOOKED, DIRECTIONS, INWARD, NO_DIRECTION, SPENDING } from "./words.ts";

// Where amounts have no signs, something else must say which rows are money out.

/** A bank has few words for what a row is. A column with more holds names or remarks. */
const MAX_KINDS = 12;
/** No word in DIRECTIONS is longer, and simplifying every longer cell of a large file is slow. */
const MAX_KNOWN_CHARS = 15;
const WORDS = /^\p{L}[\p{L}\p{M} ./_-]{0,30}$/u;

type Taught = Pick<Layout, "money_in" | "money_out">;
const listed = (words = "") => words.split(",").map(simplify).filter(Boolean);

/** The words that were remembered, with those that are given now, which may correct them. */
export function mergeTaught(given: Taught, remembered: Taught = {}): Taught {
  const anew = [...listed(given.money_in), ...listed(given.money_out)];
  const merged = (side: keyof Taught) =>
    [...listed(remembered[side]).filter((word) => !anew.includes(word)), ...listed(given[side])].join() || undefined;
  return { money_in: merged("money_in"), money_out: merged("money_out") };
}

/** Reads a cell as 1 for money in, or -1 for money out. */
export function directionReader({ money_in, money_out }: Taught): Sheet["directionOf"] {
  const taught = new Map([
    ...listed(money_in).map((word) => [word, 1] as const),
    ...listed(money_out).map((word) => [word, -1] as const),
  ]);
  return (cell) => {
    if (cell === "+" || cell === "-") return Number(`${cell}1`);
    const said = taught.size > 0 ? taught.get(simplify(cell)) : undefined;
    return said ?? (cell.length <= MAX_KNOWN_CHARS ? DIRECTIONS.get(wordOf(cell)) : undefined);
  };
}

/** Whether a column that holds only these values, in so many rows, could be telling kinds of row apart. */
function looksLikeKinds(values: string[], rows: number): boolean {
  if (values.length < 2 || values.length > MAX_KINDS || values.every(isCurrency)) return false;
  const isPair = values.length === 2 && values.every((value) => !value.includes(" "));
  return values.every((value) => WORDS.test(value)) && (isPair || rows >= 2 * values.length);
}

/** One word in every row is what a day of only money out looks like, too. Outside the type, several are a name. */
function mayBeOneDirection([value = "", ...others]: string[], isType: boolean): boolean {
  if (others.length > 0 || !WORDS.test(value) || isCurrency(value)) return false;
  const words = value.split(" ").map(simplify);
  const isHarmless = (word: string) => NO_DIRECTION.has(word) || BOOKED.has(word) || INWARD.has(word);
  return (isType || words.length === 1) && !words.every(isHarmless);
}

/** For a file with no minus, no direction and no balance to go by: refuses it if some row may be money out. */
export function checkAllMoneyIn(sheet: Sheet) {
  const { places, shape, directionOf } = sheet;
  const used = Object.values(places).flat();
  const columns = Array.from({ length: shape.width }, (_, at) => at)
    .filter((at) => places.type?.includes(at) || !used.includes(at))
    .map((at) => ({ at, seen: new Set<string>() }));
  const firstRow: { marked?: number; bare?: number } = {};
  let rows = 0;
  eachTransfer(sheet, (cells, row) => {
    const amount = cellOf(sheet, cells, "amount");
    if (!/[1-9]/.test(amount)) return;
    rows++;
    firstRow[hasPlus(amount) ? "marked" : "bare"] ??= row;
    for (const { at, seen } of columns) if (cells[at] && seen.size <= MAX_KINDS) seen.add(cells[at]);
  });

  const otherwise = "If every row is money in, give `columns` with `direction` as null.";
  if (firstRow.marked && firstRow.bare) {
    const detail = `The amount in row ${firstRow.marked} is marked as money in, and that in row ${firstRow.bare} is not. Put a minus before money out. ${otherwise}`;
    throw unclear("columns", detail, firstRow.bare);
  }
  if (firstRow.marked) return;
  for (const { at, seen } of columns) {
    const values = [...seen];
    const unknown = values.filter((value) => directionOf(value) !== 1);
    const isType = Boolean(places.type?.includes(at));
    const hasKinds = (isType ? values.length > 1 : looksLikeKinds(values, rows)) || mayBeOneDirection(values, isType);
    const isOther = !isType && ABOUT_OTHER_THINGS.test(simplify(shape.header?.cells[at] ?? ""));
    const mayBeOut = (value: string) => SPENDING.test(value) || (hasKinds && (!isOther || directionOf(value) === -1));
    if (!unknown.some(mayBeOut)) continue;
    const detail = `Column ${nameOf(shape, at)} may call some rows money out, but no amount has a minus. Give ${unknown.map(quote).join(", ")} in \`money_in\` or \`money_out\`. ${otherwise}`;
    throw unclear("money_out", detail);
  }
}

import { Problem } from "../../../../platform/http/problem.ts";
import type { Collector } from "../collector.ts";
import { tooLarge, unclear, unreadable } from "../refusals.ts";
import type { CsvPreview, CsvReading, Field, StatementLine } from "../types.ts";
import { cellReader } from "./cells.ts";
import { asColumns, checkPlaces, placesOf, soleAmount } from "./columns.ts";
import { checkAllMoneyIn, directionReader, mergeTaught } from "./directions.ts";
import { cellOf, eachTransfer, type Sheet } from "./rows.ts";
import { shapeOf } from "./shape.ts";
import { placeByValues, type Survey, survey } from "./survey.ts";
import { REVERSAL } from "./words.ts";

// A parsed row takes many times the memory of its text.
const MAX_ROW_CHARS = 64_000;
const MAX_ROWS = 500_000;

/** The lines of one account in one currency, and the running balance beside each. */
interface Run {
  account: string;
  currency: string;
  lines: StatementLine[];
  balances: (number | undefined)[];
}

/** The opening and closing balances that the running ones imply, if the file lists lines in this order. */
function endsOf({ lines, balances }: Run, newestFirst: boolean) {
  const [amounts, stated] = [lines.map(({ amount }) => amount), [...balances]];
  if (newestFirst) for (const list of [amounts, stated]) list.reverse();
  const sum = (from: number, to?: number) => amounts.slice(from, to).reduce((total, amount) => total + amount, 0);
  const [first, last] = [stated.findIndex((it) => it !== undefined), stated.findLastIndex((it) => it !== undefined)];
  if (first < 0) return undefined;
  const opening = (stated[first] ?? 0) - sum(0, first + 1);
  const closing = (stated[last] ?? 0) + sum(last + 1);
  // Where only some rows state a balance, money out shows only as a shortfall.
  const falls =
    amounts.some((amount, at) => (stated[at - 1] ?? Number.NaN) - amount === stated[at]) ||
    (stated.includes(undefined) && closing < opening + sum(0));
  return { opening, closing, addsUp: opening + sum(0) === closing, falls };
}

function addRun(run: Run, { places }: Sheet, mayLackSigns: boolean, found: Collector) {
  const { account, currency, lines } = run;
  const [first = "", last = ""] = [lines[0]?.day, lines.at(-1)?.day];
  const readings = (first === last ? [false, true] : [first > last]).map((newestFirst) => endsOf(run, newestFirst));
  // Without the debits, no balance can be checked.
  const ends = soleAmount(places) !== "credit" ? (readings.find((it) => it?.addsUp) ?? readings[0]) : undefined;
  if (mayLackSigns && ends && !ends.addsUp && readings.some((it) => it?.falls)) {
    const detail =
      "The balance falls by amounts that have no minus. Give `columns` with `direction`: the column that says in or out.";
    throw unclear("columns", detail);
  }
  found.addStatement(lines, { account, currency, opening: ends?.opening, closing: ends?.closing });
}

function readRuns(sheet: Sheet, seen: Survey, found: Collector): Run[] {
  const read = cellReader(sheet, seen, found);
  const runs = new Map<string, Run>();
  function addRow(cells: string[], row: number) {
    const cell = (field: Field) => cellOf(sheet, cells, field);
    const all = (field: Field) => sheet.places[field]?.map((at) => cells[at] ?? "") ?? [];
    const [day, currency, account] = [read.day(cells, row), read.currency(cells, row), cell("account")];
    const { amount, undone } = read.money(cells, currency, row);
    const run = runs.get(currency + account) ?? { account, currency, lines: [], balances: [] };
    runs.set(currency + account, run);
    const text = all("text");
    found.addLine(
      run.lines,
      { row, day, amount, currency },
      {
        id: cell("id"),
        references: all("reference"),
        payer: cell("payer"),
        payerAccount: cell("payer_account"),
        text: text.length > 0 ? text : all("type"),
        // A credit's text is the payer's own, so only its first word can be the bank's.
        reversal:
          undone ||
          REVERSAL.test(cell("type")) ||
          text.some((it) => (amount < 0 ? REVERSAL.test(it) : it.search(REVERSAL) === 0)),
        ...sheet.shape.builtIn?.details(cells),
      },
    );
    if (amount === 0) return;
    run.balances.push(read.balance(cells, currency, row));
    if (row === seen.cutRow) (run.lines.at(-1) as StatementLine).doubt = "cut_short";
  }
  eachTransfer(sheet, addRow, (row, reason) => found.skip(row, reason));
  return [...runs.values()];
}

function checkSize(text: string) {
  let [rows, start] = [0, 0];
  for (const { index } of text.matchAll(/\r\n?|\n|$/g)) {
    if (++rows > MAX_ROWS) throw tooLarge(`${MAX_ROWS.toLocaleString("en")} rows, with the empty ones`);
    if (index - start > MAX_ROW_CHARS) throw unreadable(`Row ${rows} is too long for a statement.`, rows);
    start = index;
  }
}

/** Where an account's files differ, as when a spreadsheet has saved one again, the next that leaves doubt is asked about. */
const unlessContradicted = <Way>(shown?: Way, before?: Way) =>
  shown && before && shown !== before ? undefined : (shown ?? before);

export function readCsv(text: string, found: Collector): CsvReading {
  checkSize(text);
  const shape = shapeOf(text);
  const { signature, sample } = shape;
  const { options } = found;
  const remembered = options.layouts?.get(signature);
  const taught = mergeTaught(options, remembered);
  const sheet: Sheet = { text, shape, places: {}, directionOf: directionReader(taught) };
  const preview = (): CsvPreview => ({
    signature,
    headings: shape.header?.cells ?? null,
    sample,
    columns: asColumns(sheet.places),
  });
  try {
    const told = options.columns ?? remembered?.columns;
    sheet.places = placesOf(shape, told);
    checkPlaces(sheet.places, shape);
    const seen = survey(sheet);
    const currency = seen.currency || shape.titleCurrency || options.currency || options.fallbackCurrency;
    const account = `${seen.account} ${currency}`;
    const before = remembered?.spellings?.[account];
    const spelling = {
      date_order: options.date_order ?? unlessContradicted(seen.dateOrder, before?.date_order),
      decimal_mark: options.decimal_mark ?? unlessContradicted(seen.decimalMark, before?.decimal_mark),
    };
    seen.dateOrder = spelling.date_order ?? seen.dateOrder;
    seen.decimalMark = spelling.decimal_mark ?? seen.decimalMark;
    // That an earlier file's signs were right says nothing of a file that has none.
    const isOutdated = !options.columns && told?.direction === null && !seen.signed;
    if (isOutdated) delete sheet.places.direction;
    placeByValues(sheet, seen, told?.direction !== undefined && !isOutdated);

    const mayLackSigns = soleAmount(sheet.places) === "amount" && !seen.signed && !sheet.places.direction;
    const runs = readRuns(sheet, seen, found);
    for (const run of runs) addRun(run, sheet, mayLackSigns, found);
    // One balance agrees with any amount, so it takes two to prove that the amounts are money in.
    const isProved = found.statements.every(({ addsUp, lines }) => addsUp && lines.length > 1);
    if (mayLackSigns && !isProved && !shape.builtIn) checkAllMoneyIn(sheet);
    if (runs.length === 0 && !shape.header)
      throw unclear("columns", "No row has a date and an amount there. Check `columns`.");

    const used = Object.values(sheet.places).flat();
    return {
      ...preview(),
      builtIn: shape.builtIn?.name ?? null,
      ignored: Array.from({ length: shape.width }, (_, at) => at).filter((at) => !used.includes(at)),
      layout: {
        columns: asColumns(sheet.places),
        spellings: { ...remembered?.spellings, [account]: spelling },
        ...taught,
      },
    };
  } catch (error) {
    if (error instanceof Problem) error.members.csv = preview();
    throw error;
  }
}

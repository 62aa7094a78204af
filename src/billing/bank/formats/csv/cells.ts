import { type DecimalMark, marksOf, minorUnits, splitAmount, symbolOf } from "../../../../tables/amounts.ts";
import { readingsOf } from "../../../../tables/dates.ts";
import { type Collector, isCurrency, memo } from "../collector.ts";
import { quote, unclear, unreadable } from "../refusals.ts";
import type { Field } from "../types.ts";
import { nameOf, soleAmount } from "./columns.ts";
import { cellOf, moneyCell, type Sheet } from "./rows.ts";
import { currencyIn, dayPart } from "./shape.ts";
import type { Survey } from "./survey.ts";

/** Reads a row's day, currency and money, or refuses the row by its number. */
export function cellReader(sheet: Sheet, seen: Survey, found: Collector) {
  const { shape, places } = sheet;
  const { currency: told, fallbackCurrency, decimal_mark: toldMark } = found.options;
  const days = memo((text) => readingsOf(text, seen.dateOrder));
  const sole = soleAmount(places);
  const heading = shape.header?.cells[places[sole ?? "credit"]?.[0] ?? -1] ?? "";
  const fileCurrency = currencyIn(heading) ?? shape.titleCurrency;
  const isCode = memo(isCurrency);
  const fitsFallback = memo(
    (unit) => !!fallbackCurrency && symbolOf(fallbackCurrency).toLowerCase() === unit.toLowerCase(),
  );

  function day(cells: string[], row: number): string {
    const text = cellOf(sheet, cells, "date");
    const [one, other] = days(dayPart(text));
    if (other)
      throw unclear(
        "date_order",
        `Row ${row}: ${quote(text)} could be ${one} or ${other}. Give \`date_order\`: dmy, mdy or ymd.`,
        row,
      );
    if (one) return one;
    const otherOrder = readingsOf(dayPart(text)).length > 0;
    if (otherOrder)
      throw unclear(
        "date_order",
        `Row ${row}: ${quote(text)} is not a date in the order ${seen.dateOrder}. Check \`date_order\`.`,
        row,
      );
    throw unclear(
      "columns",
      `Row ${row}: ${quote(text)} is not a date. Correct it, or give \`columns\` with another \`date\`.`,
      row,
    );
  }

  function currency(cells: string[], row: number): string {
    const written = (["amount", "credit", "debit"] as const).map(
      (field) => splitAmount(cellOf(sheet, cells, field))?.unit,
    );
    const unit = (written.find(Boolean) ?? "").replace("€", "EUR");
    const column = cellOf(sheet, cells, "currency").replace("€", "EUR");
    const named = isCode(unit) ? unit : column || fileCurrency;
    if (/^[A-Z]{3}$/i.test(unit) && !isCode(unit))
      throw unreadable(`Row ${row}: ${quote(unit)} is not a currency.`, row);
    if (!named && !told) {
      // The fallback is for a file that says nothing, and this one hints at something else.
      const symbol = unit || /\p{Sc}/u.exec(heading)?.[0];
      const rival = seen.currencies.find(({ code }) => code.toUpperCase() !== fallbackCurrency);
      const hint =
        symbol && !fitsFallback(symbol)
          ? `Amounts are in ${quote(symbol)}`
          : rival && `Column ${nameOf(shape, rival.at)} says ${rival.code}`;
      if (hint)
        throw unclear("currency", `${hint}, which does not settle the account's currency. Give \`currency\`.`, row);
    }
    return found.currency(named, row);
  }

  function markOf(figure: string, decimals: number, row: number): DecimalMark {
    const [one = ".", other] = marksOf(figure);
    const known = toldMark ?? (other ? seen.decimalMark : one);
    if (known || !/[.,]/.test(figure)) return known ?? ".";
    if (decimals === 0) return figure.includes(",") ? "." : ",";
    const detail = `Row ${row}: the mark in ${quote(figure)} could stand for thousands or for decimals. Give \`decimal_mark\`: "." or ",".`;
    throw unclear("decimal_mark", detail, row);
  }

  function signedAmount(cells: string[], field: Field, code: string, row: number): number | undefined {
    const text = moneyCell(sheet, cells, field);
    const written = splitAmount(text);
    const decimals = found.decimals(code);
    const size = written && minorUnits(written.figure, markOf(written.figure, decimals, row), decimals);
    if (size !== undefined) return written?.negative ? -size || 0 : size;
    // A balance moves no money, so one that cannot be read is only not checked.
    if (!text || field === "balance") return undefined;
    throw unclear(
      "columns",
      `Row ${row}: ${quote(text)} is not an amount in ${code}. Correct it, or give \`columns\` with another \`${field}\`.`,
      row,
    );
  }

  /** `undone` marks an amount that has the opposite sign to the rest of its column. */
  function money(cells: string[], code: string, row: number): { amount: number; undone: boolean } {
    const read = (field: Field) => signedAmount(cells, field, code, row) ?? 0;
    if (!sole) {
      const [credit, written] = [read("credit"), read("debit")];
      if (credit && written)
        throw unclear("columns", `Row ${row} has both a credit and a debit. Check \`columns\`.`, row);
      const debit = seen.debitsAreNegative ? -written : written;
      return { amount: credit - debit, undone: credit < 0 || debit < 0 };
    }
    const amount = read(sole);
    if (!places.direction?.length || amount === 0) return { amount, undone: false };
    const word = cellOf(sheet, cells, "direction");
    const direction = sheet.directionOf(word);
    if (direction === -1 || (direction === 1 && amount > 0))
      return { amount: direction * Math.abs(amount), undone: false };
    const detail = `Row ${row}: ${quote(word)} does not say whether ${quote(cellOf(sheet, cells, sole))} is money in or out. Give it in \`money_in\` or \`money_out\`, or give \`columns\` with another \`direction\`, or null if the signs are right.`;
    throw unclear(direction || !word ? "columns" : "money_out", detail, row);
  }

  const balance = (cells: string[], code: string, row: number) => signedAmount(cells, "balance", code, row);
  return { day, currency, money, balance };
}

import type { Field as Column, Columns, CsvPreview, StatementOptions } from "../../billing/bank/formats/types.ts";
import type { Fields, Typed } from "../../ui/forms/fields.tsx";
import { Table } from "../../ui/table.tsx";

// The fields with which a person says how a file is to be read.

const NONE = "none";
const WORDS_HINT = "Where amounts have no signs. Put commas between them.";

const COLUMNS: Partial<Record<Column, string>> = {
  date: "Date",
  amount: "Amount, in and out",
  credit: "Money in",
  debit: "Money out",
  direction: "In or out",
  text: "Description",
  reference: "Bank reference",
  payer: "Payer",
  payer_account: "Payer's account",
  status: "Booked or pending",
};

const columnsIn = ({ headings, sample }: CsvPreview) =>
  Array.from({ length: Math.max(...[headings ?? [], ...sample].map(({ length }) => length)) }, (_, at) =>
    [at + 1, headings?.[at]].filter(Boolean).join(": "),
  );

const choice = (label: string, options: [string, string][]): Fields[string] => ({
  label,
  optional: true,
  options: [["", "As found"], ...options],
});

export function readingFields(csv: CsvPreview | null): Fields {
  const common: Fields = {
    currency: { label: "Currency", optional: true, hint: "Where the file names none." },
    encoding: { label: "Encoding", optional: true, hint: "Where it is not UTF-8, such as windows-1252." },
  };
  if (!csv) return common;
  const options = columnsIn(csv).map((name, at): [string, string] => [String(at), `Column ${name}`]);
  return {
    ...Object.fromEntries(
      Object.entries(COLUMNS).map(([field, label]) => [field, choice(label, [...options, [NONE, "None"]])]),
    ),
    date_order: choice("Dates", [
      ["dmy", "Day first"],
      ["mdy", "Month first"],
      ["ymd", "Year first"],
    ]),
    decimal_mark: choice("Decimal mark", [
      [".", "Point: 1,234.50"],
      [",", "Comma: 1.234,50"],
    ]),
    money_in: { label: "Words for money in", optional: true, hint: WORDS_HINT },
    money_out: { label: "Words for money out", optional: true, hint: WORDS_HINT },
    ...common,
  };
}

/** The columns that were pointed at, over those that were found or remembered. */
export function chosenColumns(typed: Typed, found: Columns = {}): StatementOptions["columns"] {
  const chosen: Columns = Object.fromEntries(
    Object.keys(COLUMNS)
      .filter((field) => typed[field])
      .map((field) => [field, typed[field] === NONE ? null : Number(typed[field])]),
  );
  const places = Object.values(chosen);
  if (places.length === 0) return undefined;
  const replaced = chosen.amount != null ? ["credit", "debit"] : chosen.credit != null ? ["amount"] : [];
  const kept = Object.entries(found).filter(
    ([field, at]) =>
      !replaced.includes(field) && ![at].flat().some((place) => place !== null && places.includes(place)),
  );
  return { ...Object.fromEntries(kept), ...chosen };
}

export const FirstRows = ({ csv }: { csv: CsvPreview }) => (
  <Table
    rows={csv.sample}
    columns={Object.fromEntries(
      columnsIn(csv).map((name, at) => [`Column ${name}`, (cells: string[]) => <bdi>{cells[at]}</bdi>]),
    )}
  />
);

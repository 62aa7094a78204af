import Papa from "papaparse";
import { misuse } from "../failure.ts";

/** Each field, and the headings that mean it, the most exact first. Case, spaces and punctuation do not count. */
const HEADINGS = {
  external_ref: ["externalref", "ownerid", "landlordid", "id"],
  name: ["name", "landlord", "landlordname", "fullname"],
  email: ["email", "emailaddress"],
  plan: ["plan", "plancode"],
  paid_through: ["paidthrough", "paidthroughdate", "paiduntil"],
};
const SEPARATORS = [",", ";", "\t", "|"];

type Field = keyof typeof HEADINGS;

/** One landlord as given, before any check. `row` is the number that a spreadsheet shows. */
export type Row = { row: number; fault?: string } & Partial<Record<Field, string>>;

const simplify = (heading: string) => heading.toLowerCase().replace(/[^a-z\d]/g, "");

function columnsOf(cells: string[]): [Field, number][] {
  const given = cells.map(simplify);
  return Object.entries(HEADINGS).flatMap(([field, headings]) => {
    const heading = headings.find((candidate) => given.includes(candidate));
    return heading ? [[field as Field, given.indexOf(heading)]] : [];
  });
}

const isHeader = (cells: string[]) => columnsOf(cells).some(([field]) => field === "external_ref");

function decode(bytes: Uint8Array, encoding: string): string {
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw misuse(
      `The file is not ${encoding} text. Save it as "CSV UTF-8", or pass --encoding, such as windows-1252 or utf-16.`,
    );
  }
}

/** The separator is the one that gives the widest header, since a title above it would mislead a count. */
function parse(text: string) {
  const readings = SEPARATORS.map((delimiter) => {
    const { data, errors } = Papa.parse<string[]>(text.replace(/\r\n?/g, "\n"), { delimiter, newline: "\n" });
    const top = data.findIndex(isHeader);
    return { data, errors, top, columns: columnsOf(data[top] ?? []) };
  });
  return readings.reduce((best, reading) => (reading.columns.length > best.columns.length ? reading : best));
}

export function readCsv(bytes: Uint8Array, encoding: string): Row[] {
  const { data, errors, top, columns } = parse(decode(bytes, encoding));
  const header = data[top]?.map(simplify);
  if (!header) throw misuse("No row is a header. It needs the columns owner_id, name, plan and paid_through.");
  const [broken] = errors;
  if (broken) throw misuse(`Row ${(broken.row ?? 0) + 1} has a quote that is not closed where it should be.`);
  const twice = columns.find(([, at]) => header.lastIndexOf(header[at] ?? "") !== at);
  if (twice) throw misuse(`Two columns are headed ${twice[0]}. Remove one.`);

  const width = header.findLastIndex(Boolean) + 1;
  return data.flatMap((cells, i): Row[] => {
    if (i <= top || cells.every((cell) => !cell.trim()) || cells.map(simplify).join() === header.join()) return [];
    const fields = Object.fromEntries(columns.map(([field, at]) => [field, cells[at]?.trim() || undefined]));
    const overflows = cells.slice(width).some((cell) => cell.trim());
    const fault = overflows
      ? "It has more cells than the header. Put quotes around a value that holds the separator."
      : undefined;
    return [{ ...fields, row: i + 1, fault }];
  });
}

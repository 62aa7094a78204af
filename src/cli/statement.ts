import { DoorbellError } from "../sdk/client/index.ts";
import type { StatementFields, StatementReport } from "../sdk/contract/books/statements.ts";
import { formatMoney } from "../sdk/contract/money.ts";
import { type CommonOptions, findConnection } from "./connection.ts";
import { Failure, misuse } from "./failure.ts";
import { readInput } from "./files.ts";
import { note, show, table } from "./output.ts";

/** The largest file is stored, and matching has had its first turn, well within this. */
const PATIENCE = { timeoutMs: 180_000 };
const PROGRESS_MS = 2000;

interface Options extends CommonOptions, Pick<StatementFields, "currency" | "encoding"> {
  app?: string;
  dateOrder?: StatementFields["date_order"];
  decimalMark?: StatementFields["decimal_mark"];
  columns?: string;
  moneyIn?: string;
  moneyOut?: string;
  dryRun?: boolean;
}

function parseColumns(text: string | undefined): StatementFields["columns"] {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    throw misuse(`--columns must be JSON, such as '{"date":0,"amount":"Paid in"}'.`);
  }
}

/** The API asks for a field by its name, and here that is a flag. */
function asQuestion(error: unknown): never {
  const problem = error instanceof DoorbellError ? error.problem : null;
  if (!problem?.needs) throw error;
  const { headings, sample = [] } = (problem.csv ?? {}) as { headings?: string[]; sample?: string[][] };
  const rows = [headings ?? [], ...sample].filter((cells) => cells.length > 0);
  const numbers = Array.from({ length: Math.max(0, ...rows.map(({ length }) => length)) }, (_, at) => String(at));
  const shown =
    problem.needs === "columns" ? table([numbers, ...rows.map((cells) => cells.map((it) => it.slice(0, 24)))]) : [];
  const flag = `--${String(problem.needs).replace("_", "-")}`;
  throw new Failure([problem.detail, `Nothing was imported. Run it again with ${flag}.`, ...shown].join("\n"));
}

function describe(report: StatementReport): string[] {
  const { id, format, first_day, last_day, credits, totals, imported, duplicates, matched, reversals } = report;
  const sums = totals.map(({ credit_total, currency }) => formatMoney(credit_total, currency));
  const reading = [
    ...Object.entries(report.columns ?? {}).map(([field, columns]) => `${field} is read from ${columns.join(", ")}`),
    ...table(
      report.sample.map((it) => [
        it.received_on,
        formatMoney(it.amount, it.currency),
        it.payer ?? "",
        it.text.slice(0, 60),
      ]),
    ),
  ];
  return [
    `${format}, ${first_day ? `${first_day} to ${last_day}` : "with no lines"}`,
    ...(id ? [] : reading),
    ...table([
      ["Credits", [credits, ...sums].join(", ")],
      ["Imported before", String(duplicates)],
      ["Matched", String(matched)],
      ["Waiting for a person", String(imported - matched + reversals)],
    ]),
    ...report.skipped.map(
      ({ reason, count, first_rows }) => `Skipped, ${reason.replaceAll("_", " ")}: ${count}, from row ${first_rows[0]}`,
    ),
    ...report.warnings.map(({ detail }) => `Warning: ${detail}`),
    ...(id ? [] : ["This was a dry run. Nothing was changed."]),
  ];
}

export async function statement(path: string, options: Options) {
  const fields: StatementFields = {
    app_id: options.app,
    currency: options.currency,
    encoding: options.encoding,
    date_order: options.dateOrder,
    decimal_mark: options.decimalMark,
    columns: parseColumns(options.columns),
    money_in: options.moneyIn,
    money_out: options.moneyOut,
    dry_run: options.dryRun,
  };
  const file = new Blob([await readInput(path)]);
  const { statements } = findConnection(options).admin();
  let doing = "Reading and matching…";
  const ticker = setInterval(() => note(doing), PROGRESS_MS);
  try {
    const report = await statements.import({ file, ...fields }, PATIENCE).catch(asQuestion);
    while (report.id && report.pending > 0) {
      doing = `Matching: ${report.imported - report.pending} of ${report.imported} lines`;
      Object.assign(report, await statements.continue(report.id, PATIENCE));
    }
    const books = options.app ? `the sandbox app ${options.app}` : "the live apps. For a sandbox, pass --app";
    show(options, report, `Books: ${books}.`, ...describe(report));
  } finally {
    clearInterval(ticker);
  }
}

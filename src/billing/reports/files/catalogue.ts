import type * as z from "zod";
import { validate } from "../../../platform/http/problem.ts";
import {
  type AccountStatement,
  AgedDebtQuery,
  EXPORTS,
  JournalQuery,
  MRR_MOVEMENTS,
  type Report,
  ReportQuery,
} from "../../../sdk/contract/books/reports.ts";
import type { BillingCall } from "../../store/load.ts";
import { AGES, getAgedDebt } from "../aged-debt.ts";
import { getCash, getMrr, getTax, getTrials } from "../revenue.ts";
import { amounts, type Columns, csv, onePage, plain, texts } from "./csv.ts";
import { EXPORT_FILES, exportRows } from "./exports.ts";
import { journal } from "./journal.ts";

/** A download, which the API and the console both offer under its `path`. */
export interface ReportFile {
  path: string;
  summary: string;
  type: "text/csv" | "text/plain";
  query: z.ZodObject;
  send(call: BillingCall, query: unknown, url: string): Promise<Response>;
}

const file = <Query extends z.ZodObject>(
  about: { path: string; summary: string; query: Query; type?: ReportFile["type"] },
  send: (call: BillingCall, query: z.output<Query>, url: string) => Promise<Response>,
): ReportFile => ({
  type: "text/csv",
  ...about,
  send: (call, query, url) => send(call, validate(about.query.strict(), query) as z.output<Query>, url),
});

const byPeriod = <Row extends { currency: string; from: string; to: string }>(
  name: string,
  subject: string,
  get: (call: BillingCall, query: ReportQuery) => Promise<Report<Row>>,
  figures: Columns<NoInfer<Row>>,
) =>
  file(
    { path: `/reports/${name}.csv`, summary: `Get ${subject} as CSV`, query: ReportQuery },
    async (call, query, url) => {
      const { mode, data } = await get(call, query);
      const read = onePage(data);
      return csv(call, { url, name, mode }, read, { ...plain("currency", "from", "to"), ...figures });
    },
  );

/** Each page is worked out afresh, so they are few and large. */
const DEBTORS_A_PAGE = 25_000;

const agedDebt = file(
  {
    path: "/reports/aged-debt.csv",
    summary: "Get aged debt as CSV",
    query: AgedDebtQuery.omit({ limit: true, after: true }),
  },
  async (call, query, url) => {
    const first = await getAgedDebt(call, { ...query, limit: DEBTORS_A_PAGE });
    const { mode, on } = first;
    const read = async (after?: string) =>
      after ? getAgedDebt(call, { ...query, on, after, limit: DEBTORS_A_PAGE }) : first;
    return csv(call, { url, name: "aged-debt", mode }, read, {
      on: () => on,
      ...texts("name"),
      ...plain("currency"),
      ...amounts(...AGES),
      ...texts("external_ref"),
      ...plain("customer_id"),
    });
  },
);

export const REPORT_FILES: ReportFile[] = [
  byPeriod("mrr", "MRR and its movements", getMrr, {
    ...amounts("opening", ...MRR_MOVEMENTS, "closing"),
    ...plain("customers"),
  }),
  byPeriod(
    "trials",
    "trial conversion",
    getTrials,
    plain("trials", "converted", "lost", "undecided", "conversion_percent"),
  ),
  byPeriod("cash", "cash collected", getCash, amounts("received", "reversed", "refunded", "collected")),
  byPeriod("tax", "tax by rate", getTax, {
    ...plain("category", "tax_percent"),
    ...amounts("invoiced_net", "invoiced_tax", "credited_net", "credited_tax", "net", "tax"),
  }),
  agedDebt,
  file(
    {
      path: "/reports/journal",
      summary: "Get the books as an hledger journal",
      query: JournalQuery,
      type: "text/plain",
    },
    journal,
  ),
  ...EXPORTS.map((name) => {
    const { query, holds } = EXPORT_FILES[name];
    return file(
      { path: `/exports/${name}.csv`, summary: `Export ${holds.replace("E", "e")}`, query },
      (call, query, url) => exportRows(call, name, query, url),
    );
  }),
];

/** The opening balance is a row too, so that `amount` adds up to the closing one. */
export function statementCsv(call: BillingCall, { mode, from, data, totals }: AccountStatement, url: string) {
  const openings = totals.map(({ currency, opening }) => ({
    dated: from,
    kind: "opening_balance",
    reference: "",
    currency,
    amount: opening,
    balance: opening,
  }));
  const read = onePage([...openings, ...data]);
  return csv(call, { url, name: "statement", mode }, read, {
    ...plain("dated", "kind"),
    ...texts("reference"),
    ...plain("currency"),
    ...amounts("amount", "balance"),
  });
}

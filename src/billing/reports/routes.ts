import { adminKey, appKey } from "../../identity/guards.ts";
import { routesBehind } from "../../platform/http/route.ts";
import {
  AccountStatement,
  AgedDebt,
  AgedDebtQuery,
  CashReport,
  DateRange,
  MrrReport,
  ReportQuery,
  TaxReport,
  TrialReport,
} from "../../sdk/contract/books/reports.ts";
import type { BillingDeps } from "../deps.ts";
import { getAgedDebt } from "./aged-debt.ts";
import { REPORT_FILES, type ReportFile, statementCsv } from "./files/catalogue.ts";
import { getCash, getMrr, getTax, getTrials } from "./revenue.ts";
import { getStatement } from "./statement.ts";

const admin = routesBehind(adminKey<BillingDeps>(), "Reports");
const app = routesBehind(appKey<BillingDeps>(), "Reports");

const report = { method: "get", refusals: { 404: "`app_not_found`", 503: "`reports_not_ready`" } } as const;
const byPeriod = {
  ...report,
  query: ReportQuery,
  description: "By default it ends today, and covers twelve calendar months.",
} as const;
const statement = {
  method: "get",
  summary: "Get a customer's statement of account",
  description: "By default it runs from their first day to their today.",
  query: DateRange,
  response: AccountStatement,
} as const;

export const fileRoute = ({ path, summary, type, query, send }: ReportFile) =>
  admin({ ...report, path: `/v1${path}`, summary, query, response: type }, (call, { query, incoming }) =>
    send(call, query, incoming.c.req.url),
  );

export const reportRoutes = [
  admin(
    { ...byPeriod, path: "/v1/reports/mrr", summary: "Get MRR and its movements", response: MrrReport },
    (call, { query }) => getMrr(call, query),
  ),
  admin(
    { ...byPeriod, path: "/v1/reports/trials", summary: "Get trial conversion", response: TrialReport },
    (call, { query }) => getTrials(call, query),
  ),
  admin(
    { ...byPeriod, path: "/v1/reports/cash", summary: "Get cash collected", response: CashReport },
    (call, { query }) => getCash(call, query),
  ),
  admin({ ...byPeriod, path: "/v1/reports/tax", summary: "Get tax by rate", response: TaxReport }, (call, { query }) =>
    getTax(call, query),
  ),
  admin(
    {
      ...report,
      path: "/v1/reports/aged-debt",
      summary: "Get aged debt as of a day",
      query: AgedDebtQuery,
      response: AgedDebt,
    },
    (call, { query }) => getAgedDebt(call, query),
  ),
  app({ ...statement, path: "/v1/customers/{external_ref}/statement" }, (call, { params, query }) =>
    getStatement(call, params, query),
  ),
  admin({ ...statement, path: "/v1/accounts/{id}/statement" }, (call, { params, query }) =>
    getStatement(call, params, query),
  ),
  admin(
    {
      ...statement,
      path: "/v1/accounts/{id}/statement.csv",
      summary: `${statement.summary} as CSV`,
      response: "text/csv",
    },
    async (call, { params, query, incoming }) =>
      statementCsv(call, await getStatement(call, params, query), incoming.c.req.url),
  ),
  ...REPORT_FILES.map(fileRoute),
];

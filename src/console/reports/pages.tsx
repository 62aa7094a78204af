import { EXPORT_FILES } from "../../billing/reports/files/exports.ts";
import { boundsOf } from "../../billing/reports/scope.ts";
import { validate } from "../../platform/http/problem.ts";
import { DateRange, EXPORTS, ScopeQuery } from "../../sdk/contract/books/reports.ts";
import { Button, Card, Named } from "../../ui/components.tsx";
import { humanize } from "../../ui/format.ts";
import { Table } from "../../ui/table.tsx";
import { adminPage, at } from "../auth.ts";
import { debtPages } from "./debts.tsx";
import { downloadPages } from "./downloads.ts";
import { linkTo, Range, type ReportTab, reportPage } from "./parts.tsx";
import { revenuePages } from "./revenue.tsx";

const FILES: ReportTab = {
  lead: "The rows of the books, for a spreadsheet or an accountant. With no dates, a file has them all.",
  controls: ({ from, to }) => <Range from={from} to={to} />,
};

const exportsPage = reportPage("exports", FILES, async (_call, query, { mode, app_id }) => {
  const { from, to } = validate(ScopeQuery.extend(DateRange.shape).strict(), query);
  boundsOf({ from, to });
  const dated = { mode, app_id, from, to };
  const files = [
    ...EXPORTS.map((name) => {
      const { holds, query } = EXPORT_FILES[name];
      const href = linkTo(at("exports", `${name}.csv`), "from" in query.shape ? dated : { mode, app_id });
      return { name: humanize(name.replace("-", " ").replace("mrr", "MRR")), holds, href, format: "CSV" };
    }),
    ...[
      { name: "Journal by day", holds: "Double entry, with each day's sums", detail: "days" },
      { name: "Journal in full", holds: "Double entry, with each movement and its customer", detail: "movements" },
    ].map(({ detail, ...about }) => ({
      ...about,
      href: linkTo(at("reports", "journal"), { ...dated, detail }),
      format: "hledger",
    })),
  ];
  return {
    body: (
      <Card>
        <Table
          rows={files}
          columns={{ File: ({ name, holds }) => <Named name={name}>{holds}</Named>, Format: ({ format }) => format }}
          actions={({ href }) => <Button href={href}>Download</Button>}
        />
      </Card>
    ),
  };
});

export const reportPages = [
  adminPage("/reports", (_call, { c }) => c.redirect(at("reports", "mrr") + new URL(c.req.url).search)),
  ...revenuePages,
  ...debtPages,
  exportsPage,
  ...downloadPages,
];

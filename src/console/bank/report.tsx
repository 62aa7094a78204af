import type { StatementReport } from "../../sdk/contract/books/statements.ts";
import { Facts, Money, Named, Notice } from "../../ui/components.tsx";
import { formatDate, formatNumber, humanize, plural } from "../../ui/format.ts";
import { Table } from "../../ui/table.tsx";

/** What a dry run found. */
export function Report({ report }: { report: StatementReport }) {
  const { first_day, last_day, imported, matched, reversals } = report;
  const columns = Object.entries(report.columns ?? {}).map(
    ([field, names]) => `${humanize(field)}: ${names.join(", ")}`,
  );
  const skipped = report.skipped.map(({ reason, count, first_rows }) => [
    `Skipped: ${reason.replaceAll("_", " ")}`,
    `${plural(count, "row")}: ${first_rows.join(", ")}${count > first_rows.length ? "…" : ""}`,
  ]);
  return (
    <>
      {report.warnings.map(({ detail }) => (
        <Notice tone="warn" title={<bdi>{detail}</bdi>} />
      ))}
      <Facts
        of={{
          Days: first_day && last_day && `${formatDate(first_day)} to ${formatDate(last_day)}`,
          Credits: [
            formatNumber(report.credits),
            report.totals.map((it) => [", ", <Money amount={it.credit_total} currency={it.currency} />]),
          ],
          "Imported before": formatNumber(report.duplicates),
          "Will be matched": formatNumber(matched),
          "Will wait for you": formatNumber(imported - matched + reversals),
          ...Object.fromEntries(skipped),
          Columns: columns.join("; "),
        }}
      />
      <Table
        rows={report.sample}
        figures={["Amount"]}
        columns={{
          "First lines": ({ payer, text }) => <Named name={payer ?? text}>{payer && <bdi>{text}</bdi>}</Named>,
          Day: ({ received_on }) => formatDate(received_on),
          Amount: (line) => <Money {...line} />,
        }}
      />
    </>
  );
}

import { and, between, inArray, sql } from "drizzle-orm";
import type { DbDeps } from "../../../platform/db/d1.ts";
import { invalidField } from "../../../platform/http/problem.ts";
import { MOVEMENT_SIGNS, type MovementKind } from "../../../sdk/contract/books/ledger.ts";
import type { JournalQuery, TaxCategory } from "../../../sdk/contract/books/reports.ts";
import { toMajor } from "../../../sdk/contract/money.ts";
import { sumOf } from "../../core/arithmetic.ts";
import type { BillingCall } from "../../store/load.ts";
import { allEntries, type Entry, partsOf, referenceOf } from "../entries.ts";
import { daySums } from "../schema.ts";
import { boundsOf, type Scope, scopeOf, within } from "../scope.ts";
import { catchUp } from "../summing.ts";
import type { TaxedPart } from "../taxed.ts";
import { download, MAX_PAGES, PAGE_ROWS } from "./pages.ts";

const KINDS = Object.keys(MOVEMENT_SIGNS) as MovementKind[];

/** The other side of each movement that changes a customer's balance and is no sale. */
export const OTHER_SIDE: Partial<
  Record<MovementKind, "assets:bank" | "expenses:bad-debts" | "equity:opening-balances">
> = {
  payment: "assets:bank",
  reversal: "assets:bank",
  refund: "assets:bank",
  refund_reversal: "assets:bank",
  write_off: "expenses:bad-debts",
  write_back: "expenses:bad-debts",
  payment_moved: "assets:bank",
  opening_debt: "equity:opening-balances",
  opening_debt_cancelled: "equity:opening-balances",
  opening_credit: "equity:opening-balances",
  opening_credit_reversal: "equity:opening-balances",
};

interface Transaction {
  dated: string;
  currency: string;
  kind: MovementKind;
  amount: number;
  parts: TaxedPart[];
  title: string;
}

/** Debits are positive. */
function postingsOf({ kind, amount, parts }: Transaction): [string, number][] {
  const { owed, credit } = MOVEMENT_SIGNS[kind];
  const postings: [string | undefined, number][] = [
    ["assets:receivable", amount * owed],
    ["liabilities:credit", -amount * credit],
    [OTHER_SIDE[kind], amount * (credit - owed)],
    ...[...Map.groupBy(parts, ({ category }) => category)].map(([category, own]): [string, number] => [
      `income:${category}`,
      -sumOf(own, ({ net }) => net),
    ]),
    ...parts.map(({ percent, tax }): [string, number] => [`liabilities:tax:${percent}%`, -tax]),
  ];
  return postings.filter((posting): posting is [string, number] => posting[0] !== undefined && posting[1] !== 0);
}

function write(transaction: Transaction): string {
  const { dated, title, currency } = transaction;
  const lines = postingsOf(transaction).map(
    ([account, amount]) => `    ${account.padEnd(24)}  ${toMajor(amount, currency).padStart(14)} ${currency}\n`,
  );
  return lines.length > 0 ? `\n${dated} ${title}\n${lines.join("")}` : "";
}

/** In hledger a semicolon starts a comment, whose tags can change a report, and a bar ends the payee. */
const harmless = (text: string) => text.replaceAll(/[;|\s\p{Cc}]+/gu, " ");

const inWords = (kind: MovementKind) => kind.replaceAll("_", " ");

/** The status mark and the code come first, so that a name which starts with `*` or `(` is taken for neither. */
function ofEntry(entry: Entry): Transaction {
  const { kind, customer, customer_id, bank_reference, invoice_number } = entry;
  const names = new Set([referenceOf(entry), invoice_number, bank_reference].filter(Boolean));
  const title = `* (${customer_id}) ${harmless(customer)} | ${inWords(kind)} ${harmless([...names].join(", "))}`;
  return { ...entry, parts: partsOf(entry), title };
}

const sumsIn = (scope: Scope, { from, to }: ReturnType<typeof boundsOf>) =>
  and(within(scope, daySums.app_id), inArray(daySums.topic, ["movements", "tax"]), between(daySums.dated, from, to));

async function dayTransactions(deps: DbDeps, scope: Scope, query: JournalQuery): Promise<Transaction[]> {
  const { dated, currency, topic, kind, tax_percent } = daySums;
  const totals = { amount: sql<number>`sum(amount)`, tax: sql<number>`sum(tax)`, count: sql<number>`sum(count)` };
  const rows = await deps.db
    .select({ dated, currency, topic, kind, percent: tax_percent, ...totals })
    .from(daySums)
    .where(sumsIn(scope, boundsOf(query)))
    .groupBy(dated, currency, topic, kind, tax_percent);
  const transactions = new Map<string, Transaction>();
  for (const { dated, currency, topic, percent, amount, tax, count, ...row } of rows) {
    const [kind, category] = row.kind.split(" ") as [MovementKind, TaxCategory];
    const key = `${dated} ${currency} ${String(KINDS.indexOf(kind)).padStart(2)}`;
    const title = `* ${inWords(kind)}`;
    const transaction = transactions.get(key) ?? { dated, currency, kind, amount: 0, parts: [], title };
    transactions.set(key, transaction);
    if (topic === "tax") transaction.parts.push({ category, percent, net: amount - tax, tax });
    else Object.assign(transaction, { amount, title: `${title}  ; count: ${count}` });
  }
  return [...transactions.keys()].sort().flatMap((key) => transactions.get(key) ?? []);
}

/** A journal that stopped short would still balance, so one that cannot be finished is never started. */
async function refuseIfTooLong(deps: DbDeps, scope: Scope, query: JournalQuery) {
  const [row] = await deps.db
    .select({ count: sql<number>`total(count) filter (where topic = 'movements')` })
    .from(daySums)
    .where(sumsIn(scope, boundsOf(query)));
  const most = MAX_PAGES * PAGE_ROWS;
  if ((row?.count ?? 0) > most) throw invalidField("detail", `A journal holds ${most} movements. Choose fewer days`);
}

/** The books as a double-entry journal in hledger's format. It carries nothing forward, so ranges can be joined. */
export async function journal(call: BillingCall, query: JournalQuery): Promise<Response> {
  const scope = await scopeOf(call, query);
  await catchUp(call);
  if (query.detail === "movements") await refuseIfTooLong(call, scope, query);
  const days = query.detail === "days" ? await dayTransactions(call, scope, query) : undefined;
  async function* chunks(): AsyncGenerator<string, void, void> {
    const { from = "the start", to = "the end" } = query;
    yield `; The ${scope.mode} books of ${scope.app_id ?? "every app"}, from ${from} to ${to}, dated in ${call.settings.TIME_ZONE}.\n`;
    // Else 1.000 KWD could be read as a thousand.
    yield "decimal-mark .\n";
    if (days) return yield days.map(write).join("");
    const read = allEntries(call, { ...query, mode: scope.mode });
    for (let after: string | null = ""; after !== null; ) {
      const page = await read(after || undefined);
      yield page.data.map((entry) => write(ofEntry(entry))).join("");
      after = page.next_cursor;
    }
  }
  return download(call.log, `books-${scope.mode}.journal`, "text/plain", chunks());
}

import { and, desc, inArray, isNotNull, lte, notInArray, sql } from "drizzle-orm";
import { listOf } from "../../platform/db/d1.ts";
import type { PagedWork } from "../../platform/errands.ts";
import { Problem } from "../../platform/http/problem.ts";
import { summarizeError } from "../../platform/log.ts";
import { type Probe, secondsSince } from "../../platform/monitoring/health.ts";
import { SECOND } from "../../platform/time.ts";
import { passTime, run } from "../core/advance.ts";
import type { BillingDeps } from "../deps.ts";
import { untilUncontested } from "./execute.ts";
import { loadAccounts } from "./load.ts";
import { save } from "./save.ts";
import { type CustomerRow, customers } from "./schema.ts";
import type { Revision } from "./statements.ts";
import { currentTerms, selectTerms } from "./terms.ts";

const ACCOUNTS_PER_BATCH = 100;
/** Cron's page. It takes 3 D1 calls, or about 600 if D1 refuses every account, and has 3 KB of logs for each. */
const ACCOUNTS_PER_PAGE = 50;

type Named = Pick<CustomerRow, "id" | "external_ref">;

/** D1 refused these very rows, or they cannot be read. Any other failure is D1's own, and nothing to do with them. */
const isOwnFault = (error: unknown) => error instanceof SyntaxError || /constraint failed/.test(summarizeError(error));

/**
 * Brings accounts up to date in one commit, and gives the ids of those that cannot be. One such account must not hold
 * up the rest: health reports it as overdue.
 */
async function advanceAll(deps: BillingDeps, accounts: Named[], dueOnly = true): Promise<string[]> {
  const ids = accounts.map(({ id }) => id);
  const fail = ({ id, external_ref }: Named, error: unknown) =>
    deps.log.error("account.advance_failed", { customer_id: id, external_ref, error });
  // The plus makes SQLite go by the ids, and not through everyone who is due.
  const stillDue = dueOnly ? sql`+${customers.due_at} <= ${deps.now()}` : undefined;
  const wanted = and(inArray(customers.id, listOf(ids)), stillDue);
  try {
    return await untilUncontested(async () => {
      const broken: string[] = [];
      const revisions: Revision[] = [];
      for (const { account, context } of await loadAccounts(deps, { customers: wanted })) {
        try {
          revisions.push({
            before: account,
            books: run(account, passTime, deps.now(), context).books,
            command: passTime,
          });
        } catch (error) {
          fail(account.customer, error);
          broken.push(account.customer.id);
        }
      }
      return revisions.length === 0 || (await save({ ...deps, actor: "schedule" }, revisions)) ? broken : undefined;
    });
  } catch (error) {
    if (!isOwnFault(error)) throw error;
    const half = Math.floor(ids.length / 2);
    if (half > 0)
      return [
        ...(await advanceAll(deps, accounts.slice(0, half), dueOnly)),
        ...(await advanceAll(deps, accounts.slice(half), dueOnly)),
      ];
    for (const account of accounts) fail(account, error);
    return ids;
  }
}

/** Runs the rules on accounts that are not due, because something outside their version has changed. */
export async function advanceNow(deps: BillingDeps, accounts: Named[]) {
  for (let i = 0; i < accounts.length; i += ACCOUNTS_PER_BATCH) {
    await advanceAll(deps, accounts.slice(i, i + ACCOUNTS_PER_BATCH), false);
  }
}

/**
 * Reads rows that name customers, first bringing any overdue account up to date. Most reads find none. A row is
 * `stale` where that failed.
 */
export async function readCurrent<Row>(
  deps: BillingDeps,
  read: () => Promise<Row[]>,
  customerOf: (row: Row) => Named & Pick<CustomerRow, "due_at">,
): Promise<(Row & { stale?: true })[]> {
  const rows = (await read()) as (Row & { stale?: true })[];
  const overdue = rows.map(customerOf).filter(({ due_at }) => due_at !== null && due_at <= deps.now());
  if (overdue.length === 0) return rows;
  const broken = await advanceAll(deps, [...new Map(overdue.map((customer) => [customer.id, customer])).values()]);
  return (await read()).map((row) => ({ ...row, stale: broken.includes(customerOf(row).id) || undefined }));
}

/** For a read whose answer would be wrong if it were old. */
export function current<Row extends { stale?: boolean }>(row: Row): Row {
  if (!row.stale) return row;
  throw new Problem(
    503,
    "account_stale",
    "This account cannot be brought up to date. The logs have the cause, as account.advance_failed.",
  );
}

/**
 * Cron's renewals, reminders and fines. An account that has been advanced is simply no longer due, so all that one page
 * hands the next is the ids of those that cannot be.
 */
export const advanceAccounts: PagedWork<BillingDeps, string[]> = {
  start: [],
  maxPages: 300,
  maxMs: 45 * SECOND,
  async page(deps, broken) {
    const page = await deps.db
      .select({ id: customers.id, external_ref: customers.external_ref })
      .from(customers)
      .where(and(lte(customers.due_at, deps.now()), notInArray(customers.id, listOf(broken))))
      // Accounts that fail stay the longest due, and many of them could take all of every run.
      .orderBy(broken.length > 0 ? desc(customers.due_at) : customers.due_at)
      .limit(ACCOUNTS_PER_PAGE);
    // Loading an account does this too, so that a changed setting is dated within a minute.
    if (page.length === 0) await currentTerms(deps, await selectTerms(deps));
    const failed = page.length > 0 ? await advanceAll(deps, page) : [];
    return page.length === ACCOUNTS_PER_PAGE ? [...broken, ...failed] : undefined;
  },
};

export const billingProbes: Probe<BillingDeps>[] = [
  {
    name: "overdue_account_age_seconds",
    severity: "degraded",
    remedy: "Renewals and reminders are late. Check that cron runs, and search the logs for account.advance_failed.",
    async measure(deps) {
      const due = deps.db.select({ at: customers.due_at }).from(customers).where(isNotNull(customers.due_at));
      return secondsSince(deps, (await due.orderBy(customers.due_at).limit(1).get())?.at);
    },
  },
];

import { and, desc, eq, inArray, like, ne, or, type SQL, sql } from "drizzle-orm";
import { apps } from "../../identity/schema.ts";
import type { DbDeps } from "../../platform/db/d1.ts";
import { found } from "../../platform/http/problem.ts";
import { timestamp } from "../../platform/time.ts";
import type { Position, PositionFacts } from "../../sdk/contract/accounts/position.ts";
import { describePosition } from "../../sdk/contract/accounts/position-words.ts";
import { cardProgress } from "../cards/cards.ts";
import { openBooks } from "../core/books.ts";
import { payments } from "../store/ledger-schema.ts";
import { type BillingCall, type CustomerKey, customerIs, loadAccounts } from "../store/load.ts";
import { current, readCurrent } from "../store/schedule.ts";
import { accountChanges, customers, slips } from "../store/schema.ts";
import { forecastOf, isCovered } from "./forecast.ts";

const SLIPS_LISTED = 3;

const selectSlips = ({ db }: DbDeps, where: SQL | undefined) =>
  db
    .select({
      id: slips.id,
      status: slips.status,
      amount: slips.amount,
      reason: slips.reason,
      created_at: slips.created_at,
      reviewed_at: slips.reviewed_at,
      received: sql<number | null>`iif(${payments.reversed_at} is null, ${payments.amount}, 0)`.as("received"),
    })
    .from(slips)
    .leftJoin(payments, eq(payments.id, slips.payment_id))
    .where(where);

function presentSlip({ reviewed_at: _, created_at, ...slip }: Awaited<ReturnType<typeof selectSlips>>[number]) {
  return { ...slip, created_at: timestamp(created_at) };
}

/** What the books do not hold. A test clock gives many things one time, so the audit trail says which came last. */
function readNews(deps: DbDeps, id: string) {
  const { db } = deps;
  const own = eq(slips.customer_id, id);
  const { events, customer_id, version } = accountChanges;
  return db.batch([
    selectSlips(deps, own).orderBy(desc(slips.seq)).limit(SLIPS_LISTED),
    selectSlips(deps, and(own, ne(slips.status, "pending")))
      .orderBy(desc(slips.reviewed_at), desc(slips.seq))
      .limit(1),
    db
      .select({ amount: sql<number>`total(${slips.amount})` })
      .from(slips)
      .where(and(own, eq(slips.status, "pending"))),
    db
      .select({ events })
      .from(accountChanges)
      .where(and(eq(customer_id, id), or(like(events, '%"slip.%'), like(events, '%"customer.payment_re%'))))
      .orderBy(desc(version))
      .limit(1),
    db
      .select({ enforcement: apps.enforcement })
      .from(apps)
      .where(inArray(apps.id, db.select({ id: customers.app_id }).from(customers).where(eq(customers.id, id)))),
  ]);
}

/** Where a customer stands. Every page, refusal and notice that tells them so is made from this. */
export async function getPosition(call: BillingCall, key: CustomerKey): Promise<Position> {
  const read = () => loadAccounts(call, { customers: customerIs(call, key) });
  const [loaded] = await readCurrent(call, read, ({ account }) => account.customer);
  const { account, context } = current(found(loaded, "customer"));
  const books = openBooks(account, context);
  const { customer } = books;
  // Nothing was due since the last commit, so only the time has moved.
  customer.as_of = Math.max(customer.as_of, customer.clock ?? call.now());

  const [[latest, [reviewed], [claim], [news], [app]], card] = await Promise.all([
    readNews(call, customer.id),
    customer.balance > 0 ? cardProgress(call, customer) : ("idle" as const),
  ]);
  const amount = claim?.amount ?? 0;
  const isLatestNews = reviewed && news?.events.includes(`slip.${reviewed.status}`);
  const debtStands = books.invoices.some(
    ({ status, created_at }) => status === "open" && created_at <= (reviewed?.reviewed_at ?? 0),
  );
  const facts: PositionFacts = {
    ...forecastOf(books),
    enforcement: app?.enforcement ?? "enforce",
    waiting: { slips: customer.slips_waiting, amount, covers: isCovered(books, amount) },
    slips: latest.map(presentSlip),
    review: isLatestNews && debtStands ? presentSlip(reviewed) : null,
    card,
  };
  return { ...facts, notice: describePosition(facts) };
}

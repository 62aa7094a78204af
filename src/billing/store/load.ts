import { and, type Column, eq, inArray, or, type SQL, sql } from "drizzle-orm";
import type { Call } from "../../identity/call.ts";
import { type AppRow, apps } from "../../identity/schema.ts";
import { type DbDeps, listOf } from "../../platform/db/d1.ts";
import { found } from "../../platform/http/problem.ts";
import { newId } from "../../platform/ids.ts";
import { savedCards } from "../cards/schema.ts";
import { hasKeyFor } from "../cards/settings.ts";
import { type Account, type Books, type Context, emptyAccount } from "../core/books.ts";
import { lateTermsOf } from "../core/in-force.ts";
import type { BillingDeps, BooksReader } from "../deps.ts";
import { unbilledUsage, usagePeriods } from "../usage/schema.ts";
import { creditNotes, invoices, movements, payments, refunds } from "./ledger-schema.ts";
import { customers, type PlanRow, plans, slips, subscriptions } from "./schema.ts";
import { currentTerms, type DatedTerms, selectTerms } from "./terms.ts";

/** What an operation that changes an account is handed. */
export type BillingCall = Call<BillingDeps> &
  BooksReader & {
    /** Given this, a command is shown to it and is not saved. */
    rehearse?(before: Books, after: Books): void;
  };

/** Names a customer: by id, or within the call's app by the app's own reference. */
export type CustomerKey = { id: string } | { external_ref: string };

export const visibleTo = ({ app }: BooksReader, table: { app_id: Column }) => app && eq(table.app_id, app.id);

export function customerIs(call: BooksReader, key: CustomerKey): SQL | undefined {
  if ("id" in key) return and(eq(customers.id, key.id), visibleTo(call, customers));
  return and(eq(customers.app_id, call.app?.id ?? ""), eq(customers.external_ref, key.external_ref));
}

/** For a list that is right however old the account is, and so need not bring it up to date. */
export const customerIdOf = async (call: BooksReader, key: CustomerKey) =>
  found(await call.db.select({ id: customers.id }).from(customers).where(customerIs(call, key)).get(), "customer").id;

type OwnedTable = typeof subscriptions | typeof invoices | typeof payments | typeof refunds | typeof slips;

export const ownerOf = (call: BooksReader, table: OwnedTable, id: string) =>
  and(sql`${customers.id} = (select customer_id from ${table} where ${eq(table.id, id)})`, visibleTo(call, customers));

/** Which accounts to load, and what a command needs beyond their working sets. */
export interface Selection {
  customers: SQL | undefined;
  plans?: string[];
  subscription?: string;
  invoice?: string;
  slip?: string | string[];
  /** The earliest day of money that the command can move. A correction can move any, and says `ever`. */
  since?: string;
}

export interface Loaded {
  account: Account;
  context: Context;
}

export const contextOf = (
  { settings, now }: BooksReader,
  app: AppRow,
  plans: PlanRow[],
  terms: DatedTerms,
): Context => ({
  ...terms,
  rules: settings,
  app,
  plans,
  newId: (prefix) => newId(prefix, now()),
});

/**
 * The ids of the invoices and payments that a command can change. Money is spent in the order that it reached the
 * bank, so earlier money stays where it is, and an old account loads as quickly as a new one.
 */
function workingSet({ customers: which, since = "9999", invoice = "" }: Selection) {
  const of = (table: typeof invoices | typeof payments) =>
    sql`from ${customers} cross join ${table} on customer_id = ${customers.id}`;
  if (since === "ever") {
    return {
      invoiceIds: sql`(select ${invoices.id} ${of(invoices)} where ${which})`,
      paymentIds: sql`(select ${payments.id} ${of(payments)} where ${which})`,
    };
  }
  // A day before the account's last commit in UTC is no later than that commit's day in any time zone.
  const recent = sql`select ${payments.id} ${of(payments)}
    where ${which} and received_on >= min(${since}, date(as_of / 1000 - 86400, 'unixepoch'))`;
  const touched = sql`select ${invoices.id} ${of(invoices)}
      where ${which} and ${invoices.status} = 'open'
    union all select ${invoices.id} from ${customers} cross join ${invoices}
      on period_id = (select period_id from ${subscriptions} where id = ${customers.subscription_id}) where ${which}
    union all select invoice_id from ${movements} where payment_id in (${recent})
    union all select ${invoice}`;
  const invoiceIds = sql`(with touched(id) as (${touched})
    select id from touched union all select id from ${invoices} where fine_for in touched)`;
  const paymentIds = sql`(${recent}
    union all select ${payments.id} ${of(payments)} where ${which} and unspent > 0
    union all select payment_id from ${movements} where invoice_id in ${invoiceIds})`;
  return { invoiceIds, paymentIds };
}

/** What is paid on some invoices, by payment, in the order that it first came. */
export const selectShares = ({ db }: DbDeps, invoiceIds: SQL) =>
  db
    .select({
      customer_id: movements.customer_id,
      payment_id: sql<string>`payment_id`,
      invoice_id: sql<string>`invoice_id`,
      amount: sql<number>`sum(iif(kind = 'allocation', amount, -amount))`,
      released_on: sql<string>`max(iif(kind = 'release', dated, ''))`,
    })
    .from(movements)
    .where(sql`invoice_id in ${invoiceIds} and +payment_id is not null`)
    .groupBy(movements.invoice_id, movements.payment_id)
    .orderBy(sql`min(seq)`);

function selectAccounts(deps: DbDeps, selection: Selection) {
  const { db } = deps;
  const { plans: asked = [], subscription = "", slip = "" } = selection;
  const chosen = (column: string) => sql`(select ${sql.raw(column)} from ${customers} where ${selection.customers})`;
  const latest = sql`${subscriptions.id} in ${chosen("subscription_id")}`;
  const codes = sql`(select plan from ${subscriptions} where ${latest}
    union select tree.value from ${subscriptions}, json_tree(json_array(json(add_ons), json(next), json(rate), json(last_change))) tree
      where ${latest} and tree.key in ('plan', 'code')
    union select * from ${listOf(asked)})`;
  const firstUnbilled = sql`(select min(day) from ${unbilledUsage} where customer_id = ${usagePeriods.customer_id})`;
  const { invoiceIds, paymentIds } = workingSet(selection);
  const forCorrections = selection.since === "ever" ? chosen("id") : sql`('')`;
  // A plus keeps SQLite from choosing an index for its order, and so walking the whole table.
  return db.batch([
    db.select().from(customers).where(selection.customers),
    db
      .select()
      .from(apps)
      .where(inArray(apps.id, chosen("app_id"))),
    db.select().from(plans).where(inArray(plans.code, codes)),
    selectTerms(deps),
    db
      .select()
      .from(subscriptions)
      .where(or(latest, eq(subscriptions.id, subscription))),
    db.select().from(invoices).where(inArray(invoices.id, invoiceIds)).orderBy(sql`+${invoices.seq}`),
    db
      .select()
      .from(creditNotes)
      .where(inArray(creditNotes.customer_id, forCorrections))
      .orderBy(sql`+${creditNotes.seq}`),
    db.select().from(payments).where(inArray(payments.id, paymentIds)).orderBy(sql`+${payments.seq}`),
    selectShares(deps, invoiceIds),
    db.select().from(refunds).where(inArray(refunds.customer_id, forCorrections)),
    db
      .select()
      .from(slips)
      .where(inArray(slips.id, listOf([slip].flat()))),
    db
      .select()
      .from(unbilledUsage)
      .where(inArray(unbilledUsage.customer_id, chosen("id"))),
    db
      .select()
      .from(usagePeriods)
      .where(sql`customer_id in ${chosen("id")} and (until is null or until >= ${firstUnbilled})`)
      .orderBy(sql`+${usagePeriods.seq}`),
    db
      .select({ customer_id: savedCards.customer_id })
      .from(savedCards)
      .where(inArray(savedCards.customer_id, chosen("id"))),
  ]);
}

/** Any number of accounts in one D1 call, which is also one snapshot. */
export async function loadAccounts(deps: BooksReader, selection: Selection): Promise<Loaded[]> {
  const [customerRows, appRows, planRows, termRows, ...owned] = await selectAccounts(deps, selection);
  const [subscriptionRows, invoiceRows, noteRows, paymentRows, shareRows, refundRows, slipRows, ...rest] = owned;
  const [usageRows, usagePeriodRows, cardRows] = rest;
  const terms = await currentTerms(deps, termRows);
  const earliest = lateTermsOf(terms.earlierTerms[0] ?? terms.terms);

  const accounts = new Map(customerRows.map((customer) => [customer.id, emptyAccount(customer)]));
  const accountOf = ({ customer_id }: { customer_id: string }) => accounts.get(customer_id);
  for (const row of subscriptionRows) accountOf(row)?.subscriptions.push(row);
  for (const row of invoiceRows) accountOf(row)?.invoices.push({ ...row, terms: row.terms ?? earliest });
  for (const row of noteRows) accountOf(row)?.creditNotes.push(row);
  for (const row of paymentRows) accountOf(row)?.payments.push(row);
  for (const row of shareRows) accountOf(row)?.shares.push(row);
  for (const row of refundRows) accountOf(row)?.refunds.push(row);
  for (const row of slipRows) accountOf(row)?.slips.push(row);
  for (const row of usageRows) accountOf(row)?.usage.push(row);
  for (const row of usagePeriodRows) accountOf(row)?.usagePeriods.push(row);

  const withCard = new Set(cardRows.map(({ customer_id }) => customer_id));

  return appRows.flatMap((app) => {
    const context = contextOf(deps, app, planRows, terms);
    const chargesCard = hasKeyFor(deps, app.sandbox);
    return [...accounts.values()]
      .filter(({ customer }) => customer.app_id === app.id)
      .map((account) => ({
        account,
        context: withCard.has(account.customer.id) ? { ...context, chargesCard } : context,
      }));
  });
}

import { and, eq, type SQLWrapper, sql } from "drizzle-orm";
import { paging, parseCursor, toPage } from "../platform/db/paging.ts";
import type { CustomerQuery } from "../sdk/contract/accounts/customers.ts";
import { isLatest, presentCustomer, selectCustomers, withSubscription } from "./customers.ts";
import { customersNamedBy } from "./mentions.ts";
import { pageIn } from "./store/lists.ts";
import type { BillingCall } from "./store/load.ts";
import { inMode } from "./store/mode.ts";
import { readCurrent } from "./store/schedule.ts";
import { customers, searchTerms, subscriptions } from "./store/schema.ts";
import { matching } from "./store/search.ts";

export async function listCustomers(call: BillingCall, query: CustomerQuery) {
  const { after, status } = query;
  const appId = call.app?.id ?? query.app_id;
  const filters = (owner: SQLWrapper, statusColumn: SQLWrapper) =>
    and(
      appId ? sql`${owner} = ${appId}` : inMode(owner, query.mode ?? call.mode),
      status && sql`${statusColumn} = ${status}`,
    );

  function list() {
    const { where, orderBy, limit } = paging(customers.seq, query);
    const wanted = and(where, filters(customers.app_id, customers.status));
    return selectCustomers(call)
      .where(pageIn(customers, wanted, orderBy, limit))
      .orderBy(orderBy);
  }

  /** First those whom the text names exactly, whose cursors are negative, and then those with a term that it starts. */
  async function search(text: string) {
    // The plus keeps SQLite on the search's own indexes.
    const wanted = filters(sql`+${customers.app_id}`, sql`+${customers.status}`);
    const isNamed = sql`${customers.seq} in ${await customersNamedBy(call, text, appId)}`;
    const isPastNamed = after !== undefined && !after.startsWith("-");
    const cursor = after ? parseCursor(after.replace(/^-/, "")) : 0;
    const { where, orderBy } = matching(text, appId, isPastNamed ? cursor : undefined);
    const [named, others] = await Promise.all([
      isPastNamed
        ? []
        : selectCustomers(call)
            .where(and(isNamed, wanted, sql`${customers.seq} > ${cursor}`))
            .orderBy(customers.seq),
      call.db
        .select({ seq: searchTerms.seq, ...withSubscription })
        .from(searchTerms)
        .innerJoin(customers, eq(customers.id, searchTerms.customer_id))
        .leftJoin(subscriptions, isLatest)
        .where(and(where, wanted, sql`not ${isNamed}`))
        .orderBy(...orderBy)
        .limit(query.limit + 1),
    ]);
    return [...named.map((row) => ({ ...row, seq: -row.seq })), ...others].slice(0, query.limit + 1);
  }

  const rows = await readCurrent(
    call,
    () => (query.search ? search(query.search) : list()),
    ({ customer }) => customer,
  );
  return toPage(rows, query, presentCustomer);
}

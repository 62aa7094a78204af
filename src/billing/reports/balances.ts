import { and, eq, lte, sql } from "drizzle-orm";
import { paging, toPage } from "../../platform/db/paging.ts";
import { timestamp } from "../../platform/time.ts";
import {
  type Balance,
  type BalanceQuery,
  MOVEMENT_SIGNS,
  type Movement,
  type MovementKind,
} from "../../sdk/contract/books/ledger.ts";
import type { PageQuery } from "../../sdk/contract/common.ts";
import { sumOf } from "../core/arithmetic.ts";
import { dateAt } from "../core/calendar.ts";
import { getCustomer } from "../customers.ts";
import { movements } from "../store/ledger-schema.ts";
import type { BillingCall, CustomerKey } from "../store/load.ts";
import { current } from "../store/schedule.ts";

/** Whether a movement adds to what a customer owes on the whole, takes from it, or does neither. */
export const signOf = (kind: MovementKind) => MOVEMENT_SIGNS[kind].owed - MOVEMENT_SIGNS[kind].credit;

/** Credit is spent as soon as anything is owed, so a customer has a balance or credit, and never both. */
export async function getBalance(call: BillingCall, key: CustomerKey, query: BalanceQuery): Promise<Balance> {
  const { id, currency, clock } = current(await getCustomer(call, key));
  const { on = dateAt(clock ? Date.parse(clock) : call.now(), call.settings.TIME_ZONE) } = query;
  const rows = await call.db
    .select({ currency: movements.currency, kind: movements.kind, amount: sql<number>`sum(${movements.amount})` })
    .from(movements)
    .where(and(eq(movements.customer_id, id), lte(movements.dated, on)))
    .groupBy(movements.currency, movements.kind);
  const balances = [...Map.groupBy(rows, (row) => row.currency)].map(([currency, kinds]) => {
    const net = sumOf(kinds, ({ kind, amount }) => amount * signOf(kind));
    return { on, currency, balance: Math.max(net, 0), credit: Math.max(0 - net, 0) };
  });
  // On that day the customer may have had money in another currency, which has been reversed since.
  const held = balances.filter(({ balance, credit }) => balance + credit > 0);
  return held.find((balance) => balance.currency === currency) ?? held[0] ?? { on, currency, balance: 0, credit: 0 };
}

export async function listMovements(call: BillingCall, key: CustomerKey, query: PageQuery) {
  const { id } = await getCustomer(call, key);
  const { where, orderBy, limit } = paging(movements.seq, query);
  const rows = await call.db
    .select()
    .from(movements)
    .where(and(eq(movements.customer_id, id), where))
    .orderBy(orderBy)
    .limit(limit);
  return toPage(
    rows,
    query,
    ({ seq: _seq, app_id: _app, customer_id: _customer, ...row }): Movement => ({
      ...row,
      created_at: timestamp(row.created_at),
    }),
  );
}

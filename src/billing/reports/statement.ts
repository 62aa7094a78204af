import { and, eq, lt, sql } from "drizzle-orm";
import { invalidField } from "../../platform/http/problem.ts";
import { MOVEMENT_SIGNS, type MovementKind } from "../../sdk/contract/books/ledger.ts";
import type { AccountStatement, DateRange } from "../../sdk/contract/books/reports.ts";
import { dateAt, earliest } from "../core/calendar.ts";
import { getCustomer } from "../customers.ts";
import { movements } from "../store/ledger-schema.ts";
import type { BillingCall, CustomerKey } from "../store/load.ts";
import { modeOf } from "../store/mode.ts";
import { current } from "../store/schedule.ts";
import { signOf } from "./balances.ts";
import { movementEntries, referenceOf } from "./entries.ts";
import { PAGE_ROWS } from "./files/pages.ts";
import { boundsOf } from "./scope.ts";

/** Money that goes on or off an invoice changes nothing between the seller and the customer. */
const KINDS = (Object.keys(MOVEMENT_SIGNS) as MovementKind[]).filter((kind) => signOf(kind) !== 0);

/** A customer's statement of account. By default it runs from their first day to their today. */
export async function getStatement(call: BillingCall, key: CustomerKey, range: DateRange): Promise<AccountStatement> {
  const { id: customer_id, external_ref, name, currency, clock, created_at } = current(await getCustomer(call, key));
  const dayOf = (time: string | null) => dateAt(time ? Date.parse(time) : call.now(), call.settings.TIME_ZONE);
  const bounds = boundsOf({ from: range.from, to: range.to ?? dayOf(clock) });
  const [mode, page, before] = await Promise.all([
    modeOf(call, { customer_id }),
    movementEntries(call, { customer_id, ...bounds }, KINDS)(),
    call.db
      .select({ currency: movements.currency, kind: movements.kind, amount: sql<number>`sum(amount)` })
      .from(movements)
      .where(and(eq(movements.customer_id, customer_id), lt(movements.dated, bounds.from)))
      .groupBy(movements.currency, movements.kind),
  ]);
  if (page.next_cursor) throw invalidField("from", `A statement has fewer than ${PAGE_ROWS} lines. Choose fewer days`);

  const balances = new Map(currency ? [[currency, 0]] : []);
  function add({ currency, kind, amount }: (typeof before)[number]) {
    const change = amount * signOf(kind);
    const balance = (balances.get(currency) ?? 0) + change;
    balances.set(currency, balance);
    return { amount: change, balance };
  }
  for (const sum of before) add(sum);
  const openings = new Map(balances);
  const data = page.data.map((entry) => {
    const { kind, dated, currency, invoice_id, credit_note_id, payment_id, refund_id } = entry;
    const ids = { invoice_id, credit_note_id, payment_id, refund_id };
    return { kind, dated, currency, reference: referenceOf(entry), ...add(entry), ...ids };
  });
  const totals = [...balances].map(([currency, closing]) => ({
    currency,
    opening: openings.get(currency) ?? 0,
    closing,
  }));
  const from = range.from ?? earliest(dayOf(created_at), data[0]?.dated ?? bounds.to);
  return { mode, customer_id, external_ref, name, from, to: bounds.to, data, totals };
}

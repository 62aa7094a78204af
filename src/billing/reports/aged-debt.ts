import { type SQL, sql } from "drizzle-orm";
import { batchByName } from "../../platform/db/d1.ts";
import { parseCursor } from "../../platform/db/paging.ts";
import { MOVEMENT_SIGNS, type MovementKind } from "../../sdk/contract/books/ledger.ts";
import type { AgedDebt, AgedDebtQuery } from "../../sdk/contract/books/reports.ts";
import { sumOf } from "../core/arithmetic.ts";
import { addDays } from "../core/calendar.ts";
import type { BooksReader } from "../deps.ts";
import { customers } from "../store/schema.ts";
import { spansOn } from "./debt-spans.ts";
import { daySums } from "./schema.ts";
import { scopeOf, todayIn, within } from "./scope.ts";
import { catchUp } from "./summing.ts";

type Debtor = AgedDebt["data"][number];

export const AGES = ["not_due", "days_1_to_30", "days_31_to_60", "days_61_to_90", "over_90_days", "total"] as const;

const agesOf = (row?: Debtor) =>
  Object.fromEntries(AGES.map((age) => [age, row?.[age] ?? 0])) as Pick<Debtor, (typeof AGES)[number]>;

function ageColumns(on: string): SQL {
  const late = (least: number, most: number) => sql`due_on between ${addDays(on, -most)} and ${addDays(on, -least)}`;
  const owed = (due: SQL) => sql`coalesce(sum(balance) filter (where ${due}), 0)`;
  return sql`${owed(sql`due_on >= ${on}`)} as not_due, ${owed(late(1, 30))} as days_1_to_30,
    ${owed(late(31, 60))} as days_31_to_60, ${owed(late(61, 90))} as days_61_to_90,
    ${owed(sql`due_on < ${addDays(on, -90)}`)} as over_90_days, sum(balance) as total`;
}

/** What was owed at the end of a day, by how far past its due date it was. */
export async function getAgedDebt(call: BooksReader, query: AgedDebtQuery): Promise<AgedDebt> {
  const scope = await scopeOf(call, query);
  const { on = await todayIn(call, scope), limit, after = "0" } = query;
  const skipped = parseCursor(after);
  await catchUp(call);
  const { debts, moved } = await batchByName<{
    debts: Debtor & { customers: number | null };
    moved: { currency: string; kind: MovementKind; amount: number };
  }>(call.db, {
    // The page of debtors and each currency's totals, from one reading of the spans. Only totals count `customers`.
    debts: [
      sql`with owed as materialized (
          select customer_seq, currency, ${ageColumns(on)} ${spansOn(scope, on)} group by customer_seq, currency),
        page as (select * from owed order by currency, total desc, customer_seq limit ${limit + 1} offset ${skipped})
        select id as customer_id, external_ref, name, page.currency as currency, ${sql.raw(AGES.join())}, null as customers, seq
        from page cross join ${customers} on seq = customer_seq
        union all
        select null, null, null, currency, ${sql.raw(AGES.map((age) => `sum(${age})`).join())}, count(*), null
        from owed group by currency
        order by currency, total desc, seq`,
    ],
    moved: [
      sql`select currency, kind, sum(amount) as amount from ${daySums}
        where ${within(scope, daySums.app_id)} and topic = 'movements' and dated <= ${on} group by currency, kind`,
    ],
  });
  const totals = [...Map.groupBy(moved, ({ currency }) => currency)].map(([currency, kinds]) => {
    const owed = debts.find((row) => row.currency === currency && row.customers !== null);
    const credit = sumOf(kinds, ({ kind, amount }) => amount * MOVEMENT_SIGNS[kind].credit);
    return { currency, ...agesOf(owed), customers: owed?.customers ?? 0, credit };
  });
  const debtors = debts.filter(({ customers }) => customers === null);
  const data = debtors.slice(0, limit).map((row) => {
    const { customer_id, external_ref, name, currency } = row;
    return { customer_id, external_ref, name, currency, ...agesOf(row) };
  });
  return { ...scope, on, totals, data, next_cursor: debtors.length > limit ? String(skipped + limit) : null };
}

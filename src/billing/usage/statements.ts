import { type SQL, sql } from "drizzle-orm";
import { jsonChunks, listOf } from "../../platform/db/d1.ts";
import { type Account, type Books, latestSubscription } from "../core/books.ts";
import { dateAt, startOf } from "../core/calendar.ts";
import type { BooksReader } from "../deps.ts";
import { customers } from "../store/schema.ts";
import { unbilledUsage } from "./schema.ts";

/**
 * No renewal will come for the usage of a customer who has cancelled, so they fall due at the day's end. Both the commit
 * that records and the one that saves the account say so, and so it holds whichever comes last.
 */
export function wakeForLateUsage({ now, settings }: BooksReader, customerIds: string[]): SQL {
  const dayEnd = startOf(dateAt(now(), settings.TIME_ZONE), settings.TIME_ZONE, 1);
  return sql`update ${customers} set due_at = min(coalesce(due_at, ${dayEnd}), ${dayEnd})
    where id in ${listOf(customerIds)} and +status = 'canceled' and clock is null
      and exists (select 1 from ${unbilledUsage} where customer_id = ${customers.id})`;
}

/** For the commit that saves these accounts: takes off what their invoices have billed. */
export function usageStatements(deps: BooksReader, revisions: { before: Account; books: Books }[]): SQL[] {
  const taken = revisions.flatMap(({ before, books }) => {
    const left = new Set(books.usage.map(({ meter, day }) => `${meter} ${day}`));
    return before.usage.filter(({ meter, day }) => !left.has(`${meter} ${day}`));
  });
  const ended = revisions
    .filter(({ books }) => books.usagePeriods.length > 0 && latestSubscription(books)?.canceled_at)
    .map(({ books }) => books.customer.id);
  return [
    ...jsonChunks(taken).flatMap((chunk) => [
      sql`insert into ${unbilledUsage} (customer_id, meter, day, sum, peak, records)
        select value->>'customer_id', value->>'meter', value->>'day', value->>'sum', 0, value->>'records'
        from json_each(${chunk}) where true
        on conflict do update set sum = sum - excluded.sum, records = records - excluded.records`,
      sql`delete from ${unbilledUsage}
        where customer_id in (select value->>'customer_id' from json_each(${chunk})) and records = 0`,
    ]),
    ...(ended.length > 0 ? [wakeForLateUsage(deps, ended)] : []),
  ];
}

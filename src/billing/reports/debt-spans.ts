import { type SQL, sql } from "drizzle-orm";
import { MOVEMENT_SIGNS } from "../../sdk/contract/books/ledger.ts";
import { addDays } from "../core/calendar.ts";
import { invoices, movements } from "../store/ledger-schema.ts";
import { customers } from "../store/schema.ts";
import { debtSpans } from "./schema.ts";
import { type Scope, within } from "./scope.ts";

const REACHES = [4, 16, 64, 256, 1024];
/** The reach of a span that is longer than them all, or has not ended. */
const ANY_REACH = 0;

/** What a movement adds to what its invoice is owed. */
const owed = sql.raw(
  `amount * case kind ${Object.entries(MOVEMENT_SIGNS)
    .map(([kind, { owed }]) => `when '${kind}' then ${owed}`)
    .join(" ")} end`,
);
const reach = sql.raw(
  `case ${REACHES.map((days) => `when julianday(until) - julianday(since) <= ${days} then ${days}`).join(" ")} else ${ANY_REACH} end`,
);

/** Works out afresh the spans of each invoice that a movement after `start`, and up to `stop`, has touched. */
export function respan(start: number, stop: number): SQL[] {
  const touched = sql`(select invoice_id from ${movements} not indexed where seq > ${start} and seq <= ${stop})`;
  // A span that has not ended runs until 'open', which sorts after every date.
  return [
    sql`delete from ${debtSpans} where invoice_seq in (select seq from ${invoices} where id in ${touched})`,
    sql`insert into ${debtSpans} (invoice_seq, since, until, reach, app_id, customer_seq, currency, due_on, balance)
      select invoice.seq, since, until, ${reach}, invoice.app_id, owner.seq, invoice.currency, due_on, spans.balance
      from (
        select invoice_id, dated as since, lead(dated, 1, 'open') over days as until, sum(sum(${owed})) over days as balance
        from ${movements} where invoice_id in ${touched} and +seq <= ${stop} group by invoice_id, dated
        window days as (partition by invoice_id order by dated)
      ) spans
      cross join ${invoices} invoice on invoice.id = spans.invoice_id
      cross join ${customers} owner on owner.id = invoice.customer_id
      where spans.balance <> 0`,
  ];
}

/** The `from` and `where` that give one span for each invoice that was owed at the end of `day`. */
export function spansOn(scope: Scope, day: string): SQL {
  const earliestStarts = Object.fromEntries([[ANY_REACH, ""], ...REACHES.map((days) => [days, addDays(day, -days)])]);
  return sql`from json_each(${JSON.stringify(earliestStarts)}) cross join ${debtSpans}
    where ${within(scope, debtSpans.app_id)} and reach = cast(json_each.key as integer)
      and since between json_each.value and ${day} and until > ${day}`;
}

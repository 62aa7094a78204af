import { sql } from "drizzle-orm";
import type { AppCall } from "../../identity/call.ts";
import { batch, type DbDeps, listOf } from "../../platform/db/d1.ts";
import { found, invalidRequest } from "../../platform/http/problem.ts";
import { DAY, MINUTE, timestamp } from "../../platform/time.ts";
import { MAX_AMOUNT } from "../../sdk/contract/money.ts";
import type { NewUsage, UsageRecorded } from "../../sdk/contract/pricing/usage.ts";
import { dateAt } from "../core/calendar.ts";
import { capsOf, gaugeOf, openUsagePeriod } from "../core/pricing/metering.ts";
import type { BillingDeps } from "../deps.ts";
import { advanceNow, current, readCurrent } from "../store/schedule.ts";
import type { CustomerRow, PlanRow } from "../store/schema.ts";
import { type DayOfUsage, type UsagePeriodRow, unbilledUsage, usageRecords } from "./schema.ts";
import { wakeForLateUsage } from "./statements.ts";

/** A sender's clock can be a little ahead of ours. */
const CLOCK_SKEW_MS = 5 * MINUTE;
/** A record with no time, which comes this soon after a subscription has ended, is taken to be late. */
const LATE_AFTER_END_MS = 7 * DAY;
/** Longer than any sender's retries, and than a quarter, within which a record can be withdrawn. */
const KEEP_IDS_MS = 100 * DAY;
const PRUNE_ROWS = 10_000;
const PRUNE_PASSES = 20;

type Submitted = NewUsage & { external_ref: string };

interface Metered extends Pick<CustomerRow, "id" | "external_ref" | "due_at" | "clock"> {
  canceled_at: number | null;
  meters: PlanRow["meters"];
  usagePeriods: Pick<UsagePeriodRow, "from" | "until" | "allowances" | "gauges">[];
}

// Written out, since building it would cost more than running it.
const METERED = `select json_object(
    'id', c.id, 'external_ref', c.external_ref, 'due_at', c.due_at, 'clock', c.clock, 'canceled_at', s.canceled_at,
    'meters', json(coalesce(p.meters, '[]')),
    'usagePeriods', json((
      select json_group_array(
        json_object('from', "from", 'until', until, 'allowances', allowances, 'gauges', json(gauges)) order by seq)
      from usage_periods where customer_id = c.id and (until is null or until >= ?))))
  from customers c left join subscriptions s on s.id = c.subscription_id left join plans p on p.code = c.plan
  where c.app_id = ? and c.external_ref in (select value from json_each(?))`;

/** The customers that the records name, with the usage periods that they can lie in. */
async function readMetered({ db, app }: AppCall<BillingDeps>, records: Submitted[]): Promise<Metered[]> {
  const refs = JSON.stringify(records.map(({ external_ref }) => external_ref));
  // A day before in UTC is no later than the same moment's day in any time zone.
  const since = timestamp(Math.min(...records.map(({ at }) => (at ? Date.parse(at) - DAY : Date.UTC(9999)))));
  const rows = await db.$client.prepare(METERED).bind(since, app.id, refs).raw<[string]>();
  return rows.map(([text]) => JSON.parse(text));
}

/** Brings accounts up to date first: those that are overdue, and those whose plan has been given a meter. */
async function readCustomers(call: AppCall<BillingDeps>, records: Submitted[]) {
  const read = async () =>
    (
      await readCurrent(
        call,
        () => readMetered(call, records),
        (row) => row,
      )
    ).map(current);
  const rows = await read();
  const behind = rows.filter((row) => row.meters.some(({ code }) => !gaugeOf(openUsagePeriod(row), code)));
  if (behind.length === 0) return rows;
  await advanceNow(call, behind);
  return read();
}

/** The row to store, or the field that is wrong. */
function check(customer: Metered | undefined, record: Submitted, realNow: number, dayAt: (time: number) => string) {
  if (!customer) return { field: "external_ref", message: "There is no such customer" };
  const { id, meter, quantity } = record;
  const now = customer.clock ?? realNow;
  const time = record.at ? Date.parse(record.at) : now;
  if (time > now + CLOCK_SKEW_MS) return { field: "at", message: `Must not be after ${timestamp(now)}` };
  if (time > (customer.canceled_at ?? Infinity) + LATE_AFTER_END_MS) {
    return {
      field: "at",
      message: `Must say when it was used: the subscription ended at ${timestamp(customer.canceled_at)}`,
    };
  }
  const day = dayAt(Math.min(time, now));
  const period = customer.usagePeriods.find(({ from, until }) => from <= day && (until === null || day < until));
  const gauge = gaugeOf(period, meter);
  if (!gauge) {
    const others = period?.gauges.map(({ code }) => code).join(", ") || "none";
    return { field: "meter", message: `This customer's plan has no such meter on ${day}. It has: ${others}` };
  }
  if (quantity * gauge.unit_amount > MAX_AMOUNT)
    return { field: "quantity", message: "Would cost too much to invoice" };
  return { customer_id: customer.id, meter, id, day, quantity };
}

/** The calendar is slow, and the records of a batch mostly share their minute. */
function daysBy(timeZone: string) {
  const known = new Map<number, string>();
  return (time: number) => {
    const minute = Math.floor(time / MINUTE);
    if (!known.has(minute)) known.set(minute, dateAt(time, timeZone));
    return known.get(minute) as string;
  };
}

const unbilledOf = (customers: Metered[]) =>
  sql`select * from ${unbilledUsage} where customer_id in ${listOf(customers.map(({ id }) => id))}`;

function hasReachedCap(customer: Metered, unbilled: DayOfUsage[]): boolean {
  const period = openUsagePeriod(customer);
  return period !== undefined && capsOf(period, customer.meters, unbilled).some(({ isNews }) => isNews);
}

/** All or none, in one batch whatever their number. `nameOf` gives a record's field as the caller wrote it. */
async function record(
  call: AppCall<BillingDeps>,
  records: Submitted[],
  metered: Metered[],
  now: number,
  nameOf: (index: number, field: string) => string,
): Promise<UsageRecorded> {
  const byRef = new Map(metered.map((customer) => [customer.external_ref, customer]));
  const dayAt = daysBy(call.settings.TIME_ZONE);
  const checked = records.map((record) => check(byRef.get(record.external_ref), record, now, dayAt));
  const faults = checked.flatMap(({ field, message }, i) => (field ? { field: nameOf(i, field), message } : []));
  if (faults.length > 0) throw invalidRequest(faults);

  const firsts = [...Map.groupBy(checked, (row) => `${row.customer_id} ${row.meter} ${row.id}`).values()].map(
    ([row]) => row,
  );
  const rows = sql`(select value->>'customer_id' as customer_id, value->>'meter' as meter, value->>'id' as id,
    value->>'day' as day, value->>'quantity' as quantity from json_each(${JSON.stringify(firsts)})) as given`;
  const capped = metered.filter(({ meters }) => meters.some(({ cap }) => cap !== null));
  const [, inserted, , unbilled] = await batch(call.db, [
    sql`insert into ${unbilledUsage} (customer_id, meter, day, sum, peak, records)
      select customer_id, meter, day, sum(quantity), max(quantity), count(*) from ${rows}
      where not exists (select 1 from ${usageRecords} old
        where old.customer_id = given.customer_id and old.meter = given.meter and old.id = given.id)
      group by customer_id, meter, day
      on conflict do update set
        sum = sum + excluded.sum, peak = max(peak, excluded.peak), records = records + excluded.records`,
    sql`insert or ignore into ${usageRecords} (customer_id, meter, id, day, quantity, recorded_at)
      select customer_id, meter, id, day, quantity, ${now} from ${rows} returning 1`,
    wakeForLateUsage(
      call,
      metered.map(({ id }) => id),
    ),
    ...(capped.length > 0 ? [unbilledOf(capped)] : []),
  ]);
  const daysOf = Map.groupBy((unbilled?.results ?? []) as DayOfUsage[], ({ customer_id }) => customer_id);
  await advanceNow(
    call,
    capped.filter((customer) => hasReachedCap(customer, daysOf.get(customer.id) ?? [])),
  );
  const recorded = inserted?.results.length ?? 0;
  return { recorded, duplicates: records.length - recorded };
}

export async function recordUsage(call: AppCall<BillingDeps>, external_ref: string, usage: NewUsage) {
  const [records, now] = [[{ ...usage, external_ref }], call.now()];
  const [customer] = await readCustomers(call, records);
  return record(call, records, [found(customer, "customer")], now, (_, field) => field);
}

export async function recordUsageBatch(call: AppCall<BillingDeps>, records: Submitted[]) {
  const now = call.now();
  return record(call, records, await readCustomers(call, records), now, (index, field) => `records.${index}.${field}`);
}

/** The cron chore. Records lie in the order of their recording, so the old ones are at the table's start. */
export async function pruneUsageRecords({ db, now }: DbDeps) {
  const end = sql`(select min(seq) from ${usageRecords}) + ${PRUNE_ROWS}`;
  const isOld = sql`recorded_at < ${now() - KEEP_IDS_MS}`;
  const prune = sql`delete from ${usageRecords} where seq < (select ${end} from ${usageRecords}
    where seq = (select min(seq) from ${usageRecords}) and ${isOld}) and ${isOld}`;
  for (let pass = 0; pass < PRUNE_PASSES; pass++) if ((await db.run(prune)).meta.changes < PRUNE_ROWS) return;
}

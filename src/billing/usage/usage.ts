import { and, eq, gt, isNull, sql } from "drizzle-orm";
import { failedOnlyIf, onlyIf } from "../../platform/db/d1.ts";
import { found, Problem } from "../../platform/http/problem.ts";
import { timestamp } from "../../platform/time.ts";
import type { Usage, UsageRecord, UsageRecordKey, UsageRecordQuery } from "../../sdk/contract/pricing/usage.ts";
import type { Books, Command } from "../core/books.ts";
import { capIn, costOf, daysIn, gaugeOf, openUsagePeriod, used } from "../core/pricing/metering.ts";
import type { BooksReader } from "../deps.ts";
import { customerSubject, execute, readBooks } from "../store/execute.ts";
import { type BillingCall, type CustomerKey, customerIdOf } from "../store/load.ts";
import { unbilledUsage, usagePeriods, usageRecords } from "./schema.ts";

export function presentUsage(books: Books): Usage {
  const period = openUsagePeriod(books);
  const { currency } = books.customer;
  if (!period) return { from: null, currency, meters: [] };
  const plan = books.plans.find(({ code }) => code === period.plan);
  const meters = period.gauges.map((gauge) => {
    const { code, name, aggregation, included, unit_amount } = gauge;
    const meter = plan?.meters.find((meter) => meter.code === code);
    const total = used(gauge, daysIn(books.usage, period, code));
    const amount = period.trial ? 0 : costOf(gauge, total) - costOf(gauge, gauge.billed);
    return {
      code,
      name,
      aggregation,
      included,
      unit_amount,
      cap: meter ? capIn(period, meter) : null,
      used: total,
      priced: gauge.billed,
      amount,
    };
  });
  return { from: period.from, currency, meters };
}

export const getUsage = async (call: BooksReader, key: CustomerKey) => presentUsage(await readBooks(call, key));

async function recordsOf(call: BooksReader, key: CustomerKey, meter?: string) {
  return and(
    eq(usageRecords.customer_id, await customerIdOf(call, key)),
    meter ? eq(usageRecords.meter, meter) : undefined,
  );
}

const presentRecord = ({ id, meter, day, quantity, recorded_at }: typeof usageRecords.$inferSelect): UsageRecord => ({
  id,
  meter,
  day,
  quantity,
  recorded_at: timestamp(recorded_at),
});

/** By meter and then by id, which is the only order that they are kept in. A cursor is the two, with a space between. */
export async function listUsageRecords(call: BooksReader, key: CustomerKey, query: UsageRecordQuery) {
  const [afterMeter, ...afterId] = (query.after ?? "").split(" ");
  const { meter, id } = usageRecords;
  const isLater = query.meter
    ? gt(id, afterId.join(" "))
    : sql`(${meter}, ${id}) > (${afterMeter}, ${afterId.join(" ")})`;
  const wanted = and(await recordsOf(call, key, query.meter), isLater);
  const rows = await call.db
    .select()
    .from(usageRecords)
    .where(wanted)
    .orderBy(meter, id)
    .limit(query.limit + 1);
  const last = rows.length > query.limit && rows.at(-2);
  return { data: rows.slice(0, query.limit).map(presentRecord), next_cursor: last ? `${last.meter} ${last.id}` : null };
}

/** A record that a change of plan has priced still counts toward the allowance and the cap, until nothing charges for it. */
function uncount(books: Books, { meter, day, quantity }: Pick<UsageRecord, "meter" | "day" | "quantity">) {
  const refusal = (detail: string) => new Problem(409, "usage_billed", `This record is priced already. ${detail}`);
  const period = openUsagePeriod(books);
  const gauge = period && period.from <= day ? gaugeOf(period, meter) : undefined;
  const isInvoiced = books.invoices.some(
    ({ issued_on, period_start, lines }) =>
      issued_on >= day && period_start !== period?.from && lines.some(({ kind }) => kind === "usage"),
  );
  if (!gauge || gauge.billed < quantity || isInvoiced) throw refusal("Credit its invoice, if it cost anything.");
  if (gauge.aggregation === "peak")
    throw refusal("Delete its waiting charge, if it has one. The peak stands until the renewal.");
  if (books.customer.waiting.some(({ line }) => line.kind === "usage")) {
    throw refusal("Delete the waiting charge for usage, and then withdraw it.");
  }
  gauge.billed -= quantity;
}

/** Forgets a record, and its id. It goes through the account's version, so that no invoice can take the record meanwhile. */
export async function withdrawUsage(call: BillingCall, key: CustomerKey, { id, meter }: UsageRecordKey) {
  const ofMeter = await recordsOf(call, key, meter);
  const isIt = and(ofMeter, eq(usageRecords.id, id));
  const record = found(await call.db.select().from(usageRecords).where(isIt).get(), "usage_record");
  const { customer_id, day, quantity } = record;
  const command: Command<boolean> = {
    action: "usage.withdrawn",
    subject: `${meter} ${id}`,
    apply(books) {
      const unbilled = books.usage.find((it) => it.meter === meter && it.day === day && it.sum >= quantity);
      // So that a cap counts as not reached. The stored row is put right below.
      if (unbilled) Object.assign(unbilled, { sum: unbilled.sum - quantity, peak: 0 });
      else uncount(books, record);
      return !!unbilled;
    },
  };
  // No index orders a meter's records by day, so they are all read only where this one alone was the day's highest.
  const others = sql`from ${usageRecords} where ${ofMeter} and day = ${day} and id <> ${id}`;
  const peakStands = sql`${quantity} < peak or exists (select 1 ${others} and quantity = peak)`;
  const lessen = sql`update ${unbilledUsage} set
        sum = sum - (select total(quantity) from ${usageRecords} where ${isIt}),
        peak = case when ${peakStands} then peak else (select coalesce(max(quantity), 0) ${others}) end
      where customer_id = ${customer_id} and meter = ${meter} and day = ${day}`;
  // Of two withdrawals at once, the second must not lower the count again.
  const requireRecord = call.db
    .update(usagePeriods)
    .set({ plan: onlyIf(sql`exists (select 1 from ${usageRecords} where ${isIt})`, sql`plan`) })
    .where(and(eq(usagePeriods.customer_id, customer_id), isNull(usagePeriods.until)));
  const also = (wasUnbilled: boolean) => [
    wasUnbilled ? lessen : requireRecord,
    call.db.delete(usageRecords).where(isIt),
  ];
  const subject = { ...customerSubject(call, key), since: "ever", also };
  return execute(call, subject, command, () => presentRecord(record)).catch((error) =>
    failedOnlyIf(error, "usage_periods.plan") ? found<UsageRecord>(undefined, "usage_record") : Promise.reject(error),
  );
}

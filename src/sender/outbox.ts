import { type SQL, sql } from "drizzle-orm";
import type { Call } from "../apps/call.ts";
import { type Change, commit } from "../apps/commit.ts";
import { insertRows, listOf } from "../platform/db.ts";
import { newId } from "../platform/ids.ts";
import type { Platform } from "../platform/platform.ts";
import { timestamp } from "../platform/time.ts";
import type { SenderDeps } from "./deps.ts";
import { type CourierAddress, ring, SHARD_OF_DELIVERY } from "./rings.ts";
import { events } from "./schema.ts";

/** An event with its id and body fixed, ready to be committed. */
export type EventRow = Omit<typeof events.$inferSelect, "seq">;

export interface EventDraft {
  app_id: string;
  type: string;
  external_ref: string | null;
  /** JSON text, which goes into the body untouched. */
  data: string;
}

export function mintEvent({ now }: Pick<Platform, "now">, { app_id, type, external_ref, data }: EventDraft): EventRow {
  const created_at = now();
  const id = newId("evt", created_at);
  const customer = external_ref === null ? null : { external_ref };
  const head = JSON.stringify({ event_id: id, type, created_at: timestamp(created_at), customer });
  return { id, app_id, type, external_ref, created_at, body: `${head.slice(0, -1)},"data":${data}}` };
}

/**
 * Whether an endpoint `p` takes an event `e`. An operational event goes only to endpoints that name it, and
 * never to the endpoint that it is about. A test event is addressed by hand.
 */
export const SUBSCRIBED = sql.raw(`case
  when substr(e.type, 1, 9) <> 'doorbell.' and p.event_types is null then true
  when e.type = 'doorbell.test' then false
  when substr(e.type, 1, 9) = 'doorbell.' and e.body->>'$.data.endpoint_id' = p.id then false
  else exists (
    select 1 from json_each(p.event_types) where value = e.type
      or (substr(value, -2) = '.*' and instr(e.type, rtrim(value, '*')) = 1)
      or (value = '*' and substr(e.type, 1, 9) <> 'doorbell.')
  ) end`);

const selectCouriers = (ofDeliveries: SQL) => sql`select distinct p.seq as endpoint, ${SHARD_OF_DELIVERY} as shard
  from deliveries d cross join endpoints p on p.seq = d.endpoint_seq
  where ${ofDeliveries} and p.disabled_reason is null`;

/**
 * Records events, and a delivery to each endpoint that takes them. The endpoints are matched inside the
 * transaction, so one made a moment earlier is never missed. The last statement gives the couriers to ring.
 */
export function eventStatements(rows: EventRow[]): SQL[] {
  if (rows.length === 0) return [];
  const before = sql`(select max(seq) from events) - ${rows.length}`;
  return [
    ...insertRows(events, rows),
    sql`insert into deliveries (event_seq, endpoint_seq, next_retry_at, due_at)
      select e.seq, p.seq, e.created_at, e.created_at
      from events e cross join endpoints p on p.app_id = e.app_id and p.deleted_at is null
      where e.seq > ${before} and ${SUBSCRIBED}`,
    selectCouriers(sql`d.event_seq > ${before}`),
  ];
}

/** Rings for events whose commit landed but reported failure, and so never said which couriers to ring. */
export async function ringForLanded(deps: SenderDeps, rows: EventRow[]) {
  if (rows.length === 0) return;
  const landed = sql`d.event_seq in (select seq from ${events} where id in ${listOf(rows.map(({ id }) => id))})`;
  await ring(deps, await deps.db.all<CourierAddress>(selectCouriers(landed)));
}

export function logPublished({ log }: Pick<Platform, "log">, rows: EventRow[]) {
  for (const { id, type, app_id, external_ref } of rows) {
    log.info("event.published", { event_id: id, type, app_id, external_ref });
  }
}

/** Commits a change with its events and their deliveries, so that none exists without the others, and then rings. */
export async function commitWithEvents(
  call: Call<SenderDeps>,
  { events: rows, ...change }: Change & { events: EventRow[] },
) {
  const statements = [...change.statements, ...eventStatements(rows)];
  const results = await commit(call, { ...change, statements });
  logPublished(call, rows);
  if (rows.length > 0) call.defer(ring(call, results[statements.length - 1]?.results as CourierAddress[]));
  return results;
}

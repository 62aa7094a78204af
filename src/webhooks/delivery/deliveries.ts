import { and, type SQL, sql } from "drizzle-orm";
import { paging, toPage } from "../../platform/db/paging.ts";
import { found } from "../../platform/http/problem.ts";
import { timestamp } from "../../platform/time.ts";
import type { Attempt, Delivery, DeliveryQuery } from "../../sdk/contract/endpoints.ts";
import type { WebhookReader } from "../deps.ts";
import { isOfType } from "../events/types.ts";
import { DELIVERY_IN_TROUBLE } from "../schema.ts";
import { BEHIND, headOf, inOrderOf } from "./order.ts";

/** Up to this many events of a type, a search starts from them. Past it, their deliveries are common enough to meet. */
const RARE_TYPE_EVENTS = 5000;

export const deliveryId = (seq: number) => `dlv_${seq}`;

/** Goes before a `where`. A delivery that has ended keeps its status, and loses any retry that was asked for. */
export const CANCEL = sql`update deliveries set status = case status when 'pending' then 'canceled' else status end,
  next_retry_at = null, due_at = null, extra_attempts = 0, order_key = null`;

/** With no app, it reads every app of its database. */
export type DeliveryReader = Pick<WebhookReader, "db" | "now" | "owner"> & { app?: { id: string } };

type Numbered = "next_retry_at" | "failing" | "recovered_by" | "blocked_by";
type StoredAttempt = Omit<Attempt, "attempted_at" | "next_retry_at"> & { attempted_at: number; next_retry_at: number };
export interface DeliveryRecord extends Omit<Delivery, "id" | "attempts" | Numbered>, Record<Numbered, number | null> {
  seq: number;
  attempts: string;
}

export function presentDelivery({ seq, attempts, ...row }: DeliveryRecord): Delivery {
  return {
    id: deliveryId(seq),
    ...row,
    failing: Boolean(row.failing),
    recovered_by: row.recovered_by === null ? null : deliveryId(row.recovered_by),
    blocked_by: row.blocked_by === null ? null : deliveryId(row.blocked_by),
    next_retry_at: timestamp(row.next_retry_at),
    attempts: JSON.parse(attempts).map((attempt: StoredAttempt) => ({
      ...attempt,
      attempted_at: timestamp(attempt.attempted_at),
      next_retry_at: timestamp(attempt.next_retry_at),
    })),
  };
}

const RECOVERED_BY = sql`(select min(later.seq) from deliveries later indexed by deliveries_by_event
  where later.event_seq = d.event_seq and later.endpoint_seq = d.endpoint_seq and later.seq > d.seq
    and later.status = 'succeeded' and d.status <> 'succeeded')`;
/** The head of an order is failing even where a replay has got its event there, since it blocks the rest. */
const FAILING = sql`d.status in ('pending', 'exhausted') and d.attempt_count > 0
  and (d.order_key is not null or ${RECOVERED_BY} is null)`;

const equals = (column: string, value: string | undefined) => (value ? sql`${sql.raw(column)} = ${value}` : undefined);
/** The endpoints `p` whose deliveries a reader may see. */
const visibleTo = ({ app, owner }: DeliveryReader) => and(equals("p.app_id", app?.id), equals("p.external_ref", owner));

/** The deliveries with these sequence numbers, each with its attempts, in one query. */
const read = (reader: DeliveryReader, seqs: SQL, orderBy: SQL = sql`d.seq`) =>
  reader.db.all<DeliveryRecord>(sql`
    select d.seq, e.app_id, e.id as event_id, e.type as event_type, e.external_ref,
      p.id as endpoint_id, iif(p.deleted_at is null, p.url, null) as endpoint_url,
      d.status, ${FAILING} as failing, ${RECOVERED_BY} as recovered_by,
      case when d.due_at is null then null when p.disabled_reason is not null then 'disabled'
        when d.due_at = ${BEHIND} then 'order' when p.paused_until > ${reader.now()} then 'paused' end as held,
      case when d.due_at = ${BEHIND} then ${headOf("d")} end as blocked_by,
      case when d.due_at < ${BEHIND} then (select count(*) from ${inOrderOf("d")} and o.seq > d.seq) else 0 end as holds_back,
      d.next_retry_at,
      (select json_group_array(json_object(
          'attempted_at', attempted_at, 'response_code', response_code,
          'response_body', iif(error is null, response_body, null),
          'error', error, 'error_detail', iif(error is null, null, response_body),
          'latency_ms', latency_ms, 'next_retry_at', a.next_retry_at) order by number)
        from attempts a where a.delivery_seq = d.seq) as attempts
    from deliveries d cross join events e on e.seq = d.event_seq cross join endpoints p on p.seq = d.endpoint_seq
    where ${and(sql`d.seq in (${seqs})`, visibleTo(reader))} order by ${orderBy}`);

/** A partial index that starts with the endpoint, and its condition. */
interface Shortlist {
  index: SQL;
  holds: SQL;
}
export const WAITING: Shortlist = { index: sql`deliveries_due`, holds: sql`due_at is not null` };
const IN_TROUBLE: Shortlist = { index: sql`deliveries_in_trouble`, holds: DELIVERY_IN_TROUBLE };

/** The `seq` of each endpoint that has deliveries on a shortlist, found by one step through its index for each. */
export function endpointsOn({ index, holds }: Shortlist) {
  const least = sql`select min(endpoint_seq) from deliveries indexed by ${index} where ${holds}`;
  return sql`(with recursive listed(seq) as (
      ${least} union all select (${least} and endpoint_seq > listed.seq) from listed where seq is not null
    ) select seq from listed)`;
}

/** Whether a search is best begun from the events that it names. */
async function namesFewEvents({ db }: DeliveryReader, { event_id, external_ref, type }: DeliveryQuery, events: SQL) {
  if (event_id || external_ref || !type) return Boolean(event_id || external_ref);
  return (await db.all(sql`select 1 from ${events} limit 1 offset ${RARE_TYPE_EVENTS}`)).length === 0;
}

/** Selects the `seq` of a page's deliveries, and perhaps more, from whichever index leaves the least to read. */
async function selectMatches(reader: DeliveryReader, query: DeliveryQuery): Promise<SQL> {
  const { event_id, endpoint_id, external_ref, type, status } = query;
  const { where, orderBy, limit } = paging(sql.raw("d.seq"), query);
  const page = sql`order by ${orderBy} limit ${limit}`;
  const ofStatus = status === "failing" ? FAILING : equals("d.status", status);
  const ofType = type ? isOfType(type) : undefined;
  const endpoint = and(visibleTo(reader), equals("p.id", endpoint_id));

  const apps = reader.app ? sql`(${reader.app.id})` : sql`(select app_id from app_storage)`;
  const ofEvent = and(
    sql`e.app_id in ${apps}`,
    equals("e.id", event_id),
    equals("e.external_ref", external_ref),
    ofType,
  );
  const byEvents = sql.raw(event_id ? "" : `indexed by ${external_ref ? "events_by_customer" : "events_by_type"}`);
  if (await namesFewEvents(reader, query, sql`events e ${byEvents} where ${ofEvent}`)) {
    return sql`select d.seq from events e ${byEvents} cross join deliveries d indexed by deliveries_by_event
      on d.event_seq = e.seq cross join endpoints p on p.seq = d.endpoint_seq
      where ${and(ofEvent, endpoint, ofStatus, where)} ${page}`;
  }

  const hasType = ofType && sql`exists (select 1 from events e where e.seq = d.event_seq and ${ofType})`;
  const pageFrom = (source: SQL, which: SQL) =>
    sql`select d.seq from deliveries d ${source} where ${and(which, ofStatus, hasType, where)} ${page}`;
  const shortlist = status === "pending" ? WAITING : status && status !== "succeeded" ? IN_TROUBLE : undefined;
  const { index, holds } = shortlist ?? { index: sql`deliveries_by_endpoint`, holds: sql`true` };
  const pageOfEach = (endpoints: SQL, which = endpoint) => sql`select d.seq from ${endpoints} cross join deliveries d
    on d.seq in (${pageFrom(sql`indexed by ${index}`, sql`${holds} and d.endpoint_seq = p.seq`)}) where ${which ?? sql`true`}`;
  const merged = (...parts: SQL[]) => sql`select seq from (${sql.join(parts, sql` union all `)}) d ${page}`;

  if (endpoint_id || reader.owner) return merged(pageOfEach(sql`endpoints p`));
  if (shortlist) return merged(pageOfEach(sql`${endpointsOn(shortlist)} cross join endpoints p using (seq)`));
  if (!reader.app) return pageFrom(sql`not indexed`, sql`true`);
  const toCustomers = pageFrom(sql`indexed by deliveries_to_customers`, sql`customer_app_id = ${reader.app.id}`);
  return merged(
    pageOfEach(sql`endpoints p`, and(endpoint, sql`p.external_ref is null`)),
    sql`select seq from (${toCustomers})`,
  );
}

/** A page of one database's deliveries, and one more if the list goes on. */
export const readDeliveries = async (reader: DeliveryReader, query: DeliveryQuery) =>
  read(reader, await selectMatches(reader, query), paging(sql.raw("d.seq"), query).orderBy);

export const listDeliveries = async (call: WebhookReader, query: DeliveryQuery) =>
  toPage(await readDeliveries(call, query), query, presentDelivery);

export async function findDelivery(call: WebhookReader, id: string) {
  const seq = Number(/^dlv_(\d{1,15})$/.exec(id)?.[1] ?? 0);
  const [row] = await read(call, sql`${seq}`);
  return { seq, delivery: presentDelivery(found(row, "delivery")) };
}

export const getDelivery = async (call: WebhookReader, id: string) => (await findDelivery(call, id)).delivery;

import { and, type SQL, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/sqlite-core";
import { paging } from "../../platform/db/paging.ts";
import { found, Problem } from "../../platform/http/problem.ts";
import type { Page } from "../../sdk/contract/common.ts";
import type { EventQuery } from "../../sdk/contract/events.ts";
import type { WebhookReader } from "../deps.ts";
import { events } from "../schema.ts";
import { isOfType, typesMatching } from "./types.ts";

/** A page of large events ends early, so that it fits a Worker's memory. */
const MAX_PAGE_BYTES = 4 * 1024 * 1024;

/** What a customer may read of events `e`: those that the app published for them, and their own tests. */
const visibleTo = ({ app, owner }: WebhookReader) =>
  and(
    sql`e.app_id = ${app.id}`,
    owner ? sql`e.external_ref = ${owner} and (not e.built_in or e.type = 'doorbell.test')` : undefined,
  );

const lookUp = (call: WebhookReader, id: string) =>
  call.db
    .select()
    .from(alias(events, "e"))
    .where(sql`e.id = ${id} and ${visibleTo(call)}`)
    .get();

export const findEvent = async (call: WebhookReader, id: string) => found(await lookUp(call, id), "event");

/** Of `rows`, which have a `size` and are in `order`, those that start within `maxBytes`, with their running `total`. */
export const withinBytes = (rows: SQL, order: SQL, maxBytes: number) => sql`select * from (
    select *, sum(size) over (order by ${order} rows unbounded preceding) as total from (${rows})
  ) where total - size < ${maxBytes}`;

async function cursorOf(call: WebhookReader, after: string | undefined) {
  if (!after?.startsWith("evt_")) return after;
  const event = await lookUp(call, after);
  if (!event) {
    const detail =
      "`after` names no event in this feed. It may be pruned, or lost in a restore. Start from the beginning.";
    throw new Problem(422, "invalid_cursor", detail);
  }
  return String(event.seq);
}

/** The app's events in commit order, each as the exact text that was delivered. */
export async function listEvents(call: WebhookReader, query: EventQuery): Promise<Page<string>> {
  const { type = "*", external_ref = call.owner } = query;
  const { where, orderBy, limit } = paging(sql.raw("seq"), { ...query, after: await cursorOf(call, query.after) });
  const pageOf = (index: string, which: SQL | undefined) =>
    sql`select seq from events e indexed by ${sql.raw(index)} where ${and(visibleTo(call), which, where)}
      order by ${orderBy} limit ${limit}`;
  // A prefix takes a page of each type under it, so a rare type is found however many events have come since.
  const seqs = external_ref
    ? pageOf("events_by_customer", and(sql`e.external_ref = ${external_ref}`, isOfType(type)))
    : type === "*"
      ? pageOf("events_by_app", undefined)
      : sql`select seq from (${typesMatching(call.app.id, type)}) cross join events
          on seq in (${pageOf("events_by_type", sql`e.type = name`)}) order by ${orderBy} limit ${limit}`;
  const sizes = sql`select seq, octet_length(body) as size from events where seq in (${seqs})`;
  const rows = await call.db.all<{ seq: number; total: number; body: string }>(
    sql`select seq, total, body from (${withinBytes(sizes, orderBy, MAX_PAGE_BYTES)}) cross join ${events} using (seq)
      order by ${orderBy}`,
  );
  const page = rows.slice(0, query.limit);
  const isFull = rows.length > page.length || (rows.at(-1)?.total ?? 0) >= MAX_PAGE_BYTES;
  return { data: page.map(({ body }) => body), next_cursor: isFull ? String(page.at(-1)?.seq) : null };
}

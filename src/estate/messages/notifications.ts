import { and, countDistinct, eq, isNotNull, isNull, lte, sql } from "drizzle-orm";
import * as z from "zod";
import { type DbDeps, insertRows } from "../../platform/db/d1.ts";
import { paging, toPage } from "../../platform/db/paging.ts";
import { found } from "../../platform/http/problem.ts";
import { newId } from "../../platform/ids.ts";
import { timestamp } from "../../platform/time.ts";
import type { Position } from "../../sdk/contract/accounts/position.ts";
import { PageQuery, Timestamp } from "../../sdk/contract/common.ts";
import { type Session, type SessionCall, visibleTo } from "../auth/sessions.ts";
import { leases, notifications, owners, type Role } from "../schema.ts";
import { BILLING_NEWS, wordsFor } from "./billing-news.ts";

export const NotificationQuery = PageQuery.extend({
  per: z.enum(["event", "change"]).default("event").meta({
    description: "One change in billing, such as a slip's approval, has several events. `change` tells them as one.",
  }),
});

export const Notification = z
  .object({
    event_id: z.string(),
    type: z.string(),
    text: z.string().meta({ description: "As things stood when it was made." }),
    link: z.string().meta({ description: "The path of the page that it is about." }),
    read: z.boolean(),
    created_at: Timestamp,
  })
  .meta({ id: "Notification" });
export type Notification = z.infer<typeof Notification>;

interface BillingEvent {
  owner_id: string;
  event_id: string;
  type: string;
  /** Billing gives the events of one change the same time. */
  created_at: string;
}

/** The unique event id makes each happen once, however often the handler runs. */
export async function notify({ db, now }: DbDeps, events: BillingEvent[], positions: Map<string, Position | null>) {
  const rows = events.map(({ owner_id, event_id, type, created_at }) => ({
    owner_id,
    event_id,
    type,
    change_key: created_at ? `${owner_id} ${created_at}` : event_id,
    ...wordsFor(type, positions.get(owner_id) ?? null),
    link: "/billing",
    created_at: now(),
  }));
  for (const insert of insertRows(notifications, rows)) await db.run(sql`${insert} on conflict do nothing`);
}

/** The statement that tells one side of a lease what the other did. A tenant who has no account yet hears nothing. */
export function tell({ now }: DbDeps, side: Role, leaseId: string, news: Record<"type" | "text" | "link", string>) {
  const id = newId("ntf", now());
  const whom = side === "landlord" ? leases.owner_id : leases.tenant_id;
  return sql`insert into ${notifications} (${sql.identifier(whom.name)}, event_id, change_key, type, text, link, created_at)
    select ${whom}, ${id}, ${id}, ${news.type}, ${news.text}, ${news.link}, ${now()}
    from ${leases} where ${and(eq(leases.id, leaseId), isNotNull(whom))}`;
}

type Part = [type: string, text: string];

const sameChange = sql`from notifications other where other.change_key = notifications.change_key`;
const partsOfChange = sql`(select json_group_array(json_array(type, text)) from (select type, text ${sameChange} order by seq))`;
const isLastOfChange = sql`not exists (select 1 ${sameChange} and other.seq > notifications.seq)`;

function textOf(parts: Part[], standing: string | null): string {
  const types = parts.map(([type]) => type);
  const needed = parts.filter(([type]) => !BILLING_NEWS.get(type)?.impliedBy?.some((other) => types.includes(other)));
  return [...new Set(needed.map(([, text]) => text)), standing].filter(Boolean).join(" ");
}

export async function listNotifications(call: SessionCall, query: z.output<typeof NotificationQuery>) {
  const { where, orderBy, limit } = paging(notifications.seq, query);
  const folds = query.per === "change";
  const rows = await call.db
    .select({ seq: notifications.seq, row: notifications, parts: sql<string | null>`${folds ? partsOfChange : null}` })
    .from(notifications)
    .where(and(visibleTo(call, notifications), where, folds ? isLastOfChange : undefined))
    .orderBy(orderBy)
    .limit(limit);
  return toPage(rows, query, ({ row, parts }): Notification => {
    const { event_id, type, link, read_at, created_at } = row;
    const text = textOf(parts ? JSON.parse(parts) : [[type, row.text]], row.standing);
    return { event_id, type, text, link, read: read_at !== null, created_at: timestamp(created_at) };
  });
}

/** In both roles, since what waits in the other is a reason to switch. */
export async function countUnread({ db }: DbDeps, { user_id }: Session): Promise<Record<Role, number>> {
  const own = db.select({ id: owners.id }).from(owners).where(eq(owners.user_id, user_id));
  const unread = (whose: ReturnType<typeof eq>) =>
    db
      .select({ n: countDistinct(notifications.change_key) })
      .from(notifications)
      .where(and(whose, isNull(notifications.read_at)));
  const [[landlord], [tenant]] = await db.batch([
    unread(eq(notifications.owner_id, own)),
    unread(eq(notifications.tenant_id, user_id)),
  ]);
  return { landlord: landlord?.n ?? 0, tenant: tenant?.n ?? 0 };
}

/** The statement for one who acts on a page, and so has seen what they were told of it. */
export const markSeen = (call: SessionCall, link: string) =>
  call.db
    .update(notifications)
    .set({ read_at: call.now() })
    .where(and(visibleTo(call, notifications), isNull(notifications.read_at), eq(notifications.link, link)));

/** Those that were there at `shownAt`. */
export async function markNotificationsRead(call: SessionCall, shownAt = call.now()) {
  const unread = and(
    visibleTo(call, notifications),
    isNull(notifications.read_at),
    lte(notifications.created_at, shownAt),
  );
  const marked = await call.db
    .update(notifications)
    .set({ read_at: call.now() })
    .where(unread)
    .returning({ at: notifications.read_at });
  return { marked: marked.length };
}

/** Marks its whole change as read, and gives its link. */
export async function openNotification(call: SessionCall, eventId: string) {
  const { change_key, event_id, link } = notifications;
  const theirs = and(visibleTo(call, notifications), eq(event_id, eventId));
  const [opened] = await call.db
    .update(notifications)
    .set({ read_at: sql`coalesce(read_at, ${call.now()})` })
    .where(eq(change_key, call.db.select({ change_key }).from(notifications).where(theirs)))
    .returning({ link });
  return found(opened, "notification").link;
}

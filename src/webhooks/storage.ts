import { eq, type SQL, sql } from "drizzle-orm";
import { apps } from "../identity/schema.ts";
import type { Db } from "../platform/db/d1.ts";
import { Problem } from "../platform/http/problem.ts";
import type { WebhookReader } from "./deps.ts";
import { appStorage } from "./schema.ts";

// What each app stores, kept as a running total. A row counts as its text and about what its columns and indexes take.

/** Each of these selects `app_id` and `bytes`, for the rows that match. Events are `e`, deliveries `d`, attempts `a`. */
export const eventBytes = (which: SQL) =>
  sql`select e.app_id, 250 + octet_length(e.body) as bytes from events e where ${which}`;

export const deliveryBytes = (which: SQL) =>
  sql`select p.app_id, 80 as bytes from deliveries d cross join endpoints p on p.seq = d.endpoint_seq where ${which}`;

export const attemptBytes = (which: SQL) => sql`
  select p.app_id, 50 + coalesce(octet_length(a.response_body), 0) as bytes
  from deliveries d cross join attempts a on a.delivery_seq = d.seq cross join endpoints p on p.seq = d.endpoint_seq
  where ${which}`;

const adjust = (sign: "+" | "-", parts: SQL[]) => sql`
  insert into ${appStorage} (app_id, bytes)
  select app_id, ${sql.raw(sign)}sum(bytes) from (${sql.join(parts, sql` union all `)}) group by app_id
  on conflict do update set bytes = bytes + excluded.bytes`;

/** Goes after the insert, in its batch. */
export const addStorage = (...parts: SQL[]) => adjust("+", parts);
/** Goes before the delete, in its batch. */
export const freeStorage = (...parts: SQL[]) => adjust("-", parts);

export async function getStorage({ db, app }: WebhookReader) {
  const row = await db.select().from(appStorage).where(eq(appStorage.app_id, app.id)).get();
  return { used_bytes: row?.bytes ?? 0, quota_bytes: app.storage_quota_bytes };
}

/** Bytes, by app. */
export type Quotas = Record<string, number>;

export async function readQuotas(books: Db, which: SQL): Promise<Quotas> {
  const rows = await books.select({ id: apps.id, bytes: apps.storage_quota_bytes }).from(apps).where(which);
  return Object.fromEntries(rows.map(({ id, bytes }) => [id, bytes]));
}

export const overQuota = ({ app }: Pick<WebhookReader, "app">) =>
  new Problem(
    409,
    "storage_quota_exceeded",
    `This would pass the app's storage quota of ${app.storage_quota_bytes} bytes, so nothing was stored. ` +
      "Room comes back as old events are pruned. Enable or delete any disabled endpoint of the app's own, which keeps " +
      "its events, or have an admin raise storage_quota_bytes.",
  );

export async function requireRoom(call: WebhookReader) {
  const { used_bytes, quota_bytes } = await getStorage(call);
  if (used_bytes >= quota_bytes) throw overQuota(call);
}

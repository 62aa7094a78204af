import { and, eq, type SQL, sql } from "drizzle-orm";
import * as z from "zod";
import { commitWithKey } from "../../identity/idempotency.ts";
import { batch, failedOnlyIf, onlyIf } from "../../platform/db/d1.ts";
import { paging, toPage } from "../../platform/db/paging.ts";
import { found, Problem } from "../../platform/http/problem.ts";
import { newId } from "../../platform/ids.ts";
import { timestamp } from "../../platform/time.ts";
import { isolate } from "../../sdk/contract/accounts/position-words.ts";
import { PageQuery, Text, Timestamp } from "../../sdk/contract/common.ts";
import { landlordOf, type SessionCall, type UserCall, visibleTo } from "../auth/sessions.ts";
import { markSeen, tell } from "../messages/notifications.ts";
import { leases, properties, maintenanceRequests as requests } from "../schema.ts";
import { getLease, hasEnded, refuseIfClosed } from "./leases.ts";
import { acceptLease } from "./offers.ts";

const Paragraphs = z
  .string()
  .trim()
  .max(5000)
  .refine((text) => !/[^\P{Cc}\t\r\n]|\p{Cs}/u.test(text), "Must be text, with no control characters");
export const RepairStatus = z.enum(["open", "in_progress", "resolved"]);

export const NewMaintenanceRequest = z.object({
  lease_id: z.string().max(100),
  title: Text(200),
  description: Paragraphs.nullish(),
});
export const MaintenanceChanges = z.object({
  status: RepairStatus,
  reply: Paragraphs.nullish().meta({ description: "For the tenant. Left out, the last one stays." }),
});
export const MaintenanceQuery = PageQuery.extend({ status: RepairStatus.optional() });
export const MaintenanceRequest = z
  .object({
    id: z.string(),
    lease_id: z.string(),
    property_id: z.string(),
    property_name: z.string(),
    title: z.string(),
    description: z.string().nullable(),
    status: RepairStatus,
    reply: z.string().nullable(),
    created_at: Timestamp,
  })
  .meta({ id: "MaintenanceRequest" });
export type MaintenanceRequest = z.infer<typeof MaintenanceRequest>;

export const repairLink = (id: string) => `/repairs/view/${id}`;

const select = (call: SessionCall, where: SQL | undefined) =>
  call.db
    .select({ seq: requests.seq, row: requests, property_name: properties.name })
    .from(requests)
    .innerJoin(properties, eq(properties.id, requests.property_id))
    .where(and(visibleTo(call, requests), where));

type Row = Omit<typeof requests.$inferSelect, "seq" | "owner_id" | "tenant_id">;

function present({ row, property_name }: { row: Row; property_name: string }): MaintenanceRequest {
  const { id, lease_id, property_id, title, description, status, reply } = row;
  const created_at = timestamp(row.created_at);
  return { id, lease_id, property_id, property_name, title, description, status, reply, created_at };
}

export async function listMaintenance(call: SessionCall, query: z.output<typeof MaintenanceQuery>) {
  const { where, orderBy, limit } = paging(requests.seq, query);
  const wanted = and(where, query.status && eq(requests.status, query.status));
  return toPage(await select(call, wanted).orderBy(orderBy).limit(limit), query, present);
}

export const getMaintenance = async (call: SessionCall, id: string) =>
  present(found(await select(call, eq(requests.id, id)).get(), "maintenance_request"));

/** A tenant raises one on their own lease, or a landlord on a tenant's behalf. A tenant who does so takes the lease. */
export async function requestMaintenance(call: UserCall, details: z.output<typeof NewMaintenanceRequest>) {
  const { db, now, session } = call;
  const lease = await getLease(call, details.lease_id);
  refuseIfClosed(lease);
  if (hasEnded(lease, now())) throw new Problem(409, "lease_ended", "This lease has ended.");
  if (session.role === "tenant" && lease.status === "offered") await acceptLease(call, lease.id);

  const id = newId("mnt", now());
  const ofLease = (column: "owner_id" | "tenant_id") =>
    sql`(select ${sql.identifier(column)} from ${leases} where id = ${lease.id})`;
  const parties = { owner_id: ofLease("owner_id"), tenant_id: ofLease("tenant_id") };
  const text = `${isolate(session.name)} reported a repair at ${isolate(lease.property_name)}: ${isolate(details.title)}`;
  const other = session.role === "tenant" ? "landlord" : "tenant";
  const row: Row = {
    ...details,
    id,
    property_id: lease.property_id,
    description: details.description ?? null,
    status: "open",
    reply: null,
    created_at: now(),
  };
  const answer = present({ row, property_name: lease.property_name });
  const news = tell(call, other, lease.id, { type: "repair.reported", text, link: repairLink(id) });
  await commitWithKey(call, [db.insert(requests).values({ ...row, ...parties }), news], answer);
  return answer;
}

const BECAME = { open: "was reopened", in_progress: "was taken in hand", resolved: "was marked as resolved" };

/** One that changes nothing tells nobody. */
export async function updateMaintenance(call: SessionCall, id: string, changes: z.output<typeof MaintenanceChanges>) {
  landlordOf(call);
  const before = await getMaintenance(call, id);
  const { status } = changes;
  const reply = changes.reply === undefined ? before.reply : changes.reply || null;
  const isReplyNew = reply !== null && reply !== before.reply;
  const what = status === before.status ? "has a reply" : `${BECAME[status]}${isReplyNew ? ", with a reply" : ""}`;
  const text = `The repair “${isolate(before.title)}” at ${isolate(before.property_name)} ${what}.`;
  const news = tell(call, "tenant", before.lease_id, { type: `repair.${status}`, text, link: repairLink(id) });
  const differs = sql`status <> ${status} or reply is not ${reply}`;
  await batch(call.db, [
    call.db
      .update(requests)
      .set({ status: onlyIf(differs, status), reply })
      .where(eq(requests.id, id)),
    markSeen(call, repairLink(id)),
    ...(status !== before.status || isReplyNew ? [news] : []),
  ]).catch((error) => {
    if (!failedOnlyIf(error, "maintenance_requests.status")) throw error;
  });
  return { ...before, status, reply };
}

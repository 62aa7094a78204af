import { and, eq, inArray, not, notExists, sql } from "drizzle-orm";
import * as z from "zod";
import { commitWithKey } from "../../identity/idempotency.ts";
import { batch, type DbDeps, failedOnlyIf, onlyIf } from "../../platform/db/d1.ts";
import { paging, toPage } from "../../platform/db/paging.ts";
import { found, Problem } from "../../platform/http/problem.ts";
import { newId } from "../../platform/ids.ts";
import { timestamp } from "../../platform/time.ts";
import { type PageQuery, Text, Timestamp } from "../../sdk/contract/common.ts";
import type { Entitlement } from "../../sdk/contract/entitlement.ts";
import { landlordOf, type SessionCall, type UserCall } from "../auth/sessions.ts";
import { leases, maintenanceRequests, properties } from "../schema.ts";
import { confirmNextLimit } from "../subscription/choices.ts";
import { holdsItsDays, isOverAt } from "./leases.ts";

export const NewProperty = z.object({ name: Text(200), address: Text(500).nullish() });
export const PropertyChanges = NewProperty.partial();
export const Property = z
  .object({
    id: z.string(),
    name: z.string(),
    address: z.string().nullable(),
    archived: z.boolean(),
    created_at: Timestamp,
  })
  .meta({ id: "Property" });
export type Property = z.infer<typeof Property>;

const present = ({ id, name, address, archived_at, created_at }: typeof properties.$inferInsert): Property => ({
  id,
  name,
  address: address ?? null,
  archived: Boolean(archived_at),
  created_at: timestamp(created_at),
});

/** A landlord sees what they own, and a tenant what they lease or are offered. */
const visible = ({ db, session }: SessionCall) =>
  session.owner_id
    ? eq(properties.owner_id, session.owner_id)
    : inArray(
        properties.id,
        db
          .select({ id: leases.property_id })
          .from(leases)
          .where(and(eq(leases.tenant_id, session.user_id), holdsItsDays)),
      );

const owned = (call: SessionCall, id: string) => and(eq(properties.id, id), eq(properties.owner_id, landlordOf(call)));

export async function listProperties(call: SessionCall, query: PageQuery) {
  const { where, orderBy, limit } = paging(properties.seq, query);
  const rows = await call.db
    .select()
    .from(properties)
    .where(and(visible(call), where))
    .orderBy(orderBy)
    .limit(limit);
  return toPage(rows, query, present);
}

export async function getProperty(call: SessionCall, id: string) {
  const row = await call.db
    .select()
    .from(properties)
    .where(and(eq(properties.id, id), visible(call)))
    .get();
  return present(found(row, "property"));
}

/** The lower of the plan's limit and that of a change that waits for the period's end. */
const limitOf = (entitlement: Entitlement | null, nextLimit: number | null = null) =>
  entitlement?.enforcement === "observe"
    ? Infinity
    : Math.min(entitlement?.limits.properties ?? Infinity, nextLimit ?? Infinity);

function limitReached({ request }: UserCall, limit: number, isNext: boolean) {
  const detail = isNext
    ? `From the next period, you have chosen a limit on properties of ${limit}. To add another, change that under Billing.`
    : `Your plan's limit on properties is ${limit}. To add another, change your plan under Billing.`;
  return new Problem(402, "plan_limit_reached", detail, { limit, pay_url: new URL("/billing/plan", request.url).href });
}

/**
 * The plan's `properties` limit is counted inside the insert, so that requests sent together cannot pass it. A limit
 * that refuses is confirmed with billing, and the insert is tried again if it has risen.
 */
export async function createProperty(call: UserCall, details: z.output<typeof NewProperty>) {
  const { db, now, gate, session, request } = call;
  const owner_id = landlordOf(call);
  const row = { ...details, id: newId("prp", now()), owner_id, created_at: now() };
  async function insertUnder(limit: number) {
    const hasRoom = sql`(select count(*) from ${properties} where owner_id = ${owner_id} and archived_at is null) < ${limit}`;
    try {
      const name = limit === Infinity ? row.name : onlyIf(hasRoom, row.name);
      await commitWithKey(call, [db.insert(properties).values({ ...row, name })], present(row));
      return true;
    } catch (error) {
      if (failedOnlyIf(error, "properties.name")) return false;
      throw error;
    }
  }

  let limit =
    session.mode === "enforce"
      ? limitOf((await gate.check(owner_id, request)).entitlement, session.next_limit)
      : Infinity;
  while (!(await insertUnder(limit))) {
    const reached = limit;
    const [{ entitlement }, nextLimit] = await Promise.all([
      gate.checkPlan(owner_id, (plan) => limitOf(plan) > reached, request),
      confirmNextLimit(call),
    ]);
    limit = limitOf(entitlement, nextLimit);
    if (limit <= reached) throw limitReached(call, limit, limit < limitOf(entitlement));
  }
  return present(row);
}

export async function updateProperty(call: SessionCall, id: string, changes: z.output<typeof PropertyChanges>) {
  const set = { ...changes, name: changes.name ?? sql`name` };
  return present(found(await call.db.update(properties).set(set).where(owned(call, id)).returning().get(), "property"));
}

const neverLet = ({ db }: DbDeps, id: string) =>
  and(
    notExists(
      db
        .select()
        .from(leases)
        .where(and(eq(leases.property_id, id), holdsItsDays)),
    ),
    notExists(db.select().from(maintenanceRequests).where(eq(maintenanceRequests.property_id, id))),
  );

export const canDelete = async (call: SessionCall, id: string) =>
  (await call.db.$count(properties, and(owned(call, id), neverLet(call, id)))) > 0;

/** Offers that came to nothing go with it. */
export async function deleteProperty(call: SessionCall, id: string) {
  const { db } = call;
  landlordOf(call);
  const property = await getProperty(call, id);
  const [, , left] = await batch(db, [
    db.delete(leases).where(and(eq(leases.property_id, id), neverLet(call, id))),
    db.delete(properties).where(and(owned(call, id), neverLet(call, id))),
    db.select({ id: properties.id }).from(properties).where(eq(properties.id, id)),
  ]);
  if (left?.results.length === 0) return property;
  const detail =
    "A property that has had a lease is kept, for the tenant's records. Archive it or, if it is only offered, withdraw that first.";
  throw new Problem(409, "property_leased", detail);
}

/** For a property that has been sold, say. It keeps its records, and no longer counts towards the plan's limit. */
export async function archiveProperty(call: SessionCall, id: string) {
  const { db, now } = call;
  const running = db
    .select()
    .from(leases)
    .where(and(eq(leases.property_id, id), holdsItsDays, not(isOverAt(now()))));
  const [archived] = await db
    .update(properties)
    .set({ archived_at: sql`coalesce(archived_at, ${now()})` })
    .where(and(owned(call, id), notExists(running)))
    .returning();
  if (archived) return present(archived);
  await getProperty(call, id);
  const detail = "This property has an offer, or a lease whose last day is not over. Withdraw or end that first.";
  throw new Problem(409, "property_leased", detail);
}

import { and, eq, gte, inArray, isNotNull, isNull, lte, ne, notExists, or, type SQL, sql } from "drizzle-orm";
import * as z from "zod";
import { batch, type DbDeps, failedOnlyIf, onlyIf } from "../../platform/db/d1.ts";
import { paging, toPage } from "../../platform/db/paging.ts";
import { found, Problem } from "../../platform/http/problem.ts";
import { DAY, timestamp } from "../../platform/time.ts";
import { isolate } from "../../sdk/contract/accounts/position-words.ts";
import { PageQuery, Timestamp } from "../../sdk/contract/common.ts";
import { formatDate } from "../../ui/format.ts";
import { spellingsOf } from "../auth/email.ts";
import { landlordOf, type SessionCall, visibleTo } from "../auth/sessions.ts";
import { tell } from "../messages/notifications.ts";
import { LEASE_STATUSES, leases, owners, properties, users } from "../schema.ts";

export const EndsOn = z.iso.date().nullable().meta({ description: "The last day, or null while it is open-ended." });
export const LeaseChanges = z.object({ ends_on: EndsOn });
export const LeaseQuery = PageQuery.extend({ property_id: z.string().max(100).optional() });
export const Lease = z
  .object({
    id: z.string(),
    status: z.enum(LEASE_STATUSES),
    property_id: z.string(),
    property_name: z.string(),
    property_address: z.string().nullable(),
    landlord_name: z.string(),
    tenant_email: z.string().meta({ description: "As the landlord gave it." }),
    tenant_name: z.string().nullable().meta({ description: "Given by accepting." }),
    starts_on: z.iso.date(),
    ends_on: EndsOn,
    created_at: Timestamp,
  })
  .meta({ id: "Lease" });
export type Lease = z.infer<typeof Lease>;
type Span = Pick<Lease, "starts_on" | "ends_on">;

export const leaseLink = (id: string) => `/leases/view/${id}`;

/** A lease's dates have no time zone, so its last day is over only when it is over everywhere. */
const earliestToday = (now: number) => new Date(now - DAY / 2).toISOString().slice(0, 10);
export const hasEnded = ({ ends_on }: Span, now: number) => !!ends_on && ends_on < earliestToday(now);
export const isOverAt = (now: number) => sql`coalesce(${leases.ends_on} < ${earliestToday(now)}, false)`;

export const spanOf = ({ starts_on, ends_on }: Span) =>
  ends_on ? `${formatDate(starts_on)} to ${formatDate(ends_on)}` : `${formatDate(starts_on)}, with no last day`;

/** An offer holds its days as a lease does, or two tenants could accept the same ones. */
export const holdsItsDays = inArray(leases.status, ["offered", "accepted"]);

export const selectLeases = ({ db }: DbDeps, where: SQL | undefined) =>
  db
    .select({
      seq: leases.seq,
      lease: leases,
      property_name: properties.name,
      // An offer that is over may have gone to the wrong person.
      property_address: sql<string | null>`iif(${holdsItsDays}, ${properties.address}, null)`,
      landlord_name: users.name,
    })
    .from(leases)
    .innerJoin(properties, eq(properties.id, leases.property_id))
    .innerJoin(owners, eq(owners.id, leases.owner_id))
    .innerJoin(users, eq(users.id, owners.user_id))
    .where(where);

interface LeaseRow extends Pick<Lease, "property_name" | "property_address" | "landlord_name"> {
  seq?: number;
  lease: Omit<typeof leases.$inferSelect, "seq" | "tenant_id">;
}

export function presentLease({ seq: _, lease, ...names }: LeaseRow): Lease {
  const { id, status, property_id, tenant_email, tenant_name, starts_on, ends_on } = lease;
  const created_at = timestamp(lease.created_at);
  return { id, status, property_id, ...names, tenant_email, tenant_name, starts_on, ends_on, created_at };
}

export const unclaimedAt = (email: string) =>
  and(inArray(leases.tenant_email, spellingsOf(email)), isNull(leases.tenant_id));

/** An offer that no list shows yet opens for a tenant at its address who knows its id, which only the landlord can tell. */
export async function getLease(call: SessionCall, id: string) {
  const { role, email } = call.session;
  const mayOpen = or(visibleTo(call, leases), role === "tenant" ? unclaimedAt(email) : undefined);
  return presentLease(found(await selectLeases(call, and(mayOpen, eq(leases.id, id))).get(), "lease"));
}

export async function listLeases(call: SessionCall, query: z.output<typeof LeaseQuery>, only?: SQL) {
  const { where, orderBy, limit } = paging(leases.seq, query);
  const ofProperty = query.property_id ? eq(leases.property_id, query.property_id) : undefined;
  const wanted = and(visibleTo(call, leases), ofProperty, only, where);
  return toPage(await selectLeases(call, wanted).orderBy(orderBy).limit(limit), query, presentLease);
}

export function requireOrder({ starts_on, ends_on }: Span) {
  if (!ends_on || ends_on >= starts_on) return;
  const errors = [{ field: "ends_on", message: "Cannot be before the first day" }];
  throw new Problem(422, "invalid_dates", "A lease cannot end before it starts.", { errors });
}

/** The property's other leases that have any of these days. */
const overlapping = ({ db }: DbDeps, lease: Span & Pick<Lease, "id" | "property_id">) =>
  db
    .select()
    .from(leases)
    .where(
      and(
        eq(leases.property_id, lease.property_id),
        ne(leases.id, lease.id),
        holdsItsDays,
        or(isNull(leases.ends_on), gte(leases.ends_on, lease.starts_on)),
        lease.ends_on ? lte(leases.starts_on, lease.ends_on) : undefined,
      ),
    );

const ifArchived = ({ db }: DbDeps, id: string) =>
  db
    .select()
    .from(properties)
    .where(and(eq(properties.id, id), isNotNull(properties.archived_at)));

type WantedDays = Parameters<typeof overlapping>[1];

/** The condition on which a lease may take these days. */
export const daysAreFree = (deps: DbDeps, wanted: WantedDays) =>
  sql`${notExists(overlapping(deps, wanted))} and ${notExists(ifArchived(deps, wanted.property_id))}`;

/** Throws the reason why they were not free, unless that has gone since. */
export async function refuseDays(deps: DbDeps, wanted: WantedDays) {
  if (await ifArchived(deps, wanted.property_id).get()) {
    throw new Problem(409, "property_archived", "This property is archived. To let it again, add it as a new one.");
  }
  const rival = await overlapping(deps, wanted).get();
  if (rival) throw overlapWith(rival);
}

function overlapWith(other: typeof leases.$inferSelect) {
  const [held, mend] =
    other.status === "offered" ? ["offered", "withdraw that offer"] : ["let", "end that lease sooner"];
  const detail = `This property is ${held} to ${other.tenant_email} from ${spanOf(other)}. Choose other days, or ${mend}.`;
  return new Problem(409, "lease_overlaps", detail, { lease_id: other.id });
}

export const closed = ({ status }: Lease) => new Problem(409, "lease_closed", `This lease was ${status}.`);

export function refuseIfClosed(lease: Lease) {
  if (lease.status === "declined" || lease.status === "withdrawn") throw closed(lease);
}

/** Only the days that it gains must be free, so leases that overlapped before the rule can still be shortened. */
export async function updateLease(
  call: SessionCall,
  id: string,
  changes: z.output<typeof LeaseChanges>,
): Promise<Lease> {
  landlordOf(call);
  const before = await getLease(call, id);
  const lease = { ...before, ...changes };
  requireOrder(lease);
  refuseIfClosed(before);
  if (lease.ends_on === before.ends_on) return before;
  const gainsFrom = before.ends_on && (!lease.ends_on || lease.ends_on > before.ends_on) && before.ends_on;
  const gained = gainsFrom && { ...lease, starts_on: dayAfter(gainsFrom) };
  const isUnchanged = sql`ends_on is ${before.ends_on} and status = ${before.status}`;
  const guard = gained ? sql`${isUnchanged} and ${daysAreFree(call, gained)}` : isUnchanged;
  const text = `Your lease of ${isolate(lease.property_name)} now runs from ${spanOf(lease)}.`;
  try {
    await batch(call.db, [
      call.db
        .update(leases)
        .set({ ...changes, status: onlyIf(guard, lease.status) })
        .where(eq(leases.id, id)),
      tell(call, "tenant", id, { type: "lease.changed", text, link: leaseLink(id) }),
    ]);
    return lease;
  } catch (error) {
    if (!failedOnlyIf(error, "leases.status")) throw error;
    if (gained) await refuseDays(call, gained);
    return updateLease(call, id, changes);
  }
}

/** The calendar's last day stands for its own next, so that dates still compare as text. */
const dayAfter = (date: string) =>
  date === "9999-12-31" ? date : Temporal.PlainDate.from(date).add({ days: 1 }).toString();

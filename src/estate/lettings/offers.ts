import { and, eq, inArray, isNotNull, sql } from "drizzle-orm";
import * as z from "zod";
import { commitWithKey } from "../../identity/idempotency.ts";
import { batch, type DbDeps, failedOnlyIf, listOf, onlyIf } from "../../platform/db/d1.ts";
import { Problem } from "../../platform/http/problem.ts";
import { newId } from "../../platform/ids.ts";
import { isolate } from "../../sdk/contract/accounts/position-words.ts";
import { hasEmail, inPunycode, UserEmail } from "../auth/email.ts";
import { takeTurn } from "../auth/limits.ts";
import { landlordOf, type SessionCall, tenantOf, type UserCall } from "../auth/sessions.ts";
import { emailTo, sendSoon } from "../messages/emails.ts";
import { markSeen, tell } from "../messages/notifications.ts";
import { leases, maintenanceRequests, type Role, users } from "../schema.ts";
import {
  closed,
  daysAreFree,
  EndsOn,
  getLease,
  type Lease,
  leaseLink,
  presentLease,
  refuseDays,
  requireOrder,
  selectLeases,
  spanOf,
  unclaimedAt,
} from "./leases.ts";
import { getProperty } from "./properties.ts";

// A lease starts as an offer to an address. Nothing that the landlord sees depends on whether that has an account.
// Anyone can register any address, so an account proves its own by verifying it, or by knowing the offer's id.

/** Each takes a statement of the batch that verifies an address. Any more are in the list, with no notification. */
const OFFERS_ANNOUNCED = 20;

export const NewLease = z.object({
  property_id: z.string().max(100),
  tenant_email: UserEmail.meta({ description: "It need not have an account yet." }),
  // A browser's date field makes 0027 of a year that is typed as 27.
  starts_on: z.iso.date().refine((day) => day >= "1900", "Must be in 1900 or later"),
  ends_on: EndsOn.default(null),
  needs_proof: z.boolean().optional().meta({
    description:
      "Keeps the offer from an unverified account that has the address already, unless it is given the offer's id. By default it holds once the estate sends email.",
  }),
});

type Offer = Pick<Lease, "id" | "landlord_name" | "property_name" | "starts_on" | "ends_on">;

const announce = (deps: DbDeps, offer: Offer) =>
  tell(deps, "tenant", offer.id, {
    type: "lease.offered",
    text: `${isolate(offer.landlord_name)} offered you a lease of ${isolate(offer.property_name)}, from ${spanOf(offer)}.`,
    link: leaseLink(offer.id),
  });

export async function offerLease(call: UserCall, asked: z.output<typeof NewLease>): Promise<Lease> {
  const { db, now, session, request, settings, mailer } = call;
  const { needs_proof = Boolean(settings.EMAIL_FROM && mailer), ...terms } = asked;
  const owner_id = landlordOf(call);
  requireOrder(terms);
  const property = await getProperty(call, terms.property_id);
  const row = { ...terms, id: newId("lse", now()), owner_id, created_at: now() };
  const isTenant = and(hasEmail(terms.tenant_email), needs_proof ? isNotNull(users.verified_at) : undefined);
  const tenant_id = sql`(${db.select({ id: users.id }).from(users).where(isTenant)})`;
  const status = onlyIf(daysAreFree(call, row), "offered");
  const mayMail =
    settings.EMAIL_FROM &&
    (await takeTurn(call, "emails", `offer ${inPunycode(terms.tenant_email)}`)) &&
    (await takeTurn(call, "offers", owner_id));
  const offer = presentLease({
    lease: { ...row, status: "offered", tenant_name: null },
    property_name: property.name,
    property_address: property.address,
    landlord_name: session.name,
  });
  const statements = [
    db.insert(leases).values({ ...row, tenant_id, status }),
    announce(call, offer),
    ...(mayMail ? emailTo(call, "lease_offered", row.id, new URL(request.url).origin) : []),
  ];
  try {
    await commitWithKey(call, statements, offer);
  } catch (error) {
    if (!failedOnlyIf(error, "leases.status")) throw error;
    await refuseDays(call, row);
    return offerLease(call, asked);
  }
  sendSoon(call);
  return offer;
}

const handOver = ({ db }: DbDeps, ids: string[], tenant_id: string) => [
  db
    .update(leases)
    .set({ tenant_id })
    .where(inArray(leases.id, listOf(ids))),
  db
    .update(maintenanceRequests)
    .set({ tenant_id })
    .where(inArray(maintenanceRequests.lease_id, listOf(ids))),
];

/** The statements that give a user the offers that waited for their address to be verified. */
export async function claimOffers(deps: DbDeps, user: { id: string; email: string }) {
  const offers = (await selectLeases(deps, and(unclaimedAt(user.email), eq(leases.status, "offered")))).map(
    presentLease,
  );
  if (offers.length === 0) return [];
  return [
    ...handOver(
      deps,
      offers.map(({ id }) => id),
      user.id,
    ),
    ...offers.slice(0, OFFERS_ANNOUNCED).map((offer) => announce(deps, offer)),
  ];
}

interface Move {
  status: Lease["status"];
  tenant_name?: string;
  /** It throws where the lease cannot make this move. */
  check(lease: Lease): void;
  told: Role;
  text(lease: Lease): string;
}

/** A move that has been made already is a success, and tells nobody again. */
async function move(call: SessionCall, id: string, how: Move): Promise<Lease> {
  const { status, tenant_name, check, told, text } = how;
  const lease = await getLease(call, id);
  if (lease.status === status) return lease;
  check(lease);
  const isUnchanged = sql`status = ${lease.status} and ends_on is ${lease.ends_on}`;
  try {
    await batch(call.db, [
      call.db
        .update(leases)
        .set({ status: onlyIf(isUnchanged, status), tenant_name })
        .where(eq(leases.id, id)),
      ...(call.session.role === "tenant" ? handOver(call, [id], call.session.user_id) : []),
      markSeen(call, leaseLink(id)),
      tell(call, told, id, { type: `lease.${status}`, text: text(lease), link: leaseLink(id) }),
    ]);
    return { ...lease, status, tenant_name: tenant_name ?? lease.tenant_name };
  } catch (error) {
    if (failedOnlyIf(error, "leases.status")) return move(call, id, how);
    throw error;
  }
}

function requireOffered(lease: Lease) {
  if (lease.status !== "offered") throw closed(lease);
}

export function acceptLease(call: SessionCall, id: string) {
  const { name } = tenantOf(call);
  return move(call, id, {
    status: "accepted",
    tenant_name: name,
    check: requireOffered,
    told: "landlord",
    text: ({ property_name }) => `${isolate(name)} accepted the lease of ${isolate(property_name)}.`,
  });
}

export function declineLease(call: SessionCall, id: string) {
  tenantOf(call);
  return move(call, id, {
    status: "declined",
    check: requireOffered,
    told: "landlord",
    text: (lease) =>
      `The lease of ${isolate(lease.property_name)} that you offered to ${lease.tenant_email} was declined.`,
  });
}

/** An accepted lease can be called off until its first day. After that it can only end. */
export const canWithdraw = ({ status, starts_on }: Lease, now: number) =>
  status === "offered" || (status === "accepted" && now < Date.parse(starts_on));

export function withdrawLease(call: SessionCall, id: string) {
  landlordOf(call);
  return move(call, id, {
    status: "withdrawn",
    check(lease) {
      if (canWithdraw(lease, call.now())) return;
      if (lease.status !== "accepted") throw closed(lease);
      throw new Problem(
        409,
        "lease_started",
        "This lease has been accepted and has started. Set its last day instead.",
      );
    },
    told: "tenant",
    text: (lease) => `${isolate(lease.landlord_name)} withdrew the lease of ${isolate(lease.property_name)}.`,
  });
}

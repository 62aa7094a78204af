import { and, count, eq, isNull, lte, type SQL, sql } from "drizzle-orm";
import type { DbDeps } from "../../platform/db/d1.ts";
import { paging, toPage } from "../../platform/db/paging.ts";
import { HOUR, timestamp } from "../../platform/time.ts";
import { DoorbellError } from "../../sdk/client/index.ts";
import type { PageQuery } from "../../sdk/contract/common.ts";
import type { Entitlement } from "../../sdk/contract/entitlement.ts";
import type { Owner } from "../../sdk/contract/estate.ts";
import type { EstateDeps } from "../deps.ts";
import { owners, users } from "../schema.ts";

/** Three calls each, well within what one cron run may make. */
const PROVISION_PAGE = 100;

/** Owners with their users' details. */
export const selectOwners = ({ db }: DbDeps, where: SQL | undefined) =>
  db
    .select({ owner: owners, seq: owners.seq, name: users.name, email: users.email, phone: users.phone })
    .from(owners)
    .innerJoin(users, eq(users.id, owners.user_id))
    .where(where);

export const findOwner = (deps: DbDeps, id: string) => selectOwners(deps, eq(owners.id, id)).get();
export type OwnerRow = NonNullable<Awaited<ReturnType<typeof findOwner>>>;

export const presentOwner = ({ owner, name, email }: OwnerRow): Owner => ({
  owner_id: owner.id,
  name,
  email,
  billing_status: owner.billing_status,
  created_at: timestamp(owner.created_at),
});

export async function listOwners(deps: DbDeps, query: PageQuery) {
  const { where, orderBy, limit } = paging(owners.seq, query);
  return toPage(await selectOwners(deps, where).orderBy(orderBy).limit(limit), query, presentOwner);
}

/** The statement that makes a user an owner, once. One made while billing is off is left for the backfill. */
export const mintOwner = ({ db, now, billing }: EstateDeps, id: string, user_id: string) =>
  db
    .insert(owners)
    .values({ id, user_id, created_at: now(), provision_at: billing && now() })
    .onConflictDoNothing({ target: owners.user_id });

/** `no_plan` is where DEFAULT_PLAN is archived or missing. */
type Provisioning = "landed" | "no_plan" | "refused" | "unreachable";

function failureOf(error: unknown): Provisioning {
  if (!(error instanceof DoorbellError)) return "unreachable";
  if (error.code === "plan_archived" || error.code === "plan_not_found") return "no_plan";
  return error.status === 409 || error.status === 422 ? "refused" : "unreachable";
}

/** Creates the customer and the first subscription in one call. Where that fails, cron tries until it lands. */
export async function provisionOwner(deps: EstateDeps, id: string): Promise<Provisioning> {
  const { db, now, log, billing, settings, requestId } = deps;
  const row = await findOwner(deps, id);
  if (!row || !billing) return "refused";
  const tryAgainAt = (provision_at: number | null) => db.update(owners).set({ provision_at }).where(eq(owners.id, id));
  try {
    const customer = { external_ref: id, name: row.name, email: row.email, plan: settings.DEFAULT_PLAN };
    const options = { requestId, retries: 0, timeoutMs: settings.GATE_DEADLINE };
    await billing.customers.create(customer, { ...options, idempotencyKey: `customer:${id}` }).catch((error) => {
      // The key has made a customer already, who may have been erased since. One who is still there stays as they are.
      const isSpent = error instanceof DoorbellError && error.code === "idempotency_key_reused";
      return isSpent ? billing.customers.create(customer, options) : Promise.reject(error);
    });
  } catch (error) {
    log.warn("owner.provision_failed", { owner_id: id, error });
    // The wait grows with the owner's age, so that one who is always refused does not crowd out the rest.
    await tryAgainAt(now() + Math.min(Math.floor((now() - row.owner.created_at) / 10), HOUR));
    return failureOf(error);
  }
  await tryAgainAt(null);
  log.info("owner.provisioned", { owner_id: id });
  return "landed";
}

export async function provisionWaitingOwners(deps: EstateDeps) {
  if (!deps.billing) return;
  const waiting = await deps.db
    .select({ id: owners.id })
    .from(owners)
    .where(lte(owners.provision_at, deps.now()))
    .orderBy(owners.provision_at)
    .limit(PROVISION_PAGE);
  for (const { id } of waiting) if ((await provisionOwner(deps, id)) === "unreachable") return;
}

export async function mirrorStatus({ db }: DbDeps, id: string, entitlement: Entitlement | null) {
  const billing_status = entitlement?.status ?? null;
  const differs = sql`${owners.billing_status} is not ${billing_status}`;
  await db
    .update(owners)
    .set({ billing_status })
    .where(and(eq(owners.id, id), differs));
}

export const countUnknownOwners = async ({ db }: DbDeps) =>
  (await db.select({ n: count() }).from(owners).where(isNull(owners.billing_status)).get())?.n ?? 0;

import { and, eq, gt, type SQL, sql } from "drizzle-orm";
import type * as z from "zod";
import type { DbDeps } from "../platform/db/d1.ts";
import { found } from "../platform/http/problem.ts";
import { newId, newLinkToken, sha256 } from "../platform/ids.ts";
import { SECOND, timestamp } from "../platform/time.ts";
import { NewPortalLink, type PortalLink } from "../sdk/contract/accounts/portal.ts";
import type { Call } from "./call.ts";
import { commit } from "./commit.ts";
import { apps, portalLinks } from "./schema.ts";

/** Each new link clears away this many expired ones, so the table needs no chore. */
const PRUNED = 20;

/** Where one customer's pages are. It is no secret, and keeps a tab from acting on a customer opened in another. */
export const portalHome = async ({ app_id, external_ref }: { app_id: string; external_ref: string }) =>
  `/portal/${(await sha256(`${app_id} ${external_ref}`)).slice(0, 16)}`;

/** A link, and the statements that store it. `origin` is where a browser reaches this Worker. */
export async function mintPortalLink(
  { db, now }: DbDeps,
  app_id: string,
  wanted: z.input<typeof NewPortalLink>,
  origin: string,
) {
  const { expires_in_seconds, ...scope } = NewPortalLink.parse(wanted);
  const token = newLinkToken();
  const expires_at = now() + expires_in_seconds * SECOND;
  const row = { ...scope, id: newId("lnk", now()), app_id, hash: await sha256(token), expires_at };
  const url = new URL(`${await portalHome(row)}?token=${token}`, origin).href;
  const answer: PortalLink = { id: row.id, url, expires_at: timestamp(expires_at) };
  const expired = sql`rowid in (select rowid from ${portalLinks} where expires_at <= ${now()} limit ${PRUNED})`;
  return { statements: [db.delete(portalLinks).where(expired), db.insert(portalLinks).values(row)], answer };
}

/** The caller vouches for the customer and the plans. */
export async function createPortalLink(
  call: Call,
  app_id: string,
  wanted: z.input<typeof NewPortalLink>,
  origin: string,
) {
  const minted = await mintPortalLink(call, app_id, wanted, origin);
  await commit(call, minted);
  return minted.answer;
}

/** The link that a token stands for, with its app. Nothing is remembered, so a revocation holds at once. */
export async function findPortalLink({ db, now }: DbDeps, token: string) {
  return db
    .select({ link: portalLinks, app: apps })
    .from(portalLinks)
    .innerJoin(apps, eq(apps.id, portalLinks.app_id))
    .where(and(eq(portalLinks.hash, await sha256(token)), gt(portalLinks.expires_at, now())))
    .get();
}

async function revoke(call: Call, app_id: string, which: SQL | undefined, subject: string) {
  const now = call.now();
  const live = and(eq(portalLinks.app_id, app_id), which, gt(portalLinks.expires_at, now));
  const statements = [call.db.update(portalLinks).set({ expires_at: 0 }).where(live).returning({ id: portalLinks.id })];
  const [result] = await commit(call, { statements, audit: { action: "portal_links.revoked", subject } });
  return { revoked: result?.results.length ?? 0 };
}

export async function revokePortalLink(call: Call, app_id: string, id: string) {
  const own = and(eq(portalLinks.id, id), eq(portalLinks.app_id, app_id));
  found(await call.db.select({ id: portalLinks.id }).from(portalLinks).where(own).get(), "portal_link");
  return revoke(call, app_id, own, id);
}

/** One customer's links or, given null, all of the app's. */
export const revokePortalLinks = (call: Call, app_id: string, external_ref: string | null) =>
  external_ref === null
    ? revoke(call, app_id, undefined, app_id)
    : revoke(call, app_id, eq(portalLinks.external_ref, external_ref), `${app_id} ${external_ref}`);

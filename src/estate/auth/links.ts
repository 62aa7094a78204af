import { and, eq, gt } from "drizzle-orm";
import * as z from "zod";
import type { DbDeps } from "../../platform/db/d1.ts";
import { Problem } from "../../platform/http/problem.ts";
import { newLinkToken, sha256 } from "../../platform/ids.ts";
import { DAY, HOUR } from "../../platform/time.ts";
import { emailLinks, users } from "../schema.ts";

const PURPOSES = {
  verify: { path: "/verify-email", lifeMs: 3 * DAY },
  reset: { path: "/reset-password", lifeMs: HOUR },
};
type Purpose = keyof typeof PURPOSES;

export const LinkToken = z.string().max(200).meta({ description: "The `token` in the emailed link." });

/** Made as its email goes, so the link's life starts then and no token waits in the queue. */
export async function mintLink({ db, now }: DbDeps, purpose: Purpose, user_id: string, origin: string) {
  const { path, lifeMs } = PURPOSES[purpose];
  const token = newLinkToken();
  await db.insert(emailLinks).values({ token_hash: await sha256(token), user_id, purpose, expires_at: now() + lifeMs });
  return new URL(`${path}?token=${token}`, origin);
}

export const deadLink = () =>
  new Problem(410, "link_invalid", "This link has expired or has been used. Ask for a new one.");

export async function openLink({ db, now }: DbDeps, purpose: Purpose, token: string) {
  const { token_hash, used_at, expires_at } = emailLinks;
  const link = await db
    .select({ token_hash, used_at, user: users })
    .from(emailLinks)
    .innerJoin(users, eq(users.id, emailLinks.user_id))
    .where(and(eq(token_hash, await sha256(token)), eq(emailLinks.purpose, purpose), gt(expires_at, now())))
    .get();
  if (!link) throw deadLink();
  return link;
}

import { and, eq, gt, lte } from "drizzle-orm";
import type { Context } from "hono";
import { permit } from "../identity/access.ts";
import { authenticate, type KeyHolder } from "../identity/authenticate.ts";
import { createVault } from "../identity/vault.ts";
import { batch } from "../platform/db/d1.ts";
import { Problem } from "../platform/http/problem.ts";
import { newId } from "../platform/ids.ts";
import { HOUR } from "../platform/time.ts";
import { privateCookie } from "../ui/site/cookies.ts";
import type { ConsoleDeps } from "./deps.ts";
import { consoleSessions } from "./schema.ts";

/** A working day, with room to spare. */
const SESSION_MS = 12 * HOUR;

const cookie = privateCookie("console_session");

export type Visitor = ConsoleDeps & { session?: KeyHolder & { id: string } };

/** Cookies have a key of their own, so that nothing sealed in the database can be opened by sending it as one. */
export const cookieVault = ({ settings }: ConsoleDeps) => createVault(`cookies ${settings.ENCRYPTION_KEY}`);

export async function signIn(deps: ConsoleDeps, c: Context, key: string) {
  const { db, now, log } = deps;
  const holder = await authenticate(deps, key);
  if (!holder) {
    log.warn("auth.refused", { path: c.req.path });
    throw new Problem(401, "invalid_key", "This key is unknown or revoked.");
  }
  permit(holder.powers, "read", "/console");
  const id = newId("ses", now());
  await batch(db, [
    db.delete(consoleSessions).where(lte(consoleSessions.expires_at, now())),
    db.insert(consoleSessions).values({ id, expires_at: now() + SESSION_MS }),
  ]);
  cookie.set(c, await cookieVault(deps).seal(`${id} ${key}`), SESSION_MS);
  log.info("console.signed_in", { actor: holder.actor });
}

/** The cookie holds the key, sealed, and each request checks it as the API would. So a session dies with its key. */
export async function identify(deps: ConsoleDeps, c: Context): Promise<Visitor> {
  const sealed = cookie.get(c);
  const opened =
    sealed &&
    (await cookieVault(deps)
      .open(sealed)
      .catch(() => undefined));
  const [, id, key] = /^(ses_\w+) (.+)$/.exec(opened ?? "") ?? [];
  if (!id || !key) return deps;
  const live = and(eq(consoleSessions.id, id), gt(consoleSessions.expires_at, deps.now()));
  const [row, holder] = await Promise.all([
    deps.db.select().from(consoleSessions).where(live).get(),
    authenticate(deps, key),
  ]);
  return row && holder ? { ...deps, session: { ...holder, id } } : deps;
}

export async function signOut({ db, session }: Visitor, c: Context) {
  if (session) await db.delete(consoleSessions).where(eq(consoleSessions.id, session.id));
  cookie.clear(c);
}

import { and, eq, exists, gt, inArray, lt, type SQL, sql } from "drizzle-orm";
import { batch, type DbDeps, onlyIf } from "../../platform/db/d1.ts";
import { Problem } from "../../platform/http/problem.ts";
import { newToken, newUlid, sha256 } from "../../platform/ids.ts";
import { DAY } from "../../platform/time.ts";
import type { BillingMode } from "../../sdk/contract/estate.ts";
import type { EstateDeps } from "../deps.ts";
import { emailLinks, loginFailures, owners, type Role, sessions, users } from "../schema.ts";
import { modeInForce, overrideColumn } from "../subscription/enforcement.ts";

const SESSION_MS = 30 * DAY;
const PRUNE_PAGE = 2000;

export interface Session {
  login_id: string;
  expires_at: number;
  user_id: string;
  name: string;
  email: string;
  phone: string | null;
  email_verified: boolean;
  role: Role;
  /** Null unless the user is acting as a landlord. */
  owner_id: string | null;
  next_limit: number | null;
  mode: BillingMode;
}

/** What a signed-in user's operation takes, where it needs only the database. */
export type SessionCall = DbDeps & { session: Session };

/** For an operation that also asks the gate or billing, or sends a message. Checks with one `request` share an answer. */
export type UserCall = EstateDeps & SessionCall & { request: Request };

/**
 * A new token, and the statement that stores its hash. One made `from` a session ends when that session does. It is
 * stored only while `valid` holds, so that none slips in behind a change of password.
 */
export async function mintSession(
  { db, now }: DbDeps,
  { user_id, role, from, valid = sql`true` }: { user_id: string; role: Role; from?: Session; valid?: SQL },
) {
  const token = newToken("dbs");
  const { login_id, expires_at } = from ?? { login_id: newUlid(now()), expires_at: now() + SESSION_MS };
  const row = { token_hash: await sha256(token), login_id, user_id, role: onlyIf(valid, role), expires_at };
  return { token, expires_at, insert: db.insert(sessions).values(row) };
}

/** The session of a token, from a header or a cookie alike. The enforcement switch is read in the same query. */
export async function findSession(deps: EstateDeps, token: string): Promise<Session | null> {
  const { login_id, expires_at, user_id, role } = sessions;
  const { name, email, phone, verified_at } = users;
  const row = await deps.db
    .select({
      login_id,
      expires_at,
      user_id,
      role,
      name,
      email,
      phone,
      verified_at,
      owner_id: owners.id,
      next_limit: owners.next_limit,
      override: overrideColumn,
    })
    .from(sessions)
    .innerJoin(users, eq(users.id, sessions.user_id))
    .leftJoin(owners, and(eq(owners.user_id, sessions.user_id), eq(sessions.role, "landlord")))
    .where(and(eq(sessions.token_hash, await sha256(token)), gt(sessions.expires_at, deps.now())))
    .get();
  if (!row) return null;
  const { override, verified_at: verified, ...session } = row;
  return { ...session, email_verified: verified !== null, mode: modeInForce(deps, override) };
}

/** For `onlyIf`, so that a change does not land behind a sign-out or a reset of the password. */
export const stillLoggedIn = ({ db, session }: SessionCall) =>
  exists(db.select().from(sessions).where(eq(sessions.login_id, session.login_id)));

export const loggedOut = () => new Problem(401, "invalid_token", "Log in again.");

export async function logOut({ db, session }: SessionCall) {
  await db.delete(sessions).where(eq(sessions.login_id, session.login_id));
}

/** The owner that the caller acts for. */
export function landlordOf({ session }: SessionCall): string {
  if (session.owner_id) return session.owner_id;
  throw new Problem(403, "landlord_required", "Only a landlord can do this. Switch role first.");
}

export function tenantOf({ session }: SessionCall): Session {
  if (session.role === "tenant") return session;
  throw new Problem(403, "tenant_required", "Only a tenant can do this. Switch role first.");
}

/** Whose idempotency keys a call's are. Each role has its own, since an answer is for one role's eyes. */
export const keyScopeOf = ({ session }: Pick<UserCall, "session">) => session.owner_id ?? session.user_id;

/** The rows of a table that the caller may see: their own as a landlord, or their own as a tenant. */
export const visibleTo = (
  { session }: SessionCall,
  table: Record<"owner_id" | "tenant_id", Parameters<typeof eq>[0]>,
) => (session.owner_id ? eq(table.owner_id, session.owner_id) : eq(table.tenant_id, session.user_id));

export async function pruneSessions({ db, now }: DbDeps) {
  const rowid = sql`rowid`;
  const prunings = [sessions, loginFailures, emailLinks].map((table) => {
    const expired = db.select({ rowid }).from(table).where(lt(table.expires_at, now())).limit(PRUNE_PAGE);
    return db.delete(table).where(inArray(rowid, expired));
  });
  await batch(db, prunings);
}

import { and, eq, exists, notExists } from "drizzle-orm";
import type { Context } from "hono";
import * as z from "zod";
import { batch, type DbDeps, failedOnlyIf, onlyIf } from "../../platform/db/d1.ts";
import { Problem } from "../../platform/http/problem.ts";
import { newId, newUlid } from "../../platform/ids.ts";
import { timestamp } from "../../platform/time.ts";
import { Text, Timestamp } from "../../sdk/contract/common.ts";
import type { EstateDeps } from "../deps.ts";
import { emailTo, sendSoon } from "../messages/emails.ts";
import { owners, type Role, users } from "../schema.ts";
import { mintOwner, provisionOwner } from "../subscription/owners.ts";
import { hasEmail, UserEmail } from "./email.ts";
import { accountLimit, addressOf, onLoginTurn, requireTurn } from "./limits.ts";
import { hashPassword, passwordMatches } from "./passwords.ts";
import { loggedOut, mintSession, type SessionCall, stillLoggedIn, type UserCall } from "./sessions.ts";

/** Where a request came from, and the origin that it asked. */
export const clientOf = (c: Context) => ({ address: addressOf(c), origin: new URL(c.req.url).origin });
export type Client = ReturnType<typeof clientOf>;

export const Password = z.string().max(1024);
export const NewPassword = Password.min(8, "Must be at least 8 characters");
const Phone = z
  .string()
  .transform((text) => text.replaceAll(/[\s().-]/g, ""))
  .pipe(z.string().regex(/^\+[1-9]\d{6,14}$/, "Must start with + and the country code, such as +960"))
  .meta({ description: "Payment reminders are texted here." });

export const RoleChoice = z.object({ role: z.enum(["landlord", "tenant"]) });
export const Credentials = z.object({
  email: UserEmail,
  password: Password,
  role: z.enum(["registered", "last"]).default("registered").meta({ description: "Which role the token is for." }),
});
type Credentials = z.output<typeof Credentials>;
export const Registration = z.object({
  email: UserEmail,
  password: NewPassword,
  name: Text(200),
  phone: Phone.nullish(),
  ...RoleChoice.shape,
});

export const DetailChanges = Registration.pick({ name: true, phone: true }).partial();

export const SignedIn = z
  .object({
    token: z.string(),
    expires_at: Timestamp,
    ...RoleChoice.shape,
    owner_id: z.string().nullable().meta({ description: "A ULID. Null for a tenant." }),
  })
  .meta({ id: "SignedIn" });
export type SignedIn = z.infer<typeof SignedIn>;

const presentSession = (
  session: { token: string; expires_at: number },
  role: Role,
  ownerId?: string | null,
): SignedIn => ({
  token: session.token,
  expires_at: timestamp(session.expires_at),
  role,
  owner_id: (role === "landlord" && ownerId) || null,
});

const wrongCredentials = () => new Problem(401, "invalid_credentials", "The email or the password is wrong.");

export async function register(
  deps: EstateDeps,
  { password, ...details }: z.output<typeof Registration>,
  client: Client,
) {
  const { db, now, log } = deps;
  await requireTurn(deps, "registrations", client.address);
  const user = { ...details, id: newId("usr", now()), password_hash: hashPassword(password), created_at: now() };
  const ownerId = user.role === "landlord" ? newUlid(now()) : null;
  const session = await mintSession(deps, { user_id: user.id, role: user.role });
  const email = onlyIf(notExists(db.select().from(users).where(hasEmail(user.email))), user.email);
  await batch(db, [
    db.insert(users).values({ ...user, email }),
    ...(ownerId ? [mintOwner(deps, ownerId, user.id)] : []),
    session.insert,
    ...emailTo(deps, "verify", user.id, client.origin),
  ]).catch((error) => {
    throw failedOnlyIf(error, "users.email")
      ? new Problem(409, "email_taken", "This email has an account. Sign in, or reset its password.")
      : error;
  });
  log.info("user.registered", { user_id: user.id, owner_id: ownerId });
  sendSoon(deps);
  if (ownerId) await provisionOwner(deps, ownerId);
  return presentSession(session, user.role, ownerId);
}

const ownerOf = ({ db }: DbDeps, userId: string) =>
  db.select({ id: owners.id }).from(owners).where(eq(owners.user_id, userId));

const ownerIn = (results: D1Result[]) => (results.at(-1)?.results[0] as { id: string } | undefined)?.id;

/** For a user who has just proved who they are, unless their password has changed since. */
export async function startSession(deps: DbDeps, user: typeof users.$inferSelect, which: Credentials["role"]) {
  const { db } = deps;
  const role = (which === "last" && user.last_role) || user.role;
  const unchanged = and(eq(users.id, user.id), eq(users.password_hash, user.password_hash));
  const valid = exists(db.select().from(users).where(unchanged));
  const session = await mintSession(deps, { user_id: user.id, role, valid });
  const results = await batch(db, [session.insert, ownerOf(deps, user.id)]).catch((error) => {
    throw failedOnlyIf(error, "sessions.role") ? wrongCredentials() : error;
  });
  return presentSession(session, role, ownerIn(results));
}

export async function logIn(deps: EstateDeps, { email, password, role }: Credentials, { address }: Client) {
  const limit = await accountLimit(deps, email, address);
  await limit.check();
  return onLoginTurn(deps, address, async () => {
    const user = await deps.db.select().from(users).where(hasEmail(email)).get();
    if (!passwordMatches(password, user?.password_hash) || !user) {
      await limit.countFailure();
      deps.log.info("login.failed");
      throw wrongCredentials();
    }
    // Guesses sent together all passed the first check, and the limit may have been spent since.
    await limit.check();
    return startSession(deps, user, role);
  });
}

/** A token for the other role. Whoever acts as a landlord for the first time becomes an owner, and a customer. */
export async function switchRole(call: UserCall, role: Role) {
  const { db, now, session: from } = call;
  const { user_id } = from;
  const session = await mintSession(call, { user_id, role, from, valid: stillLoggedIn(call) });
  const newOwnerId = newUlid(now());
  const results = await batch(db, [
    session.insert,
    db.update(users).set({ last_role: role }).where(eq(users.id, user_id)),
    ...(role === "landlord" ? [mintOwner(call, newOwnerId, user_id)] : []),
    ownerOf(call, user_id),
  ]).catch((error) => {
    throw failedOnlyIf(error, "sessions.role") ? loggedOut() : error;
  });
  if (ownerIn(results) === newOwnerId) await provisionOwner(call, newOwnerId);
  return presentSession(session, role, ownerIn(results));
}

/** Billing keeps the name that it was given, and an accepted lease its tenant's. */
export async function updateDetails({ db, session }: SessionCall, changes: z.output<typeof DetailChanges>) {
  const [details] = await db
    .update(users)
    .set({ ...changes, name: changes.name ?? users.name })
    .where(eq(users.id, session.user_id))
    .returning({ name: users.name, phone: users.phone });
  return { ...session, ...details };
}

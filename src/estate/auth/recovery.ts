import { and, eq, exists, isNull, ne, sql } from "drizzle-orm";
import * as z from "zod";
import { batch, type DbDeps, failedOnlyIf, onlyIf } from "../../platform/db/d1.ts";
import { Problem } from "../../platform/http/problem.ts";
import { MINUTE } from "../../platform/time.ts";
import type { EstateDeps } from "../deps.ts";
import { claimOffers } from "../lettings/offers.ts";
import { emailTo, sendSoon } from "../messages/emails.ts";
import { emailLinks, sessions, users } from "../schema.ts";
import { type Client, NewPassword, Password, type SignedIn, startSession } from "./accounts.ts";
import { hasEmail, inPunycode, UserEmail } from "./email.ts";
import { accountLimit, requireTurn, takeTurn } from "./limits.ts";
import { deadLink, LinkToken, openLink } from "./links.ts";
import { hashPassword, passwordMatches } from "./passwords.ts";
import { loggedOut, type SessionCall, stillLoggedIn, type UserCall } from "./sessions.ts";

/** A form that is sent twice finds its link used. For this long, the same password gets the same answer. */
const REPEAT_MS = MINUTE;

export const ResetRequest = z.object({ email: UserEmail });
export const Verification = z.object({ token: LinkToken });
export const PasswordReset = z.object({ token: LinkToken, password: NewPassword });
export const PasswordChange = z.object({ current_password: Password, password: NewPassword });

function requireEmail({ settings }: EstateDeps) {
  if (!settings.EMAIL_FROM)
    throw new Problem(409, "email_off", "This site is not set up to send email. Ask its owner.");
}

/** The statements that record an address as its user's own, and hand them the leases offered to it. */
const verified = async (deps: DbDeps, user: { id: string; email: string }) => [
  deps.db
    .update(users)
    .set({ verified_at: sql`coalesce(verified_at, ${deps.now()})` })
    .where(eq(users.id, user.id)),
  ...(await claimOffers(deps, user)),
];

export async function resendVerification(call: UserCall, { origin }: Client) {
  const { user_id, email, email_verified } = call.session;
  requireEmail(call);
  if (email_verified) return;
  await requireTurn(call, "emails", `verify ${inPunycode(email)}`);
  await batch(call.db, emailTo(call, "verify", user_id, origin));
  sendSoon(call);
}

/** It takes the account's own session too, or opening a stranger's link would vouch for the stranger. */
export async function verifyEmail(call: SessionCall, token: string) {
  const { user } = await openLink(call, "verify", token);
  if (user.id !== call.session.user_id) {
    throw new Problem(
      409,
      "wrong_account",
      "This link is for another account. Sign in to that one, and open it again.",
    );
  }
  await batch(call.db, await verified(call, user));
}

/** The account is looked for after the answer, so neither its words nor its timing tell whether there is one. */
export async function requestReset(deps: EstateDeps, email: string, { address, origin }: Client) {
  requireEmail(deps);
  await requireTurn(deps, "resets", address);
  async function mail() {
    const user = await deps.db.select({ id: users.id }).from(users).where(hasEmail(email)).get();
    if (!user || !(await takeTurn(deps, "emails", `reset ${inPunycode(email)}`))) return;
    await batch(deps.db, emailTo(deps, "reset", user.id, origin));
    sendSoon(deps);
  }
  deps.defer(mail());
}

/** Ends every session and every other link, and signs in. Only the address's owner has the link, so it verifies too. */
export async function resetPassword(
  deps: EstateDeps,
  reset: z.output<typeof PasswordReset>,
  client: Client,
): Promise<SignedIn> {
  const { db, now, log } = deps;
  const { user, token_hash, used_at } = await openLink(deps, "reset", reset.token);
  const isThis = eq(emailLinks.token_hash, token_hash);
  if (used_at !== null) {
    await requireTurn(deps, "password_changes", user.id);
    if (!passwordMatches(reset.password, user.password_hash)) throw deadLink();
    return startSession(deps, user, "last");
  }
  const password_hash = hashPassword(reset.password);
  const unused = db
    .select()
    .from(emailLinks)
    .where(and(isThis, isNull(emailLinks.used_at)));
  try {
    await batch(db, [
      db
        .update(users)
        .set({ password_hash: onlyIf(exists(unused), password_hash) })
        .where(eq(users.id, user.id)),
      db
        .update(emailLinks)
        .set({ used_at: now(), expires_at: now() + REPEAT_MS })
        .where(isThis),
      db.delete(emailLinks).where(and(eq(emailLinks.user_id, user.id), ne(emailLinks.token_hash, token_hash))),
      db.delete(sessions).where(eq(sessions.user_id, user.id)),
      (await accountLimit(deps, user.email, client.address)).lift(),
      ...(await verified(deps, user)),
    ]);
  } catch (error) {
    if (failedOnlyIf(error, "users.password_hash")) return resetPassword(deps, reset, client);
    throw error;
  }
  log.info("password.changed", { user_id: user.id, by: "reset" });
  return startSession(deps, { ...user, password_hash }, "last");
}

/** Ends every other login, and every link that could set a password. */
export async function changePassword(call: UserCall, change: z.output<typeof PasswordChange>, client: Client) {
  const { db, log, session } = call;
  const { user_id, login_id } = session;
  await requireTurn(call, "password_changes", user_id);
  const isUser = eq(users.id, user_id);
  const old = (await db.select().from(users).where(isUser).get())?.password_hash ?? "";
  if (!passwordMatches(change.current_password, old)) {
    // The form was sent twice.
    if (passwordMatches(change.password, old)) return;
    const errors = [{ field: "current_password", message: "Is not your password" }];
    throw new Problem(422, "wrong_password", "Your current password is not that.", { errors });
  }
  // A reset that has just ended this session must not be overwritten by it.
  await batch(db, [
    db
      .update(users)
      .set({ password_hash: onlyIf(stillLoggedIn(call), hashPassword(change.password)) })
      .where(isUser),
    db.delete(sessions).where(and(eq(sessions.user_id, user_id), ne(sessions.login_id, login_id))),
    db.delete(emailLinks).where(and(eq(emailLinks.user_id, user_id), eq(emailLinks.purpose, "reset"))),
    ...emailTo(call, "password_changed", user_id, client.origin),
  ]).catch((error) => {
    throw failedOnlyIf(error, "users.password_hash") ? loggedOut() : error;
  });
  log.info("password.changed", { user_id, by: "user" });
  sendSoon(call);
}

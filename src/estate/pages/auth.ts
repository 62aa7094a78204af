import type { Context } from "hono";
import { Problem } from "../../platform/http/problem.ts";
import { privateCookie } from "../../ui/site/cookies.ts";
import { type PageGuard, pagesBehind } from "../../ui/site/site.tsx";
import type { SignedIn } from "../auth/accounts.ts";
import { landlordPaywall, paused } from "../auth/guards.ts";
import { findSession, type Session } from "../auth/sessions.ts";
import type { EstateDeps } from "../deps.ts";
import type { Role } from "../schema.ts";
import { type PageCall, wasAdded } from "./repeats.ts";

export const HOMES = { landlord: "/properties", tenant: "/leases" };
export const BILLING = "/billing";

export type Visitor = EstateDeps & { session?: Session | null };

/** It holds the same token as the API's `Authorization` header. */
export const sessionCookie = privateCookie("estate_session");

export const otherRole = (role: Role): Role => (role === "tenant" ? "landlord" : "tenant");

/** Gives the first page of the role that was signed in to. */
export async function keepSession({ now }: EstateDeps, c: Context, signingIn: Promise<SignedIn>) {
  const { token, expires_at, role } = await signingIn;
  sessionCookie.set(c, token, Date.parse(expires_at) - now());
  return HOMES[role];
}

export async function identify(deps: EstateDeps, c: Context): Promise<Visitor> {
  const token = sessionCookie.get(c);
  return { ...deps, session: token ? await findSession(deps, token) : null };
}

/** The API's own gate. It refuses by throwing, so that the form comes back with what was typed, and the way out. */
const paywall = landlordPaywall({
  alwaysAllow: [BILLING, "/notifications", "/role", "/account", "/verify-email"],
  async refuse(c, decision) {
    throw await paused(c, decision, BILLING, "form");
  },
});

export const openPage = pagesBehind({ admit: (visitor: Visitor) => visitor });

const guardFor = (role?: Role): PageGuard<Visitor, PageCall> => ({
  admit({ session, ...deps }, c) {
    if (!session) throw new Problem(401, "token_missing", "Sign in first.");
    if (role && session.role !== role) {
      throw new Problem(403, `${role}_required`, `This page is for a ${role}. Switch role under Account.`);
    }
    c.set("session", session);
    return { ...deps, session, request: c.req.raw };
  },
  async perform(call, sending, run, c) {
    call.sending = sending;
    let answer: unknown;
    const save = async () => {
      answer = await run();
    };
    await paywall(c, save).catch(async (error) => {
      // A form that was saved before the landlord lapsed gets its first answer.
      const isPaused = error instanceof Problem && error.code === "subscription_required";
      return isPaused && (await wasAdded(call)) ? save() : Promise.reject(error);
    });
    return answer;
  },
});

export const userPage = pagesBehind(guardFor());
export const landlordPage = pagesBehind(guardFor("landlord"));
export const tenantPage = pagesBehind(guardFor("tenant"));

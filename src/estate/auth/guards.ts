import type { Context, MiddlewareHandler } from "hono";
import { timingSafeEqual } from "hono/utils/buffer";
import { firstUseOfKey, IDEMPOTENCY_HEADER, once } from "../../identity/idempotency.ts";
import { Problem } from "../../platform/http/problem.ts";
import { bearerToken, type Guard } from "../../platform/http/route.ts";
import { type PaywallOptions, paywall } from "../../sdk/gate/hono.ts";
import type { Decision } from "../../sdk/gate/index.ts";
import type { EstateDeps } from "../deps.ts";
import { recordObservedWrite } from "../subscription/enforcement.ts";
import { glanceAtPosition, pausedNotice } from "../subscription/position.ts";
import { findSession, keyScopeOf, landlordOf, type Session, type UserCall } from "./sessions.ts";

export interface EstateEnv {
  Bindings: EstateDeps;
  Variables: { session?: Session };
}

/** A blocked landlord can always see what is owed, pay, read notices, switch role and sign out. */
const ALWAYS_ALLOW = ["/api/billing", "/api/notifications", "/auth"];

const PAY_URL = "/api/billing/payment-instructions";

async function bearerSession(c: Context<EstateEnv>): Promise<Session> {
  const token = bearerToken(c.req.raw);
  if (!token) throw new Problem(401, "token_missing", "Log in, and send the token as `Authorization: Bearer <token>`.");
  const session = c.get("session") ?? (await findSession(c.env, token));
  if (!session) throw new Problem(401, "invalid_token", "This token is unknown or has expired. Log in again.");
  return session;
}

/** Finds the session ahead of the paywall, which needs to know who is asking. */
export const withBearerSession: MiddlewareHandler<EstateEnv> = async (c, next) => {
  c.set("session", await bearerSession(c));
  await next();
};

/** The 402, in the words of the landlord's position. One that billing has just failed to confirm gets by without. */
export async function paused(
  c: Context<EstateEnv>,
  { status, tier }: Decision,
  pay_url: string,
  shownIn: "api" | "form",
) {
  const ownerId = c.get("session")?.owner_id;
  const position = ownerId && tier !== "stale" ? await glanceAtPosition(c.env, ownerId, "enforce") : null;
  const { title, text } = (position?.allowed === false && position.notice) || pausedNotice(status);
  const members = { subscription_status: status, pay_url, position };
  const words = `${title}.\n${text}`;
  const detail = shownIn === "form" ? `This was not saved. ${words}` : words.replaceAll("\n", " ");
  return new Problem(402, "subscription_required", detail, members);
}

/** Gates whoever `session` names. Pages pass their own `alwaysAllow` and `refuse`. */
export const landlordPaywall = (options: Partial<PaywallOptions<EstateEnv>> = {}) =>
  paywall<EstateEnv>({
    gate: (c) => c.env.gate,
    log: (c) => c.env.log,
    mode: (c) => c.get("session")?.mode ?? "off",
    customer: (c) => c.get("session")?.owner_id,
    alwaysAllow: ALWAYS_ALLOW,
    payUrl: PAY_URL,
    async refuse(c, decision) {
      const pay_url = new URL(PAY_URL, c.req.url).href;
      return (await paused(c, decision, pay_url, "api")).toResponse(c.env.requestId);
    },
    onWouldBlock: (c, ownerId) => c.env.defer(recordObservedWrite(c.env, ownerId)),
    ...options,
  });

const judgeWrite = landlordPaywall();

/** A request whose key has been used can change nothing, so it gets its first answer though the landlord has lapsed. */
export const apiPaywall: MiddlewareHandler<EstateEnv> = async (c, next) => {
  const refusal = await judgeWrite(c, next);
  const key = refusal && c.req.method === "POST" && c.req.header("idempotency-key");
  const isRepeat = key && (await firstUseOfKey(c.env, keyScopeOf({ session: await bearerSession(c) }), key));
  return isRepeat ? next() : refusal;
};

export const signedIn: Guard<EstateDeps, UserCall> = {
  credential: { name: "sessionToken", description: "The `token` from registering, logging in or switching role." },
  admit: async (deps, { c }, next) => next({ ...deps, session: await bearerSession(c), request: c.req.raw }),
};

/** For `/api`. The routes under `/auth` take no idempotency key, since it would store their tokens. */
export const asUser: Guard<EstateDeps, UserCall> = {
  ...signedIn,
  postHeaders: IDEMPOTENCY_HEADER,
  admit: (deps, incoming, next) =>
    signedIn.admit(deps, incoming, (call) => once(call, keyScopeOf(call), incoming, () => next(call))),
};

/** Refuses a tenant before the body is read, so that they hear of their role and not of a field. */
export const asLandlord: Guard<EstateDeps, UserCall> = {
  ...asUser,
  admit: (deps, incoming, next) =>
    asUser.admit(deps, incoming, (call) => {
      landlordOf(call);
      return next(call);
    }),
};

export const opsKey: Guard<EstateDeps, EstateDeps> = {
  credential: { name: "opsKey", description: "The OPS_KEY secret." },
  async admit(deps, { c }, next) {
    const token = bearerToken(c.req.raw);
    if (token && (await timingSafeEqual(token, deps.settings.OPS_KEY))) return next(deps);
    deps.log.warn("auth.refused", { path: c.req.path.slice(0, 200) });
    throw token
      ? new Problem(401, "invalid_key", "This is not the ops key.")
      : new Problem(401, "key_missing", "Send the ops key as `Authorization: Bearer <key>`.");
  },
};

import { Problem } from "../platform/http/problem.ts";
import { bearerToken, type Guard, type Incoming } from "../platform/http/route.ts";
import { permit } from "./access.ts";
import { authenticate } from "./authenticate.ts";
import type { AppCall, AppsDeps, Call, CommitDeps } from "./call.ts";
import { IDEMPOTENCY_HEADER, once } from "./idempotency.ts";
import type { AppRow } from "./schema.ts";

const APP_KEY = { name: "appKey", description: "An app's key. It sees only that app's rows." };
const ADMIN_KEY = {
  name: "adminKey",
  description: "The ADMIN_KEY secret, or a named admin key, whose role must allow the call.",
};

async function authenticated(deps: AppsDeps, { c }: Incoming) {
  const token = bearerToken(c.req.raw);
  const holder = token && (await authenticate(deps, token));
  if (holder) return holder;
  deps.log.warn("auth.refused", { path: c.req.path });
  throw token
    ? new Problem(401, "invalid_key", "This key is unknown or revoked.")
    : new Problem(401, "key_missing", "Send a key as `Authorization: Bearer <key>`.");
}

/** The holder of the request's key, which must be of the kind that the route takes, and have the power to call it. */
async function holderOf(deps: AppsDeps, incoming: Incoming, kind?: "app" | "admin") {
  const holder = await authenticated(deps, incoming);
  if (kind === "app" && !holder.app) {
    throw new Problem(403, "app_key_required", "This route takes an app's key, and not an admin key.");
  }
  if (kind === "admin" && holder.app) {
    throw new Problem(403, "admin_key_required", "This route takes an admin key, and not an app's key.");
  }
  permit(holder.powers, incoming.spec.method === "get" ? "read" : "write", incoming.spec.path);
  return holder;
}

interface AppKeyOptions<Deps extends CommitDeps, Opened> {
  /** Turns the call into the one that the route gets. Its idempotency key is kept in that call's database. */
  open?(call: AppCall<Deps>): Opened | Promise<Opened>;
  /** False suits an operation that checks idempotency keys itself, many to a query. */
  lookFirst?: boolean;
}

export const appKey = <Deps extends CommitDeps, Opened extends AppCall = AppCall<Deps>>({
  open = (call) => call as AppCall as Opened,
  lookFirst,
}: AppKeyOptions<Deps, Opened> = {}): Guard<Deps & AppsDeps, Opened> => ({
  credential: APP_KEY,
  postHeaders: IDEMPOTENCY_HEADER,
  async admit(deps, incoming, next) {
    const { actor, app } = await holderOf(deps, incoming, "app");
    const call = await open({ ...deps, actor, app: app as AppRow });
    return once(call, call.app.id, incoming, () => next(call), { lookFirst });
  },
});

export const adminKey = <Deps extends CommitDeps>(): Guard<Deps & AppsDeps, Call<Deps>> => ({
  credential: ADMIN_KEY,
  postHeaders: IDEMPOTENCY_HEADER,
  async admit(deps, incoming, next) {
    const { actor } = await holderOf(deps, incoming, "admin");
    const call = { ...deps, actor };
    return once(call, "admin", incoming, () => next(call));
  },
});

/** For reads that take either kind of key. The call has `app` only where the key is an app's. */
export const anyKey = <Deps extends CommitDeps>(): Guard<Deps & AppsDeps, Call<Deps> & { app?: AppRow }> => ({
  credential: { name: "anyKey", description: "An app's key, or an admin key, which sees every app's rows." },
  async admit(deps, incoming, next) {
    const { actor, app } = await holderOf(deps, incoming);
    return next({ ...deps, actor, app: app ?? undefined });
  },
});

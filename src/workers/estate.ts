import { estateStores, runInInbox } from "../backup/estate.ts";
import type { Query } from "../backup/sql.ts";
import { estateApp, estateChores, estateHealth } from "../estate/app.ts";
import { configuredSources, type EstateDeps, EstateSettings, INBOX_SOURCES, UNSEALED } from "../estate/deps.ts";
import { estateHandlers } from "../estate/handlers.ts";
import { httpSmsProvider } from "../estate/messages/sms-provider.ts";
import { lookUpEntitlement } from "../estate/subscription/ask-billing.ts";
import { mirrorStatus, provisionOwner } from "../estate/subscription/owners.ts";
import { runChores } from "../platform/cron.ts";
import { openDb } from "../platform/db/d1.ts";
import { serve } from "../platform/http/serve.ts";
import { placed } from "../platform/placement.ts";
import { createPlatform, type Invocation, requestIdOf } from "../platform/platform.ts";
import { oncePerEnv, parseSettings } from "../platform/settings.ts";
import { createClient } from "../sdk/client/index.ts";
import { DurableKeeper, durableGateStore, type KeeperOptions } from "../sdk/gate/cloudflare.ts";
import { createGate, type GateSettings } from "../sdk/gate/index.ts";
import { DurableInbox, durableInbox } from "../sdk/receiver/cloudflare.ts";
import { createReceiver } from "../sdk/receiver/index.ts";

interface Env {
  ESTATE_DB: D1Database;
  ENTITLEMENT_CACHE: KVNamespace;
  INBOX: DurableObjectNamespace<InboxObject>;
  ENTITLEMENT: DurableObjectNamespace<EntitlementObject>;
  EMAIL?: SendEmail;
  RATE_LIMIT?: RateLimit;
}

const wiring = oncePerEnv((env: Env) => {
  const settings = parseSettings(EstateSettings, env);
  const { BILLING_MODE, BILLING_URL: url, BILLING_API_KEY: key, SMS_URL, SMS_API_KEY } = settings;
  const inboxes = placed(env.INBOX, settings.LOCATION_HINT);
  const inbox = durableInbox(inboxes, { sources: INBOX_SOURCES });
  return {
    settings,
    db: openDb(env.ESTATE_DB),
    billing: BILLING_MODE !== "off" && url && key ? createClient({ url, key }) : null,
    sms: SMS_URL && SMS_API_KEY ? httpSmsProvider(SMS_URL, SMS_API_KEY, (to, init) => fetch(to, init)) : null,
    inbox,
    stores: estateStores(env.ESTATE_DB, inboxes, INBOX_SOURCES),
    receiver: createReceiver({ sources: configuredSources(settings), inbox }),
    store: durableGateStore(env.ENTITLEMENT_CACHE, placed(env.ENTITLEMENT, settings.LOCATION_HINT)),
  };
});

const gateSettings = (deps: Omit<EstateDeps, "gate">): GateSettings => ({
  lookup: lookUpEntitlement(deps),
  freshMs: deps.settings.GATE_FRESH,
  staleMs: deps.settings.GATE_STALE,
  deadlineMs: deps.settings.GATE_DEADLINE,
  log: deps.log,
});

function makeDeps(env: Env, invocation: Invocation, requestId?: string): EstateDeps {
  const { settings, db, billing, sms, inbox, receiver, store, stores } = wiring(env);
  const base = Object.assign(createPlatform(db, invocation, requestId), {
    settings,
    billing,
    sms,
    inbox,
    receiver,
    stores,
    vault: UNSEALED,
  });
  const provision = (ownerId: string) => provisionOwner(deps, ownerId);
  const gate = createGate({ ...gateSettings(base), store, provision, defer: base.defer });
  const deps: EstateDeps = Object.assign(base, { gate, mailer: env.EMAIL });
  return deps;
}

export default {
  fetch: (request, env, ctx) => serve(estateApp, request, (id) => makeDeps(env, ctx, id), env.RATE_LIMIT),
  async scheduled(_controller, env, ctx) {
    const deps = makeDeps(env, ctx, requestIdOf());
    await runChores(deps, estateChores);
    await estateHealth.check(deps);
  },
} satisfies ExportedHandler<Env>;

export class InboxObject extends DurableInbox<Env> {
  /** For backups. */
  query(queries: Query[], intent: "read" | "write") {
    return runInInbox(this.ctx.storage, queries, intent);
  }

  protected options() {
    const deps = makeDeps(this.env, this.ctx);
    return { handlers: estateHandlers(deps), log: deps.log };
  }
}

export class EntitlementObject extends DurableKeeper<Env> {
  protected options(): KeeperOptions {
    const deps = makeDeps(this.env, this.ctx);
    const mirror: KeeperOptions["mirror"] = (ownerId, entitlement) => mirrorStatus(deps, ownerId, entitlement);
    return { ...gateSettings(deps), kv: this.env.ENTITLEMENT_CACHE, mirror };
  }
}

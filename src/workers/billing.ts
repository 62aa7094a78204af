import { DurableObject } from "cloudflare:workers";
import { Hono } from "hono";
import * as z from "zod";
import { AppsSettings } from "../apps/call.ts";
import { adminKey } from "../apps/guards.ts";
import { pruneIdempotencyKeys } from "../apps/idempotency.ts";
import { appRoutes } from "../apps/routes.ts";
import { createVault } from "../apps/vault.ts";
import { type BillingDeps, BillingSettings, checkBankDetails } from "../billing/deps.ts";
import { billingGauges } from "../billing/reports.ts";
import { billingRoutes } from "../billing/routes/index.ts";
import { advanceAccounts, billingProbes } from "../billing/schedule.ts";
import { createConsole } from "../console/app.tsx";
import { BILLING_EVENTS } from "../contract/billing-events.ts";
import { OPERATIONAL_EVENTS } from "../contract/events.ts";
import { runChores } from "../platform/cron.ts";
import { openDb } from "../platform/db.ts";
import { HealthSettings } from "../platform/health.ts";
import { type App, mountApi, serve } from "../platform/http.ts";
import { monitoring } from "../platform/monitoring.ts";
import { createPlatform, type Invocation, requestIdOf } from "../platform/platform.ts";
import { oncePerEnv, parseSettings } from "../platform/settings.ts";
import { Courier } from "../sender/courier.ts";
import { deliveryRoutes } from "../sender/delivery-routes.ts";
import { type RingOptions, SenderSettings } from "../sender/deps.ts";
import { endpointRoutes } from "../sender/endpoint-routes.ts";
import { eventRoutes } from "../sender/event-routes.ts";
import { senderGauges, senderProbes } from "../sender/figures.ts";
import { type Publication, Publisher } from "../sender/publisher.ts";
import { consume, sendCanary } from "../sender/queue.ts";
import { cancelOrphans, pruneEvents } from "../sender/retention.ts";
import { nameOf, parseAddress, type QueueMessage } from "../sender/rings.ts";
import { sweep } from "../sender/sweep.ts";
import { mountReferenceAndAssets } from "../ui/reference.tsx";

interface Env {
  BILLING_DB: D1Database;
  SLIPS: R2Bucket;
  WEBHOOKS: Queue<QueueMessage>;
  PUBLISHER: DurableObjectNamespace<PublisherObject>;
  COURIER: DurableObjectNamespace<CourierObject>;
  RATE_LIMIT?: RateLimit;
}

const Settings = z
  .object({ ...AppsSettings.shape, ...HealthSettings.shape, ...SenderSettings.shape, ...BillingSettings.shape })
  .superRefine(checkBankDetails);

const wiring = oncePerEnv((env: Env) => {
  const settings = parseSettings(Settings, env);
  return {
    settings,
    db: openDb(env.BILLING_DB),
    vault: createVault(settings.ENCRYPTION_KEY),
    builtInEvents: { ...BILLING_EVENTS, ...OPERATIONAL_EVENTS },
    slipFiles: env.SLIPS,
    queue: env.WEBHOOKS,
    courier: (address) => env.COURIER.getByName(nameOf(address)),
    publisher: (appId) => env.PUBLISHER.getByName(appId),
  } satisfies Partial<BillingDeps>;
});

function makeDeps(env: Env, invocation: Invocation, requestId?: string): BillingDeps {
  const wired = wiring(env);
  return { ...wired, ...createPlatform(wired.db, invocation, requestId) };
}

const health = monitoring<BillingDeps>({
  worker: "billing",
  probes: [...senderProbes, ...billingProbes],
  gauges: async (deps) => [...(await senderGauges(deps)), ...(await billingGauges(deps))],
  guard: adminKey(),
  prefix: "/v1",
});

const app: App<BillingDeps> = new Hono();
mountApi(app, { title: "Doorbell billing", description: "Subscription billing and signed webhooks." }, [
  ...eventRoutes,
  ...endpointRoutes,
  ...deliveryRoutes,
  ...billingRoutes,
  ...appRoutes,
  ...health.routes,
]);
mountReferenceAndAssets(app, "/console");

// The console has a router of its own, so that its paths never slow the API's.
const consoleApp = createConsole(health.check);
app.all("/console/*", (c) => consoleApp.fetch(c.req.raw, c.env));
app.get("/", (c) => c.redirect("/console"));

export default {
  fetch: (request, env, ctx) => serve(app, request, (id) => makeDeps(env, ctx, id), env.RATE_LIMIT),
  queue: ({ messages }, env, ctx) => consume(makeDeps(env, ctx, requestIdOf()), messages),
  async scheduled(_controller, env, ctx) {
    const deps = makeDeps(env, ctx, requestIdOf());
    await runChores(deps, {
      sweep,
      sendCanary,
      advanceAccounts,
      cancelOrphans,
      pruneEvents,
      pruneIdempotencyKeys,
    });
    await health.check(deps);
  },
} satisfies ExportedHandler<Env, QueueMessage>;

export class PublisherObject extends DurableObject<Env> {
  readonly #publisher = new Publisher(makeDeps(this.env, this.ctx));

  publish(publication: Publication) {
    return this.#publisher.publish(publication);
  }
}

export class CourierObject extends DurableObject<Env> {
  readonly #courier = new Courier(makeDeps(this.env, this.ctx), parseAddress(this.ctx.id.name), (time) =>
    this.ctx.storage.setAlarm(time),
  );

  ring(options?: RingOptions) {
    this.#courier.ring(options);
  }

  override alarm() {
    this.#courier.alarm();
  }
}

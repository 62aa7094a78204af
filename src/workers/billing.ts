import { DurableObject } from "cloudflare:workers";
import { Hono } from "hono";
import * as z from "zod";
import { booksRoutes } from "../backup/billing-routes.ts";
import { billingStores } from "../backup/books.ts";
import { rootKey } from "../backup/guard.ts";
import { erasuresProbe, holdProbe, isHeld } from "../backup/hold.ts";
import { previousKeyProbe } from "../backup/key-rotation.ts";
import { copyBooks, type NightlyDeps, NightlySettings, nightlyProbe } from "../backup/nightly.ts";
import { backupRoutes, dropLeftovers, stepsBehind } from "../backup/routes.ts";
import type { BackupDeps } from "../backup/stores.ts";
import { matchTransfers } from "../billing/bank/matching/settle.ts";
import { CardSettings, takesCards } from "../billing/cards/settings.ts";
import { cardProbes, settleCards } from "../billing/cards/upkeep.ts";
import type { BillingDeps } from "../billing/deps.ts";
import { sendNotices } from "../billing/notices/write.ts";
import { openOutbox, outboxProbe } from "../billing/outbox/outbox.ts";
import { billingGauges } from "../billing/reports/reports.ts";
import { sumBooks } from "../billing/reports/summing.ts";
import { billingRoutes } from "../billing/routes/index.ts";
import { BillingSettings, checkBillingSettings } from "../billing/settings.ts";
import { advanceAccounts, billingProbes } from "../billing/store/schedule.ts";
import { pruneUsageRecords } from "../billing/usage/record.ts";
import { createConsole } from "../console/app.tsx";
import type { ConsoleDeps } from "../console/deps.ts";
import { type EmailDeps, EmailSettings } from "../email/provider.ts";
import { emailProbe } from "../email/queue.ts";
import { AppsSettings } from "../identity/call.ts";
import { adminKey } from "../identity/guards.ts";
import { pruneIdempotencyKeys, resealAnswers } from "../identity/idempotency.ts";
import { appRoutes } from "../identity/routes.ts";
import { FIRST_WEBHOOK_DATABASE } from "../identity/schema.ts";
import { createVault } from "../identity/vault.ts";
import { runChores } from "../platform/cron.ts";
import { openDb } from "../platform/db/d1.ts";
import { Errand, inOnePass, type PagedWork, sendOnErrand } from "../platform/errands.ts";
import { type App, mountApi, serve } from "../platform/http/serve.ts";
import { databaseSizeProbe, type HealthDeps, HealthSettings } from "../platform/monitoring/health.ts";
import { monitoring } from "../platform/monitoring/monitoring.ts";
import { PlacementSettings, placed } from "../platform/placement.ts";
import { createPlatform, type Invocation, requestIdOf } from "../platform/platform.ts";
import { oncePerEnv, parseSettings } from "../platform/settings.ts";
import { portalRoutes } from "../portal/routes.ts";
import { portal } from "../portal/site.tsx";
import { type PortalDeps, PortalSettings } from "../portal/visitor.ts";
import { eraseAgain } from "../privacy/erase.ts";
import { privacyRoutes } from "../privacy/routes.ts";
import { BILLING_EVENTS } from "../sdk/contract/accounts/billing-events.ts";
import { OPERATIONAL_EVENTS } from "../sdk/contract/events.ts";
import { mapInLanes } from "../sdk/in-lanes.ts";
import { mountReferenceAndAssets } from "../ui/site/reference.tsx";
import { consume, sendCanary } from "../webhooks/delivery/queue.ts";
import { deliveryRoutes } from "../webhooks/delivery/routes.ts";
import { type QueueMessage, type Wake, type WebhookDeps, WebhookSettings } from "../webhooks/deps.ts";
import { Dispatcher } from "../webhooks/dispatch/dispatcher.ts";
import type { Publication } from "../webhooks/dispatch/intake.ts";
import { type Run, Sender } from "../webhooks/dispatch/sender.ts";
import { endpointRoutes } from "../webhooks/endpoints/routes.ts";
import { eventRoutes } from "../webhooks/events/routes.ts";
import { webhookGauges, webhookProbes } from "../webhooks/figures.ts";
import { keepWebhooks } from "../webhooks/upkeep.ts";

interface Env {
  BILLING_DB: D1Database;
  WEBHOOK_DB: D1Database;
  [more: `WEBHOOK_DB_${number}`]: D1Database;
  SLIPS: R2Bucket;
  WEBHOOKS: Queue<QueueMessage>;
  DISPATCHER: DurableObjectNamespace<DispatcherObject>;
  SENDER: DurableObjectNamespace<SenderObject>;
  ERRANDS: DurableObjectNamespace<ErrandObject>;
  EMAIL?: SendEmail;
  /** Where deliveries leave, if not straight to the Internet. */
  EGRESS?: Fetcher;
  RATE_LIMIT?: RateLimit;
}

type Deps = BillingDeps & EmailDeps & PortalDeps & WebhookDeps & HealthDeps & BackupDeps & NightlyDeps;

const Settings = z
  .object({
    ...AppsSettings.shape,
    ...HealthSettings.shape,
    ...PlacementSettings.shape,
    ...PortalSettings.shape,
    ...WebhookSettings.shape,
    ...BillingSettings.shape,
    ...EmailSettings.shape,
    ...CardSettings.shape,
    ...NightlySettings.shape,
  })
  .superRefine(checkBillingSettings);

const wiring = oncePerEnv((env: Env) => {
  const settings = parseSettings(Settings, env);
  const more = Object.keys(env).filter((name) => /^WEBHOOK_DB_\d+$/.test(name));
  const names = [FIRST_WEBHOOK_DATABASE, ...more.sort(new Intl.Collator("en", { numeric: true }).compare)];
  const dispatcherOf = placed(env.DISPATCHER, settings.LOCATION_HINT).getByName;
  return {
    settings,
    db: openDb(env.BILLING_DB),
    webhookDatabases: new Map(names.map((name) => [name, openDb(env[name as "WEBHOOK_DB"])])),
    vault: createVault(settings.ENCRYPTION_KEY, settings.PREVIOUS_ENCRYPTION_KEY),
    builtInEvents: { ...BILLING_EVENTS, ...OPERATIONAL_EVENTS },
    slipFiles: env.SLIPS,
    mailer: env.EMAIL,
    queue: env.WEBHOOKS,
    dispatcherOf,
    stores: billingStores(env, {
      mails: Boolean(env.EMAIL && settings.EMAIL_FROM),
      settings,
      now: () => Date.now(),
      // The call fails, since the object ends before it can answer.
      resetDispatcher: async (database) =>
        dispatcherOf(database)
          .reset()
          .catch(() => {}),
    }),
    wakeReader: async (reader) => dispatcherOf(reader).wake({ reason: "outbox" }),
  } satisfies Partial<Deps>;
});

function makeDeps(env: Env, invocation: Invocation, requestId?: string): Deps {
  const wired = wiring(env);
  return { ...wired, ...createPlatform(wired.db, invocation, requestId) };
}

const health = monitoring<ConsoleDeps>({
  worker: "billing",
  probes: [
    ...billingProbes,
    outboxProbe,
    emailProbe,
    ...cardProbes,
    databaseSizeProbe,
    nightlyProbe,
    holdProbe,
    erasuresProbe,
    previousKeyProbe,
    ...webhookProbes,
  ],
  // The probes report a webhook database that cannot be read, and billing's figures are served without it.
  gauges: async (deps) => [...(await webhookGauges(deps).catch(() => [])), ...(await billingGauges(deps))],
  guard: adminKey(),
  prefix: "/v1",
});

const app: App<Deps> = new Hono();
mountApi(app, { title: "Doorbell billing", description: "Subscription billing and signed webhooks." }, [
  ...eventRoutes,
  ...endpointRoutes,
  ...deliveryRoutes,
  ...billingRoutes,
  ...portalRoutes,
  ...privacyRoutes,
  ...appRoutes,
  ...backupRoutes("/v1/backup", adminKey<Deps>(), rootKey<Deps>()),
  ...booksRoutes("/v1/backup", adminKey<Deps>()),
  stepsBehind(rootKey<Deps>(), "/v1/backup")("restore-erase", z.object({ webhooks: z.boolean() }), eraseAgain),
  ...health.routes,
]);
mountReferenceAndAssets(app);

// The console has a router of its own, so that its paths never slow the API's.
const consoleApp = createConsole(health.check);
app.all("/console/*", (c) => consoleApp.fetch(c.req.raw, c.env));
app.all("/portal/*", (c) => portal.fetch(c.req.raw, c.env));
app.get("/", (c) => c.redirect("/console"));

const WEBHOOK_PATH =
  /^[^/]*\/\/[^/]*\/(v1\/(event|endpoints|deliveries|storage)|console\/(webhooks|deliveries)|portal\/\w+\/webhooks)/;

/** Requests about webhooks have an error rate of their own, so that their failures never fail billing's health. */
const countedIn = (request: Request) => (deps: Deps) =>
  (WEBHOOK_PATH.test(request.url) && deps.webhookDatabases.get(FIRST_WEBHOOK_DATABASE)) || deps.db;

const ERRANDS = {
  matchTransfers,
  advanceAccounts,
  settleCards: inOnePass(settleCards),
  sendNotices: inOnePass(async (deps: Deps) => (await isHeld(deps)) || sendNotices(deps)),
  sumBooks: inOnePass(sumBooks),
  copyBooks: inOnePass(copyBooks),
};

/** An errand's object is named after its work: one of `ERRANDS`, or a webhook database, for the upkeep of that. */
function workOf({ webhookDatabases }: Deps, name: string): PagedWork<Deps, unknown> {
  const db = webhookDatabases.get(name);
  return db ? inOnePass((deps) => keepWebhooks(deps, name, db)) : ERRANDS[name as keyof typeof ERRANDS];
}

async function runCron(env: Env, deps: Deps) {
  const objects = placed(env.ERRANDS, wiring(env).settings.LOCATION_HINT);
  const errand = (name: string) =>
    sendOnErrand(deps, workOf(deps, name), async (place) => objects.getByName(name).run(name, place, deps.requestId));
  /** Its trouble never counts as cron's. */
  const aside = (chore: string) =>
    errand(chore).catch((error) => deps.log.error("cron.chore_failed", { chore, error }));

  async function keepBooks() {
    await runChores(deps, {
      sendCanary,
      // First, so that nobody is chased for money that has come.
      matchTransfers: () => errand("matchTransfers"),
      advanceAccounts: () => errand("advanceAccounts"),
      pruneUsageRecords,
      pruneIdempotencyKeys,
      resealAnswers,
    });
    // Before the emails, so that an invoice's can say whether the card has paid it.
    if (takesCards(deps)) await aside("settleCards");
    if (deps.settings.EMAIL_FROM) await aside("sendNotices");
    await aside("sumBooks");
    if (deps.settings.BACKUP_DAYS > 0) await aside("copyBooks");
  }
  // Side by side, so that a webhook database which stalls holds up no renewal, and no other database.
  await Promise.all([
    keepBooks(),
    mapInLanes([...deps.webhookDatabases.keys()], aside).then(() => dropLeftovers(deps)),
  ]);
  await health.check(deps);
}

export default {
  fetch: (request, env, ctx) => serve(app, request, (id) => makeDeps(env, ctx, id), env.RATE_LIMIT, countedIn(request)),
  queue: ({ messages }, env, ctx) => consume(makeDeps(env, ctx, requestIdOf()), messages),
  scheduled: (_controller, env, ctx) => runCron(env, makeDeps(env, ctx, requestIdOf())),
} satisfies ExportedHandler<Env, QueueMessage>;

/** A dispatcher is named after its database's binding, which is how it knows whose it is after a reset. */
function makeDispatcher(env: Env, ctx: DurableObjectState): Dispatcher {
  const deps = makeDeps(env, ctx);
  const database = ctx.id.name ?? "";
  const db = deps.webhookDatabases.get(database);
  if (!db) throw new Error(`The webhook database ${database} is not bound.`);
  const senders = placed(env.SENDER, wiring(env).settings.LOCATION_HINT);
  return new Dispatcher({
    ...deps,
    db,
    database,
    books: database === FIRST_WEBHOOK_DATABASE ? deps.db : undefined,
    outbox: openOutbox(deps.db, database),
    sender: (index) => senders.getByName(`${database}/${index}`),
    setAlarm: (time) => ctx.storage.setAlarm(time),
  });
}

export class DispatcherObject extends DurableObject<Env> {
  readonly #dispatcher = makeDispatcher(this.env, this.ctx);

  publish(publication: Publication) {
    return this.#dispatcher.publish(publication);
  }

  wake(wake: Wake) {
    return this.#dispatcher.wake(wake);
  }

  /** After a restore, what it holds is of rows that are gone. */
  reset() {
    this.ctx.abort("The database was restored.");
  }

  sync() {
    return this.#dispatcher.sync();
  }

  override alarm() {
    this.#dispatcher.alarm();
  }
}

function makeSender(env: Env, ctx: DurableObjectState): Sender {
  const { now, defer, fetch } = makeDeps(env, ctx);
  return new Sender({ now, defer, fetch: env.EGRESS?.fetch.bind(env.EGRESS) ?? fetch });
}

export class SenderObject extends DurableObject<Env> {
  readonly #sender = makeSender(this.env, this.ctx);

  send(run: Run) {
    return this.#sender.send(run);
  }
}

export class ErrandObject extends DurableObject<Env> {
  readonly #errand = new Errand();

  run(name: string, place: unknown, requestId?: string) {
    const deps = makeDeps(this.env, this.ctx, requestId);
    return this.#errand.run(deps, () => workOf(deps, name).page(deps, place));
  }
}

/** Version 0.1's classes, which nothing binds. An alarm that one of them still had ends here. See wrangler.toml. */
export class PublisherObject extends DurableObject {
  override alarm() {}
}
export class CourierObject extends PublisherObject {}

import { and, eq, gte, inArray, or, sql } from "drizzle-orm";
import { apps } from "../identity/schema.ts";
import { isSealedOtherwise } from "../identity/vault.ts";
import { CRON_CHECKPOINT } from "../platform/cron.ts";
import { type Db, listOf } from "../platform/db/d1.ts";
import { errorPercent } from "../platform/monitoring/error-rate.ts";
import {
  checkpointAge,
  DATABASE_WARNING_BYTES,
  type HealthDeps,
  type Probe,
  secondsSince,
} from "../platform/monitoring/health.ts";
import type { Gauge } from "../platform/monitoring/monitoring.ts";
import { HOUR } from "../platform/time.ts";
import { endpointsOn, WAITING } from "./delivery/deliveries.ts";
import { canaryWaitingSince } from "./delivery/queue.ts";
import type { WebhookDeps } from "./deps.ts";
import { FIRST_DUE_AT } from "./dispatch/due.ts";
import { isReadable } from "./endpoints/secrets.ts";
import { appStorage, attemptHours, ENDPOINT_IN_TROUBLE, endpoints } from "./schema.ts";
import { readQuotas } from "./storage.ts";

// What webhooks tell health, metrics and charts.

const SECRETS_SAMPLED = 50;
const STORAGE_WARNING_PERCENT = 90;

type ProbeDeps = WebhookDeps & HealthDeps;
type Stores = Pick<WebhookDeps, "webhookDatabases" | "now">;

/** One after another, so that they take one of the invocation's connections between them. */
async function fromEach<Figure>({ webhookDatabases }: Stores, read: (db: Db) => Promise<Figure>) {
  const figures: Figure[] = [];
  for (const db of webhookDatabases.values()) figures.push(await read(db));
  return figures;
}

async function countUnreadable({ db, vault }: Pick<WebhookDeps, "db" | "vault">) {
  const { secrets, headers } = endpoints;
  const doubtful = or(await isSealedOtherwise(vault, secrets), await isSealedOtherwise(vault, headers));
  const rows = await db.select({ secrets, headers }).from(endpoints).where(doubtful).limit(SECRETS_SAMPLED);
  return (await Promise.all(rows.map((row) => isReadable(vault, row)))).filter((readable) => !readable).length;
}

async function measureDatabase(deps: ProbeDeps) {
  // An endpoint that is disabled, failing or held back by its own rate limit says nothing of our health. Nor does
  // a customer's slow server, for as long as attempts are being made at all.
  const { results, meta } = await deps.db.run(sql`
    select min(${FIRST_DUE_AT}) as since from ${endpointsOn(WAITING)} cross join endpoints p using (seq)
    where disabled_reason is null and failing_since is null and rate_limit is null
      and (external_ref is null or not exists (select 1 from attempt_hours where hour > ${deps.now() - HOUR}))`);
  return {
    overdue: secondsSince(deps, (results as { since: number | null }[])[0]?.since),
    bytes: meta.size_after,
    unreadable: await countUnreadable(deps),
    cronAge: await checkpointAge(deps, CRON_CHECKPOINT),
    errorPercent: await errorPercent(deps),
  };
}
type Figures = Awaited<ReturnType<typeof measureDatabase>>;

/** Keyed by one request's dependencies, so that its probes share one look. */
const looks = new WeakMap<ProbeDeps, Promise<Figures[]>>();

/** The worst among the databases. Such a probe never makes the verdict `unhealthy`, since billing works on without them. */
const worstOf = (figure: keyof Figures): Pick<Probe<ProbeDeps>, "severity" | "measure"> => ({
  severity: "degraded",
  async measure(deps) {
    const look = looks.get(deps) ?? fromEach(deps, (db) => measureDatabase({ ...deps, db }));
    looks.set(deps, look);
    return Math.max(...(await look).map((figures) => figures[figure]));
  },
});

export const webhookProbes: Probe<ProbeDeps>[] = [
  {
    name: "overdue_delivery_age_seconds",
    remedy:
      "A working endpoint has deliveries long overdue. Raise its concurrency if it has one, and search the logs for dispatcher.retrying.",
    ...worstOf("overdue"),
  },
  {
    name: "queue_canary_age_seconds",
    remedy:
      "Nothing consumes the webhooks queue, so retries wait for the sweep. Check [[queues.consumers]] and deploy again.",
    measure: async (deps) => secondsSince(deps, await canaryWaitingSince(deps)),
  },
  {
    name: "webhook_database_bytes",
    remedy: "D1 stops taking writes at 10 GB. Shorten RETENTION, lower quotas, or add a webhook database for new apps.",
    threshold: () => DATABASE_WARNING_BYTES,
    ...worstOf("bytes"),
  },
  {
    name: "storage_used_percent",
    severity: "degraded",
    remedy:
      "A live app is near its storage quota, past which it cannot publish. Enable or delete its own disabled endpoints, retry or skip what blocks their orders, or raise its storage_quota_bytes.",
    threshold: () => STORAGE_WARNING_PERCENT,
    async measure(deps) {
      const quotas = await readQuotas(deps.db, eq(apps.sandbox, false));
      const isLive = inArray(appStorage.app_id, listOf(Object.keys(quotas)));
      const stored = (await fromEach(deps, (db) => db.select().from(appStorage).where(isLive))).flat();
      return Math.round(100 * Math.max(0, ...stored.map(({ app_id, bytes }) => bytes / (quotas[app_id] || Infinity))));
    },
  },
  {
    name: "unreadable_endpoints",
    remedy:
      "ENCRYPTION_KEY is not the key that sealed these endpoints, so their deliveries are held. Set PREVIOUS_ENCRYPTION_KEY to the old key.",
    threshold: () => 0,
    ...worstOf("unreadable"),
  },
  {
    name: "webhook_cron_age_seconds",
    remedy: "A chore on a webhook database keeps failing. Search the logs for cron.chore_failed.",
    ...worstOf("cronAge"),
  },
  {
    name: "webhook_error_rate_percent",
    remedy: "Too many requests about webhooks are answered 500. Search the logs for request.failed.",
    threshold: ({ settings }) => settings.HEALTH_MAX_ERROR_PERCENT,
    ...worstOf("errorPercent"),
  },
];

/** Attempts in each of the last `hours` hours, oldest first and ending with this one, for one app or for all. */
export async function attemptsByHour(deps: Stores, hours: number, appId?: string) {
  const first = (Math.floor(deps.now() / HOUR) - hours + 1) * HOUR;
  const totals = {
    hour: attemptHours.hour,
    succeeded: sql<number>`sum(succeeded)`,
    failed: sql<number>`sum(failed)`,
    latency: sql<number>`sum(latency_total_ms)`,
  };
  const wanted = and(gte(attemptHours.hour, first), appId ? eq(attemptHours.app_id, appId) : undefined);
  const rows = await fromEach(deps, (db) =>
    db.select(totals).from(attemptHours).where(wanted).groupBy(attemptHours.hour),
  );
  return Array.from({ length: hours }, (_, i) => {
    const hour = first + i * HOUR;
    const own = rows.flat().filter((row) => row.hour === hour);
    const [succeeded, failed] = [sumOf(own, "succeeded"), sumOf(own, "failed")];
    return { hour, succeeded, failed, mean_latency_ms: Math.floor(sumOf(own, "latency") / (succeeded + failed || 1)) };
  });
}

const sumOf = <Name extends string>(rows: Record<Name, number>[], name: Name) =>
  rows.reduce((sum, row) => sum + row[name], 0);

export async function webhookGauges(deps: Stores): Promise<Gauge[]> {
  const day = await attemptsByHour(deps, 24);
  const columns = { failing: sql<number>`count(failing_since)`, disabled: sql<number>`count(disabled_reason)` };
  const counts = (await fromEach(deps, (db) => db.select(columns).from(endpoints).where(ENDPOINT_IN_TROUBLE))).flat();
  return [
    {
      name: "attempts_succeeded_24h",
      help: "Attempts answered 2xx in the last 24 hours.",
      value: sumOf(day, "succeeded"),
    },
    { name: "attempts_failed_24h", help: "Attempts that failed in the last 24 hours.", value: sumOf(day, "failed") },
    { name: "endpoints_failing", help: "Endpoints whose last attempt failed.", value: sumOf(counts, "failing") },
    { name: "endpoints_disabled", help: "Endpoints that hold their deliveries.", value: sumOf(counts, "disabled") },
  ];
}

import { sql } from "drizzle-orm";
import * as z from "zod";
import type { HealthCheck, HealthReport } from "../../sdk/contract/health.ts";
import { mapInLanes } from "../../sdk/in-lanes.ts";
import { CRON_CHECKPOINT } from "../cron.ts";
import { readCheckpoint, setCheckpoint } from "../db/checkpoints.ts";
import type { DbDeps } from "../db/d1.ts";
import type { Platform } from "../platform.ts";
import { Duration, HttpUrl } from "../settings.ts";
import { SECOND, withDeadline } from "../time.ts";
import { errorPercent } from "./error-rate.ts";

export const HealthSettings = z.object({
  ALERT_URL: HttpUrl.optional(),
  HEALTH_MAX_AGE: Duration.prefault("5m"),
  HEALTH_MAX_ERROR_PERCENT: z.coerce.number().min(0).max(100).default(5),
});

export interface HealthDeps extends Platform {
  settings: z.output<typeof HealthSettings>;
}

/** One measured thing. `name` is its metric's name too, so it ends in its unit. */
export interface Probe<Deps> {
  name: string;
  remedy: string | ((deps: Deps) => string);
  /** `unhealthy` by default. */
  severity?: HealthCheck["severity"];
  /** By default the value is an age in seconds, held to HEALTH_MAX_AGE. */
  threshold?: (deps: Deps) => number;
  measure(deps: Deps): Promise<number>;
}

/** A monitor gives up at about 10 s, and a store this slow is unhealthy anyway. */
const PROBE_DEADLINE_MS = 5 * SECOND;
/** An invocation waits on at most six connections. */
const PROBES_AT_ONCE = 6;

export const secondsSince = ({ now }: Pick<Platform, "now">, ms: number | null | undefined) =>
  Math.max(0, Math.round((now() - (ms ?? now())) / SECOND));

/** Cloudflare takes up to this long to start a new Worker's cron. */
const CRON_START_SECONDS = 15 * 60;

/**
 * The age of a checkpoint that cron sets. One that was never set ages from the first look, so a job that never starts
 * is noticed, but it counts as 0 until cron has had its time to start.
 */
export async function checkpointAge(deps: DbDeps, name: string): Promise<number> {
  const checkpoint = await readCheckpoint(deps, name);
  if (!checkpoint) await setCheckpoint(deps, name, "never");
  const age = secondsSince(deps, checkpoint?.updated_at);
  return checkpoint?.value === "never" && age <= CRON_START_SECONDS ? 0 : age;
}

/** D1 refuses writes at 10 GB. */
export const DATABASE_WARNING_BYTES = 8e9;

export const databaseSizeProbe: Probe<Pick<Platform, "db">> = {
  name: "database_bytes",
  severity: "degraded",
  remedy: "D1 stops taking writes at 10 GB, and the books' database is near that.",
  threshold: () => DATABASE_WARNING_BYTES,
  measure: async ({ db }) => (await db.run(sql`select 1`)).meta.size_after,
};

const commonProbes: Probe<HealthDeps>[] = [
  {
    name: "cron_age_seconds",
    remedy: "Cron has stopped, or a chore keeps failing. Check [triggers] and search the logs for cron.chore_failed.",
    measure: (deps) => checkpointAge(deps, CRON_CHECKPOINT),
  },
  {
    name: "error_rate_percent",
    remedy: "Too many requests are answered 500. Search the logs for request.failed.",
    threshold: ({ settings }) => settings.HEALTH_MAX_ERROR_PERCENT,
    measure: errorPercent,
  },
];

async function runProbe<Deps extends HealthDeps>(deps: Deps, probe: Probe<Deps>): Promise<HealthCheck> {
  const { name, severity = "unhealthy" } = probe;
  const remedy = typeof probe.remedy === "string" ? probe.remedy : probe.remedy(deps);
  const threshold = probe.threshold?.(deps) ?? deps.settings.HEALTH_MAX_AGE / SECOND;
  try {
    const value = await withDeadline(PROBE_DEADLINE_MS, probe.measure(deps));
    return { name, ok: value <= threshold, value, threshold, severity, remedy };
  } catch (error) {
    deps.log.error("health.probe_failed", { check: name, error });
    const unknown =
      "This could not be measured. Is a restore unfinished, or a migration not applied? Search the logs for health.probe_failed.";
    return { name, ok: false, value: -1, threshold, severity, remedy: unknown };
  }
}

export async function checkHealth<Deps extends HealthDeps>(deps: Deps, probes: Probe<Deps>[]): Promise<HealthReport> {
  const checks = await mapInLanes([...probes, ...commonProbes], (probe) => runProbe(deps, probe), PROBES_AT_ONCE);
  const failed = checks.filter((check) => !check.ok).map((check) => check.severity);
  return { status: failed.includes("unhealthy") ? "unhealthy" : (failed[0] ?? "ok"), checks };
}

import { eq, sql } from "drizzle-orm";
import { readCheckpoint, setCheckpoint } from "../../platform/db/checkpoints.ts";
import type { DbDeps } from "../../platform/db/d1.ts";
import { checkpoints } from "../../platform/db/schema.ts";
import { Problem } from "../../platform/http/problem.ts";
import type { EnforcementMode } from "../../sdk/contract/entitlement.ts";
import type { BillingMode, Enforcement } from "../../sdk/contract/estate.ts";
import type { EstateDeps } from "../deps.ts";
import { owners } from "../schema.ts";

const CHECKPOINT = "enforcement";

/** The operator's switch, for another query to carry, so that it takes hold at once and costs no call of its own. */
export const overrideColumn = sql<
  string | null
>`(select value from ${checkpoints} where ${checkpoints.name} = ${CHECKPOINT})`;

const overrideOf = (value?: string | null) => (value === "observe" || value === "enforce" ? value : null);

export const modeInForce = ({ settings }: EstateDeps, override?: string | null): BillingMode =>
  settings.BILLING_MODE === "off" ? "off" : (overrideOf(override) ?? settings.BILLING_MODE);

/** The estate's own switch works with billing down. Either it or the app's switch in billing stops the refusals. */
export const withAppSwitch = (own: BillingMode, app?: EnforcementMode): BillingMode =>
  own === "enforce" ? (app ?? own) : own;

export async function getEnforcement(deps: EstateDeps): Promise<Enforcement> {
  const { billing, settings, requestId } = deps;
  const [checkpoint, app] = await Promise.all([
    readCheckpoint(deps, CHECKPOINT),
    billing?.app({ requestId, retries: 0, timeoutMs: settings.GATE_DEADLINE }).catch(() => undefined),
  ]);
  const override = overrideOf(checkpoint?.value);
  return {
    mode: withAppSwitch(modeInForce(deps, override), app?.enforcement),
    configured: settings.BILLING_MODE,
    override,
    app: app ? { id: app.id, enforcement: app.enforcement } : null,
  };
}

/** The estate's own mode, which costs no call to billing. */
export const getOwnMode = async (deps: EstateDeps) =>
  modeInForce(deps, (await readCheckpoint(deps, CHECKPOINT))?.value);

export async function setEnforcement(deps: EstateDeps, override: Enforcement["override"]): Promise<Enforcement> {
  if (override && !deps.billing) {
    throw new Problem(409, "billing_off", "BILLING_MODE is off. Deploy with observe or enforce first.");
  }
  await setCheckpoint(deps, CHECKPOINT, override ?? "");
  const { app, ...enforcement } = await getEnforcement(deps);
  deps.log.warn("enforcement.changed", enforcement);
  return { ...enforcement, app };
}

export async function recordObservedWrite({ db, now }: DbDeps, ownerId: string) {
  await db
    .update(owners)
    .set({ observed_writes: sql`observed_writes + 1`, last_observed_at: now() })
    .where(eq(owners.id, ownerId));
}

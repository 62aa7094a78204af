import { count, isNotNull, min } from "drizzle-orm";
import { emailProbe } from "../email/queue.ts";
import { type Probe, secondsSince } from "../platform/monitoring/health.ts";
import type { Gauge } from "../platform/monitoring/monitoring.ts";
import { SECOND } from "../platform/time.ts";
import { BillingStatus } from "../sdk/contract/entitlement.ts";
import type { Plan } from "../sdk/contract/pricing/plans.ts";
import { ask, type Failure } from "../sdk/gate/index.ts";
import type { EstateDeps } from "./deps.ts";
import { messages, owners } from "./schema.ts";
import { lookUpEntitlement } from "./subscription/ask-billing.ts";
import { getEnforcement } from "./subscription/enforcement.ts";
import { findPlans, namedPlans } from "./subscription/plans.ts";

/** No owner has this id, so a billing that is well answers `customer_not_found`. */
const NOBODY = "health-check";
const BILLING_DEADLINE_MS = 2 * SECOND;

/** Probes of one report share one measurement. */
function shared<Value>(measure: (deps: EstateDeps) => Promise<Value>) {
  const measured = new WeakMap<EstateDeps, Promise<Value>>();
  return (deps: EstateDeps) => {
    const value = measured.get(deps) ?? measure(deps);
    measured.set(deps, value);
    return value;
  };
}

const inboxStats = shared((deps) => deps.inbox.stats());

/** A gate that fails open hides bad settings, so health asks billing itself, traffic or none. */
const billingFailure = shared(async (deps) => {
  const answer = deps.billing && (await ask(lookUpEntitlement(deps), NOBODY, BILLING_DEADLINE_MS));
  return answer && "failure" in answer ? answer.failure : null;
});

const billingProbe = (failure: Failure["failure"]) => ({
  threshold: () => 0,
  measure: async (deps: EstateDeps) => Number((await billingFailure(deps)) === failure),
});

/** Null where billing gives no answer, which its own checks report. */
const knownPlans = shared(async ({ billing, settings, requestId }) => {
  const options = { requestId, retries: 0, timeoutMs: BILLING_DEADLINE_MS };
  return billing && findPlans(billing, namedPlans(settings), options).catch(() => null);
});

/** Counts the plans among `codes` that have a fault. */
const planProbe = (codes: (deps: EstateDeps) => (string | undefined)[], isFaulty: (plan?: Plan) => boolean) => ({
  severity: "degraded" as const,
  threshold: () => 0,
  async measure(deps: EstateDeps) {
    const plans = await knownPlans(deps);
    return codes(deps).filter((code) => code && plans && isFaulty(plans.find((plan) => plan.code === code))).length;
  },
});

const defaultPlanProbe = (fault: string, isFaulty: (plan?: Plan) => boolean): Probe<EstateDeps> => ({
  name: `default_plan_${fault}`,
  remedy: ({ settings }) =>
    `DEFAULT_PLAN (${settings.DEFAULT_PLAN ?? "unset"}) is ${fault} in billing, so new landlords get no subscription ` +
    "and are not billed. Set it to a plan that takes subscribers, and cron will subscribe them.",
  ...planProbe(({ settings }) => [settings.DEFAULT_PLAN], isFaulty),
});

export const estateProbes: Probe<EstateDeps>[] = [
  {
    name: "billing_key_refused",
    remedy:
      "Billing refuses BILLING_API_KEY, so the gate is failing open. Set it to a current key of the estate's app.",
    ...billingProbe("bad_key"),
  },
  {
    name: "billing_url_wrong",
    remedy:
      "BILLING_URL answers, but not as billing does, so the gate is failing open. Set it to billing's origin, and let the estate through any firewall rule, Bot Fight Mode or Access in front of it.",
    ...billingProbe("bad_url"),
  },
  {
    name: "billing_unreachable",
    remedy: "Billing is not answering. The gate serves what it last heard, and otherwise allows.",
    severity: "degraded",
    ...billingProbe("outage"),
  },
  emailProbe,
  defaultPlanProbe("missing", (plan) => !plan),
  defaultPlanProbe("archived", (plan) => plan?.archived === true),
  {
    name: "offered_plans_missing",
    remedy: "OFFERED_PLANS has a code that billing does not know. Compare it with GET /v1/plans.",
    ...planProbe(
      ({ settings }) => settings.OFFERED_PLANS ?? [],
      (plan) => !plan,
    ),
  },
  {
    name: "oldest_unprocessed_event_age_seconds",
    remedy:
      "A handler keeps failing. See GET /ops/inbox?status=pending, and search the logs for webhook.handler_failed.",
    measure: async (deps) => secondsSince(deps, (await inboxStats(deps)).oldestPendingAt),
  },
  {
    name: "parked_events",
    remedy: "A handler gave up. See GET /ops/inbox?status=parked, mend the cause, and replay each event.",
    severity: "degraded",
    threshold: () => 0,
    measure: async (deps) => (await inboxStats(deps)).parked,
  },
  {
    name: "oldest_unprovisioned_owner_age_seconds",
    remedy:
      "A landlord has no customer in billing. Check DEFAULT_PLAN, and search the logs for owner.provision_failed.",
    severity: "degraded",
    async measure(deps) {
      if (!deps.billing) return 0;
      const waiting = deps.db
        .select({ since: min(owners.created_at) })
        .from(owners)
        .where(isNotNull(owners.provision_at));
      return secondsSince(deps, (await waiting.get())?.since);
    },
  },
];

export async function estateGauges(deps: EstateDeps): Promise<Gauge[]> {
  const { db } = deps;
  const [{ pending }, { mode }, unresolved, statuses] = await Promise.all([
    inboxStats(deps),
    getEnforcement(deps),
    db.$count(messages, isNotNull(messages.check_at)),
    db.select({ status: owners.billing_status, n: count() }).from(owners).groupBy(owners.billing_status),
  ]);
  return [
    { name: "pending_events", help: "Inbox events that are waiting for their handler.", value: pending },
    { name: "enforcing", help: "1 while denied landlords get 402.", value: Number(mode === "enforce") },
    { name: "unresolved_messages", help: "Texts that are neither delivered nor failed.", value: unresolved },
    ...[...BillingStatus.options, null].map((status) => ({
      name: `owners_${status ?? "unknown"}`,
      help: `Owners whose mirrored billing status is ${status ?? "unknown"}.`,
      value: statuses.find((row) => row.status === status)?.n ?? 0,
    })),
  ];
}

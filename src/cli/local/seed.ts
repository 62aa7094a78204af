import { join } from "node:path";
import type * as z from "zod";
import { createClient } from "../../sdk/client/index.ts";
import type { NewPlan } from "../../sdk/contract/pricing/plans.ts";
import { generateSecret } from "../../sdk/signature/index.ts";
import { readState, writeState } from "../files.ts";
import { ensureEndpoint, issueEstateKey, newKey } from "../wiring.ts";

export const STANDARD_PLAN = {
  code: "standard",
  name: "Standard",
  amount: 50_000,
  currency: "MVR",
  interval: "month",
  trial_days: 14,
  tax_percent: 8,
} as const;

/** Its quantity is the entitlement's `limits.properties`, which the estate enforces. */
export const PER_PROPERTY_PLAN = {
  code: "per-property",
  name: "By the property",
  currency: "MVR",
  interval: "month",
  pricing: "graduated",
  unit: "properties",
  tiers: [
    { up_to: 10, unit_amount: 10_000 },
    { up_to: null, unit_amount: 7500 },
  ],
  trial_days: 14,
  tax_percent: 8,
} satisfies z.input<typeof NewPlan>;

/** The Workers' own defaults are the safe ones for a deployment. */
export const LOCAL_DEFAULTS = {
  ALLOW_PRIVATE_URLS: "true",
  BILLING_MODE: "enforce",
  DEFAULT_PLAN: STANDARD_PLAN.code,
  OFFERED_PLANS: PER_PROPERTY_PLAN.code,
  // No mailer is bound locally, so this only fills the console with what would have been sent.
  EMAIL_FROM: "billing@example.com",
};

/** The local secrets, by the names of their settings. They are made once, before anything is stored under them. */
export function loadSecrets(stateDir: string): { ADMIN_KEY: string } & Record<string, string> {
  const path = join(stateDir, "secrets.json");
  const sources = ["SMS", "STANDARD", "STRIPE", "GITHUB"].map((name) => [`WEBHOOK_SECRET_${name}`, generateSecret()]);
  return (
    readState(path) ??
    writeState(path, {
      ADMIN_KEY: newKey(),
      ENCRYPTION_KEY: newKey(),
      OPS_KEY: newKey(),
      ...Object.fromEntries(sources),
    })
  );
}

/** What billing issued to the estate. */
export interface Wiring {
  app_key: string;
  endpoint: { id: string; url: string; secret: string };
  /** The codes of the plans that were seeded. Version 0.1 did not note them. */
  plans?: string[];
}

export const wiredSettings = ({ app_key, endpoint }: Wiring) => ({
  BILLING_API_KEY: app_key,
  WEBHOOK_SECRET_BILLING: endpoint.secret,
});

/** It lies beside billing's database, so that deleting one never leaves the other stale. */
const wiringPath = (stateDir: string) => join(stateDir, "billing", "wiring.json");
export const readWiring = (stateDir: string) => readState<Wiring>(wiringPath(stateDir));

const PLANS = [STANDARD_PLAN, PER_PROPERTY_PLAN];

export const isSeeded = ({ endpoint, plans }: Wiring, url: string) =>
  endpoint.url === url && PLANS.every(({ code }) => plans?.includes(code));

/** Has the next start make the estate's endpoint again. */
export function forgetEndpoint(stateDir: string) {
  const known = readWiring(stateDir);
  if (known) writeState(wiringPath(stateDir), { ...known, endpoint: { ...known.endpoint, url: "" } });
}

/** Makes the plans, the sandbox app and its endpoint, or points that endpoint at a new URL. */
export async function seed(stateDir: string, billingUrl: string, adminKey: string, url: string): Promise<Wiring> {
  const save = (wiring: Wiring) =>
    writeState(wiringPath(stateDir), { ...wiring, plans: PLANS.map(({ code }) => code) });
  const client = (key: string) => createClient({ url: billingUrl, key });
  for (const plan of PLANS) {
    await client(adminKey)
      .plans.create(plan)
      .catch((error) => {
        // An earlier start had already made it.
        if (error.status !== 409) throw error;
      });
  }
  const known = readWiring(stateDir);
  if (known?.endpoint.url === url) return save(known);
  if (known) {
    const app = client(known.app_key);
    await app.endpoints.update(known.endpoint.id, { url }).catch((error) => {
      // One that was deleted is made again.
      if (error.code !== "endpoint_not_found") throw error;
    });
    return save({ ...known, endpoint: await ensureEndpoint(app, url) });
  }
  const app_key = await issueEstateKey(client(adminKey), { sandbox: true });
  return save({ app_key, endpoint: await ensureEndpoint(client(app_key), url) });
}

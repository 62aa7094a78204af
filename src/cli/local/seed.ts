import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { generateSecret } from "../../signature/index.ts";
import { api, Refusal } from "../api.ts";
import { readState, writeState } from "../files.ts";

export const STANDARD_PLAN = {
  code: "standard",
  name: "Standard",
  amount: 50_000,
  currency: "MVR",
  interval: "month",
  trial_days: 14,
  tax_percent: 8,
};

export const newKey = () => randomBytes(32).toString("base64url");

/** The local secrets, by the names of their settings. They are made once, before anything is stored under them. */
export function loadSecrets(stateDir: string): Record<string, string> {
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
}

/** It lies beside billing's database, so that deleting one never leaves the other stale. */
const wiringPath = (stateDir: string) => join(stateDir, "billing", "wiring.json");
export const readWiring = (stateDir: string) => readState<Wiring>(wiringPath(stateDir));

/** Makes the plan, the sandbox app and its endpoint. Idempotency keys let a run that was killed be repeated. */
export async function seed(stateDir: string, billingUrl: string, adminKey: string, url: string): Promise<Wiring> {
  const known = readWiring(stateDir);
  if (known) {
    await api(billingUrl, known.app_key).patch(`/v1/endpoints/${known.endpoint.id}`, { url });
    return writeState(wiringPath(stateDir), { ...known, endpoint: { ...known.endpoint, url } });
  }
  const admin = api(billingUrl, adminKey);
  let whole = true;
  const unbuilt = (error: unknown) => {
    if (!(error instanceof Refusal && error.code === "route_not_found")) throw error;
    whole = false;
    return { id: "", secret: "" };
  };
  await admin.post("/v1/plans", STANDARD_PLAN, "seed:plan").catch(unbuilt);
  const { api_key } = await admin.post<{ api_key: string }>("/v1/apps", { name: "Estate", sandbox: true }, "seed:app");
  const { id, secret } = await api(billingUrl, api_key)
    .post<Wiring["endpoint"]>("/v1/endpoints", { url }, `seed:${url}`)
    .catch(unbuilt);
  const wiring = { app_key: api_key, endpoint: { id, url, secret } };
  return whole ? writeState(wiringPath(stateDir), wiring) : wiring;
}

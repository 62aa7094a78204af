import { type Client, DoorbellError } from "../../sdk/client/index.ts";
import type { Page } from "../../sdk/contract/common.ts";
import type { Explanation, Owner } from "../../sdk/contract/estate.ts";
import type { HealthReport } from "../../sdk/contract/health.ts";
import { api, Refusal } from "../api.ts";
import type { Connection } from "../connection.ts";
import { isEstatesApp } from "../estate.ts";
import { asFailure, EXIT } from "../failure.ts";
import { type OutputOptions, show } from "../output.ts";
import { poll } from "../wait.ts";
import { CheckFailure, FIREWALL, type Finding, type Passed, printFinding } from "./findings.ts";
import { checkEndpoints, checkEstateLoop } from "./webhooks.ts";

function remedyFor(error: unknown, key: string): string {
  if (error instanceof CheckFailure) return error.remedy;
  const { status, code } =
    error instanceof Refusal || error instanceof DoorbellError ? error : { status: null, code: "" };
  const isForeign = !code || code === "unexpected_status";
  if ((status === 401 || status === 403) && isForeign) return FIREWALL;
  if (status === 401 || status === 403) return `This command has the wrong key. Set ${key}, or pass --config.`;
  if (code === "misconfigured") return "Set what is named above, and start or deploy the Worker again.";
  if (code === "database_not_ready") return "Run an interrupted restore again, or else apply the Worker's migrations.";
  if (status === 500) return "Apply the Worker's migrations, and search its logs for request.failed.";
  return "Start or deploy the Worker, and check the URL and the keys that this command was given.";
}

async function checkPublicHealth({ need }: Connection) {
  const { status } = await api(need("billing_url")).get<HealthReport>("/health");
  const more = "Set DOORBELL_ADMIN_KEY to see each check";
  if (status === "ok") return `answers at ${need("billing_url")}, and is healthy. ${more}`;
  throw new CheckFailure(`Its health is ${status}.`, `${more}.`);
}

async function checkQueue({ need }: Connection, waitMs: number) {
  const billing = api(need("billing_url"), need("admin_key"));
  await billing.post("/v1/health/canary");
  const consumed = async () => !(await billing.get<{ pending: boolean }>("/v1/health/canary")).pending;
  if (await poll(consumed, waitMs)) return "a canary went through the webhooks queue";
  throw new CheckFailure(
    `A canary was still on the webhooks queue after ${waitMs / 1000} s.`,
    "The queue has no consumer, or is paused. Restore [[queues.consumers]] in wrangler.toml, and deploy again.",
  );
}

async function checkKey(app: Client) {
  const { name, billing, enforcement } = await app.app();
  if (!billing) return `the key acts as ${name}, which only sends`;
  const refusal = await app.entitlement("doorbell-doctor").catch((error) => error.code);
  return {
    detail: `the key acts as ${name}, whose switch is on ${enforcement}`,
    warnings:
      refusal === "scope_required" ? ["Its scope reads no entitlements, so a gate with this key blocks nobody."] : [],
  };
}

/** A valid key of some other app passes every health check, while the gate finds no customer and so blocks nobody. */
async function checkLookup(connection: Connection, app: Client) {
  const [owner] = (await connection.ops().get<Page<Owner>>("/ops/owners?limit=1")).data;
  if (!owner) return "there is no landlord to look up yet";
  const { billing, billing_error, mode } = await connection
    .ops()
    .get<Explanation>(`/ops/owners/${owner.owner_id}/explain`);
  if (mode === "off") return "BILLING_MODE is off, so the estate does not ask billing";
  const ours = await app.entitlement(owner.owner_id).catch((error) => {
    if (error.code !== "customer_not_found") throw error;
  });
  if (!billing === !ours) return `the estate sees the app's customers, in the mode ${mode}`;
  throw new CheckFailure(
    `The estate and this command get different answers about one landlord. ${billing_error ?? ""}`.trim(),
    "Set the estate's BILLING_URL to the billing Worker, and its BILLING_API_KEY to a key of the estate's own app.",
  );
}

interface Examination {
  onFinding?(finding: Finding): void;
  /** The endpoint that gets the test event. */
  endpoint?: string;
}

/** Runs every check whose ground holds, so that one fault is reported once. */
export async function examine(connection: Connection, waitMs: number, { onFinding, endpoint }: Examination = {}) {
  const findings: Finding[] = [];
  function record(finding: Finding) {
    findings.push(finding);
    onFinding?.(finding);
    return finding.ok;
  }
  const check = (name: string, key: string, run: () => Promise<Passed>) =>
    run().then(
      (found) => record({ name, ok: true, ...(typeof found === "string" ? { detail: found } : found) }),
      (error) => record({ name, ok: false, detail: asFailure(error).message, remedy: remedyFor(error, key) }),
    );
  async function checkHealth(worker: "billing" | "estate", key: string, read: () => Promise<HealthReport>) {
    let checks: HealthReport["checks"] = [];
    const answers = await check(worker, key, async () => {
      ({ checks } = await read());
      return `answers at ${connection.need(`${worker}_url`)}`;
    });
    for (const { name, ok, value, threshold, remedy } of checks) {
      record({ name: `${worker}.${name}`, ok, detail: `${value}, limit ${threshold}`, ...(!ok && { remedy }) });
    }
    return answers;
  }

  const { has } = connection;
  const billing = has("admin_key")
    ? await checkHealth("billing", "DOORBELL_ADMIN_KEY", () => connection.admin().health())
    : await check("billing", "DOORBELL_ADMIN_KEY", () => checkPublicHealth(connection));
  const isEstate = await isEstatesApp(connection);
  const estate =
    isEstate && (await checkHealth("estate", "DOORBELL_OPS_KEY", () => connection.ops().get("/ops/health")));
  if (!billing) return findings;
  if (has("admin_key")) await check("queue", "DOORBELL_ADMIN_KEY", () => checkQueue(connection, waitMs));
  const app = await check("app", "DOORBELL_APP_KEY", async () => {
    if (!has("app_key") && !isEstate) return "none was checked. Set DOORBELL_APP_KEY to check one";
    return checkKey(connection.app());
  });
  if (!app || !has("app_key") || (isEstate && !estate)) return findings;
  await check("webhook", "DOORBELL_APP_KEY", () =>
    estate && !endpoint
      ? checkEstateLoop(connection, connection.app(), waitMs)
      : checkEndpoints(connection, waitMs, endpoint).catch((error) => {
          // A narrow key is the right one for a gate or a publisher.
          if (error.code !== "scope_required" || endpoint) throw error;
          return "none was sent: that takes a key with the scope full";
        }),
  );
  if (estate) await check("lookup", "DOORBELL_APP_KEY", () => checkLookup(connection, connection.app()));
  return findings;
}

export async function doctor(connection: Connection, options: OutputOptions & { wait: number; endpoint?: string }) {
  connection.need("billing_url");
  const checks = await examine(connection, options.wait * 1000, {
    endpoint: options.endpoint,
    onFinding: options.json ? undefined : printFinding,
  });
  const failed = checks.filter(({ ok }) => !ok).length;
  const passed = checks.some(({ warnings }) => warnings?.length)
    ? "No check failed, but read the warnings."
    : "All is well.";
  show(options, { ok: !failed, checks }, "", failed ? `${failed} of ${checks.length} checks failed.` : passed);
  if (failed) process.exitCode = EXIT.failed;
}

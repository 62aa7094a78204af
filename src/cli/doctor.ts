import { type Client, DoorbellError } from "../sdk/client/index.ts";
import type { Page } from "../sdk/contract/common.ts";
import type { Attempt, Endpoint } from "../sdk/contract/endpoints.ts";
import type { Explanation, InboxEvent, Owner } from "../sdk/contract/estate.ts";
import type { HealthReport } from "../sdk/contract/health.ts";
import { api, Refusal } from "./api.ts";
import type { Connection } from "./connection.ts";
import { isEstatesApp } from "./estate.ts";
import { asFailure, EXIT, Failure } from "./failure.ts";
import { type OutputOptions, show } from "./output.ts";
import { firstAttempt, isAccepted } from "./replay.ts";
import { poll } from "./wait.ts";
import { findEndpoint, receiverUrl } from "./wiring.ts";

export interface Finding {
  name: string;
  ok: boolean;
  detail: string;
  remedy?: string;
}

/** A check's failure, where the check knows more of the cure than the error does. */
class CheckFailure extends Failure {
  readonly remedy: string;

  constructor(detail: string, remedy: string) {
    super(detail);
    this.remedy = remedy;
  }
}

const FIREWALL =
  "The refusal came from something in front of the Worker. Let the caller through any firewall rule, Bot Fight Mode or Access.";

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

const secretOf = (endpointId: string) => `the answer of GET /v1/endpoints/${endpointId}/secret`;

function cureOf({ response_code, response_body, error }: Attempt, endpointId: string): string {
  if (response_body?.includes("timestamp_out_of_range")) return "The receiver's clock is wrong. Correct it.";
  if (response_code === 401) return `The receiver has the wrong secret. Give it ${secretOf(endpointId)}.`;
  if (response_code === 403) return `If the receiver logged nothing: ${FIREWALL}`;
  if (error === "url_not_allowed")
    return "Give the endpoint a public HTTPS URL, or locally set ALLOW_PRIVATE_URLS=true.";
  return "Check that the receiver is running, and that billing can reach its URL. Between two Workers of one account, both need the flag global_fetch_strictly_public.";
}

function estateCureOf(attempt: Attempt, endpointId: string): string {
  const isSecretWrong = /signature_m|source_not_found/.test(attempt.response_body ?? "");
  return isSecretWrong
    ? `Set the estate's WEBHOOK_SECRET_BILLING to ${secretOf(endpointId)}.`
    : cureOf(attempt, endpointId);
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

/** Gives the id of a test event that the endpoint has accepted. */
async function sendTestEvent(app: Client, endpoint: Endpoint, waitMs: number, cure: typeof cureOf) {
  const { id } = endpoint;
  if (endpoint.status === "disabled") {
    throw new CheckFailure(
      `The endpoint is disabled (${endpoint.disabled_reason}).`,
      `Call POST /v1/endpoints/${id}/enable.`,
    );
  }
  const { event_id } = await app.endpoints.test(id);
  const attempt = await firstAttempt(app, event_id, id, waitMs);
  if (!attempt) {
    throw new CheckFailure(
      "No attempt at a test event has ended.",
      `Search billing's logs for ${event_id}, or raise --wait.`,
    );
  }
  if (isAccepted(attempt)) return event_id;
  const answer = attempt.error ?? `${attempt.response_code} ${attempt.response_body?.slice(0, 300)}`;
  throw new CheckFailure(`${endpoint.url} did not accept the test event: ${answer}`, cure(attempt, id));
}

/** What blocks a customer. A test event goes to an endpoint whatever it takes, so it proves nothing of these. */
const BLOCKING_TYPES = ["subscription.suspended", "subscription.canceled"];

async function remarkOnTypes(app: Client, endpoints: Endpoint[]) {
  const taken = endpoints.flatMap(({ event_types }) => event_types ?? "*");
  const missed = BLOCKING_TYPES.filter((type) => !taken.some((it) => [type, "subscription.*", "*"].includes(it)));
  if (missed.length === 0 || !(await app.app()).billing) return "";
  return `. But no endpoint takes ${missed.join(" or ")}, so a block waits for the gate's cache to expire`;
}

/** Of several endpoints, some may be other people's, so none gets an event unless it is named. */
async function checkEndpoints(connection: Connection, waitMs: number, named?: string) {
  const app = connection.app();
  const unstarted = !connection.hasEstate && connection.has("estate_url") && receiverUrl(connection.need("estate_url"));
  const all = named ? [await app.endpoints.get(named)] : (await app.endpoints.list({ owner: "app" })).data;
  const endpoints = all.filter(({ url }) => named || url !== unstarted);
  const [only] = endpoints;
  if (!only && all.length > 0) return "none was sent: the app's only endpoint is the estate's, which was not started";
  if (!only) {
    const effect = (await app.app()).billing ? ", so a suspension waits for its gate's cache to expire" : "";
    return `none was sent: the app has no endpoint of its own${effect}`;
  }
  if (endpoints.length > 1) {
    const troubled = endpoints.filter(({ status, failing_since }) => status === "disabled" || failing_since).length;
    return `none was sent: ${endpoints.length} endpoints, ${troubled} failing or disabled. Choose one with --endpoint${await remarkOnTypes(app, endpoints)}`;
  }
  const started = Date.now();
  await sendTestEvent(app, only, waitMs, cureOf);
  const accepted = `${only.url} accepted a signed event in ${Date.now() - started} ms`;
  return named ? accepted : accepted + (await remarkOnTypes(app, endpoints));
}

async function checkEstateLoop(connection: Connection, app: Client, waitMs: number) {
  const url = receiverUrl(connection.need("estate_url"));
  const endpoint = await findEndpoint(app, url);
  if (!endpoint)
    throw new CheckFailure(`No endpoint of the app has the URL ${url}.`, "Create one with POST /v1/endpoints.");
  const started = Date.now();
  const event_id = await sendTestEvent(app, endpoint, waitMs, estateCureOf);
  const stored = () => connection.ops().get<InboxEvent>(`/ops/inbox/billing/${event_id}`);
  if (await poll(async () => ["done", "ignored"].includes((await stored()).status), waitMs)) {
    return `a signed event reached the estate's inbox in ${Date.now() - started} ms${await remarkOnTypes(app, [endpoint])}`;
  }
  throw new CheckFailure(
    "The estate stored the test event, but did not process it.",
    `Search its logs for ${event_id}.`,
  );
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
  const check = (name: string, key: string, run: () => Promise<string>) =>
    run().then(
      (detail) => record({ name, ok: true, detail }),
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
    const { name, billing, enforcement } = await connection.app().app();
    return `the key acts as ${name}, ${billing ? `whose switch is on ${enforcement}` : "which only sends"}`;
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

export function printFinding({ name, ok, detail, remedy }: Finding) {
  show({}, {}, `${ok ? "ok  " : "FAIL"}  ${name}: ${detail}`, ...(remedy ? [`      To mend: ${remedy}`] : []));
}

export async function doctor(connection: Connection, options: OutputOptions & { wait: number; endpoint?: string }) {
  connection.need("billing_url");
  const checks = await examine(connection, options.wait * 1000, {
    endpoint: options.endpoint,
    onFinding: options.json ? undefined : printFinding,
  });
  const failed = checks.filter(({ ok }) => !ok).length;
  show(options, { ok: !failed, checks }, "", failed ? `${failed} of ${checks.length} checks failed.` : "All is well.");
  if (failed) process.exitCode = EXIT.failed;
}

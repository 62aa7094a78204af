import type { Client } from "../../sdk/client/index.ts";
import type { Attempt, Endpoint } from "../../sdk/contract/endpoints.ts";
import type { InboxEvent } from "../../sdk/contract/estate.ts";
import type { Connection } from "../connection.ts";
import { firstAttempt, isAccepted } from "../replay.ts";
import { poll } from "../wait.ts";
import { findEndpoint, receiverUrl } from "../wiring.ts";
import { CheckFailure, FIREWALL } from "./findings.ts";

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

/** Gives the id of a test event that the endpoint has accepted. */
async function sendTestEvent(app: Client, endpoint: Endpoint, waitMs: number, cure: typeof cureOf) {
  const { id } = endpoint;
  if (endpoint.status === "disabled") {
    throw new CheckFailure(
      `The endpoint is disabled (${endpoint.disabled_reason}).`,
      `Call POST /v1/endpoints/${id}/enable.`,
    );
  }
  if (!endpoint.secrets_readable) {
    throw new CheckFailure(
      "Another ENCRYPTION_KEY sealed the endpoint's secrets.",
      "Set PREVIOUS_ENCRYPTION_KEY to that key.",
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

/** A gate is rung by an endpoint that is enabled, and gets each event whole. */
async function warnOfSilence(app: Client, endpoints: Endpoint[]) {
  const ringing = endpoints.filter(({ status, envelope, filter }) => status !== "disabled" && envelope && !filter);
  const taken = ringing.flatMap(({ event_types }) => event_types ?? "*");
  const missed = BLOCKING_TYPES.filter((type) => !taken.some((it) => [type, "subscription.*", "*"].includes(it)));
  if (missed.length === 0 || !(await app.app()).billing) return [];
  const which = ringing.length < endpoints.length ? "enabled endpoint with an envelope and no filter" : "endpoint";
  return [`No ${which} takes ${missed.join(" or ")}, so a block waits for the gate's cache to expire.`];
}

function warnOfTrouble({ id, url, disabled_reason, failing_since }: Endpoint) {
  if (disabled_reason) return [`${id} (${url}) is disabled: ${disabled_reason}.`];
  return failing_since ? [`${id} (${url}) has been failing since ${failing_since}.`] : [];
}

/** Of several endpoints, some may be other people's, so none gets an event unless it is named. */
export async function checkEndpoints(connection: Connection, waitMs: number, named?: string) {
  const app = connection.app();
  const unstarted = !connection.hasEstate && connection.has("estate_url") && receiverUrl(connection.need("estate_url"));
  const all = named ? [await app.endpoints.get(named)] : (await app.endpoints.list({ owner: "app" })).data;
  const endpoints = all.filter(({ url }) => named || url !== unstarted);
  const [only] = endpoints;
  if (!only && all.length > 0) return "none was sent: the app's only endpoint is the estate's, which was not started";
  const warnings = named ? [] : await warnOfSilence(app, endpoints);
  if (!only) return { detail: "none was sent: the app has no endpoint of its own", warnings };
  if (endpoints.length > 1) {
    const detail = `none was sent: there are ${endpoints.length} endpoints. Choose one with --endpoint`;
    return { detail, warnings: [...endpoints.flatMap(warnOfTrouble), ...warnings] };
  }
  const started = Date.now();
  await sendTestEvent(app, only, waitMs, cureOf);
  return { detail: `${only.url} accepted a signed event in ${Date.now() - started} ms`, warnings };
}

export async function checkEstateLoop(connection: Connection, app: Client, waitMs: number) {
  const url = receiverUrl(connection.need("estate_url"));
  const endpoint = await findEndpoint(app, url);
  if (!endpoint)
    throw new CheckFailure(`No endpoint of the app has the URL ${url}.`, "Create one with POST /v1/endpoints.");
  const started = Date.now();
  const event_id = await sendTestEvent(app, endpoint, waitMs, estateCureOf);
  const stored = () => connection.ops().get<InboxEvent>(`/ops/inbox/billing/${event_id}`);
  if (await poll(async () => ["done", "ignored"].includes((await stored()).status), waitMs)) {
    const detail = `a signed event reached the estate's inbox in ${Date.now() - started} ms`;
    return { detail, warnings: await warnOfSilence(app, [endpoint]) };
  }
  throw new CheckFailure(
    "The estate stored the test event, but did not process it.",
    `Search its logs for ${event_id}.`,
  );
}

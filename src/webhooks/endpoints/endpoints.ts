import { and, eq, isNull, sql } from "drizzle-orm";
import type { SQLiteUpdateSetSource } from "drizzle-orm/sqlite-core";
import type * as z from "zod";
import { changesTo } from "../../identity/changes.ts";
import { type Change, commit } from "../../identity/commit.ts";
import { failedOnlyIf, onlyIf } from "../../platform/db/d1.ts";
import { paging, toPage } from "../../platform/db/paging.ts";
import { found, invalidField, Problem } from "../../platform/http/problem.ts";
import { newId } from "../../platform/ids.ts";
import { summarizeError } from "../../platform/log.ts";
import { timestamp } from "../../platform/time.ts";
import {
  type Endpoint,
  type EndpointChanges,
  type EndpointQuery,
  MAX_ENDPOINTS,
  type NewEndpoint,
} from "../../sdk/contract/endpoints.ts";
import type { WebhookCall, WebhookReader } from "../deps.ts";
import { checkSpelling } from "../events/types.ts";
import { cancellation } from "../retention.ts";
import { ENDPOINT_IN_TROUBLE, type EndpointRow, endpoints } from "../schema.ts";
import { chooseSecret, isReadable, openSecrets, sealHeaders, sealSecrets, verifyingSecret } from "./secrets.ts";
import { urlFault } from "./url-guard.ts";

type Presenter = Pick<WebhookCall, "vault" | "now">;

async function present({ vault, now }: Presenter, row: Omit<EndpointRow, "seq">): Promise<Endpoint> {
  const secrets_readable = await isReadable(vault, row);
  const [, previous] = secrets_readable ? await openSecrets(vault, row.secrets, now()) : [];
  return {
    id: row.id,
    url: row.url,
    external_ref: row.external_ref,
    description: row.description,
    event_types: row.event_types,
    scheme: row.scheme,
    header_names: row.header_names,
    concurrency: row.concurrency,
    rate_limit: row.rate_limit,
    filter: row.filter,
    envelope: row.envelope,
    ordered: row.ordered,
    batch: row.batch_size === null ? null : { max_events: row.batch_size },
    status: row.disabled_reason ? "disabled" : "enabled",
    disabled_reason: row.disabled_reason,
    failing_since: timestamp(row.failing_since),
    paused_until: timestamp((row.paused_until ?? 0) > now() ? row.paused_until : null),
    secrets_readable,
    previous_secret_expires_at: timestamp(previous?.expires_at ?? null),
    created_at: timestamp(row.created_at),
  };
}

/** Checks the fields that were given, and gives their columns. */
async function columnsOf(call: WebhookCall, { headers, batch, ...plain }: z.output<typeof EndpointChanges>) {
  const fault = plain.url === undefined ? null : urlFault(plain.url, call.settings.ALLOW_PRIVATE_URLS);
  if (fault) throw new Problem(422, "url_not_allowed", fault);
  for (const type of plain.event_types ?? []) checkSpelling(call, "event_types", type);
  return {
    ...plain,
    ...(headers && (await sealHeaders(call.vault, headers))),
    ...(batch !== undefined && { batch_size: batch?.max_events ?? null }),
  };
}

/** The table checks this, so that two changes which race cannot break it either. */
function explainRefusal(error: unknown): never {
  if (!summarizeError(error).includes("batch_has_envelopes")) throw error;
  throw invalidField("batch", "Needs the envelope, which holds each event's id and type");
}

const ofApp = ({ app }: WebhookReader) => and(eq(endpoints.app_id, app.id), isNull(endpoints.deleted_at));
const ownedBy = (ref: string | null | undefined) => (ref === undefined ? undefined : sql`external_ref is ${ref}`);
const visibleTo = (call: WebhookReader) => and(ofApp(call), ownedBy(call.owner));

/** A clean slate for an endpoint that someone has just mended: whatever waits for it goes at once. */
const freshStart = (now: number) => ({
  failing_since: null,
  failing_reported: false,
  // A pause that ends now also keeps the time for which deliveries were held from counting against health.
  paused_until: now,
  catch_up_before: now,
  proven: false,
});

export async function findEndpoint(call: WebhookReader, id: string): Promise<EndpointRow> {
  return found(
    await call.db
      .select()
      .from(endpoints)
      .where(and(eq(endpoints.id, id), visibleTo(call)))
      .get(),
    "endpoint",
  );
}

/** Commits a change to an endpoint, and returns once the dispatcher has dropped what it read before it. */
export async function changeEndpoint(
  call: WebhookCall,
  endpoint: Pick<EndpointRow, "seq">,
  columns: SQLiteUpdateSetSource<typeof endpoints>,
  { statements = [], ...change }: Partial<Change>,
) {
  const update = call.db.update(endpoints).set({ ...columns, version: sql`version + 1` });
  await commit(call, { ...change, statements: [update.where(eq(endpoints.seq, endpoint.seq)), ...statements] });
  const wake = async () => call.dispatcher().wake({ reason: "endpoint", endpoint: endpoint.seq });
  await wake().catch((error) => call.log.warn("ring.lost", { error }));
}

const AUDITED = ["event_types", "scheme", "concurrency", "rate_limit", "envelope", "ordered", "batch_size"];
/** These may hold a secret, or a customer's own words. */
const AUDITED_BY_NAME = ["url", "description", "headers", "filter"];

async function edit(call: WebhookCall, old: EndpointRow, columns: Partial<EndpointRow>, action: string) {
  const answer = await present(call, { ...old, ...columns });
  const changes = changesTo(old, columns).flatMap((change) =>
    AUDITED.includes(change.field) ? change : AUDITED_BY_NAME.includes(change.field) ? { field: change.field } : [],
  );
  await changeEndpoint(call, old, columns, { answer, audit: { action, subject: old.id, changes } });
  return answer;
}

export async function createEndpoint(call: WebhookCall, input: z.output<typeof NewEndpoint>) {
  const { scheme, secret: given, external_ref, ...fields } = input;
  const now = call.now();
  const secret = chooseSecret(scheme, given);
  const row = {
    id: newId("ep", now),
    app_id: call.app.id,
    external_ref: call.owner ?? external_ref ?? null,
    url: input.url,
    scheme,
    description: null,
    event_types: null,
    concurrency: null,
    rate_limit: null,
    filter: null,
    envelope: true,
    ordered: false,
    batch_size: null,
    headers: "",
    header_names: [],
    ...(await columnsOf(call, fields)),
    secrets: await sealSecrets(call.vault, [{ secret, expires_at: null }]),
    ...freshStart(now),
    catch_up_before: null,
    proven: true,
    disabled_reason: null,
    version: 0,
    created_at: now,
    deleted_at: null,
  };
  const siblings = sql`select count(*) from ${endpoints} where ${and(ofApp(call), ownedBy(row.external_ref))}`;
  const insert = call.db
    .insert(endpoints)
    .values({ ...row, url: onlyIf(sql`(${siblings}) < ${MAX_ENDPOINTS}`, row.url) });
  const answer = { ...(await present(call, row)), secret: await verifyingSecret(secret) };
  const audit = { action: "endpoint.created", subject: row.id };
  await commit(call, { statements: [insert], answer, audit }).catch((error) => {
    if (!failedOnlyIf(error, "endpoints.url")) explainRefusal(error);
    const limit = `may have at most ${MAX_ENDPOINTS} endpoints`;
    throw new Problem(
      409,
      "too_many_endpoints",
      row.external_ref ? `A customer ${limit}.` : `An app ${limit} of its own.`,
    );
  });
  return answer;
}

export const getEndpoint = async (call: WebhookReader & Presenter, id: string) =>
  present(call, await findEndpoint(call, id));

const LIST_FILTERS = {
  app: isNull(endpoints.external_ref),
  customer: sql`+external_ref is not null`,
  failing: sql`failing_since is not null`,
  disabled: sql`disabled_reason is not null`,
};

export async function listEndpoints(call: WebhookReader & Presenter, query: EndpointQuery) {
  const filters = [query.owner, query.status].map((name) => name && LIST_FILTERS[name]);
  const inTrouble = sql`seq in (select seq from ${endpoints} indexed by endpoints_in_trouble
    where app_id = ${call.app.id} and ${ENDPOINT_IN_TROUBLE})`;
  const { where, orderBy, limit } = paging(endpoints.seq, query);
  const rows = await call.db
    .select()
    .from(endpoints)
    .where(and(visibleTo(call), ownedBy(query.external_ref), ...filters, query.status && inTrouble, where))
    .orderBy(orderBy)
    .limit(limit);
  const { data, next_cursor } = toPage(rows, query, (row) => present(call, row));
  return { data: await Promise.all(data), next_cursor };
}

/** Writes only the fields that are given, so changes to different fields never undo each other. */
export async function updateEndpoint(call: WebhookCall, id: string, changes: z.output<typeof EndpointChanges>) {
  const old = await findEndpoint(call, id);
  const moved = changes.url !== undefined && changes.url !== old.url;
  const columns = { ...(await columnsOf(call, changes)), ...(moved && freshStart(call.now())) };
  return edit(call, old, columns, "endpoint.updated").catch(explainRefusal);
}

export async function disableEndpoint(call: WebhookCall, id: string) {
  return edit(call, await findEndpoint(call, id), { disabled_reason: "manual" }, "endpoint.disabled");
}

export async function enableEndpoint(call: WebhookCall, id: string) {
  const old = await findEndpoint(call, id);
  if (!old.disabled_reason) return present(call, old);
  return edit(call, old, { disabled_reason: null, ...freshStart(call.now()) }, "endpoint.enabled");
}

/** Its history stays until retention takes it. Its secrets go at once. */
export async function deleteEndpoint(call: WebhookCall, id: string) {
  const endpoint = await findEndpoint(call, id);
  const columns = { deleted_at: call.now(), disabled_reason: "manual", secrets: "", headers: "" } as const;
  const audit = { action: "endpoint.deleted", subject: id };
  const statements = [cancellation(sql`(select ${endpoint.seq} as seq)`)];
  await changeEndpoint(call, endpoint, columns, { statements, audit });
  return { id, deleted: true as const };
}

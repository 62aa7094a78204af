import { routesBehind } from "../platform/http/route.ts";
import { BlockedQuery } from "../sdk/contract/accounts/customers.ts";
import { Page, PageQuery } from "../sdk/contract/common.ts";
import {
  Enforcement,
  EnforcementChange,
  Explanation,
  InboxEvent,
  InboxQuery,
  Message,
  Owner,
  WouldBlockReport,
} from "../sdk/contract/estate.ts";
import { opsKey } from "./auth/guards.ts";
import { getInboxEvent, getRawBody, listInbox, replayInboxEvent } from "./inbox.ts";
import { getMessage } from "./messages/messages.ts";
import { getEnforcement, setEnforcement } from "./subscription/enforcement.ts";
import { explainOwner } from "./subscription/explain.ts";
import { listOwners } from "./subscription/owners.ts";
import { reportWouldBlock } from "./subscription/would-block.ts";

const ops = routesBehind(opsKey, "Operations");

const keyOf = ({ source, event_id }: Record<"source" | "event_id", string>) => ({ source, id: event_id });
const refusals = { 410: "`raw_body_expired`" };
/** The bytes are the sender's, so no browser may take them for a page. */
const RAW_HEADERS = { "content-type": "application/octet-stream", "x-content-type-options": "nosniff" };

export const opsRoutes = [
  ops(
    {
      method: "get",
      path: "/ops/inbox",
      summary: "List received events",
      query: InboxQuery,
      response: Page(InboxEvent),
    },
    (deps, { query }) => listInbox(deps, query),
  ),
  ops(
    { method: "get", path: "/ops/inbox/{source}/{event_id}", summary: "Get a received event", response: InboxEvent },
    (deps, { params }) => getInboxEvent(deps, keyOf(params)),
  ),
  ops(
    {
      method: "get",
      path: "/ops/inbox/{source}/{event_id}/raw",
      summary: "Get an event's exact bytes",
      response: "application/octet-stream",
      refusals,
    },
    async (deps, { params }) => new Response(await getRawBody(deps, keyOf(params)), { headers: RAW_HEADERS }),
  ),
  ops(
    {
      method: "post",
      path: "/ops/inbox/{source}/{event_id}/replay",
      summary: "Run an event's handler again",
      status: 202,
      response: InboxEvent,
      refusals,
    },
    (deps, { params }) => replayInboxEvent(deps, keyOf(params)),
  ),
  ops(
    { method: "get", path: "/ops/messages/{message_id}", summary: "Get the status of an SMS", response: Message },
    (deps, { params }) => getMessage(deps, params.message_id),
  ),
  ops(
    { method: "get", path: "/ops/owners", summary: "List owners", query: PageQuery, response: Page(Owner) },
    (deps, { query }) => listOwners(deps, query),
  ),
  ops(
    {
      method: "get",
      path: "/ops/owners/{owner_id}/explain",
      summary: "Explain why an owner is or is not blocked",
      response: Explanation,
    },
    (deps, { params }) => explainOwner(deps, params.owner_id),
  ),
  ops(
    {
      method: "get",
      path: "/ops/would-block",
      summary: "List who is blocked now, or soon will be",
      query: BlockedQuery,
      response: WouldBlockReport,
      refusals: { 409: "`billing_off`", 503: "`billing_unavailable`" },
    },
    (deps, { query }) => reportWouldBlock(deps, query),
  ),
  ops(
    { method: "get", path: "/ops/enforcement", summary: "Get the billing mode", response: Enforcement },
    getEnforcement,
  ),
  ops(
    {
      method: "put",
      path: "/ops/enforcement",
      summary: "Switch enforcement, with no deploy",
      body: EnforcementChange,
      response: Enforcement,
      refusals: { 409: "`billing_off`" },
    },
    (deps, { body }) => setEnforcement(deps, body.mode),
  ),
];

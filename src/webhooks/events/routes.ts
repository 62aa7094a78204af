import * as z from "zod";
import { jsonText, routesBehind } from "../../platform/http/route.ts";
import { Page, PageQuery } from "../../sdk/contract/common.ts";
import { Queued } from "../../sdk/contract/endpoints.ts";
import {
  CatalogueEntry,
  EventQuery,
  EventTypeDefinition,
  MAX_BATCH_BYTES,
  MAX_EVENT_BYTES,
  NewEvent,
  NewEvents,
  Storage,
  WebhookEvent,
} from "../../sdk/contract/events.ts";
import { replayEvent } from "../delivery/resend.ts";
import { endpointKey, historyKey, publishingKey } from "../guard.ts";
import { getStorage } from "../storage.ts";
import { defineEventType, deleteEventType, listEventTypes } from "./catalogue.ts";
import { findEvent, listEvents } from "./feed.ts";
import { publish, publishBatch } from "./publish.ts";

const route = routesBehind(endpointKey, "Events");
const history = routesBehind(historyKey, "Events");
const publishing = routesBehind(publishingKey, "Events");
const refusals = {
  409: "`storage_quota_exceeded`",
  413: "`body_too_large`",
  422: "`event_type_reserved`",
  429: "`publish_overloaded`",
};

export const eventRoutes = [
  publishing(
    {
      method: "post",
      path: "/v1/events",
      summary: "Publish an event",
      description: "The answer comes after the event and its deliveries are committed.",
      body: NewEvent,
      maxBytes: MAX_EVENT_BYTES,
      status: 202,
      response: z.object({ event_id: z.string() }),
      refusals,
    },
    (call, { body, text }) => publish(call, body, text),
  ),
  publishing(
    {
      method: "post",
      path: "/v1/events/batch",
      summary: "Publish many events",
      description: "All are committed, in order, or none is.",
      body: NewEvents,
      maxBytes: MAX_BATCH_BYTES,
      status: 202,
      response: z.object({ event_ids: z.array(z.string()) }),
      refusals,
    },
    (call, { body, text }) => publishBatch(call, body.events, text),
  ),
  history(
    {
      method: "get",
      path: "/v1/events",
      summary: "Read the feed, in commit order",
      description: "A page of large events may be short before the end. The end is where `next_cursor` is null.",
      query: EventQuery,
      response: Page(WebhookEvent),
      refusals: { 422: "`invalid_cursor`, also for an event that was pruned, or lost in a restore" },
    },
    async (call, { query }) => {
      const { data, next_cursor } = await listEvents(call, query);
      return jsonText(`{"data":[${data.join()}],"next_cursor":${JSON.stringify(next_cursor)}}`);
    },
  ),
  history(
    {
      method: "get",
      path: "/v1/events/{event_id}",
      summary: "Get an event, as the exact bytes that are delivered",
      response: WebhookEvent,
    },
    async (call, { params }) => jsonText((await findEvent(call, params.event_id)).body),
  ),
  route(
    {
      method: "post",
      path: "/v1/events/{event_id}/replay",
      summary: "Send an event to any endpoint, as a new delivery",
      body: z.strictObject({ endpoint_id: z.string().max(100) }),
      status: 202,
      response: Queued,
      refusals: { 409: "`event_not_theirs`, for a customer's endpoint" },
    },
    (call, { params, body }) => replayEvent(call, params.event_id, body.endpoint_id),
  ),
  route(
    { method: "get", path: "/v1/storage", summary: "See how much of its quota the app uses", response: Storage },
    getStorage,
  ),
  route(
    {
      method: "get",
      path: "/v1/event-types",
      summary: "Get the event catalogue",
      description: "It takes what every list takes, and is always one page.",
      query: PageQuery,
      response: Page(CatalogueEntry),
    },
    async (call) => ({ data: await listEventTypes(call), next_cursor: null }),
  ),
  route(
    {
      method: "put",
      path: "/v1/event-types/{type}",
      summary: "Describe one of your own event types",
      body: EventTypeDefinition,
      maxBytes: 16 * 1024,
      response: CatalogueEntry,
      refusals: { 409: "`too_many_event_types`", 422: "`event_type_reserved`" },
    },
    (call, { params, body }) => defineEventType(call, params.type, body),
  ),
  route(
    {
      method: "delete",
      path: "/v1/event-types/{type}",
      summary: "Take a type out of the catalogue",
      response: z.object({ type: z.string(), deleted: z.literal(true) }),
    },
    (call, { params }) => deleteEventType(call, params.type),
  ),
];

import * as z from "zod";
import { ExternalRef, PageQuery, Text, Timestamp } from "./common.ts";

export const MAX_EVENT_BYTES = 256 * 1024;
export const MAX_BATCH_EVENTS = 500;
export const MAX_BATCH_BYTES = 1024 * 1024;

/** Only Doorbell publishes these. `doorbell.` events are about the webhooks themselves, and the rest are billing's. */
export const isReservedType = (type: string, billing = true) =>
  /^doorbell\./i.test(type) || (billing && /^(customer|subscription|invoice|slip)\./i.test(type));

export const EventType = z
  .string()
  .max(256)
  .regex(/^[\w.:/-]+$/, "Must be letters, digits and any of . _ - : /, such as order.shipped");

export const TypeFilter = z
  .string()
  .max(258)
  .regex(/^(\*|[\w.:/-]+(\.\*)?)$/, "Must be an event type, a prefix such as invoice.*, or *");

export const NewEvent = z
  .strictObject({
    type: EventType,
    data: z
      .unknown()
      .refine((data) => data !== undefined, "Is required")
      .meta({ description: "Any JSON. It is delivered as the exact text that you posted." }),
    external_ref: ExternalRef.nullish(),
  })
  .meta({ id: "NewEvent" });
export type NewEvent = z.input<typeof NewEvent>;

export const NewEvents = z.strictObject({ events: z.array(NewEvent).min(1).max(MAX_BATCH_EVENTS) });

/** The body of a delivery, and an item of the feed. */
export const WebhookEvent = z
  .object({
    event_id: z.string(),
    type: z.string(),
    created_at: Timestamp,
    customer: z.object({ external_ref: z.string() }).nullable(),
    data: z.unknown(),
  })
  .meta({ id: "Event" });
export type WebhookEvent = z.infer<typeof WebhookEvent>;

export const EventQuery = PageQuery.extend({
  after: z.string().max(200).optional().meta({ description: "A `next_cursor`, or an `event_id`." }),
  type: TypeFilter.optional().meta({ description: "A type, or a prefix such as `order.*`." }),
  external_ref: ExternalRef.optional(),
});
export type EventQuery = z.infer<typeof EventQuery>;

export const EventTypeDefinition = z.strictObject({
  description: Text(500),
  schema: z.record(z.string(), z.unknown()).nullable().default(null).meta({ description: "A JSON Schema of `data`." }),
  example: z.unknown().default(null).meta({ description: "An example of `data`." }),
});

export const CatalogueEntry = z
  .object({ type: z.string(), ...EventTypeDefinition.shape, built_in: z.boolean() })
  .meta({ id: "EventType" });
export type CatalogueEntry = z.infer<typeof CatalogueEntry>;

/** An event type that Doorbell itself publishes. */
export interface BuiltInEvent<Data extends z.ZodType = z.ZodType> {
  description: string;
  data: Data;
  example: z.output<Data>;
}

export const builtInEvent = <Data extends z.ZodType>(description: string, data: Data, example: z.output<Data>) => ({
  description,
  data,
  example,
});

const AboutEndpoint = z.object({
  endpoint_id: z.string(),
  external_ref: z.string().optional().meta({ description: "The customer who owns the endpoint, if one does." }),
});
const endpoint_id = "ep_01JGFJJZ00000000000000000A";

/** An endpoint gets these only by naming them, or `doorbell.*`, in its `event_types`. */
export const OPERATIONAL_EVENTS = {
  "doorbell.delivery.exhausted": builtInEvent(
    "A delivery failed on the last rung of the ladder.",
    AboutEndpoint.extend({
      delivery_id: z.string(),
      event_id: z.string(),
      response_code: z.int().nullable(),
      blocks_order: z
        .literal(true)
        .optional()
        .meta({ description: "Later events of its `external_ref` wait until it is retried or skipped." }),
    }),
    { endpoint_id, delivery_id: "dlv_42", event_id: "evt_01JGFJJZ00000000000000000B", response_code: 500 },
  ),
  "doorbell.endpoint.failing": builtInEvent(
    "An endpoint has had nothing but failures for as long as the ladder's first rung.",
    AboutEndpoint.extend({ failing_since: Timestamp }),
    { endpoint_id, failing_since: "2027-01-02T09:00:00.000Z" },
  ),
  "doorbell.endpoint.recovered": builtInEvent("A failing endpoint took a delivery again.", AboutEndpoint, {
    endpoint_id,
  }),
  "doorbell.endpoint.disabled": builtInEvent(
    "An endpoint was disabled because it answered 410, or failed for too long. Its deliveries are held.",
    AboutEndpoint.extend({ reason: z.enum(["gone", "failing"]) }),
    { endpoint_id, reason: "gone" },
  ),
  "doorbell.endpoint.dropped": builtInEvent(
    "Deliveries that had waited for a customer's endpoint past RETENTION were canceled, since the app is short of storage.",
    AboutEndpoint.extend({ deliveries: z.int(), oldest_event_at: Timestamp, newest_event_at: Timestamp }),
    {
      endpoint_id,
      deliveries: 120,
      oldest_event_at: "2027-01-02T09:00:00.000Z",
      newest_event_at: "2027-01-02T23:40:00.000Z",
    },
  ),
  "doorbell.test": builtInEvent("A test event, sent to one endpoint on request.", AboutEndpoint, { endpoint_id }),
};

export const Storage = z
  .object({ used_bytes: z.int(), quota_bytes: z.int() })
  .meta({ id: "Storage", description: "What an app's events, deliveries and attempts take." });

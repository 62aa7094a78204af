import * as z from "zod";
import { Page, PageQuery, Timestamp } from "./common.ts";
import { BillingStatus, EnforcementMode, Entitlement } from "./entitlement.ts";

// The answers of the estate's /ops routes, which take the ops key.

export const BillingMode = z.enum(["off", "observe", "enforce"]);
export type BillingMode = z.infer<typeof BillingMode>;

/** `PUT /ops/enforcement` */
export const EnforcementChange = z.strictObject({
  mode: BillingMode.exclude(["off"]).nullable().meta({ description: "Null goes back to BILLING_MODE." }),
});

/** `GET` and `PUT /ops/enforcement` */
export const Enforcement = z
  .object({
    mode: BillingMode.meta({ description: "What is in force." }),
    configured: BillingMode.meta({ description: "The BILLING_MODE setting." }),
    override: EnforcementChange.shape.mode,
    app: z
      .object({ id: z.string(), enforcement: EnforcementMode })
      .nullable()
      .meta({ description: "The estate's app in billing, whose `observe` wins. Null where billing gave no answer." }),
  })
  .meta({ id: "Enforcement" });
export type Enforcement = z.infer<typeof Enforcement>;

/** An item of `GET /ops/owners`. */
export const Owner = z
  .object({
    owner_id: z.string().meta({ description: "Billing knows it as `external_ref`." }),
    name: z.string(),
    email: z.string(),
    billing_status: BillingStatus.nullable().meta({ description: "A mirror for reports. Null until billing answers." }),
    created_at: Timestamp,
  })
  .meta({ id: "Owner" });
export type Owner = z.infer<typeof Owner>;

/** `GET /ops/would-block?days=14`, in the order of billing's own report. */
export const WouldBlockReport = Page(
  Owner.extend({
    blocked_now: z.boolean(),
    blocks_at: Timestamp.nullable().meta({ description: "When writes stopped, or will if nothing is paid." }),
    observed_writes: z.int().meta({ description: "Writes that passed only because the mode was `observe`." }),
    last_observed_at: Timestamp.nullable(),
  }),
)
  .extend({
    mode: BillingMode,
    unknown_owners: z.int().meta({ description: "Owners of whom billing has said nothing yet. Backfill them." }),
  })
  .meta({ id: "WouldBlockReport" });
export type WouldBlockReport = z.infer<typeof WouldBlockReport>;

/** `GET /ops/owners/{owner_id}/explain` */
export const Explanation = z
  .object({
    owner_id: z.string(),
    name: z.string(),
    mode: BillingMode,
    blocked: z.boolean().meta({ description: "Whether a write would get 402 now." }),
    cause: z.string().meta({ description: "Why, in words." }),
    billing: Entitlement.nullable().meta({ description: "Billing's answer just now." }),
    billing_error: z.string().nullable().meta({ description: "What billing could not tell, and why." }),
    cached: z.object({ entitlement: Entitlement, fetched_at: Timestamp, fresh: z.boolean() }).nullable(),
    canceled_from: z.string().nullable().meta({ description: "The day when a cancellation will stop their writes." }),
    unpaid_invoices: z.array(
      z.object({
        id: z.string(),
        number: z.int(),
        printed_number: z.string(),
        kind: z.string(),
        balance: z.int(),
        currency: z.string(),
        due_on: z.string(),
      }),
    ),
    pending_slips: z.array(z.object({ id: z.string(), amount: z.int(), created_at: Timestamp })),
    failed_deliveries: z.array(
      z.object({
        id: z.string(),
        event_id: z.string(),
        status: z.string(),
        held: z.string().nullable().meta({ description: "Why it is not being sent, as a delivery gives it." }),
        attempts: z.int(),
        response_code: z.int().nullable().meta({ description: "Of the last attempt." }),
        next_retry_at: Timestamp.nullable(),
      }),
    ),
  })
  .meta({ id: "Explanation" });
export type Explanation = z.infer<typeof Explanation>;

export const InboxStatus = z.enum(["pending", "done", "ignored", "parked"]);

export const InboxQuery = PageQuery.extend({ source: z.string().max(64).optional(), status: InboxStatus.optional() });
export type InboxQuery = z.infer<typeof InboxQuery>;

/** An item of `GET /ops/inbox`, and the answer of `/ops/inbox/{source}/{event_id}` and its `POST …/replay`. */
export const InboxEvent = z
  .object({
    source: z.string(),
    event_id: z.string(),
    type: z.string().nullable(),
    status: InboxStatus,
    reason: z.string().nullable().meta({ description: "Why it was ignored, or how its handler last failed." }),
    attempts: z.int(),
    received_at: Timestamp,
    next_attempt_at: Timestamp.nullable(),
    has_raw: z.boolean().meta({ description: "Whether the body is still kept, which a replay needs." }),
  })
  .meta({ id: "InboxEvent" });
export type InboxEvent = z.infer<typeof InboxEvent>;

/** In rank order: a message's status only ever moves to the right. */
export const MessageStatus = z.enum(["queued", "sent", "failed", "delivered"]);
export type MessageStatus = z.infer<typeof MessageStatus>;

/** `GET /ops/messages/{message_id}` */
export const Message = z
  .object({
    message_id: z.string(),
    status: MessageStatus,
    owner_id: z.string().nullable().meta({ description: "Null for a message that the estate never sent." }),
    event_id: z.string().nullable().meta({ description: "The reminder that it carried." }),
    updated_at: Timestamp,
  })
  .meta({ id: "Message" });
export type Message = z.infer<typeof Message>;

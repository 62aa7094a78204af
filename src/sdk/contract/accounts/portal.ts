import * as z from "zod";
import { ExternalRef, Timestamp } from "../common.ts";
import { PlanCode } from "../pricing/plans.ts";

const DAY_SECONDS = 86_400;

export const NewPortalLink = z.strictObject({
  external_ref: ExternalRef,
  pages: z
    .array(z.enum(["billing", "pay", "webhooks"], "Must be `billing`, `pay` or `webhooks`"))
    .min(1)
    .max(10)
    .default(["billing"])
    .meta({
      description:
        "What the link opens. `pay` is the part of `billing` that is safe to forward. For `webhooks` alone, no billing customer need exist.",
    }),
  plans: z.array(PlanCode).max(20).default([]).meta({
    description:
      "The plans and add-ons that the customer may choose. By default only their own, since all apps share the plans.",
  }),
  return_url: z
    .url({ protocol: /^https?$/, error: "Must be an http or https URL" })
    .max(2000)
    .optional()
    .meta({ description: "Where the link back to your app leads." }),
  expires_in_seconds: z
    .int()
    .min(60)
    .max(90 * DAY_SECONDS)
    .default(DAY_SECONDS),
});

export const PortalLink = z
  .object({
    id: z.string(),
    url: z.string().meta({ description: "Whoever has it acts as the customer. Shown only here." }),
    expires_at: Timestamp,
  })
  .meta({ id: "PortalLink" });
export type PortalLink = z.infer<typeof PortalLink>;

export const LinkRevocation = z.strictObject({
  external_ref: ExternalRef.nullable().meta({ description: "Whose links to revoke. Null revokes all of the app's." }),
});
export const RevokedLinks = z.object({ revoked: z.int().meta({ description: "How many links still worked." }) });

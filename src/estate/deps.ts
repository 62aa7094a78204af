import * as z from "zod";
import type { Stores } from "../backup/stores.ts";
import { EmailSettings } from "../email/provider.ts";
import type { KeyedCall } from "../identity/idempotency.ts";
import { HealthSettings } from "../platform/monitoring/health.ts";
import { PlacementSettings } from "../platform/placement.ts";
import type { Platform } from "../platform/platform.ts";
import { CommaList, Duration, HttpUrl, Secret } from "../platform/settings.ts";
import type { Client } from "../sdk/client/index.ts";
import { BillingMode } from "../sdk/contract/estate.ts";
import { PlanCode } from "../sdk/contract/pricing/plans.ts";
import type { Gate } from "../sdk/gate/index.ts";
import { type Inbox, type Receiver, type Source, sources } from "../sdk/receiver/index.ts";
import { createVerifier } from "../sdk/signature/index.ts";
import type { SmsProvider } from "./messages/sms-provider.ts";

export const SOURCE_NAMES = ["billing", "sms", "standard", "stripe", "github"] as const;

/** The source of the inbox that holds texts to send. No request can reach it. */
export const TEXT_QUEUE = "texts";
export const INBOX_SOURCES = [...SOURCE_NAMES, TEXT_QUEUE];

/** A setting left blank is one that is not set. */
const optional = <Schema extends z.ZodType>(schema: Schema) =>
  z.preprocess((value) => (value === "" ? undefined : value), schema.optional());

const ApiKey = z
  .string()
  .trim()
  .regex(/^[\x21-\x7e]+$/, "must be a key, with no spaces in it");

const SourceSecrets = (preset: typeof sources.billing) =>
  optional(
    CommaList(z.string().min(1, "must be one secret, or two split by a comma")).transform((secrets, context) => {
      try {
        createVerifier(preset(secrets));
      } catch (error) {
        context.addIssue({ code: "custom", message: (error as Error).message });
      }
      return preset(secrets);
    }),
  );

export const EstateSettings = z
  .object({
    ...HealthSettings.shape,
    ...PlacementSettings.shape,
    ...EmailSettings.shape,
    OPS_KEY: Secret,
    BILLING_MODE: z.enum(BillingMode.options, "must be off, observe or enforce").default("observe"),
    BILLING_URL: optional(HttpUrl),
    BILLING_API_KEY: optional(ApiKey),
    DEFAULT_PLAN: optional(z.string().trim()),
    OFFERED_PLANS: optional(CommaList(PlanCode)),
    GATE_FRESH: Duration.prefault("10m"),
    GATE_STALE: Duration.prefault("24h"),
    GATE_DEADLINE: Duration.prefault("2s"),
    SMS_URL: optional(HttpUrl),
    SMS_API_KEY: optional(ApiKey),
    WEBHOOK_SECRET_BILLING: SourceSecrets(sources.billing),
    WEBHOOK_SECRET_SMS: SourceSecrets(sources.sms),
    WEBHOOK_SECRET_STANDARD: SourceSecrets(sources.standard),
    WEBHOOK_SECRET_STRIPE: SourceSecrets(sources.stripe),
    WEBHOOK_SECRET_GITHUB: SourceSecrets(sources.github),
  })
  .superRefine((settings, context) => {
    const need = (name: keyof typeof settings, reason: string) =>
      settings[name] || context.addIssue({ code: "custom", path: [name], message: `is not set, and ${reason}` });
    if (settings.BILLING_MODE !== "off") {
      need("BILLING_URL", "BILLING_MODE is not off");
      need("BILLING_API_KEY", "BILLING_MODE is not off");
    }
    if (settings.SMS_URL) need("SMS_API_KEY", "SMS_URL is");
  });
export type EstateSettings = z.output<typeof EstateSettings>;

/** A source exists only where its secret is set. */
export function configuredSources(settings: EstateSettings): Record<string, Source> {
  return Object.fromEntries(
    SOURCE_NAMES.flatMap((name) => {
      const source = settings[`WEBHOOK_SECRET_${name.toUpperCase() as Uppercase<typeof name>}`];
      return source ? [[name, source]] : [];
    }),
  );
}

/** The answers that are kept for idempotency keys hold no secret, and nothing that the estate's tables do not. */
export const UNSEALED: KeyedCall["vault"] = { seal: async (text) => text, open: async (text) => text };

export interface EstateDeps extends Platform, KeyedCall {
  settings: EstateSettings;
  /** Null while BILLING_MODE is `off`. */
  billing: Client | null;
  /** Null where no provider is set. */
  sms: SmsProvider | null;
  /** Without it, every email is only previewed. */
  mailer?: SendEmail;
  gate: Gate;
  inbox: Inbox;
  stores: Stores;
  receiver: Receiver;
}

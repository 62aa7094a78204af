import * as z from "zod";
import type { AppCall, AppsDeps, Databases } from "../identity/call.ts";
import type { Platform } from "../platform/platform.ts";
import { CommaList, Duration, Switch } from "../platform/settings.ts";
import { MINUTE } from "../platform/time.ts";
import type { BuiltInEvent } from "../sdk/contract/events.ts";
import type { Publication, PublishOutcome } from "./dispatch/intake.ts";

export const WebhookSettings = z.object({
  RETRY_LADDER: CommaList(Duration).prefault("1m,5m,30m,2h,6h,24h"),
  DELIVERY_TIMEOUT: Duration.refine((ms) => ms <= MINUTE, "must be at most 1m").prefault("15s"),
  DISABLE_AFTER: Duration.prefault("5d"),
  RETENTION: Duration.prefault("30d"),
  ALLOW_PRIVATE_URLS: Switch.default(false),
});
export type WebhookSettings = z.output<typeof WebhookSettings>;

/** A wake means "go and look". It carries no work, so one that is lost costs only the wait for the sweep. */
export type Wake =
  { reason: "sweep" | "outbox" } | { reason: "rung"; queuedFor: number } | { reason: "endpoint"; endpoint: number };

export type QueueMessage = { kind: "wake"; database: string; at: number } | { kind: "canary" };

/**
 * How much of the past a webhook database has. `moving`: an earlier release's rows are still being copied into it.
 * `behind`: some of billing's events could not be relayed just now.
 */
export type Completeness = "complete" | "behind" | "moving";

export interface DispatcherStub {
  publish(publication: Publication): Promise<PublishOutcome>;
  wake(wake: Wake): Promise<void>;
  /** Brings in every event that billing committed before this call. */
  sync(): Promise<Completeness>;
}

/** What the Worker has. Here `db` is the books' database, which holds the apps and their keys. */
export interface WebhookDeps extends AppsDeps, Databases {
  settings: AppsDeps["settings"] & WebhookSettings;
  /** The types that Doorbell publishes, for the catalogue. */
  builtInEvents: Record<string, BuiltInEvent>;
  queue: Queue<QueueMessage>;
  dispatcherOf(database: string): DispatcherStub;
}

/** A call for one app's webhooks. Here `db` is that app's webhook database. */
export interface WebhookCall extends AppCall, Pick<WebhookDeps, "builtInEvents"> {
  settings: WebhookSettings;
  dispatcher(): DispatcherStub;
  /** A customer's `external_ref`. The call then sees only their endpoints, and their events and deliveries. */
  owner?: string;
}

/** For an operation that only reads. It names `dispatcher` so that a call on the books' database does not fit. */
export type WebhookReader = Pick<WebhookCall, "db" | "app" | "owner" | "dispatcher" | "now">;

/** For background work on one webhook database. */
export interface StoreDeps extends Pick<Platform, "db" | "now" | "log"> {
  settings: WebhookSettings;
}

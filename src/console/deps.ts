import type { NightlyDeps } from "../backup/nightly.ts";
import type { BillingDeps } from "../billing/deps.ts";
import type { EmailDeps } from "../email/provider.ts";
import type { Call } from "../identity/call.ts";
import type { AppRow } from "../identity/schema.ts";
import type { HealthDeps } from "../platform/monitoring/health.ts";
import type { Mode } from "../sdk/contract/common.ts";
import type { WebhookDeps } from "../webhooks/deps.ts";

/** The console shows both billing and webhooks. */
export type ConsoleDeps = BillingDeps & EmailDeps & WebhookDeps & HealthDeps & NightlyDeps;

/** With `app`, a call sees only that app's rows. `mode` is the one that its visitor has chosen. */
export type ConsoleCall = Call<ConsoleDeps> & { app?: AppRow; mode?: Mode };

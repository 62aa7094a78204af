import { eq } from "drizzle-orm";
import { pruneIdempotencyKeys, resealAnswers } from "../identity/idempotency.ts";
import { apps, FIRST_WEBHOOK_DATABASE } from "../identity/schema.ts";
import { runChores } from "../platform/cron.ts";
import type { WebhookDeps } from "./deps.ts";
import { resealEndpoints } from "./endpoints/secrets.ts";
import { clearMoved } from "./move.ts";
import { cancelOrphans, pruneEvents } from "./retention.ts";
import { readQuotas } from "./storage.ts";

/** Each paged chore has this many pages a run, among all the databases, to stay inside an invocation's D1 calls. */
const PAGES = 50;

/**
 * Cron's work on each webhook database. It keeps its own checkpoint there, so its failures never count against
 * billing's cron. The sweep makes up for any wake that was lost.
 */
export async function keepWebhooks(deps: WebhookDeps) {
  const pages = Math.ceil(PAGES / deps.webhookDatabases.size);
  for (const [name, db] of deps.webhookDatabases) {
    const dispatcher = () => deps.dispatcherOf(name);
    await runChores(
      { ...deps, db },
      {
        sweep: () => dispatcher().wake({ reason: "sweep" }),
        async pruneHistory(store) {
          if ((await dispatcher().sync()) === "moving") return;
          await cancelOrphans(store, pages);
          const quotas = await readQuotas(deps.db, eq(apps.webhook_database, name));
          await pruneEvents({ ...store, quotas, dispatcher }, pages);
          if (name === FIRST_WEBHOOK_DATABASE) await clearMoved(deps.db, pages);
        },
        pruneIdempotencyKeys,
        resealEndpoints,
        resealAnswers,
      },
    );
  }
}

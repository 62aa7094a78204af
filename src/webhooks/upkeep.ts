import { eq } from "drizzle-orm";
import { pruneIdempotencyKeys, resealAnswers } from "../identity/idempotency.ts";
import { apps, FIRST_WEBHOOK_DATABASE } from "../identity/schema.ts";
import { runChores } from "../platform/cron.ts";
import type { Db } from "../platform/db/d1.ts";
import type { WebhookDeps } from "./deps.ts";
import { resealEndpoints } from "./endpoints/secrets.ts";
import { clearMoved } from "./move.ts";
import { cancelOrphans, pruneEvents } from "./retention.ts";
import { readQuotas } from "./storage.ts";

/** Of each paged chore. At 4 D1 calls a page or fewer, together they take under half of an invocation's. */
const PAGES = 50;

/**
 * Cron's work on one webhook database. It keeps its own checkpoint there, so its failures never count against
 * billing's cron. The sweep makes up for any wake that was lost.
 */
export async function keepWebhooks(deps: WebhookDeps, name: string, db: Db) {
  const dispatcher = () => deps.dispatcherOf(name);
  await runChores(
    { ...deps, db },
    {
      sweep: () => dispatcher().wake({ reason: "sweep" }),
      async pruneHistory(store) {
        if ((await dispatcher().sync()) === "moving") return;
        await cancelOrphans(store, PAGES);
        const quotas = await readQuotas(deps.db, eq(apps.webhook_database, name));
        await pruneEvents({ ...store, quotas, dispatcher }, PAGES);
        if (name === FIRST_WEBHOOK_DATABASE) await clearMoved(deps.db, PAGES);
      },
      pruneIdempotencyKeys,
      resealEndpoints,
      resealAnswers,
    },
  );
}

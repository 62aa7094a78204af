import { sql } from "drizzle-orm";
import type { AppsDeps, Databases } from "../identity/call.ts";
import { idempotencyKeys } from "../identity/schema.ts";
import { createVault } from "../identity/vault.ts";
import { checkpoints } from "../platform/db/schema.ts";
import type { Probe } from "../platform/monitoring/health.ts";
import { endpoints } from "../webhooks/schema.ts";

/** Enough to show progress, and quick to count. */
const MAX_COUNTED = 10_000;

/** It recovers when PREVIOUS_ENCRYPTION_KEY can be deleted. */
export const previousKeyProbe: Probe<AppsDeps & Databases> = {
  name: "values_under_previous_key",
  severity: "degraded",
  remedy: "Cron is sealing stored secrets under the new ENCRYPTION_KEY. Keep PREVIOUS_ENCRYPTION_KEY until this is 0.",
  threshold: () => 0,
  async measure({ db, webhookDatabases, settings }) {
    const previous = settings.PREVIOUS_ENCRYPTION_KEY;
    if (!previous || previous === settings.ENCRYPTION_KEY) return 0;
    const ending = `*.${await createVault(previous).keyId()}`;
    const sealed = [
      { db, column: idempotencyKeys.answer },
      ...[...webhookDatabases.values()].flatMap((db) =>
        [endpoints.secrets, endpoints.headers, idempotencyKeys.answer].map((column) => ({ db, column })),
      ),
    ];
    let total = 0;
    for (const { db, column } of sealed) {
      // A value from version 0.1 has three parts, and does not name its key.
      const { count } = await db.get<{ count: number }>(sql`select count(*) as count from (select 1 from ${column.table}
        where ${column} glob ${ending} or (${column} <> '' and ${column} not glob '*.*.*.*') limit ${MAX_COUNTED})`);
      total += count;
    }
    for (const db of webhookDatabases.values()) {
      total += await db.$count(checkpoints, sql`value glob ${`${ending}"*`}`);
    }
    return total;
  },
};

import { sql } from "drizzle-orm";
import { AWAITING_ERASURE, RESTORE_HOLD } from "../billing/store/floors.ts";
import { readCheckpoint } from "../platform/db/checkpoints.ts";
import type { Probe } from "../platform/monitoring/health.ts";
import type { Platform } from "../platform/platform.ts";

// Restored books lack the payments made since the backup. Until those are recorded again, a customer who has paid must
// be neither charged nor chased.

/** Where this Worker mails, or the books have a saved card or have sent an email. Elsewhere there is nothing to hold. */
export const startHold = (now: number, mails: boolean) => `insert into marks select '${RESTORE_HOLD}', '', ${now}
  where ${mails} or exists (select 1 from saved_cards) or exists (select 1 from emails where status = 'sent') on conflict do nothing`;

export const isHeld = async (deps: Pick<Platform, "db">) => Boolean(await readCheckpoint(deps, RESTORE_HOLD));

export const holdProbe: Probe<Pick<Platform, "db">> = {
  name: "held_since_restore",
  severity: "degraded",
  remedy:
    "Since a restore, no saved card is charged and no email is sent. Record the payments that it lost, and run doorbell resume.",
  threshold: () => 0,
  measure: async (deps) => Number(await isHeld(deps)),
};

export const erasuresProbe: Probe<Pick<Platform, "db">> = {
  name: "erasures_since_restore",
  severity: "degraded",
  remedy:
    "A restore has brought back customers who were erased, and stopped before it erased them again. Run it again.",
  threshold: () => 0,
  measure: async ({ db }) => (await db.get<{ count: number }>(sql`select count(*) as count ${AWAITING_ERASURE}`)).count,
};

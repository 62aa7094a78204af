import { sql } from "drizzle-orm";
import { AWAITING_ERASURE, RESTORE_HOLD } from "../billing/store/floors.ts";
import { readCheckpoint } from "../platform/db/checkpoints.ts";
import type { Probe } from "../platform/monitoring/health.ts";
import type { Platform } from "../platform/platform.ts";
import { DAY } from "../platform/time.ts";
import { query } from "./sql.ts";

// Restored books lack the payments made since the backup. Until those are recorded again, a customer who has paid must
// be neither charged nor chased.

/** Where this Worker mails, or the books have a saved card or have sent an email. Elsewhere there is nothing to hold. */
export const startHold = (now: number, mails: boolean) => `insert into marks select '${RESTORE_HOLD}', '', ${now}
  where ${mails} or exists (select 1 from saved_cards) or exists (select 1 from emails where status = 'sent') on conflict do nothing`;

/** As long as a waiting email lasts. */
const SPARED_MS = 3 * DAY;
const REASON = "Restored from a backup, which may lack their payment.";

/**
 * Whoever would have been blocked since the backup may have paid, and gone on writing. With temporary access they are
 * not refused meanwhile, and their periods renew on the days that they did.
 */
export const spareTheBlocked = (now: number) =>
  query(
    `update customers set temporary_access = json_object('until', ${now + SPARED_MS}, 'reason', ?)
      where allowed and clock is null and blocks_at <= ${now} and exists (select 1 from subscriptions s
        where s.id = subscription_id and canceled_at is null and (suspends_at is not null or not cancel_at_period_end))`,
    REASON,
  );

export const SPARED = query("select count(*) as count from customers where temporary_access->>'reason' = ?", REASON);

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

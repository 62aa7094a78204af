import { sql } from "drizzle-orm";
import { listOf } from "../platform/db/d1.ts";
import { DAY, timestamp } from "../platform/time.ts";
import { CANCEL } from "./delivery/deliveries.ts";
import { BEHIND, headOf, STALLED } from "./delivery/order.ts";
import type { DispatcherStub, StoreDeps } from "./deps.ts";
import { mintNotice } from "./endpoints/health.ts";
import type { Quotas } from "./storage.ts";

// An app cannot mend its customers' servers, so what waits for those must not fill its quota. Past RETENTION it is kept
// only while there is room. What waits for the app's own endpoints is always kept.

/** Of an app's quota. It is below the share at which health warns. */
const ROOMY_SHARE = 0.8;

export interface OverdueDeps extends StoreDeps {
  quotas: Quotas;
  dispatcher(): DispatcherStub;
}

/** Whether nothing will send a delivery `d` to `p` until a person acts. A head is left out, so that its order stays blocked. */
const IS_STUCK = sql`case when d.order_key is null then d.due_at is not null and p.disabled_reason is not null
  else d.due_at = ${BEHIND}
    and (p.disabled_reason is not null or (select due_at from deliveries where seq = ${headOf("d")}) = ${STALLED}) end`;

interface Loss {
  id: string;
  app_id: string;
  external_ref: string;
  deliveries: number;
  oldest: number;
  newest: number;
}

/** Cancels those deliveries of the events in `seqs` that are past RETENTION, stuck, and in an app that is short of room. */
export async function dropOverdue(deps: OverdueDeps, seqs: number[]) {
  const { db, log, quotas } = deps;
  // By whole days, so that a dead endpoint is announced once a day, and not every minute.
  const cutoff = Math.floor((deps.now() - deps.settings.RETENTION) / DAY) * DAY;
  const short = sql`select app_id from json_each(${JSON.stringify(quotas)}) cross join app_storage on app_id = key
    where bytes > value * ${ROOMY_SHARE}`;
  const overdue = sql`from ${listOf(seqs)} cross join events e on e.seq = value
    cross join deliveries d indexed by deliveries_by_event on d.event_seq = e.seq
    cross join endpoints p on p.seq = d.endpoint_seq
    where e.created_at < ${cutoff} and e.app_id in (${short})
      and p.external_ref is not null and p.deleted_at is null and ${IS_STUCK}`;
  const losses = await db.all<Loss>(sql`select p.id, p.app_id, p.external_ref, count(*) as deliveries,
    min(e.created_at) as oldest, max(e.created_at) as newest ${overdue} group by p.seq`);
  if (losses.length === 0) return;

  // The announcement comes first, so that a failure between the two repeats it, and never leaves it out.
  const events = losses.map(({ deliveries, oldest, newest, ...endpoint }) =>
    mintNotice(deps, endpoint, {
      type: "doorbell.endpoint.dropped",
      data: { deliveries, oldest_event_at: timestamp(oldest), newest_event_at: timestamp(newest) },
    }),
  );
  if ((await deps.dispatcher().publish({ events, quota: null })) !== "committed") return;
  const announced = listOf(losses.map(({ id }) => id));
  await db.run(sql`${CANCEL} where seq in (select d.seq ${overdue} and p.id in ${announced})`);
  const deliveries = losses.reduce((sum, loss) => sum + loss.deliveries, 0);
  log.warn("retention.dropped", { endpoints: losses.length, deliveries });
}

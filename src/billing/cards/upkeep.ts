import { and, eq, inArray, isNotNull, lte, or, sql } from "drizzle-orm";
import * as z from "zod";
import { readCheckpoint, setCheckpoint } from "../../platform/db/checkpoints.ts";
import { listOf } from "../../platform/db/d1.ts";
import { checkpointAge, type Probe, secondsSince } from "../../platform/monitoring/health.ts";
import { HOUR, MINUTE, SECOND } from "../../platform/time.ts";
import { createReceiver } from "../../sdk/receiver/accept/receiver.ts";
import { sources } from "../../sdk/receiver/accept/sources.ts";
import { type Arrival, readJson } from "../../sdk/receiver/events.ts";
import type { BillingDeps } from "../deps.ts";
import { RESTORE_HOLD } from "../store/floors.ts";
import { ring } from "./rows.ts";
import { cardCharges } from "./schema.ts";
import { providerFor } from "./settings.ts";
import { syncCharge } from "./sync.ts";

/** A charge takes about 15 of an invocation's 1,000 D1 calls, and one of its six connections. */
const CHARGES_A_RUN = 50;
const AT_ONCE = 5;
const MAX_RUN_MS = 45 * SECOND;
/** Each sweep also goes back this far before the last, for events that were slow to show. */
const SWEEP_MS = 10 * MINUTE;

/** After a restore, an invoice's own charge is not begun. One that Stripe already has is still followed to its end. */
const NOT_HELD = sql`(invoice_id is null or provider_id is not null
  or not exists (select 1 from marks where name = ${RESTORE_HOLD}))`;

const checkpointOf = (test: boolean) => (test ? "card_events_test" : "card_events");

const Id = z.string().max(255);
const About = z.object({ data: z.object({ object: z.object({ id: Id, payment_intent: Id.nullish() }) }) });

/** Stripe's webhook is a doorbell. Only the ids in it are read, and a 200 follows once their charge is marked as due. */
export function receiveCardWebhook(deps: BillingDeps, source: string, request: Request) {
  async function accept({ body }: Arrival) {
    const object = About.safeParse(readJson(body)).data?.data.object;
    if (!object) return "ignored";
    const { checkout_id, provider_id } = cardCharges;
    const rung = await ring(deps, or(eq(checkout_id, object.id), eq(provider_id, object.payment_intent ?? object.id)));
    for (const { id } of rung) deps.defer(syncCharge(deps, id));
    return rung.length > 0 ? "pending" : "ignored";
  }
  const { settings, now, log } = deps;
  const secrets = settings.STRIPE_WEBHOOK_SECRET;
  const receiver = createReceiver({
    sources: secrets ? { stripe: sources.stripe(secrets) } : {},
    inbox: { accept },
    now,
    log,
  });
  return receiver.receive(source, request);
}

/** Makes up for lost webhooks about charges that are at rest. One that is under way is due anyway. */
async function sweep(deps: BillingDeps, test: boolean) {
  const provider = providerFor(deps, test);
  if (!provider) return;
  const started = deps.now();
  const last = Number((await readCheckpoint(deps, checkpointOf(test)))?.value) || 0;
  if (started - last < SWEEP_MS) return;
  const ids = await provider.changedSince(last - SWEEP_MS);
  await deps.db.batch([
    ring(deps, inArray(cardCharges.provider_id, listOf([...new Set(ids)]))),
    setCheckpoint(deps, checkpointOf(test), String(started)),
  ]);
}

/** One bounded pass. Give it an invocation of its own. */
export async function settleCards(deps: BillingDeps) {
  const { db, now, log } = deps;
  const stopAt = now() + MAX_RUN_MS;
  await Promise.all(
    [false, true].map((test) => sweep(deps, test).catch((error) => log.warn("card.sweep_failed", { test, error }))),
  );
  const { id, due_at } = cardCharges;
  const due = (
    await db
      .select({ id })
      .from(cardCharges)
      .where(and(lte(due_at, now()), NOT_HELD))
      .orderBy(due_at)
      .limit(CHARGES_A_RUN)
  ).values();
  async function inTurn() {
    for (const charge of due) if (now() < stopAt) await syncCharge(deps, charge.id);
  }
  await Promise.all(Array.from({ length: AT_ONCE }, inTurn));
}

export const cardProbes: Probe<BillingDeps>[] = [
  {
    name: "stuck_card_charge_age_seconds",
    severity: "degraded",
    remedy: "A card charge or refund cannot be completed or booked. Search the logs for card.retrying.",
    threshold: () => (30 * MINUTE) / SECOND,
    async measure(deps) {
      const { failing_since: at } = cardCharges;
      const oldest = deps.db.select({ at }).from(cardCharges).where(isNotNull(at)).orderBy(at).limit(1);
      return secondsSince(deps, (await oldest.get())?.at);
    },
  },
  {
    name: "card_sweep_age_seconds",
    severity: "degraded",
    remedy: "Stripe cannot be read. Check STRIPE_KEY, and search the logs for card.sweep_failed.",
    threshold: () => HOUR / SECOND,
    measure: async (deps) => (deps.settings.STRIPE_KEY ? checkpointAge(deps, checkpointOf(false)) : 0),
  },
];

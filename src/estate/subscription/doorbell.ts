import { eq, inArray } from "drizzle-orm";
import * as z from "zod";
import { type DbDeps, listOf } from "../../platform/db/d1.ts";
import type { PageHandler, ReceivedEvent } from "../../sdk/receiver/index.ts";
import type { EstateDeps } from "../deps.ts";
import { BILLING_NEWS } from "../messages/billing-news.ts";
import { notify } from "../messages/notifications.ts";
import { queueReminder } from "../messages/reminders.ts";
import { owners, users } from "../schema.ts";
import { getOwnMode } from "./enforcement.ts";
import { glanceAtPosition } from "./position.ts";

/** A Worker may wait on 6 connections. */
const CALLS_AT_ONCE = 5;
/** D1 can stall for a minute. A call that is open this long after its page's deadline is taken for lost. */
const LOST_AFTER_MS = 60_000;

/** All that is read of a billing event. Its `data` is never looked at. */
const Ring = z.object({ customer: z.object({ external_ref: z.string() }), created_at: z.string().catch("") });

type InTurn = <Result>(call: () => Promise<Result>) => Promise<Result>;

/** Runs calls in the order given, so many at once. None can be cancelled, so each keeps its place until it ends or is lost. */
function takingTurns(places: number) {
  const waiting: (() => void)[] = [];
  let free = places;
  return (signal: AbortSignal): InTurn => {
    const { promise: lost, reject } = Promise.withResolvers<never>();
    lost.catch(() => {});
    signal.addEventListener("abort", () => void setTimeout(() => reject(signal.reason), LOST_AFTER_MS));
    return async (call) => {
      if (--free < 0) await new Promise<void>((resolve) => waiting.push(resolve));
      try {
        signal.throwIfAborted();
        return await Promise.race([call(), lost]);
      } finally {
        free++;
        waiting.shift()?.();
      }
    };
  };
}

async function phonesOf({ db }: DbDeps, ownerIds: string[]) {
  const rows = await db
    .select({ id: owners.id, phone: users.phone })
    .from(owners)
    .innerJoin(users, eq(users.id, owners.user_id))
    .where(inArray(owners.id, listOf(ownerIds)));
  return new Map(rows.map(({ id, phone }) => [id, phone]));
}

/** An event says only that something happened. How each owner stands now is billing's to say. */
async function positionsOf(deps: EstateDeps, news: { owner_id: string }[], inTurn: InTurn) {
  const mode = await inTurn(() => getOwnMode(deps));
  const ownerIds = [...new Set(news.map(({ owner_id }) => owner_id))];
  const glance = async (id: string) => [id, await inTurn(() => glanceAtPosition(deps, id, mode))] as const;
  return new Map(await Promise.all(ownerIds.map(glance)));
}

/** One query finds a page's owners, one adds its notifications, and each owner is rung once. */
async function answerPage(deps: EstateDeps, page: ReceivedEvent[], inTurn: InTurn) {
  if (!deps.billing) return page.map(() => ({ ignored: "billing_off" }));
  const events = page.map(({ id, type, json }) => {
    const ring = Ring.safeParse(json).data;
    return { event_id: id, type, owner_id: ring?.customer.external_ref ?? "", created_at: ring?.created_at ?? "" };
  });
  const phones = await inTurn(() =>
    phonesOf(
      deps,
      events.map(({ owner_id }) => owner_id),
    ),
  );
  const news = events.filter(({ owner_id, type }) => phones.has(owner_id) && BILLING_NEWS.has(type));
  const rung = new Map([...phones.keys()].map((id) => [id, inTurn(() => deps.gate.ring(id))]));
  const notified =
    news.length > 0 && positionsOf(deps, news, inTurn).then((known) => inTurn(() => notify(deps, news, known)));

  return events.map(async ({ event_id, type, owner_id, created_at }) => {
    if (!phones.has(owner_id)) return { ignored: "unknown_owner" };
    const results = await Promise.allSettled([rung.get(owner_id), BILLING_NEWS.has(type) && notified]);
    for (const result of results) if (result.status === "rejected") throw result.reason;
    deps.log.info("owner.rung", { owner_id, event_id, type });
    if (type === "invoice.reminder" && deps.sms && phones.get(owner_id)) {
      await inTurn(() => queueReminder(deps, event_id, { owner_id, created_at }));
    }
  });
}

/** The handler of billing's events. Its pages share the object's connections. */
export function doorbellHandler(deps: EstateDeps): PageHandler {
  const turnsUntil = takingTurns(CALLS_AT_ONCE);
  return { page: (events, signal) => answerPage(deps, events, turnsUntil(signal)) };
}

import { eq, sql } from "drizzle-orm";
import { type DbDeps, listOf } from "../../platform/db/d1.ts";
import { found } from "../../platform/http/problem.ts";
import { MINUTE, timestamp } from "../../platform/time.ts";
import { type Message, MessageStatus } from "../../sdk/contract/estate.ts";
import { messages } from "../schema.ts";

/** Receipts mostly come within seconds. After this long, the reconciler asks. */
export const UNRESOLVED_AFTER_MS = 10 * MINUTE;

type Report = Pick<typeof messages.$inferInsert, "message_id" | "status" | "owner_id" | "event_id">;

/** Moves a message's status up by rank and never down, so the order of reports does not matter, nor do repeats. */
export async function recordStatus({ db, now }: DbDeps, report: Report) {
  const { status, owner_id, event_id } = report;
  const resolved = status === "failed" || status === "delivered";
  const rises = sql`status in ${listOf(MessageStatus.options.slice(0, MessageStatus.options.indexOf(status)))}`;
  const set = {
    owner_id,
    event_id,
    status: sql`iif(${rises}, excluded.status, status)`,
    updated_at: sql`iif(${rises}, excluded.updated_at, updated_at)`,
    check_at: resolved ? null : undefined,
  };
  await db
    .insert(messages)
    .values({
      ...report,
      check_at: resolved ? null : now() + UNRESOLVED_AFTER_MS,
      created_at: now(),
      updated_at: now(),
    })
    .onConflictDoUpdate({ target: messages.message_id, set });
}

export async function getMessage({ db }: DbDeps, id: string): Promise<Message> {
  const row = found(await db.select().from(messages).where(eq(messages.message_id, id)).get(), "message");
  const { message_id, status, owner_id, event_id, updated_at } = row;
  return { message_id, status, owner_id, event_id, updated_at: timestamp(updated_at) };
}

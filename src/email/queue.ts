import { and, eq, gt, inArray, isNotNull, lt, lte, sql } from "drizzle-orm";
import { batch, type DbDeps, insertRows } from "../platform/db/d1.ts";
import { newId } from "../platform/ids.ts";
import { type Probe, secondsSince } from "../platform/monitoring/health.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../platform/time.ts";
import { EmailStatus } from "../sdk/contract/accounts/emails.ts";
import type { EmailDeps } from "./provider.ts";
import { type EmailRow, emails } from "./schema.ts";

/** Far longer than a page takes, so that only a crash lets a second try begin. */
export const LEASE_MS = 10 * MINUTE;
/** Long enough to show, in a dispute over a yearly invoice, what the customer was told. */
const KEEP_MS = 400 * DAY;
const PRUNED_AT_ONCE = 1000;
const TRIES_TO_RECORD = 5;

export type NewEmail = Pick<EmailRow, "owner_id" | "kind" | "about" | "topic">;
export type Leased = EmailRow & { replaced: boolean };
export type Outcome = Pick<EmailRow, "status" | "note"> & Partial<EmailRow>;

/** Put these in the batch of the change that the emails tell of. */
export function queueEmails({ now }: Pick<EmailDeps, "now">, drafts: NewEmail[]) {
  const at = now();
  return insertRows(
    emails,
    drafts.map((draft) => ({ ...draft, id: newId("eml", at), status: "waiting" as const, due_at: at, created_at: at })),
  );
}

/** Takes due emails for one try. Two passes that overlap never get the same one. */
export async function lease({ db, now }: DbDeps, limit: number): Promise<Leased[]> {
  const due = db.select({ seq: emails.seq }).from(emails).where(lte(emails.due_at, now())).orderBy(emails.due_at);
  const rows = await db
    .update(emails)
    .set({ due_at: now() + LEASE_MS, attempts: sql`attempts + 1` })
    .where(inArray(emails.seq, due.limit(limit)))
    .returning();
  const owners = rows.filter(({ topic }) => topic).map(({ owner_id }) => owner_id);
  const { seq, owner_id, topic } = emails;
  const since = Math.min(...rows.map((row) => row.seq));
  const later = and(inArray(owner_id, owners), gt(seq, since));
  const newer = owners.length > 0 ? await db.select({ seq, owner_id, topic }).from(emails).where(later) : [];
  const isReplaced = (row: EmailRow) =>
    newer.some(
      (next) => next.topic && next.topic === row.topic && next.owner_id === row.owner_id && next.seq > row.seq,
    );
  return rows.map((row) => ({ ...row, replaced: isReplaced(row) })).sort((a, b) => a.seq - b.seq);
}

/** It insists, because an email whose sending goes unrecorded is sent again. */
export async function record({ db, now, log }: EmailDeps, outcomes: (readonly [EmailRow, Outcome])[]) {
  const statements = outcomes.map(([{ seq }, outcome]) =>
    db
      .update(emails)
      .set(outcome.status === "waiting" ? outcome : { ...outcome, due_at: null, finished_at: now() })
      .where(and(eq(emails.seq, seq), isNotNull(emails.due_at))),
  );
  for (let tries = 1; ; tries++) {
    try {
      return await batch(db, statements);
    } catch (error) {
      if (tries === TRIES_TO_RECORD) return log.error("email.unrecorded", { error });
      await scheduler.wait(100 * tries);
    }
  }
}

export async function pruneEmails({ db, now }: DbDeps) {
  const isOld = and(inArray(emails.status, EmailStatus.options), lt(emails.finished_at, now() - KEEP_MS));
  const old = db.select({ seq: emails.seq }).from(emails).where(isOld).limit(PRUNED_AT_ONCE);
  await db.delete(emails).where(inArray(emails.seq, old));
}

export const emailProbe: Probe<EmailDeps> = {
  name: "unsent_email_age_seconds",
  severity: "degraded",
  remedy: "Emails are not going out. Search the logs for email.retrying, whose code says why.",
  // The first of a month can take an hour to send.
  threshold: () => (2 * HOUR) / SECOND,
  async measure(deps) {
    if (!deps.settings.EMAIL_FROM) return 0;
    // This is the index's own order, so one row is read however many wait.
    const waiting = deps.db.select({ at: emails.created_at }).from(emails).where(eq(emails.status, "waiting"));
    return secondsSince(deps, (await waiting.orderBy(emails.finished_at, emails.seq).limit(1).get())?.at);
  },
};

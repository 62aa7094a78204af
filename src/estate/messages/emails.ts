import { and, eq } from "drizzle-orm";
import * as z from "zod";
import type { Block } from "../../email/letter.ts";
import { queueEmails } from "../../email/queue.ts";
import { type EmailRow, emails } from "../../email/schema.ts";
import { type Draft, sendEmails } from "../../email/send.ts";
import type { DbDeps } from "../../platform/db/d1.ts";
import { paging, toPage } from "../../platform/db/paging.ts";
import { timestamp } from "../../platform/time.ts";
import { EmailRecord } from "../../sdk/contract/accounts/emails.ts";
import { PageQuery } from "../../sdk/contract/common.ts";
import { formatDate } from "../../ui/format.ts";
import { UserEmail } from "../auth/email.ts";
import { mintLink } from "../auth/links.ts";
import type { EstateDeps } from "../deps.ts";
import { selectLeases } from "../lettings/leases.ts";
import { leases, users } from "../schema.ts";

type Kind = keyof typeof LETTERS;
type Write = (deps: EstateDeps, id: string, origin: string) => Promise<Draft>;

const letter = (to: string, subject: string, ...blocks: Block[]): Draft => ({
  action: "send",
  to,
  letter: { subject, blocks },
});

/** They leave out the user's name, which anyone who registers a stranger's address can choose. */
const toUser =
  (write: (deps: DbDeps, user: typeof users.$inferSelect, origin: string) => Promise<Draft>): Write =>
  async (deps, id, origin) => {
    const user = await deps.db.select().from(users).where(eq(users.id, id)).get();
    return user ? write(deps, user, origin) : { action: "skip", why: "There is no such user." };
  };

const LETTERS = {
  verify: toUser(async (deps, { id, email, verified_at }, origin) =>
    verified_at
      ? { action: "skip", why: "The address is confirmed." }
      : letter(
          email,
          "Confirm your email address",
          "Open this link within three days to confirm that this address is yours:",
          await mintLink(deps, "verify", id, origin),
          'If you did not make an account, someone else used your address. "Forgot your password?" takes it back.',
        ),
  ),

  reset: toUser(async (deps, { id, email }, origin) =>
    letter(
      email,
      "Reset your password",
      "Open this link within an hour to choose a new password. It works once:",
      await mintLink(deps, "reset", id, origin),
      "If you did not ask for it, do nothing. Your password stays as it is.",
    ),
  ),

  password_changed: toUser(async (_deps, { email }, origin) =>
    letter(
      email,
      "Your password was changed",
      "Your password was changed, and your other devices were signed out. If that was not you, reset it now:",
      new URL("/forgot-password", origin),
    ),
  ),

  async lease_offered(deps, id, origin) {
    const offer = await selectLeases(deps, and(eq(leases.id, id), eq(leases.status, "offered"))).get();
    if (!offer) return { action: "skip", why: "The offer is no longer open." };
    const { tenant_email, starts_on, ends_on } = offer.lease;
    return letter(
      tenant_email,
      "You are offered a lease",
      {
        Landlord: offer.landlord_name,
        Property: offer.property_name,
        "First day": formatDate(starts_on),
        "Last day": ends_on ? formatDate(ends_on) : "Not set",
      },
      "To accept or decline it, sign in or create an account with this address:",
      new URL("/leases", origin),
      "The landlord learns nothing of you unless you answer.",
    );
  },
} satisfies Record<string, Write>;

/**
 * The statements that queue an email about a user or a lease, if email is on. Its link leads to `origin`, the host
 * that was asked: Cloudflare routes only this Worker's own hosts to it.
 */
export const emailTo = (deps: EstateDeps, kind: Kind, id: string, origin: string) =>
  deps.settings.EMAIL_FROM ? queueEmails(deps, [{ owner_id: id, kind, about: [origin], topic: kind }]) : [];

export async function sendLetters(deps: EstateDeps) {
  if (!deps.settings.EMAIL_FROM) return;
  const write = ({ kind, owner_id, about: [origin = ""] }: EmailRow) => LETTERS[kind as Kind](deps, owner_id, origin);
  await sendEmails(deps, async () => write);
}

/** Someone is waiting for it, so it does not wait for cron. */
export const sendSoon = (deps: EstateDeps) => deps.defer(sendLetters(deps));

export const EmailQuery = PageQuery.extend({ to: UserEmail.optional() });
export const SentEmail = EmailRecord.pick({ id: true, status: true, to: true, subject: true, text: true, note: true })
  .extend({ kind: z.string(), created_at: EmailRecord.shape.created_at })
  .meta({ id: "SentEmail" });

export async function listEmails({ db }: DbDeps, query: z.output<typeof EmailQuery>) {
  const { where, orderBy, limit } = paging(emails.seq, query);
  const wanted = and(where, query.to ? eq(emails.recipient, query.to) : undefined);
  return toPage(await db.select().from(emails).where(wanted).orderBy(orderBy).limit(limit), query, (row) => {
    const { id, kind, status, recipient: to, subject, body: text, note } = row;
    return { id, kind, status, to, subject, text, note, created_at: timestamp(row.created_at) };
  });
}

import { DAY, HOUR, MINUTE, SECOND } from "../platform/time.ts";
import { asText, headerText, type Letter, withoutSecrets } from "./letter.ts";
import { type EmailDeps, failureOf, handOver, messageFor } from "./provider.ts";
import { LEASE_MS, type Leased, lease, type Outcome, pruneEmails, record } from "./queue.ts";
import type { EmailRow } from "./schema.ts";

/** An invocation waits on six connections. It is also the most that one crash can send twice. */
const PAGE = 5;
/** An email takes about five D1 calls of an invocation's 1,000, and up to 100 ms of its 30 s of CPU for a PDF. */
const MAX_PAGES = 30;
const MAX_RUN_MS = 45 * SECOND;

/** The waits between tries. The last repeats, so a daily quota or a sender's set-up has time to come right. */
const LADDER = [MINUTE, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 6 * HOUR];
const GIVE_UP_DAYS = 3;

/** What an email should say as things stand now. */
export type Draft =
  | { action: "send"; to: string; letter: Letter }
  | { action: "preview"; to: string; letter: Letter; why: string }
  | { action: "skip" | "wait"; why: string };

/** Reads what a page of emails needs, and gives the function that writes each. */
export type Writer = (page: EmailRow[]) => Promise<(email: EmailRow) => Promise<Draft>>;

const retry = ({ now }: EmailDeps, { attempts }: EmailRow, note: string): Outcome => ({
  status: "waiting",
  note,
  due_at: now() + (LADDER[Math.min(attempts, LADDER.length) - 1] ?? 0),
});

export const wordsOf = (to: string, letter: Letter) => ({
  recipient: to,
  subject: headerText(letter.subject),
  body: asText(letter),
  attachments: (letter.attachments ?? []).map(({ name }) => name),
});

async function attempt(deps: EmailDeps, email: Leased, write: Awaited<ReturnType<Writer>>): Promise<Outcome> {
  const { mailer, log, now } = deps;
  const about = { email_id: email.id, kind: email.kind, owner_id: email.owner_id };
  if (email.replaced) return { status: "skipped", note: "A newer email took its place." };
  if (now() - email.created_at > GIVE_UP_DAYS * DAY) {
    log.warn("email.failed", { ...about, code: "expired" });
    return { status: "failed", note: `It could not be sent within ${GIVE_UP_DAYS} days. ${email.note ?? ""}`.trim() };
  }
  const draft = await write(email);
  if (!("letter" in draft)) {
    return draft.action === "wait" ? retry(deps, email, draft.why) : { status: "skipped", note: draft.why };
  }
  const whole = wordsOf(draft.to, draft.letter);
  if (draft.action === "preview") return { ...whole, status: "previewed", note: draft.why };
  if (!mailer) return { ...whole, status: "previewed", note: "This Worker has no EMAIL binding." };

  const words = wordsOf(draft.to, withoutSecrets(draft.letter));
  const message = await messageFor(deps, draft.to, draft.letter);
  if (now() > (email.due_at ?? 0) - LEASE_MS / 2) throw new Error("The try took so long that another may begin.");
  try {
    const { messageId } = await handOver(mailer, message);
    log.info("email.sent", { ...about, message_id: messageId });
    return { ...words, status: "sent", note: null };
  } catch (error) {
    const { code, isFinal } = failureOf(error);
    const note = code === "no_answer" ? "The provider gave no answer." : `The provider refused it with ${code}.`;
    if (isFinal) log.warn("email.failed", { ...about, code });
    else log.warn("email.retrying", { ...about, code });
    return { ...words, ...(isFinal ? { status: "failed", note } : retry(deps, email, note)) };
  }
}

/** One bounded pass. Give it an invocation of its own. */
export async function sendEmails(deps: EmailDeps, writer: Writer) {
  const stopAt = deps.now() + MAX_RUN_MS;
  for (let pages = 0; pages < MAX_PAGES && deps.now() < stopAt; pages++) {
    const page = await lease(deps, PAGE);
    if (page.length === 0) break;
    const write = await writer(page);
    const outcomeOf = (email: Leased) =>
      attempt(deps, email, write).catch((error) => {
        deps.log.error("email.unwritten", { email_id: email.id, kind: email.kind, error });
        return retry(deps, email, "It could not be written.");
      });
    await record(deps, await Promise.all(page.map(async (email) => [email, await outcomeOf(email)] as const)));
  }
  await pruneEmails(deps);
}

import { inArray, lte, type SQL, sql } from "drizzle-orm";
import { batch, listOf, violates } from "../../../platform/db/d1.ts";
import type { PagedWork } from "../../../platform/errands.ts";
import { SECOND } from "../../../platform/time.ts";
import type { WaitReason } from "../../../sdk/contract/books/statements.ts";
import { run } from "../../core/advance.ts";
import type { Books, Command } from "../../core/books.ts";
import { startOf } from "../../core/calendar.ts";
import { holdForTransfer, releaseTransfer } from "../../core/money/holds.ts";
import type { BillingDeps } from "../../deps.ts";
import { type BillingCall, loadAccounts } from "../../store/load.ts";
import { save } from "../../store/save.ts";
import { customers } from "../../store/schema.ts";
import type { Revision } from "../../store/statements.ts";
import { type PartRow, type TransferRow, transfers } from "../schema.ts";
import { type Decision, decide } from "./decide.ts";
import { gatherEvidence } from "./evidence.ts";
import { enter, hasLineChanged, sinceOf, writeLines } from "./record.ts";
import { strongest, suggest } from "./suggest.ts";

export const MATCHER = "bank statement";

const LINES_PER_PAGE = 400;
/** Few enough that one invocation can log all that they do. */
const LINES_PER_CRON_PAGE = 100;
/** A page is at most 8 D1 calls, and a request has spent up to 250 of its 1,000 on storing. */
const MAX_PAGES = 80;
const MAX_RUN_MS = 15 * SECOND;
/** With these the money may well be the customer's. With the others it is counted already, or gone, or not here yet. */
const HOLDING: WaitReason[] = ["unknown_payer", "several_claims", "other_currency"];

const momentOf = ({ now, settings }: BillingDeps) => ({ now: now(), timeZone: settings.TIME_ZONE });

/** A line as it is to be written, and what it asks of accounts. */
interface Outcome {
  line: TransferRow;
  steps: { customerId: string; version?: number; since?: string; slipId?: string; apply(books: Books): unknown }[];
  part?: PartRow;
}

function outcomeOf(
  call: BillingCall,
  read: TransferRow,
  decision: Decision | undefined,
  holdFor: string | null,
): Outcome {
  const outcome: Outcome = { line: { ...read, held_for: holdFor, due_at: null }, steps: [] };
  const { line, steps } = outcome;
  if (read.held_for !== holdFor) {
    if (read.held_for) steps.push({ customerId: read.held_for, apply: (books) => releaseTransfer(books, line.id) });
    if (holdFor)
      steps.push({ customerId: holdFor, apply: (books) => holdForTransfer(books, line.id, line.received_on) });
  }
  if (decision?.kind === "wait") {
    line.reason = decision.reason;
    // Only a customer on real time gets to the line's day by waiting.
    if (decision.customer?.clock === null) line.due_at = startOf(line.received_on, call.settings.TIME_ZONE);
  } else if (decision) {
    Object.assign(line, { status: "matched", remaining: 0, reason: null });
    steps.push({
      customerId: decision.customer.id,
      version: decision.customer.version,
      since: sinceOf(line, decision),
      slipId: decision.slip?.id,
      apply: (books) => Object.assign(outcome, { part: enter(books, line, decision, line.amount, MATCHER) }),
    });
  }
  return outcome;
}

/** Commits the lines with all that they do to accounts. It gives false where something changed since it was read. */
async function commitOutcomes(call: BillingCall, lines: TransferRow[], outcomes: Outcome[]): Promise<boolean> {
  const all = outcomes.flatMap((outcome, at) => outcome.steps.map((step) => ({ ...step, outcome, read: lines[at] })));
  const stepsOf = Map.groupBy(all, ({ customerId }) => customerId);
  const selection = {
    customers: inArray(customers.id, listOf([...stepsOf.keys()])),
    since: all.flatMap(({ since }) => since ?? []).sort()[0],
    slip: all.flatMap(({ slipId }) => slipId ?? []),
  };
  const revisions: Revision[] = [];
  for (const { account, context } of all.length > 0 ? await loadAccounts(call, selection) : []) {
    const { id, version } = account.customer;
    const steps = stepsOf.get(id) ?? [];
    const paying = steps.filter((step) => step.version !== undefined);
    if (paying.some((step) => step.version !== version)) return false;
    const command: Command = {
      action: paying.length > 0 ? "transfer.matched" : "transfer.hold_changed",
      subject: steps.map(({ outcome }) => outcome.line.id).join(", "),
      apply(books) {
        for (const step of steps) step.apply(books);
      },
    };
    try {
      revisions.push({ before: account, books: run(account, command, call.now(), context).books, command });
    } catch (error) {
      // One account that cannot take its money must not hold up everyone else's.
      call.log.error("transfer.refused", { customer_id: id, error });
      for (const { outcome, read } of paying) {
        Object.assign(outcome, { part: undefined, line: { ...read, reason: "refused", held_for: null, due_at: null } });
      }
    }
  }
  const also = writeLines(
    outcomes.map(({ line }) => line),
    outcomes.flatMap(({ part }) => part ?? []),
  );
  try {
    return revisions.length > 0 ? await save(call, revisions, undefined, also) : Boolean(await batch(call.db, also));
  } catch (error) {
    if (hasLineChanged(error) || violates(error, "payments.reference_key") || violates(error, "bank_")) return false;
    throw error;
  }
}

async function settlePage(call: BillingCall, scope: string, lines: TransferRow[]): Promise<boolean> {
  const evidence = await gatherEvidence(call, scope, lines);
  const decisions = decide(
    lines.filter(({ status }) => status === "unmatched"),
    evidence,
    momentOf(call),
  );
  const holding = [...decisions].filter(([, it]) => it.kind === "wait" && HOLDING.includes(it.reason));
  const ranked = await suggest(
    call,
    scope,
    holding.map(([line]) => line),
    evidence,
  );
  const outcomes = lines.map((line) => outcomeOf(call, line, decisions.get(line), strongest(ranked.get(line))));
  return commitOutcomes(call, lines, outcomes);
}

/**
 * Matches up to `size` lines that are due, oldest first, and gives the next page's size unless none were. It keeps no
 * cursor: a line that is dealt with is no longer due.
 */
async function settleNext(deps: BillingDeps, size: number, fullSize: number, only?: SQL) {
  const call = { ...deps, actor: MATCHER, app: undefined, idempotency: undefined };
  const due = await deps.db
    .select()
    .from(transfers)
    .where(only ? sql`${only} and +due_at <= ${deps.now()}` : lte(transfers.due_at, deps.now()))
    .orderBy(transfers.due_at, transfers.seq)
    .limit(size);
  const scope = due[0]?.scope;
  if (!scope) return undefined;
  const lines = due.filter((line) => line.scope === scope);
  // After a conflict a smaller page is likelier to get through.
  return (await settlePage(call, scope, lines)) ? fullSize : Math.ceil(size / 2);
}

/** As much as one request may. */
export async function settleDue(deps: BillingDeps, only?: SQL) {
  const stopAt = deps.now() + MAX_RUN_MS;
  let size: number | undefined = LINES_PER_PAGE;
  for (let pages = 0; size && pages < MAX_PAGES && deps.now() < stopAt; pages++) {
    size = await settleNext(deps, size, LINES_PER_PAGE, only);
  }
}

/** Cron finishes what an import or a person left. */
export const matchTransfers: PagedWork<BillingDeps, number> = {
  start: LINES_PER_CRON_PAGE,
  page: (deps, size) => settleNext(deps, size, LINES_PER_CRON_PAGE),
  maxPages: MAX_PAGES,
  maxMs: MAX_RUN_MS,
};

/** Gives some lines their look at once. Its caller's change is committed, so a failure is left to cron. */
export async function settleNow(call: BillingCall, ids: string[]) {
  if (ids.length === 0 || call.rehearse) return;
  await settleDue(call, inArray(transfers.id, listOf(ids))).catch((error) =>
    call.log.warn("deferred.failed", { error }),
  );
}

/** For a dry run: how many of these lines, which are not stored, matching would settle. */
export async function countCertain(deps: BillingDeps, lines: TransferRow[]): Promise<number> {
  const taken = new Set<string>();
  let count = 0;
  for (let start = 0; start < lines.length; start += LINES_PER_PAGE) {
    const page = lines.slice(start, start + LINES_PER_PAGE);
    const evidence = { ...(await gatherEvidence(deps, page[0]?.scope ?? "", page)), taken };
    for (const { kind } of decide(page, evidence, momentOf(deps)).values()) if (kind !== "wait") count++;
  }
  return count;
}

import { and, between, eq, inArray, sql } from "drizzle-orm";
import { listOf } from "../../../platform/db/d1.ts";
import { addDays } from "../../core/calendar.ts";
import { foldReference } from "../../core/money/references.ts";
import type { BillingDeps } from "../../deps.ts";
import { refunds } from "../../store/ledger-schema.ts";
import { namesOneLine } from "../matching/claims.ts";
import { bankKeysOf } from "../matching/keys.ts";
import { quotedIn } from "../reference.ts";
import { type TransferRow, transfers } from "../schema.ts";

/** How long after a credit a debit may be its reversal. */
const MAX_DAYS_LATER = 90;
/** The latest credits of the debits' amounts that are read, which bounds the memory. */
const MAX_CREDITS = 20_000;

/** What a credit and its reversal may have in common, the most telling first. */
function marksOf(line: TransferRow): string[] {
  const { refs, folded, payer_account, payer, amount, currency } = line;
  // A short word or a date in the text is no bank's reference.
  const keys = bankKeysOf(line).filter(
    (key) => refs.some((ref) => foldReference(ref) === key) || /[A-Z].*\d{5}/.test(key),
  );
  return [...keys, ...quotedIn(folded), payer_account, payer && foldReference(payer), folded]
    .filter(Boolean)
    .map((mark) => `${Math.abs(amount)} ${currency} ${mark}`);
}

/** A refund that is recorded under a debit's reference mirrors a credit too, but is in the books already. */
async function withoutRefunds({ db }: BillingDeps, scope: string, debits: TransferRow[], amounts: Set<number>) {
  const recorded = await db
    .select({ key: refunds.reference_key, amount: refunds.amount, currency: refunds.currency })
    .from(refunds)
    .where(
      and(between(refunds.reference_key, `${scope} `, `${scope}!`), inArray(refunds.amount, listOf([...amounts]))),
    );
  const unseen = new Set(recorded.map(({ key, amount, currency }) => `${key} ${-amount} ${currency}`));
  const isRefund = (debit: TransferRow) =>
    debit.doubt !== "reversal" &&
    bankKeysOf(debit).some(
      (key) => namesOneLine(debit, key) && unseen.delete(`${scope} ${key} ${debit.amount} ${debit.currency}`),
    );
  return debits.filter((debit) => unseen.size === 0 || !isRefund(debit));
}

/**
 * The debits that a person must see: those that the bank calls reversals, those that quote a customer's reference, and
 * those that mirror a credit. Each gets its `undoes` where a credit fits.
 */
export async function findReversals(deps: BillingDeps, scope: string, all: TransferRow[], fresh: TransferRow[]) {
  const amounts = new Set(all.map(({ amount }) => -amount));
  const debits = all.length > 0 ? await withoutRefunds(deps, scope, all, amounts) : [];
  const [first, last] = [0, -1].map((at) => [...new Set(debits.map(({ received_on }) => received_on))].sort().at(at));
  if (!first || !last) return [];
  const stored = await deps.db
    .select()
    .from(transfers)
    .where(
      and(
        eq(transfers.scope, scope),
        inArray(transfers.amount, listOf([...amounts])),
        between(transfers.received_on, addDays(first, -MAX_DAYS_LATER), last),
      ),
    )
    .orderBy(sql`+received_on desc`)
    .limit(MAX_CREDITS);
  const byMark = new Map<string, TransferRow[]>();
  for (const credit of [...fresh.filter(({ amount }) => amounts.has(amount)).reverse(), ...stored]) {
    for (const mark of marksOf(credit)) if (!byMark.get(mark)?.push(credit)) byMark.set(mark, [credit]);
  }
  const undone = new Set<string>();
  for (const debit of byMark.size > 0 ? debits : []) {
    const fits = ({ id, received_on }: TransferRow) => received_on <= debit.received_on && !undone.has(id);
    const credits = marksOf(debit).map((mark) => byMark.get(mark)?.find(fits));
    debit.undoes = credits.find(Boolean)?.id ?? null;
    if (debit.undoes) undone.add(debit.undoes);
  }
  return debits
    .filter(({ doubt, undoes, folded }) => doubt === "reversal" || undoes || quotedIn(folded).length > 0)
    .map((debit): TransferRow => ({ ...debit, doubt: "reversal", reason: "reversal", due_at: null }));
}

/** Keeps the credits that were taken back, and are not matched yet, from being credited or holding anything off. */
export const doubtReversed = ({ db, now }: BillingDeps, ids: string[]) =>
  db
    .update(transfers)
    .set({ doubt: "reversed", due_at: now(), version: sql`version + 1` })
    .where(sql`id in ${listOf(ids)} and +status = 'unmatched' and doubt is not 'reversed'`);

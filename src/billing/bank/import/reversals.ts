import { and, between, eq, inArray, sql } from "drizzle-orm";
import { listOf } from "../../../platform/db/d1.ts";
import { addDays } from "../../core/calendar.ts";
import type { BillingDeps } from "../../deps.ts";
import { refunds } from "../../store/ledger-schema.ts";
import { customers } from "../../store/schema.ts";
import { mayBeRefund, namesOneLine } from "../matching/claims.ts";
import { bankKeysOf } from "../matching/keys.ts";
import { quotedIn } from "../reference.ts";
import { type TransferRow, transfers } from "../schema.ts";
import type { Storing } from "./lines.ts";
import { daysOf, MAX_DAYS_LATER, markDebits, marksOf } from "./marks.ts";

/** The latest credits of the debits' amounts that are read, which bounds the memory. */
const MAX_CREDITS = 20_000;

/** The refunds that stand, of these amounts, each with the `seq` that its customer's payment reference holds. */
const readRefunds = ({ db }: BillingDeps, scope: string, amounts: Set<number>) =>
  db
    .select({ key: refunds.reference_key, amount: refunds.amount, sent_on: refunds.sent_on, seq: customers.seq })
    .from(refunds)
    .innerJoin(customers, eq(customers.id, refunds.customer_id))
    .where(
      and(between(refunds.reference_key, `${scope} `, `${scope}!`), inArray(refunds.amount, listOf([...amounts]))),
    );
type Refunds = Awaited<ReturnType<typeof readRefunds>>;

/** A refund that is recorded under a debit's reference mirrors a credit too, but is in the books already. */
function withoutRefunds(debits: TransferRow[], recorded: Refunds) {
  const unseen = new Set(recorded.map(({ key, amount }) => `${key} ${-amount}`));
  const isRefund = (debit: TransferRow) =>
    debit.doubt !== "reversal" &&
    bankKeysOf(debit).some((key) => namesOneLine(debit, key) && unseen.delete(`${debit.scope} ${key} ${debit.amount}`));
  return debits.filter((debit) => unseen.size === 0 || !isRefund(debit));
}

/**
 * The debits that a person must see: those that the bank calls reversals, those that quote a customer's reference, and
 * those that mirror money in. Each gets its `undoes` where a credit fits, and no refund does.
 * The marks of all but recorded refunds are kept on the way.
 */
export async function findReversals(deps: BillingDeps, storing: Storing, all: TransferRow[], fresh: TransferRow[]) {
  const { scope } = storing;
  const amounts = new Set(all.map(({ amount }) => -amount));
  const recorded = all.length > 0 ? await readRefunds(deps, scope, amounts) : [];
  const debits = withoutRefunds(all, recorded);
  const { first, last } = daysOf(debits);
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
  const refundsOf = Map.groupBy(recorded, ({ seq, amount }) => `${seq} ${-amount}`);
  const isLikeRefund = (debit: TransferRow, credit: TransferRow) =>
    debit.doubt !== "reversal" &&
    quotedIn(credit.folded).some((seq) =>
      refundsOf.get(`${seq} ${debit.amount}`)?.some(({ sent_on }) => mayBeRefund(sent_on, debit.received_on)),
    );
  const [undone, mirroring] = [new Set<string>(), await markDebits(deps, storing, debits)];
  for (const debit of byMark.size > 0 ? debits : []) {
    const fits = ({ id, received_on }: TransferRow) => received_on <= debit.received_on && !undone.has(id);
    const credit = marksOf(debit)
      .map((mark) => byMark.get(mark)?.find(fits))
      .find(Boolean);
    if (credit) mirroring.add(debit);
    if (!credit || isLikeRefund(debit, credit)) continue;
    debit.undoes = credit.id;
    undone.add(credit.id);
  }
  return debits
    .filter((debit) => debit.doubt === "reversal" || mirroring.has(debit) || quotedIn(debit.folded).length > 0)
    .map((debit): TransferRow => ({ ...debit, doubt: "reversal", reason: "reversal", due_at: null }));
}

/** Keeps the credits that were taken back, and are not matched yet, from being credited or holding anything off. */
export const doubtReversed = ({ db, now }: BillingDeps, ids: string[]) =>
  db
    .update(transfers)
    .set({ doubt: "reversed", due_at: now(), version: sql`version + 1` })
    .where(sql`id in ${listOf(ids)} and +status = 'unmatched' and doubt is not 'reversed'`);

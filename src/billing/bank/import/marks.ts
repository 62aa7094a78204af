import { and, between, eq, inArray, sql } from "drizzle-orm";
import { insertRows, listOf } from "../../../platform/db/d1.ts";
import { addDays } from "../../core/calendar.ts";
import { foldReference } from "../../core/money/references.ts";
import type { BillingDeps } from "../../deps.ts";
import { payments } from "../../store/ledger-schema.ts";
import { bankKeysOf, isCommonplace } from "../matching/keys.ts";
import { quotedIn } from "../reference.ts";
import { debitMarks, parts, type TransferRow } from "../schema.ts";

// A mark is an amount with something else that a credit and its reversal may have in common.

/** How long after a credit a debit may be its reversal. */
export const MAX_DAYS_LATER = 90;
/** These fit in one bound value. */
const KEYS_A_CALL = 20_000;
/** The earliest that are read, which bounds the memory. */
const MAX_MARKS = 100_000;

const markOf = ({ amount, currency }: Pick<TransferRow, "amount" | "currency">, text: unknown) =>
  `${Math.abs(amount)} ${currency} ${text}`;

/** A short word or a date in the text is no bank's reference. */
const referencesOf = (line: TransferRow) =>
  bankKeysOf(line).filter((key) => line.refs.some((ref) => foldReference(ref) === key) || /[A-Z].*\d{5}/.test(key));

/** The most telling first. */
export function marksOf(line: TransferRow): string[] {
  const { folded, payer_account, payer } = line;
  return [...referencesOf(line), ...quotedIn(folded), payer_account, payer && foldReference(payer), folded]
    .filter(Boolean)
    .map((text) => markOf(line, text));
}

/** The references that name one transfer, and no person. */
const ownKeysOf = (line: TransferRow) => referencesOf(line).filter((key) => /\d{3}/.test(key) && !isCommonplace(key));

export function daysOf(lines: TransferRow[]) {
  const days = [...new Set(lines.map(({ received_on }) => received_on))].sort();
  return { first: days[0], last: days.at(-1) };
}

/** The debits that have the amount and the reference of a payment that no line stands for. */
export async function mirroringTyped({ db }: BillingDeps, scope: string, debits: TransferRow[]) {
  const keyed = debits.flatMap((debit) => ownKeysOf(debit).map((key) => ({ debit, key })));
  const typed = new Set<string>();
  for (let from = 0; from < keyed.length; from += KEYS_A_CALL) {
    const keys = keyed.slice(from, from + KEYS_A_CALL).map(({ key }) => `${scope} ${key}`);
    const hasNoLine = sql`not exists (select 1 from ${parts} where payment_id = ${payments.id})`;
    const found = await db
      .select()
      .from(payments)
      .where(and(inArray(payments.reference_key, listOf(keys)), hasNoLine));
    for (const payment of found) typed.add(markOf(payment, foldReference(payment.reference)));
  }
  return new Set(keyed.filter(({ debit, key }) => typed.has(markOf(debit, key))).map(({ debit }) => debit));
}

export async function keepMarks({ db }: BillingDeps, debits: TransferRow[]) {
  const rows = debits.flatMap((debit) => {
    const { scope, received_on: day, amount } = debit;
    return ownKeysOf(debit).map((key) => ({ scope, day, amount: -amount, mark: markOf(debit, key) }));
  });
  for (const insert of insertRows(debitMarks, rows)) await db.run(sql`${insert} on conflict do nothing`);
}

/** The credits that a debit of an earlier import, and of a later day, has taken back. */
export async function undoneAlready({ db }: BillingDeps, scope: string, credits: TransferRow[]) {
  const { first, last } = daysOf(credits);
  if (!first || !last) return [];
  const { day, amount, mark } = debitMarks;
  const amounts = listOf([...new Set(credits.map(({ amount }) => amount))]);
  const kept = await db
    .select({ day, mark })
    .from(debitMarks)
    .where(
      and(eq(debitMarks.scope, scope), between(day, first, addDays(last, MAX_DAYS_LATER)), inArray(amount, amounts)),
    )
    .orderBy(day)
    .limit(MAX_MARKS);
  const lastDays = new Map(kept.map(({ mark, day }) => [mark, day]));
  const isUndone = (credit: TransferRow) =>
    ownKeysOf(credit).some((key) => (lastDays.get(markOf(credit, key)) ?? "") >= credit.received_on);
  return kept.length > 0 ? credits.filter(isUndone) : [];
}

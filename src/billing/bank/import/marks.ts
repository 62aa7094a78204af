import { and, between, eq, inArray, sql } from "drizzle-orm";
import { insertRows, listOf } from "../../../platform/db/d1.ts";
import { addDays } from "../../core/calendar.ts";
import { foldReference } from "../../core/money/references.ts";
import type { BillingDeps } from "../../deps.ts";
import { payments } from "../../store/ledger-schema.ts";
import { bankKeysOf, isCommonplace } from "../matching/keys.ts";
import { quotedIn } from "../reference.ts";
import { debitMarks, parts, type TransferRow } from "../schema.ts";
import type { Storing } from "./lines.ts";

// A mark is an amount with something else that a credit and its reversal may have in common.

/** How long after a credit a debit may be its reversal. */
export const MAX_DAYS_LATER = 90;
/** Their keys fit in one bound value. */
const DEBITS_A_CALL = 4000;
const MAX_KEYS = 3;
const MAX_KEY_CHARS = 40;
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

/** The references that tell transfers apart, and hold no name or account. */
const ownKeysOf = (line: TransferRow) =>
  referencesOf(line)
    .filter((key) => key.length <= MAX_KEY_CHARS && /\d{3}/.test(key) && !isCommonplace(key))
    .slice(0, MAX_KEYS);

export function daysOf(lines: TransferRow[]) {
  const days = [...new Set(lines.map(({ received_on }) => received_on))].sort();
  return { first: days[0], last: days.at(-1) };
}

/** The marks of the payments under these keys that no line stands for. */
async function typedUnder({ db }: BillingDeps, scope: string, keys: string[]) {
  const { amount, currency, reference, reference_key } = payments;
  const hasNoLine = sql`not exists (select 1 from ${parts} where payment_id = ${payments.id})`;
  const typed = await db
    .select({ amount, currency, reference })
    .from(payments)
    .where(and(inArray(reference_key, listOf(keys.map((key) => `${scope} ${key}`))), hasNoLine));
  return new Set(typed.map((payment) => markOf(payment, foldReference(payment.reference))));
}

/** Keeps the debits' marks for the credits that are still to come, and gives those that mirror a typed payment. */
export async function markDebits(deps: BillingDeps, { scope, dryRun }: Storing, debits: TransferRow[]) {
  const mirroring = new Set<TransferRow>();
  for (let from = 0; from < debits.length; from += DEBITS_A_CALL) {
    const marks = debits
      .slice(from, from + DEBITS_A_CALL)
      .flatMap((debit) => ownKeysOf(debit).map((key) => ({ debit, key, mark: markOf(debit, key) })));
    const typed = await typedUnder(
      deps,
      scope,
      marks.map(({ key }) => key),
    );
    for (const { debit, mark } of marks) if (typed.has(mark)) mirroring.add(debit);
    const rows = dryRun
      ? []
      : marks.map(({ debit, mark }) => ({ scope, day: debit.received_on, amount: -debit.amount, mark }));
    for (const insert of insertRows(debitMarks, rows)) await deps.db.run(sql`${insert} on conflict do nothing`);
  }
  return mirroring;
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

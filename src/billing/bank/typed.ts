import { type SQL, sql } from "drizzle-orm";
import { batchByName, type Statement } from "../../platform/db/d1.ts";
import { Problem } from "../../platform/http/problem.ts";
import type { Refund, RefundDetails, Transfer } from "../../sdk/contract/books/payments.ts";
import { isByTransfer } from "../cards/schema.ts";
import { type Books, scopeOf } from "../core/books.ts";
import { dateAt } from "../core/calendar.ts";
import { foldReference } from "../core/money/references.ts";
import { payments, refunds } from "../store/ledger-schema.ts";
import type { BillingCall } from "../store/load.ts";
import { customers } from "../store/schema.ts";
import { mayBeRefund, mayBeReturn } from "./matching/claims.ts";
import { DAYS_TO_BOOK, DAYS_TO_TELL, NEAR_DAYS, type SentRefund } from "./matching/evidence.ts";
import { bankKeysOf, daysFrom } from "./matching/keys.ts";
import { parts, transfers } from "./schema.ts";
import { scopeOfApp } from "./scope.ts";

// A payment or a refund that is typed, or a slip, may come after its line was imported. It must not count again.

/** Enough for any real reference. A word that more lines hold is no bank's. */
const MAX_LINES = 20;

export interface Credited {
  payment_id: string;
  customer_id: string;
  reference: string;
  received_on: string;
  slip_id: string | null;
}
type Line = { id: string; refs: string; text: string; bank_id: string | null } & (Credited | { payment_id: null });

const holding = (scope: SQL | string, amount: number, key: string) =>
  sql`${transfers.scope} = ${scope} and ${transfers.amount} = ${amount} and instr(folded, ${key}) > 0`;

/**
 * What the statements say of money that a customer is said to have sent, in one D1 call: the lines that wait with its
 * reference, the payment made of a line with that reference, and one of theirs that only looks the same. It may also be
 * a refund that has `returned`, and was reversed for that.
 */
export async function findOnStatements(call: BillingCall, customerIs: SQL | undefined, sent: Transfer) {
  const key = foldReference(sent.reference);
  const own = (column: SQL) => sql`(select ${column} from ${customers} where ${customerIs})`;
  const credited = sql`part.payment_id, part.customer_id, paid.reference, paid.received_on, paid.slip_id`;
  const found = await batchByName<{
    lines: Line;
    latest: Credited & { owed: number };
    customer: { clock: number | null };
    refunds: SentRefund;
  }>(call.db, {
    lines: [
      sql`select ${transfers.id}, refs, text, bank_id, ${credited} from ${transfers}
        left join ${parts} part on transfer_id = ${transfers.id} left join ${payments} paid on paid.id = part.payment_id
        where ${holding(own(scopeOfApp(customers.app_id)), sent.amount, key)} order by ${transfers.received_on} desc limit ${MAX_LINES}`,
    ],
    latest: [
      sql`select ${credited}, ${own(sql`balance`)} as owed
        from ${payments} paid cross join ${parts} part on part.payment_id = paid.id
        where paid.customer_id = ${own(sql`id`)} and paid.amount = ${sent.amount} and not linked and reversed_at is null
        order by paid.received_on desc limit ${MAX_LINES}`,
    ],
    customer: [sql`select ${own(sql`clock`)} as clock`],
    refunds: [
      sql`select id, sent_on, reference from ${refunds}
        where customer_id = ${own(sql`id`)} and amount = ${sent.amount} and reversed_at is not null`,
    ],
  });
  const lines = found.lines.filter(({ refs, text }) => bankKeysOf({ refs: JSON.parse(refs), text }).includes(key));
  const day = sent.received_on ?? dateAt(found.customer[0]?.clock ?? call.now(), call.settings.TIME_ZONE);
  const isNear = ({ received_on }: Credited) => Math.abs(daysFrom(received_on, day)) <= NEAR_DAYS;
  // Words that a payer repeats every month name the same money only on days that are near.
  const isSame = (line: Line): line is Line & Credited =>
    line.payment_id !== null &&
    (isNear(line) || foldReference(line.bank_id ?? "") === key || (lines.length === 1 && !sent.received_on));
  const waiting = lines.filter(({ payment_id }) => payment_id === null).map(({ id }) => id);
  function isAlike(payment: Credited & { owed: number }) {
    const apart = Math.abs(daysFrom(payment.received_on, day));
    // Money that is not owed is likelier to be told twice than sent twice, so it is looked for further off.
    if (payment.owed < sent.amount) return apart <= (sent.received_on ? DAYS_TO_BOOK : DAYS_TO_TELL);
    return apart <= (sent.received_on ? 0 : NEAR_DAYS);
  }
  return {
    waiting,
    same:
      waiting.length > 0
        ? undefined
        : (lines.find(isSame) ?? found.latest.find((it) => foldReference(it.reference) === key)),
    alike: waiting.length > 0 ? undefined : found.latest.find(isAlike),
    returned: found.refunds.find((refund) => mayBeReturn(refund, day, [key])),
    customerId: found.latest[0]?.customer_id,
  };
}
export type OnStatements = Awaited<ReturnType<typeof findOnStatements>>;

/** The payment of the customer's own that a slip is only the proof of. */
export const paymentProved = ({ same, customerId }: OnStatements) =>
  same && same.customer_id === customerId && same.slip_id === null ? same : undefined;

export const mayBeRecorded = (
  record: { payment_id: string } | { refund_id: string },
  detail: string,
  code = "maybe_recorded",
) => new Problem(409, code, `${detail} If this is other money, say that it is \`separate\`.`, record);

export function refuseRepeat({ same, alike, returned }: OnStatements, { separate }: Transfer) {
  if (separate) return;
  if (returned) {
    const detail = `Their refund of ${returned.sent_on} has this amount, and was reversed. If this is it coming back, the books are right.`;
    throw mayBeRecorded({ refund_id: returned.id }, detail);
  }
  const payment = same ?? alike;
  if (!payment) return;
  const detail = `A statement has credited this amount already, on ${payment.received_on} under the reference ${payment.reference}.`;
  throw mayBeRecorded({ payment_id: payment.payment_id }, detail, same && "reference_exists");
}

export async function refuseRepeatedRefund(call: BillingCall, customer_id: string, { amount, sent_on }: RefundDetails) {
  const reversals = await call.db.all<{ payment_id: string; day: string; clock: number | null }>(
    sql`select payment_id, line.received_on as day, (select clock from ${customers} where id = ${customer_id}) as clock
      from ${payments} paid cross join ${parts} part on payment_id = paid.id cross join ${transfers} line on line.id = transfer_id
      where paid.customer_id = ${customer_id} and part.amount = ${-amount} order by +line.received_on desc limit ${MAX_LINES}`,
  );
  const line = reversals.find(({ day, clock }) =>
    mayBeRefund(sent_on ?? dateAt(clock ?? call.now(), call.settings.TIME_ZONE), day),
  );
  if (!line) return;
  const detail = `A statement has taken this amount out already, on ${line.day}, as the reversal of a payment.`;
  throw mayBeRecorded({ payment_id: line.payment_id }, detail);
}

/** A payment on the refund's own day is likelier the one that it refunds. */
export async function refuseRepeatedReturn({ db }: BillingCall, refund: Refund) {
  const since = await db.all<{ id: string; day: string; reference: string; refs: string | null; text: string | null }>(
    sql`select payments.id, payments.received_on as day, reference, refs, text from ${payments}
      left join ${parts} on payment_id = payments.id left join ${transfers} line on line.id = transfer_id
      where payments.customer_id = ${refund.customer_id} and payments.received_on > ${refund.sent_on}
        and payments.amount = ${refund.amount} and reversed_at is null and ${isByTransfer}
      order by payments.received_on limit ${MAX_LINES}`,
  );
  const payment = since.find(({ day, reference, refs, text }) =>
    mayBeReturn(refund, day, bankKeysOf({ refs: [reference, ...JSON.parse(refs ?? "[]")], text: text ?? "" })),
  );
  if (!payment) return;
  const detail = `A payment of this amount has come since, on ${payment.day}. If that was the refund coming back, the books are right.`;
  throw mayBeRecorded({ payment_id: payment.id }, detail);
}

/** For the commit of a payment or a slip: the lines that wait with its reference are to be looked at again. */
export const reconsider =
  (call: BillingCall, { amount, reference }: Transfer) =>
  (_result: unknown, books: Books): Statement[] => [
    sql`update ${transfers} set due_at = ${call.now()}, version = version + 1 where seq in (
      select seq from ${transfers} where ${holding(scopeOf(books), amount, foldReference(reference))} and +status = 'unmatched'
      order by received_on desc limit ${MAX_LINES})`,
  ];

import { sql } from "drizzle-orm";
import { failedOnlyIf, insertRows, jsonChunks, type Statement } from "../../../platform/db/d1.ts";
import type { Books } from "../../core/books.ts";
import { earliest } from "../../core/calendar.ts";
import { receive, redate } from "../../core/money/payments.ts";
import { approve, approveAsPaid } from "../../core/money/slips.ts";
import { type PartRow, parts, type TransferRow, transfers } from "../schema.ts";
import type { Settlement } from "./decide.ts";

/** Puts a line, or a part of one, into a customer's books. The payment takes the line's day. */
export function enter(books: Books, line: TransferRow, settlement: Settlement, amount: number, actor: string): PartRow {
  const { slip, basis } = settlement;
  function paymentId(): string {
    if (settlement.kind === "link") {
      if (slip) approveAsPaid(slip.id, settlement.payment.id, actor).apply(books);
      return settlement.payment.id;
    }
    const transfer = {
      amount,
      currency: line.currency,
      received_on: line.received_on,
      reference: settlement.reference,
    };
    return slip ? String(approve(slip.id, transfer, actor).apply(books).payment_id) : receive(books, transfer).id;
  }
  const { id: transfer_id, scope, payer_account } = line;
  const linked = settlement.kind === "link";
  return {
    payment_id: paymentId(),
    transfer_id,
    scope,
    customer_id: books.customer.id,
    payer_account,
    amount,
    basis,
    linked,
    typed_on: linked ? redate(books, settlement.payment.id, line.received_on) : null,
  };
}

/** The first day of money that entering it can touch. */
export const sinceOf = (line: TransferRow, settlement: Settlement) =>
  settlement.kind === "link" ? earliest(settlement.payment.received_on, line.received_on) : line.received_on;

/** Writes the lines' new states and parts. The whole batch fails if one of them has changed since it was read. */
export function writeLines(lines: TransferRow[], added: PartRow[] = []): Statement[] {
  const states = lines.map(({ id, version, status, remaining, reason, doubt, held_for, due_at }) => {
    return { id, version, status, remaining, reason, doubt, held_for, due_at };
  });
  const fields = ["status", "remaining", "reason", "doubt", "held_for", "due_at"];
  const set = sql.raw(fields.map((field) => `${field} = value->>'${field}'`).join());
  return [
    ...jsonChunks(states).map(
      (
        chunk,
      ) => sql`update ${transfers} set ${set}, version = case when version = value->>'version' then version + 1 end
        from json_each(${chunk}) where ${transfers.id} = value->>'id'`,
    ),
    ...insertRows(parts, added),
  ];
}

export const hasLineChanged = (error: unknown) => failedOnlyIf(error, "bank_transfers.version");

/** For the commit that reverses a payment: its line, if it has one, goes back before a person. */
export const reopenLineOf = (paymentId: string): Statement[] => [
  sql`update ${transfers} set status = 'unmatched', remaining = remaining + part.amount,
      doubt = 'undone', reason = 'undone', version = version + 1
    from ${parts} part where part.payment_id = ${paymentId} and ${transfers.id} = part.transfer_id`,
  sql`delete from ${parts} where payment_id = ${paymentId}`,
];

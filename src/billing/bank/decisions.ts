import { eq, inArray, sql } from "drizzle-orm";
import { commit } from "../../identity/commit.ts";
import { listOf } from "../../platform/db/d1.ts";
import { found, invalidField, Problem } from "../../platform/http/problem.ts";
import type { BankTransfer, TransferMatch } from "../../sdk/contract/books/statements.ts";
import { formatMoney } from "../../sdk/contract/money.ts";
import { run } from "../core/advance.ts";
import type { Command } from "../core/books.ts";
import { redate, reverse } from "../core/money/payments.ts";
import { execute, untilUncontested } from "../store/execute.ts";
import { type BillingCall, loadAccounts } from "../store/load.ts";
import { save } from "../store/save.ts";
import { customers } from "../store/schema.ts";
import { lookalikes, recordedUnder, referenceFor, slipFor } from "./matching/claims.ts";
import type { Settlement } from "./matching/decide.ts";
import { gatherEvidence } from "./matching/evidence.ts";
import { enter, hasLineChanged, sinceOf, writeLines } from "./matching/record.ts";
import { settleDue, settleNow } from "./matching/settle.ts";
import { presentTransfer, readTransfer, waitingThrough } from "./queue.ts";
import { type PartRow, parts, type TransferRow, transfers } from "./schema.ts";
import { takeBack } from "./take-back.ts";
import { mayBeRecorded } from "./typed.ts";

// What a person decides about a line.

type Decide = (line: TransferRow, own: PartRow[]) => Promise<BankTransfer | undefined>;

/** Starts again where the line changed meanwhile. A line that held something off is left due, and matching lets go. */
const onLine = (call: BillingCall, id: string, decide: Decide) =>
  untilUncontested(async () => {
    const { line, own } = await readTransfer(call, id);
    const answer = await decide({ ...line, due_at: line.held_for ? call.now() : null }, own).catch((error) =>
      hasLineChanged(error) ? undefined : Promise.reject(error),
    );
    if (answer && line.held_for) await settleNow(call, [id]);
    return answer;
  });

const already = ({ status }: TransferRow) =>
  new Problem(409, `transfer_${status}`, `This transfer is ${status} already. Unmatch it first.`);

async function settlementOf(
  call: BillingCall,
  line: TransferRow,
  match: TransferMatch,
  amount: number,
): Promise<Settlement> {
  const { TIME_ZONE } = call.settings;
  const evidence = await gatherEvidence(call, line.scope, [line], [match.customer_id]);
  const customer = found(evidence.customers.get(match.customer_id), "customer");
  const slip = slipFor(line, customer.id, amount, evidence, TIME_ZONE);
  if (!match.separate) {
    const { typed, repeated, returned } = lookalikes(line, customer.id, amount, evidence, TIME_ZONE);
    const recorded = recordedUnder(line, evidence);
    // A payment in another currency is this money, converted by whoever typed it.
    const same = recorded.find(
      (it) => it.customer_id === customer.id && (it.amount === amount || it.currency !== line.currency),
    );
    const payment = same ?? typed;
    if (payment) return { kind: "link", customer, basis: "person", payment, slip: payment.slip_id ? undefined : slip };
    if (recorded[0]) {
      const sum = formatMoney(recorded[0].amount, recorded[0].currency);
      throw mayBeRecorded(
        { payment_id: recorded[0].id },
        `A payment of ${sum} has this reference. Reverse it if it is wrong.`,
      );
    }
    if (repeated) {
      const sum = formatMoney(repeated.amount, repeated.currency);
      const detail = `Another file seems to have given this line, as ${sum}. Ignore a repeat, or unmatch that one if it is wrong.`;
      throw mayBeRecorded({ payment_id: repeated.id }, detail);
    }
    if (returned) {
      const detail = `Their refund of ${returned.sent_on} has this amount, and was reversed. If this is it coming back, ignore it.`;
      throw mayBeRecorded({ refund_id: returned.id }, detail);
    }
  }
  return { kind: "pay", customer, basis: "person", slip, reference: referenceFor(line, evidence, slip?.reference) };
}

/** Gives a line, or a part of it, to a customer. Where they have this money on record already, it is only linked. */
export const matchTransfer = (call: BillingCall, id: string, match: TransferMatch) =>
  onLine(call, id, async (line, own) => {
    if (line.status === "matched") throw already(line);
    if (line.amount < 0) return takeBack(call, line, match);
    const { amount = line.remaining } = match;
    if (amount > line.remaining)
      throw invalidField("amount", `Must be at most ${formatMoney(line.remaining, line.currency)}`);
    const settlement = await settlementOf(call, line, match, amount);
    const remaining = line.remaining - amount;
    const after: TransferRow = {
      ...line,
      remaining,
      status: remaining > 0 ? "unmatched" : "matched",
      reason: line.reason ?? "unknown_payer",
    };
    const command: Command<PartRow> = {
      action: "transfer.matched",
      subject: id,
      apply: (books) => enter(books, line, settlement, amount, call.actor),
    };
    const subject = {
      thing: "customer",
      customers: eq(customers.id, match.customer_id),
      since: sinceOf(line, settlement),
      slip: settlement.slip?.id,
      also: (part: PartRow) => writeLines([after], [part]),
    };
    return execute(call, subject, command, (part) => presentTransfer(after, [...own, part]));
  });

/** Puts a line back in the queue, and reverses the payments that were made of it. A linked payment stays, on its old day. */
export const unmatchTransfer = (call: BillingCall, id: string) =>
  onLine(call, id, async (line, own) => {
    if (line.status === "unmatched" && own.length === 0) return presentTransfer(line, own);
    if (line.amount < 0 && own.length > 0) {
      throw new Problem(409, "payment_reversed", "A reversal cannot be undone. Match the line that it undid again.");
    }
    const doubt = own.length > 0 ? "undone" : line.doubt;
    const after: TransferRow = {
      ...line,
      status: "unmatched",
      remaining: line.amount,
      doubt,
      reason: doubt ?? line.reason ?? "unknown_payer",
    };
    const answer = presentTransfer(after, []);
    const statements = [...writeLines([after]), call.db.delete(parts).where(eq(parts.transfer_id, id))];
    if (own.length === 0) {
      await commit(call, { statements, answer, audit: { action: "transfer.unmatched", subject: id } });
      return answer;
    }
    const owners = inArray(customers.id, listOf(own.map(({ customer_id }) => customer_id)));
    const revisions = (await loadAccounts(call, { customers: owners, since: "ever" })).map(({ account, context }) => {
      const theirs = own.filter(({ customer_id }) => customer_id === account.customer.id);
      const command: Command = {
        action: "transfer.unmatched",
        subject: id,
        apply(books) {
          for (const { payment_id, linked, typed_on } of theirs) {
            if (!linked) reverse(payment_id, "Its line of the statement was unmatched.").apply(books);
            if (typed_on) redate(books, payment_id, typed_on);
          }
        },
      };
      return { before: account, books: run(account, command, call.now(), context).books, command };
    });
    return (await save(call, revisions, answer, statements)) ? answer : undefined;
  });

/** For money that is no customer's. Of a line that is split, it ignores what remains. */
export const ignoreTransfer = (call: BillingCall, id: string) =>
  onLine(call, id, async (line, own) => {
    if (line.status === "matched") throw already(line);
    const after: TransferRow = { ...line, status: "ignored" };
    const answer = presentTransfer(after, own);
    await commit(call, { statements: writeLines([after]), answer, audit: { action: "transfer.ignored", subject: id } });
    return answer;
  });

/** Clears the old credits that a first import brings. */
export async function ignoreThrough(call: BillingCall, scope: string, day: string) {
  const ignoring = sql`update ${transfers} set status = 'ignored', due_at = iif(held_for is null, null, ${call.now()}), version = version + 1
    where ${waitingThrough(scope, day)} returning 1`;
  const [result] = await commit(call, {
    statements: [ignoring],
    audit: { action: "transfer.ignored", subject: `through ${day}` },
  });
  await settleDue(call);
  return { ignored: result?.results.length ?? 0 };
}

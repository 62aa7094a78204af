import { and, eq, inArray, sql } from "drizzle-orm";
import { listOf } from "../../platform/db/d1.ts";
import { paging, toPage } from "../../platform/db/paging.ts";
import { found } from "../../platform/http/problem.ts";
import type { BankTransfer, TransferQuery } from "../../sdk/contract/books/statements.ts";
import { LIVE } from "../core/books.ts";
import type { BillingCall } from "../store/load.ts";
import { gatherEvidence } from "./matching/evidence.ts";
import { type Ranked, suggest } from "./matching/suggest.ts";
import { type PartRow, parts, type TransferRow, transfers } from "./schema.ts";

const sentenceOf = (reasons: string[]) => `${reasons.join("; ").replace(/^./, (first) => first.toUpperCase())}.`;

export function presentTransfer(line: TransferRow, own: PartRow[], ranked: Ranked[] = []): BankTransfer {
  const { id, scope, amount, currency, received_on, payer, payer_account, text, status, remaining } = line;
  return {
    id,
    app_id: scope === LIVE ? null : scope,
    amount,
    currency,
    received_on,
    payer,
    payer_account,
    text,
    references: line.refs,
    status,
    reason: status === "unmatched" ? line.reason : null,
    customer_id: (status === "matched" && own[0]?.customer_id) || null,
    parts: own.map(({ customer_id, payment_id, amount, basis, linked }) => ({
      customer_id,
      payment_id,
      amount,
      basis,
      linked,
    })),
    remaining,
    suggestions: ranked.map(({ customer: { id, name, balance, currency }, reasons }) => {
      return { customer_id: id, name, balance, currency, reason: sentenceOf(reasons) };
    }),
  };
}

const selectParts = ({ db }: BillingCall, ids: string[]) =>
  db
    .select()
    .from(parts)
    .where(inArray(parts.transfer_id, listOf(ids)))
    .orderBy(parts.seq);

export async function readTransfer(call: BillingCall, id: string) {
  const [[line], own] = await call.db.batch([
    call.db.select().from(transfers).where(eq(transfers.id, id)),
    selectParts(call, [id]),
  ]);
  return { line: found(line, "transfer"), own };
}

/** Suggestions are worked out on each read, so they follow what is owed now. */
async function rankWaiting(call: BillingCall, lines: TransferRow[]) {
  const ranked = new Map<TransferRow, Ranked[]>();
  const waiting = lines.filter(({ status }) => status === "unmatched");
  for (const [scope, own] of Map.groupBy(waiting, ({ scope }) => scope)) {
    const evidence = await gatherEvidence(call, scope, own);
    for (const [line, list] of await suggest(call, scope, own, evidence, true)) ranked.set(line, list);
  }
  return ranked;
}

export async function getTransfer(call: BillingCall, id: string) {
  const { line, own } = await readTransfer(call, id);
  return presentTransfer(line, own, (await rankWaiting(call, [line])).get(line));
}

export async function listTransfers(call: BillingCall, scope: string, query: Omit<TransferQuery, "app_id">) {
  const { where, orderBy, limit } = paging(transfers.seq, query);
  const wanted = and(where, eq(transfers.scope, scope), query.status && eq(transfers.status, query.status));
  const lines = await call.db.select().from(transfers).where(wanted).orderBy(orderBy).limit(limit);
  const partsOf = Map.groupBy(
    await selectParts(
      call,
      lines.map(({ id }) => id),
    ),
    ({ transfer_id }) => transfer_id,
  );
  const ranked = await rankWaiting(call, lines);
  return toPage(lines, query, (line) => presentTransfer(line, partsOf.get(line.id) ?? [], ranked.get(line)));
}

/** Reversals, and lines that matching has not seen, are not among these. */
export const waitingThrough = (scope: string, day: string) =>
  sql`status = 'unmatched' and scope = ${scope} and +received_on <= ${day} and reason <> 'reversal'`;

export const countWaitingThrough = ({ db }: BillingCall, scope: string, day: string) =>
  db.$count(transfers, waitingThrough(scope, day));

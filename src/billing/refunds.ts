import { and, eq } from "drizzle-orm";
import type * as z from "zod";
import { paging, toPage } from "../platform/db/paging.ts";
import { found } from "../platform/http/problem.ts";
import { timestamp } from "../platform/time.ts";
import type { AdminFilters } from "../sdk/contract/books/invoices.ts";
import type { NewRefund, Refund, RefundReversal } from "../sdk/contract/books/payments.ts";
import type { PageQuery } from "../sdk/contract/common.ts";
import { refuseRepeatedRefund, refuseRepeatedReturn } from "./bank/typed.ts";
import { refuseIfByCard } from "./cards/rows.ts";
import * as commands from "./core/money/refunds.ts";
import type { BooksReader } from "./deps.ts";
import { customerSubject, execute } from "./store/execute.ts";
import { type RefundRow, refunds } from "./store/ledger-schema.ts";
import { filtered } from "./store/lists.ts";
import { type BillingCall, ownerOf, visibleTo } from "./store/load.ts";

export const presentRefund = ({ seq: _seq, reference_key: _key, ...row }: RefundRow & { seq?: number }): Refund => ({
  ...row,
  reversed_at: timestamp(row.reversed_at),
  created_at: timestamp(row.created_at),
});

export async function recordRefund(call: BillingCall, { customer_id, ...details }: z.output<typeof NewRefund>) {
  if (!details.separate) await refuseRepeatedRefund(call, customer_id, details);
  const subject = { ...customerSubject(call, { id: customer_id }), since: "ever" };
  return execute(call, subject, commands.refund(details), presentRefund);
}

export async function reverseRefund(call: BillingCall, id: string, { reason, separate }: RefundReversal) {
  await refuseIfByCard(call, "refund", id);
  if (!separate) await refuseRepeatedReturn(call, await getRefund(call, id));
  const subject = { thing: "refund", customers: ownerOf(call, refunds, id), since: "ever" };
  return execute(call, subject, commands.reverseRefund(id, reason), presentRefund);
}

export async function getRefund(call: BooksReader, id: string) {
  const row = await call.db
    .select()
    .from(refunds)
    .where(and(eq(refunds.id, id), visibleTo(call, refunds)))
    .get();
  return presentRefund(found(row, "refund"));
}

export async function listRefunds(call: BooksReader, query: PageQuery & AdminFilters) {
  const { where, orderBy, limit } = paging(refunds.seq, query);
  const wanted = and(where, filtered(call, refunds, query));
  return toPage(await call.db.select().from(refunds).where(wanted).orderBy(orderBy).limit(limit), query, presentRefund);
}

import { and, eq, isNotNull, ne } from "drizzle-orm";
import type * as z from "zod";
import { paging, toPage } from "../platform/db/paging.ts";
import { found } from "../platform/http/problem.ts";
import { timestamp } from "../platform/time.ts";
import type { NewPayment, Payment, PaymentInstructions, PaymentQuery } from "../sdk/contract/books/payments.ts";
import { howToPay } from "./bank/how-to-pay.ts";
import { reopenLineOf } from "./bank/matching/record.ts";
import { settleNow } from "./bank/matching/settle.ts";
import { findOnStatements, reconsider, refuseRepeat } from "./bank/typed.ts";
import { refuseIfByCard } from "./cards/rows.ts";
import { keep, pay, reverse } from "./core/money/payments.ts";
import { getCustomer } from "./customers.ts";
import type { BooksReader } from "./deps.ts";
import { termsOf } from "./settings.ts";
import { execute } from "./store/execute.ts";
import { type PaymentRow, payments } from "./store/ledger-schema.ts";
import { filtered } from "./store/lists.ts";
import { type BillingCall, type CustomerKey, customerIs, ownerOf, visibleTo } from "./store/load.ts";
import { current } from "./store/schedule.ts";

function present(row: PaymentRow & { seq?: number }): Payment {
  const { seq: _seq, reference_key: _key, posted_on: _day, unspent: _unspent, refunded: _refunded, ...shown } = row;
  return { ...shown, reversed_at: timestamp(row.reversed_at), created_at: timestamp(row.created_at) };
}

export async function recordPayment(call: BillingCall, { customer_id, ...transfer }: z.output<typeof NewPayment>) {
  const customers = customerIs(call, { id: customer_id });
  const seen = await findOnStatements(call, customers, transfer);
  refuseRepeat(seen, transfer);
  const subject = { thing: "customer", customers, since: transfer.received_on, invoice: transfer.invoice_id };
  const payment = await execute(call, { ...subject, also: reconsider(call, transfer) }, pay(transfer), present);
  await settleNow(call, seen.waiting);
  return payment;
}

const wholeAccountOf = (call: BooksReader, id: string) => ({
  thing: "payment",
  customers: ownerOf(call, payments, id),
  since: "ever",
});

export async function reversePayment(call: BillingCall, id: string, reason: string) {
  await refuseIfByCard(call, "payment", id);
  return execute(call, { ...wholeAccountOf(call, id), also: () => reopenLineOf(id) }, reverse(id, reason), present);
}

export const keepPayment = (call: BillingCall, id: string, reason: string) =>
  execute(call, wholeAccountOf(call, id), keep(id, reason), present);

export async function getPayment(call: BooksReader, id: string) {
  const row = await call.db
    .select()
    .from(payments)
    .where(and(eq(payments.id, id), visibleTo(call, payments)))
    .get();
  return present(found(row, "payment"));
}

export async function listPayments(call: BooksReader, query: PaymentQuery) {
  const { where, orderBy, limit } = paging(payments.seq, query);
  const wanted = and(
    where,
    filtered(call, payments, query),
    ne(payments.kind, "excess_refund"),
    query.duplicates ? isNotNull(payments.duplicate_of) : undefined,
  );
  return toPage(await call.db.select().from(payments).where(wanted).orderBy(orderBy).limit(limit), query, present);
}

export async function getPaymentInstructions(call: BillingCall, key: CustomerKey): Promise<PaymentInstructions> {
  const customer = current(await getCustomer(call, key));
  const currency = customer.currency ?? call.settings.DEFAULT_CURRENCY;
  const { seller } = termsOf(call.settings);
  return { amount_due: customer.balance, currency, seller, ...(await howToPay(call, customer.id, currency)) };
}

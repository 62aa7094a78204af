import { getTableColumns, sql } from "drizzle-orm";
import type { SQLiteTable } from "drizzle-orm/sqlite-core";
import { insertRows, type Statement } from "../../platform/db/d1.ts";
import type { Account, Books, Command } from "../core/books.ts";
import { countRedemptions } from "../pricing/redemptions.ts";
import { reportStatements } from "../reports/rows.ts";
import { usagePeriods } from "../usage/schema.ts";
import { usageStatements } from "../usage/statements.ts";
import { detailsOf } from "./details.ts";
import { liftNewCustomer } from "./floors.ts";
import { creditNotes, invoices, movements, payments, refunds } from "./ledger-schema.ts";
import type { BillingCall } from "./load.ts";
import { accountChanges, customers, slips, subscriptions, totals } from "./schema.ts";
import { searchStatements } from "./search.ts";
import { numberInserted } from "./series.ts";

/** One account before and after a command. */
export interface Revision {
  before: Account;
  books: Books;
  command: Command<unknown>;
}

/** All that can change on an invoice. Its lines, total, parties and number are frozen by being left out. */
const INVOICE_STATE = [
  "status",
  "paid",
  "credited",
  "written_off",
  "balance",
  "withdrawn",
  "due_on",
  "fine",
  "fine_for",
  "rate",
  "reminded_at",
  "hold",
  "card_since",
];
const REVERSAL = ["reference_key", "reversed_at", "reversal_reason"];
const PAYMENT_STATE = [...REVERSAL, "received_on", "invoice_id", "slip_id", "duplicate_of", "unspent", "refunded"];

function upsert<Table extends SQLiteTable>(table: Table, rows: Table["$inferInsert"][], changing?: string[]) {
  // Naming a key column in an update, even unchanged, rewrites its index entries and checks its foreign keys.
  const fixed = ["seq", "id", "app_id", "customer_id", "external_ref"];
  const columns = changing ?? Object.keys(getTableColumns(table)).filter((name) => !fixed.includes(name));
  const set = sql.raw(columns.map((name) => `"${name}" = excluded."${name}"`).join());
  return insertRows(table, rows).map((insert) => sql`${insert} on conflict (id) do update set ${set}`);
}

function changed<Row extends { id: string }>(revisions: Revision[], rowsOf: (account: Account) => Row[]): Row[] {
  return revisions.flatMap(({ before, books }) => {
    const known = new Set(rowsOf(before).map((row) => JSON.stringify(row)));
    return rowsOf(books).filter((row) => !known.has(JSON.stringify(row)));
  });
}

/** Where a reversed payment had duplicates, the first of them takes its reference over, so that it stays in use. */
function passOnReferences({ before, books }: Revision): Statement[] {
  const reversed = new Set(books.payments.filter(({ reversed_at }) => reversed_at !== null).map(({ id }) => id));
  return before.payments
    .filter(({ id, reference_key }) => reversed.has(id) && reference_key !== null)
    .flatMap(({ id, reference_key: key }) => [
      sql`update ${payments} set reference_key = ${key}, duplicate_of = null
        where seq = (select min(+seq) from ${payments} where reference_key > ${`${key} `} and reference_key < ${`${key}!`})`,
      sql`update ${payments} set duplicate_of = (select id from ${payments} where reference_key = ${key})
        where duplicate_of = ${id}`,
    ]);
}

function moveTotals(revisions: Revision[]) {
  const moves = revisions
    .map(({ before, books: { customer } }) => ({
      app_id: customer.app_id,
      currency: customer.currency ?? before.customer.currency ?? "",
      outstanding: customer.balance - before.customer.balance,
      slips_waiting: customer.slips_waiting - before.customer.slips_waiting,
    }))
    .filter(({ outstanding, slips_waiting }) => outstanding !== 0 || slips_waiting !== 0);
  return insertRows(totals, moves).map(
    (insert) => sql`${insert} on conflict do update set
      outstanding = outstanding + excluded.outstanding, slips_waiting = slips_waiting + excluded.slips_waiting`,
  );
}

export function statementsFor(call: BillingCall, revisions: Revision[], commandId: string): Statement[] {
  const trail = revisions.map(
    ({ before, books, books: { customer, events }, command: { action, subject, reason } }, i) => ({
      action,
      subject,
      reason,
      customer_id: customer.id,
      version: customer.version,
      command_id: i === 0 ? commandId : `${commandId}.${i}`,
      at: customer.as_of,
      actor: call.actor,
      events: [...new Set(events.map(({ type }) => type))],
      details: detailsOf(before, books, subject),
    }),
  );
  const invoiceRows = changed(revisions, (account) => account.invoices);
  const noteRows = changed(revisions, (account) => account.creditNotes);
  const renamed = revisions.filter(
    ({ before: { customer }, books }) =>
      customer.version === 0 || customer.name !== books.customer.name || customer.email !== books.customer.email,
  );
  return [
    // First, so that a stale write fails on its version, and not on something that follows from being stale.
    ...insertRows(accountChanges, trail),
    ...upsert(
      customers,
      revisions.map(({ books }) => books.customer),
    ),
    ...revisions.flatMap(({ before: { customer } }) => (customer.version === 0 ? liftNewCustomer(customer.id) : [])),
    ...upsert(
      subscriptions,
      changed(revisions, (account) => account.subscriptions),
    ),
    ...upsert(invoices, invoiceRows, INVOICE_STATE),
    ...numberInserted(call, invoices, invoiceRows),
    ...insertRows(creditNotes, noteRows),
    ...numberInserted(call, creditNotes, noteRows),
    ...upsert(
      payments,
      changed(revisions, (account) => account.payments),
      PAYMENT_STATE,
    ),
    ...revisions.flatMap(passOnReferences),
    ...upsert(
      refunds,
      changed(revisions, (account) => account.refunds),
      REVERSAL,
    ),
    ...insertRows(
      movements,
      revisions.flatMap(({ books }) => books.movements),
    ),
    ...upsert(
      slips,
      changed(revisions, (account) => account.slips),
    ),
    ...upsert(
      usagePeriods,
      changed(revisions, (account) => account.usagePeriods),
    ),
    ...usageStatements(call, revisions),
    ...revisions.flatMap(({ books }) => countRedemptions(books)),
    ...moveTotals(revisions),
    ...reportStatements(revisions),
    ...renamed.flatMap(({ books }) => searchStatements(call, books.customer)),
  ];
}

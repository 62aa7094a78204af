import { and, eq, gt, sql } from "drizzle-orm";
import { parseCursor } from "../../../platform/db/paging.ts";
import { isSale } from "../../../sdk/contract/books/invoices.ts";
import { MOVEMENT_SIGNS } from "../../../sdk/contract/books/ledger.ts";
import { type ExportName, ExportQuery } from "../../../sdk/contract/books/reports.ts";
import type { Mode } from "../../../sdk/contract/common.ts";
import { toMajor } from "../../../sdk/contract/money.ts";
import { addDays, dateAt } from "../../core/calendar.ts";
import { printedNumber, taxOf } from "../../core/money/ledger.ts";
import type { BooksReader } from "../../deps.ts";
import { creditNotes, invoices, payments, refunds } from "../../store/ledger-schema.ts";
import { filtered, pageIn } from "../../store/lists.ts";
import type { BillingCall } from "../../store/load.ts";
import { customers } from "../../store/schema.ts";
import { allEntries, type Entry, movementEntries, partsOf, printed, referenceOf } from "../entries.ts";
import { mrrChanges } from "../schema.ts";
import { scopeOf } from "../scope.ts";
import { TAXED_KINDS } from "../taxed.ts";
import { amounts, asText, csv, plain, texts } from "./csv.ts";
import { OTHER_SIDE } from "./journal.ts";
import { byDay, PAGE_ROWS, pageFrom } from "./pages.ts";

// The rows of the books as CSV. A column that is released keeps its place, so new ones go last.

type Export = (call: BillingCall, query: ExportQuery & { mode: Mode }, url: string) => Promise<Response>;

const OWNER = { ...texts("external_ref"), ...plain("customer_id", "app_id") };

function reversalOf({ settings: { TIME_ZONE } }: BooksReader, row: { amount: number; reversed_at: number | null }) {
  if (row.reversed_at === null) return { reversed: 0, reversed_at: null, reversed_on: null };
  const instant = Temporal.Instant.fromEpochMilliseconds(row.reversed_at);
  const reversed_at = instant.toString({ timeZone: TIME_ZONE });
  return { reversed: row.amount, reversed_at, reversed_on: dateAt(row.reversed_at, TIME_ZONE) };
}

const exportInvoices: Export = (call, query, url) => {
  const read = async (after?: string) => {
    const { cursor, where, order } = byDay(invoices.issued_on, invoices.seq, query, after);
    // Reading whole rows would double the export's time.
    const { id, app_id, customer_id, external_ref, prefix, number, kind, status, buyer, currency } = invoices;
    const { issued_on, due_on, period_start, period_end, lines, total, paid, credited, written_off, balance } =
      invoices;
    const about = { id, app_id, customer_id, external_ref, prefix, number, kind, status, buyer, currency };
    const dates = { issued_on, due_on, period_start, period_end };
    const rows = await call.db
      .select({ cursor, ...about, ...dates, lines, total, paid, credited, written_off, balance })
      .from(invoices)
      .where(and(filtered(call, invoices, query), where, query.status && sql`+status = ${query.status}`))
      .orderBy(order)
      .limit(PAGE_ROWS);
    return pageFrom(
      rows.map((invoice) => {
        const { status, total, credited } = invoice;
        const tax = taxOf(invoice);
        const net = isSale(invoice) ? total - tax : 0;
        return { ...invoice, net, tax, voided: status === "void" ? total - credited : 0 };
      }),
    );
  };
  return csv(call, { url, name: "invoices", mode: query.mode }, read, {
    number: (invoice) => asText(printedNumber(invoice)),
    ...plain("kind", "status", "issued_on", "due_on"),
    first_day: ({ period_start }) => period_start,
    last_day: ({ period_end }) => period_end && addDays(period_end, -1),
    customer: ({ buyer }) => asText(buyer.name),
    tax_number: ({ buyer }) => asText(buyer.tax_number),
    ...plain("currency"),
    ...amounts("net", "tax", "total", "paid", "credited", "written_off", "balance"),
    ...OWNER,
    ...plain("id"),
    ...amounts("voided"),
  });
};

const exportCreditNotes: Export = (call, query, url) => {
  const read = async (after?: string) => {
    const { cursor, where, order } = byDay(creditNotes.issued_on, creditNotes.seq, query, after);
    const { kind, buyer, currency, external_ref } = invoices;
    const rows = await call.db
      .select({ note: creditNotes, cursor, invoice: printed(invoices), kind, buyer, currency, external_ref })
      .from(creditNotes)
      .crossJoin(invoices)
      .where(
        and(
          eq(invoices.id, creditNotes.invoice_id),
          pageIn(creditNotes, and(filtered(call, creditNotes, query), where), order, PAGE_ROWS),
        ),
      )
      .orderBy(order);
    return pageFrom(
      rows.map(({ note, kind, ...row }) => ({ ...note, ...row, net: kind === "opening" ? 0 : note.amount - note.tax })),
    );
  };
  return csv(call, { url, name: "credit-notes", mode: query.mode }, read, {
    number: (note) => asText(printedNumber(note)),
    kind: ({ voids }) => (voids ? "void" : "credit_note"),
    ...plain("issued_on"),
    ...texts("invoice"),
    customer: ({ buyer }) => asText(buyer.name),
    tax_number: ({ buyer }) => asText(buyer.tax_number),
    ...plain("currency"),
    ...amounts("net", "tax", "amount"),
    ...texts("reason"),
    ...OWNER,
    ...plain("invoice_id", "id"),
  });
};

const exportPayments: Export = (call, query, url) => {
  const read = async (after?: string) => {
    const { cursor, where, order } = byDay(payments.received_on, payments.seq, query, after);
    const rows = await call.db
      .select({ payment: payments, cursor, customer: customers.name })
      .from(payments)
      .crossJoin(customers)
      .where(
        and(
          eq(customers.id, payments.customer_id),
          pageIn(payments, and(filtered(call, payments, query), where), order, PAGE_ROWS),
        ),
      )
      .orderBy(order);
    return pageFrom(
      rows.map(({ payment, ...row }) => {
        const reversal = reversalOf(call, payment);
        const allocated = payment.amount - reversal.reversed - payment.refunded - payment.unspent;
        return { ...payment, ...row, ...reversal, allocated, credit: payment.unspent };
      }),
    );
  };
  return csv(call, { url, name: "payments", mode: query.mode }, read, {
    ...texts("customer"),
    ...plain("received_on"),
    ...texts("reference"),
    ...plain("currency"),
    ...amounts("amount"),
    ...plain("reversed_at"),
    ...texts("reversal_reason"),
    ...OWNER,
    ...plain("slip_id", "id", "reversed_on"),
    ...amounts("allocated", "refunded", "credit", "reversed"),
    ...plain("kind"),
  });
};

const exportRefunds: Export = (call, query, url) => {
  const read = async (after?: string) => {
    const { cursor, where, order } = byDay(refunds.sent_on, refunds.seq, query, after);
    const rows = await call.db
      .select({ refund: refunds, cursor, customer: customers.name })
      .from(refunds)
      .crossJoin(customers)
      .where(
        and(
          eq(customers.id, refunds.customer_id),
          pageIn(refunds, and(filtered(call, refunds, query), where), order, PAGE_ROWS),
        ),
      )
      .orderBy(order);
    return pageFrom(rows.map(({ refund, ...row }) => ({ ...refund, ...row, ...reversalOf(call, refund) })));
  };
  return csv(call, { url, name: "refunds", mode: query.mode }, read, {
    ...texts("customer"),
    ...plain("sent_on"),
    ...texts("reference"),
    ...plain("currency"),
    ...amounts("amount", "reversed"),
    ...plain("reversed_on"),
    ...texts("reason", "reversal_reason"),
    ...OWNER,
    ...plain("id"),
  });
};

const signed = (amountOf: (entry: Entry, signs: { owed: number; credit: number }) => number) => (entry: Entry) =>
  toMajor(amountOf(entry, MOVEMENT_SIGNS[entry.kind]), entry.currency);

const exportMovements: Export = (call, query, url) => {
  return csv(call, { url, name: "movements", mode: query.mode }, movementEntries(call, query), {
    ...plain("dated", "kind"),
    ...texts("customer", "invoice_number", "credit_note_number", "bank_reference"),
    ...plain("currency"),
    ...amounts("amount"),
    owed: signed(({ amount }, { owed }) => amount * owed),
    credit: signed(({ amount }, { credit }) => amount * credit),
    bank: signed(({ kind, amount }, { credit }) => (OTHER_SIDE[kind] === "assets:bank" ? amount * credit : 0)),
    bad_debt: signed(({ kind, amount }, { owed }) => (OTHER_SIDE[kind] === "expenses:bad-debts" ? -amount * owed : 0)),
    net: signed(({ kind, amount, tax }, { owed }) => (TAXED_KINDS.includes(kind) ? (amount - tax) * owed : 0)),
    tax: signed(({ tax }, { owed }) => tax * owed),
    ...OWNER,
    ...plain("invoice_id", "credit_note_id", "payment_id", "refund_id"),
    opening: signed(({ kind, amount }, { owed, credit }) =>
      OTHER_SIDE[kind] === "equity:opening-balances" ? amount * (owed - credit) : 0,
    ),
  });
};

const exportTaxLines: Export = (call, query, url) => {
  const read = async (after?: string) => {
    const page = await allEntries(call, query, TAXED_KINDS)(after);
    return { ...page, data: page.data.flatMap((entry) => partsOf(entry).map((part) => ({ ...entry, ...part }))) };
  };
  return csv(call, { url, name: "tax-lines", mode: query.mode }, read, {
    ...plain("dated", "kind"),
    number: (entry) => asText(referenceOf(entry)),
    ...texts("invoice_number"),
    customer: ({ invoice }) => asText(invoice?.buyer.name),
    tax_number: ({ invoice }) => asText(invoice?.buyer.tax_number),
    ...plain("currency", "category"),
    tax_percent: ({ percent }) => percent,
    ...amounts("net", "tax"),
    ...OWNER,
  });
};

const exportMrrChanges: Export = (call, query, url) => {
  const read = async (after?: string) => {
    const { cursor, where, order } = byDay(mrrChanges.dated, mrrChanges.seq, query, after);
    const rows = await call.db
      .select({ change: mrrChanges, cursor, customer: customers.name, external_ref: customers.external_ref })
      .from(mrrChanges)
      .crossJoin(customers)
      .where(
        and(
          eq(customers.id, mrrChanges.customer_id),
          pageIn(mrrChanges, and(filtered(call, mrrChanges, query), where), order, PAGE_ROWS),
        ),
      )
      .orderBy(order);
    return pageFrom(rows.map(({ change, ...row }) => ({ ...change, ...row })));
  };
  return csv(call, { url, name: "mrr-changes", mode: query.mode }, read, {
    ...plain("dated", "kind"),
    ...texts("customer"),
    ...plain("currency"),
    ...amounts("amount"),
    ...OWNER,
  });
};

const exportCustomers: Export = (call, query, url) => {
  const read = async (after = "0") => {
    const rows = await call.db
      .select()
      .from(customers)
      .where(
        and(filtered(call, { ...customers, customer_id: customers.id }, query), gt(customers.seq, parseCursor(after))),
      )
      .orderBy(customers.seq)
      .limit(PAGE_ROWS);
    return pageFrom(
      rows.map((row) => ({
        ...row,
        cursor: String(row.seq),
        customer_id: row.id,
        currency: row.currency ?? "",
        mrr: row.mrr ?? 0,
      })),
    );
  };
  return csv(call, { url, name: "customers", mode: query.mode }, read, {
    ...texts("name", "email", "tax_number"),
    ...plain("status"),
    ...texts("plan"),
    ...plain("currency"),
    ...amounts("balance", "credit", "mrr"),
    ...OWNER,
  });
};

const ByDate = ExportQuery.omit({ status: true });

/** Each file, with the filters that it takes and what it holds. */
export const EXPORT_FILES = {
  invoices: { write: exportInvoices, query: ExportQuery, holds: "Each invoice, and what has become of its total" },
  "credit-notes": { write: exportCreditNotes, query: ByDate, holds: "Each credit note, those of voids too" },
  payments: { write: exportPayments, query: ByDate, holds: "Each payment, and where its money is now" },
  refunds: { write: exportRefunds, query: ByDate, holds: "Each refund, and its reversal" },
  movements: {
    write: exportMovements,
    query: ByDate,
    holds: "Every change to a balance or to credit, allocations too",
  },
  "tax-lines": { write: exportTaxLines, query: ByDate, holds: "Each invoice and credit note, by tax rate" },
  "mrr-changes": { write: exportMrrChanges, query: ByDate, holds: "Each customer who came, grew, shrank or left" },
  customers: {
    write: exportCustomers,
    query: ByDate.omit({ from: true, to: true }),
    holds: "Each customer's balance, credit and MRR as they are now",
  },
} satisfies Record<ExportName, object>;

export async function exportRows(call: BillingCall, name: ExportName, query: ExportQuery, url: string) {
  const { mode } = await scopeOf(call, query);
  return EXPORT_FILES[name].write(call, { ...query, mode }, url);
}

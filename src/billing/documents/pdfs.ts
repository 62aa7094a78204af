import { eq, inArray, sql } from "drizzle-orm";
import { apps } from "../../identity/schema.ts";
import { found, Problem } from "../../platform/http/problem.ts";
import { howToPay } from "../bank/how-to-pay.ts";
import { printedNumber } from "../core/money/ledger.ts";
import type { BooksReader } from "../deps.ts";
import { getPayment } from "../payments.ts";
import { termsOf } from "../settings.ts";
import { invoices, movements } from "../store/ledger-schema.ts";
import { selectShares } from "../store/load.ts";
import { customers } from "../store/schema.ts";
import { getCreditNote } from "./credit-notes.ts";
import { getInvoice, getInvoiceToPay } from "./invoices.ts";
import type { Sheet } from "./pdf/sheet.ts";
import { creditNoteSheet, invoiceSheet, receiptSheet } from "./sheets.ts";

export interface Pdf {
  /** Safe in a header as it is. */
  filename: string;
  bytes: Uint8Array;
}

/** The library and the fonts are first run here, and not when the Worker starts. */
async function print(sheet: Sheet, name = sheet.number): Promise<Pdf> {
  const { renderPdf } = await import("./pdf/render.ts");
  const filename = `${sheet.title.toLowerCase()} ${name}`.replaceAll(/[^\w-]+/g, "-");
  return { filename: `${filename}.pdf`, bytes: await renderPdf(sheet) };
}

export async function invoicePdf(call: BooksReader, id: string): Promise<Pdf> {
  const invoice = await getInvoiceToPay(call, id);
  const { balance, customer_id, currency } = invoice;
  return print(invoiceSheet(invoice, balance > 0 ? await howToPay(call, customer_id, currency) : undefined));
}

export async function creditNotePdf(call: BooksReader, id: string): Promise<Pdf> {
  const note = await getCreditNote(call, id);
  return print(creditNoteSheet(note, await getInvoice(call, note.invoice_id)));
}

/** A receipt is no numbered document: it shows the parties, and where the money lies, as they are now. */
export async function receiptPdf(call: BooksReader, paymentId: string): Promise<Pdf> {
  const { db } = call;
  const payment = await getPayment(call, paymentId);
  const { id, kind, customer_id } = payment;
  if (kind !== "received") throw new Problem(409, "no_receipt", "No money came in for this, so it has no receipt.");
  const ids = sql`(select invoice_id from ${movements} where payment_id = ${id})`;
  const { name, address, tax_number } = customers;
  const [[payer], numbers, shares] = await db.batch([
    db
      .select({ buyer: { name, address, tax_number }, test: apps.sandbox })
      .from(customers)
      .innerJoin(apps, eq(apps.id, customers.app_id))
      .where(eq(customers.id, customer_id)),
    db
      .select({ id: invoices.id, prefix: invoices.prefix, number: invoices.number })
      .from(invoices)
      .where(inArray(invoices.id, ids)),
    selectShares(call, ids),
  ]);
  const numberOf = new Map(numbers.map((invoice) => [invoice.id, printedNumber(invoice)]));
  const paid = shares
    .filter(({ payment_id, amount }) => payment_id === id && amount > 0)
    .map(({ invoice_id, amount }) => ({ number: numberOf.get(invoice_id) ?? invoice_id, amount }));
  const parties = { ...found(payer, "customer"), seller: termsOf(call.settings).seller };
  return print(receiptSheet(payment, parties, paid), id);
}

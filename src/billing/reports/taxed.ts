import { sql } from "drizzle-orm";
import { isSale } from "../../sdk/contract/books/invoices.ts";
import type { MovementKind } from "../../sdk/contract/books/ledger.ts";
import type { TaxCategory } from "../../sdk/contract/books/reports.ts";
import { taxOf } from "../core/money/ledger.ts";
import { creditedRates, type TaxRate, taxRatesOf } from "../documents/tax-rates.ts";
import { type InvoiceRow, invoices } from "../store/ledger-schema.ts";

/** The movements that a tax document stands behind. */
export const TAXED_KINDS: MovementKind[] = ["invoice", "credit_note", "void"];

/** As much of an invoice as says how it is taxed. */
export const taxColumns = {
  kind: invoices.kind,
  lines: invoices.lines,
  total: invoices.total,
  tax_note: invoices.tax_note,
};
export type TaxedInvoice = Pick<InvoiceRow, keyof typeof taxColumns>;

/** For a movement that is a credit note's or a void's, what its invoice's earlier credit notes came to. */
export const creditedBefore = sql<number>`iif(movements.kind in ('credit_note', 'void'), (
  select coalesce(sum(earlier.amount), 0) from movements earlier
  where earlier.invoice_id = movements.invoice_id and earlier.kind = 'credit_note' and +earlier.seq < movements.seq), 0)`;

export type TaxedPart = TaxRate & { category: TaxCategory };

function categoryOf({ kind, tax_note }: TaxedInvoice, { percent }: TaxRate): TaxCategory {
  if (kind === "fine") return "fines";
  // An exempt customer's upgrade can give back days that were taxed.
  return tax_note !== null && percent === 0 ? "exempt" : "sales";
}

/** A document's net and tax at each rate, as it prints them. A credit note's are negative. */
export function taxedParts(
  invoice: TaxedInvoice,
  { kind, amount, tax, credited_before }: { kind: MovementKind; amount: number; tax: number; credited_before: number },
): TaxedPart[] {
  if (!TAXED_KINDS.includes(kind) || (kind === "invoice" && !isSale(invoice))) return [];
  const rates =
    kind === "invoice"
      ? taxRatesOf(invoice)
      : creditedRates({ ...invoice, tax: taxOf(invoice) }, { amount, tax, net: amount - tax }, credited_before).map(
          (rate) => ({
            percent: rate.percent,
            net: 0 - rate.net,
            tax: 0 - rate.tax,
          }),
        );
  return rates.map((rate) => ({ ...rate, category: categoryOf(invoice, rate) }));
}

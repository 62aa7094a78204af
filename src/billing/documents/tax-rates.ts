import type { Invoice, InvoiceLine } from "../../sdk/contract/books/invoices.ts";
import { percentOf, share, sum } from "../core/arithmetic.ts";

export interface TaxRate {
  percent: number;
  net: number;
  tax: number;
}

/**
 * The lines that charge something, each with its rate. A stored line may lack one: it then gets the rate whose tax
 * line it accounts for, together with the other lines or alone. Such an invoice has at most two.
 */
export function chargedLines({ lines }: Pick<Invoice, "lines">) {
  const charged = lines.filter(({ kind }) => kind !== "tax");
  const taxes = lines.filter(({ kind }) => kind === "tax");
  const rateFor = (net: number) => taxes.find((tax) => Math.abs(percentOf(net, percentIn(tax)) - tax.amount) <= 1);
  return charged.map((line) => {
    const tax = (taxes.length === 1 && rateFor(sum(charged))) || rateFor(line.amount);
    return { ...line, tax_percent: line.tax_percent ?? (tax ? percentIn(tax) : 0) };
  });
}

const percentIn = (tax: InvoiceLine) => tax.tax_percent ?? Number(/([\d.]+)%/.exec(tax.description)?.[1] ?? 0);

/** The net and the tax at each rate, 0% included. */
export function taxRatesOf(invoice: Pick<Invoice, "lines">): TaxRate[] {
  return [...Map.groupBy(chargedLines(invoice), (line) => line.tax_percent)].map(([percent, lines]) => ({
    percent,
    net: sum(lines),
    tax: sum(invoice.lines.filter((line) => line.kind === "tax" && percentIn(line) === percent)),
  }));
}

/**
 * A credit note takes back the same part of each rate. Rounding the running total makes the parts add up, and counting
 * on from what was credited `before` makes the notes for a whole invoice give back exactly each rate.
 */
export function creditedRates(
  invoice: Pick<Invoice, "lines" | "tax" | "total">,
  note: { net: number; tax: number; amount: number },
  before: number,
): TaxRate[] {
  const rates = taxRatesOf(invoice);
  const upTo = (count: number, figure: "net" | "tax") => {
    if (count === rates.length) return note[figure];
    const whole = rates.slice(0, count).reduce((total, rate) => total + rate[figure], 0);
    // Where only untaxed lines follow, the note's tax is all shared out already.
    if (figure === "tax" && whole === invoice.tax) return note.tax;
    return share(whole, before + note.amount, invoice.total) - share(whole, before, invoice.total);
  };
  return rates.map(({ percent }, index) => ({
    percent,
    net: upTo(index + 1, "net") - upTo(index, "net"),
    tax: upTo(index + 1, "tax") - upTo(index, "tax"),
  }));
}

import type { InvoiceLine } from "../../../sdk/contract/books/invoices.ts";
import { percentOf, share, sum, sumOf } from "../arithmetic.ts";
import type { Books } from "../books.ts";

export interface Taxation {
  tax_percent: number;
  /** Whether the amounts have the tax in them. */
  tax_included?: boolean;
}

/** A line as the price list gives it. An invoice's own lines are always net, with the tax on lines of its own. */
export type PricedLine = InvoiceLine & Taxation;

export const netOf = (gross: number, percent: number) => share(gross, 100_000, 100_000 + Math.round(percent * 1000));

/** Takes included tax out. At each rate the largest line takes up the rounding, so that they add up to their total's net. */
function toNet(lines: PricedLine[]): PricedLine[] {
  return lines.map((priced) => {
    const { tax_included, ...line } = priced;
    if (!tax_included) return line;
    const { tax_percent, unit_amount } = line;
    const alike = lines.filter((other) => other.tax_included && other.tax_percent === tax_percent);
    const isLargest = alike.toSorted((a, b) => b.amount - a.amount)[0] === priced;
    const rounding = netOf(sum(alike), tax_percent) - sumOf(alike, ({ amount }) => netOf(amount, tax_percent));
    const amount = netOf(line.amount, tax_percent) + (isLargest ? rounding : 0);
    if (unit_amount === undefined) return { ...line, amount };
    return { ...line, amount, unit_amount: Number((unit_amount / (1 + tax_percent / 100)).toPrecision(6)) };
  });
}

export const netTotal = (lines: PricedLine[]) => sum(toNet(lines));

/** An exempt customer pays the net, also of a price that has the tax in it. */
export const asTaxedFor = ({ customer }: Books, lines: PricedLine[]): PricedLine[] =>
  customer.tax_exempt
    ? toNet(lines).map((line) => ({ ...line, tax_percent: 0, exempt_from: line.tax_percent }))
    : lines;

/** An invoice's lines as they were before tax, or an exemption from it. */
export const asPriced = (lines: InvoiceLine[]): PricedLine[] =>
  lines
    .filter(({ kind }) => kind !== "tax")
    .map(({ exempt_from, ...line }) => ({ ...line, tax_percent: exempt_from ?? line.tax_percent ?? 0 }));

export const taxLine = (percent: number, amount: number): InvoiceLine => ({
  kind: "tax",
  description: `Tax at ${percent}%`,
  amount,
  tax_percent: percent,
});

/** Adds one tax line for each rate. Prices with the tax in them come to exactly what they say. */
export function withTax(lines: PricedLine[]): InvoiceLine[] {
  const taxLines = [...Map.groupBy(lines, (line) => line.tax_percent)]
    .filter(([percent]) => percent > 0)
    .map(([percent, atRate]) => {
      const gross = sum(atRate.filter(({ tax_included }) => tax_included));
      return taxLine(percent, gross - netOf(gross, percent) + percentOf(sum(atRate) - gross, percent));
    });
  return [...toNet(lines), ...taxLines];
}

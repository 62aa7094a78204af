import type { InvoiceRow } from "../../store/ledger-schema.ts";
import { share, sum, sumOf } from "../arithmetic.ts";
import type { Books } from "../books.ts";
import { owedFrom } from "../money/allocation.ts";
import { bringTo, issueInvoice } from "../money/documents.ts";
import { charged, isUncharged, latestIssue } from "../money/ledger.ts";
import { netOf, taxLine } from "../pricing/tax.ts";
import { span } from "./periods.ts";

// An upgrade gives back the unused time of earlier invoices. Void one of those afterwards, and the time has been given
// back twice. So it is charged again, and the customer owes the same in whichever order the two were done.

/**
 * How much of each invoice's time an upgrade gave back that is no longer charged. Where two upgrades gave back the same
 * invoice's, that is the concern of the first that still stands.
 */
function unfounded(books: Books, upgrade: InvoiceRow) {
  const partsOf = (invoice: InvoiceRow) =>
    (isUncharged(invoice) ? [] : (invoice.given_back?.parts ?? [])).flatMap(({ invoice_id, amount }) => {
      const source = latestIssue(books, invoice_id);
      return source ? [{ source, amount }] : [];
    });
  const parts = partsOf(upgrade);
  const taken = new Set(parts.flatMap(({ source }) => partsOf(source)).map(({ source }) => source));
  return parts
    .filter(({ source, amount }) => !taken.has(source) && amount > charged(source))
    .map(({ source, amount }) => ({ invoice_id: source.id, amount: amount - charged(source) }));
}

/** Puts some of an invoice's time down to that invoice or, for a recharge, to those that it stands in for. */
export function onSources(books: Books, invoice: InvoiceRow, { amount, rate }: { amount: number; rate: number }) {
  const upgrade = invoice.recharge_for && latestIssue(books, invoice.recharge_for);
  if (!upgrade) return [{ invoice_id: invoice.id, amount, rate }];
  const sources = unfounded(books, upgrade);
  return sources.map((source) => ({
    invoice_id: source.invoice_id,
    amount: share(amount, source.amount, sum(sources)),
    rate: share(rate, source.amount, sum(sources)),
  }));
}

function adjust(books: Books, upgrade: InvoiceRow) {
  const { id, subscription_id, given_back, period_start } = upgrade;
  if (!given_back || !period_start) return;
  const { parts, tax_percent, period_id, until } = given_back;
  const recharges = books.invoices.filter(({ recharge_for }) => recharge_for === id);
  const reason = "The unused time is no longer given back twice.";
  const amount = bringTo(books, recharges, sum(unfounded(books, upgrade)), reason);
  if (amount === 0) return;
  const net = netOf(amount, tax_percent);
  const description = `Unused time that was given back twice, ${span(period_start, until)}`;
  issueInvoice(books, {
    subscription_id,
    kind: "subscription",
    recharge_for: id,
    ...(tax_percent > 0 && { tax_note: null }),
    lines: [
      { kind: "remaining_time", description, amount: net, tax_percent },
      ...(tax_percent > 0 ? [taxLine(tax_percent, amount - net)] : []),
    ],
    rate: share(
      sumOf(parts, ({ rate }) => rate),
      amount,
      sum(parts),
    ),
    period_id,
    period_start,
    period_end: until,
    owed_from: owedFrom(books),
  });
}

/** After any correction. It needs the account's whole history. */
export function adjustRecharges(books: Books) {
  for (const invoice of [...books.invoices]) adjust(books, invoice);
}

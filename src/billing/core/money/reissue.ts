import { Problem } from "../../../platform/http/problem.ts";
import type { GivenBack, InvoiceRow } from "../../store/ledger-schema.ts";
import { share, sum, sumOf } from "../arithmetic.ts";
import { type Books, emit, latestSubscription } from "../books.ts";
import { adjustRecharges } from "../periods/recharges.ts";
import { asPriced, asTaxedFor, netOf, withTax } from "../pricing/tax.ts";
import { correction, voidWithFines } from "./corrections.ts";
import { credit, issueInvoice, makeVoid } from "./documents.ts";
import { aboutInvoice, finesOf, isCancelled, latestIssue, post, printedNumber, rateLeft, rebalance } from "./ledger.ts";
import { refuseSecondOpening } from "./opening.ts";

const refusal = (detail: string) => new Problem(409, "cannot_reissue", detail);

const overlap = (a: InvoiceRow, b: InvoiceRow) =>
  String(a.period_start) < String(b.period_end) && String(b.period_start) < String(a.period_end);

/** The first later invoice for some of the same days, unless it took this one's charge for them into account. */
function billedAgainBy(books: Books, invoice: InvoiceRow): InvoiceRow | undefined {
  const inOrder = books.invoices
    .filter(({ kind, replaces, recharge_for }) => kind !== "fine" && !replaces && !recharge_for)
    .flatMap(({ id }) => latestIssue(books, id) ?? []);
  const next = inOrder
    .slice(inOrder.indexOf(invoice) + 1)
    .find((other) => !isCancelled(other) && overlap(other, invoice));
  const rate = invoice.total && rateLeft(invoice, invoice.total - invoice.credited);
  const gaveItBack = next?.given_back?.parts.some(
    (part) => latestIssue(books, part.invoice_id) === invoice && part.rate >= rate,
  );
  return gaveItBack ? undefined : next;
}

function checkDaysAreFree(books: Books, invoice: InvoiceRow) {
  if (latestIssue(books, invoice.id) !== invoice) throw refusal("This invoice was issued again already.");
  if (invoice.withdrawn > 0) throw refusal("What this invoice was for has been undone.");
  const later = billedAgainBy(books, invoice);
  if (later)
    throw refusal(`Invoice ${later.prefix}${later.number ?? ""} has billed some of these days since. Void it first.`);
}

const withoutTax = (given: GivenBack): GivenBack => ({
  ...given,
  tax_percent: 0,
  parts: given.parts.map((part) => ({ ...part, amount: netOf(part.amount, given.tax_percent) })),
});

/** The tax is as it was, unless the customer's exemption has begun or ended. The period then gives back what it has. */
function taxedAgain(books: Books, old: InvoiceRow) {
  const { lines, arrears, tax_note, period_id } = old;
  const retaxed = withTax(asTaxedFor(books, asPriced(lines)));
  if (books.customer.tax_exempt === (tax_note !== null) || sum(retaxed) <= 0) return { lines, arrears, tax_note };
  const subscription = latestSubscription(books);
  const percent = books.customer.tax_exempt ? 0 : retaxed.find(({ kind }) => kind === "plan")?.tax_percent;
  if (subscription?.rate && subscription.period_id === period_id)
    subscription.rate.tax_percent = percent ?? subscription.rate.tax_percent;
  const given_back = old.given_back && books.customer.tax_exempt ? withoutTax(old.given_back) : old.given_back;
  return { lines: retaxed, arrears: old.total && share(arrears, sum(retaxed), old.total), given_back };
}

function writeBack(books: Books, invoice: InvoiceRow, amount: number): InvoiceRow {
  post(books, { kind: "write_back", invoice_id: invoice.id, amount });
  invoice.written_off -= amount;
  rebalance(invoice);
  emit(books, "invoice.updated", aboutInvoice(invoice));
  return invoice;
}

/**
 * Money that was given up on has come back. Beyond what is open on the invoices that it had paid, it undoes their
 * write-offs. An invoice that is owed in full again has its fines again, which then follow the money.
 */
export function recoverDebts(books: Books, hadPaid: InvoiceRow[], amount: number) {
  let left = amount - sumOf(hadPaid, ({ balance }) => balance);
  for (const invoice of hadPaid.filter((it) => it.status !== "void" && !billedAgainBy(books, it))) {
    const part = Math.min(left, invoice.written_off);
    if (part <= 0) continue;
    writeBack(books, invoice, part);
    left -= part;
    const fines = invoice.written_off === 0 ? finesOf(books, invoice) : [];
    for (const fine of fines) if (fine.status === "uncollectible") writeBack(books, fine, fine.written_off);
  }
  adjustRecharges(books);
}

/**
 * The same charge under a new number and date, with today's seller and buyer. It takes the old invoice's place among
 * the debts, so what was paid on the old pays it. One that was still owed or paid is only being corrected, and stays as
 * late as it was. One that was voided or written off starts afresh.
 */
export const reissue = (id: string, reason: string) =>
  correction({ action: "invoice.reissued", id, reason }, ["open", "paid", "uncollectible", "void"], (old, books) => {
    if (old.fine_for || old.recharge_for) throw refusal("This follows from another invoice. Issue that one again.");
    // An excess refund is no tax document and cannot be voided, so it is owed again under its own number.
    if (old.kind === "excess_refund") {
      if (old.written_off === 0) throw refusal("An excess refund is issued again only after a write-off.");
      return writeBack(books, old, old.written_off);
    }
    const startsAfresh = old.status === "void" || old.written_off > 0;
    if (startsAfresh) {
      checkDaysAreFree(books, old);
      if (old.status !== "void") voidWithFines(books, old, reason);
      if (old.kind === "opening") refuseSecondOpening(books);
    } else {
      makeVoid(books, old, reason);
    }

    const { subscription_id, kind, blocks, period_id, period_start, period_end, rate, given_back, owed_from } = old;
    const { due_on, terms, tolerance, fine, reminded_at, hold } = old;
    const charge = { subscription_id, kind, blocks, period_id, period_start, period_end, rate, given_back, owed_from };
    const lateness = startsAfresh ? {} : { due_on, terms, tolerance, fine, reminded_at, hold };
    // A card that has been tried for this charge is not tried again.
    const card_since = startsAfresh ? null : old.card_since;
    const invoice = issueInvoice(books, {
      ...charge,
      ...taxedAgain(books, old),
      ...lateness,
      card_since,
      replaces: id,
    });
    if (old.credited > 0) {
      const amount = share(old.credited, invoice.total, old.total);
      credit(books, invoice, amount, `Credited on invoice ${printedNumber(old)}, which this replaces.`);
    }
    for (const fine of startsAfresh ? [] : finesOf(books, old)) fine.fine_for = invoice.id;
    for (const payment of books.payments) if (payment.invoice_id === id) payment.invoice_id = invoice.id;
    return invoice;
  });

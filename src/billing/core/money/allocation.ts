import type { InvoiceRow, PaymentRow, Share } from "../../store/ledger-schema.ts";
import { sum, sumOf } from "../arithmetic.ts";
import { type Books, emit, today } from "../books.ts";
import { addDays, byDate, dateAt, latest } from "../calendar.ts";
import { isInTime } from "../dunning.ts";
import { aboutInvoice, charged, post, rebalance } from "./ledger.ts";

// Where money belongs follows from the invoices and the days on which payments reached the bank, and not from the order
// of recording. So it is worked out afresh after every change, and only the difference is posted. A one-off
// invoice that blocks nobody takes its turn as a fine does, so that it never takes the money that keeps access open.

/** For each invoice, how much of which payments belongs on it. */
export type Allocation = Map<InvoiceRow, Map<PaymentRow, number>>;

const byOwedFrom = byDate(({ owed_from }: InvoiceRow) => owed_from);
const sharesBy = ({ shares }: Books, key: "payment_id" | "invoice_id") => Map.groupBy(shares, (share) => share[key]);

/**
 * An invoice's `owed_from`. One that a day's payment has brought about, or that comes after it, counts from the next
 * day, so that it does not take what was paid for a fine.
 */
export function owedFrom(books: Books): string {
  const { customer, invoices, payments, shares } = books;
  const day = today(books);
  const todays = new Set(payments.filter(({ received_on }) => received_on === day).map(({ id }) => id));
  const isTodaysFine = ({ invoice_id, payment_id, amount }: Share) =>
    amount > 0 && todays.has(payment_id) && invoices.some(({ id, blocks }) => id === invoice_id && !blocks);
  const resumes = customer.status === "suspended" && !customer.allowed;
  return resumes || shares.some(isTodaysFine) ? addDays(day, 1) : day;
}

/**
 * What money that came on `day` pays before any fine or later invoice: that day's invoices, as they fall due.
 * `owing` is in order of `owed_from`, and `early` are the blocking invoices that were issued before theirs.
 */
function firstOn(day: string, early: InvoiceRow[], owing: Map<InvoiceRow, number>): InvoiceRow[] {
  const issued: InvoiceRow[] = [];
  for (const invoice of owing.keys()) {
    if (invoice.owed_from > day) break;
    if (invoice.blocks) issued.push(invoice);
  }
  issued.push(...early.filter((it) => owing.has(it) && it.issued_on <= day && day < it.owed_from));
  return issued.sort(byDate(({ due_on }) => due_on));
}

/**
 * Whether money stays on an invoice although a reversal has reopened an older debt, for which it came too late.
 * Were it to move up, so would each payment after it, and every invoice since would be fined.
 */
function stays(books: Books, { received_on, invoice_id }: PaymentRow, invoice: InvoiceRow): boolean {
  if (!invoice.blocks || invoice.id === invoice_id || !isInTime(invoice, received_on)) return false;
  // What was paid ahead of its invoice does move, while that fines nobody.
  return invoice.issued_on <= received_on || !isInTime(invoice, today(books));
}

export function allocate(books: Books): Allocation {
  const held = sharesBy(books, "payment_id");
  const left = new Map(books.payments.map((payment) => [payment, payment.unspent + sum(held.get(payment.id) ?? [])]));
  const debts = books.invoices.filter((invoice) => charged(invoice) > 0);
  debts.sort((a, b) => byOwedFrom(a, b) || Number(b.blocks) - Number(a.blocks));
  const byId = new Map(debts.map((invoice) => [invoice.id, invoice]));
  const owing = new Map(debts.map((invoice) => [invoice, charged(invoice)]));
  const early = debts.filter(({ blocks, issued_on, owed_from }) => blocks && issued_on < owed_from);
  const allocation: Allocation = new Map(books.invoices.map((invoice) => [invoice, new Map()]));

  function pour(payment: PaymentRow, invoice: InvoiceRow, most = Infinity) {
    const [has, owes] = [left.get(payment) ?? 0, owing.get(invoice) ?? 0];
    const amount = Math.min(has, owes, most);
    if (amount === 0) return;
    const parts = allocation.get(invoice);
    parts?.set(payment, (parts.get(payment) ?? 0) + amount);
    left.set(payment, has - amount);
    if (amount === owes) owing.delete(invoice);
    else owing.set(invoice, owes - amount);
  }

  function spend(payment: PaymentRow, queue: Iterable<InvoiceRow>) {
    for (const invoice of queue) {
      if (!left.get(payment)) return;
      pour(payment, invoice);
    }
  }

  const inBankOrder = books.payments.toSorted(byDate(({ received_on }) => received_on));
  for (const [day, payments] of Map.groupBy(inBankOrder, ({ received_on }) => received_on)) {
    for (const payment of payments) {
      const named = payment.invoice_id && byId.get(payment.invoice_id);
      // A fine that came after the money cannot be what the money was for.
      if (named && (named.kind !== "fine" || named.owed_from <= day)) pour(payment, named);
    }
    const [oldest] = owing.keys();
    const issued = firstOn(day, early, owing);
    const isTooLate = oldest?.blocks === false || issued.some((invoice) => !isInTime(invoice, day));
    for (const payment of isTooLate ? payments : []) {
      for (const { invoice_id, amount } of held.get(payment.id) ?? []) {
        const invoice = byId.get(invoice_id);
        if (invoice && stays(books, payment, invoice)) pour(payment, invoice, amount);
      }
    }
    const money = sumOf(payments, (payment) => left.get(payment) ?? 0);
    // Money that is enough for the day's new invoice too was meant for it, and not for a fine.
    const isEnough = money >= sumOf(issued, (invoice) => owing.get(invoice) ?? 0);
    const first = issued.filter(({ owed_from }) => isEnough || owed_from <= day);
    for (const payment of payments) {
      spend(payment, first);
      spend(payment, owing.keys());
    }
  }
  return allocation;
}

/** Posts the releases, and then the allocations, that make the books agree with `allocation`. */
export function postAllocation(books: Books, allocation: Allocation) {
  const held = sharesBy(books, "invoice_id");
  const payments = new Map(books.payments.map((payment) => [payment.id, payment]));
  const moves = [...allocation].flatMap(([invoice, parts]) => {
    const shares = new Map((held.get(invoice.id) ?? []).map((share) => [payments.get(share.payment_id), share]));
    return [...new Set([...shares.keys(), ...parts.keys()])].flatMap((payment) => {
      if (!payment) throw new Error(`A payment of ${invoice.id} was not loaded`);
      const share = shares.get(payment);
      const amount = (parts.get(payment) ?? 0) - (share?.amount ?? 0);
      return amount === 0 ? [] : [{ invoice, payment, share, amount }];
    });
  });
  const releasesFirst = moves.toSorted((a, b) => Math.sign(a.amount) - Math.sign(b.amount));
  let earliestDay: ReturnType<typeof earliestDays> | undefined;
  for (const { invoice, payment, share, amount } of releasesFirst) {
    const ids = { invoice_id: invoice.id, payment_id: payment.id };
    const moved = share ?? { ...ids, amount: 0, released_on: "" };
    if (!share) books.shares.push(moved);
    moved.amount += amount;
    payment.unspent -= amount;
    invoice.paid += amount;
    if (amount < 0) {
      moved.released_on = today(books);
      post(books, { kind: "release", ...ids, amount: -amount });
    } else {
      earliestDay ??= earliestDays(books);
      post(books, { kind: "allocation", ...ids, amount, dated: earliestDay(invoice, payment) });
    }
  }
  for (const [invoice, own] of Map.groupBy(moves, (move) => move.invoice)) {
    const { balance } = invoice;
    rebalance(invoice);
    if (sum(own) > 0) emit(books, "invoice.payment_succeeded", { ...aboutInvoice(invoice), amount: sum(own) });
    else if (invoice.balance > balance) emit(books, "invoice.updated", aboutInvoice(invoice));
  }
}

/** Tells from when money was both free and owed, by the releases so far, so that no day's balance is ever below zero. */
export function earliestDays({ shares, rules }: Books) {
  const releasedOn = new Map<string, string>();
  const lastRelease = (id: string) => releasedOn.get(id) ?? "";
  for (const { invoice_id, payment_id, released_on } of shares.filter(({ released_on }) => released_on)) {
    for (const id of [invoice_id, payment_id]) releasedOn.set(id, latest(released_on, lastRelease(id)));
  }
  return (invoice: InvoiceRow, payment: PaymentRow) => {
    const { kind, created_at, posted_on, received_on } = payment;
    const postedOn = kind === "opening" ? dateAt(created_at, rules.TIME_ZONE) : (posted_on ?? received_on);
    return latest(invoice.issued_on, postedOn, lastRelease(invoice.id), lastRelease(payment.id));
  };
}

import { timestamp } from "../../platform/time.ts";
import type { Position } from "../../sdk/contract/accounts/position.ts";
import { advance } from "../core/advance.ts";
import { sumOf } from "../core/arithmetic.ts";
import { type Books, liveSubscription, openForecast, today } from "../core/books.ts";
import { addDays, byDate, dateAt } from "../core/calendar.ts";
import { chased, finedAt, pastDueAt, suspendsAt, unpaid } from "../core/dunning.ts";
import { printedNumber } from "../core/money/ledger.ts";
import { receive } from "../core/money/payments.ts";
import type { InvoiceRow } from "../store/ledger-schema.ts";

// No rule of billing is stated here. Each answer comes from running the core on a copy of the books.

const INVOICES_LISTED = 20;

const owing = (invoices: InvoiceRow[]) => sumOf(invoices, ({ balance }) => balance);
export const openOf = ({ invoices }: Books) => invoices.filter(({ status }) => status === "open");
const isOf = (books: Books) => (invoice: InvoiceRow) => books.invoices.some(({ id }) => id === invoice.id);

/** The books at `at`, had `paid` come today and nothing since. */
function future(books: Books, at: number, paid = 0): Books {
  const copy = openForecast(books);
  if (paid > 0) receive(copy, { amount: paid, reference: "forecast" });
  advance(copy, at);
  return copy;
}

/** Whether these invoices would block a subscription, be there one running or not. */
const wouldBlock = (books: Books, invoices: InvoiceRow[]) =>
  unpaid({ ...books, invoices }).some((invoice) => suspendsAt(books, invoice) <= books.customer.as_of);

/** The fines that today's invoices will bring, earliest first. */
export function comingFines(books: Books) {
  const finable = unpaid(books).filter(({ fine }) => !fine);
  if (finable.length === 0) return [];
  const later = future(books, Math.max(...finable.map((invoice) => finedAt(books, invoice))));
  return later.invoices
    .flatMap(({ fine_for, total, issued_on, owed_from }) => {
      const invoice = finable.find(({ id }) => id === fine_for);
      return invoice ? [{ invoice, amount: total, on: issued_on, pay_by: addDays(owed_from, -1) }] : [];
    })
    .sort(byDate(({ on }) => on));
}

function nextFine(books: Books): Position["next_fine"] {
  const fines = comingFines(books);
  const [first] = fines;
  if (!first) return null;
  const sameDay = fines.filter(({ on }) => on === first.on);
  const pay_by = sameDay.map(({ pay_by }) => pay_by).sort()[0] ?? first.pay_by;
  return { amount: sumOf(sameDay, ({ amount }) => amount), on: first.on, pay_by };
}

/** The least sum of whole invoices that clears the way at `at`. Money goes to older ones first, blocking or not. */
function remedy(books: Books, then: Books, at: number) {
  const blocking = openOf(books).filter(({ id }) =>
    wouldBlock(
      then,
      then.invoices.filter((invoice) => invoice.id === id),
    ),
  );
  for (const to_pay of new Set([owing(blocking), owing(unpaid(books)), owing(chased(books)), owing(openOf(books))])) {
    const paid = future(books, at, to_pay);
    if (wouldBlock(paid, paid.invoices.filter(isOf(books)))) continue;
    const issued = books.customer.allowed ? [] : paid.invoices.filter((invoice) => !isOf(books)(invoice));
    return { to_pay, then_invoiced: sumOf(issued, ({ total }) => total) };
  }
  throw new Error("Paying all that is owed leaves the account blocked");
}

/** A pause that only an invoice of the future would bring is no news today. */
export function pauseOf(books: Books): Position["pause"] {
  const { allowed, blocks_at, as_of, balance } = books.customer;
  const at = allowed ? blocks_at : as_of;
  if (at === null || (allowed && balance === 0 && !liveSubscription(books)?.cancel_at_period_end)) return null;
  const then = allowed ? future(books, at) : books;
  const on = allowed ? dateAt(at, books.rules.TIME_ZONE) : null;
  const isBlocking = wouldBlock(then, then.invoices.filter(isOf(books)));
  const way = isBlocking ? remedy(books, then, at) : { to_pay: 0, then_invoiced: 0 };
  if (then.customer.status !== "suspended") return { cause: "no_subscription", on, ...way };
  return isBlocking ? { cause: "unpaid", on, ...way } : null;
}

function subscriptionOf(books: Books): Position["subscription"] {
  const subscription = liveSubscription(books);
  if (!subscription) return null;
  const { plan, period_end, rate, cancel_at_period_end } = subscription;
  const last_day = period_end > today(books) ? addDays(period_end, -1) : null;
  return { plan, last_day, trial: !rate, renews: !cancel_at_period_end };
}

/** Whether money that is claimed would settle all that can be late. */
export const isCovered = (books: Books, claimed: number) => claimed >= owing(chased(books));

/** The part of a position that follows from the books alone, which must be up to date. */
export function forecastOf(books: Books) {
  const { as_of, status, allowed, currency, balance, credit } = books.customer;
  return {
    as_of: timestamp(as_of),
    today: today(books),
    status,
    allowed,
    currency: currency ?? books.rules.DEFAULT_CURRENCY,
    owed: balance,
    credit,
    invoices: openOf(books)
      .sort(byDate(({ due_on }) => due_on))
      .slice(0, INVOICES_LISTED)
      .map((invoice) => {
        const { id, kind, balance, due_on } = invoice;
        return { id, printed_number: printedNumber(invoice), kind, balance, due_on };
      }),
    overdue: chased(books).some((invoice) => pastDueAt(books, invoice) <= as_of),
    next_fine: nextFine(books),
    pause: pauseOf(books),
    subscription: subscriptionOf(books),
  };
}

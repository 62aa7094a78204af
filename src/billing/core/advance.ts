import { DAY } from "../../platform/time.ts";
import { sumOf } from "./arithmetic.ts";
import {
  type Account,
  type Books,
  type Command,
  type Context,
  latestSubscription,
  liveSubscription,
  openBooks,
  openForecast,
} from "./books.ts";
import { startOf } from "./calendar.ts";
import { chased, finedAt, pastDueAt, remind, remindersLeft, suspendsAt, unpaid } from "./dunning.ts";
import { endIdleCardWaits } from "./money/card-wait.ts";
import { reconcile } from "./money/fines.ts";
import { blocking } from "./money/ledger.ts";
import { priceUpgrade } from "./periods/changes.ts";
import { noteMonthlyValue } from "./periods/monthly-value.ts";
import { billLateUsage, turnPeriod } from "./periods/periods.ts";
import { trialWarningAt, warnOfTrialEnd } from "./periods/trials.ts";
import { isSame } from "./pricing/items.ts";
import { announceCaps, keepMeters } from "./pricing/metering.ts";
import { endTemporaryAccess, recomputeStatus } from "./status.ts";

/** A forecast is made again at each renewal, so it must span a yearly period and the report's longest look ahead. */
const FORECAST_MS = 740 * DAY;

/** Does all that is due at the books' present moment. Run twice, it does nothing the second time. */
function settle(books: Books) {
  const { customer } = books;
  if (customer.temporary_access && customer.temporary_access.until <= customer.as_of) endTemporaryAccess(books);
  reconcile(books);
  const issued = books.invoices.length;
  turnPeriod(books);
  priceUpgrade(books);
  if (books.invoices.length > issued) reconcile(books);
  endIdleCardWaits(books);
  recomputeStatus(books);
  noteMonthlyValue(books);
}

/** The next moment at which `settle` has work. Infinity where there is none. */
function nextDeadline(books: Books): number {
  const { customer, rules } = books;
  const subscription = liveSubscription(books);
  const deadlines = [
    customer.temporary_access?.until ?? Infinity,
    subscription ? startOf(subscription.period_end, rules.TIME_ZONE) : Infinity,
    ...unpaid(books).flatMap((invoice) => [pastDueAt(books, invoice), suspendsAt(books, invoice)]),
    ...blocking(books).map((invoice) => (invoice.fine ? Infinity : finedAt(books, invoice))),
  ];
  return Math.min(...deadlines.filter((at) => at > customer.as_of));
}

/** Steps through each deadline up to `limit`, in order, and yields its time. */
function* deadlinesUntil(books: Books, limit: number) {
  for (let at = nextDeadline(books); at <= limit; at = nextDeadline(books)) {
    books.customer.as_of = at;
    settle(books);
    yield at;
  }
}

/** Each thing happens as of its own deadline, so one long step comes to the same as many short ones. */
export function advance(books: Books, to: number) {
  // A change of time zone can have moved a deadline to before the account's last commit.
  settle(books);
  Array.from(deadlinesUntil(books, to));
  books.customer.as_of = Math.max(books.customer.as_of, to);
}

/** Runs a copy of the account forward with nothing paid, so that a forecast cannot disagree with the rules. */
function forecast(books: Books) {
  const { status, allowed, as_of, blocks_at } = books.customer;
  const future = openForecast(books);
  const then = future.customer;
  let valid_until: number | null = null;
  for (const at of deadlinesUntil(future, as_of + FORECAST_MS)) {
    const hasOtherItems = !isSame(latestSubscription(future), latestSubscription(books));
    if (then.status !== status || then.allowed !== allowed || hasOtherItems) valid_until ??= at;
    if (valid_until !== null && !then.allowed) break;
  }
  const ahead = then.allowed ? null : then.blocks_at;
  const warns = allowed && then.status === "suspended" && unpaid(books).length > 0;
  return { valid_until, blocks_at: allowed ? ahead : blocks_at, suspends_at: warns ? ahead : null };
}

function wakeAt(books: Books): number | null {
  const reminders = chased(books).flatMap((invoice) => remindersLeft(books, invoice).map(({ at }) => at));
  const at = Math.min(nextDeadline(books), trialWarningAt(books, books.customer.as_of), ...reminders);
  return books.customer.clock === null && at < Infinity ? at : null;
}

/** Nothing but the passing of time. */
export const passTime: Command = { action: "account.advanced", apply() {} };

/** The whole core: the account as it stands after a command at `now`, with its events. The input is left alone. */
export function run<Result>(account: Account, command: Command<Result>, now: number, context: Context) {
  const books = openBooks(account, context);
  const { customer } = books;
  advance(books, customer.clock ?? now);
  if (billLateUsage(books)) reconcile(books);
  const result = command.apply(books);
  settle(books);
  keepMeters(books);
  announceCaps(books);
  // Last, so that a reminder carries the final balance and none goes out for what the command has settled.
  remind(books);
  warnOfTrialEnd(books, account.customer.as_of);
  customer.balance = sumOf(books.invoices, ({ balance }) => balance);
  customer.chased = sumOf(chased(books), ({ balance }) => balance);
  customer.credit = sumOf(books.payments, ({ unspent }) => unspent);
  Object.assign(customer, forecast(books), { due_at: wakeAt(books), version: customer.version + 1 });
  return { books, result };
}

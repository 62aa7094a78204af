import * as fc from "fast-check";
import { expect, test } from "vitest";
import { passTime, run } from "../../src/billing/core/advance.ts";
import { addDays, dateAt } from "../../src/billing/core/calendar.ts";
import { blankAccount, create, endAccess, grantAccess } from "../../src/billing/core/customers.ts";
import { endCardWait } from "../../src/billing/core/money/card-wait.ts";
import { creditInvoice, extend, voidInvoice, writeOff } from "../../src/billing/core/money/corrections.ts";
import { bringOver } from "../../src/billing/core/money/opening.ts";
import { pay, redate, reverse } from "../../src/billing/core/money/payments.ts";
import { refund, reverseRefund } from "../../src/billing/core/money/refunds.ts";
import { reissue } from "../../src/billing/core/money/reissue.ts";
import { approve, reject, submit } from "../../src/billing/core/money/slips.ts";
import { cancel, changePlan, subscribe, undoCancel, undoChange } from "../../src/billing/core/periods/subscriptions.ts";
import { BillingSettings, termsOf } from "../../src/billing/settings.ts";
import { Problem } from "../../src/platform/http/problem.ts";
import { DAY, HOUR } from "../../src/platform/time.ts";
import { BILLING_EVENTS } from "../../src/sdk/contract/accounts/billing-events.ts";

// What holds of the core at any hour and with slips. model.test.ts judges the amounts.

const SEED = 20270101;
const rules = BillingSettings.parse({});
const app = { sandbox: true, fines_enabled: true, fines_switched_at: [], reminders_enabled: true };
const plans = [
  ["free", 0, "month", 0, 0],
  ["small", 333, "month", 12.5, 0],
  ["standard", 50_000, "month", 8, 14],
  ["pro", 90_000, "month", 8, 0],
  ["annual", 500_000, "year", 6, 7],
].map(([code, amount, interval, tax_percent, trial_days]) => ({
  code,
  name: code,
  currency: "MVR",
  amount,
  interval,
  tax_percent,
  trial_days,
  earlier_prices: [],
  ...{ add_on: false, pricing: "per_unit", tiers: [], unit: null, meters: [], tax_included: code === "pro" },
}));
const context = { rules, terms: termsOf(rules), earlierTerms: [], app, plans };

const choice = (n) => ({ plan: plans[n % plans.length].code, quantity: 1 + (n % 3) });
const pick = (rows, n) => rows[n % rows.length]?.id ?? "none";
const dayOf = ({ customer }, days) => addDays(dateAt(customer.as_of, rules.TIME_ZONE), days);
const transfer = (account, n, amount) => ({ amount, reference: "ref", received_on: dayOf(account, -(n % 12)) });

/** Each makes a command from the account as it stands, and two random numbers. */
const COMMANDS = {
  pay: (account, n, amount) => pay(transfer(account, n, amount)),
  payUp: (account, n) => pay(transfer(account, n, account.customer.balance || 1)),
  reverse: ({ payments }, n) => reverse(pick(payments, n), "why"),
  subscribe: (_, n) => subscribe(choice(n)),
  changePlan: ({ customer }, n) => changePlan(customer.subscription_id, choice(n)),
  cancel: ({ customer }, n) => cancel(customer.subscription_id, n % 3 > 0),
  undoCancel: ({ customer }) => undoCancel(customer.subscription_id),
  void: ({ invoices }, n) => voidInvoice(pick(invoices, n), "why"),
  writeOff: ({ invoices }, n) => writeOff(pick(invoices, n), "why"),
  credit: ({ invoices }, n, amount) => creditInvoice(pick(invoices, n), Math.ceil(amount / 4), "why"),
  extend: (account, n) => extend(pick(account.invoices, n), dayOf(account, n % 20), "why"),
  submit: (_account, _n, amount) => submit({ amount, hash: "", content_type: "", size: 1 }),
  approve: (account, n, amount) => approve(pick(account.slips, n), transfer(account, n, amount), "admin"),
  reject: ({ slips }, n) => reject(pick(slips, n), "why", "admin"),
  grantAccess: ({ customer }, n) => grantAccess(customer.as_of + n * HOUR, "why"),
  endAccess: () => endAccess,
  undoChange: ({ customer }) => undoChange(customer.subscription_id),
  reissue: ({ invoices }, n) => reissue(pick(invoices, n), "why"),
  refund: (_, n) => refund({ amount: n, reference: "ref", reason: "why" }),
  reverseRefund: ({ refunds }, n) => reverseRefund(pick(refunds, n), "why"),
};

const step = (apply) => ({ action: "step", apply });

/** What an import, a statement or a card provider does to an account. */
const FROM_OUTSIDE = {
  bringOver: (_, n, amount) => bringOver({ amount: n % 2 ? amount : -amount }),
  redate: (account, n) => step((books) => redate(books, pick(books.payments, n), dayOf(account, -(n % 12)))),
  takeBack: ({ payments }, n) => reverse(pick(payments, n), "why", { evenIfRefunded: true }),
  sendBack: (_, _n, amount) => refund({ amount, reference: "ref", reason: "why" }, { evenIfSpent: true }),
  tryCard: (_, n) => step((books) => endCardWait(books, pick(books.invoices, n))),
};

const upTo = (max) => fc.noBias(fc.integer({ min: 1, max }));
const storiesWith = (names) =>
  fc.record({
    startDay: upTo(800),
    plan: fc.constantFrom(...plans.map(({ code }) => code)),
    paidDays: fc.option(fc.integer({ min: -40, max: 400 }), { freq: 2 }),
    steps: fc.array(
      fc.record({
        hours: fc.oneof(fc.constant(0), upTo(100), upTo(400), upTo(2000)),
        name: fc.constantFrom(...Object.keys(COMMANDS), "pay", "payUp", "payUp", "changePlan", "subscribe", ...names),
        n: upTo(600),
        amount: upTo(160_000),
      }),
      { maxLength: 30, size: "max" },
    ),
  });
const stories = storiesWith([]);

/** Plays a story, waking the account every `strideMs` between its steps, and calls `check` after each commit. */
function play({ startDay, plan, paidDays, steps, chargesCard }, strideMs, check = () => {}) {
  let now = Date.UTC(2027, 0, startDay, 9);
  let account = blankAccount("cus", "app", { external_ref: "owner", name: "Sample" }, now);
  let ids = 0;
  const events = [];
  function commit(command) {
    let next = ids;
    try {
      const { books } = run(account, command, now, {
        ...context,
        chargesCard,
        newId: (prefix) => `${prefix}_${++next}`,
      });
      const before = account;
      [account, ids] = [books, next];
      events.push(...books.events);
      check(account, before, books.events);
    } catch (error) {
      if (!(error instanceof Problem) || command === passTime) throw error;
    }
  }
  commit(create({ plan, paid_through: paidDays === null ? undefined : dayOf(account, paidDays) }));
  for (const { hours, name, n, amount } of steps) {
    for (const end = now + hours * HOUR; now < end; commit(passTime)) now = Math.min(now + strideMs, end);
    commit((COMMANDS[name] ?? FROM_OUTSIDE[name])(account, n, amount));
  }
  return { account, events };
}

const holds = (numRuns, property) => fc.assert(fc.property(stories, property), { seed: SEED, numRuns });
const afterEveryCommit = (check) => holds(100, (story) => void play(story, Infinity, check));

test("the stories reach every event that concerns money or access", async () => {
  const events = (await fc.sample(stories, { seed: SEED, numRuns: 100 })).flatMap(
    (story) => play(story, Infinity).events,
  );
  const missed = Object.keys(BILLING_EVENTS).filter((type) => !events.some((event) => event.type === type));
  expect(missed).toEqual(["customer.updated", "customer.cap_reached"]);
});

test("access changes only with an event, and every event fits the catalogue", () =>
  afterEveryCommit(({ customer }, before, events) => {
    for (const { type, data } of events) expect(BILLING_EVENTS[type].data.parse(data)).toEqual(data);
    if (customer.allowed === before.customer.allowed && customer.status === before.customer.status) return;
    expect(events.some(({ type }) => /^(subscription\.|customer\.access)/.test(type))).toBe(true);
  }));

test("left alone, an account changes exactly at valid_until, and cron is due no later", () =>
  afterEveryCommit((account) => {
    const { valid_until, due_at } = account.customer;
    if (valid_until === null) return;
    const standing = ({ customer: { status, allowed, plan }, subscriptions }) => [
      status,
      allowed,
      plan,
      subscriptions.at(-1)?.quantity,
    ];
    const at = (time) => standing(run(account, passTime, time, { ...context, newId: () => crypto.randomUUID() }).books);
    expect(at(valid_until - 1)).toEqual(standing(account));
    expect(at(valid_until)).not.toEqual(standing(account));
    expect(due_at).toBeLessThanOrEqual(valid_until);
  }));

test("one long clock jump equals many short ones, but for the reminders that it skips", () =>
  holds(30, (story) => {
    const [long, short] = [Infinity, 3 * DAY - HOUR].map((strideMs) => {
      const { account, events } = play(story, strideMs);
      const { subscriptions, invoices, creditNotes, payments } = account;
      return {
        subscriptions,
        invoices,
        creditNotes,
        payments,
        customer: { ...account.customer, version: 0 },
        events: events.filter(({ type }) => !["invoice.reminder", "subscription.trial_will_end"].includes(type)),
      };
    });
    expect(long).toEqual(short);
  }));

test("whatever comes from outside, the movements add up to the balance and the credit, and no waiting invoice is fined", () => {
  const names = [...Object.keys(FROM_OUTSIDE), ...Object.keys(FROM_OUTSIDE)];
  const change = {
    owed: [
      /^(invoice|write_back|release|excess_refund|opening_debt)$/,
      /^(credit_note|void|write_off|allocation|opening_debt_cancelled)$/,
    ],
    credit: [
      /^(payment|release|refund_reversal|excess_refund|opening_credit)$/,
      /^(reversal|allocation|refund|payment_moved|opening_credit_reversal)$/,
    ],
  };
  const total = (movements, [up, down]) =>
    movements.reduce((sum, { kind, amount }) => sum + amount * (up.test(kind) - down.test(kind)), 0);
  const property = fc.property(storiesWith(names), fc.boolean(), (story, chargesCard) => {
    const posted = [];
    play({ ...story, chargesCard }, Infinity, ({ customer, invoices, payments, movements }) => {
      posted.push(...movements);
      expect([total(posted, change.owed), total(posted, change.credit)]).toEqual([customer.balance, customer.credit]);
      expect(payments.filter(({ unspent }) => unspent < 0)).toEqual([]);
      expect(invoices.filter(({ card_since, fine }) => card_since && fine)).toEqual([]);
    });
  });
  fc.assert(property, { seed: SEED, numRuns: 100 });
});

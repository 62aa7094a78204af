import { expect, test } from "vitest";
import { admin, cron, newApp, ok } from "../harness/api.ts";
import { advanceTo } from "../harness/clock.ts";
import { settled } from "../harness/deferred.ts";
import { configure } from "../harness/env.ts";
import { randomStream } from "../harness/random.ts";
import { charged, dateOf, dayOf, isCancelled, Model } from "./model.ts";
import { total } from "./model-prices.ts";
import { all, correct, createAddOn, createPlan, enrol, instant, pluck, transfer } from "./shop.ts";

// Random stories go through the API and the real store, and through model.ts. For more: VITE_STORIES=500 npm test -- model

const STORIES = Number(import.meta.env.VITE_STORIES ?? 24);
const FIRST_STORY = Number(import.meta.env.VITE_FIRST_STORY ?? 1);
const STEPS = 50;
const TIERS = [
  { up_to: 2, unit_amount: 30_000 },
  { up_to: null, unit_amount: 17_000 },
];
const metersAt = (price) => [
  { code: "calls", aggregation: "sum", included: 100 * price, unit_amount: 10.25 / price },
  { code: "users", aggregation: "peak", included: 50, unit_amount: 7 * price },
];
const PLANS = [
  { code: "free", amount: 0, tax: 0, pricing: "flat" },
  { code: "small", amount: 20_000, tax: 12.5, included: true, meters: metersAt(1) },
  { code: "standard", amount: 50_000, tax: 8, trial: 14, unit: "seats", meters: metersAt(2) },
  { code: "pro", amount: 30_000, tax: 8, unit: "seats", pricing: "graduated", tiers: TIERS, meters: metersAt(4) },
  { code: "quarterly", amount: 100_000, months: 3, tax: 8, pricing: "volume", tiers: TIERS },
  { code: "annual", amount: 500_000, months: 12, tax: 6, pricing: "flat", meters: metersAt(5) },
].map((plan) => ({
  months: 1,
  trial: 0,
  included: false,
  unit: null,
  pricing: "per_unit",
  tiers: [],
  meters: [],
  ...plan,
}));
const COUPONS = [
  { code: "once", percent_off: 100, periods: 1 },
  { code: "twice", amount_off: 7000, currency: "MVR", periods: 2 },
  { code: "ever", percent_off: 15 },
];
const EXTRA = 3000;
const SETTINGS = { TERMS_DAYS: 7, FINE_AFTER_DAYS: 3, FINE_PERCENT: 5, SUSPEND_AFTER_DAYS: 7, SHORTFALL_PERCENT: 2 };
const CODES = pluck(PLANS, "code");

const succeeds = async (answering) => {
  const { status, text } = await answering;
  expect(status, text).toBeLessThan(500);
  return status < 300;
};
/** The model works in floating point, and rounds once where an invoice rounds each line. */
const isClose = (a, b) => Math.abs(a - b) <= 3;
const reason = { reason: "Agreed" };
const subscriptionPath = async ({ owner }) => `/v1/subscriptions/${(await owner.read()).subscription.id}`;
const pickBill = ({ random, model }, test) => random.pick(model.bills.filter(test).slice(-4));
const sometimes = (random, chance, value) => (random.chance(chance) ? value : undefined);
const asAsked = ({ plan, seats, extras }) => ({
  plan,
  quantity: seats,
  add_ons: extras === undefined ? undefined : [{ code: "extra", quantity: extras }],
});
const asShown = (items) => items && { ...asAsked(items), ...(items.extras === 0 && { add_ons: [] }) };
const isLive = (bill) => !isCancelled(bill) && !bill.isRecharge;

/** These change the world and leave the account alone, so that it falls behind as it does without cron. */
const UNSEEN = {
  async wait({ random, model }) {
    for (let days = random.pick([1, 2, 3, 5, 8, 13, 21, 34, 70]); days > 0; days--) model.nextDay();
    await advanceTo(instant(dateOf(model.today)));
  },
  async reprice({ random, model }) {
    const plan = model.world.plans[random.pick(CODES.slice(1))];
    plan.amount += random.between(-3000, 9000);
    model.world.extra += random.between(0, 500);
    await ok(admin.patch(`/v1/plans/${plan.code}`, { amount: plan.amount }));
    await ok(admin.patch("/v1/add-ons/extra", { amount: model.world.extra }));
  },
  async changeSetting({ random, model, bystander }) {
    const name = random.pick(Object.keys(SETTINGS));
    model.world.settings[name] = random.between(name.endsWith("AFTER_DAYS") ? 1 : 0, 12);
    await settled();
    await configure("billing", { [name]: model.world.settings[name] });
    await bystander.pay(1);
  },
  async switchFines({ model, app }) {
    model.world.fines = !model.world.fines;
    await ok(admin.patch(`/v1/apps/${app.id}`, { fines_enabled: model.world.fines }));
  },
};

const COMMANDS = {
  cron: () => cron("billing"),
  async pay(story) {
    const { random, model, owner } = story;
    const owed = model.balance;
    const open = pickBill(story, (bill) => bill.balance > 0);
    const amount = random.pick([owed, owed, open?.balance, open?.balance - 300, random.between(1, 120_000)]);
    const day = model.today - random.pick([0, 0, 1, 4, 9, 25]);
    const names = random.chance(0.3) ? open : undefined;
    if (!(amount > 0)) return;
    const { id } = await owner.pay(amount, { received_on: dateOf(day), invoice_id: names?.id });
    model.transfers.push({ id, day, amount, names, refunded: 0 });
  },
  async reverse({ random, model }) {
    const payment = random.pick(model.transfers.filter(({ reversed }) => !reversed));
    if (!payment || !(await succeeds(admin.post(`/v1/payments/${payment.id}/reverse`, reason)))) return;
    model.reverse(payment);
  },
  async refund({ random, model, owner }) {
    const amount = random.between(1, model.credit + 100);
    const refund = admin.post("/v1/refunds", { customer_id: owner.id, ...transfer(amount), ...reason });
    expect(await succeeds(refund)).toBe(amount <= model.credit);
    if (amount <= model.credit) model.drawRefund(amount, ({ left }) => left);
  },
  async void(story) {
    const bill = pickBill(story, isLive);
    if (bill && (await ok(correct(bill, "void")))) Object.assign(bill, { void: true, writtenOff: 0 });
  },
  async credit(story) {
    const bill = pickBill(story, (bill) => isLive(bill) && charged(bill) > 0 && (bill.balance > 0 || !bill.writtenOff));
    const amount = bill && story.random.pick([charged(bill), story.random.between(1, charged(bill))]);
    if (bill && (await ok(correct(bill, "credit-notes", { amount })))) bill.credited += amount;
  },
  async writeOff(story) {
    const bill = pickBill(story, (bill) => isLive(bill) && bill.balance > 0);
    if (!bill) return;
    await ok(correct(bill, "write-off"));
    bill.writtenOff += bill.balance;
    bill.letOff += bill.fineBalance;
    bill.fine -= bill.fineBalance;
  },
  async waive(story) {
    const bill = pickBill(story, (bill) => bill.fine > 0);
    const fines = story.invoices.filter(
      ({ fine_for, status }) => bill && fine_for === bill.id && !/void|credited/.test(status),
    );
    for (const fine of fines) await ok(correct(fine, "void"));
    if (bill) Object.assign(bill, { letOff: bill.letOff + bill.fine, fine: 0 });
  },
  async extend(story) {
    const bill = pickBill(story, (bill) => bill.balance > 0);
    if (!bill) return;
    const due = Math.max(bill.due, story.model.today) + story.random.between(1, 20);
    await ok(correct(bill, "extend", { due_on: dateOf(due) }));
    if (!bill.wasLate) bill.fineDay += due - bill.due;
    bill.due = due;
  },
  async reissue(story) {
    const bill = pickBill(story, (bill) => (isLive(bill) || bill.void) && !bill.isRecharge);
    if (bill && (await succeeds(correct(bill, "reissue"))))
      story.model.reissue(bill, story.invoices.find(({ id }) => id === bill.id).lines);
    else expect(!bill || bill.void || bill.writtenOff > 0).toBe(true);
  },
  async changePlan(story) {
    const { random } = story;
    const [plan, seats, extras] = [random.pick(CODES), random.between(1, 4), random.between(0, 2)];
    const change = random.pick([{ plan }, { plan }, { seats }, { extras }, { seats, extras }, { plan, seats }]);
    if (!story.model.subscription.live) return COMMANDS.subscribe(story);
    await ok(story.app.post(`${await subscriptionPath(story)}/change-plan`, asAsked(change)));
    story.model.changePlan(change);
  },
  async undo(story) {
    const { live, undo, next } = story.model.subscription;
    expect(await succeeds(story.app.post(`${await subscriptionPath(story)}/undo-change`))).toBe(
      live && !!(undo || next),
    );
    if (live) story.model.undo();
  },
  async cancel(story) {
    const { subscription } = story.model;
    const at_period_end = story.random.chance(0.3);
    if (!subscription.live) return COMMANDS.subscribe(story);
    await ok(story.app.post(`${await subscriptionPath(story)}/cancel`, { at_period_end }));
    if (at_period_end) subscription.ends = true;
    else story.model.end();
  },
  async subscribe({ random, model, app, owner }) {
    if (model.subscription?.live) return;
    const plan = random.pick([...CODES, model.subscription?.items.plan ?? "standard"]);
    const prepaidDays = random.chance(0.2) ? random.between(-20, 200) : undefined;
    const paid_through = prepaidDays === undefined ? undefined : dateOf(model.today + prepaidDays - 1);
    const items = { plan, seats: random.pick([1, 1, 3]), extras: random.pick([0, 0, 1]) };
    const trialDays = paid_through ? undefined : sometimes(random, 0.15, random.between(0, 40));
    const [anchor, coupon] = [
      sometimes(random, 0.2, random.between(1, 31)),
      sometimes(random, 0.3, random.pick(COUPONS)),
    ];
    const asked = { ...asAsked(items), paid_through, trial_days: trialDays, anchor_day: anchor, coupon: coupon?.code };
    await ok(app.post(`${owner.path}/subscriptions`, asked));
    model.subscribe(items, { prepaidDays, trialDays, anchor, coupon });
  },
  async coupon(story) {
    const coupon = sometimes(story.random, 0.8, story.random.pick(COUPONS));
    if (!story.model.subscription.live) return;
    await ok(story.app.post(`${await subscriptionPath(story)}/coupon`, { coupon: coupon?.code ?? null }));
    story.model.redeem(coupon);
  },
  async moveTrialEnd(story) {
    const { live, price } = story.model.subscription;
    const end = story.model.today + story.random.pick([0, 9, 30]);
    const moving = story.app.post(`${await subscriptionPath(story)}/trial`, { trial_end: dateOf(end) });
    expect(await succeeds(moving)).toBe(live && !price);
    if (live && !price) story.model.moveTrialEnd(end);
  },
  async changeTerms({ random, model, app, owner }) {
    model.customer = { terms_days: random.pick([null, 0, 30]), tax_exempt: random.chance(0.4) };
    await ok(app.patch(owner.path, model.customer));
  },
  async use({ random, model, app, owner }) {
    const [meter, quantity] = [random.pick(["calls", "calls", "users"]), random.between(0, 900)];
    const { live, endedOn } = model.subscription;
    const day = (live ? model.today : endedOn) - random.pick([0, 0, 3, 40]);
    const record = { id: crypto.randomUUID(), meter, quantity, at: instant(dateOf(day)) };
    const isTaken = await succeeds(app.post(`${owner.path}/usage`, record));
    expect(isTaken).toBe(model.meters.accepts(day, meter));
    if (isTaken) model.meters.records.push({ day, meter, quantity });
    if (live) return;
    // Any change to the account bills it, as cron would at the day's end.
    await ok(app.patch(owner.path, {}));
    model.billArrears([]);
  },
  async charge({ random, model, app, owner }) {
    const line = { amount: random.between(100, 40_000), tax: random.pick([0, 8, 20]), included: random.chance(0.3) };
    const asked = { description: "Work", unit_amount: line.amount, tax_percent: line.tax, tax_included: line.included };
    const way = random.pick(["waits", "blocks", "gentle"]);
    if (way === "waits") await ok(app.post(`${owner.path}/charges`, asked));
    else await ok(app.post(`${owner.path}/invoices`, { lines: [asked], blocks: way === "blocks" }));
    if (way === "waits") model.waiting.push({ ...line, isCharge: true });
    else if (way === "blocks") model.issue({ total: model.toPay([line]), owner: null });
    else model.gentleBills.push({ total: model.toPay([line]), from: model.owedFrom });
  },
  async preview({ model, app, owner }) {
    const { total } = (await app.get(`${owner.path}/next-invoice`)).body;
    const expected = model.subscription.live ? model.nextTotal : undefined;
    expect(isClose(total, expected) ? expected : total).toBe(expected);
  },
  async grantAccess({ random, model, owner }) {
    model.accessUntil = model.today + random.between(1, 100);
    const until = `${dateOf(model.accessUntil)}T00:00:00+05:00`;
    await ok(admin.post(`/v1/accounts/${owner.id}/grant-access`, { until, ...reason }));
  },
};

const MENU = [
  ...Object.keys({ ...UNSEEN, ...COMMANDS }),
  ...Array(6).fill("wait"),
  ...Array(4).fill("pay"),
  ...["changePlan", "changePlan", "changePlan", "subscribe"],
  ...Array(4).fill("use"),
];

const isRecharge = ({ recharge_for }) => recharge_for !== null;
const latestIssue = (bill) => (bill.replacedBy ? latestIssue(bill.replacedBy) : bill);

/** An earlier upgrade's invoice is net of its own unused time, and one that started the period has that to give too. */
const carriedBy = (bills, period) =>
  total(bills, (bill) => (bill.restsOn && bill.restsOn.period !== period ? bill.unused : 0));

/** The model takes recharges as they come, and judges them by rule 2 alone. */
function adoptRecharges({ model }, invoices) {
  for (const invoice of invoices.filter(isRecharge)) {
    // One that has only just been issued again has no id yet.
    const upgrade = model.bills.find(({ id }) => id === invoice.recharge_for) ?? model.bills.find(({ id }) => !id);
    const { bills, period, left } = upgrade.restsOn;
    // It stands in for a voided invoice's whole part, though that was net of an earlier period's unused time.
    const voided = bills.map(latestIssue).filter(isCancelled);
    const net = invoice.net / left;
    const part = Math.max(
      net,
      Math.min(
        net + carriedBy(voided, period) / left,
        total(voided, (bill) => bill.part),
      ),
    );
    const days = { start: dayOf(invoice.period_start), end: dayOf(invoice.period_end), period };
    const fields = { ...days, id: invoice.id, total: invoice.total, part, isRecharge: true };
    const bill = model.bills.find(({ id }) => id === invoice.id) ?? model.issue(fields);
    Object.assign(bill, { credited: invoice.credited, void: invoice.status === "void" });
  }
}

function holdsRule2({ model }) {
  for (const upgrade of model.bills.filter(
    (bill) => bill.restsOn && !isCancelled(bill) && bill.writtenOff < bill.total - bill.credited,
  )) {
    const { bills, prepaid, left, period } = upgrade.restsOn;
    const recharges = model.bills.filter((bill) => bill.isRecharge && bill.period === period);
    const sources = [...new Set([...bills.map(latestIssue), ...recharges])];
    const carried = carriedBy(sources, period);
    expect(upgrade.unused).toBeLessThanOrEqual(total(sources, charged) + prepaid * left + carried + 2);
  }
}

function holdsRule5({ frozen }, invoices) {
  for (const invoice of invoices) {
    const { id, number, lines, total, issued_on, period_start, period_end, seller, buyer } = invoice;
    const notes = [...invoice.credit_notes, invoice.voided_by].filter(Boolean);
    for (const document of [
      { id, number, lines, total, issued_on, period_start, period_end, seller, buyer },
      ...notes,
    ]) {
      if (!frozen.has(document.id)) frozen.set(document.id, document);
      expect(document).toEqual(frozen.get(document.id));
    }
  }
}

async function compare(story) {
  const { model, owner } = story;
  const customer = await owner.read();
  const invoices = await owner.invoices();
  story.invoices = invoices;
  adoptRecharges(story, invoices);
  model.settle();
  const billed = invoices.filter((invoice) => invoice.blocks && !isRecharge(invoice));
  for (const [i, bill] of model.bills.filter(({ isRecharge }) => !isRecharge).entries()) {
    bill.id = billed[i]?.id;
    if (isClose(bill.total, billed[i]?.total)) bill.total = billed[i].total;
  }
  model.spend();
  const finesOf = ({ id }) => invoices.filter(({ fine_for }) => fine_for === id);
  const seen = invoices
    .filter(({ blocks }) => blocks)
    .map((invoice) => ({
      id: invoice.id,
      days: [invoice.period_start, invoice.period_end, invoice.issued_on, invoice.due_on],
      amounts: [invoice.total, invoice.balance, total(finesOf(invoice), ({ paid, balance }) => paid + balance)],
    }));
  const expected = model.bills.map(({ id, start, end, issued, due, total, balance, fine }) => ({
    id,
    days: [start, end, issued, due].map((day) => (day ? dateOf(day) : null)),
    amounts: [total, balance, fine],
  }));
  const byId = (rows) => Object.fromEntries(rows.map(({ id, ...row }) => [id, row]));
  expect(byId(seen)).toEqual(byId(expected));
  const { items, next, end, live } = model.subscription;
  const subscription = { ...asShown(items), next: asShown(next), period_end: dateOf(end) };
  expect(customer).toMatchObject({
    allowed: model.canWrite,
    balance: model.balance,
    credit: model.credit,
    subscription,
  });
  for (const [meter, { used }] of Object.entries(live ? (await owner.entitlement()).usage : {})) {
    expect(used).toBe(model.meters.usedSoFar(meter));
  }
  holdsRule2(story);
  holdsRule5(story, invoices);
}

/** The movements, added up in the order of their days, never take an invoice or a payment below zero. */
async function checkMovements({ owner, app, model, invoices }) {
  const movements = await all(admin, `/v1/accounts/${owner.id}/movements`);
  const signs = { invoice: 1, write_back: 1, release: 1, payment: 1 };
  const sumUpTo = (day, key, id) =>
    total(
      movements.filter((row) => row[key] === id && row.dated <= day),
      ({ kind, amount }) => amount * (signs[kind] ?? -1),
    );
  for (const { dated, invoice_id, payment_id } of movements) {
    if (invoice_id) expect(sumUpTo(dated, "invoice_id", invoice_id)).toBeGreaterThanOrEqual(0);
    if (payment_id) expect(sumUpTo(dated, "payment_id", payment_id)).toBeGreaterThanOrEqual(0);
  }
  expect(invoices.map(({ id }) => sumUpTo("9999", "invoice_id", id))).toEqual(pluck(invoices, "balance"));
  const balance = total(invoices, (invoice) => invoice.balance);
  expect(await ok(app.get(`${owner.path}/balance`))).toMatchObject({ balance, credit: model.credit });
}

test.for(Array.from({ length: STORIES }, (_, i) => FIRST_STORY + i))("story %i keeps the five rules", async (seed) => {
  const random = randomStream(`story ${seed}`);
  const today = dayOf("2030-01-01") + random.between(0, 1460);
  await advanceTo(instant(dateOf(today)));
  for (const { months, tax, trial, included, ...plan } of PLANS) {
    const interval = { 1: "month", 3: "quarter", 12: "year" }[months];
    await createPlan({ ...plan, interval, tax_percent: tax, trial_days: trial, tax_included: included });
  }
  await createAddOn({ code: "extra", amount: EXTRA });
  for (const coupon of COUPONS) await ok(admin.post("/v1/coupons", coupon));
  const plans = Object.fromEntries(PLANS.map((plan) => [plan.code, { ...plan }]));
  const model = new Model(today, { plans, extra: EXTRA, settings: { ...SETTINGS }, fines: true });
  const app = await newApp();
  const [owner, bystander] = [
    await enrol(app, { plan: undefined }),
    await enrol(app, { plan: undefined, external_ref: "b" }),
  ];
  const story = { random, model, app, owner, bystander, frozen: new Map() };
  const steps = ["subscribe", ...Array.from({ length: STEPS }, () => random.pick(MENU)), "cron"];
  const told = [];
  let isBehind = false;
  try {
    for (const name of steps) {
      told.push(`${dateOf(model.today)} ${name}`);
      if (isBehind && name in COMMANDS) await compare(story);
      await (UNSEEN[name] ?? COMMANDS[name])(story);
      isBehind = name in UNSEEN;
      if (!isBehind) await compare(story);
    }
    await checkMovements(story);
  } catch (error) {
    const lines = story.invoices?.slice(-3).map(({ lines }) => pluck(lines, "description", "amount").join("; "));
    error.message += `\nAfter: ${told.slice(-12).join(", ")}\nLast invoices:\n${lines?.join("\n")}`;
    throw error;
  }
});

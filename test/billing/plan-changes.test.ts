import { expect, test } from "vitest";
import { admin, ok, refusal } from "../harness/api.ts";
import { correct, createPlan, enrol, openShop, pluck } from "./shop.ts";

/** 60,000 a month from April 1, with no tax. `double` is 120,000 a month, and `annual` 600,000 a year. */
async function april(fields = {}) {
  const app = await openShop({ on: "2027-04-01", plan: { amount: 60_000, tax_percent: 0 } });
  await createPlan({ code: "double", amount: 120_000, tax_percent: 0 });
  await createPlan({ code: "annual", amount: 600_000, tax_percent: 0, interval: "year" });
  const owner = await enrol(app, fields);
  const change = (plan) => ok(app.post(`${owner.subscription}/change-plan`, { plan }));
  const undo = () => app.post(`${owner.subscription}/undo-change`);
  return { app, owner, change, undo, invoice: (await owner.invoices())[0] };
}

test.each(
  [
    ["void", 0, "2027-04-01", 120_000],
    ["void", 0, "2027-04-06", 100_000],
    ["credit-notes", 60_000, "2027-04-01", 60_000],
    ["credit-notes", 60_000, "2027-04-21", -20_000],
    ["write-off", 0, "2027-04-06", 100_000],
  ].flatMap((row) => ["before", "after"].map((order) => [row[0], order, ...row.slice(1)])),
)(
  "a %s %s an upgrade gives nothing back twice: %i paid, changed on %s, %i owed",
  async (action, order, paid, day, owed) => {
    const { owner, change, invoice } = await april();
    if (paid) await owner.pay(paid);
    await owner.clock(`${day}T12:00:00Z`);
    const steps = [() => ok(correct(invoice, action, paid ? { amount: paid } : {})), () => change("double")];
    for (const step of order === "before" ? steps : steps.reverse()) await step();
    const { balance, credit } = await owner.read();
    expect(balance - credit).toBe(owed);
  },
);

test("written off, and changed on April 21, 40,000 is owed", async () => {
  const { owner, change, invoice } = await april();
  await ok(correct(invoice, "write-off"));
  await owner.clock("2027-04-21");
  await change("double");
  expect((await owner.read()).balance).toBe(40_000);
});

test.each([
  ["second", "april", "first"],
  ["second", "first", "april"],
  ["april", "second", "first"],
  ["april", "first", "second"],
])("with April and its first upgrade voided, only the second's ten days are owed: %s, %s, %s", async (...order) => {
  const { owner, change, invoice } = await april({ terms_days: 60 });
  await createPlan({ code: "triple", amount: 180_000, tax_percent: 0 });
  await owner.clock("2027-04-11");
  await change("double");
  const [, first] = await owner.invoices();
  await owner.clock("2027-04-21");
  const steps = {
    april: () => ok(correct(invoice, "void")),
    first: () => ok(correct(first, "void")),
    second: () => change("triple"),
  };
  for (const name of order) await steps[name]();
  expect((await owner.read()).balance).toBe(60_000);
  // Issued again, April pays for the first twenty days, unless the second upgrade never gave any of it back.
  if (order.at(-1) === "second") return;
  await ok(correct(invoice, "reissue"));
  expect((await owner.read()).balance).toBe(100_000);
});

test.each([
  [0, 1],
  [1, 0],
])("writing off April and its upgrade leaves nothing owed: invoice %i, then %i", async (...order) => {
  const { owner, change } = await april();
  await owner.clock("2027-04-06");
  await change("double");
  const invoices = await owner.invoices();
  for (const i of order) await ok(correct(invoices[i], "write-off"));
  expect((await owner.read()).balance).toBe(0);
});

test("an upgrade that is issued again without tax charges none for the time that it gave back twice", async () => {
  const app = await openShop({ on: "2027-04-01", plan: { amount: 3000, tax_percent: 20 } });
  await createPlan({ code: "double", amount: 6000, tax_percent: 20 });
  const owner = await enrol(app, { terms_days: 60 });
  await owner.clock("2027-04-21");
  await ok(app.post(`${owner.subscription}/change-plan`, { plan: "double" }));
  await ok(app.patch(owner.path, { tax_exempt: true }));
  const [first, upgrade] = await owner.invoices();
  await ok(correct(first, "void"));
  await ok(correct(upgrade, "reissue"));
  expect((await owner.read()).balance).toBe(2000);
});

test("what a void made due again goes when the invoice is issued again, or the upgrade is undone", async () => {
  const { owner, change, undo, invoice } = await april();
  await change("double");
  await ok(correct(invoice, "void"));
  const again = await ok(correct(invoice, "reissue"));
  expect((await owner.read()).balance).toBe(120_000);
  await ok(correct(again, "void"));
  await ok(undo());
  expect((await owner.read()).balance).toBe(0);
});

test.each([
  ["2027-02-01", "2027-07-31"],
  ["2027-07-01", "2027-12-31"],
  ["2027-08-31", "2028-02-28"],
])("six prepaid months from %s go from 20,000 to 50,000 for 180,000", async (on, paid_through) => {
  const app = await openShop({ on, plan: { amount: 20_000, tax_percent: 0 } });
  await createPlan({ code: "large", amount: 50_000, tax_percent: 0 });
  const owner = await enrol(app, { paid_through });
  await ok(app.post(`${owner.subscription}/change-plan`, { plan: "large" }));
  expect((await owner.read()).balance).toBe(180_000);
});

test("a preview changes nothing, and the change then does what it said", async () => {
  const { app, owner, change } = await april();
  await owner.pay(70_000);
  await owner.clock("2027-04-21");
  const effect = await ok(app.post(`${owner.subscription}/preview-change`, { plan: "annual" }));
  expect(effect).toMatchObject({
    issued: [{ total: 580_000 }],
    before: { credit: 10_000 },
    after: { balance: 570_000 },
  });
  expect(await owner.invoices()).toHaveLength(1);
  expect(await change("annual")).toMatchObject(effect.subscription);
  expect((await owner.invoices())[1]).toMatchObject(effect.issued[0]);
});

test.each([
  ["undone", ({ undo }) => ok(undo())],
  [
    "undone after an attempt to change back",
    async ({ undo, change }) => (await change("standard")) && (await ok(undo())) && ok(undo()),
  ],
  [
    "voided and changed back",
    async ({ owner, change }) => (await ok(correct((await owner.invoices())[1], "void"))) && change("standard"),
  ],
])("a mistaken upgrade to a year that is %s brings the month back, which renews", async (_, mend) => {
  const shop = await april();
  const { owner, change, undo } = shop;
  await owner.pay(60_000);
  await owner.clock("2027-04-10");
  expect(await change("annual")).toMatchObject({ previous_plan: "standard" });
  expect(await mend(shop)).toMatchObject({
    plan: "standard",
    next_plan: null,
    period_start: "2027-04-01",
    period_end: "2027-05-01",
  });
  expect(await refusal(undo())).toBe("409 nothing_to_undo");
  await owner.clock("2027-05-01");
  const invoices = await owner.invoices();
  expect(pluck(invoices, "status", "balance")).toEqual([
    ["paid", 0],
    ["void", 0],
    ["open", 60_000],
  ]);
  expect(await refusal(correct(invoices[1], "reissue"))).toBe("409 cannot_reissue");
});

test.each([
  ["could write", 580_000, ["2027-05-01", "2027-06-01"]],
  ["was blocked", 0, ["2027-06-10"]],
])("a year undone after two months, in which the customer %s, bills what it should", async (_, paid, starts) => {
  const { owner, change, undo } = await april();
  await owner.pay(60_000 + paid);
  await owner.clock("2027-04-10");
  await change("annual");
  await owner.clock("2027-06-10");
  await ok(undo());
  const live = (await owner.invoices()).filter(({ status }) => status !== "void");
  expect(pluck(live, "period_start")).toEqual(["2027-04-01", ...starts]);
});

test("an upgrade during a suspension is billed from the day that it ends", async () => {
  const { owner, change } = await april();
  await owner.clock("2027-04-16");
  await change("double");
  await owner.clock("2027-04-21");
  expect(await owner.pay(63_000).then(owner.read)).toMatchObject({ allowed: true, balance: 20_000 });
});

test("an undo brings back the downgrade that the change had called off", async () => {
  const { change, undo } = await april();
  await createPlan({ code: "small", amount: 100 });
  await change("small");
  await change("double");
  expect(await ok(undo())).toMatchObject({ plan: "standard", next_plan: "small" });
  expect(await ok(undo())).toMatchObject({ plan: "standard", next_plan: null });
});

test.each([
  ["double", "void"],
  ["annual", "void"],
  ["annual", "write-off"],
])("with April paid, a change to %s and its %s leave April paid for a customer who returns", async (plan, action) => {
  const { app, owner, change } = await april();
  await owner.pay(60_000);
  await owner.clock("2027-04-16");
  await change(plan);
  await ok(app.post(`${owner.subscription}/cancel`, { at_period_end: false }));
  await ok(correct((await owner.invoices())[1], action));
  expect(await ok(app.post(`${owner.path}/subscriptions`, { plan: "standard" }))).toMatchObject({
    period_end: "2027-05-01",
  });
  expect((await owner.read()).balance).toBe(0);
});

test.each(["annual", "double"])(
  "a wrong subscription to %s, once voided, gives way to a cheaper plan at once",
  async (plan) => {
    const { owner, change, invoice } = await april({ plan });
    await ok(correct(invoice, "void"));
    expect(await change("standard")).toMatchObject({ plan: "standard", next_plan: null, period_end: "2027-05-01" });
    expect((await owner.read()).balance).toBe(60_000);
  },
);

test("after a voided change to a year, another change starts from the month that is paid", async () => {
  const { owner, change } = await april();
  await owner.pay(60_000);
  await owner.clock("2027-04-16");
  await change("annual");
  await ok(correct((await owner.invoices())[1], "void"));
  expect(await change("double")).toMatchObject({ plan: "double", period_end: "2027-05-01" });
  expect((await owner.read()).balance).toBe(30_000);
});

test("two upgrades are undone one after the other", async () => {
  const { owner, change, undo } = await april();
  await change("double");
  await change("annual");
  expect([(await ok(undo())).plan, (await ok(undo())).plan]).toEqual(["double", "standard"]);
  expect((await owner.read()).balance).toBe(60_000);
});

test("with a downgrade waiting, an undo calls off only that", async () => {
  const { owner, change, undo } = await april();
  await change("annual");
  expect(await change("standard")).toMatchObject({ next_plan: "standard", previous_plan: null });
  expect(await ok(undo())).toMatchObject({ plan: "annual", next_plan: null, previous_plan: "standard" });
  expect((await owner.read()).balance).toBe(600_000);
});

test("a customer who returns on a dearer plan pays only the difference for the days that a credit note left", async () => {
  const { app, owner, invoice } = await april();
  await owner.clock("2027-04-05");
  await ok(app.post(`${owner.subscription}/cancel`, { at_period_end: false }));
  await ok(correct(invoice, "credit-notes", { amount: 40_000 }));
  expect((await ok(app.post(`${owner.path}/subscriptions`, { plan: "double" }))).period_end).toBe("2027-04-11");
  // Six days of the month that ends on April 11.
  expect((await owner.invoices())[1].total).toBe(11_613);
});

test.each([
  ["before", "2027-04-25", "annual"],
  ["after", "2027-05-10", "double"],
])("a change %s a payment that is reversed the same day waits for the real payment", async (order, day, plan) => {
  const { owner, change } = await april();
  await owner.clock(day);
  if (order === "before") await change(plan);
  const { id } = await owner.pay(63_000);
  if (order === "after") await change(plan);
  await ok(admin.post(`/v1/payments/${id}/reverse`, { reason: "Wrong customer" }));
  expect((await owner.clock("2027-05-28")).balance).toBe(63_000);
  await owner.pay(63_000);
  expect(await owner.read()).toMatchObject({ allowed: true, subscription: { plan, period_start: "2027-05-28" } });
});

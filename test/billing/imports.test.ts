import { expect, test } from "vitest";
import { admin, ok, refusal } from "../harness/api.ts";
import { randomStream } from "../harness/random.ts";
import { journalTotals } from "../reports/read.ts";
import { createAddOn, createPlan, enrol, openShop, pluck } from "./shop.ts";

const meters = [{ code: "calls", included: 100, unit_amount: 2 }];
/** On January 1, with an untaxed plan of 1,000 a seat. */
const seatShop = () => openShop({ plan: { amount: 1000, tax_percent: 0, pricing: "per_unit", unit: "seats", meters } });
const send = ({ id }, body, action = "correct-import") => admin.post(`/v1/accounts/${id}/${action}`, body);
const standing = async (owner) => (await owner.invoices()).filter(({ status }) => status !== "void");

test("corrected on the day, an account comes to what the right import would have, then and a period on", async () => {
  const app = await seatShop();
  await createPlan({ code: "yearly", amount: 9000, interval: "year" });
  await ok(admin.post("/v1/coupons", { code: "ONE", percent_off: 50, periods: 1 }));
  const random = randomStream("imports");
  const anyRow = () => ({
    plan: random.pick(["standard", "yearly"]),
    quantity: random.pick([1, 3]),
    coupon: random.pick([null, "ONE"]),
    anchor_day: random.pick([null, null, 15, 31]),
    time: random.pick(["2026-12-01", "2026-12-31", "2027-01-09", "2027-02-27", "trial"]),
    amount: random.pick([0, 700, -700, -20_000]),
  });
  async function bring(external_ref, { time, amount, coupon, anchor_day, ...items }) {
    const days = time === "trial" ? { trial_days: 9 } : { paid_through: time };
    const given = { coupon: coupon ?? undefined, anchor_day: anchor_day ?? undefined };
    const owner = await enrol(app, { external_ref, ...items, ...given, ...days });
    if (amount) await ok(admin.post(`/v1/accounts/${owner.id}/opening-balance`, { amount }));
    return owner;
  }
  async function stateOf(owner) {
    const { status, balance, credit, subscription } = await owner.read();
    const { id, customer_id, created_at, ...terms } = subscription;
    const invoices = pluck(await standing(owner), "kind", "period_start", "period_end", "total", "due_on").sort();
    return { status, balance, credit, terms, invoices };
  }
  for (let i = 0; i < 12; i++) {
    const [wrong, right] = [anyRow(), anyRow()];
    const owners = [await bring(`wrong${i}`, wrong), await bring(`right${i}`, right)];
    const { time, amount, ...terms } = right;
    const days = time === "trial" ? { trial_end: "2027-01-10" } : { paid_through: time };
    await ok(send(owners[0], { subscription: { ...terms, ...days }, balance: { amount } }));
    for (const day of [null, "2027-03-05"]) {
      for (const owner of day ? owners : []) await owner.clock(day);
      const [corrected, expected] = await Promise.all(owners.map(stateOf));
      expect(corrected, JSON.stringify({ wrong, right, day })).toEqual(expected);
    }
  }
  await journalTotals();
});

test("other seats are billed for the same days, with the coupon, usage and charges that the voided invoice had", async () => {
  const app = await seatShop();
  await ok(admin.post("/v1/coupons", { code: "ONE", percent_off: 50, periods: 1, max_uses: 1 }));
  const owner = await enrol(app, { paid_through: "2027-01-10", coupon: "ONE", quantity: 5 });
  await ok(app.post(`${owner.path}/usage`, { id: "a", meter: "calls", quantity: 150 }));
  await ok(app.post(`${owner.path}/charges`, { description: "Set-up", unit_amount: 300 }));
  await owner.clock("2027-01-16");
  await ok(app.post(`${owner.path}/usage`, { id: "b", meter: "calls", quantity: 40 }));
  const asked = { subscription: { quantity: 2 } };

  const preview = await ok(send(owner, asked, "preview-import-correction"));
  expect(pluck(await standing(owner), "total")).toEqual([2850]);
  expect(await ok(send(owner, asked))).toEqual(preview);
  expect(preview).toMatchObject({ changed: [{ status: "void" }], issued: [{ total: 1350 }] });
  expect(await standing(owner)).toMatchObject([{ period_start: "2027-01-11", period_end: "2027-02-11" }]);
  expect(await owner.entitlement()).toMatchObject({ usage: { calls: { used: 40 } } });
  expect(preview.next_invoice).toMatchObject({ issued_on: "2027-02-11", total: 2000 });
  expect(await owner.eventTypes()).not.toContain("subscription.canceled");
});

test("before any invoice, it changes only what is named, and bills nothing", async () => {
  const app = await seatShop();
  await createAddOn({ code: "extra" });
  const kept = { anchor_day: 31, cancel_at_period_end: true, add_ons: [{ code: "extra", quantity: 1 }] };
  const owner = await enrol(app, { paid_through: "2027-02-27", ...kept });
  await ok(app.post(`${owner.path}/usage`, { id: "a", meter: "calls", quantity: 600 }));
  await ok(app.post(`${owner.path}/charges`, { description: "Set-up", unit_amount: 300 }));
  const { subscription } = await owner.read();
  expect(await ok(send(owner, { subscription: { quantity: 2 } }))).toMatchObject({ issued: [] });
  expect((await owner.read()).subscription).toEqual({ ...subscription, quantity: 2 });
  expect(await owner.entitlement()).toMatchObject({ usage: { calls: { used: 600 } } });
});

test("credit that is corrected late, and still pays the invoice, brings no fine and no suspension", async () => {
  const app = await seatShop();
  const owner = await enrol(app, { paid_through: "2026-12-31" });
  await ok(send(owner, { balance: { amount: -5000 } }));
  await owner.clock("2027-01-25");
  const events = await owner.eventTypes();
  expect(await ok(send(owner, { balance: { amount: -1500 } }))).toMatchObject({ issued: [], after: { credit: 500 } });
  expect((await owner.eventTypes()).slice(events.length).join()).not.toMatch(/fine|suspended|reminder/);
  expect(await ok(send(owner, { balance: { amount: -1500 } }))).toMatchObject({ changed: [], after: { credit: 500 } });
});

test("a correction that is refused in any part changes nothing", async () => {
  const app = await seatShop();
  await createPlan({ code: "euro", currency: "EUR" });
  await ok(admin.post("/v1/coupons", { code: "SPENT", percent_off: 50, max_uses: 0 }));
  const owner = await enrol(app, { paid_through: "2026-12-31" });
  const rest = { details: { name: "Other" }, balance: { amount: 100 } };
  const before = await owner.read();
  for (const [body, answer] of [
    [{ ...rest, subscription: { plan: "euro" } }, "409 currency_mismatch"],
    [{ ...rest, subscription: { coupon: "SPENT" } }, "409 coupon_used_up"],
    [{ subscription: null, balance: { amount: 100, currency: "EUR" } }, "409 currency_mismatch"],
  ]) {
    expect(await refusal(send(owner, body))).toBe(answer);
    expect(await owner.read()).toEqual(before);
  }
  await owner.pay(1);
  expect(await refusal(send(owner, { ...rest, subscription: { quantity: 2 } }))).toBe("409 already_billed");
  const bare = await enrol(app, { external_ref: "bare", plan: undefined });
  expect(await refusal(send(bare, { subscription: {} }))).toBe("409 no_subscription");
});

test("a subscription that a correction ended is started again by the next", async () => {
  const app = await seatShop();
  const owner = await enrol(app, { paid_through: "2027-06-30", quantity: 4 });
  expect(await ok(send(owner, { subscription: null }))).toMatchObject({ after: { allowed: false } });
  await owner.clock("2027-01-20");
  expect(await ok(send(owner, { subscription: {} }))).toMatchObject({
    after: { status: "active" },
    next_invoice: { issued_on: "2027-07-01", total: 4000 },
  });
});

test("the invoice that a wrong ending voided is issued again with the subscription, for the same days", async () => {
  const app = await seatShop();
  await ok(admin.post("/v1/coupons", { code: "ONE", percent_off: 50, periods: 1 }));
  const owner = await enrol(app, { trial_days: 9, coupon: "ONE" });
  await owner.clock("2027-01-16");
  for (const subscription of [null, null, {}]) await ok(send(owner, { subscription }));
  expect(await standing(owner)).toMatchObject([{ period_start: "2027-01-10", period_end: "2027-02-10", total: 500 }]);
  expect((await owner.read()).subscription).toMatchObject({ trial_end: "2027-01-10", coupon: null });
});

test("a waiting downgrade outlasts other seats, and still waits", async () => {
  const app = await seatShop();
  await createPlan({ code: "small", amount: 100, tax_percent: 0, pricing: "per_unit", unit: "seats" });
  const owner = await enrol(app, { paid_through: "2026-12-31" });
  await ok(app.post(`${owner.subscription}/change-plan`, { plan: "small" }));
  expect(await ok(send(owner, { subscription: { quantity: 2 } }))).toMatchObject({
    issued: [{ total: 2000 }],
    next_invoice: { total: 200 },
  });
});

test("what less credit leaves unpaid is due on fresh terms", async () => {
  const owner = await enrol(await seatShop(), { paid_through: "2026-12-31" });
  await ok(send(owner, { balance: { amount: -1000 } }));
  await owner.clock("2027-01-25");
  expect(await ok(send(owner, { balance: { amount: -400 } }))).toMatchObject({
    issued: [],
    after: { balance: 600, status: "active" },
  });
  expect(await standing(owner)).toMatchObject([{ due_on: "2027-02-01" }]);
});

test("days on which a suspension held the next period back are not billed by a new date", async () => {
  const owner = await enrol(await seatShop(), { paid_through: "2026-12-31" });
  await owner.clock("2027-02-25");
  await ok(send(owner, { subscription: { paid_through: "2027-01-20" } }));
  expect(await standing(owner)).toMatchObject([{ period_start: "2027-02-25", period_end: "2027-03-25" }]);
});

import { expect, test } from "vitest";
import { admin, newApp, ok, refusal } from "../harness/api.ts";
import { advanceTo } from "../harness/clock.ts";
import { correct, createAddOn, createPlan, enrol, instant, openShop, pluck } from "./shop.ts";

const TIERS = [
  { up_to: 5, unit_amount: 1000 },
  { up_to: 10, unit_amount: 800, flat_amount: 50 },
  { up_to: null, unit_amount: 500 },
];

/** On April 1, with untaxed seats at 3,000. April has 30 days. */
async function team(fields, plan) {
  const app = await openShop({ on: "2027-04-01", plan: { amount: 3000, tax_percent: 0, unit: "seats", ...plan } });
  const owner = await enrol(app, fields);
  const act = (action, body) => app.post(`${owner.subscription}/${action}`, body);
  return { app, owner, act, change: (body) => ok(act("change-plan", body)) };
}
const totals = async (owner) => pluck(await owner.invoices(), "total");

test.for([
  ["per_unit", 7, 7 * 100],
  ["flat", 7, 100],
  ["graduated", 5, 100 + 5000],
  ["graduated", 6, 100 + 5000 + 850],
  ["graduated", 12, 100 + 5000 + 4050 + 1000],
  ["volume", 5, 100 + 5000],
  ["volume", 10, 100 + 8050],
  ["volume", 11, 100 + 5500],
])("%s prices %i units at %i", async ([pricing, quantity, total]) => {
  const tiers = /graduated|volume/.test(pricing) ? TIERS : [];
  const { owner } = await team({ quantity }, { pricing, tiers, amount: 100 });
  expect(await totals(owner)).toEqual([total]);
  expect(await owner.entitlement()).toMatchObject({ quantity, limits: { seats: quantity } });
});

test.for([
  [{ pricing: "volume" }, "tiers"],
  [{ tiers: TIERS }, "tiers"],
  [{ pricing: "volume", tiers: TIERS.slice(0, 2) }, "tiers"],
  [{ pricing: "volume", tiers: [TIERS[1], ...TIERS] }, "tiers"],
  [{ amount: undefined }, "amount"],
  [{ meters: [{ code: "a", unit_amount: 1e-10 }] }, "meters.0.unit_amount"],
])("a plan with %j is refused", async ([fields, field]) => {
  const plan = { code: "p", name: "P", amount: 1, currency: "MVR", interval: "month", ...fields };
  expect((await admin.post("/v1/plans", plan)).body.errors).toMatchObject([{ field }]);
});

test("fewer seats wait for the renewal, and seats that are paid for are never billed again", async () => {
  const { owner, change } = await team({ quantity: 5 });
  await owner.pay(100_000);
  await owner.clock("2027-04-11");
  expect(await change({ quantity: 2 })).toMatchObject({ quantity: 5, next: { quantity: 2 }, next_plan: null });
  expect(await owner.entitlement()).toMatchObject({ quantity: 5, valid_until: "2027-04-30T19:00:00.000Z" });
  expect(await change({ quantity: 5 })).toMatchObject({ next: null });
  await change({ quantity: 6 });
  await change({ quantity: 6 });
  await change({ quantity: 4 });
  await owner.clock("2027-05-01");
  expect(await totals(owner)).toEqual([15_000, 2000, 12_000]);
});

test("more seats cost the period's own price, whatever the price list says by then", async () => {
  const { owner, change } = await team({ quantity: 2 });
  for (const [amount, quantity] of [
    [9000, 3],
    [100, 4],
  ]) {
    await ok(admin.patch("/v1/plans/standard", { amount }));
    expect(await change({ quantity })).toMatchObject({ quantity });
  }
  expect(await totals(owner)).toEqual([6000, 3000, 3000]);
});

test("more seats that cost less by volume come at once, for nothing", async () => {
  const { owner, change } = await team({ quantity: 10 }, { pricing: "volume", tiers: TIERS, amount: 0 });
  expect(await change({ quantity: 11 })).toMatchObject({ quantity: 11, next: null });
  expect(await totals(owner)).toEqual([8050]);
});

test("one change can add now and drop later, and one undo takes back both", async () => {
  const { owner, change, act } = await team({ quantity: 3 });
  await createAddOn({ code: "sso", amount: 900 });
  await change({ add_ons: [{ code: "sso" }] });
  const changed = await change({ quantity: 4, add_ons: [{ code: "sso", quantity: 0 }] });
  expect(changed).toMatchObject({ quantity: 4, add_ons: [{ code: "sso" }], next: { quantity: 4, add_ons: [] } });
  expect(await ok(act("undo-change"))).toMatchObject({ quantity: 3, add_ons: [{ code: "sso" }], next: null });
  expect((await owner.read()).balance).toBe(9900);
});

test("a seat that is added while a downgrade waits is on both plans", async () => {
  const { change } = await team({ quantity: 3 });
  await createPlan({ code: "small", amount: 1000, unit: "seats" });
  await change({ plan: "small" });
  expect(await change({ quantity: 4 })).toMatchObject({
    plan: "standard",
    quantity: 4,
    next: { plan: "small", quantity: 4 },
  });
  expect(await change({ plan: "standard" })).toMatchObject({ quantity: 4, next: null });
});

test("a quantity does not carry over to a plan that counts something else", async () => {
  const { change } = await team({ quantity: 8 });
  await createPlan({ code: "unlimited", amount: 50_000 });
  expect(await change({ plan: "unlimited" })).toMatchObject({ plan: "unlimited", quantity: 1 });
});

test("add-ons add features, and raise only the limits that there are", async () => {
  const { owner, change, act } = await team({ quantity: 2 }, { features: ["a"], limits: { gb: 10, seats: 1 } });
  await createAddOn({ code: "more", features: ["a", "b"], limits: { gb: 5, projects: 3 } });
  await change({ add_ons: [{ code: "more", quantity: 3 }] });
  const { features, limits } = await owner.entitlement();
  expect([features, limits]).toEqual([["a", "b"], { gb: 25, seats: 3 }]);

  await createAddOn({ code: "dollars", currency: "USD" });
  await createAddOn({ code: "old" });
  for (const code of ["old", "more"]) await ok(admin.patch(`/v1/add-ons/${code}`, { archived: true }));
  const adding = (code) => refusal(act("change-plan", { add_ons: [{ code }] }));
  expect(await Promise.all(["dollars", "old", "standard"].map(adding))).toEqual([
    "409 currency_mismatch",
    "409 add_on_archived",
    "404 add_on_not_found",
  ]);
  expect(await refusal(act("change-plan", { plan: "more" }))).toBe("404 plan_not_found");
  expect(await change({ quantity: 3 })).toMatchObject({ quantity: 3 });
  expect(pluck((await ok(admin.get("/v1/plans"))).data, "code")).toEqual(["standard"]);
});

test("a coupon lasts its periods, and an upgrade gives back only the discounted price", async () => {
  await ok(admin.post("/v1/coupons", { code: "HALF", percent_off: 50, periods: 2 }));
  const { owner, change } = await team({ coupon: "half" }, { trial_days: 30 });
  await owner.pay(100_000);
  await owner.clock("2027-06-21");
  await change({ quantity: 4 });
  await owner.clock("2027-07-01");
  const invoices = await owner.invoices();
  expect(pluck(invoices, "total")).toEqual([1500, 1500, 1500, 12_000]);
  expect(pluck(invoices[2].lines, "kind", "amount")).toEqual([
    ["unused_time", -500],
    ["remaining_time", 4000],
    ["discount", -2000],
  ]);
  expect((await owner.read()).subscription.coupon).toBeNull();
});

test("an amount off never goes below nothing, with the tax in the price or not", async () => {
  await ok(admin.post("/v1/coupons", { code: "BIG", amount_off: 9999, currency: "MVR" }));
  await createAddOn({ code: "sso", amount: 333 });
  const { owner } = await team(
    { coupon: "BIG", add_ons: [{ code: "sso" }] },
    { tax_percent: 12.5, tax_included: true },
  );
  expect(await owner.invoices()).toMatchObject([{ net: 0, tax: 0, total: 0, status: "paid" }]);
});

test("a coupon's cap holds when customers race for it, and a sandbox uses up nothing live", async () => {
  const sandbox = await openShop();
  const live = await newApp({ sandbox: false });
  await ok(admin.post("/v1/coupons", { code: "FEW", percent_off: 10, max_uses: 3 }));
  await enrol(sandbox, { coupon: "FEW" });
  const join = (_, i) =>
    refusal(live.post("/v1/customers", { external_ref: `c${i}`, name: "C", plan: "standard", coupon: "FEW" }));
  const answers = await Promise.all(Array.from({ length: 8 }, join));
  expect(answers.sort()).toEqual([...Array(3).fill("201 undefined"), ...Array(5).fill("409 coupon_used_up")]);
  expect((await ok(live.get("/v1/customers"))).data).toHaveLength(3);
  expect(await ok(admin.get("/v1/coupons/few"))).toMatchObject({ uses: 3 });
  expect(await refusal(admin.post("/v1/coupons", { code: "few", percent_off: 5 }))).toBe("409 coupon_exists");
});

test("a coupon applied later counts from the next period, once, and not after it has expired", async () => {
  await ok(
    admin.post("/v1/coupons", {
      code: "ONCE",
      percent_off: 10,
      periods: 1,
      max_uses: 1,
      expires_at: instant("2027-05-10"),
    }),
  );
  const { owner, act } = await team();
  await owner.pay(100_000);
  for (const _ of [1, 2])
    expect((await ok(act("coupon", { coupon: "ONCE" }))).coupon).toMatchObject({ periods_left: 1 });
  await owner.clock("2027-06-01");
  expect(await totals(owner)).toEqual([3000, 2700, 3000]);
  expect(await refusal(act("coupon", { coupon: "ONCE" }))).toBe("409 coupon_expired");
});

test("a trial can be given, extended and ended, and keeps an anchor day that was chosen", async () => {
  const { owner, act } = await team({ trial_days: 5, anchor_day: 1, terms_days: 30 });
  await ok(act("trial", { trial_end: "2027-04-25" }));
  await owner.clock("2027-04-21");
  expect(await refusal(act("trial", { trial_end: "2027-04-20" }))).toBe("422 invalid_request");
  expect(await ok(act("trial", { trial_end: "2027-04-21" }))).toMatchObject({
    status: "active",
    period_end: "2027-05-01",
  });
  expect(await refusal(act("trial", { trial_end: "2027-06-01" }))).toBe("409 trial_over");
  await ok(act("change-plan", { quantity: 2 }));
  await owner.clock("2027-05-01");
  expect(pluck(await owner.invoices(), "total", "due_on")).toEqual([
    [1000, "2027-05-21"],
    [1000, "2027-05-21"],
    [6000, "2027-05-31"],
  ]);
});

test("a quarter is an upgrade from a month, and a downgrade from a year", async () => {
  const { owner, change } = await team();
  await createPlan({ code: "quarter", interval: "quarter", amount: 8000, tax_percent: 0 });
  await createPlan({ code: "year", interval: "year", amount: 30_000, tax_percent: 0 });
  expect(await change({ plan: "quarter" })).toMatchObject({ period_end: "2027-07-01" });
  await change({ plan: "year" });
  expect(await change({ plan: "quarter" })).toMatchObject({ plan: "year", next_plan: "quarter" });
  expect(await totals(owner)).toEqual([3000, 5000, 22_000]);
});

test("a tier's new price does not reach the months that cron had yet to bill", async () => {
  const { owner } = await team({ quantity: 2 }, { pricing: "volume", tiers: TIERS, amount: 0 });
  await owner.pay(100_000);
  await advanceTo(instant("2027-05-20"));
  await ok(admin.patch("/v1/plans/standard", { tiers: [{ up_to: null, unit_amount: 7000 }] }));
  await advanceTo(instant("2027-06-02"));
  await owner.read();
  expect(await totals(owner)).toEqual([2000, 2000, 14_000]);
});

test("issued again for a customer who is exempt now, an invoice loses its tax, and an upgrade gives none back", async () => {
  const { app, owner, change } = await team({}, { tax_percent: 20 });
  await ok(app.patch(owner.path, { tax_exempt: true, tax_exempt_reason: "Reverse charge" }));
  const again = await ok(correct((await owner.invoices())[0], "reissue"));
  expect(again).toMatchObject({ total: 3000, tax: 0, tax_note: "Reverse charge" });
  await change({ quantity: 2 });
  expect((await owner.read()).balance).toBe(6000);
});

test("a seat for a customer who has become exempt carries no tax, and gives none back", async () => {
  const { app, owner, change } = await team({ quantity: 10 }, { tax_percent: 20 });
  await ok(app.patch(owner.path, { tax_exempt: true }));
  await change({ quantity: 11 });
  expect(pluck(await owner.invoices(), "total", "tax")).toEqual([
    [36_000, 6000],
    [3000, 0],
  ]);
});

test("prepaid days are prorated as they are, whatever anchor day comes after them", async () => {
  const { owner, change } = await team({ paid_through: "2027-04-30", anchor_day: 20 });
  await owner.clock("2027-04-21");
  await change({ quantity: 2 });
  expect(await totals(owner)).toEqual([1000]);
});

test("an exemption that was a mistake is corrected by issuing again", async () => {
  const { app, owner } = await team({ tax_exempt: true }, { tax_percent: 20 });
  await ok(app.patch(owner.path, { tax_exempt: false }));
  expect(await ok(correct((await owner.invoices())[0], "reissue"))).toMatchObject({ total: 3600, tax_note: null });
});

test("once an exemption has ended, a seat is taxed and those before it are not", async () => {
  const { app, owner, change } = await team({ quantity: 10, tax_exempt: true }, { tax_percent: 20 });
  await ok(app.patch(owner.path, { tax_exempt: false }));
  await change({ quantity: 11 });
  expect(await totals(owner)).toEqual([30_000, 3600]);
});

test("a free month is not billed on a return, nor used up by the days before an anchor day", async () => {
  await ok(admin.post("/v1/coupons", { code: "FREE", percent_off: 100, periods: 1 }));
  const { app, owner, act } = await team({ coupon: "FREE", anchor_day: 3 });
  await owner.clock("2027-04-16");
  await ok(act("cancel", { at_period_end: false }));
  await ok(app.post(`${owner.path}/subscriptions`, { plan: "standard" }));
  await owner.clock("2027-05-03");
  expect(pluck(await owner.invoices(), "period_start", "total")).toEqual([
    ["2027-04-01", 0],
    ["2027-04-03", 0],
    ["2027-05-03", 3000],
  ]);
});

test("a coupon cannot be created expired", async () => {
  await openShop();
  const coupon = { code: "LATE", percent_off: 10, expires_at: instant("2026-12-31") };
  expect(await refusal(admin.post("/v1/coupons", coupon))).toBe("422 invalid_request");
});

test("a number of seats leaves a waiting plan that counts no seats alone", async () => {
  const { change } = await team({ quantity: 5 });
  await createPlan({ code: "solo", amount: 4000, tax_percent: 0 });
  await change({ plan: "solo" });
  expect(await change({ quantity: 6 })).toMatchObject({ quantity: 6, next: { plan: "solo", quantity: 1 } });
  expect(await change({ plan: "solo", quantity: 2 })).toMatchObject({ quantity: 6, next: { quantity: 2 } });
});

test("a change to a year bills no seats that were to go at the end of the month", async () => {
  const { owner, change } = await team({ quantity: 5 });
  await createPlan({ code: "yearly", amount: 30_000, tax_percent: 0, unit: "seats", interval: "year" });
  await change({ quantity: 3 });
  expect(await change({ plan: "yearly" })).toMatchObject({ plan: "yearly", quantity: 3, next: null });
  expect(await totals(owner)).toEqual([15_000, 90_000 - 15_000]);
});

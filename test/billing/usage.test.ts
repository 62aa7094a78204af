import { expect, test } from "vitest";
import { admin, cron, ok, refusal } from "../harness/api.ts";
import { advance, advanceTo } from "../harness/clock.ts";
import { envs } from "../harness/env.ts";
import { total } from "./model-prices.ts";
import { all, correct, createPlan, enrol, instant, openShop, pluck } from "./shop.ts";

const calls = { code: "calls", included: 100, unit_amount: 2 };

/** On April 1, on an untaxed plan of 1,000, and paid well ahead unless told otherwise. */
async function metered({ meters = [calls], paid = 1_000_000, plan, ...fields } = {}) {
  const app = await openShop({ on: "2027-04-01", plan: { amount: 1000, tax_percent: 0, meters, ...plan } });
  const owner = await enrol(app, fields);
  if (paid) await owner.pay(paid);
  let ids = 0;
  const send = (quantity, more) =>
    app.post(`${owner.path}/usage`, { id: `r${++ids}`, meter: "calls", quantity, ...more });
  const billed = async () =>
    (await owner.invoices()).flatMap(({ lines, status }) =>
      status === "void"
        ? []
        : pluck(
            lines.filter(({ kind }) => kind === "usage"),
            "amount",
          ),
    );
  const act = (action, body) => ok(app.post(`${owner.subscription}/${action}`, body));
  return { app, owner, send, use: (...args) => ok(send(...args)), billed, act };
}

test("an id counts once: sent again, at the same moment, or twice in one batch", async () => {
  const { app, owner, use } = await metered();
  const answers = await Promise.all([1, 2, 3].map(() => use(70, { id: "same" })));
  expect(pluck(answers, "recorded").sort()).toEqual([0, 0, 1]);
  const records = ["same", "new", "new"].map((id) => ({ external_ref: "owner", id, meter: "calls", quantity: 5 }));
  expect(await ok(app.post("/v1/usage", { records }))).toEqual({ recorded: 1, duplicates: 2 });
  expect((await owner.entitlement()).usage).toEqual({ calls: { used: 75, included: 100, cap: null } });
});

test("a batch with a fault records nothing, and names each record at fault", async () => {
  const { app, owner } = await metered();
  const good = { external_ref: "owner", id: "a", meter: "calls", quantity: 1 };
  const faults = [{ external_ref: "nobody" }, { meter: "cals" }, { at: instant("2027-04-02") }, { quantity: 1e12 }];
  const { body } = await app.post("/v1/usage", { records: [good, ...faults.map((fault) => ({ ...good, ...fault }))] });
  expect(pluck(body.errors, "field")).toEqual([
    "records.1.external_ref",
    "records.2.meter",
    "records.3.at",
    "records.4.quantity",
  ]);
  expect((await owner.entitlement()).usage.calls.used).toBe(0);
});

test("a peak is billed once, and a late record only by what it raises it", async () => {
  const { owner, use, billed } = await metered({ meters: [{ ...calls, aggregation: "peak" }] });
  await use(130);
  await owner.clock("2027-04-10");
  await use(110);
  await owner.clock("2027-05-02");
  for (const quantity of [120, 150]) await use(quantity, { at: instant("2027-04-20") });
  await owner.clock("2027-07-01");
  expect(await billed()).toEqual([60, 40]);
});

test("parts of a minor unit are rounded on the period's total, however late they come", async () => {
  const { owner, use, billed } = await metered({ meters: [{ code: "calls", unit_amount: 0.004 }] });
  for (const month of ["05", "06", "07"]) {
    await use(100, { at: instant("2027-04-01") });
    await owner.clock(`2027-${month}-01`);
  }
  expect(await billed()).toEqual([0, 1, 0]);
});

test("records that race the renewal are each billed once", async () => {
  const { owner, use, billed } = await metered({ meters: [{ code: "calls", unit_amount: 1 }] });
  const late = { at: instant("2027-04-01") };
  await use(1);
  await Promise.all([...Array.from({ length: 10 }, () => use(1, late)), owner.clock("2027-05-01"), use(1, late)]);
  await owner.clock("2027-06-01");
  expect(total(await billed(), Number)).toBe(12);
});

test.for([
  ["the same terms", { amount: 2000, meters: [calls] }, "2027-05-01", 200],
  ["a larger allowance", { amount: 2000, meters: [{ ...calls, included: 180 }] }, "2027-05-01", 140],
  ["a dearer unit and no allowance", { amount: 2000, meters: [{ code: "calls", unit_amount: 9 }] }, "2027-05-01", 550],
  ["no such meter", { amount: 2000 }, "2027-05-01", 200],
  ["a year", { amount: 20_000, interval: "year", meters: [calls] }, "2027-04-16", 100],
  ["a lower price, which waits", { amount: 1, meters: [] }, "2027-05-01", 200],
])("a change of plan to %s loses no usage, and reprices none", async ([, plan, renewal, amount]) => {
  const { owner, use, billed, act } = await metered();
  await createPlan({ code: "other", tax_percent: 0, ...plan });
  await owner.clock("2027-04-15");
  await use(150);
  await act("change-plan", { plan: "other" });
  await use(50);
  await owner.clock(renewal);
  expect(total(await billed(), Number)).toBe(amount);
});

test("a meter that the plan no longer has still takes a late record, and no new one", async () => {
  const { owner, send, use, billed, act } = await metered();
  await createPlan({ code: "plain", amount: 1 });
  await act("change-plan", { plan: "plain" });
  await owner.clock("2027-08-10");
  expect(await refusal(send(1))).toBe("422 invalid_request");
  await use(110, { at: instant("2027-04-30") });
  await owner.clock("2027-09-01");
  expect(await billed()).toEqual([20]);
});

test("a new price waits for the renewal, and a new meter takes records at once", async () => {
  const { owner, use, billed } = await metered();
  await use(150);
  await ok(
    admin.patch("/v1/plans/standard", {
      meters: [
        { ...calls, unit_amount: 9 },
        { code: "sms", unit_amount: 7 },
      ],
    }),
  );
  await use(3, { meter: "sms" });
  await owner.clock("2027-05-01");
  await use(101);
  await owner.clock("2027-06-01");
  expect(await billed()).toEqual([100, 21, 9]);
});

test("a trial's usage is free, also when it comes late", async () => {
  const { owner, use, billed } = await metered({ plan: { trial_days: 10 } });
  await use(500);
  await owner.clock("2027-04-12");
  await use(500, { at: instant("2027-04-05") });
  await use(101);
  await owner.clock("2027-05-11");
  expect(await billed()).toEqual([2]);
});

test("cancelling and returning within a paid period gives no second allowance", async () => {
  const { app, owner, use, billed, act } = await metered();
  await use(120);
  await owner.clock("2027-04-05");
  await act("cancel", { at_period_end: false });
  await ok(app.post(`${owner.path}/subscriptions`, { plan: "standard" }));
  await use(30);
  await owner.clock("2027-05-01");
  expect(await billed()).toEqual([40, 60]);
});

test("three prepaid months have three allowances", async () => {
  const { owner, use, billed } = await metered({ paid_through: "2027-06-30" });
  await use(310);
  await owner.clock("2027-07-01");
  expect(await billed()).toEqual([20]);
});

test("after a cancellation, a day's late records get one invoice from cron", async () => {
  const { owner, use, billed, act } = await metered();
  await act("cancel", { at_period_end: false });
  await advanceTo(instant("2027-04-20"));
  for (const quantity of [100, 10, 10]) await use(quantity, { at: instant("2027-04-01") });
  await advanceTo(instant("2027-04-21"));
  await cron("billing");
  expect(await billed()).toEqual([40]);
  expect((await owner.invoices()).at(-1)).toMatchObject({ issued_on: "2027-04-21", due_on: "2027-04-28" });
});

test("usage outlasts a suspension, and a renewal that a reversed payment had brought about", async () => {
  const { owner, use, billed } = await metered({ paid: 0 });
  await use(150);
  await owner.clock("2027-06-10");
  const { id } = await owner.pay(1050);
  await ok(admin.post(`/v1/payments/${id}/reverse`, { reason: "Wrong customer" }));
  expect(await billed()).toEqual([]);
  await owner.clock("2027-06-12");
  await owner.pay(1050);
  expect(await billed()).toEqual([100]);
});

test("a coupon comes off usage too, before tax", async () => {
  await ok(admin.post("/v1/coupons", { code: "TEN", percent_off: 10 }));
  const { owner, use } = await metered({ coupon: "TEN", plan: { tax_percent: 8 } });
  await use(600);
  await owner.clock("2027-05-01");
  expect(pluck((await owner.invoices())[1].lines, "amount")).toEqual([1000, 1000, -200, 144]);
});

test.for(["sum", "peak"])("a mistaken record of a %s can be withdrawn until it is invoiced", async (aggregation) => {
  const { app, owner, use, billed } = await metered({ meters: [{ ...calls, aggregation }] });
  const withdraw = (id) => app.post(`${owner.path}/usage/withdraw`, { id, meter: "calls" });
  await use(110, { id: "right" });
  await use(1e9, { id: "wrong" });
  await Promise.all([withdraw("wrong"), withdraw("wrong")]);
  await use(0, { id: "wrong" });
  const data = await all(app, `${owner.path}/usage/records?limit=1`);
  expect(pluck(data, "id", "quantity")).toEqual([
    ["right", 110],
    ["wrong", 0],
  ]);
  expect((await ok(app.get(`${owner.path}/usage`))).meters).toMatchObject([{ used: 110, amount: 20 }]);
  await owner.clock("2027-05-01");
  expect(await billed()).toEqual([20]);
  expect(await refusal(withdraw("right"))).toBe("409 usage_billed");
  await use(500, { id: "late", at: instant("2027-04-01") });
  await ok(withdraw("late"));
  await owner.clock("2027-06-01");
  expect(await billed()).toEqual([20]);
});

test("reaching a cap is announced once, and again when a raised one is reached", async () => {
  const { owner, use } = await metered({ meters: [{ ...calls, cap: 200 }] });
  for (const quantity of [199, 1, 50]) await use(quantity);
  await ok(admin.patch("/v1/plans/standard", { meters: [{ ...calls, cap: 300 }] }));
  expect((await owner.entitlement()).usage.calls).toMatchObject({ used: 250, cap: 300 });
  await use(60);
  expect(pluck(await owner.events("customer.cap_reached"), "used", "cap")).toEqual([
    [200, 200],
    [310, 300],
  ]);
});

test("cron forgets an id after 100 days, and nothing that is still to be billed", async () => {
  const { owner, use } = await metered({ plan: { interval: "year" } });
  await use(7);
  await advance(99 * 86_400_000);
  await use(8);
  await advance(2 * 86_400_000);
  await cron("billing");
  expect((await envs.billing.BILLING_DB.prepare("select id from usage_records").all()).results).toEqual([{ id: "r2" }]);
  expect((await owner.entitlement()).usage.calls.used).toBe(15);
});

test("a cap that a withdrawal has reopened is announced again", async () => {
  const { app, owner, use } = await metered({ meters: [{ ...calls, cap: 200 }] });
  await use(200, { id: "a" });
  await ok(app.post(`${owner.path}/usage/withdraw`, { id: "a", meter: "calls" }));
  await use(200);
  expect(await owner.events("customer.cap_reached")).toHaveLength(2);
});

test("a credit note for usage leaves the period's days paid for", async () => {
  const { owner, use, act } = await metered();
  await use(2600);
  await owner.clock("2027-05-01");
  await ok(correct((await owner.invoices())[1], "credit-notes", { amount: 5000 }));
  await act("change-plan", { quantity: 2 });
  expect(pluck(await owner.invoices(), "total")).toEqual([1000, 6000, 1000]);
});

test.for(["2027-04-01", "2027-04-09"])("a trial that is ended on %s takes that day's usage with it", async (day) => {
  const { owner, use, billed, act } = await metered({ trial_days: 30 });
  await owner.clock(`${day}T09:00:00Z`);
  await use(5000, { at: `${day}T09:00:30Z` });
  await act("trial", { trial_end: day });
  await use(101);
  await owner.clock("2027-05-10");
  expect(await billed()).toEqual([2]);
});

test("a last invoice names the period's days and takes no second amount off, and later use is refused", async () => {
  await ok(admin.post("/v1/coupons", { code: "OFF", amount_off: 800, currency: "MVR" }));
  const { owner, send, use, act } = await metered({ coupon: "OFF" });
  await use(200);
  await act("cancel", {});
  await owner.clock("2027-05-09");
  expect(pluck((await owner.invoices())[1].lines, "description", "amount")).toEqual([
    ["calls (200 used, 100 included), 2027-04-01 to 2027-04-30", 200],
  ]);
  expect((await send(1)).body.errors).toMatchObject([{ field: "at" }]);
});

test("a full batch with the longest ids is taken", async () => {
  const { app } = await metered();
  const record = (_, i) => ({ external_ref: "owner", id: String(i).padEnd(128, "é"), meter: "calls", quantity: 1 });
  expect(await ok(app.post("/v1/usage", { records: Array.from({ length: 1000 }, record) }))).toMatchObject({
    recorded: 1000,
  });
});

test("an undone change to a year brings no second allowance", async () => {
  const { owner, use, billed, act } = await metered();
  await createPlan({ code: "yearly", amount: 10_000, interval: "year", meters: [{ ...calls, included: 1200 }] });
  await use(90);
  await owner.clock("2027-04-11");
  await act("change-plan", { plan: "yearly" });
  await act("undo-change");
  await use(90);
  await owner.clock("2027-05-01");
  expect(await billed()).toEqual([160]);
});

test("a mistaken record that a change of plan has priced is withdrawn once its charge is deleted", async () => {
  const { app, owner, use, billed, act } = await metered();
  await createPlan({ code: "large", amount: 3000, meters: [{ ...calls, included: 1000 }] });
  const withdraw = () => app.post(`${owner.path}/usage/withdraw`, { id: "oops", meter: "calls" });
  const meter = async () => (await ok(app.get(`${owner.path}/usage`))).meters[0];
  await use(5000, { id: "oops" });
  await act("change-plan", { plan: "large" });
  await use(500);
  expect(await meter()).toMatchObject({ used: 5500, priced: 5000, amount: 1000 });
  expect(await refusal(withdraw())).toBe("409 usage_billed");
  const [charge] = (await ok(app.get(`${owner.path}/charges`))).data;
  await ok(app.delete(`${owner.path}/charges/${charge.id}`));
  await ok(withdraw());
  expect(await meter()).toMatchObject({ used: 500, priced: 0, amount: 0 });
  await owner.clock("2027-05-01");
  expect((await billed()).filter(Boolean)).toEqual([]);
});

test("a priced record that is withdrawn twice at once lowers the count once", async () => {
  const { app, owner, use, act } = await metered();
  await createPlan({ code: "large", amount: 3000, meters: [{ ...calls, included: 1000 }] });
  for (const id of ["right", "wrong"]) await use(40, { id });
  await act("change-plan", { plan: "large" });
  const withdraw = () => app.post(`${owner.path}/usage/withdraw`, { id: "wrong", meter: "calls" });
  expect(pluck(await Promise.all([withdraw(), withdraw()]), "status").sort()).toEqual([200, 404]);
  expect((await owner.entitlement()).usage.calls.used).toBe(40);
});

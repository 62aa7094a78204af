import { expect, test } from "vitest";
import { correct, createPlan, enrol, openShop, pluck, transfer } from "../billing/shop.ts";
import { signedIn } from "../console/tab.ts";
import { admin, ok, refusal } from "../harness/api.ts";
import { report, rowsOf } from "./read.ts";

const MOVEMENTS = ["opening", "new", "reactivation", "expansion", "contraction", "churn", "closing", "customers"];

test("MRR moves on the day that each thing happened, however far a clock jumps", async () => {
  const app = await openShop({ plan: { trial_days: 14 } });
  await createPlan({ code: "large", amount: 80_000 });
  const [steady, lapsed] = [await enrol(app), await enrol(app, { external_ref: "lapsed" })];
  await steady.pay(500_000);
  await steady.clock("2027-02-20");
  await ok(app.post(`${steady.subscription}/change-plan`, { plan: "large" }));
  await ok(app.post(`${steady.subscription}/change-plan`, { plan: "standard" }));
  await steady.clock("2027-04-01");
  await ok(app.post(`${steady.subscription}/cancel`, { at_period_end: true }));
  await steady.clock("2027-05-01");
  await lapsed.clock("2027-03-10");
  await lapsed.pay(200_000);

  const { data, totals, to } = await report("mrr?from=2027-01-01");
  expect(to).toBe("2027-05-01");
  expect(pluck(data, ...MOVEMENTS)).toEqual([
    [0, 100_000, 0, 0, 0, 0, 100_000, 2],
    [100_000, 0, 0, 30_000, 0, -50_000, 80_000, 1],
    [80_000, 0, 50_000, 0, -30_000, 0, 100_000, 2],
    [100_000, 0, 0, 0, 0, -50_000, 50_000, 1],
    [50_000, 0, 0, 0, 0, 0, 50_000, 1],
  ]);
  expect(pluck(totals, ...MOVEMENTS)).toEqual([[0, 100_000, 50_000, 30_000, -30_000, -100_000, 50_000, 1]]);
  expect(pluck((await report("mrr?from=2027-01-14&to=2027-01-15&interval=day")).data, "closing")).toEqual([0, 100_000]);
  expect(
    pluck((await report("mrr?from=2027-02-21&to=2027-04-02&interval=quarter")).data, "from", "to", "opening"),
  ).toEqual([
    ["2027-02-21", "2027-03-31", 80_000],
    ["2027-04-01", "2027-04-02", 100_000],
  ]);
});

test("a suspension is no churn if the month is paid before it ends, and for a year it is at once", async () => {
  const app = await openShop();
  await createPlan({ code: "yearly", amount: 120_000, interval: "year" });
  const [late, yearly] = [await enrol(app), await enrol(app, { external_ref: "yearly", plan: "yearly" })];
  for (const customer of [late, yearly])
    expect(await customer.clock("2027-01-25")).toMatchObject({ status: "suspended" });
  await late.pay(60_000);
  expect(pluck((await report("mrr")).totals, ...MOVEMENTS)).toEqual([[0, 60_000, 0, 0, 0, -10_000, 50_000, 1]]);
});

test("a year that is written off stays churned, until it is issued again", async () => {
  const app = await openShop({ plan: { amount: 120_000, interval: "year" }, app: { fines_enabled: false } });
  const owner = await enrol(app);
  await owner.clock("2027-02-10");
  const [invoice] = await owner.invoices();
  await ok(correct(invoice, "write-off"));
  expect(await owner.clock("2027-03-10")).toMatchObject({ status: "active" });
  await ok(correct(invoice, "reissue"));
  expect(pluck((await report("mrr?from=2027-01-01")).data, "churn", "reactivation", "closing")).toEqual([
    [-10_000, 0, 0],
    [0, 0, 0],
    [0, 10_000, 10_000],
  ]);
});

test("each currency is apart, and a year counts as twelve months", async () => {
  const app = await openShop();
  await createPlan({ code: "yen", currency: "JPY", amount: 10_000, interval: "year" });
  await enrol(app);
  await enrol(app, { external_ref: "abroad", plan: "yen" });
  expect(pluck(rowsOf(await admin.get("/v1/reports/mrr.csv?from=2027-01-01")), "currency", "closing", "mode")).toEqual([
    ["JPY", "833", "sandbox"],
    ["MVR", "500.00", "sandbox"],
  ]);
});

test("a trial converts when money is paid, and counts in the month that it ended", async () => {
  const app = await openShop({ plan: { trial_days: 28 } });
  const [pays, leaves, lapses] = [
    await enrol(app, { external_ref: "pays" }),
    await enrol(app, { external_ref: "leaves" }),
    await enrol(app, { external_ref: "lapses" }),
  ];
  await enrol(app, { external_ref: "undecided" });
  await pays.clock("2027-02-03");
  await pays.pay(54_000);
  await ok(app.post(`${leaves.subscription}/cancel`, { at_period_end: false }));
  await lapses.clock("2027-02-27");
  expect((await report("trials?from=2027-01-01")).data).toMatchObject([
    { trials: 4, converted: 1, lost: 2, undecided: 1, conversion_percent: 33.3 },
    { trials: 0, conversion_percent: null },
  ]);
});

test("cash counts on the bank's day, and a later reversal leaves a closed month as it was", async () => {
  const owner = await enrol(await openShop());
  await owner.clock("2027-02-02");
  const mistaken = await owner.pay(1000, { received_on: "2027-01-31" });
  await owner.pay(200_000);
  await ok(admin.post(`/v1/payments/${mistaken.id}/reverse`, { reason: "Not ours" }));
  await ok(admin.post("/v1/refunds", { customer_id: owner.id, ...transfer(300), reason: "Asked" }));
  expect(pluck((await report("cash?from=2027-01-01")).data, "received", "reversed", "refunded", "collected")).toEqual([
    [1000, 0, 0, 1000],
    [200_000, -1000, -300, 198_700],
  ]);
});

test("tax is by rate, with a credit note in its own month, and exempt sales and fines apart", async () => {
  const app = await openShop();
  const owner = await enrol(app);
  const lines = [17, 0].map((tax_percent) => ({ description: "Work", unit_amount: 10_000, tax_percent }));
  const mixed = await ok(app.post(`${owner.path}/invoices`, { lines }));
  await enrol(app, { external_ref: "abroad", tax_exempt: true });
  await owner.clock("2027-02-01");
  await ok(correct(mixed, "credit-notes", { amount: 10_850 }));
  const figures = ["from", "category", "tax_percent", "invoiced_net", "invoiced_tax", "credited_net", "credited_tax"];
  expect(pluck((await report("tax?from=2027-01-01")).data, ...figures)).toEqual([
    ["2027-01-01", "sales", 17, 10_000, 1700, 0, 0],
    ["2027-01-01", "sales", 8, 50_000, 4000, 0, 0],
    ["2027-01-01", "sales", 0, 10_000, 0, 0, 0],
    ["2027-01-01", "exempt", 0, 50_000, 0, 0, 0],
    ["2027-01-01", "fines", 0, 2700, 0, 0, 0],
    ["2027-02-01", "sales", 17, 0, 0, -5000, -850],
    ["2027-02-01", "sales", 0, 0, 0, -5000, 0],
  ]);
});

test("an invoice of several rates that is given back in parts leaves nothing at any rate", async () => {
  const app = await openShop({ plan: { amount: 0 } });
  const lines = [20, 5, 0].map((tax_percent) => ({ description: "Work", unit_amount: 5001, tax_percent }));
  const invoice = await ok(app.post(`${(await enrol(app)).path}/invoices`, { lines }));
  for (const amount of [1001, 1001, 1001, 1001, 3333]) await ok(correct(invoice, "credit-notes", { amount }));
  await ok(correct(invoice, "void"));
  const { totals } = await report("tax");
  expect(new Set(pluck(totals, "net", "tax").flat())).toEqual(new Set([0]));
  const rows = rowsOf(await admin.get("/v1/exports/tax-lines.csv"));
  for (const own of Map.groupBy(rows, (row) => row.tax_percent).values()) {
    for (const figure of ["net", "tax"])
      expect(own.reduce((total, row) => total + Number(row[figure]), 0)).toBeCloseTo(0, 3);
  }
});

test("a day is the billing zone's, and not UTC's", async () => {
  const app = await openShop({ on: "2027-01-31T19:30:00Z", app: { sandbox: false } });
  const payment = await (await enrol(app)).pay(100);
  await ok(admin.post(`/v1/payments/${payment.id}/reverse`, { reason: "Not ours" }));
  expect(await report("tax")).toMatchObject({ from: "2026-03-01", to: "2027-02-01", data: [{ from: "2027-02-01" }] });
  expect(rowsOf(await admin.get("/v1/exports/payments.csv"))).toMatchObject([
    { reversed_on: "2027-02-01", reversed_at: expect.stringMatching(/^2027-02-01T00:30.*\+05:00$/) },
  ]);
});

test("a range that cannot be meant is refused, and any other is answered", async () => {
  const app = await openShop();
  await enrol(app);
  for (const [path, expected] of [
    ["mrr?from=2027-02-01&to=2027-01-31", "422 invalid_request"],
    ["cash?from=2020-01-01&interval=day", "422 invalid_request"],
    ["journal?from=2027-02-30", "422 invalid_request"],
    ["journal?from=2027-02-01&to=2027-01-31", "422 invalid_request"],
    [`tax.csv?app_id=${app.id}&mode=live`, "422 invalid_request"],
    ["aged-debt?app_id=app_0", "404 app_not_found"],
  ]) {
    expect([path, await refusal(admin.get(`/v1/reports/${path}`))]).toEqual([path, expected]);
  }
  expect((await report("mrr?to=9999-12-31")).data.at(-1)).toMatchObject({ to: "9999-12-31", closing: 50_000 });
  expect((await report("mrr?to=0000-01-01")).data).toEqual([]);
  expect((await report("aged-debt?on=9999-12-31")).totals).toMatchObject([{ over_90_days: 54_000 }]);
});

test("a page keeps a range that cannot be meant in its fields, and says what is wrong", async () => {
  const tab = await signedIn();
  const { text, html } = await tab.open("/console/reports/tax?from=2027-02-01&to=2027-01-31");
  expect(text).toContain("From: Must not be after the last day");
  expect(html).toContain('name="from" value="2027-02-01"');
  expect((await tab.open("/console/reports/cash?from=2020-01-01&interval=day")).text).toContain("By: Gives more than");
});

test("a customer who is brought over with a coupon is worth that much less from the start", async () => {
  const app = await openShop();
  await ok(admin.post("/v1/coupons", { code: "HALF", percent_off: 50 }));
  const customer = await enrol(app, { paid_through: "2027-01-31", coupon: "HALF" });
  await customer.clock("2027-02-02");
  expect(pluck((await report("mrr?from=2027-01-01")).data, ...MOVEMENTS)).toEqual([
    [0, 25_000, 0, 0, 0, 0, 25_000, 1],
    [25_000, 0, 0, 0, 0, 0, 25_000, 1],
  ]);
});

import { expect, test } from "vitest";
import { bankOf, csv, payer } from "../bank/bank.ts";
import { all, correct, enrol, openShop, pluck, transfer } from "../billing/shop.ts";
import { signedIn } from "../console/tab.ts";
import { admin, ok, refusal } from "../harness/api.ts";
import { journalTotals, report, rowsOf } from "./read.ts";

const bring = ({ id }, amount, more) => admin.post(`/v1/accounts/${id}/opening-balance`, { amount, ...more });
const unsubscribed = async () => {
  const app = await openShop();
  return { app, owner: await enrol(app, { plan: undefined }) };
};
const exported = async (name) => rowsOf(await admin.get(`/v1/exports/${name}.csv`));
const received = async () => pluck((await report("cash")).totals, "received", "reversed", "refunded")[0];

test("an opening debt is collected as any other, but is no income, no tax and none of the invoice numbers", async () => {
  const { app, owner } = await unsubscribed();
  const { invoice_id } = await ok(app.post(`${owner.path}/opening-balance`, { amount: 10_000 }));
  expect(await journalTotals()).toEqual({ "assets:receivable": 100, "equity:opening-balances": -100 });
  expect([(await report("tax")).totals, await exported("tax-lines")]).toEqual([[], []]);
  expect((await report("aged-debt")).totals).toMatchObject([{ not_due: 10_000 }]);
  expect(await exported("invoices")).toMatchObject([{ kind: "opening", net: "0.00", total: "100.00" }]);
  expect(await exported("movements")).toMatchObject([{ owed: "100.00", net: "0.00", opening: "100.00" }]);

  await owner.clock("2027-02-01");
  expect(await owner.events("invoice.reminder")).toMatchObject([{ invoice_id }]);
  await owner.pay(10_000);
  await ok(app.post(`${owner.path}/subscriptions`, { plan: "standard" }));
  expect(pluck(await owner.invoices(), "printed_number", "status")).toEqual([
    ["OB-1", "paid"],
    ["1", "open"],
  ]);
  expect(await received()).toEqual([10_000, 0, 0]);
});

test("crediting or voiding an opening debt takes no income away, and writing it off is a bad debt", async () => {
  const { owner } = await unsubscribed();
  const debt = { id: (await ok(bring(owner, 10_000))).invoice_id };
  expect((await ok(correct(debt, "credit-notes", { amount: 3000 }))).credit_notes[0].printed_number).toBe("OB-CN-1");
  await ok(correct(debt, "write-off"));
  expect(await journalTotals()).toEqual({ "expenses:bad-debts": 70, "equity:opening-balances": -70 });
  const again = await ok(correct(debt, "reissue"));
  expect(await journalTotals()).toEqual({ "assets:receivable": 70, "equity:opening-balances": -70 });
  await owner.pay(2000);
  await ok(correct(again, "void"));
  expect(await journalTotals()).toEqual({ "assets:bank": 20, "liabilities:credit": -20 });
  expect([(await report("tax")).totals, await exported("tax-lines")]).toEqual([[], []]);
  await ok(bring(owner, 500));
  expect(await refusal(correct(again, "reissue"))).toBe("409 opening_balance_exists");
});

test("opening credit pays invoices and can be refunded, and only the refund is cash", async () => {
  const { app, owner } = await unsubscribed();
  const { payment_id } = await ok(bring(owner, -60_000));
  await ok(app.post(`${owner.path}/subscriptions`, { plan: "standard" }));
  const refund = await ok(admin.post("/v1/refunds", { customer_id: owner.id, reason: "Asked", ...transfer(6000) }));
  expect(await owner.read()).toMatchObject({ balance: 0, credit: 0 });
  expect([await received(), await owner.events("customer.payment_received")]).toEqual([[0, 0, -6000], []]);
  const sale = { "income:sales": -500, "liabilities:tax:8%": -40 };
  expect(await journalTotals()).toEqual({ ...sale, "equity:opening-balances": 600, "assets:bank": -60 });
  expect(await refusal(admin.get(`/v1/payments/${payment_id}/pdf`))).toBe("409 no_receipt");

  await ok(admin.post(`/v1/refunds/${refund.id}/reverse`, { reason: "Came back" }));
  await ok(admin.post(`/v1/payments/${payment_id}/reverse`, { reason: "A mistake" }));
  expect([await journalTotals(), await received()]).toEqual([{ ...sale, "assets:receivable": 540 }, [0, 0, 0]]);
});

test("opening credit that is corrected late fines nobody, and leaves earlier days as they were", async () => {
  const { app, owner } = await unsubscribed();
  const { payment_id } = await ok(bring(owner, -54_000));
  await ok(app.post(`${owner.path}/subscriptions`, { plan: "standard" }));
  await owner.clock("2027-02-03");
  const january = () => ok(app.get(`${owner.path}/balance?on=2027-01-31`));
  const before = await january();
  await ok(admin.post(`/v1/payments/${payment_id}/reverse`, { reason: "It was 600" }));
  await ok(bring(owner, -60_000));
  expect(await owner.read()).toMatchObject({ status: "active", balance: 48_000, credit: 0 });
  expect(await january()).toEqual(before);
});

test("a statement's line is not taken for opening credit of the same day and amount", async () => {
  const app = await openShop();
  const owner = await payer(app, "owner");
  await ok(bring(owner, -54_000));
  await bankOf(app).import(csv({ day: "2027-01-01", text: owner.reference }));
  expect(await owner.owes()).toBe(-54_000);
});

test("a customer has one opening balance, and an app cannot give credit", async () => {
  const { app, owner } = await unsubscribed();
  const wrong = [
    app.post(`${owner.path}/opening-balance`, { amount: -1 }),
    bring(owner, 0),
    bring(owner, -1, { due_on: "2027-02-01" }),
  ];
  for (const request of wrong) expect(await refusal(request)).toBe("422 invalid_request");
  const answers = await Promise.all([bring(owner, 100), bring(owner, -100)]);
  expect(pluck(answers, "status").sort()).toEqual([201, 409]);
  expect(await all(admin, `/v1/accounts/${owner.id}/movements`)).toHaveLength(1);
});

test("the console brings a balance over, and calls it neither an invoice nor a payment", async () => {
  const { app, owner } = await unsubscribed();
  const other = await enrol(app, { external_ref: "other", plan: undefined });
  const tab = await signedIn();
  const submit = ({ id }, side) => tab.submit(`/console/customers/${id}/opening-balance`, { side, amount: "25" });
  expect((await submit(owner, "debt")).text).toContain("Opening balance #OB-1");
  expect((await submit(other, "credit")).text).toContain("Opening credit of MVR 25.00");
  expect((await tab.open("/console/customers?search=ob-1")).text).toContain("OB-1");
  expect((await tab.open("/console/payments")).text).toMatch(/Brought over MVR 25.00 Reverse/);
  expect((await tab.open("/console/payments?duplicates=false")).text).toContain("Brought over");
  expect((await tab.open("/console/payments?duplicates=perhaps")).status).toBe(422);
});

import { applyD1Migrations, reset } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { beforeEach, expect, test } from "vitest";
import { signedIn } from "../console/tab.ts";
import { admin, caller, ok, refusal } from "../harness/api.ts";
import { advanceTo } from "../harness/clock.ts";
import { BILLING_URL } from "../harness/network.ts";
import text from "./format-1-books.json5?raw";
import { all, correct, createPlan, enrol, instant, pluck } from "./shop.ts";

// Books as release 0.1.0 stored them and answered about them, on 2027-01-13. Each customer is named for its story.

const { at, key, rows, answers } = JSON.parse(text);
const app = caller(BILLING_URL, key);
const idOf = (ref) => answers.customers.find(({ external_ref }) => external_ref === ref).id;
const read = (ref) => ok(admin.get(`/v1/accounts/${idOf(ref)}`));
const listOf = (list, ref) => all(admin, `/v1/${list}?customer_id=${idOf(ref)}`);
const pay = (ref, fields) =>
  admin.post("/v1/payments", { customer_id: idOf(ref), amount: 1, reference: ref, ...fields });
const onPayment = ({ id }, action) => ok(admin.post(`/v1/payments/${id}/${action}`, { reason: "Checked" }));

async function upgrade(stored) {
  await advanceTo(at);
  await reset();
  await applyD1Migrations(env.BILLING_DB, env.MIGRATIONS.billing.slice(0, 1));
  await env.BILLING_DB.batch(stored.map((sql) => env.BILLING_DB.prepare(sql)));
  await applyD1Migrations(env.BILLING_DB, env.MIGRATIONS.billing);
}

beforeEach(() => upgrade(rows));

test("everything reads as it did, but that an invoice credited in full is no longer paid", async () => {
  const expected = structuredClone(answers);
  expected.invoices.find(({ credited }) => credited === 54_000).status = "credited";
  const byId = (a, b) => a.id.localeCompare(b.id);
  for (const list of Object.keys(answers)) {
    const rows = [...(await all(admin, `/v1/${list}`)), ...(await all(admin, `/v1/${list}?mode=sandbox`))];
    expect(rows.sort(byId)).toMatchObject(expected[list].sort(byId));
  }
  expect(pluck(await all(admin, "/v1/credit-notes"), "printed_number")).toEqual(["CN-1", "CN-2", "CN-3", "CN-4"]);
});

test("the movements add up to every balance, and a new command moves none but by its own amount", async () => {
  for (const { id, external_ref, balance, credit } of answers.customers) {
    expect(await ok(admin.get(`/v1/accounts/${id}/balance`))).toMatchObject({ balance: Math.max(balance - credit, 0) });
    await onPayment(await ok(pay(external_ref)), "reverse");
    // Its fine outlived the invoice, and now goes.
    const after = external_ref === "credited" ? { balance: 0, credit: 4000 } : { balance, credit };
    expect(await read(external_ref)).toMatchObject({ external_ref, ...after });
  }
});

test("payments whose references now collide all stay, wait for a person, and keep the reference in use", async () => {
  const [first, second, third] = await listOf("payments", "twins");
  expect(pluck([first, second, third], "duplicate_of")).toEqual([null, first.id, first.id]);
  const tab = await signedIn();
  expect((await tab.open("/console")).text).toContain("2 payments may have been recorded twice");
  expect((await tab.open("/console/payments?duplicates=true")).text).toMatch(/trf881204 Possible duplicate/);
  await onPayment(first, "reverse");
  expect(pluck(await listOf("payments", "twins"), "duplicate_of")).toEqual([null, null, second.id]);
  await tab.submit(`/console/payments/${third.id}/keep`, { reason: "Two lines on the statement" });
  expect(await all(admin, "/v1/payments?duplicates=true")).toEqual([]);
  for (const reference of ["TRF881204", "é-7"])
    expect(await refusal(pay("waived", { reference }))).toBe("409 reference_exists");
});

test("a fine that money took away comes back with its reversal, and one that was waived does not", async () => {
  await onPayment((await listOf("payments", "timely"))[0], "reverse");
  await onPayment(await ok(pay("waived", { amount: 54_000, received_on: "2027-01-02" })), "reverse");
  await onPayment((await listOf("payments", "written off"))[0], "reverse");
  expect(pluck(await Promise.all(["timely", "waived", "written off"].map(read)), "balance")).toEqual([
    56_700, 54_000, 30_000,
  ]);
});

test("an invoice that was paid after its due date, and before its fine's day, is fined once that is reversed", async () => {
  await upgrade(
    rows.map((sql) =>
      sql.includes("'twins'") ? sql.replace('"received_on":"2027-01-01"', '"received_on":"2027-01-10"') : sql,
    ),
  );
  for (const payment of await listOf("payments", "twins")) await onPayment(payment, "reverse");
  expect((await read("twins")).balance).toBe(56_700);
});

test("a period whose invoice was voided counts in the MRR", async () => {
  const renewed = `update subscriptions set period_start = '2027-03-01', period_end = '2027-04-01' where customer_id = '${idOf("voided")}'`;
  await upgrade([...rows, renewed]);
  const first = "select min(dated) as dated from mrr_changes where customer_id = ?";
  expect(await env.BILLING_DB.prepare(first).bind(idOf("voided")).first("dated")).toBe("2027-01-01");
});

test("a running period gives back what it was charged, and no more", async () => {
  await createPlan({ code: "top", amount: 124_000, tax_percent: 0 });
  const unused = [];
  for (const ref of ["upgraded", "voided", "prepaid"]) {
    await ok(app.post(`/v1/subscriptions/${(await read(ref)).subscription.id}/change-plan`, { plan: "top" }));
    unused.push((await listOf("invoices", ref)).at(-1).lines.find(({ kind }) => kind === "unused_time")?.amount);
  }
  expect(unused).toEqual([-55_161, undefined, -280_645]);
});

test("voiding the invoice under a stored upgrade gives its unused time back only once", async () => {
  await ok(correct((await listOf("invoices", "upgraded"))[0], "void"));
  const { balance, credit } = await read("upgraded");
  expect(balance - credit).toBe(59_574 - 54_000);
});

test("the live series carries on from the highest number of any live app, and accounts renew", async () => {
  const highest = Math.max(...pluck(answers.invoices, "number"));
  expect((await (await enrol(app, { external_ref: "new" })).invoices())[0].number).toBe(highest + 1);
  expect((await ok(correct((await listOf("invoices", "second"))[0], "reissue"))).number).toBe(highest + 2);
  await advanceTo(instant("2027-02-01"));
  expect(await read("twins")).toMatchObject({ balance: 0, credit: 54_000 });
});

test("the reports are filled from the stored books, and the next command moves no MRR", async () => {
  const live = answers.customers.filter(({ external_ref }) => external_ref !== "sandbox");
  const total = (rows, amountOf) => rows.reduce((sum, row) => sum + amountOf(row), 0);
  const read = async (name) => (await ok(admin.get(`/v1/reports/${name}`))).totals;
  const prices = Object.fromEntries(pluck(await all(admin, "/v1/plans"), "code", "amount"));
  const worth = total(live, ({ subscription }) =>
    subscription?.status === "canceled" ? 0 : (prices[subscription?.plan] ?? 0),
  );
  const mrr = await read("mrr");
  expect(mrr).toMatchObject([{ opening: 0, closing: worth }]);
  expect(await read("aged-debt")).toMatchObject([
    { total: total(live, ({ balance }) => balance), credit: total(live, ({ credit }) => credit) },
  ]);
  for (const { external_ref } of live) await ok(pay(external_ref));
  expect(await read("mrr")).toEqual(mrr);
});

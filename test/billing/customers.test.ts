import { expect, test } from "vitest";
import { BILLING_EVENTS } from "../../src/sdk/contract/accounts/billing-events.ts";
import { admin, caller, newApp, ok, refusal } from "../harness/api.ts";
import { configure } from "../harness/env.ts";
import { BILLING_URL } from "../harness/network.ts";
import { all, createPlan, enrol, openShop, pluck, transfer } from "./shop.ts";

test("creating a customer that exists changes nothing, and an unknown plan creates nobody", async () => {
  const app = await openShop();
  const owner = await enrol(app, { plan: undefined, external_ref: "a/b ދި%" });
  const again = await app.post("/v1/customers", { external_ref: "a/b ދި%", name: "Other", plan: "standard" });
  expect([again.status, again.body.id, again.body.name]).toEqual([200, owner.id, "Sample Lettings"]);
  expect(await owner.entitlement()).toMatchObject({ status: "none", allowed: false, valid_until: null });
  expect(await refusal(app.post("/v1/customers", { external_ref: "new", name: "New", plan: "gold" }))).toBe(
    "404 plan_not_found",
  );
  expect(await refusal(app.get("/v1/customers/new/entitlement"))).toBe("404 customer_not_found");
});

test("another app sees none of a customer's rows", async () => {
  const owner = await enrol(await openShop());
  const other = await newApp();
  const [invoice] = await owner.invoices();
  for (const path of [
    owner.path,
    `${owner.path}/invoices`,
    `${owner.path}/slips`,
    owner.subscription,
    `/v1/invoices/${invoice.id}`,
    `/v1/payments/${(await owner.pay(1)).id}`,
  ]) {
    expect((await other.get(path)).status).toBe(404);
  }
  expect(await refusal(other.post(`${owner.subscription}/cancel`))).toBe("404 subscription_not_found");
  expect(await all(other, `/v1/customers?search=sample&app_id=${invoice.app_id}`)).toEqual([]);
  expect(await refusal(other.post("/v1/payments", { customer_id: owner.id, ...transfer(1) }))).toBe(
    "403 admin_key_required",
  );
});

test("search finds the start of a reference or of any word, once each, page by page", async () => {
  const [app, other] = [await openShop(), await newApp()];
  const owner = await enrol(app, { external_ref: "01ABC", name: "Sample Café Samples" });
  await enrol(app, { external_ref: "x", name: "Big Sample" });
  await enrol(app, { external_ref: "y", name: "ނަމޫނާ ގެ" });
  await enrol(other, { external_ref: "z", name: "Sample" });
  const find = async (text, by = app) =>
    pluck(await all(by, `/v1/customers?limit=1&search=${encodeURIComponent(text)}`), "external_ref");
  expect(await find("SAMP")).toEqual(["x", "01ABC"]);
  expect(await find("samp", admin)).toEqual(["x", "z", "01ABC"]);
  for (const text of ["01ab", "cafe sam", owner.id]) expect(await find(text)).toEqual(["01ABC"]);
  expect([await find("ގެ"), await find("%")]).toEqual([["y"], []]);
  await ok(app.patch(owner.path, { name: "Renamed" }));
  expect([await find("cafe"), await find("ren")]).toEqual([[], ["01ABC"]]);
});

test("the clock moves only forward, only so far, and only in a sandbox", async () => {
  const [sandbox, live] = [await openShop(), await newApp({ sandbox: false })];
  const [{ path }] = [await enrol(sandbox), await enrol(live)];
  const move = (app, now) => refusal(app.post(`${path}/clock`, { now }));
  expect(await move(sandbox, "2026-12-31T00:00:00Z")).toBe("422 clock_backwards");
  expect(await move(sandbox, "9999-12-31T00:00:00Z")).toBe("422 invalid_request");
  expect(await move(live, "2027-02-01T00:00:00Z")).toBe("403 sandbox_only");
});

test("the audit trail names who made each change, and why", async () => {
  const owner = await enrol(await openShop());
  const reviewer = caller(BILLING_URL, (await ok(admin.post("/v1/keys", { name: "Accounts desk" }))).api_key);
  const [invoice] = await owner.invoices();
  await ok(reviewer.post(`/v1/invoices/${invoice.id}/void`, { reason: "Billed twice" }));
  expect(await all(admin, `/v1/accounts/${owner.id}/audit`)).toMatchObject([
    { actor: "app:Test app", action: "customer.created" },
    {
      actor: "admin:Accounts desk",
      action: "invoice.voided",
      subject: invoice.id,
      reason: "Billed twice",
      events: ["invoice.voided"],
    },
  ]);
});

test("the report lists who is blocked or soon will be, soonest first", async () => {
  const app = await openShop({ app: { sandbox: false } });
  await (await enrol(app, { external_ref: "paid" })).pay(54_000);
  for (const external_ref of ["owing", "also owing"]) await enrol(app, { external_ref });
  await enrol(app, { external_ref: "planless", plan: undefined });
  const report = async (query) => pluck(await all(app, `/v1/reports/blocked?limit=1${query}`), "external_ref");
  expect(await report("&days=0")).toEqual(["planless"]);
  expect(await report("")).toEqual(["planless", "owing", "also owing"]);
  expect(await report("&days=45")).toEqual(["planless", "owing", "also owing", "paid"]);
  expect(await refusal(app.get("/v1/reports/blocked?after=5"))).toBe("422 invalid_cursor");
});

test("the report judges a customer on a stopped clock by that clock", async () => {
  const app = await openShop({ plan: { trial_days: 30 } });
  await enrol(app);
  await (await enrol(app, { external_ref: "ahead" })).clock("2027-03-01");
  expect(await all(app, "/v1/reports/blocked")).toMatchObject([{ external_ref: "ahead", allowed: false }]);
});

test("the metrics keep sandbox money apart from what is really owed", async () => {
  const [sandbox, live] = [await enrol(await openShop()), await enrol(await newApp({ sandbox: false }))];
  await live.pay(4000);
  await sandbox.upload();
  const { text } = await admin.get("/metrics");
  for (const [name, value] of [
    ["outstanding_mvr_minor_units", 50_000],
    ["sandbox_outstanding_mvr_minor_units", 54_000],
    ["slips_waiting", 0],
  ]) {
    expect(text).toContain(`\ndoorbell_${name}{worker="billing"} ${value}\n`);
  }
});

test("a plan's code is taken once, and an archived plan renews but takes nobody new", async () => {
  const app = await openShop();
  await expect(createPlan()).rejects.toThrow("plan_exists");
  await expect(createPlan({ code: "x", currency: "XYZ" })).rejects.toThrow("currency");
  const owner = await enrol(app);
  await ok(admin.patch("/v1/plans/standard", { archived: true }));
  expect(await all(app, "/v1/plans")).toMatchObject([{ code: "standard", archived: true }]);
  await expect(enrol(app, { external_ref: "late" })).rejects.toThrow("plan_archived");
  await owner.pay(54_000);
  expect((await owner.clock("2027-02-01")).balance).toBe(54_000);
});

test("payment instructions give the balance and the bank", async () => {
  const app = await openShop();
  const { path } = await enrol(app);
  const read = () => ok(app.get(`${path}/payment-instructions`));
  expect(await read()).toMatchObject({ amount_due: 54_000, currency: "MVR", bank: null });
  await configure("billing", { BANK_NAME: "Sample Bank", BANK_ACCOUNT_NAME: "Sample", BANK_ACCOUNT_NUMBER: "007" });
  expect((await read()).bank).toEqual({ name: "Sample Bank", account_name: "Sample", account_number: "007" });
});

test.each([
  [{ TIME_ZONE: "Indian/Nowhere" }, "TIME_ZONE"],
  [{ TERMS_DAYS: "" }, "TERMS_DAYS"],
  [{ REMINDER_DAYS: "-3,soon" }, "REMINDER_DAYS"],
  [{ FINE_PERCENT: "5%" }, "FINE_PERCENT"],
  [{ SUSPEND_AFTER_DAYS: 0 }, "SUSPEND_AFTER_DAYS"],
  [{ INVOICE_PREFIX: "2027" }, "INVOICE_PREFIX"],
  [{ INVOICE_PREFIX: "cn-" }, "CREDIT_NOTE_PREFIX"],
  [{ BANK_NAME: "Sample Bank" }, "BANK_ACCOUNT_NUMBER"],
])("the settings %o stop the Worker, by name", async (settings, name) => {
  await configure("billing", settings);
  const { status, body } = await admin.get("/v1/plans");
  expect([status, body.detail]).toEqual([503, expect.stringContaining(name)]);
});

test("the catalogue and the OpenAPI document cover billing", async () => {
  const catalogue = pluck(await all(await newApp(), "/v1/event-types"), "type");
  expect(catalogue).toEqual(expect.arrayContaining(Object.keys(BILLING_EVENTS)));
  const { paths } = await ok(admin.get("/openapi.json"));
  const form = paths["/v1/customers/{external_ref}/slips"].post.requestBody.content["multipart/form-data"].schema;
  expect(form).toMatchObject({ required: ["file", "amount"], properties: { file: { format: "binary" } } });
});

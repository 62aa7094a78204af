import { expect, test } from "vitest";
import { toMajor } from "../../src/sdk/contract/money.ts";
import { toMinor } from "../../src/ui/format.ts";
import { all, createPlan, enrol, openShop, pluck } from "../billing/shop.ts";
import { admin, caller, newApp, ok } from "../harness/api.ts";
import { BILLING_URL } from "../harness/network.ts";
import { newSink, publish } from "../harness/sink.ts";
import { signedIn } from "./tab.ts";

async function atTheDesk() {
  const app = await openShop();
  const customer = await enrol(app);
  return { app, customer, tab: await signedIn(), page: `/console/customers/${customer.id}` };
}

/** A double click, and then a reload. */
async function sendThrice(tab, path, typed) {
  const values = await tab.fill(path, typed);
  return [...(await Promise.all([tab.post(path, values), tab.post(path, values)])), await tab.post(path, values)];
}

const secretOn = ({ html }) => /class="secret">([^<]+)/.exec(html)?.[1];

test.each([
  ["0.29", "MVR", 29],
  ["1,540.5", "MVR", 154_050],
  ["9999999999.99", "MVR", 999_999_999_999],
  ["1.005", "KWD", 1005],
  ["540.00", "JPY", 540],
])("%s %s is exactly %i minor units", (text, currency, amount) => {
  expect(toMinor(text, currency)).toBe(amount);
  expect(toMinor(toMajor(amount, currency), currency)).toBe(amount);
});

test.each(["540,50", "1.005", "-5", "1e3", "0,540", "5 40", ""])("%j is no amount of MVR", (text) => {
  expect(toMinor(text, "MVR")).toBeUndefined();
});

test("a payment or a credit note that is sent three times happens once, and each sending succeeds", async () => {
  const { tab, customer, page } = await atTheDesk();
  const [{ id }] = await customer.invoices();
  const paid = await sendThrice(tab, `${page}/pay`, { amount: "100.10", reference: "T-1" });
  const credited = await sendThrice(tab, `/console/invoices/${id}/credit`, { amount: "40", reason: "Goodwill" });
  expect(pluck([...paid, ...credited], "status")).toEqual(Array(6).fill(200));
  expect(paid[2].text).toContain("A payment of MVR 100.10 is recorded.");
  expect(await customer.invoices()).toMatchObject([{ paid: 10_010, credited: 4000, balance: 39_990 }]);
});

test("a form that went through is not taken again with other values, until it is sent on purpose", async () => {
  const { tab, customer, page } = await atTheDesk();
  const form = await tab.fill(`${page}/pay`, { amount: "1", reference: "A" });
  await tab.post(`${page}/pay`, form);
  const again = await tab.post(`${page}/pay`, { ...form, amount: "2", reference: "B" });
  expect([again.status, (await customer.read()).balance]).toEqual([409, 53_900]);
  await tab.post(`${page}/pay`, again.form);
  expect((await customer.read()).balance).toBe(53_700);
});

test("a form that moves money shows its effect, and does nothing that it has not shown", async () => {
  const { tab, customer, page } = await atTheDesk();
  await createPlan({ code: "annual", name: "Annual", amount: 500_000, interval: "year" });
  const path = `${page}/change-plan`;
  const shown = await tab.post(path, { ...(await tab.open(path)).form, plan: "annual" });
  expect(shown.text).toMatch(
    /Nothing is done yet.*Owed MVR 540.00 → MVR 5,400.00.*A new invoice, due 8 Jan 2027 MVR 4,860.00/,
  );
  await customer.pay(100);
  const changed = await tab.post(path, shown.form);
  expect(changed.text).toMatch(/Nothing is done yet.*MVR 5,399.00/);
  expect(await customer.invoices()).toHaveLength(1);
  expect((await tab.post(path, changed.form)).text).toContain("The plan is annual.");
  expect((await tab.open(`${page}/undo-change`)).text).toMatch(/Invoice #2 Void.*Plan standard/);
  expect((await tab.submit(`${page}/undo-change`)).text).toContain("the plan is standard");
});

test("an invoice is issued again, and credit is refunded, from the pages", async () => {
  const { tab, customer, page } = await atTheDesk();
  await customer.pay(60_000);
  const [{ id }] = await customer.invoices();
  expect((await tab.submit(`/console/invoices/${id}/reissue`, { reason: "Wrong name" })).text).toContain(
    "Invoice #2 is issued.",
  );
  const [note] = await all(admin, "/v1/credit-notes");
  expect((await tab.open(`/console/credit-notes/${note.id}`)).text).toMatch(
    /Test credit note.*Number CN-1.*Cancels invoice 1 Invoice 1 is cancelled.*Net MVR 500.00 Tax MVR 40.00 Total credited MVR 540.00/,
  );
  expect((await tab.submit(`${page}/refund`, { reference: "OUT", reason: "Overpaid" })).text).toContain(
    "A refund of MVR 60.00 is recorded.",
  );
  const [refund] = await all(admin, "/v1/refunds");
  await tab.submit(`/console/refunds/${refund.id}/reverse`, { reason: "It came back" });
  expect((await customer.read()).credit).toBe(6000);
});

test("a refused form comes back with its message and what was typed", async () => {
  const { tab, customer, page } = await atTheDesk();
  const typed = { amount: "5,40", reference: '"><b>T-1', received_on: "2027-01-01" };
  const misspelt = await tab.submit(`${page}/pay`, typed);
  expect(misspelt).toMatchObject({
    status: 422,
    form: typed,
    text: expect.stringContaining("Must be an amount in MVR"),
  });
  await customer.pay(1, { reference: typed.reference });
  const taken = await tab.submit(`${page}/pay`, { ...misspelt.form, amount: "5.40" });
  expect(taken).toMatchObject({
    status: 409,
    form: { amount: "5.40" },
    text: expect.stringContaining("already recorded"),
  });
});

test("a slip shows its duplicates and what approval would do, and is approved with the statement's figures", async () => {
  const { app, tab, customer } = await atTheDesk();
  await (await enrol(app, { external_ref: "other" })).upload();
  await customer.clock("2027-01-20");
  const path = `/console/slips/${(await customer.upload()).id}`;
  const claimed = await tab.open(path);
  expect(claimed.text).toMatch(/same file is on 1 other slip.*Access returns.*Owed MVR 567.00 → MVR 27.00/);
  const previewed = await tab.post(path, { ...claimed.form, amount: "500", _preview: "on" });
  expect(previewed.text).toMatch(/still blocked.*Owed MVR 567.00 → MVR 67.00/);
  expect(await customer.read()).toMatchObject({ allowed: false, slips_waiting: 1 });
  await sendThrice(tab, path, { amount: "567", reference: "T-9" });
  expect(await customer.read()).toMatchObject({ allowed: true, balance: 0, credit: 0 });
  const late = await tab.post(path, { ...previewed.form, reference: "T-10" });
  expect([late.status, late.text]).toEqual([409, expect.stringContaining("already approved")]);
});

test("each action on a customer and an invoice takes effect, under the key's name", async () => {
  const { tab, app, customer, page } = await atTheDesk();
  const [invoice] = await customer.invoices();
  const [payment, slip] = [await customer.pay(100), await customer.upload()];
  const reason = "Agreed by phone";
  const steps = [
    ["/console/plans/new", { name: "Plus", code: "plus", amount: "900" }],
    [`${page}/edit`, { tax_number: "T1" }],
    [`${page}/grant-access`, { until: "2027-01-05T00:00", reason }],
    [`${page}/end-access`],
    [`${page}/cancel`],
    [`${page}/undo-cancel`],
    [`/console/slips/${slip.id}/reject`, { reason }],
    [`/console/payments/${payment.id}/reverse`, { reason }],
    [`/console/invoices/${invoice.id}/extend`, { due_on: "2027-01-20", reason }],
    [`/console/invoices/${invoice.id}/write-off`, { reason }],
    [`/console/invoices/${invoice.id}/void`, { reason }],
    [`${page}/change-plan`, { plan: "plus" }],
    [`${page}/cancel`, { at_period_end: "" }],
    [`${page}/subscribe`],
    [`${page}/clock`, { now: "2027-01-03T05:00" }],
    ["/console/customers/new", { external_ref: "new", name: "Sample Flats" }],
  ];
  for (const [path, typed] of steps) expect([path, (await tab.submit(path, typed)).status]).toEqual([path, 200]);
  const changes = (await all(admin, `/v1/accounts/${customer.id}/audit`)).slice(3);
  expect(pluck(changes, "actor")).toEqual(Array(14).fill("admin:root"));
  expect(await customer.read()).toMatchObject({ tax_number: "T1", clock: "2027-01-03T00:00:00.000Z" });
  expect((await ok(app.get("/v1/customers/new"))).name).toBe("Sample Flats");
  expect((await tab.submit(...steps.at(-1))).status).toBe(409);
});

test("a plan's price takes its currency's decimals, and saving it untouched changes nothing", async () => {
  const tab = await signedIn();
  const typed = {
    name: "Gulf",
    code: "gulf",
    currency: "kwd",
    amount: "1.005",
    features: "sms, api",
    limits: "seats:max: 3\r\nflats:5",
  };
  await tab.submit("/console/plans/new", typed);
  const plan = await ok(admin.get("/v1/plans/gulf"));
  expect(plan).toMatchObject({
    amount: 1005,
    currency: "KWD",
    features: ["sms", "api"],
    limits: { "seats:max": 3, flats: 5 },
  });
  expect((await tab.submit("/console/plans/gulf/edit")).text).toContain("The plan is saved.");
  expect(await ok(admin.get("/v1/plans/gulf"))).toEqual(plan);
});

test("a new key is made once, shown once, and never put in an address or a readable cookie", async () => {
  const tab = await signedIn();
  const page = (await sendThrice(tab, "/console/keys/new", { name: "Reviewer", role: "owner" })).at(-1);
  const key = secretOn(page);
  expect((await ok(caller(BILLING_URL, key).get("/v1/keys"))).data).toHaveLength(1);
  expect(page.path + page.setCookies).not.toContain(key);
  expect((await tab.open(page.path)).html).not.toContain(key);
});

test("a secret is rotated once, however often the form is sent", async () => {
  const app = await newApp();
  const [sink, tab] = [await newSink(app), await signedIn(app.key)];
  const pages = await sendThrice(tab, `/console/webhooks/${app.id}/endpoints/${sink.id}/rotate`);
  expect(secretOn(pages[2])).toBe((await ok(app.get(`/v1/endpoints/${sink.id}/secret`))).secret);
  await publish(app);
  expect((await sink.arrived(1))[0].headers["x-tm-signature"].match(/v1=/g)).toHaveLength(2);
});

test("an integrator tests, retries, replays and recovers from the portal", async () => {
  const app = await newApp();
  const missed = await publish(app);
  const [sink, tab] = [await newSink(app), await signedIn(app.key)];
  const home = `/console/webhooks/${app.id}`;
  await tab.submit(`${home}/endpoints/${sink.id}/test`);
  await tab.submit(`${home}/deliveries/${(await sink.attempted(1)).id}/retry`);
  await sink.arrived(2);
  expect((await tab.submit(`${home}/endpoints/${sink.id}/recover`)).text).toContain("Queued 1 delivery.");
  await tab.submit(`${home}/events/${missed}`);
  const types = (await sink.arrived(4)).map(({ event }) => event.type);
  expect(types).toEqual(["doorbell.test", "doorbell.test", "order.shipped", "order.shipped"]);
});

test("an endpoint is added, edited, disabled, enabled and deleted", async () => {
  const app = await newApp();
  const tab = await signedIn(app.key);
  const typed = { url: "https://example.com/hook", event_types: "invoice.*, slip.approved", headers: "X-Team: a: b" };
  const added = await tab.submit(`/console/webhooks/${app.id}/endpoints/new`, typed);
  expect(secretOn(await tab.submit(`${added.path}/reveal`))).toBe(secretOn(added));
  await tab.submit(`${added.path}/edit`, { rate_limit: "5" });
  await tab.submit(`${added.path}/disable`);
  expect(await all(app, "/v1/endpoints")).toMatchObject([
    { event_types: ["invoice.*", "slip.approved"], header_names: ["X-Team"], rate_limit: 5, status: "disabled" },
  ]);
  await tab.submit(`${added.path}/enable`);
  await tab.submit(`${added.path}/edit`, { drop: "on" });
  expect(await all(app, "/v1/endpoints")).toMatchObject([{ status: "enabled", header_names: [] }]);
  expect((await tab.submit(`${added.path}/delete`)).text).toContain("No endpoints yet");
});

test("an old form undoes nobody's edit", async () => {
  const { app, customer, tab, page } = await atTheDesk();
  async function sendOld(path, meanwhile, typed) {
    const { form } = await tab.open(path);
    await ok(meanwhile());
    const answer = await tab.post(path, { ...form, ...typed });
    expect(answer.text).toContain("Nothing is saved yet");
    await tab.post(path, answer.form);
  }
  await sendOld(`${page}/edit`, () => app.patch(customer.path, { address: "1 Street" }), { name: "New" });
  await sendOld(`${page}/terms`, () => app.patch(customer.path, { terms_days: 30 }), { tax_exempt: "on" });
  expect(await customer.read()).toMatchObject({
    name: "New",
    address: "1 Street",
    terms_days: 30,
    tax_exempt: true,
  });
  const noFines = () => admin.patch(`/v1/apps/${app.id}`, { fines_enabled: false });
  await sendOld(`/console/apps/${app.id}/edit`, noFines, { name: "Renamed" });
  expect(await ok(app.get("/v1/app"))).toMatchObject({ name: "Renamed", fines_enabled: false });
  const dearer = () => admin.patch("/v1/plans/standard", { amount: 60_000 });
  await sendOld("/console/plans/standard/edit", dearer, { name: "Usual" });
  expect(await ok(admin.get("/v1/plans/standard"))).toMatchObject({ name: "Usual", amount: 60_000 });
});

test("a second grant of access shows the end that it replaces", async () => {
  const { tab, page } = await atTheDesk();
  const { form } = await tab.open(`${page}/grant-access`);
  await tab.submit(`${page}/grant-access`, { until: "2027-02-25T12:00", reason: "Promised" });
  const { text } = await tab.post(`${page}/grant-access`, { ...form, reason: "Promised" });
  expect(text).toMatch(/Nothing is done yet.*access ends at 4 Jan.*in place of 25 Feb/);
});

test("an edit is undone by going back and typing the old value", async () => {
  const { tab } = await atTheDesk();
  const path = "/console/plans/standard/edit";
  const sent = await tab.fill(path, { amount: "4000" });
  await tab.post(path, sent);
  const refused = await tab.post(path, { ...sent, amount: "500.00" });
  expect(refused.form.amount).toBe("500.00");
  await tab.post(path, refused.form);
  expect((await ok(admin.get("/v1/plans/standard"))).amount).toBe(50_000);
});

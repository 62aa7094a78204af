import { expect, test } from "vitest";
import { admin, cron, ok, refusal } from "../harness/api.ts";
import { advance } from "../harness/clock.ts";
import { configure } from "../harness/env.ts";
import { caughtUp, moveClock, newUser, ops, payInFull, wireEstate } from "../harness/estate.ts";
import { logsNamed, until } from "../harness/logs.ts";
import { BILLING_URL, ESTATE_URL, refuse, serveAt, toWorker } from "../harness/network.ts";

function slipForm(content = "%PDF-1.4\n%%EOF\n") {
  const form = new FormData();
  form.set("file", new File([content], "slip.pdf"));
  form.set("amount", "56700");
  return form;
}
const explain = ({ owner_id }) => ok(ops.get(`/ops/owners/${owner_id}/explain`));

test("a blocked landlord sees what is owed, uploads a slip, follows its review and writes again", async () => {
  await configure("billing", { BANK_NAME: "Sample Bank", BANK_ACCOUNT_NAME: "Sample Ltd", BANK_ACCOUNT_NUMBER: "000" });
  const app = await wireEstate({ webhooks: false });
  const [landlord, other] = [await newUser(), await newUser()];
  await moveClock(app, landlord);
  const { pay_url } = (await landlord.post("/api/properties", { name: "Annex" })).body;
  expect(await ok(landlord.get(new URL(pay_url).pathname))).toMatchObject({
    amount_due: 56_700,
    bank: { name: "Sample Bank" },
  });
  const [invoice] = (await ok(landlord.get("/api/billing/invoices?status=open"))).data;
  expect((await ok(landlord.get(`/api/billing/invoices/${invoice.id}`))).balance).toBe(54_000);
  expect(await refusal(other.get(`/api/billing/invoices/${invoice.id}`))).toBe("404 invoice_not_found");

  expect([415, 422]).toContain((await landlord.post("/api/billing/slips", slipForm("plain text"))).status);
  const slip = await ok(landlord.post("/api/billing/slips", slipForm()));
  expect((await explain(landlord)).cause).toMatch(
    new RegExp(
      `^Blocked: the subscription is suspended; invoice ${invoice.number} is unpaid \\(MVR 540.00, .*a slip is waiting for review.$`,
    ),
  );
  await ok(admin.post(`/v1/slips/${slip.id}/approve`, { amount: 56_700, reference: "REF-1" }));
  expect((await ok(landlord.get("/api/billing/slips"))).data).toMatchObject([{ status: "approved" }]);
  expect((await ok(other.get("/api/billing/slips"))).data).toEqual([]);
  expect(await landlord.write()).toBe(201);
});

test("cancelling and subscribing again makes a new subscription each time", async () => {
  await wireEstate({ webhooks: false });
  const landlord = await newUser();
  expect(await refusal(landlord.post("/api/billing/subscribe"))).toBe("409 subscription_exists");
  expect((await ok(landlord.post("/api/billing/cancel"))).cancel_at_period_end).toBe(true);
  expect((await ok(landlord.post("/api/billing/undo-cancel"))).cancel_at_period_end).toBe(false);
  const ids = new Set();
  for (let round = 0; round < 2; round++) {
    ids.add((await ok(landlord.post("/api/billing/cancel", { at_period_end: false }))).id);
    expect(await landlord.write()).toBe(402);
    expect(await refusal(landlord.post("/api/billing/subscribe", { plan: "free" }))).toBe("422 plan_not_offered");
    const clicks = await Promise.all([1, 2].map(() => landlord.post("/api/billing/subscribe")));
    expect(clicks.map(({ status }) => status).toSorted()).toEqual([201, 409]);
    expect(await landlord.write()).toBe(201);
  }
  ids.add((await ok(landlord.get("/api/billing/account"))).subscription.id);
  expect(ids.size).toBe(3);
});

test("billing's troubles reach a landlord as 503, and never as a refusal of their own token", async () => {
  await wireEstate({ webhooks: false });
  const landlord = await newUser();
  await configure("estate", { BILLING_API_KEY: "not-the-key" });
  expect(await refusal(landlord.get("/api/billing/invoices"))).toBe("503 billing_unavailable");
  serveAt(BILLING_URL, refuse);
  expect(await refusal(landlord.post("/api/billing/slips", slipForm()))).toBe("503 billing_unavailable");
});

test("the reconciler heals lost webhooks from the feed, once", async () => {
  const app = await wireEstate({ webhooks: false });
  const landlord = await newUser();
  await landlord.write();
  await moveClock(app, landlord);
  expect((await explain(landlord)).cause).toMatch(/^Not blocked: .* still cached/);
  await cron("estate");
  await caughtUp(app);
  expect(await landlord.write()).toBe(402);
  await payInFull(app, landlord);
  await Promise.all([cron("estate"), cron("estate")]);
  await cron("estate");
  const published = (await ok(app.get("/v1/events"))).data.map(({ event_id }) => event_id);
  expect(
    logsNamed("reconcile.healed")
      .map(({ event_id }) => event_id)
      .toSorted(),
  ).toEqual(published.toSorted());
});

test("the reconciler follows many pages, and starts again when its cursor has been pruned", async () => {
  const app = await wireEstate({ webhooks: false });
  const publish = (length) =>
    ok(app.post("/v1/events/batch", { events: Array.from({ length }, () => ({ type: "a.b", data: 1 })) }));
  const inInbox = async ({ event_ids }) => (await ops.get(`/ops/inbox/billing/${event_ids.at(-1)}`)).status === 200;
  const first = await publish(120);
  await cron("estate");
  expect(await inInbox(first)).toBe(true);
  const second = await publish(1);
  serveAt(BILLING_URL, (request) =>
    toWorker(new Request(request.url.replace(first.event_ids.at(-1), "evt_pruned"), request)),
  );
  await cron("estate");
  expect([logsNamed("reconcile.restarted").length, await inInbox(second)]).toEqual([1, true]);
});

test("the reconciler starts again only once when the whole feed has been pruned", async () => {
  const app = await wireEstate({ webhooks: false });
  await ok(app.post("/v1/events", { type: "a.b", data: 1 }));
  await cron("estate");
  await advance(31 * 86_400_000);
  await cron("billing");
  await cron("estate");
  await cron("estate");
  expect(logsNamed("reconcile.restarted")).toHaveLength(1);
});

test("explain leaves out a failed delivery once its event has been sent again", async () => {
  await configure("billing", { RETRY_LADDER: "1s" });
  const app = await wireEstate();
  serveAt(ESTATE_URL, () => new Response(null, { status: 500 }));
  const landlord = await newUser();
  const failed = async () => (await explain(landlord)).failed_deliveries;
  const [{ id: endpoint_id }] = (await ok(app.get("/v1/endpoints"))).data;
  await until(async () => {
    await advance(1000);
    const deliveries = await failed();
    return deliveries.length > 0 && deliveries.every(({ status }) => status === "exhausted");
  });
  serveAt(ESTATE_URL, toWorker);
  await ok(app.post(`/v1/endpoints/${endpoint_id}/recover`, { since: "2020-01-01T00:00:00Z" }));
  await until(async () => (await failed()).length === 0);
  expect((await ok(app.get("/v1/deliveries?status=exhausted"))).data).not.toEqual([]);
});

test("explain names failed deliveries, and what the gate does while billing is down", async () => {
  const app = await wireEstate();
  serveAt(ESTATE_URL, () => new Response(null, { status: 500 }));
  const landlord = await newUser();
  await moveClock(app, landlord);
  await landlord.write();
  await expect
    .poll(async () => (await explain(landlord)).failed_deliveries[0], { timeout: 30_000 })
    .toMatchObject({ response_code: 500 });
  serveAt(BILLING_URL, refuse);
  expect(await explain(landlord)).toMatchObject({
    blocked: true,
    cause: "Blocked: billing is not answering, and by its last answer the subscription is suspended.",
    billing: null,
    cached: { entitlement: { status: "suspended" } },
  });
  expect(await refusal(ops.get("/ops/owners/nobody/explain"))).toBe("404 owner_not_found");
});

test("the report lists who is blocked now and who soon will be, and owners come in pages", async () => {
  const app = await wireEstate();
  const [blocked, soon, fine] = [await newUser(), await newUser(), await newUser()];
  await moveClock(app, blocked);
  await moveClock(app, soon, 20);
  await caughtUp(app);
  const { data } = await ok(ops.get("/ops/would-block"));
  expect(Object.fromEntries(data.map(({ email, blocked_now }) => [email, blocked_now]))).toEqual({
    [blocked.email]: true,
    [soon.email]: false,
  });
  const { next_cursor } = await ok(ops.get("/ops/owners?limit=2"));
  expect(await ok(ops.get(`/ops/owners?after=${next_cursor}`))).toMatchObject({
    data: [{ owner_id: fine.owner_id }],
    next_cursor: null,
  });
  await expect
    .poll(async () => (await ops.get("/metrics")).text, { timeout: 30_000 })
    .toContain('doorbell_owners_suspended{worker="estate"} 1');
});

test("a landlord who was erased in billing is blocked in no report, and becomes a customer again", async () => {
  const app = await wireEstate({ webhooks: false });
  const landlord = await newUser();
  await ok(landlord.post("/api/billing/cancel", { at_period_end: false }));
  const { id } = await ok(app.post(`/v1/customers/${landlord.owner_id}/erase`, {}));
  expect((await ok(app.get("/v1/reports/blocked"))).data).toEqual([]);
  await ok(landlord.get("/api/billing/account"));
  expect((await ok(app.get(`/v1/customers/${landlord.owner_id}`))).id).not.toBe(id);
});

import { applyD1Migrations } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { all, enrol, openShop, pluck } from "../billing/shop.ts";
import { signedIn } from "../console/tab.ts";
import { admin, cron, newApp, ok, refusal } from "../harness/api.ts";
import { advance } from "../harness/clock.ts";
import { d1Fault, interceptD1 } from "../harness/d1.ts";
import { settled } from "../harness/deferred.ts";
import { configure, envs } from "../harness/env.ts";
import { logged, until } from "../harness/logs.ts";
import { newSink, publish, publishMany } from "../harness/sink.ts";
import { hurried } from "../harness/timers.ts";

const DAY = 86_400_000;
const count = (db, table) => db.prepare(`select count(*) as n from ${table}`).first("n");
const failing = async () =>
  pluck(
    (await admin.get("/v1/health")).body.checks.filter((check) => !check.ok),
    "name",
  );

async function addDatabase() {
  await applyD1Migrations(env.SPARE_DB, env.MIGRATIONS.webhooks);
  await configure("billing", { WEBHOOK_DB_2: env.SPARE_DB });
}

test("a billing change is in the feed at once, even when its wake is lost", async () => {
  const { DISPATCHER } = envs.billing;
  const deaf = (name) => ({ wake: async () => {}, sync: () => DISPATCHER.getByName(name).sync() });
  await configure("billing", { DISPATCHER: { getByName: deaf } });
  const owner = await enrol(await openShop());
  for (let payments = 1; payments <= 3; payments++) {
    await owner.pay(100);
    expect(await owner.events("customer.payment_received")).toHaveLength(payments);
  }
});

test("billing's events and an app's own keep the order in which they were answered", async () => {
  const app = await openShop();
  const owner = await enrol(app);
  for (let round = 0; round < 5; round++) {
    await owner.pay(100);
    await publish(app);
  }
  const types = pluck(await all(app, "/v1/events"), "type").filter((type) => /shipped|received/.test(type));
  expect(types).toEqual(Array(5).fill(["customer.payment_received", "order.shipped"]).flat());
});

test("an event that is relayed again, because its acknowledgement was lost, is stored and sent once", async () => {
  const app = await openShop();
  const sink = await newSink(app);
  const forgetful = (send, { queries }) =>
    queries[0].sql.startsWith('delete from "outbox"') ? Promise.reject(d1Fault()) : send();
  await configure("billing", { BILLING_DB: interceptD1(env.BILLING_DB, forgetful) });
  await enrol(app);
  await logged("relay.failed", {}, 2);
  const waiting = await count(env.BILLING_DB, "outbox");
  await logged("delivery.succeeded", {}, waiting);
  await configure("billing", { BILLING_DB: env.BILLING_DB });
  await cron("billing");
  await until(async () => (await count(env.BILLING_DB, "outbox")) === 0);
  expect([(await all(app, "/v1/events")).length, (await sink.deliveries()).length]).toEqual([waiting, waiting]);
});

test("publishing and delivering write nothing to the books' database", async () => {
  const app = await newApp();
  const sink = await newSink(app);
  await settled();
  const writes = [];
  const watch = (send, { queries }) => {
    writes.push(...queries.filter(({ sql }) => !/^\s*select/.test(sql)));
    return send();
  };
  await configure("billing", { BILLING_DB: interceptD1(env.BILLING_DB, watch) });
  const { event_id } = await ok(app.post("/v1/events", { type: "a.b", data: 1 }, { "idempotency-key": "k" }));
  await ok(app.post(`/v1/events/${event_id}/replay`, { endpoint_id: sink.id }, { "idempotency-key": "l" }));
  await logged("delivery.succeeded", {}, 2);
  expect(writes).toEqual([]);
});

test("while the webhook database is down, billing works and stays up, and its events come afterwards in order", async () => {
  const app = await openShop();
  const sink = await newSink(app, undefined, { concurrency: 1, event_types: ["customer.payment_received"] });
  await configure("billing", { WEBHOOK_DB: interceptD1(env.WEBHOOK_DB, () => Promise.reject(d1Fault())) });
  const owner = await enrol(app);
  const payments = [await owner.pay(100), await owner.pay(200), await owner.pay(300)];
  const refusals = await hurried(() =>
    Promise.all(Array.from({ length: 10 }, () => app.post("/v1/events", { type: "a.b", data: 1 }))),
  );
  expect(refusals.every(({ status }) => status >= 500)).toBe(true);
  await advance(6 * 60_000);
  await hurried(() => cron("billing"));
  await until(async () => !(await ok(admin.get("/v1/health/canary"))).pending);
  expect(await admin.get("/health")).toMatchObject({ status: 200, body: { status: "degraded" } });
  expect(await failing()).toContain("outbox_age_seconds");
  await ok(admin.get("/metrics"));
  const tab = await signedIn();
  expect((await hurried(() => tab.open("/console"))).html).toContain("Webhooks cannot be read just now");

  await configure("billing", { WEBHOOK_DB: env.WEBHOOK_DB });
  await cron("billing");
  expect((await sink.arrived(3)).map(({ event }) => event.data.payment_id)).toEqual(pluck(payments, "id"));
});

test("past its quota an app's publishes are refused, billing's events are not, and pruning gives the room back", async () => {
  const [app, neighbour] = [await openShop(), await newApp()];
  const sink = await newSink(app);
  await ok(admin.patch(`/v1/apps/${app.id}`, { storage_quota_bytes: 50_000 }));
  const post = (bytes, headers) => app.post("/v1/events", { type: "a.b", data: "x".repeat(bytes) }, headers);
  const first = await ok(post(10, { "idempotency-key": "first" }));
  const answers = await Promise.all(Array.from({ length: 10 }, () => post(10_000)));
  expect(answers.filter(({ status }) => status === 202)).toHaveLength(4);
  expect(await refusal(post(10_000))).toBe("409 storage_quota_exceeded");
  await publish(neighbour);

  await ok(admin.patch(`/v1/apps/${app.id}`, { storage_quota_bytes: 1000 }));
  expect(await ok(post(10, { "idempotency-key": "first" }))).toEqual(first);
  expect(await refusal(app.post(`/v1/endpoints/${sink.id}/test`))).toBe("409 storage_quota_exceeded");
  const owner = await enrol(app, { paid_through: "2030-01-01" });
  await owner.pay(100);
  expect(await owner.events("customer.payment_received")).toHaveLength(1);

  await until(async () => (await sink.deliveries("&status=pending")).length === 0);
  await advance(31 * DAY);
  await cron("billing");
  expect(await ok(app.get("/v1/storage"))).toEqual({ used_bytes: 0, quota_bytes: 1000 });
  await ok(post(10));
});

test("what is sent by hand counts toward storage, and is given back exactly", async () => {
  const app = await newApp();
  const [event_id] = await publishMany(app, 3);
  const sink = await newSink(app);
  await ok(app.post(`/v1/events/${event_id}/replay`, { endpoint_id: sink.id }));
  await ok(app.post(`/v1/endpoints/${sink.id}/test`));
  for (const _ of [1, 2]) await ok(app.post(`/v1/endpoints/${sink.id}/recover`, { since: "2020-01-01T00:00:00Z" }));
  await logged("delivery.succeeded", {}, 4);
  await advance(31 * DAY);
  await cron("billing");
  expect((await ok(app.get("/v1/storage"))).used_bytes).toBe(0);
});

test("a second database takes new apps, each with its own events, and the audit trail shows both", async () => {
  const first = await openShop();
  await addDatabase();
  const second = await newApp();
  expect(await ok(second.get("/v1/app"))).toMatchObject({ webhook_database: "WEBHOOK_DB_2" });
  expect(await refusal(admin.post("/v1/apps", { name: "X", webhook_database: "WEBHOOK_DB_3" }))).toBe(
    "422 invalid_request",
  );
  for (const [app, db] of [
    [first, env.WEBHOOK_DB],
    [second, env.SPARE_DB],
  ]) {
    const sink = await newSink(app);
    await enrol(app);
    await publish(app);
    const feed = pluck(await all(app, "/v1/events"), "event_id");
    expect((await sink.arrived(feed.length)).map(({ event }) => event.event_id).sort()).toEqual(feed.sort());
    expect(await count(db, "events")).toBe(feed.length);
  }
  await ok(admin.post("/v1/keys", { name: "Last" }));
  const trail = (await ok(admin.get("/v1/audit"))).data;
  expect(pluck(trail, "action").slice(-4)).toEqual([
    "app.created",
    "endpoint.created",
    "endpoint.created",
    "key.created",
  ]);
  for (const order of ["oldest", "newest"]) {
    const paged = [];
    for (let after = ""; after !== null; ) {
      const page = await ok(admin.get(`/v1/audit?limit=2&order=${order}&after=${after}`));
      paged.push(...page.data);
      after = page.next_cursor;
    }
    expect(paged).toEqual(order === "oldest" ? trail : trail.toReversed());
  }
});

test("one database that is down holds up no other", async () => {
  const stricken = await openShop();
  await addDatabase();
  const app = await newApp();
  const sink = await newSink(app);
  await configure("billing", { WEBHOOK_DB: interceptD1(env.WEBHOOK_DB, () => Promise.reject(d1Fault())) });
  await enrol(stricken);
  await enrol(app);
  await logged("delivery.succeeded", { endpoint_id: sink.id });
});

test("an endpoint hours behind by its own rate limit leaves health ok", async () => {
  const app = await newApp();
  await newSink(app, undefined, { rate_limit: 1 });
  await publishMany(app, 100);
  await advance(3 * 3_600_000);
  await cron("billing");
  await until(async () => (await failing()).length === 0);
});

test("a changed ENCRYPTION_KEY is named, holds deliveries, and with the old key too everything is sealed again", async () => {
  const app = await newApp();
  const sink = await newSink(app, undefined, { headers: { authorization: "Basic kept" } });
  const send = () => ok(app.post("/v1/events", { type: "a.b", data: 1 }, { "idempotency-key": "k" }));
  const first = await send();
  await logged("delivery.succeeded");
  const old = envs.billing.ENCRYPTION_KEY;
  await configure("billing", { ENCRYPTION_KEY: "another-encryption-key" });
  await publish(app);
  await logged("endpoint.unreadable", { endpoint_id: sink.id });
  expect(await failing()).toEqual(["unreadable_endpoints"]);
  expect(await ok(app.get(`/v1/endpoints/${sink.id}`))).toMatchObject({ secrets_readable: false });
  expect(await refusal(app.get(`/v1/endpoints/${sink.id}/secret`))).toBe("409 secrets_unreadable");

  await configure("billing", { PREVIOUS_ENCRYPTION_KEY: old });
  await cron("billing");
  await logged("delivery.succeeded", {}, 2);
  await configure("billing", { PREVIOUS_ENCRYPTION_KEY: undefined });
  expect(await failing()).toEqual([]);
  expect((await ok(app.get(`/v1/endpoints/${sink.id}/secret`))).secret).toBe(sink.secret);
  expect(await send()).toEqual(first);
  await publish(app);
  expect((await sink.arrived(3))[2].headers.authorization).toBe("Basic kept");
});

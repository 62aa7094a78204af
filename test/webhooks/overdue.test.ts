import { expect, test } from "vitest";
import { all } from "../billing/shop.ts";
import { admin, cron, newApp, ok, refusal } from "../harness/api.ts";
import { advance } from "../harness/clock.ts";
import { configure, envs } from "../harness/env.ts";
import { logged } from "../harness/logs.ts";
import { newSink, publish, publishMany } from "../harness/sink.ts";

const DAY = 86_400_000;
const THEIRS = { external_ref: "acme" };
const large = { ...THEIRS, data: "x".repeat(10_000) };

const pass = (days) => advance(days * DAY).then(() => cron("billing"));
const losses = async (app) => (await all(app, "/v1/events?type=doorbell.endpoint.dropped")).map(({ data }) => data);
const fillQuota = async (app) =>
  ok(admin.patch(`/v1/apps/${app.id}`, { storage_quota_bytes: (await ok(app.get("/v1/storage"))).used_bytes }));
const publishing = (app) => refusal(app.post("/v1/events", { type: "order.shipped", data: {} }));

async function disabledSink(app, fields) {
  const sink = await newSink(app, undefined, fields);
  await ok(app.post(`/v1/endpoints/${sink.id}/disable`));
  return sink;
}

test("a customer's dead endpoint keeps everything while there is room, and then gives up only what is past RETENTION", async () => {
  const app = await newApp();
  const watcher = await newSink(app, undefined, { event_types: ["doorbell.endpoint.*"] });
  const sink = await disabledSink(app, THEIRS);
  await publishMany(app, 10, large);
  await pass(20);
  const recent = await publish(app, THEIRS);
  await pass(12);
  expect([(await sink.deliveries()).length, await losses(app)]).toEqual([11, []]);

  await fillQuota(app);
  expect(await publishing(app)).toBe("409 storage_quota_exceeded");
  await pass(0);
  expect(await publishing(app)).toBe("202 undefined");
  await watcher.arrived(1);
  expect(watcher.received()).toMatchObject([{ endpoint_id: sink.id, ...THEIRS, deliveries: 10 }]);
  await ok(app.post(`/v1/endpoints/${sink.id}/enable`));
  expect((await sink.arrived(1)).map(({ event }) => event.event_id)).toEqual([recent]);
});

test("a customer's blocked order gives up what is behind its head, and stays blocked", async () => {
  await configure("billing", { RETRY_LADDER: "1m" });
  const app = await newApp();
  const sink = await newSink(app, () => 500, { ...THEIRS, ordered: true });
  await publish(app, { ...THEIRS, data: "head" });
  await publishMany(app, 10, large);
  await logged("delivery.failed", { endpoint_id: sink.id });
  await advance(61_000);
  await logged("delivery.exhausted", { endpoint_id: sink.id });
  await pass(32);
  await publish(app, { ...THEIRS, data: "recent" });
  await fillQuota(app);
  await pass(0);
  expect(await losses(app)).toMatchObject([{ deliveries: 10 }]);
  const [head, next, ...more] = await sink.deliveries();
  expect([head.holds_back, next.blocked_by, more]).toEqual([1, head.id, []]);
  Object.assign(sink, { answer: () => 200 }).arrivals.length = 0;
  await ok(app.post(`/v1/deliveries/${head.id}/retry`));
  await sink.arrived(2);
  expect(sink.received()).toEqual(["head", "recent"]);
});

test("nothing is dropped that could not be announced", async () => {
  const app = await newApp();
  const sink = await disabledSink(app, THEIRS);
  await publish(app, large);
  await fillQuota(app);
  const { DISPATCHER } = envs.billing;
  const getByName = (name) => ({
    wake: (wake) => DISPATCHER.getByName(name).wake(wake),
    sync: () => DISPATCHER.getByName(name).sync(),
    publish: () => Promise.reject(new Error("lost")),
  });
  await configure("billing", { DISPATCHER: { getByName } });
  await pass(32);
  await logged("cron.chore_failed", { chore: "pruneHistory" });
  expect(await sink.deliveries()).toMatchObject([{ status: "pending" }]);
});

test("an app's own endpoint loses nothing, and health warns of a live app's quota", async () => {
  const [sandbox, live] = [await newApp(), await newApp({ sandbox: false })];
  const check = async () =>
    (await admin.get("/v1/health")).body.checks.find(({ name }) => name === "storage_used_percent");
  for (const app of [sandbox, live]) {
    const sink = await disabledSink(app);
    await publish(app, large);
    await fillQuota(app);
    await pass(32);
    expect([(await sink.deliveries()).length, await losses(app)]).toEqual([1, []]);
    expect(await check()).toMatchObject(app === live ? { ok: false, value: 100, severity: "degraded" } : { ok: true });
  }
});

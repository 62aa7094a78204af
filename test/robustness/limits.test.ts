import { expect, test } from "vitest";
import { all, enrol, openShop, pluck } from "../billing/shop.ts";
import { admin, cron, newApp, ok } from "../harness/api.ts";
import { advance } from "../harness/clock.ts";
import { d1Fault, interceptD1 } from "../harness/d1.ts";
import { configure, envs } from "../harness/env.ts";
import { ops, wireEstate } from "../harness/estate.ts";
import { invoke } from "../harness/invocation.ts";
import { until } from "../harness/logs.ts";
import { BILLING_URL, serveAt } from "../harness/network.ts";
import { likeProduction } from "../harness/production.ts";
import { newSink, publish, publishMany } from "../harness/sink.ts";

// The seeded runs are too small to come near most of production's limits. These loads would pass them.

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, i) => make(i)));

test("the meter notices each limit that is passed", async () => {
  const { breaches } = await likeProduction();
  const select = (...values) =>
    envs.billing.BILLING_DB.prepare("select length(?)")
      .bind(...values)
      .run()
      .catch(() => {});
  await invoke("within", () => times(6, () => select(1)));
  await invoke("wide", () => times(7, () => select(1)));
  await invoke("long", () => select(...Array(101).fill(1)));
  await invoke("large", () => select("é".repeat(1_000_001)));
  await invoke("busy", async () => {
    for (let calls = 0; calls <= 1000; calls++) await select(1);
  });
  await invoke("talkative", () => times(300, () => console.info(JSON.stringify({ name: "x".repeat(1000) }))));
  const nested = (depth) =>
    invoke("deep", () => depth < 17 && fetch(`${BILLING_URL}/deep`) && nested(depth + 1), `${BILLING_URL}/deep`);
  serveAt(BILLING_URL, () => new Response());
  nested(1);
  expect([...breaches]).toEqual([
    "wide: more than 6 open connections",
    "long: more than 100 bound parameters",
    "large: more than 2000000 bytes in a value",
    "busy: more than 1000 D1 calls",
    "talkative: more than 256000 bytes of logs",
    "deep: more than 16 nested invocations",
  ]);
});

test("the dispatcher drains more deliveries than one invocation may send, within the limits", async () => {
  const app = await newApp();
  const sink = await newSink(app);
  await ok(app.post(`/v1/endpoints/${sink.id}/disable`));
  await publishMany(app, 10_500);
  const { breaches } = await likeProduction();
  await ok(app.post(`/v1/endpoints/${sink.id}/enable`));
  await sink.arrived(10_500);
  expect([...breaches]).toEqual([]);
});

test("results that are logged after a new call has come count against that call", async () => {
  const app = await newApp();
  const sink = await newSink(app);
  await ok(app.post(`/v1/endpoints/${sink.id}/disable`));
  await publishMany(app, 3000);
  let turns = 0;
  // Results pile up behind a slow turn, and a call comes in the middle of it and of the next.
  async function interrupt(send, { queries }) {
    const turn = queries.some(({ sql }) => sql.includes('insert into "attempts"')) && ++turns;
    if (turn === 1) await scheduler.wait(300);
    if (turn === 1 || turn === 2) await ok(app.get("/v1/storage"));
    return send();
  }
  await configure("billing", { WEBHOOK_DB: interceptD1(envs.billing.WEBHOOK_DB, interrupt) });
  const { breaches } = await likeProduction();
  await ok(app.post(`/v1/endpoints/${sink.id}/enable`));
  await sink.arrived(3000);
  expect([...breaches]).toEqual([]);
});

test("the largest events, published at once, commit within the limits", async () => {
  const app = await newApp();
  const sink = await newSink(app);
  const { breaches } = await likeProduction();
  await times(12, (i) => publish(app, { data: (i % 2 ? "€" : '"').repeat(85_000) }));
  await sink.arrived(12);
  expect([...breaches]).toEqual([]);
});

test("a failed group of 400 publishes is tried again within the limits", async () => {
  const app = await newApp();
  let arrived = 0;
  let commits = 0;
  const { WEBHOOK_DB, DISPATCHER } = envs.billing;
  await configure("billing", {
    DISPATCHER: { getByName: (name) => ({ publish: (it) => ++arrived && DISPATCHER.getByName(name).publish(it) }) },
    WEBHOOK_DB: interceptD1(WEBHOOK_DB, async (send, { queries }) => {
      // The first commit waits, so that everyone else shares the second, which fails.
      const commit = queries.some(({ sql }) => sql.startsWith('insert into "events"')) && ++commits;
      while (commit === 1 && arrived < 400) await scheduler.wait(5);
      if (commit === 2) throw d1Fault();
      return send();
    }),
  });
  const { breaches } = await likeProduction();
  const event = { type: "order.shipped", data: {} };
  await times(400, (i) => ok(app.post("/v1/events", event, { "idempotency-key": `key-${i}` })));
  expect([...breaches]).toEqual([]);
});

test("the estate's cron takes in 90 missed events and checks its health, within the limits", async () => {
  const app = await wireEstate({ webhooks: false });
  await publishMany(app, 90);
  const { breaches } = await likeProduction();
  await cron("estate");
  expect((await ok(ops.get("/ops/inbox?limit=100"))).data).toHaveLength(90);
  expect([...breaches]).toEqual([]);
});

test("cron renews 300 accounts, and the queue takes a pile of canaries, within the limits", async () => {
  const app = await openShop();
  await times(300, (i) => enrol(app, { external_ref: `o${i}`, paid_through: "2027-01-31" }));
  const { breaches } = await likeProduction();
  await advance(32 * 86_400_000);
  await times(20, () => envs.billing.WEBHOOKS.send({ kind: "canary" }));
  await cron("billing");
  await until(async () => (await admin.get("/v1/health")).status === 200);
  expect([...breaches]).toEqual([]);
  expect(pluck(await all(admin, "/v1/invoices"), "period_start")).toEqual(Array(300).fill("2027-02-01"));
});

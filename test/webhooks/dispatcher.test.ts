import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { newApp, ok } from "../harness/api.ts";
import { interceptD1 } from "../harness/d1.ts";
import { configure, envs } from "../harness/env.ts";
import { logged, logsNamed, until } from "../harness/logs.ts";
import { hang, serveAt } from "../harness/network.ts";
import { newSink, publish, publishMany } from "../harness/sink.ts";

test("a healthy endpoint gets its event while a hung one has 10,000 waiting", async () => {
  const app = await newApp();
  const hung = await newSink(app, hang);
  await publishMany(app, 10_000);
  const healthy = await newSink(app);
  await publish(app);
  expect((await healthy.attempted(1)).status).toBe("succeeded");
  expect(hung.arrivals).toHaveLength(5);
});

test.each([1, 5, 12, 50])("concurrency %i is reached, and never passed", async (concurrency) => {
  const app = await newApp();
  const inFlight = { now: 0, most: 0 };
  const answer = async () => {
    inFlight.most = Math.max(inFlight.most, ++inFlight.now);
    // Far longer than the noise of a busy machine.
    await scheduler.wait(concurrency === 1 ? 1 : 200);
    inFlight.now--;
    return 200;
  };
  const sink = await newSink(app, answer, { concurrency });
  const ids = await publishMany(app, 20 + 8 * concurrency);
  await logged("delivery.succeeded", { endpoint_id: sink.id }, ids.length);
  expect(inFlight.most).toBe(concurrency);
  const arrived = sink.arrivals.map(({ event }) => event.event_id);
  expect(concurrency === 1 ? arrived : arrived.sort()).toEqual(concurrency === 1 ? ids : ids.sort());
});

test("a rate limit spaces requests", async () => {
  const app = await newApp();
  const sink = await newSink(app, undefined, { rate_limit: 20, concurrency: 10 });
  await publishMany(app, 22);
  await logged("delivery.succeeded", {}, 22);
  const times = (await sink.deliveries()).map(({ attempts }) => Date.parse(attempts[0].attempted_at));
  expect(Math.max(...times) - Math.min(...times)).toBeGreaterThanOrEqual(990);
});

test("once a disable has answered, nothing more is sent from the page in hand", async () => {
  const app = await newApp();
  let released = false;
  const sink = await newSink(app, () => until(() => released && 200), { concurrency: 2 });
  await publishMany(app, 50);
  await sink.arrived(2);
  await ok(app.post(`/v1/endpoints/${sink.id}/disable`));
  released = true;
  await logged("delivery.succeeded", {}, 2);
  expect(sink.arrivals).toHaveLength(2);
});

test("a line that is current sends a new event without reading it, and one whose endpoint changed reads", async () => {
  let readsFail = false;
  const noReads = (send, { queries }) =>
    readsFail && queries.some(({ sql }) => sql.includes("as all_ahead")) ? hang() : send();
  await configure("billing", { WEBHOOK_DB: interceptD1(env.WEBHOOK_DB, noReads) });
  const app = await newApp();
  const sink = await newSink(app);
  await publish(app);
  await logged("delivery.succeeded");
  // As if the wake that follows a change had been lost.
  await env.WEBHOOK_DB.exec("update endpoints set url = 'https://moved.example.com', version = version + 1");
  const moved = [];
  serveAt("https://moved.example.com", async (request) => new Response(String(moved.push(await request.json()))));
  await publish(app);
  await logged("delivery.succeeded", {}, 2);

  readsFail = true;
  const event_id = await publish(app);
  expect((await until(() => moved[1])).event_id).toBe(event_id);
  expect(sink.arrivals).toHaveLength(1);
});

test("with concurrency 1, publishes that race arrive in the feed's order", async () => {
  // The calls that were made first arrive last.
  const { DISPATCHER } = envs.billing;
  let calls = 0;
  const overtaken = (name) => ({
    sync: () => DISPATCHER.getByName(name).sync(),
    publish: (it) => scheduler.wait(Math.max(0, 100 - 3 * calls++)).then(() => DISPATCHER.getByName(name).publish(it)),
    wake: (wake) => DISPATCHER.getByName(name).wake(wake),
  });
  await configure("billing", { DISPATCHER: { getByName: overtaken } });
  const app = await newApp();
  const [held, live] = [
    await newSink(app, undefined, { concurrency: 1 }),
    await newSink(app, undefined, { concurrency: 1 }),
  ];
  await ok(app.post(`/v1/endpoints/${held.id}/disable`));
  await Promise.all(Array.from({ length: 60 }, () => publish(app)));
  await ok(app.post(`/v1/endpoints/${held.id}/enable`));
  const feed = (await ok(app.get("/v1/events?limit=100"))).data.map(({ event_id }) => event_id);
  for (const sink of [held, live]) expect((await sink.arrived(60)).map(({ event }) => event.event_id)).toEqual(feed);
});

test("a full batch to 50 endpoints at the highest concurrency starts few requests, and another app is served", async () => {
  const [busy, quiet] = [await newApp(), await newApp()];
  const sinks = [];
  while (sinks.length < 50) sinks.push(await newSink(busy, hang, { concurrency: 500 }));
  await newSink(quiet);
  await publishMany(busy, 500);
  await logged("delivery.succeeded", { event_id: await publish(quiet) });
  for (const sink of sinks) await sink.arrived(5);
  expect(sinks.flatMap(({ arrivals }) => arrivals)).toHaveLength(250);
});

test("200 hung endpoints leave connections for one that answers", async () => {
  for (let apps = 0; apps < 4; apps++) {
    const app = await newApp();
    await Promise.all(Array.from({ length: 50 }, () => newSink(app, hang)));
    await publishMany(app, 20);
  }
  const app = await newApp();
  await newSink(app);
  await publishMany(app, 30);
  await logged("delivery.succeeded", {}, 30);
  expect(logsNamed("delivery.failed")).toEqual([]);
});

test("a sender that is lost costs no rung", async () => {
  const { SENDER } = envs.billing;
  const broken = { send: () => Promise.reject(new Error("Network connection lost.")) };
  await configure("billing", {
    SENDER: { getByName: (name) => (name.endsWith("/0") ? broken : SENDER.getByName(name)) },
  });
  const app = await newApp();
  const sink = await newSink(app);
  await publish(app);
  expect(await sink.attempted(1)).toMatchObject({ status: "succeeded", attempts: [{ response_code: 200 }] });
});

test("deliveries leave by the EGRESS binding, and objects are asked for at LOCATION_HINT", async () => {
  const [urls, hints] = [[], new Set()];
  const noting = (real) => ({ getByName: (name, options) => hints.add(options?.locationHint) && real.getByName(name) });
  await configure("billing", {
    EGRESS: { fetch: async (url) => new Response(String(urls.push(url))) },
    LOCATION_HINT: "weur",
    SENDER: noting(envs.billing.SENDER),
    DISPATCHER: noting(envs.billing.DISPATCHER),
  });
  const app = await newApp();
  const sink = await newSink(app);
  await publish(app);
  await logged("delivery.succeeded");
  expect([urls, sink.arrivals, [...hints]]).toEqual([[sink.url], [], ["weur"]]);
});

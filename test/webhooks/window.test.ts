import { expect, test } from "vitest";
import { Window } from "../../src/webhooks/dispatch/window.ts";
import { newApp, ok } from "../harness/api.ts";
import { logged, logsNamed, until } from "../harness/logs.ts";
import { refuse } from "../harness/network.ts";
import { newSink, publish, publishMany } from "../harness/sink.ts";

/** Wraps an answer, and counts the requests that are in it. */
function counting(answer) {
  const load = { now: 0, most: 0 };
  async function counted() {
    load.most = Math.max(load.most, ++load.now);
    try {
      return await answer(load.now);
    } finally {
      load.now--;
    }
  }
  return { load, answer: counted };
}

const okAfter = (ms) => scheduler.wait(ms).then(() => 200);

async function drain(answer, events, fields) {
  const app = await newApp();
  const sink = await newSink(app, answer, fields);
  await publishMany(app, events);
  await logged("delivery.succeeded", {}, events);
  return sink;
}

/** A failure that used a rung sets the next try in the future. */
const climbed = () =>
  logsNamed("delivery.failed").filter(({ next_retry_at }) => Date.parse(next_retry_at) > Date.now());

test("with a backlog and steady answers, the window grows past 250", async () => {
  const { load, answer } = counting(() => okAfter(load.most > 250 ? 0 : 800));
  await drain(answer, 1200);
  expect(load.most).toBeGreaterThan(250);
});

test("a server that takes 8 at a time and queues the rest gets everything, with no long queue", async () => {
  const workers = Array(8).fill(0);
  const { load, answer } = counting(() => {
    const next = workers.indexOf(Math.min(...workers));
    workers[next] = Math.max(workers[next], Date.now()) + 50;
    return okAfter(workers[next] - Date.now());
  });
  await drain(answer, 400);
  expect(logsNamed("delivery.failed")).toEqual([]);
  expect(load.most).toBeGreaterThanOrEqual(8);
  expect(load.most).toBeLessThan(100);
});

test.each([
  [429, 20, 1000],
  [429, 2, 150],
  [503, 12, 400],
])("a server that answers %i past %i at once gets everything, with no rung used", async (status, most, events) => {
  const { answer } = counting((now) => (now > most ? status : okAfter(most > 2 ? 100 : 20)));
  const sink = await drain(answer, events);
  expect(climbed()).toEqual([]);
  if (most > 2) expect(sink.arrivals.length - events).toBeLessThan(events * 0.05);
  expect(logsNamed("endpoint.catching_up")).toEqual([]);
});

test("a server that answers 503 past 2 at once gets everything, with no wait on the ladder", async () => {
  // Refusals that took no time could use up the backlog before the first success, which is how an outage looks.
  let working = 0;
  async function answer() {
    if (working === 2) return scheduler.wait(5).then(() => 503);
    working++;
    return okAfter(20).finally(() => working--);
  }
  await drain(answer, 150);
  expect(logsNamed("delivery.succeeded")).toHaveLength(150);
});

test.each([
  ["answers 502", () => 502],
  ["drops connections", refuse],
])("a server that %s past 12 at once is not pressed further", async (_, fail) => {
  const { answer } = counting((now) => (now > 12 ? fail() : okAfter(50)));
  const app = await newApp();
  await newSink(app, answer);
  await publishMany(app, 400);
  await until(() => logsNamed("delivery.succeeded").length + climbed().length >= 400);
  expect(climbed().length).toBeLessThan(8);
});

test.each([429, 503])("a server that answers %i past a rate gets everything, with no rung used", async (status) => {
  const taken = [];
  const sink = await drain(() => {
    if (taken.at(-100) > Date.now() - 500) return status;
    taken.push(Date.now());
    return 200;
  }, 300);
  expect(climbed()).toEqual([]);
  expect(sink.arrivals.length).toBeLessThan(360);
});

test("a delivery that is throttled in a backlog waits for Retry-After, and not for a rung", async () => {
  const app = await newApp();
  const throttled = () => new Response("", { status: 429, headers: { "retry-after": "5" } });
  const sink = await newSink(app, () => (sink.arrivals.length === 3 ? throttled() : 200), { concurrency: 1 });
  await publishMany(app, 5);
  const { next_retry_at } = await logged("delivery.failed");
  expect(Date.parse(next_retry_at) - Date.now()).toBeLessThanOrEqual(5000);
});

test("an event that is always refused in a backlog reaches the ladder, and the rest arrive", async () => {
  const app = await newApp();
  const sink = await newSink(
    app,
    () => (sink.arrivals.at(-1).event.event_id === sink.arrivals[3]?.event.event_id ? 503 : 200),
    { concurrency: 1 },
  );
  await publishMany(app, 20);
  await logged("delivery.succeeded", {}, 19);
  await logged("delivery.failed", {}, 11);
  expect(climbed().map(({ attempt }) => attempt)).toEqual([11]);
});

test("a backlog's new URL that answers 503 shows as failing at once", async () => {
  const app = await newApp();
  const sink = await newSink(app);
  await publishMany(app, 20);
  await logged("delivery.succeeded", {}, 20);
  sink.answer = () => 503;
  await ok(app.patch(`/v1/endpoints/${sink.id}`, { url: `${sink.url}?moved` }));
  await logged("delivery.failed", { event_id: await publish(app) });
  expect(climbed()).toHaveLength(1);
  expect((await ok(app.get(`/v1/endpoints/${sink.id}`))).failing_since).not.toBeNull();
});

test("an endpoint that answers 429 to everything still climbs the ladder", async () => {
  const app = await newApp();
  await newSink(app, () => 429);
  await publishMany(app, 10);
  await until(() => climbed().length === 10);
});

test("the window shrinks when answers slow down, and grows again when they recover", () => {
  const window = new Window();
  const answers = (count, latency_ms) => {
    for (let i = 0; i < count; i++) {
      window.observe({ response_code: 200, latency_ms }, { alongside: window.size, cuts: window.cuts }, true);
    }
    return window.size;
  };
  expect(answers(95, 100)).toBe(100);
  expect(answers(100, 1000)).toBeLessThan(60);
  expect(answers(200, 100)).toBeGreaterThan(100);
});

test.each([
  ["closes", refuse],
  ["closes behind Cloudflare's 520", () => 520],
])("a kept-alive connection that %s is sent to again at once, and nothing is recorded", async (_, close) => {
  const app = await newApp();
  const sink = await newSink(app, () => (sink.arrivals.length % 2 ? 200 : close()));
  for (let count = 1; count <= 4; count++) {
    await publish(app);
    await logged("delivery.succeeded", {}, count);
  }
  expect(sink.arrivals).toHaveLength(7);
  expect((await sink.deliveries()).map(({ attempts }) => attempts.length)).toEqual([1, 1, 1, 1]);
});

test.each([
  [502, false],
  [521, false],
  [400, false],
  [429, true],
  [503, true],
])("%i with Retry-After delays its delivery; whether it pauses the endpoint: %s", async (status, pauses) => {
  const app = await newApp();
  const sink = await newSink(app, () => new Response("", { status, headers: { "retry-after": "120" } }));
  await publish(app);
  const [{ attempted_at, next_retry_at }] = (await sink.attempted(1)).attempts;
  expect((Date.parse(next_retry_at) - Date.parse(attempted_at)) / 1000).toBeCloseTo(120, -1);
  expect((await ok(app.get(`/v1/endpoints/${sink.id}`))).paused_until !== null).toBe(pauses);
  if (pauses) return;
  sink.answer = () => 200;
  await logged("delivery.succeeded", { event_id: await publish(app) });
});

test.each([1, 100, null])("rate_limit 10 never lets 12 through in a second, at concurrency %s", async (concurrency) => {
  const times = [];
  await drain(() => times.push(Date.now()) && okAfter(times.length % 7 ? 0 : 300), 24, { rate_limit: 10, concurrency });
  expect(times.filter((time, i) => times[i + 11] - time < 1000)).toEqual([]);
});

test("nothing is sent twice when concurrency changes with 40 requests in flight", async () => {
  const app = await newApp();
  let released = false;
  const { load, answer } = counting(async () => {
    await scheduler.wait(150);
    return until(() => (released || load.most < 40) && 200);
  });
  const sink = await newSink(app, answer, { concurrency: 40 });
  const ids = await publishMany(app, 300);
  await until(() => load.now === 40);
  for (const concurrency of [3, 100, 17]) await ok(app.patch(`/v1/endpoints/${sink.id}`, { concurrency }));
  released = true;
  await logged("delivery.succeeded", {}, 300);
  expect(sink.arrivals.map(({ event }) => event.event_id).sort()).toEqual(ids.sort());
});

test("a request that hangs holds back none of those that were to follow it", async () => {
  const app = await newApp();
  const sink = await newSink(app, () => (sink.arrivals.length === 100 ? new Promise(() => {}) : 200));
  await publishMany(app, 400);
  await logged("delivery.succeeded", {}, 399);
  expect(logsNamed("delivery.failed")).toEqual([]);
  expect(sink.arrivals).toHaveLength(400);
});

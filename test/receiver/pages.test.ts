import { expect, test } from "vitest";
import { doorbellHandler } from "../../src/estate/subscription/doorbell.ts";
import { openDb } from "../../src/platform/db/d1.ts";
import { createLog } from "../../src/platform/log.ts";
import { createInbox, memoryInboxStore } from "../../src/sdk/receiver/index.ts";
import { ok } from "../harness/api.ts";
import { interceptD1 } from "../harness/d1.ts";
import { envs } from "../harness/env.ts";
import { billingEvent, newUser, postWebhook, wireEstate } from "../harness/estate.ts";
import { invoke } from "../harness/invocation.ts";
import { logged, logsNamed, until } from "../harness/logs.ts";
import { BILLING_URL, hang, serveAt, toWorker } from "../harness/network.ts";
import { simulateTime } from "../harness/timers.ts";

/** An inbox that starts with these types waiting, and whose `pass` moves its clock and sweeps. */
async function backlog(types, handlers, body = new Uint8Array([49])) {
  let time = 0;
  const store = memoryInboxStore();
  const progress = { status: "pending", reason: null, attempts: 0, nextAt: 0 };
  for (const [i, type] of types.entries()) store.add({ source: "shop", id: `${i}`, type, body }, progress, 0);
  const inbox = createInbox({ handlers: { shop: handlers }, store, now: () => time, log: createLog(), wakeAt() {} });
  const records = async () => (await inbox.list({ limit: 1000 })).records;
  const pass = (ms = 0) => {
    time += ms;
    return inbox.sweep();
  };
  return { records, pass };
}

test("a page has one result for each event", async () => {
  const page = () => [undefined, { ignored: "test" }, new Error("no"), Promise.reject(new Error("later"))];
  const { records, pass } = await backlog(["a", "a", "a", "a"], { a: { page } });
  await pass();
  expect(await records()).toMatchObject([
    { status: "done" },
    { status: "ignored", reason: "test" },
    { status: "pending", reason: "Error: no" },
    { status: "pending", reason: "Error: later" },
  ]);
});

test("a page with too few results finishes nothing", async () => {
  const { records, pass } = await backlog(["a", "a"], { a: { page: () => [undefined] } });
  await pass();
  expect(await records()).toMatchObject(
    Array(2).fill({ status: "pending", reason: expect.stringMatching(/1 results/) }),
  );
});

test("an event that fails its whole page costs its neighbours one attempt", async () => {
  const page = (events) => (events.some(({ id }) => id === "1") ? Promise.reject(new Error("poison")) : events);
  const { records, pass } = await backlog(["a", "a", "a"], { a: { page } });
  await pass();
  await pass(1000);
  await logged("webhook.processed", { attempts: 2 }, 2);
  expect((await records()).map(({ status }) => status)).toEqual(["done", "pending", "done"]);
});

test.each([
  [250, 1, [100, 100, 50]],
  [5, 400_000, [2, 2, 1]],
])("%i events of %i bytes come in pages of %j", async (count, bytes, expected) => {
  const sizes = [];
  const page = (events) => sizes.push(events.length) && events;
  const { pass } = await backlog(Array(count).fill("a"), { a: { page } }, new Uint8Array(bytes));
  await pass();
  await logged("webhook.processed", {}, count);
  expect(sizes).toEqual(expected);
});

test("handlers of one event run five at a time, and no attempt is counted for those that wait", async () => {
  let running = 0;
  const { records, pass } = await backlog(Array(8).fill("a"), { a: () => ++running && hang() });
  void pass();
  await until(() => running === 5);
  expect((await records()).map(({ attempts }) => attempts)).toEqual([1, 1, 1, 1, 1, 0, 0, 0]);
});

test("a store without the paged methods is refused at set-up", () => {
  expect(() => createInbox({ handlers: {}, store: { claim() {} } })).toThrow("upcoming, lease and save");
});

test("a burst about one owner needs few lookups, and every event is notified", async () => {
  await wireEstate({ webhooks: false });
  const landlord = await newUser();
  // Lookups wait until the burst is in, so five pages at most are under way and the rest make one more.
  let isIn = false;
  let lookups = 0;
  serveAt(BILLING_URL, async (request) => {
    if (request.url.endsWith("/entitlement")) lookups++;
    await until(() => isIn);
    return toWorker(request);
  });
  const events = Array.from({ length: 40 }, () => billingEvent(landlord, "invoice.created"));
  await Promise.all(
    [...events, billingEvent({ owner_id: "nobody" })].map((event) => ok(postWebhook("billing", event))),
  );
  isIn = true;
  await logged("webhook.processed", {}, 40);
  await logged("webhook.ignored", { reason: "unknown_owner" });
  expect(lookups).toBeLessThanOrEqual(6);
  expect([logsNamed("owner.rung").length, (await ok(landlord.get("/api/notifications"))).data.length]).toEqual([
    40, 40,
  ]);
});

test("one event that hangs in a full page holds up no later page", async () => {
  const page = (events) => events.map(({ id }) => (id === "0" ? hang() : undefined));
  const { pass } = await backlog(Array(150).fill("a"), { a: { page } });
  void pass();
  await logged("webhook.processed", { event_id: "149" });
  expect(logsNamed("webhook.handler_failed")).toEqual([]);
});

test("a call that outlasts its page keeps its connection from later pages, until it ends or is lost", async () => {
  const time = simulateTime();
  const stalled = [];
  const stall = (send) => new Promise((resolve) => stalled.push(() => resolve(send())));
  const { page } = doorbellHandler({ billing: {}, db: openDb(interceptD1(envs.estate.ESTATE_DB, stall)) });
  const fivePages = (signal) => Array.from({ length: 5 }, () => page([{ id: "1" }], signal).catch(() => {}));
  const deadline = new AbortController();
  const [first] = fivePages(deadline.signal);
  await until(() => stalled.length === 5);
  invoke("the inbox", () => deadline.abort());

  fivePages(new AbortController().signal);
  stalled[0]();
  await first;
  await until(() => stalled.length > 5);
  expect(stalled).toHaveLength(6);

  time.jump(60_000);
  await until(() => stalled.length === 10);
});

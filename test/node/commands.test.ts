import { beforeAll, expect, test } from "vitest";
import { register } from "../../src/cli/demo/landlord.ts";
import { createClient } from "../../src/sdk/client/index.ts";
import { createVerifier } from "../../src/sdk/signature/index.ts";
import { eventually, freePort, inDays, runningPair, sink } from "./processes.ts";

let pair;
beforeAll(async () => {
  pair = await runningPair();
});
const run = (args, input) => pair.doorbell(args, { input }).ended;

test.each(["billing", "sms", "standard", "stripe", "github"])(
  "send finds the URL and the secret of %s",
  async (source) => {
    const args = ["send", "--json", "--source", source, "--id", "evt_sent"];
    const body = '{"id":"evt_sent","event_id":"evt_sent","type":"test"}';
    expect((await run(args, body)).json()).toMatchObject({ status: 200, body: '{"received":true}' });
    expect((await run(["replay", "evt_sent", "--inbox", source, "--json"])).json()).toMatchObject({
      event_id: "evt_sent",
    });
  },
);

test("send fails when the receiver refuses", async () => {
  const refused = await run(["send", "--secret", "wrong"], "{}");
  expect(refused).toMatchObject({ status: 1, stdout: expect.stringContaining("signature_mismatch") });
});

test("listen forwards new events, signed and byte for byte, and waits for a server that is down", async () => {
  const { app, local } = pair;
  await app.events.publish({ type: "order.placed", data: "before" });
  const port = await freePort();
  const listening = pair.doorbell(["listen", "--forward-to", `http://127.0.0.1:${port}`, "--types", "order.*"]);
  await listening.says(/Forwarding/);

  await app.events.publish({ type: "other.thing", data: null });
  const data = '{"z":9007199254740993,"2":1.10}';
  const headers = { authorization: `Bearer ${local.app_key}`, "content-type": "application/json" };
  await fetch(`${local.billing_url}/v1/events`, {
    method: "POST",
    headers,
    body: `{"type":"order.paid","data":${data}}`,
  });
  await listening.says(/Waiting for it/);
  const { requests } = await sink(undefined, Number(port));
  await listening.says(/200 {2}order\.paid/);
  await listening.kill();

  expect(requests.map(({ body }) => String(body))).toEqual([expect.stringContaining(data)]);
  expect(await createVerifier({ secrets: local.sources.billing })(requests[0].body, requests[0].headers)).toEqual({
    ok: true,
  });
});

test("replay sends one event, or all that an endpoint missed, and reports the answer", async () => {
  const since = new Date().toISOString();
  const { event_ids } = await pair.app.events.publishBatch({
    events: [1, 2, 3].map((data) => ({ type: "missed.one", data })),
  });
  const { url, requests } = await sink();
  const { id } = await pair.app.endpoints.create({ url, event_types: ["missed.*"] });

  expect(await run(["replay", event_ids[0]])).toMatchObject({ status: 2, stderr: expect.stringContaining(id) });
  expect(await run(["replay", event_ids[0], "--endpoint", id])).toMatchObject({
    status: 0,
    stdout: `${url} answered 200.\n`,
  });
  expect((await run(["replay", "--since", since, "--endpoint", id, "--json"])).json().recovered).toBe(2);
  await eventually(() =>
    expect(requests.map(({ body }) => JSON.parse(body).event_id).sort()).toEqual(event_ids.toSorted()),
  );
});

test("explain and would-block name a lapsed landlord and the invoice", async () => {
  const { ownerId, write } = await register(pair.local.estate_url, { name: "Sample Lettings", email: "a@example.com" });
  await pair.app.customers.setClock(ownerId, { now: inDays(30) });
  await eventually(async () => expect(await write()).toBe(402));

  expect((await run(["explain", ownerId])).stdout).toMatch(/Blocked: .*#1 +subscription +MVR 540\.00/s);
  expect((await run(["would-block", "--json"])).json()).toMatchObject({
    totals: { blocked_now: 1 },
    data: [{ owner_id: ownerId }],
  });
  expect(await run(["explain", "nobody"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("customer_not_found"),
  });
});

test("another app, with no estate, is explained, reported, switched and examined", async () => {
  const { api_key, id } = await pair.admin.apps.create({ name: "Shop", sandbox: true });
  const shop = createClient({ url: pair.local.billing_url, key: api_key });
  const asShop = (...args) => pair.doorbell(args, { env: { DOORBELL_APP_KEY: api_key } }).ended;
  await shop.customers.create({ external_ref: "acme", name: "Acme", plan: "standard" });
  await shop.customers.setClock("acme", { now: inDays(30) });

  expect((await asShop("explain", "acme")).stdout).toMatch(/^Acme. Blocked: .*suspended.*MVR 540\.00/s);
  expect((await asShop("enforcement", "observe", "--json")).json()).toMatchObject({ app_id: id, mode: "observe" });
  expect((await asShop("explain", "acme", "--json")).json()).toMatchObject({ blocked: false, mode: "observe" });
  expect((await asShop("would-block", "--json")).json()).toMatchObject({
    mode: "observe",
    data: [{ external_ref: "acme", blocked_now: true }],
  });
  expect(await pair.app.app()).toMatchObject({ enforcement: "enforce" });

  expect((await run(["enforcement", "--app", "Shop"])).stdout).toContain("Shop is observing");
  expect(await run(["enforcement", "--app", "?"])).toMatchObject({ status: 2, stderr: expect.stringContaining(id) });

  const narrow = await pair.admin.keys.create({ name: "Gate", app_id: id, scope: "entitlements" });
  const examined = await pair.doorbell(["doctor"], { env: { DOORBELL_APP_KEY: narrow.api_key } }).ended;
  expect(examined).toMatchObject({ status: 0, stdout: expect.stringContaining("the key acts as Shop") });
  await shop.endpoints.create({ url: (await sink(async () => ({ status: 200, body: "" }))).url, external_ref: "acme" });
  expect((await asShop("replay", "--since", inDays(-1))).stderr).toContain("no endpoint of its own");

  let status = 401;
  const own = await shop.endpoints.create({ url: (await sink(async () => ({ status, body: "" }))).url });
  expect(await asShop("doctor")).toMatchObject({ status: 1, stdout: expect.stringContaining("has the wrong secret") });
  status = 200;
  expect(await asShop("doctor")).toMatchObject({
    status: 0,
    stdout: expect.not.stringMatching(/estate|warn/),
  });
  await shop.endpoints.update(own.id, { event_types: ["subscription.suspend", "subscription.canceled"] });
  expect((await asShop("doctor")).stdout).toContain("No endpoint takes subscription.suspended, so");
  await shop.endpoints.update(own.id, { event_types: null });
  await shop.endpoints.create({ url: own.url, envelope: false });
  await shop.endpoints.disable(own.id);
  await shop.customers.update("acme", { name: "Acme Ltd" });
  const publisher = await pair.admin.keys.create({ name: "Publisher", app_id: id, scope: "publish" });
  const [doctored, replayed, misdated, asPublisher] = await Promise.all([
    asShop("doctor"),
    asShop("replay", "--since", inDays(-1), "--endpoint", own.id),
    asShop("replay", "--since", "2027-02-30"),
    pair.doorbell(["doctor"], { env: { DOORBELL_APP_KEY: publisher.api_key } }).ended,
  ]);
  expect(doctored.stdout).toMatch(
    /warn +webhook.*is disabled.*No enabled endpoint with an envelope.*read the warnings/s,
  );
  expect(replayed).toMatchObject({ status: 1, stdout: expect.stringContaining("the endpoint is disabled") });
  expect(misdated.status).toBe(2);
  expect(asPublisher.stdout).toContain("a gate with this key blocks nobody");
  expect((await asShop("explain", "acme")).stdout).toContain("held: disabled");

  const leaving = {
    name: "Leaving",
    plan: "standard",
    paid_through: inDays(40).slice(0, 10),
    cancel_at_period_end: true,
  };
  await shop.customers.create({ external_ref: " leaving ", ...leaving });
  expect((await asShop("explain", " leaving ")).stdout).toContain(
    `will not renew, so writes stop on ${inDays(41).slice(0, 10)}`,
  );
  expect(() => createClient({ url: pair.local.billing_url, key: undefined })).toThrow("The key is missing");
});

test("with the estate down, billing alone explains its app's customers", async () => {
  await pair.app.customers.create({ external_ref: "no-landlord", name: "Walk-in", plan: "standard" });
  await pair.app.customers.setClock("no-landlord", { now: inDays(30) });
  expect((await run(["would-block"])).stdout).toContain("Walk-in");
  await pair.stop("estate");
  expect(await run(["explain", "no-landlord"])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("Blocked"),
    stderr: expect.stringContaining("The estate adds nothing"),
  });
});

import { sign as signAsGitHub } from "@octokit/webhooks-methods";
import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { createLog } from "../../src/platform/log.ts";
import { createInbox, createReceiver, sources } from "../../src/sdk/receiver/index.ts";
import { createSigner, generateSecret, verifyHmac } from "../../src/sdk/signature/index.ts";
import { ok } from "../harness/api.ts";
import { billingEvent, inboxReaches, newUser, postWebhook, wireEstate } from "../harness/estate.ts";

const SECRET = generateSecret();
const DAY = 86_400_000;

/** A receiver of one source, whose handlers for `types` note what they are given. */
function receiving(source, types = ["*"], clock = { now: Date.now() }) {
  const seen = [];
  const handlers = { it: Object.fromEntries(types.map((type) => [type, (event) => void seen.push(event)])) };
  const options = { log: createLog(), now: () => clock.now };
  const inbox = createInbox({ handlers, wakeAt() {}, ...options });
  const receiver = createReceiver({ sources: { it: source }, inbox, ...options });
  async function post(body, headers) {
    const response = await receiver.receive(
      "it",
      new Request("https://app.test/it", { method: "POST", body, headers }),
    );
    await inbox.sweep();
    return response;
  }
  const send = async (body, headers = {}, id = "msg_1") =>
    post(body, { ...(await createSigner({ ...source, now: options.now })(body, id)), ...headers });
  return { seen, handlers, inbox, clock, post, send };
}
const text = ({ body }) => new TextDecoder().decode(body);
const envelope = (id, data = "{}") => `{"event_id":"${id}","type":"order.paid","data":${data}}`;
const batchOf = (...events) => `{ "events": [${events.join(" ,\n")}] }`;

describe.each(["billing", "standard"])("a batch from %s", (name) => {
  test("is unpacked with each event's own bytes, and deduped event by event", async () => {
    const { seen, send } = receiving(sources[name](SECRET));
    const [a, b, c] = [envelope("a", '{"n":12345678901234567890,"s":"],\\"é"}'), envelope("b"), envelope("c")];
    await send(b, {}, "b");
    expect(await (await send(batchOf(a, b, c, a))).json()).toEqual({ received: true });
    expect(await (await send(batchOf(c, a))).json()).toEqual({ received: true, duplicate: true });
    expect(seen.map(text).sort()).toEqual([a, b, c]);
  });

  test("of over 1,000 events is refused whole", async () => {
    const { seen, send } = receiving(sources[name](SECRET));
    const response = await send(batchOf(...Array.from({ length: 1001 }, (_, i) => envelope(i))));
    expect([response.status, (await response.json()).code, seen]).toEqual([413, "batch_too_large", []]);
  });
});

test("unsigned headers cannot give an envelope or a batch another type", async () => {
  const { seen, send } = receiving(sources.standard(SECRET));
  for (const [id, body] of [
    ["a", envelope("a")],
    ["bat_1", batchOf(envelope("b"))],
  ]) {
    await send(body, { "x-tm-event-id": id, "x-tm-event-type": "forged" }, id);
  }
  expect(seen).toMatchObject(["a", "b"].map((id) => ({ id, type: "order.paid" })));
});

test("the estate's durable inbox takes a batch", async () => {
  await wireEstate({ webhooks: false });
  const landlord = await newUser();
  const events = [billingEvent(landlord), billingEvent(landlord)];
  expect(await ok(postWebhook("billing", { events }))).toEqual({ received: true });
  for (const { event_id } of events) await inboxReaches("billing", event_id, "done");
  expect(await ok(postWebhook("billing", events[1]))).toEqual({ received: true, duplicate: true });
});

test("another sender's event that holds a list of events stays one event", async () => {
  const { seen, send } = receiving(sources.standard(SECRET));
  await send('{"events":[{"id":1},{"id":2}]}');
  expect(seen).toMatchObject([{ id: "msg_1", json: { events: [{ id: 1 }, { id: 2 }] } }]);
});

test("a batch whose only id is in a header loses none of its events", async () => {
  const identify = (json, headers) => ({ id: headers.get("x-id"), type: json.event });
  const { seen, send } = receiving({ scheme: "hex", secrets: SECRET, unpack: (json) => json, identify });
  for (const _ of [1, 2]) await send('[{"event":"open"},{"event":"click"}]', { "x-id": "7" });
  expect(seen.map(({ type }) => type).sort()).toEqual(["click", "open"]);
});

test("GitHub's form-encoded delivery reaches the handler as JSON", async () => {
  const { seen, post } = receiving(sources.github(SECRET), ["push"]);
  const json = { ref: "a&b=c+d 100% é" };
  const body = String(new URLSearchParams({ payload: JSON.stringify(json) }));
  const signature = await signAsGitHub(SECRET, body);
  await post(body, { "x-hub-signature-256": signature, "x-github-delivery": "guid", "x-github-event": "push" });
  expect(seen).toMatchObject([{ id: "guid", json }]);
});

test.each(["svix", "standard"])("sources.%s reads the svix- headers", async (name) => {
  const { seen, post, clock } = receiving(sources[name](SECRET), ["user.created"]);
  const body = '{"event_type":"user.created"}';
  const headers = {
    "svix-id": "msg_7",
    "svix-timestamp": String(Math.floor(clock.now / 1000)),
    "svix-signature": new Webhook(SECRET).sign("msg_7", new Date(clock.now), body),
  };
  await post(body, headers);
  expect((await post(body, { ...headers, "webhook-id": "unsigned" })).status).toBe(401);
  expect(seen).toMatchObject([{ id: "msg_7", type: "user.created" }]);
});

test.each([
  ["svix", "card.created"],
  ["standard", "virtual"],
])("with two types in a payload, %s takes %s", async (name, type) => {
  const { seen, send } = receiving(sources[name](SECRET));
  await send('{"type":"virtual","event_type":"card.created"}');
  expect(seen).toMatchObject([{ type }]);
});

test("a Svix payload with no type is parked until a * handler can take it", async () => {
  const { seen, send, inbox, handlers } = receiving(sources.svix(SECRET), ["user.created"]);
  const key = { source: "it", id: "msg_1" };
  await send('{"user":7}');
  expect(await inbox.replay(key)).toMatchObject({ status: "parked", reason: "no_type" });
  handlers.it["*"] = handlers.it["user.created"];
  await inbox.replay(key);
  await inbox.sweep();
  expect(seen).toMatchObject([{ type: "", json: { user: 7 } }]);
});

test("Shopify's topics of one action are each handled once, with their shop", async () => {
  const { seen, send } = receiving(sources.shopify(SECRET), ["orders/*"]);
  for (const [id, topic] of [
    ["w1", "orders/create"],
    ["w2", "orders/paid"],
    ["w1", "orders/create"],
  ]) {
    const shop = { "X-Shopify-Shop-Domain": "a.myshopify.com", "X-Shopify-Event-Id": "e1", cookie: "no" };
    await send('{"id":1}', { ...shop, "X-Shopify-Webhook-Id": id, "X-Shopify-Topic": topic });
  }
  expect(seen.map(({ type }) => type)).toEqual(["orders/create", "orders/paid"]);
  expect(seen[0].headers).toEqual({ "x-shopify-shop-domain": "a.myshopify.com", "x-shopify-event-id": "e1" });
});

test("Slack's challenge is answered only when signed, and its three kinds of body are read", async () => {
  const { seen, send, post } = receiving(sources.slack(SECRET));
  const challenge = '{"type":"url_verification","challenge":"abc"}';
  expect((await post(challenge)).status).toBe(401);
  expect(await (await send(challenge)).json()).toEqual({ challenge: "abc" });
  await send('{"type":"event_callback","event_id":"Ev1","event":{"type":"app_mention"}}');
  await send(`payload=${encodeURIComponent('{"type":"block_actions","trigger_id":"t1"}')}`);
  expect(await (await send("command=%2Frent&text=flat+2&trigger_id=t2")).text()).toBe("");
  expect(seen).toMatchObject([
    { id: "Ev1", type: "app_mention" },
    { id: "t1", type: "block_actions" },
    { id: "t2", type: "/rent", json: { text: "flat 2" } },
  ]);
});

test("a source brings its own scheme and decoding", async () => {
  const { seen, post } = receiving({
    // RFC 2202, case 2.
    verify: ({ body, headers }) =>
      verifyHmac({ secrets: ["old", "Jefe"], content: body, signature: headers.get("x-sig"), hash: "SHA-1" }),
    decode: ({ text }) => ({ words: text.split(" ") }),
    identify: (json) => ({ id: json.words[0], type: json.words[1] }),
  });
  const headers = { "x-sig": "effcdf6ae5eb2fa2d27416d5f184df9c259a7c79" };
  for (const wrong of [headers, {}]) expect((await post("what do ya want?", wrong)).status).toBe(401);
  await post("what do ya want for nothing?", headers);
  expect(seen).toMatchObject([{ id: "what", type: "do" }]);
});

test("each of a source's functions may be async", async () => {
  const { seen, post } = receiving(
    {
      verify: async () => true,
      challenge: async () => undefined,
      unpack: async (json) => json.list,
      identify: async (json) => json,
      acknowledge: async () => undefined,
    },
    ["made"],
  );
  const response = await post('{"list":[{"id":"a","type":"made"},{"id":"b","type":"made"}]}');
  expect([await response.json(), seen.map(({ id }) => id).sort()]).toEqual([{ received: true }, ["a", "b"]]);
});

test("a source that cannot work is named at set-up", () => {
  expect(() => receiving(sources.slack(undefined))).toThrow('"it" cannot be used. A secret must not be empty');
  expect(() => receiving({ scheme: "hex", secrets: SECRET })).toThrow("no identify");
});

const fail = () => {
  throw new Error("private");
};
test.each([
  [{ verify: () => undefined }, 401],
  [{ verify: () => "false" }, 401],
  [{ verify: () => ({ ok: false }) }, 401],
  [{ verify: fail }, 401],
  [{ verify: () => true, decode: fail }, 400],
  [{ verify: () => true, decode: () => new Uint8Array(2 ** 20 + 1) }, 413],
])("a source's own function that does not say yes refuses the request: %#", async (source, status) => {
  const { seen, post } = receiving({ ...source, identify: () => ({ id: 1, type: "a" }) });
  const response = await post("{}");
  expect([response.status, (await response.text()).includes("private"), seen]).toEqual([status, false, []]);
});

test("a wanted event is handled though it has no id, or is no JSON", async () => {
  const identify = (_, headers) => ({ id: null, type: headers.get("x-topic") });
  const { seen, send } = receiving({ scheme: "hex", secrets: SECRET, identify }, ["made", "paid"]);
  for (const topic of ["made", "paid", "made"]) await send("<order/>", { "x-topic": topic });
  expect(seen.map((event) => [event.type, event.json, text(event)])).toEqual([
    ["made", undefined, "<order/>"],
    ["paid", undefined, "<order/>"],
  ]);
});

test.each([
  ["stripe", 30],
  ["svix", 90],
  ["billing", 32],
])("%s's ids are kept for %i days", async (name, days) => {
  const { seen, send, inbox, clock } = receiving(sources[name](SECRET));
  for (const [wait, runs] of [
    [0, 1],
    [days * DAY, 1],
    [1, 2],
  ]) {
    clock.now += wait;
    await inbox.sweep();
    await send('{"id":"a","event_id":"a","type":"b"}');
    expect(seen).toHaveLength(runs);
  }
});

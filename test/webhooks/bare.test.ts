import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { createLog } from "../../src/platform/log.ts";
import { createInbox, createReceiver, sources } from "../../src/sdk/receiver/index.ts";
import { newApp, ok } from "../harness/api.ts";
import { newSink, publish } from "../harness/sink.ts";

// What Doorbell sends with `envelope: false`, as its own receiver takes it.

const FORWARDED = { event_id: "evt_1", type: "other", created_at: "2027-01-02T09:00:00.000Z", data: {} };

function receiving(source) {
  const seen = [];
  const handlers = { it: { "order.*": ({ id, type, json }) => void seen.push({ id, type, json }) } };
  const inbox = createInbox({ handlers, wakeAt() {}, log: createLog() });
  const receiver = createReceiver({ sources: { it: source }, inbox, log: createLog() });
  async function post({ text: body, headers }) {
    const response = await receiver.receive("it", new Request("https://app.test", { method: "POST", body, headers }));
    await inbox.sweep();
    return (await response.json()).code ?? response.status;
  }
  return { seen, post };
}

test.each([
  ["tm", "billing"],
  ["standard", "standard"],
  ["svix", "svix"],
])("on %s, each bare payload is handled once as its own event, whatever it looks like", async (scheme, source) => {
  const app = await newApp();
  const sink = await newSink(app, undefined, { scheme, envelope: false, concurrency: 1 });
  const { seen, post } = receiving(sources[source](sink.secret));
  const sent = [];
  for (const json of [FORWARDED, FORWARDED, { events: [FORWARDED] }, { type: "card", events: [1, 2] }, "text"]) {
    sent.push({ id: await publish(app, { data: json }), type: "order.shipped", json });
  }
  const arrivals = await sink.arrived(sent.length);
  for (const arrival of [...arrivals, ...arrivals]) expect(await post(arrival)).toBe(200);
  expect(seen).toEqual(sent);
});

test("on tm, a request cannot be given another id or type on its way", async () => {
  const app = await newApp();
  const bare = await newSink(app, undefined, { envelope: false });
  const whole = await newSink(app, undefined, { secret: bare.secret });
  const { secret } = await ok(app.post(`/v1/endpoints/${bare.id}/rotate-secret`, {}));
  const id = await publish(app);
  const [[sent], [envelope]] = [await bare.arrived(1), await whole.arrived(1)];
  const { seen, post } = receiving(sources.billing(bare.secret));
  const changed = ({ text, headers }, more) => post({ text, headers: { ...headers, ...more } });

  expect(await changed(sent, { "x-tm-event-id": "evt_2" })).toBe("signature_mismatch");
  expect(await changed(sent, { "x-tm-event-type": "order.refunded" })).toBe("signature_mismatch");
  expect(await changed(envelope, { "x-tm-event-id": "evt_2", "x-tm-event-type": "order.x" })).toBe("signature_missing");
  expect(await changed(envelope, { ...sent.headers, "x-tm-signature": envelope.headers["x-tm-signature"] })).toBe(
    "signature_mismatch",
  );
  expect(seen).toEqual([]);

  // As the manual gives it, with each secret of a rotation.
  const [time, ...signatures] = sent.headers["x-tm-event-signature"].split(",");
  const content = ["event", time.slice(2), id, "order.shipped", sent.text].join("\n");
  const expected = [secret, bare.secret].map((key) => `v1=${createHmac("sha256", key).update(content).digest("hex")}`);
  expect(signatures).toEqual(expected);
});

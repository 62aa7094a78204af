import { expect, test } from "vitest";
import { Pool } from "../../src/webhooks/dispatch/pool.ts";

test("a run gets past senders that are full of hung requests from before a reset, and asks each once", async () => {
  const asked = [];
  const { promise: reported, resolve } = Promise.withResolvers();
  const report = { series: 0, outcomes: [], started: 1, ended: true };
  const sender = (index) => ({
    async send() {
      asked.push(index);
      return index < 20 ? null : new Response(`${JSON.stringify([report])}\n`).body;
    },
  });
  const deps = { sender, now: Date.now, defer() {}, settings: { DELIVERY_TIMEOUT: 15_000 } };
  const onReport = (flight, { started }) => (started > 0 || asked.length > 20 ? resolve() : pool.send([flight]));
  const pool = new Pool(deps, onReport, () => {});
  pool.send([{ target: { allowed: true }, parcels: [] }]);
  await reported;
  expect(asked).toEqual([...Array(21).keys()]);
});

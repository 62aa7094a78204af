import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { createVault } from "../../src/identity/vault.ts";
import { all, enrol, openShop, pluck } from "../billing/shop.ts";
import { cron, ok, refusal } from "../harness/api.ts";
import { advance } from "../harness/clock.ts";
import { d1Fault, interceptD1 } from "../harness/d1.ts";
import { configure, envs, restart } from "../harness/env.ts";
import { logged, logsNamed, until } from "../harness/logs.ts";
import { serveAt } from "../harness/network.ts";
import { publish } from "../harness/sink.ts";
import { unmovedStores } from "../harness/stores.ts";
import { hurried } from "../harness/timers.ts";

const EVENTS = 2300;
const URL = "https://old.example.com/hook";
const run = (sql, ...values) =>
  env.BILLING_DB.prepare(sql)
    .bind(...values)
    .run();
const oldIds = Array.from({ length: EVENTS }, (_, i) => `evt_${i + 1}`);

/** Rows as version 0.1 kept them. The last three deliveries are pending, and rows up to 9,000 were pruned. */
async function storeOldRows() {
  await unmovedStores();
  const app = await openShop();
  const vault = createVault(envs.billing.ENCRYPTION_KEY);
  const sealed = async (value) => (await vault.seal(JSON.stringify(value))).replace(/\.\w+$/, "");
  await run(
    `insert into endpoints (id, app_id, url, scheme, secrets, headers, header_names, concurrency, shards, created_at)
    values ('ep_old', ?, ?, 'tm', ?, ?, '[]', 1, 1, 0)`,
    app.id,
    URL,
    await sealed([{ secret: "whsec_old", expires_at: null }]),
    await sealed({}),
  );
  await run(
    `with recursive n(i) as (select 1 union all select i + 1 from n where i < ${EVENTS})
    insert into events select i * 2, 'evt_' || i, ?, 'a.b', null, ?, json_object('event_id', 'evt_' || i, 'data', 'é"') from n`,
    app.id,
    Date.now(),
  );
  await run(
    `insert into deliveries (seq, event_seq, endpoint_seq, status, attempt_count) select seq, seq, 1, 'succeeded', 1 from events`,
  );
  await run("insert into attempts select seq, 1, 0, 200, 'ok', null, 1, null from deliveries");
  await run(`update deliveries set status = 'pending', due_at = 1, next_retry_at = 1 where seq > ${2 * EVENTS - 6}`);
  await run("update sqlite_sequence set seq = 9000");
  const arrivals = [];
  serveAt(URL, async (request) => new Response(String(arrivals.push((await request.json()).event_id))));
  return { app, arrivals };
}

test("the move keeps ids, cursors and order through faults and resets, and the old tables go", async () => {
  const { app, arrivals } = await storeOldRows();
  let calls = 0;
  async function unreliable(send) {
    if (++calls % 11 === 3) throw d1Fault();
    const answer = await send();
    if (calls % 11 === 8) throw d1Fault();
    return answer;
  }
  await configure("billing", { WEBHOOK_DB: interceptD1(env.WEBHOOK_DB, unreliable) });
  await env.DISPATCHER.getByName("WEBHOOK_DB").wake({ reason: "sweep" });
  await logged("webhooks.moved", { table: "events" });
  await restart();
  // Only the alarm carries it on.
  await advance(30_000);
  await logged("webhooks.moved", { table: "attempts" });
  expect(logsNamed("dispatcher.retrying")).not.toEqual([]);
  await configure("billing", { WEBHOOK_DB: env.WEBHOOK_DB });

  const fresh = await publish(app);
  expect(pluck(await all(app, "/v1/events"), "event_id")).toEqual([...oldIds, fresh]);
  expect((await ok(app.get("/v1/events?after=20&limit=1"))).data[0]).toEqual({ event_id: "evt_11", data: 'é"' });
  expect((await ok(app.get("/v1/events?after=9000"))).data).toMatchObject([{ event_id: fresh }]);
  expect(await ok(app.get("/v1/deliveries/dlv_20"))).toMatchObject({
    event_id: "evt_10",
    attempts: [{ response_body: "ok" }],
  });
  expect(await ok(app.get("/v1/deliveries/dlv_9001"))).toMatchObject({ event_id: fresh });
  expect(await ok(app.get("/v1/endpoints/ep_old"))).toMatchObject({ concurrency: 1, secrets_readable: true });
  await logged("delivery.succeeded", {}, 4);
  expect(arrivals).toEqual([...oldIds.slice(-3), fresh]);

  await advance(31 * 86_400_000);
  await cron("billing");
  expect((await ok(app.get("/v1/storage"))).used_bytes).toBe(0);
  expect((await run("select name from sqlite_master where name glob 'moved_*'")).results).toEqual([]);
});

test("while history moves, publishes and billing work, reads are told to wait, and the old version cannot write", async () => {
  const { app } = await storeOldRows();
  let isStuck = true;
  const stuck = (send, { queries }) =>
    isStuck && queries[0].sql.includes('"moved_attempts"') ? Promise.reject(d1Fault()) : send();
  await configure("billing", { BILLING_DB: interceptD1(env.BILLING_DB, stuck) });
  const fresh = await publish(app);
  await logged("dispatcher.retrying");
  await enrol(app);
  const later = await publish(app);
  expect(await refusal(hurried(() => app.get("/v1/deliveries")))).toBe("503 webhooks_moving");
  await expect(run("insert into events values (9999, 'evt_late', 'app', 'a.b', null, 0, '{}')")).rejects.toThrow(
    "no such table",
  );
  isStuck = false;
  const feed = await until(() => all(app, "/v1/events"));
  expect(pluck(feed, "event_id").slice(0, EVENTS + 1)).toEqual([...oldIds, fresh]);
  expect(pluck(feed, "type")).toContain("invoice.created");
  expect(feed.at(-1).event_id).toBe(later);
});

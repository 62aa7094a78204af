import { env } from "cloudflare:workers";
import { describe, expect, test } from "vitest";
import { createVerifier } from "../../src/sdk/signature/index.ts";
import { all } from "../billing/shop.ts";
import { admin, caller, cron, ok } from "../harness/api.ts";
import { advance, advanceTo } from "../harness/clock.ts";
import { configure, envs } from "../harness/env.ts";
import { PASSWORD, payInFull, postWebhook, visitor } from "../harness/estate.ts";
import { until } from "../harness/logs.ts";
import { BILLING_URL, ESTATE_URL, refuse, serveAt } from "../harness/network.ts";
import { ENDPOINT_PASSWORD, populateEveryTable, smsReceipt } from "./populate.ts";
import { everyRoute } from "./routes.ts";
import releasedText from "./stored-state.json5?raw";
import nextText from "./stored-state-next.json5?raw";
import { dumpStores, restoreStores } from "./stores.ts";

// A stored state stands for a deployment that is already running: a new migration or stored form must open it.
// A released one never changes. To store the next release's again: VITE_REMAKE=1 npm test -- stored-state -t remakes --update

/** These answer with the moment, or with what was asked of them lately, or with a file that is drawn anew. */
const UNSTORED = /pdf$|personal-data|health|metrics|explain|get \/v1\/audit|get \/api\/billing$/;

const settingsOf = (worker) =>
  Object.fromEntries(Object.entries(envs[worker]).filter(([, value]) => typeof value === "string"));

test.runIf(import.meta.env.VITE_REMAKE)("remakes the stored state", async () => {
  const state = await populateEveryTable();
  const { sink, endOutage, ...kept } = state;
  const stores = await dumpStores(["INBOX billing/0", "INBOX sms/0", `ENTITLEMENT ${state.landlord.owner_id}`]);
  endOutage();
  const answers = {};
  for (const { name, method, send } of await everyRoute(state)) {
    if (method === "get" && !UNSTORED.test(name)) answers[name] = await send().then(({ body, text }) => body ?? text);
  }
  const made = {
    at: Date.now(),
    settings: settingsOf("estate"),
    billingSettings: settingsOf("billing"),
    ...kept,
    endpoint: { url: sink.url, secret: sink.secret },
    stores,
    answers,
  };
  await expect(`${JSON.stringify(made, null, 1)}\n`).toMatchFileSnapshot("stored-state-next.json5");
});

const [released, next] = [JSON.parse(releasedText), JSON.parse(nextText)];

async function open(stored) {
  await advanceTo(stored.at);
  await restoreStores(stored.stores);
  await configure("billing", stored.billingSettings);
  await configure("estate", stored.settings);
  const landlord = { ...stored.landlord, ...caller(ESTATE_URL, stored.landlord.key) };
  return { app: caller(BILLING_URL, stored.app.key), landlord };
}

describe.each([
  ["released", released, 54_000],
  // Its invoice has a credit note.
  ["next", next, 53_999],
])("the %s state", (_, stored, paid) => {
  test("it has data in every table, object and store", () => {
    const { databases, objects, kv, r2 } = stored.stores;
    const tables = Object.values(databases).flatMap(({ tables }) => Object.entries(tables));
    const held = Object.entries(objects).map(([name, { statements, values }]) => [
      name,
      [...statements.filter((sql) => sql.startsWith("insert")), ...Object.keys(values)],
    ]);
    const stores = [...tables, ...held, ["KV", Object.keys(kv)], ["R2", Object.keys(r2)]];
    expect(stores.filter(([, rows]) => rows.length === 0)).toEqual([]);
  });

  test("after the migrations, every read answers as it did when the state was stored", async () => {
    await open(stored);
    const routes = (await everyRoute(stored)).filter(({ name }) => name in stored.answers);
    const answers = {};
    for (const { name, send } of routes) answers[name] = await send().then(({ body, text }) => body ?? text);
    // Doorbell's own event types are not stored.
    const own = ({ "get /v1/event-types": { data }, ...rest }) => ({
      ...rest,
      types: data.filter((type) => !type.built_in),
    });
    expect(own(answers)).toMatchObject(own(stored.answers));
  });

  test("its users sign in, its keys and ids are remembered, and its invoice can be paid", async () => {
    const { app, landlord } = await open(stored);
    await ok(visitor.post("/auth/login", { email: landlord.email, password: PASSWORD }));
    expect(await ok(postWebhook("sms", smsReceipt()))).toEqual({ received: true, duplicate: true });
    const first = { customer_id: stored.ids.accounts, amount: 20_000, reference: "FIRST" };
    expect(await ok(admin.post("/v1/payments", first, { "idempotency-key": "first" }))).toHaveProperty(
      "id",
      stored.ids.payments,
    );
    await payInFull(app, landlord);
    expect(await ok(app.get(`/v1/invoices/${stored.ids.invoices}`))).toMatchObject({ status: "paid", paid });
  });

  test("its waiting delivery goes out, with its stored secret and headers", async () => {
    await open(stored);
    let arrival;
    serveAt(stored.endpoint.url, async (request) => {
      arrival = { body: await request.text(), headers: request.headers };
      return new Response();
    });
    await advance(61_000);
    await cron("billing");
    const { body, headers } = await until(() => arrival);
    expect(await createVerifier({ scheme: "tm", secrets: stored.endpoint.secret })(body, headers)).toMatchObject({
      ok: true,
    });
    expect(headers.get("authorization")).toBe(ENDPOINT_PASSWORD);
  });

  test.for(["ENTITLEMENT", "ENTITLEMENT_CACHE"])(
    "without billing or %s, the other's stored entry serves",
    async (binding) => {
      const { landlord } = await open(stored);
      serveAt(BILLING_URL, refuse);
      await configure("estate", { [binding]: {} });
      expect(await ok(landlord.get("/api/billing"))).toMatchObject({ status: "active" });
    },
  );
});

test("the next state keeps its saved card and its mailed link, and relays the event in its outbox", async () => {
  const { app } = await open(next);
  expect(await ok(app.get(`${next.payerPath}/card`))).toMatchObject({ card: { last4: "4242" } });
  expect(await all(app, `${next.payerPath}/card-charges`)).toMatchObject([{ status: "paid", amount: 50_000 }]);
  const password = "another horse battery";
  await ok(visitor.post("/auth/reset-password", { token: next.resetToken, password }));
  await ok(visitor.post("/auth/login", { email: next.tenant.email, password }));

  await advance(61_000);
  await cron("billing");
  await until(async () => !(await env.BILLING_DB.prepare("select 1 from outbox").first()));
  const events = await all(caller(BILLING_URL, next.strandedKey), "/v1/events");
  expect(events.map(({ type }) => type)).toContain("customer.created");
});

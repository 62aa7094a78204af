import { env } from "cloudflare:workers";
import { describe, expect, test } from "vitest";
import { PDF } from "../billing/shop.ts";
import { newTab } from "../console/tab.ts";
import { cron, ok, refusal } from "../harness/api.ts";
import { advance } from "../harness/clock.ts";
import { d1Fault, interceptD1 } from "../harness/d1.ts";
import { configure, envs } from "../harness/env.ts";
import { moveClock, newUser, PASSWORD, wireEstate } from "../harness/estate.ts";
import { BILLING_URL, ESTATE_URL, serveAt, toWorker } from "../harness/network.ts";

const KEY = { "idempotency-key": "k" };
const slipOf = (fields) => ({ file: new File([PDF], "slip.pdf"), ...fields });
const offerOf = (year) => ({ tenant_email: "t@example.com", starts_on: `${year}-01-01`, ends_on: `${year}-12-31` });

function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.set(name, value);
  return form;
}

/** For each thing that can be added: its route, a body that `n` varies, its page, and what is typed there. */
const KINDS = {
  property: () => ["/api/properties", (n) => ({ name: `House ${n}` }), "/properties/new", { name: "House" }],
  lease: ({ property_id }) => [
    "/api/leases",
    (n) => ({ property_id, ...offerOf(2040 + n) }),
    `/leases/new/${property_id}`,
    offerOf(2040),
  ],
  repair: ({ id: lease_id }) => [
    "/api/maintenance",
    (n) => ({ lease_id, title: `Tap ${n}` }),
    "/repairs/new",
    { lease_id, title: "Tap" },
  ],
  slip: () => [
    "/api/billing/slips",
    (n) => formOf(slipOf({ amount: 100 + n })),
    "/billing",
    slipOf({ amount: "1.00" }),
  ],
};

/** While `isOn`, the next thing that is added commits, and from then on no answer comes from D1 or from billing. */
async function cuttingOff() {
  const cut = { isOn: false, hasStruck: false };
  async function around(send, adds) {
    if (cut.isOn && cut.hasStruck) throw d1Fault();
    const answer = await send();
    if (!cut.isOn || !adds) return answer;
    cut.hasStruck = true;
    throw d1Fault();
  }
  const isAdding = ({ sql }) => /^insert into "(properties|leases|maintenance_requests)"/.test(sql);
  const ESTATE_DB = interceptD1(envs.estate.ESTATE_DB, (send, { queries }) => around(send, queries.some(isAdding)));
  await configure("estate", { ESTATE_DB });
  serveAt(BILLING_URL, (request) => around(() => toWorker(request), request.method === "POST"));
  return cut;
}

describe.each(Object.keys(KINDS))("one %s is added", (kind) => {
  async function setUp() {
    const app = await wireEstate({ webhooks: false });
    const [landlord, tenant] = [await newUser(), await newUser("tenant")];
    const { id: property_id } = await ok(landlord.post("/api/properties", { name: "First" }));
    const lease = await ok(landlord.post("/api/leases", { property_id, ...offerOf(2039), tenant_email: tenant.email }));
    await ok(tenant.post(`/api/leases/${lease.id}/accept`));
    await moveClock(app, landlord, 15);
    const [path, body, page, typed] = KINDS[kind](lease);
    const list = async () => (await ok(landlord.get(path))).data;
    const before = (await list()).length;
    const added = async () => (await list()).slice(before);
    return { landlord, page, typed, added, post: (n = 0) => landlord.post(path, body(n), KEY) };
  }

  test("by requests with one key, which all get its answer", async () => {
    const { post, added } = await setUp();
    const answers = await Promise.all([post(), post(), post()]);
    const again = await post();
    const made = await added();
    expect([...answers, again].map(({ status, body }) => [status, [body]])).toEqual(Array(4).fill([201, made]));
    expect(again.headers.get("idempotent-replayed")).toBe("true");
  });

  test("by different requests that race under one key", async () => {
    const { post, added } = await setUp();
    const outcomes = await Promise.all([1, 2].map((n) => refusal(post(n))));
    expect(outcomes.sort()).toEqual(["201 undefined", "422 idempotency_key_reused"]);
    expect(await added()).toHaveLength(1);
  });

  test("by a repeat after a 5xx whose commit had landed", async () => {
    const { post, added } = await setUp();
    const cut = await cuttingOff();
    cut.isOn = true;
    expect((await post()).status).toBeGreaterThanOrEqual(500);
    cut.isOn = false;
    expect(cut.hasStruck).toBe(true);
    expect([await ok(post())]).toEqual(await added());
  });

  test("by a form that is sent three times", async () => {
    const { landlord, page, typed, added } = await setUp();
    const tab = newTab(ESTATE_URL);
    await tab.submit("/sign-in", { email: landlord.email, password: PASSWORD });
    const { form } = await tab.open(page);
    const send = async () => (await tab.post(page, { ...form, ...typed })).status;
    expect([...(await Promise.all([send(), send()])), await send()]).toEqual([200, 200, 200]);
    expect(await added()).toHaveLength(1);
  });
});

test("a key is one user's own, and is forgotten after a day", async () => {
  const [first, second] = [await newUser(), await newUser()];
  const add = async (user) => (await ok(user.post("/api/properties", { name: "House" }, KEY))).id;
  const ids = [await add(first), await add(second)];
  await advance(86_400_000);
  ids.push(await add(first));
  expect(new Set(ids).size).toBe(3);
  await cron("estate");
  expect(await env.ESTATE_DB.prepare("select count(*) as n from idempotency_keys").first("n")).toBe(1);
});

test("a landlord who has lapsed since gets the first answer, and can write nothing with its key", async () => {
  await wireEstate({ webhooks: false });
  const landlord = await newUser();
  const house = await ok(landlord.post("/api/properties", { name: "House" }, KEY));
  await ok(landlord.post("/api/billing/cancel", { at_period_end: false }));
  expect(await ok(landlord.post("/api/properties", { name: "House" }, KEY))).toEqual(house);
  expect([
    await refusal(landlord.post("/api/properties", { name: "Other" }, KEY)),
    await refusal(landlord.post("/api/properties", { name: "House" }, { "idempotency-key": "new" })),
    await refusal(landlord.patch(`/api/properties/${house.id}`, { name: "Other" }, KEY)),
  ]).toEqual(["422 idempotency_key_reused", "402 subscription_required", "402 subscription_required"]);
  expect((await ok(landlord.get("/api/properties"))).data).toEqual([house]);
});

test("a form that was saved before its landlord lapsed is not refused when it is sent again", async () => {
  await wireEstate({ webhooks: false });
  const landlord = await newUser();
  const tab = newTab(ESTATE_URL);
  await tab.submit("/sign-in", { email: landlord.email, password: PASSWORD });
  const { form } = await tab.open("/properties/new");
  const send = async (name) => (await tab.post("/properties/new", { ...form, name })).status;
  await send("House");
  await ok(landlord.post("/api/billing/cancel", { at_period_end: false }));
  expect([await send("House"), await send("Other")]).toEqual([200, 402]);
  expect((await ok(landlord.get("/api/properties"))).data).toMatchObject([{ name: "House" }]);
});

test("a cancellation whose answer from billing was lost is answered on its repeat", async () => {
  await wireEstate({ webhooks: false });
  const landlord = await newUser();
  const cancel = () => landlord.post("/api/billing/cancel", { at_period_end: false }, KEY);
  const cut = await cuttingOff();
  cut.isOn = true;
  expect((await cancel()).status).toBeGreaterThanOrEqual(500);
  cut.isOn = false;
  expect(await ok(cancel())).toMatchObject({ status: "canceled" });
});

test("no token is stored under a key", async () => {
  await ok((await newUser()).post("/auth/role", { role: "tenant" }, KEY));
  expect((await env.ESTATE_DB.prepare("select * from idempotency_keys").all()).results).toEqual([]);
});

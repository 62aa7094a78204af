import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { caller, cron, ok, refusal } from "../harness/api.ts";
import { advance } from "../harness/clock.ts";
import { settled } from "../harness/deferred.ts";
import { configure } from "../harness/env.ts";
import { newUser, PASSWORD, visitor, wireEstate } from "../harness/estate.ts";
import { logs } from "../harness/logs.ts";
import { BILLING_URL, ESTATE_URL, refuse, serveAt, toWorker } from "../harness/network.ts";

const logIn = (email, password = PASSWORD, headers = {}) => visitor.post("/auth/login", { email, password }, headers);
const statusOf = async (app, { owner_id }) => (await app.get(`/v1/customers/${owner_id}/entitlement`)).body.status;

test("a landlord is created in billing by one call, keyed by their ULID", async () => {
  const app = await wireEstate({ webhooks: false });
  const keys = [];
  serveAt(BILLING_URL, (request) => {
    keys.push(request.headers.get("idempotency-key"));
    return toWorker(request);
  });
  const landlord = await newUser();
  expect(landlord.owner_id).toMatch(/^[0-9A-HJKMNP-TV-Z]{26}$/);
  expect((await newUser("tenant")).owner_id).toBeNull();
  expect(keys).toEqual([`customer:${landlord.owner_id}`]);
  expect(await statusOf(app, landlord)).toBe("trialing");
});

test("one who registers while billing is down is provisioned by cron", async () => {
  const app = await wireEstate();
  serveAt(BILLING_URL, refuse);
  const landlord = await newUser();
  await cron("estate");
  serveAt(BILLING_URL, toWorker);
  await advance(60_000);
  await cron("estate");
  expect(await statusOf(app, landlord)).toBe("trialing");
});

test("one from before billing is left for the backfill, until they write", async () => {
  const landlord = await newUser();
  expect(await ok(landlord.get("/api/billing"))).toMatchObject({ status: null, allowed: true, tier: "off" });
  const app = await wireEstate();
  await cron("estate");
  expect(await statusOf(app, landlord)).toBe(404);
  expect(await landlord.write()).toBe(201);
  await settled();
  expect(await statusOf(app, landlord)).toBe("trialing");
});

test("an email has one account in any letter case, and no password or token is stored or logged", async () => {
  const user = await newUser("tenant", { email: "Sample@Example.com" });
  const again = { email: "sample@example.COM", password: PASSWORD, name: "Other", role: "landlord" };
  expect(await refusal(visitor.post("/auth/register", again))).toBe("409 email_taken");
  await ok(logIn(" SAMPLE@example.com"));
  const stored = await env.ESTATE_DB.prepare("select * from users, sessions").all();
  for (const secret of [PASSWORD, user.key]) expect(JSON.stringify([stored, logs])).not.toContain(secret);
});

test("only failed logins are limited, and a guesser does not lock the owner out", async () => {
  const { email } = await newUser();
  const guesser = { "cf-connecting-ip": "192.0.2.1" };
  for (let i = 0; i < 11; i++) await ok(logIn(email, PASSWORD, guesser));
  for (let i = 0; i < 10; i++) expect(await refusal(logIn(email, "guess", guesser))).toBe("401 invalid_credentials");
  expect(await refusal(logIn(email, PASSWORD, guesser))).toBe("429 too_many_logins");
  await ok(logIn(email));
  await advance(15 * 60_000);
  await ok(logIn(email, PASSWORD, guesser));
  expect(await refusal(logIn("nobody@example.com"))).toBe("401 invalid_credentials");
});

test("a tenant who switches role becomes one owner, and logout ends both tokens", async () => {
  const app = await wireEstate();
  const tenant = await newUser("tenant");
  const [first, second] = await Promise.all([1, 2].map(() => ok(tenant.post("/auth/role", { role: "landlord" }))));
  expect(second.owner_id).toBe(first.owner_id);
  expect(await statusOf(app, first)).toBe("trialing");
  const landlord = caller(ESTATE_URL, first.token);
  await ok(landlord.post("/api/properties", { name: "Sample House" }));
  expect(await tenant.write()).toBe(403);
  await ok(landlord.post("/auth/logout"));
  for (const user of [tenant, landlord]) expect(await refusal(user.get("/auth/me"))).toBe("401 invalid_token");
});

test("a token expires, and switching role does not lengthen its life", async () => {
  const user = await newUser();
  await advance(29 * 86_400_000);
  const { token } = await ok(user.post("/auth/role", { role: "tenant" }));
  await advance(86_400_000);
  expect(await refusal(caller(ESTATE_URL, token).get("/api/leases"))).toBe("401 invalid_token");
  await cron("estate");
  expect(await env.ESTATE_DB.prepare("select * from sessions").raw()).toEqual([]);
});

test.each([
  [{ OPS_KEY: undefined }, "OPS_KEY"],
  [{ BILLING_MODE: undefined, BILLING_API_KEY: "key" }, "BILLING_URL"],
  [{ BILLING_MODE: "enforce", BILLING_URL }, "BILLING_API_KEY"],
  [{ WEBHOOK_SECRET_SMS: "one," }, "WEBHOOK_SECRET_SMS"],
  [{ WEBHOOK_SECRET_STANDARD: "not base64!" }, "WEBHOOK_SECRET_STANDARD"],
  [{ SMS_URL: "https://sms.test" }, "SMS_API_KEY"],
])("with %o the Worker refuses to serve, and names %s", async (settings, name) => {
  await configure("estate", settings);
  expect(await visitor.get("/health")).toMatchObject({ status: 503, body: { detail: expect.stringContaining(name) } });
});

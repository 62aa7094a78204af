import { env } from "cloudflare:workers";
import { beforeEach, expect, test } from "vitest";
import { pluck } from "../billing/shop.ts";
import { caller, cron, ok, refusal } from "../harness/api.ts";
import { advance } from "../harness/clock.ts";
import { settled } from "../harness/deferred.ts";
import { configure } from "../harness/env.ts";
import { newUser, ops, PASSWORD, visitor } from "../harness/estate.ts";
import { logs, logsNamed, until } from "../harness/logs.ts";
import { ESTATE_URL } from "../harness/network.ts";

const NEW_PASSWORD = "another horse battery";

let mailer;
beforeEach(async () => {
  const state = { sent: [], isDown: false };
  async function send(message) {
    if (state.isDown) throw new Error("No answer");
    return { messageId: String(state.sent.push(message)) };
  }
  mailer = state;
  await configure("estate", { EMAIL: { send }, EMAIL_FROM: "estate@seller.example" });
});

const mailsTo = (email, subject) => mailer.sent.filter((mail) => mail.to === email && mail.subject.includes(subject));
const tokenIn = async (email, subject, nth = 0) =>
  /token=(\w+)/.exec((await until(() => mailsTo(email, subject)[nth])).text)[1];
const logIn = (email, password, headers) => visitor.post("/auth/login", { email, password }, headers);
const forgot = (email, headers) => visitor.post("/auth/forgot-password", { email }, headers);
const resetWith = (token, password = NEW_PASSWORD) => visitor.post("/auth/reset-password", { token, password });
const from = (address) => ({ "cf-connecting-ip": address });

test("an offer waits for its address to be verified, by that account's own link", async () => {
  const landlord = await newUser();
  const { id: property_id } = await ok(landlord.post("/api/properties", { name: "Sample House" }));
  await ok(landlord.post("/api/leases", { property_id, tenant_email: "new@example.com", starts_on: "2030-01-01" }));
  expect((await until(() => mailsTo("new@example.com", "offered")[0])).text).toContain(`${ESTATE_URL}/leases`);

  const tenant = await newUser("tenant", { email: "new@example.com" });
  const token = await tokenIn(tenant.email, "Confirm");
  expect(await refusal(landlord.post("/auth/verify", { token }))).toBe("409 wrong_account");
  expect(await refusal(resetWith(token))).toBe("410 link_invalid");
  expect((await ok(tenant.get("/api/leases"))).data).toEqual([]);
  await ok(tenant.post("/auth/verify", { token }));
  expect(await ok(tenant.get("/auth/me"))).toMatchObject({ email_verified: true });
  expect((await ok(tenant.get("/api/leases"))).data).toMatchObject([{ status: "offered" }]);
});

test("with email on, an account that was there first gets no offer until it is verified, unless the landlord says so", async () => {
  const [landlord, tenant] = [await newUser(), await newUser("tenant")];
  const { id: property_id } = await ok(landlord.post("/api/properties", { name: "Sample House" }));
  const terms = { property_id, tenant_email: tenant.email };
  await ok(landlord.post("/api/leases", { ...terms, starts_on: "2030-01-01", ends_on: "2030-12-31" }));
  const { id } = await ok(landlord.post("/api/leases", { ...terms, starts_on: "2031-01-01", needs_proof: false }));
  expect((await ok(tenant.get("/api/leases"))).data).toMatchObject([{ id }]);
  await ok(tenant.post("/auth/verify", { token: await tokenIn(tenant.email, "Confirm") }));
  expect((await ok(tenant.get("/api/leases"))).data).toHaveLength(2);
});

test("a reset works once, ends every session and other link, and leaves its token nowhere", async () => {
  const user = await newUser();
  await ok(forgot(user.email));
  const first = await tokenIn(user.email, "Reset");
  await ok(forgot(user.email));
  const second = await tokenIn(user.email, "Reset", 1);
  await settled();
  const stored = await env.ESTATE_DB.prepare("select * from emails, email_links").raw();
  expect(JSON.stringify([stored, logs, await ok(ops.get("/ops/emails"))])).not.toContain(second);

  const taps = await Promise.all([1, 2].map(() => ok(resetWith(second))));
  for (const { token } of taps) await ok(caller(ESTATE_URL, token).get("/auth/me"));
  expect(await refusal(user.get("/auth/me"))).toBe("401 invalid_token");
  for (const token of [first, second])
    expect(await refusal(resetWith(token, "a third password"))).toBe("410 link_invalid");
  expect(pluck([await logIn(user.email, PASSWORD), await logIn(user.email, NEW_PASSWORD)], "status")).toEqual([
    401, 200,
  ]);
});

test("a reset link dies after an hour, counted from when its email went", async () => {
  const user = await newUser();
  await settled();
  mailer.isDown = true;
  await ok(forgot(user.email));
  await until(async () => (await ok(ops.get("/ops/emails"))).data.some(({ note }) => note));
  mailer.isDown = false;
  await advance(2 * 3_600_000);
  await cron("estate");
  await ok(resetWith(await tokenIn(user.email, "Reset")));
  await ok(forgot(user.email));
  const late = await tokenIn(user.email, "Reset", 1);
  await advance(3_600_000);
  expect(await refusal(resetWith(late))).toBe("410 link_invalid");
});

test("asking for a reset answers alike for any address, and floods no mailbox", async () => {
  const { email } = await newUser();
  const answers = new Set();
  for (const address of [...Array(7).fill(email), ...Array(7).fill("nobody@example.com")]) {
    const { status, text } = await forgot(address);
    answers.add(`${status} ${text}`);
    await settled();
  }
  expect([...answers]).toEqual(['202 {"done":true}']);
  expect([mailsTo(email, "Reset").length, mailsTo("nobody@example.com", "").length]).toEqual([5, 0]);
});

test("changing a password needs the old one, and ends other logins and reset links", async () => {
  const user = await newUser();
  const other = caller(ESTATE_URL, (await ok(logIn(user.email, PASSWORD))).token);
  await ok(forgot(user.email));
  const token = await tokenIn(user.email, "Reset");
  const change = (current_password) => user.post("/auth/password", { current_password, password: NEW_PASSWORD });
  expect(await refusal(change("a wrong guess"))).toBe("422 wrong_password");
  await ok(change(PASSWORD));
  expect(pluck([await user.get("/auth/me"), await other.get("/auth/me"), await resetWith(token)], "status")).toEqual([
    200, 401, 410,
  ]);
  await until(() => mailsTo(user.email, "was changed").length === 1);
});

test("a hundred guesses at unknown emails from one network cost twenty hashes, and others still sign in", async () => {
  const { email } = await newUser();
  const guess = (_, i) => logIn(`${i}@example.com`, "guess", from(`2001:db8:0:1::${i + 1}`));
  const statuses = pluck(await Promise.all(Array.from({ length: 100 }, guess)), "status");
  expect([401, 429].map((status) => statuses.filter((it) => it === status).length)).toEqual([20, 80]);
  expect(logsNamed("login.failed")).toHaveLength(20);
  await ok(logIn(email, PASSWORD, from("2001:db8:0:2::1")));
  await advance(15 * 60_000);
  await ok(logIn(email, PASSWORD, from("2001:db8:0:1::1")));
});

test("guesses with no address, as in a local run, lock nobody out afterwards", async () => {
  const { email } = await newUser();
  const statuses = pluck(
    await Promise.all(Array.from({ length: 25 }, (_, i) => logIn(`${i}@example.com`, "guess"))),
    "status",
  );
  expect(statuses.filter((status) => status !== 401 && status !== 429)).toEqual([]);
  await ok(logIn(email, PASSWORD));
});

test("one address registers twenty accounts an hour", async () => {
  const details = (i) => ({ email: `${i}@example.com`, password: PASSWORD, name: "Sample", role: "tenant" });
  const register = (i, address = "192.0.2.1") => visitor.post("/auth/register", details(i), from(address));
  for (let i = 0; i < 20; i++) await ok(register(i));
  expect(await refusal(register(20))).toBe("429 too_many_registrations");
  await ok(register(20, "192.0.2.2"));
});

test("with no sender set, a reset says so and promises nothing", async () => {
  await configure("estate", { EMAIL_FROM: undefined });
  expect(await refusal(forgot("anyone@example.com"))).toBe("409 email_off");
});

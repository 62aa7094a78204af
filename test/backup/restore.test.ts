import { applyD1Migrations, reset } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { createVault } from "../../src/identity/vault.ts";
import { correct, enrol, openShop } from "../billing/shop.ts";
import { cronAfter, cronOn, openTill } from "../cards/till.ts";
import { signedIn } from "../console/tab.ts";
import { admin, caller, cron, newApp, ok, refusal } from "../harness/api.ts";
import { advance, advanceTo } from "../harness/clock.ts";
import { settled } from "../harness/deferred.ts";
import { configure, envs } from "../harness/env.ts";
import { newUser, ops, PASSWORD, visitor, wireEstate } from "../harness/estate.ts";
import { until } from "../harness/logs.ts";
import { standInMailer } from "../harness/mailer.ts";
import { BILLING_URL, ESTATE_URL } from "../harness/network.ts";
import { newSink, publish } from "../harness/sink.ts";
import { populate } from "../robustness/populate.ts";
import text from "../robustness/stored-state.json5?raw";
import { restore, rowsOf, step, takeBackup } from "./steps.ts";

const failing = async () => (await admin.get("/v1/health")).body.checks.filter(({ ok }) => !ok).map(({ name }) => name);

/** A new customer's first invoice, a credit note on it, and their payment reference. */
async function issue(app, external_ref) {
  const owner = await enrol(app, { external_ref });
  const [invoice] = await owner.invoices();
  const { credit_notes } = await ok(correct(invoice, "credit-notes", { amount: 1 }));
  const { reference } = await ok(app.get(`${owner.path}/payment-instructions`));
  return [invoice.printed_number, credit_notes[0].printed_number, reference];
}

async function loseTheBooks() {
  await reset();
  await applyD1Migrations(env.BILLING_DB, env.MIGRATIONS.billing);
  await applyD1Migrations(env.WEBHOOK_DB, env.MIGRATIONS.webhooks);
}

test("over the books that it came from, numbers carry on exactly, even after an interrupted restore", async () => {
  const app = await openShop({ app: { sandbox: false } });
  await enrol(app);
  const backup = await takeBackup();
  const lost = await issue(app, "lost");
  expect(lost.slice(0, 2)).toEqual(["2", "CN-1"]);

  const interrupt = async () => {
    expect(await refusal(admin.get("/v1/invoices"))).toBe("500 database_not_ready");
    expect(await refusal(step("begin"))).toBe("409 restoring");
    throw new Error("interrupted");
  };
  await expect(restore(backup, { midway: interrupt })).rejects.toThrow("interrupted");
  expect((await restore(backup)).gaps).toMatchObject([
    { kind: "credit_notes", first: 1, last: 1, guessed: false },
    { kind: "invoices", first: 2, last: 2, guessed: false },
  ]);
  await restore(backup, { skips: { invoices: 0, credit_notes: 0 } });
  expect(await refusal(app.get("/v1/customers/lost"))).toBe("404 customer_not_found");
  const next = await issue(app, "next");
  expect(next.slice(0, 2)).toEqual(["3", "CN-2"]);
  expect(next[2]).not.toBe(lost[2]);
});

test("a key that was revoked after the backup stays revoked, and the others work", async () => {
  const app = await openShop();
  const older = await takeBackup();
  const leaked = await ok(admin.post("/v1/keys", { name: "Leaked" }));
  const backup = await takeBackup();
  await ok(admin.post(`/v1/keys/${leaked.id}/revoke`));
  for (const each of [backup, older, backup]) await restore(each);
  expect(await refusal(caller(BILLING_URL, leaked.api_key).get("/v1/apps"))).toBe("401 invalid_key");
  await ok(app.get("/v1/app"));
});

/** Is interrupted once, and then runs twice. */
async function restoreUnevenly(backup, options) {
  const midway = () => Promise.reject(new Error("interrupted"));
  await expect(restore(backup, { ...options, midway })).rejects.toThrow("interrupted");
  await restore(backup, options);
  await restore(backup, options);
}

test("a customer who left and was erased after the backup stays erased, and is billed no more", async () => {
  const app = await openShop({ app: { sandbox: false } });
  const older = await takeBackup();
  const gone = await enrol(app, { external_ref: "zebedee", email: "zebedee@example.com" });
  const stays = await enrol(app);
  await ok(
    app.post("/v1/endpoints", { url: "https://zebedee.example.com/", external_ref: "zebedee", event_types: ["a.b"] }),
  );
  const backup = await takeBackup();
  await gone.pay(54_000);
  await ok(app.post(`${gone.subscription}/cancel`, { at_period_end: false }));
  await ok(app.post(`${gone.path}/erase`, {}));
  await restore(older);
  await restoreUnevenly(backup);
  expect(JSON.stringify([await rowsOf("BILLING_DB"), await rowsOf("WEBHOOK_DB")])).not.toContain("zebedee");
  expect(await ok(app.get(`/v1/customers/erased-${gone.id}`))).toMatchObject({ status: "canceled", balance: 54_000 });
  expect((await stays.read()).subscription.canceled_at).toBeNull();
});

test("an exact restore undoes a mistaken erasure and a changed URL, and still issues no number twice", async () => {
  const app = await openShop({ app: { sandbox: false } });
  const owner = await enrol(app, { name: "Zebedee" });
  const { id, url } = await ok(app.post("/v1/endpoints", { url: "https://own.example.com/", event_types: ["a.b"] }));
  const backup = await takeBackup();
  await ok(app.patch(`/v1/endpoints/${id}`, { url: "https://other.example.com/" }));
  await enrol(app, { external_ref: "lost" });
  await owner.pay(54_000);
  await ok(app.post(`${owner.subscription}/cancel`, { at_period_end: false }));
  await ok(app.post(`${owner.path}/erase`, {}));
  await restore(backup);
  await restore(backup, { exact: true });
  expect(await owner.read()).toMatchObject({ name: "Zebedee", subscription: { canceled_at: null } });
  expect(await ok(app.get(`/v1/endpoints/${id}`))).toMatchObject({ url });
  expect(await (await enrol(app, { external_ref: "next" })).invoices()).toMatchObject([{ number: 3 }]);
});

test("revoked links, ended sessions, old secrets and deleted endpoints do not come back", async () => {
  const app = await openShop();
  await enrol(app);
  const link = () => ok(app.post("/v1/portal-links", { external_ref: "owner" }));
  const [revoked, kept, rotated, deleted] = [await link(), await link(), await newSink(app), await newSink(app)];
  await signedIn();
  const backup = await takeBackup();
  await ok(app.post(`/v1/portal-links/${revoked.id}/revoke`));
  await env.BILLING_DB.exec("delete from console_sessions");
  const { secret } = await ok(app.post(`/v1/endpoints/${rotated.id}/rotate-secret`, { overlap_seconds: 0 }));
  await ok(app.delete(`/v1/endpoints/${deleted.id}`));
  await restoreUnevenly(backup);
  const { portal_links, console_sessions } = await rowsOf("BILLING_DB");
  expect([portal_links.map(([, id]) => id), console_sessions]).toEqual([[kept.id], undefined]);
  expect(await ok(app.get(`/v1/endpoints/${rotated.id}/secret`))).toMatchObject({ secret });
  expect(await refusal(app.get(`/v1/endpoints/${deleted.id}`))).toBe("404 endpoint_not_found");
});

test("a backup that is too old to have an endpoint does not make the next restore forget its changes", async () => {
  const app = await openShop();
  const tooOld = await takeBackup();
  const [moved, deleted] = [await newSink(app), await newSink(app)];
  const right = await takeBackup();
  const { secret } = await ok(app.post(`/v1/endpoints/${moved.id}/rotate-secret`, { overlap_seconds: 0 }));
  const changed = await ok(app.patch(`/v1/endpoints/${moved.id}`, { url: "https://moved.example.com/" }));
  await ok(app.delete(`/v1/endpoints/${deleted.id}`));
  await restoreUnevenly(tooOld);
  await restore(right);
  expect(await ok(app.get(`/v1/endpoints/${moved.id}`))).toMatchObject({ url: changed.url });
  expect(await ok(app.get(`/v1/endpoints/${moved.id}/secret`))).toMatchObject({ secret });
  expect(await refusal(app.get(`/v1/endpoints/${deleted.id}`))).toBe("404 endpoint_not_found");

  await restore(tooOld);
  const isRemembered = async () => JSON.stringify(await rowsOf("WEBHOOK_DB")).includes(changed.url);
  await cron("billing");
  expect(await isRemembered()).toBe(true);
  await advance(31 * 86_400_000);
  await cron("billing");
  expect(await isRemembered()).toBe(false);
});

test("half restored, the books still say whose they were, and health shows erasures that wait", async () => {
  const app = await openShop();
  const gone = await enrol(app, { plan: undefined });
  const backup = await takeBackup();
  await ok(app.post(`${gone.path}/erase`, {}));
  const { identity } = await ok(step("restore-check"));
  const midway = async () => expect(await ok(step("restore-check"))).toMatchObject({ identity });
  expect(identity).toEqual({ ids: [expect.any(String)], is_used: true });
  await restore(backup, { midway, erases: false });
  expect(await failing()).toContain("erasures_since_restore");
  await restore(backup);
  expect(await failing()).not.toContain("erasures_since_restore");
});

test("a card that was removed after the backup stays removed", async () => {
  const { app, owner, payByCard } = await openTill();
  await payByCard({ save_card: true });
  const backup = await takeBackup();
  await ok(app.post(`${owner.path}/remove-card`));
  await restoreUnevenly(backup);
  expect(await ok(app.get(`${owner.path}/card`))).toMatchObject({ card: null });
});

test("a card that was replaced, or dropped by a dispute, does not come back", async () => {
  const { stripe, payByCard, ring } = await openTill();
  const intent = await payByCard({ save_card: true });
  const backup = await takeBackup();
  await env.BILLING_DB.exec("update saved_cards set card = json_set(card, '$.last4', '1881')");
  await restoreUnevenly(backup);
  expect(String((await rowsOf("BILLING_DB")).saved_cards)).toContain("1881");
  stripe.dispute(intent);
  await ring();
  await restoreUnevenly(backup);
  expect((await rowsOf("BILLING_DB")).saved_cards).toBeUndefined();
});

test("restoring only the books leaves the webhooks of whoever has an erased customer's reference now", async () => {
  const app = await openShop();
  const gone = await enrol(app);
  const { taken_at, databases, pages } = await takeBackup();
  await gone.pay(54_000);
  await ok(app.post(`${gone.subscription}/cancel`, { at_period_end: false }));
  await ok(app.post(`${gone.path}/erase`, {}));
  const newer = await enrol(app);
  const endpoint = { url: "https://newer.example.com/", external_ref: "owner", event_types: ["a.b"] };
  const { id } = await ok(app.post("/v1/endpoints", endpoint));
  await settled();
  const events = await newer.eventTypes();
  await restore({
    taken_at,
    databases: databases.filter(({ name }) => name === "BILLING_DB"),
    pages: pages.filter(({ store }) => store === "BILLING_DB"),
  });
  await settled();
  expect(await ok(app.get(`/v1/endpoints/${id}`))).toMatchObject(endpoint);
  expect(await newer.eventTypes()).toEqual(events);
  expect(await ok(app.get(`/v1/customers/erased-${gone.id}`))).toMatchObject({ status: "canceled" });
});

test("a move that was rehearsed takes nothing from the rehearsal", async () => {
  const app = await openShop();
  await enrol(app);
  const sink = await newSink(app);
  const early = await takeBackup();
  await advance(60_000);
  const { secret } = await ok(app.post(`/v1/endpoints/${sink.id}/rotate-secret`, { overlap_seconds: 0 }));
  await ok(app.post("/v1/portal-links", { external_ref: "owner" }));
  const final = await takeBackup();
  await loseTheBooks();
  await restore(early);
  await advance(60_000);
  // The first deployment has served on meanwhile.
  await restoreUnevenly({ ...final, taken_at: final.taken_at + 60_000 });
  expect(await ok(app.get(`/v1/endpoints/${sink.id}/secret`))).toMatchObject({ secret });
  expect((await rowsOf("BILLING_DB")).portal_links).toHaveLength(1);

  await advance(60_000);
  const own = await takeBackup();
  await ok(app.delete(`/v1/endpoints/${sink.id}`));
  await restore(own);
  expect(await refusal(app.get(`/v1/endpoints/${sink.id}`))).toBe("404 endpoint_not_found");
});

test.each([
  ["an exact restore", (older) => restore(older, { exact: true })],
  ["a restore in place of lost books", (older) => loseTheBooks().then(() => restore(older, { exact: true }))],
])("after %s, an older backup's endpoints do not overrule a newer one's", async (_how, goBack) => {
  const app = await openShop();
  const [rotated, deleted] = [await newSink(app), await newSink(app)];
  const key = await ok(admin.post("/v1/keys", { name: "Leaked" }));
  const older = await takeBackup();
  await advance(60_000);
  const { secret } = await ok(app.post(`/v1/endpoints/${rotated.id}/rotate-secret`, { overlap_seconds: 0 }));
  await ok(app.delete(`/v1/endpoints/${deleted.id}`));
  const newer = await takeBackup();
  await advance(60_000);
  await goBack(older);
  await advance(60_000);
  await ok(admin.post(`/v1/keys/${key.id}/revoke`));
  await restore(older);
  await restoreUnevenly(newer);
  expect(await ok(app.get(`/v1/endpoints/${rotated.id}/secret`))).toMatchObject({ secret });
  expect(await refusal(app.get(`/v1/endpoints/${deleted.id}`))).toBe("404 endpoint_not_found");
  expect(await refusal(caller(BILLING_URL, key.api_key).get("/v1/apps"))).toBe("401 invalid_key");

  // From here on the database knows better than either.
  await ok(app.delete(`/v1/endpoints/${rotated.id}`));
  await restore(newer);
  expect(await refusal(app.get(`/v1/endpoints/${rotated.id}`))).toBe("404 endpoint_not_found");
});

test("in the estate, a changed password stays changed, and only an ended session is dead", async () => {
  await wireEstate({ webhooks: false });
  const send = (name, body = {}) => ops.post(`/ops/backup/${name}`, body);
  const tooOld = await takeBackup(send);
  const user = await newUser("tenant");
  const logIn = (password) => visitor.post("/auth/login", { email: user.email, password });
  const thief = caller(ESTATE_URL, (await ok(logIn(PASSWORD))).token);
  const backup = await takeBackup(send);
  const password = "another long password";
  await ok(user.post("/auth/password", { current_password: PASSWORD, password }));
  const { identity } = await ok(send("restore-check"));
  const midway = async () => expect(await ok(send("restore-check"))).toMatchObject({ identity });
  await restore(tooOld, { send, midway });
  await restoreUnevenly(backup, { send });
  const answers = [
    await thief.get("/api/leases"),
    await user.get("/api/leases"),
    await logIn(PASSWORD),
    await logIn(password),
  ];
  expect(answers.map(({ status }) => status)).toEqual([401, 200, 401, 200]);
});

test("with the books lost, no number or reference comes twice, however often one backup is restored", async () => {
  const app = await openShop({ app: { sandbox: false } });
  const backup = await takeBackup();
  const given = [];
  for (const life of [1, 2, 3]) {
    given.push(...(await issue(app, `a${life}`)), ...(await issue(app, `b${life}`)));
    await advance(600_000);
    await loseTheBooks();
    await restore(backup);
  }
  expect(new Set(given).size).toBe(18);
});

test("an operator who knows how many were issued leaves no wider gap", async () => {
  const app = await openShop({ app: { sandbox: false } });
  await issue(app, "first");
  const backup = await takeBackup();
  await loseTheBooks();
  await restore(backup, { skips: { invoices: 5, credit_notes: 0 } });
  expect((await issue(app, "next")).slice(0, 2)).toEqual(["7", "CN-2"]);
});

test("a guessed gap is explained in the console, and a count closes it as far as nothing was issued", async () => {
  const app = await openShop({ app: { sandbox: false } });
  await issue(app, "first");
  const backup = await takeBackup();
  await loseTheBooks();
  const { gaps: guessed } = await restore(backup);
  expect(guessed).toMatchObject([
    { kind: "credit_notes", first: 2, guessed: true },
    { kind: "invoices", first: 2, guessed: true },
  ]);
  const { last } = guessed[1];
  expect(last).toBeGreaterThan(1000);
  expect((await restore(backup)).gaps[1]).toMatchObject({ last, guessed: true });
  const page = async (path) => (await (await signedIn()).open(`/console/${path}`)).text;
  expect(await page("credit-notes")).toContain(`skips CN-2 to CN-${last} These books were restored from a backup`);

  await enrol(app, { external_ref: "invoiced-after-the-gap" });
  const { gaps } = await restore(backup, { skips: { invoices: 0, credit_notes: 0 } });
  expect(gaps).toMatchObject([{ kind: "invoices", first: 2, last: last + 1, guessed: false }]);
  expect((await issue(app, "next")).slice(0, 2)).toEqual([String(last + 2), "CN-2"]);
  expect(await page("credit-notes")).not.toContain("skips");

  expect((await restore(await takeBackup())).gaps).toEqual([]);
  expect(await page("invoices")).toContain(`skips 2 to ${last + 1}`);
});

test("undoing a restore with the backup from just before it leaves no gap", async () => {
  const app = await openShop({ app: { sandbox: false } });
  const older = await takeBackup();
  await issue(app, "first");
  const before = await takeBackup();
  await restore(older);
  await restore(older);
  expect((await restore(before)).gaps).toEqual([]);
  expect((await issue(app, "next")).slice(0, 2)).toEqual(["2", "CN-2"]);
});

test("a count takes the place of a mistyped one, and never goes below what is known", async () => {
  const app = await openShop({ app: { sandbox: false } });
  await issue(app, "first");
  const backup = await takeBackup();
  for (const ref of ["second", "third"]) await issue(app, ref);
  const lastSkipped = async (invoices) =>
    (await restore(backup, { skips: { invoices } })).gaps.find(({ kind }) => kind === "invoices").last;
  expect([await lastSkipped(50_000), await lastSkipped(), await lastSkipped(200), await lastSkipped(0)]).toEqual([
    50_001, 50_001, 201, 3,
  ]);
  expect((await issue(app, "next"))[0]).toBe("4");
});

test("a count is the live series', and leaves no gap in a sandbox whose numbers are known", async () => {
  const app = await openShop();
  await issue(app, "first");
  await restore(await takeBackup(), { skips: { invoices: 800 } });
  expect((await issue(app, "next"))[0]).toMatch(/\b2$/);
});

test("a restore with a page missing does not go into service", async () => {
  await enrol(await openShop());
  const midway = () => env.BILLING_DB.exec("delete from _restoring_movements");
  await expect(restore(await takeBackup(), { midway })).rejects.toThrow("restore_incomplete");
});

test("a reader whose cursor is past the restored feed misses nothing, and deliveries go on", async () => {
  const app = await openShop();
  const sink = await newSink(app);
  await publish(app);
  await sink.attempted(1);
  const backup = await takeBackup();
  for (let i = 0; i < 3; i++) await publish(app);
  await sink.arrived(4);
  const { next_cursor } = await ok(app.get("/v1/events?limit=3"));
  await restore(backup);
  const event_id = await publish(app);
  expect((await ok(app.get(`/v1/events?after=${next_cursor}`))).data).toMatchObject([{ event_id }]);
  await until(() => sink.arrivals.some(({ event }) => event.event_id === event_id));
});

test.each([true, false])(
  "a customer who paid after the backup is not chased (mailed before it: %s)",
  async (mailed) => {
    const app = await openShop({ app: { sandbox: false } });
    const mailer = await standInMailer();
    const paid = await enrol(app, { email: "paid@example.com" });
    await enrol(app, { external_ref: "late", email: "late@example.com" });
    if (mailed) await cron("billing");
    const backup = await takeBackup();
    await paid.pay(54_000);

    await advanceTo("2027-01-10T07:00:00Z");
    expect(await restore(backup)).toMatchObject({ held: true });
    mailer.accepted.length = 0;
    await cron("billing");
    expect(mailer.accepted).toEqual([]);
    await paid.pay(54_000, { received_on: "2027-01-01" });
    await ok(step("resume"));
    await cron("billing");
    const subjectsTo = (address) => mailer.accepted.filter(({ to }) => to === address).map(({ subject }) => subject);
    expect(subjectsTo("paid@example.com")).toEqual([expect.stringMatching(/receipt|received/i)]);
    expect(subjectsTo("late@example.com")).toEqual([expect.stringMatching(/^Reminder/)]);
  },
);

test("after an old backup's restore, a customer who had paid writes on, and keeps their billing day", async () => {
  const app = await openShop({ app: { sandbox: false } });
  const [paid, unpaid] = [await enrol(app), await enrol(app, { external_ref: "unpaid" })];
  const backup = await takeBackup();
  await advanceTo("2027-02-10T07:00:00Z");
  expect(await restore(backup)).toMatchObject({ spared: 2 });
  expect(await paid.entitlement()).toMatchObject({ allowed: true });
  for (const received_on of ["2027-01-05", "2027-02-03"]) await paid.pay(54_000, { received_on });
  await advanceTo("2027-02-14T07:00:00Z");
  expect(await paid.read()).toMatchObject({
    status: "active",
    balance: 0,
    subscription: { period_start: "2027-02-01" },
  });
  expect(await unpaid.entitlement()).toMatchObject({ allowed: false });
});

test("a card that paid after the backup is not charged again", async () => {
  const { stripe, owner, payByCard } = await openTill();
  await payByCard({ save_card: true });
  const backup = await takeBackup();
  await cronOn("2027-02-01");
  expect(stripe.taken()).toBe(108_000);

  expect(await restore(backup)).toMatchObject({ held: true });
  await cronAfter(2);
  expect([stripe.taken(), await failing()]).toEqual([108_000, ["held_since_restore"]]);
  await owner.pay(54_000);
  expect(await ok(step("resume"))).toEqual({ released: true });
  await cronAfter(2);
  expect([stripe.taken(), await failing()]).toEqual([108_000, []]);
  await cronOn("2027-03-01");
  expect(stripe.taken()).toBe(162_000);
});

test("a backup of version 0.1's state is migrated as it is restored", async () => {
  const stored = JSON.parse(text);
  const { migrations, tables } = stored.stores.databases.billing;
  await advanceTo(stored.at);
  await reset();
  await applyD1Migrations(env.BILLING_DB, env.MIGRATIONS.billing.slice(0, migrations.length));
  const inserts = ["pragma defer_foreign_keys = true", ...Object.values(tables).flat()];
  await env.BILLING_DB.batch(inserts.map((sql) => env.BILLING_DB.prepare(sql)));
  const backup = await takeBackup();

  await loseTheBooks();
  const pending = (list) => list.map(({ name, queries }) => ({ name, statements: queries }));
  const BILLING_DB = pending(env.MIGRATIONS.billing.slice(migrations.length));
  await restore(backup, { migrations: { BILLING_DB, WEBHOOK_DB: pending(env.MIGRATIONS.webhooks) } });
  const app = caller(BILLING_URL, stored.app.key);
  expect(await ok(app.get(`/v1/invoices/${stored.ids.invoices}`))).toMatchObject(
    stored.answers["get /v1/invoices/{id}"],
  );
  expect(await ok(app.get("/v1/events"))).toMatchObject(stored.answers["get /v1/events"]);
});

test("after a change of ENCRYPTION_KEY, health says when nothing in any table needs the old one", async () => {
  await populate();
  const backup = await takeBackup();
  await newSink(await newApp());
  await restore(backup);
  await ok(step("resume"));
  const old = envs.billing.ENCRYPTION_KEY;
  const ending = `.${await createVault(old).keyId()}`;
  const isNeeded = async () =>
    JSON.stringify([await rowsOf("BILLING_DB"), await rowsOf("WEBHOOK_DB")]).includes(ending);
  await cron("billing");
  await configure("billing", { ENCRYPTION_KEY: "another-encryption-key", PREVIOUS_ENCRYPTION_KEY: old });
  expect([await isNeeded(), await failing()]).toEqual([true, ["values_under_previous_key"]]);
  await cron("billing");
  expect([await isNeeded(), await failing()]).toEqual([false, []]);
});

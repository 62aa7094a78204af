import { expect, test } from "vitest";
import { HOUR } from "../../src/platform/time.ts";
import { enrol, openShop } from "../billing/shop.ts";
import { admin, newApp, ok } from "../harness/api.ts";
import { advance } from "../harness/clock.ts";
import { ADMIN_KEY } from "../harness/env.ts";
import { logs } from "../harness/logs.ts";
import { newSink, publish } from "../harness/sink.ts";
import { crawl, newTab, signedIn } from "./tab.ts";

const isSignedIn = async (tab) => (await tab.open("/console")).path === "/console";

test("signing in leads back to the page that was asked for, with a private cookie that hides the key", async () => {
  const tab = newTab();
  const { path } = await tab.open("/console/invoices?status=open");
  const page = await tab.submit(path, { key: ` ${ADMIN_KEY} ` });
  expect(page.path).toBe("/console/invoices?status=open");
  expect(page.setCookies).toEqual([
    expect.stringMatching(/^__Host-console_session=.+; Max-Age=43200; Path=\/; HttpOnly; Secure; SameSite=Lax$/),
  ]);
  expect(page.setCookies[0] + JSON.stringify(logs)).not.toContain(ADMIN_KEY);
});

test.each(["//example.com", "/\\example.com", "https://example.com"])("signing in never leads to %s", async (next) => {
  const page = await newTab().submit(`/console/sign-in?${new URLSearchParams({ next })}`, { key: ADMIN_KEY });
  expect(page.path).toBe("/console");
});

test("a wrong key is refused, and is not drawn again", async () => {
  const page = await newTab().submit("/console/sign-in", { key: "not-the-key" });
  expect([page.status, page.setCookies, page.form.key]).toEqual([401, [], ""]);
  expect(page.text).toContain("This key is unknown or revoked.");
});

test("a copy of the cookie is worthless after signing out", async () => {
  const [tab, copy] = [await signedIn(), newTab()];
  for (const [name, value] of tab.cookies) copy.cookies.set(name, value);
  expect(await isSignedIn(copy)).toBe(true);
  await tab.submit("/console/sign-out");
  expect([await isSignedIn(tab), await isSignedIn(copy)]).toEqual([false, false]);
});

test("a session ends after 12 hours, or with its key", async () => {
  const key = await ok(admin.post("/v1/keys", { name: "Reviewer" }));
  const [root, reviewer] = [await signedIn(), await signedIn(key.api_key)];
  await advance(11 * HOUR);
  expect(await isSignedIn(reviewer)).toBe(true);
  await root.submit(`/console/keys/${key.id}/revoke`);
  expect([await isSignedIn(root), await isSignedIn(reviewer)]).toEqual([true, false]);
  await advance(HOUR);
  expect(await isSignedIn(root)).toBe(false);
});

test("a damaged cookie is no session", async () => {
  const tab = newTab();
  tab.cookies.set("__Host-console_session", "v1.%%%.!").set("__Host-console_outcome", "v1.AAAA.AAAA");
  expect(await tab.open("/console")).toMatchObject({ status: 200, path: "/console/sign-in?next=%2Fconsole" });
});

test("a form from another site changes nothing", async () => {
  const tab = await signedIn();
  const values = { ...(await tab.open("/console/apps/new")).form, name: "Forged" };
  const senders = [{}, { origin: "https://example.com" }, { origin: "null", "sec-fetch-site": "same-site" }];
  for (const headers of senders) expect((await tab.post("/console/apps/new", values, headers)).status).toBe(403);
  const asJson = { method: "POST", body: JSON.stringify(values), headers: { "content-type": "application/json" } };
  expect((await tab.open("/console/apps/new", asJson)).status).toBe(400);
  expect((await ok(admin.get("/v1/apps"))).data).toEqual([]);
});

test("an app's key sees its own webhooks, and nothing else that an admin can reach", async () => {
  const shop = await openShop();
  const customer = await enrol(shop);
  await customer.upload();
  await customer.pay(100);
  const own = await newApp();
  const [theirs] = [await newSink(shop), await newSink(own)];
  await publish(own);
  const [root, portal, stranger] = [await signedIn(), await signedIn(own.key), newTab()];
  const isShared = (path) => /^\/console(\/webhooks|\/sign-out)?$/.test(path) || path.includes(`/webhooks/${own.id}`);

  const ownPages = await crawl(portal, "/console", "/console");
  expect(ownPages.filter(({ asked, status }) => !isShared(asked) || status !== 200)).toEqual([]);
  expect(ownPages[0].text).not.toMatch(/MVR|Slips|Health/);

  const closed = (await crawl(root, "/console", "/console")).filter(({ asked }) => !isShared(asked));
  expect(closed.length).toBeGreaterThan(50);
  for (const { asked, form } of closed) {
    const refusal = asked.includes("/webhooks/") ? 404 : 403;
    const answers = [await portal.open(asked), await portal.post(asked, form)];
    expect([asked, ...answers.map(({ status }) => status)]).toEqual([asked, refusal, refusal]);
    expect((await stranger.open(asked)).path).toMatch(/^\/console\/sign-in/);
  }
  expect((await portal.open(`/console/webhooks/${own.id}/endpoints/${theirs.id}/reveal`)).status).toBe(404);
});

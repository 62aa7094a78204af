import { expect, test } from "vitest";
import { PDF, pluck } from "../billing/shop.ts";
import { ok } from "../harness/api.ts";
import { advance } from "../harness/clock.ts";
import { moveClock, newUser, wireEstate } from "../harness/estate.ts";
import { BILLING_URL, refuse, serveAt, toWorker } from "../harness/network.ts";
import { signIn } from "./tab.ts";

const hiddenIn = ({ html }, address) => {
  const [form] = html.match(new RegExp(`<form method="post" action="${address}">.*?</form>`));
  return Object.fromEntries([...form.matchAll(/name="(\w+)" value="(.*?)"/g)].map((match) => match.slice(1)));
};

test("a form that one account opened does nothing to the next, and what it typed is not shown to them", async () => {
  await wireEstate({ webhooks: false });
  const [first, second] = [await newUser(), await newUser("landlord", { name: "Second" })];
  const tab = await signIn(first);
  const forms = {};
  for (const path of ["/billing/cancel", "/account/details", "/properties/new"]) {
    forms[path] = { ...(await tab.open(path)).form, name: "Typed by the first" };
  }
  await tab.submit("/sign-out");
  await tab.post("/properties/new", forms["/properties/new"]);
  await signIn(second, tab);
  expect((await tab.open("/properties/new")).form.name).toBe("");
  for (const [path, form] of Object.entries(forms)) {
    const { status, text, form: again } = await tab.post(path, form);
    expect([status, text, again]).toEqual([409, expect.stringContaining("another account"), {}]);
  }
  expect(await ok(second.get("/auth/me"))).toMatchObject({ name: "Second" });
  expect((await ok(second.get("/api/properties"))).data).toEqual([]);
  expect(await ok(second.get("/api/billing/account"))).toMatchObject({ subscription: { cancel_at_period_end: false } });
  await signIn(first, tab);
  expect((await tab.open("/properties/new")).form.name).toBe("Typed by the first");
});

test("an old form comes back with what was changed elsewhere, which can then be kept or undone", async () => {
  const user = await newUser();
  const { id } = await ok(user.post("/api/properties", { name: "House", address: "Old Street" }));
  const [tab, path] = [await signIn(user), `/properties/edit/${id}`];
  const stored = () => ok(user.get(`/api/properties/${id}`));
  const { form } = await tab.open(path);
  await ok(user.patch(`/api/properties/${id}`, { address: "New Street" }));
  const asked = await tab.post(path, { ...form, name: "Villa" });
  expect(asked).toMatchObject({ status: 409, form: { name: "Villa", address: "New Street" } });
  expect(asked.text).toContain("“Address”");
  for (const _ of [1, 2]) expect((await tab.post(path, asked.form)).status).toBe(200);
  expect(await stored()).toMatchObject({ name: "Villa", address: "New Street" });
  const undoing = await tab.post(path, { ...asked.form, name: "House" });
  await tab.post(path, { ...undoing.form, name: "House" });
  expect([undoing.status, (await stored()).name]).toEqual([409, "House"]);
});

test("a cancellation that was opened in the trial asks again once a period is billed, and takes a double tap", async () => {
  const app = await wireEstate({ webhooks: false });
  const user = await newUser();
  const tab = await signIn(user);
  const { form } = await tab.open("/billing/cancel");
  await moveClock(app, user, 15);
  const asked = await tab.post("/billing/cancel", form);
  expect(asked.text).toMatch(/Nothing is done yet.*540\.00 that you owe/);
  for (const _ of [1, 2]) expect((await tab.post("/billing/cancel", asked.form)).text).toContain("will not renew");
});

test("marking all as read leaves what came after the page", async () => {
  const [landlord, tenant] = [await newUser(), await newUser("tenant")];
  const { id: property_id } = await ok(landlord.post("/api/properties", { name: "House" }));
  const terms = { property_id, tenant_email: tenant.email, starts_on: "2020-01-01" };
  const { id: lease_id } = await ok(landlord.post("/api/leases", terms));
  await ok(tenant.post(`/api/leases/${lease_id}/accept`));
  const tab = await signIn(landlord);
  const form = hiddenIn(await tab.open("/notifications"), "/notifications");
  await advance(1000);
  await ok(tenant.post("/api/maintenance", { lease_id, title: "Flood" }));
  await tab.post("/notifications", form);
  expect(pluck((await ok(landlord.get("/api/notifications?order=oldest"))).data, "read")).toEqual([true, false]);
});

test("a change whose answer is lost is not said to have failed, and sent again it acts once", async () => {
  const app = await wireEstate({ webhooks: false, plan: { trial_days: 0, unit: "properties" } });
  const user = await newUser();
  const tab = await signIn(user);
  const form = await tab.fill("/billing/plan", { quantity: "2" });
  serveAt(BILLING_URL, (request) =>
    request.url.endsWith("/change-plan") ? toWorker(request).then(refuse) : toWorker(request),
  );
  const lost = await tab.post("/billing/plan", form);
  expect([lost.status, lost.text]).toEqual([503, expect.stringContaining("may have gone through")]);
  expect(lost.text).not.toContain("What this will do");
  serveAt(BILLING_URL, toWorker);
  expect((await tab.post("/billing/plan", lost.form)).path).toBe("/billing");
  expect((await ok(app.get(`/v1/customers/${user.owner_id}/invoices`))).data).toHaveLength(2);
});

test("a form whose page cannot be loaded says that it did nothing, and comes back as typed", async () => {
  await wireEstate({ webhooks: false, plan: { trial_days: 0 } });
  const tab = await signIn(await newUser());
  const { form } = await tab.open("/billing");
  serveAt(BILLING_URL, refuse);
  const failed = await tab.post("/billing", { ...form, file: new File([PDF], "slip.pdf"), reference: "BLAZ-1" });
  expect([failed.status, failed.text]).toEqual([503, expect.stringContaining("did nothing")]);
  serveAt(BILLING_URL, toWorker);
  expect((await tab.open("/billing")).form.reference).toBe("BLAZ-1");
});

test("a change that went through says so, though the next page cannot be loaded", async () => {
  await wireEstate({ webhooks: false });
  const tab = await signIn(await newUser());
  serveAt(BILLING_URL, (request) => {
    if (request.url.endsWith("/cancel")) serveAt(BILLING_URL, refuse);
    return toWorker(request);
  });
  expect(await tab.submit("/billing/cancel")).toMatchObject({
    status: 503,
    text: expect.stringContaining("will not renew"),
  });
});

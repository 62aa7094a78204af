import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
// Loaded here, since on a slow machine it takes longer than the estate waits for a PDF.
import "../../src/billing/documents/pdf/render.ts";
import { PDF, pluck } from "../billing/shop.ts";
import { crawl, newTab } from "../console/tab.ts";
import { admin, ok } from "../harness/api.ts";
import { configure } from "../harness/env.ts";
import { caughtUp, moveClock, newUser, PASSWORD, payInFull, wireEstate } from "../harness/estate.ts";
import { logged, until } from "../harness/logs.ts";
import { BILLING_URL, ESTATE_URL, hang, refuse, serveAt, toWorker } from "../harness/network.ts";
import { signIn } from "./tab.ts";

async function landlordOnDay(day, options) {
  const app = await wireEstate(options);
  const user = await newUser();
  await user.write();
  await moveClock(app, user, day);
  return { app, user, tab: await signIn(user) };
}

const addProperty = (tab) => tab.submit("/properties/new", { name: "Sample Annexe" });
const shows = (tab, path, words) => until(async () => (await tab.open(path)).text.includes(words));

test("a visitor registers, keeps a private cookie, and signs out for good", async () => {
  const tab = newTab(ESTATE_URL);
  const details = { name: "Sample Lettings", email: "new@example.com" };
  expect(await tab.submit("/register", { ...details, password: "short" })).toMatchObject({
    status: 422,
    form: { ...details, password: "" },
  });
  const { path, setCookies } = await tab.submit("/register", { ...details, password: PASSWORD });
  expect([path, ...setCookies]).toEqual([
    "/properties",
    ...setCookies.map(() => expect.stringContaining("HttpOnly; Secure; SameSite=Lax")),
  ]);
  expect(tab.cookies.size).toBe(1);
  const kept = [...tab.cookies];
  await tab.submit("/sign-out");
  for (const [name, value] of kept) tab.cookies.set(name, value);
  expect((await tab.open("/")).path).toBe("/sign-in");
});

test("with email off, the landlord's link takes a tenant to an offer that their address alone does not show", async () => {
  const [user, earlier] = [await newUser(), await newUser("tenant")];
  const landlord = await signIn(user);
  async function offerTo(tenant_email) {
    const { id } = await ok(user.post("/api/properties", { name: "Sample House" }));
    const { path, text } = await landlord.submit(`/leases/new/${id}`, { tenant_email });
    expect(text).toContain(ESTATE_URL + path);
    return path;
  }
  await offerTo(earlier.email);
  expect((await ok(earlier.get("/api/leases"))).data).toEqual([]);

  const otherLandlord = await newUser();
  const other = await signIn(otherLandlord);
  expect((await other.open(await offerTo(otherLandlord.email))).text).toContain("Switch role under Account");

  const link = await offerTo("new@example.com");
  expect((await other.open(link)).status).toBe(404);
  const tenant = newTab(ESTATE_URL);
  const details = { name: "Sample Tenant", email: "new@example.com", password: PASSWORD };
  expect((await tenant.submit(`/register?${new URLSearchParams({ next: link })}`, details)).path).toBe(link);
  expect((await tenant.submit(link)).text).toContain("You have accepted the lease.");
  expect((await tenant.open("/leases")).text).toContain("Sample House");
});

test("the cookie opens no API route, and no other site's form", async () => {
  const tab = await signIn(await newUser());
  expect((await tab.open("/api/properties")).status).toBe(401);
  const { form } = await tab.open("/properties/new");
  expect((await tab.post("/properties/new", { ...form, name: "X" }, { origin: "https://example.com" })).status).toBe(
    403,
  );
});

test("every page opens for its landlord, and shows nothing of theirs to another", async () => {
  const { app, tab } = await landlordOnDay(30);
  await caughtUp(app);
  const pages = await crawl(tab, "/", "/");
  expect(
    pluck(
      pages.filter(({ status }) => status !== 200),
      "asked",
    ),
  ).toEqual([]);
  const theirs = pages.filter(({ asked }) => /prp_|inv_/.test(asked));
  const other = await signIn(await newUser());
  expect(theirs).toHaveLength(8);
  for (const { asked } of theirs) expect((await other.open(asked)).status).toBe(404);
});

test("a double click adds one property", async () => {
  const user = await newUser();
  const tab = await signIn(user);
  const values = { ...(await tab.open("/properties/new")).form, name: "Sample Annexe" };
  await Promise.all([tab.post("/properties/new", values), tab.post("/properties/new", values)]);
  expect((await ok(user.get("/api/properties"))).data).toHaveLength(1);
});

test("a banner warns before suspension", async () => {
  const { tab } = await landlordOnDay(23);
  await shows(tab, "/properties", "Unless it is paid, changes will be paused on");
  expect((await addProperty(tab)).text).toContain("The property is added.");
});

test("a blocked landlord's form is refused with the way out, and passes right after payment, webhook or none", async () => {
  const { app, user, tab } = await landlordOnDay(30, { webhooks: false, settings: { GATE_FRESH: "1ms" } });
  const refused = await addProperty(tab);
  expect(refused).toMatchObject({ status: 402, form: { name: "Sample Annexe" } });
  expect(refused.html).toContain('href="/billing">Go to billing');
  expect(refused.html).toMatch(
    /<strong>This was not saved\. Changes are paused[^.]*\.<\/strong><p><span class="line">/,
  );
  expect((await tab.submit("/role")).status).toBe(200);
  await tab.submit("/role");
  await payInFull(app, user);
  expect((await tab.post("/properties/new", refused.form)).text).toContain("The property is added.");
});

test("observing refuses nobody, and does not say that it does", async () => {
  const { app, tab } = await landlordOnDay(30, { settings: { BILLING_MODE: "observe" } });
  await caughtUp(app);
  await shows(tab, "/properties", "An invoice is overdue");
  const page = await addProperty(tab);
  expect([page.status, page.text]).toEqual([200, expect.not.stringContaining("paused")]);
  await logged("gate.would_block");
});

test("a blocked landlord sees why, how much and where, and follows one slip to its rejection", async () => {
  await configure("billing", { BANK_NAME: "Sample Bank", BANK_ACCOUNT_NAME: "Sample", BANK_ACCOUNT_NUMBER: "7700" });
  const { tab } = await landlordOnDay(30);
  const { text, form } = await tab.open("/billing");
  expect(text).toMatch(/an invoice is overdue.*MVR 567.00.*Account number 7700/);

  const send = (bytes) => tab.post("/billing", { ...form, amount: "560.5", file: new File([bytes], "slip.pdf") });
  expect(await send("<html>")).toMatchObject({ status: 415, form: { amount: "560.5" } });
  await Promise.all([send(PDF), send(PDF)]);
  expect((await tab.open("/billing")).text).toMatch(/waiting for review.*MVR 560.50.*In review/);

  const { data: slips } = await ok(admin.get("/v1/slips"));
  expect(pluck(slips, "amount")).toEqual([56_050]);
  await ok(admin.post(`/v1/slips/${slips[0].id}/reject`, { reason: "Not on the statement" }));
  expect((await tab.open("/billing")).text).toContain("was not accepted The reason: \u2068Not on the statement");
  await shows(tab, "/notifications", "was not accepted");
});

test("a landlord cancels, and changes their mind", async () => {
  const { tab } = await landlordOnDay(1);
  expect((await tab.submit("/billing/cancel")).text).toContain("Keep my subscription");
  expect((await tab.submit("/billing/undo-cancel")).text).toContain("Cancel subscription");
});

test("while billing is down only the billing page says so, and the others open", async () => {
  const { tab } = await landlordOnDay(1, { settings: { GATE_FRESH: "1ms", GATE_DEADLINE: "4s" } });
  serveAt(BILLING_URL, refuse);
  expect(await tab.open("/billing")).toMatchObject({ status: 503, text: expect.stringContaining("cannot be reached") });
  serveAt(BILLING_URL, hang);
  expect((await tab.open("/properties")).text).toContain("Sample House");
  expect((await tab.open("/notifications")).status).toBe(200);
});

test("a page goes without a slow billing's words, and has them again once billing is prompt", async () => {
  const { app, user, tab } = await landlordOnDay(23, { settings: { GATE_DEADLINE: "10s" } });
  await caughtUp(app);
  await until(async () => (await ok(user.get("/api/billing"))).status === "past_due");
  const { promise: pageIsShown, resolve } = Promise.withResolvers();
  serveAt(BILLING_URL, (request) => pageIsShown.then(() => toWorker(request)));
  const { text } = await tab.open("/properties");
  expect(text).toContain("An invoice is overdue Go to billing");
  resolve();
  await shows(tab, "/properties", "Unless it is paid, changes will be paused on");
});

test("a user corrects their name and mobile, and takes the mobile off again", async () => {
  const user = await newUser();
  const tab = await signIn(user);
  await tab.submit("/account/details", { name: "Sample Homes", phone: "+960 777-0000" });
  expect(await ok(user.patch("/auth/me", {}))).toMatchObject({ name: "Sample Homes", phone: "+9607770000" });
  expect((await tab.submit("/account/details", { phone: "7770000" })).text).toContain("country code, such as +960");
  await tab.submit("/account/details", { phone: "" });
  expect(await ok(user.get("/auth/me"))).toMatchObject({ name: "Sample Homes", phone: null });
});

test("a small shortfall brings no threat, and is not asked for again once it is paid", async () => {
  const { app, user, tab } = await landlordOnDay(15);
  const { id: customer_id } = await ok(app.get(`/v1/customers/${user.owner_id}`));
  await ok(admin.post("/v1/payments", { customer_id, amount: 53_500, reference: "SHORT" }));
  await caughtUp(app);
  expect((await tab.open("/billing")).text).not.toContain("paused");
  await moveClock(app, user, 47);
  const path = `/billing/invoices/${(await ok(user.get("/api/billing/invoices"))).data[1].id}`;
  expect((await tab.open(path)).text).toContain("To pay MVR 545.00");
  await ok(admin.post("/v1/payments", { customer_id, amount: 500, reference: "REST" }));
  expect((await tab.open(path)).text).not.toContain("Brought forward");
});

test("a repair's form lists the latest hundred leases, and an older one that its link names", async () => {
  const [landlord, tenant] = [await newUser(), await newUser("tenant")];
  const { id: property_id } = await ok(landlord.post("/api/properties", { name: "Sample House" }));
  const terms = { property_id, tenant_email: tenant.email, starts_on: "2020-01-01" };
  const { id } = await ok(landlord.post("/api/leases", terms));
  await ok(tenant.post(`/api/leases/${id}/accept`));
  const columns = "created_at, owner_id, tenant_id, property_id, status, tenant_email, starts_on";
  await env.ESTATE_DB.prepare(
    `insert into leases (id, ${columns}) select leases.id || key, ${columns} from leases, json_each(?)`,
  )
    .bind(JSON.stringify(Array(1000).fill(0)))
    .run();
  const tab = await signIn(landlord);
  const { html, text } = await tab.open("/repairs/new");
  expect(html.match(/<option/g)).toHaveLength(100);
  expect(text).toContain("For another, report the repair from its own page");
  await tab.submit(`/repairs/new?lease=${id}`, { title: "Tap" });
  expect((await ok(landlord.get("/api/maintenance"))).data).toMatchObject([{ lease_id: id }]);
});

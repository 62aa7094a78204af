import { expect, test } from "vitest";
import { newTab } from "../console/tab.ts";
import { admin, ok, refusal } from "../harness/api.ts";
import { newUser, PASSWORD, wireEstate } from "../harness/estate.ts";
import { BILLING_URL, ESTATE_URL, refuse, serveAt } from "../harness/network.ts";

/** A landlord on `standard` with two properties, to whom two other plans are open. */
async function landlordOfTwo(plan) {
  const app = await wireEstate({ webhooks: false, plan, settings: { OFFERED_PLANS: "each,tiny" } });
  const price = { amount: 10_000, currency: "MVR", interval: "month" };
  await ok(admin.post("/v1/plans", { ...price, code: "each", name: "By the property", unit: "properties" }));
  await ok(admin.post("/v1/plans", { ...price, code: "tiny", name: "Tiny", limits: { properties: 1 } }));
  await ok(admin.post("/v1/plans", { ...price, code: "private", name: "Private" }));
  const landlord = await newUser();
  expect([await landlord.write(), await landlord.write()]).toEqual([201, 201]);
  return Object.assign(landlord, { app });
}

test("a landlord pays for as many properties as they have, sees the price of one more, and can then add it", async () => {
  const landlord = await landlordOfTwo({ trial_days: 0, amount: 100 });
  expect(await ok(landlord.post("/api/billing/change-plan", { plan: "each" }))).toMatchObject({ quantity: 2 });
  expect((await landlord.post("/api/properties", { name: "Third" })).body).toMatchObject({
    code: "plan_limit_reached",
    pay_url: `${ESTATE_URL}/billing/plan`,
  });
  const effect = await ok(landlord.post("/api/billing/preview", { quantity: 3 }));
  expect(effect).toMatchObject({ issued: [{ total: 10_000 }], next_invoice: { total: 30_000 } });
  expect(await landlord.write()).toBe(402);
  await ok(landlord.post("/api/billing/change-plan", { quantity: 3 }));
  expect([await landlord.write(), await landlord.write()]).toEqual([201, 402]);
});

test("a landlord cannot pay for fewer than they have, count on another plan, or reach a plan that is not offered", async () => {
  const landlord = await landlordOfTwo();
  for (const path of ["/api/billing/preview", "/api/billing/change-plan"]) {
    expect(await refusal(landlord.post(path, { plan: "each", quantity: 1 }))).toBe("409 too_many_properties");
    expect(await refusal(landlord.post(path, { plan: "tiny" }))).toBe("409 too_many_properties");
    expect(await refusal(landlord.post(path, { quantity: 2 }))).toBe("422 quantity_not_offered");
    expect(await refusal(landlord.post(path, { plan: "private" }))).toBe("422 plan_not_offered");
  }
  await ok(landlord.post("/api/billing/cancel", { at_period_end: false }));
  expect(await refusal(landlord.post("/api/billing/change-plan", { plan: "each" }))).toBe("404 subscription_not_found");
  expect(await ok(landlord.post("/api/billing/subscribe", { plan: "each", quantity: 4 }))).toMatchObject({
    quantity: 4,
  });
});

test("at the limit the page leads to the change, which shows its price and takes a double tap", async () => {
  const landlord = await landlordOfTwo();
  const tab = newTab(ESTATE_URL);
  await tab.submit("/sign-in", { email: landlord.email, password: PASSWORD });
  await tab.submit("/billing/plan", { plan: "each" });
  expect((await tab.submit("/properties/new", { name: "Third" })).html).toContain(`href="${ESTATE_URL}/billing/plan"`);
  const shown = await tab.post("/billing/plan", { ...(await tab.open("/billing/plan")).form, quantity: "3" });
  expect(shown.text).toMatch(/Nothing is done yet.*3 × MVR 100.00.*The next invoice.* MVR 300.00/);
  for (const _tap of [1, 2]) {
    expect((await tab.post("/billing/plan", shown.form)).text).toContain("You have By the property × 3.");
  }
  expect(await landlord.write()).toBe(201);
});

test("a lower limit that waits for the period's end holds at once, until it is raised or called off", async () => {
  const landlord = await landlordOfTwo({ trial_days: 0 });
  const change = (quantity) => ok(landlord.post("/api/billing/change-plan", { plan: "each", quantity }));
  const { id, next } = await change(2);
  expect(next).toMatchObject({ plan: "each", quantity: 2 });
  expect((await landlord.post("/api/properties", { name: "Third" })).body).toMatchObject({
    code: "plan_limit_reached",
    limit: 2,
    detail: expect.stringContaining("From the next period"),
  });
  await change(3);
  expect([await landlord.write(), await landlord.write()]).toEqual([201, 402]);
  await ok(landlord.app.post(`/v1/subscriptions/${id}/change-plan`, { plan: "standard" }));
  expect(await landlord.write()).toBe(201);
});

test("a waiting limit that billing cannot confirm refuses nobody", async () => {
  const landlord = await landlordOfTwo({ trial_days: 0 });
  await ok(landlord.post("/api/billing/change-plan", { plan: "each" }));
  serveAt(BILLING_URL, refuse);
  expect(await landlord.write()).toBe(201);
});

test("a property whose leases are over can be archived, and is then neither counted nor let", async () => {
  const landlord = await landlordOfTwo();
  await ok(landlord.post("/api/billing/change-plan", { plan: "each" }));
  const [{ id }] = (await ok(landlord.get("/api/properties"))).data;
  const offer = (starts_on) =>
    landlord.post("/api/leases", { property_id: id, tenant_email: "tenant@example.com", starts_on });
  const lease = await ok(offer("2020-01-01"));
  const endOn = (ends_on) => landlord.patch(`/api/leases/${lease.id}`, { ends_on });
  expect(await refusal(landlord.post(`/api/properties/${id}/archive`))).toBe("409 property_leased");
  await ok(endOn("2020-12-31"));
  expect(await refusal((await newUser()).post(`/api/properties/${id}/archive`))).toBe("404 property_not_found");

  const tab = newTab(ESTATE_URL);
  await tab.submit("/sign-in", { email: landlord.email, password: PASSWORD });
  expect((await tab.open(`/properties/view/${id}`)).text).toMatch(/Edit Archive/);
  expect((await tab.submit(`/properties/archive/${id}`)).text).toContain("The property is archived.");
  expect(await ok(landlord.post(`/api/properties/${id}/archive`))).toMatchObject({ archived: true });
  expect(await refusal(offer("2030-01-01"))).toBe("409 property_archived");
  expect(await refusal(endOn(null))).toBe("409 property_archived");
  await ok(landlord.post("/api/billing/preview", { quantity: 1 }));
  expect([await landlord.write(), await landlord.write()]).toEqual([201, 402]);
});

test("a waiting limit does not hold once the landlord has cancelled, and must be raised before they stay", async () => {
  const landlord = await landlordOfTwo({ trial_days: 0, amount: 100 });
  for (const quantity of [5, 2]) await ok(landlord.post("/api/billing/change-plan", { plan: "each", quantity }));
  await ok(landlord.post("/api/billing/cancel", { at_period_end: true }));
  expect(await landlord.write()).toBe(201);
  expect(await refusal(landlord.post("/api/billing/undo-cancel"))).toBe("409 too_many_properties");
  await ok(landlord.post("/api/billing/change-plan", { quantity: 3 }));
  await ok(landlord.post("/api/billing/undo-cancel"));
  expect(await landlord.write()).toBe(402);
});

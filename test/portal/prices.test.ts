import { expect, test } from "vitest";
import { createPlan, enrol, openShop } from "../billing/shop.ts";
import { newTab } from "../console/tab.ts";
import { admin, ok } from "../harness/api.ts";

async function visit(plan, fields, plans) {
  const app = await openShop({ plan: { name: "Team", unit: "seats", amount: 10_000, ...plan } });
  const addOn = { amount: 2000, currency: "MVR", interval: "month" };
  await ok(admin.post("/v1/add-ons", { ...addOn, code: "disk", name: "Storage" }));
  await ok(admin.post("/v1/add-ons", { ...addOn, code: "care", name: "Care", pricing: "flat" }));
  await ok(admin.post("/v1/add-ons", { ...addOn, code: "private", name: "Unoffered" }));
  await ok(admin.post("/v1/coupons", { code: "HALF", percent_off: 50, periods: 2 }));
  const customer = await enrol(app, fields);
  const tab = newTab();
  const { path } = await tab.open((await ok(app.post("/v1/portal-links", { external_ref: "owner", plans }))).url);
  return { app, customer, tab, page: `${path}/plan`, form: `${path}/plan/choose/standard` };
}

test("the Plan page gives what is held, its true price, the coupon, the usage and the next invoice", async () => {
  const meters = [{ code: "texts", included: 100, unit_amount: 2.5, cap: 500 }];
  const held = { quantity: 3, add_ons: [{ code: "disk" }], coupon: "HALF" };
  const { app, customer, tab, page } = await visit({ tax_included: true, meters }, held);
  await ok(app.post(`${customer.path}/usage`, { id: "a", meter: "texts", quantity: 500 }));
  const { text } = await tab.open(page);
  expect(text).toContain("Plan Team × 3 + Storage Price Seats at MVR 100.00 each a month, with 8% tax included");
  expect(text).toContain("HALF: 50% off for 1 period");
  expect(text).toContain("500 used At the cap");
  expect(text).toContain("The next invoice so far, on 1 Feb 2027, due 8 Feb 2027 MVR 165.00");
  expect((await tab.open(`${page}/cancel`)).text).toContain("come on a last invoice");
});

test("more costs what its preview showed, and fewer waits and survives an untouched form", async () => {
  const { customer, tab, page, form } = await visit({}, { quantity: 2 }, ["disk"]);
  const shown = await tab.post(form, { ...(await tab.open(form)).form, quantity: "5", "add_on:disk": "1" });
  expect(shown.text).toMatch(/Nothing is done yet.*Team × 5 \+ Storage Starts Today.*A new invoice.* MVR 345.60/);
  await tab.post(form, shown.form);
  expect((await customer.invoices()).at(-1).total).toBe(34_560);
  await tab.submit(form, { quantity: "3" });
  await tab.submit(form);
  expect((await customer.read()).subscription).toMatchObject({ quantity: 5, next: { quantity: 3 } });
  expect((await tab.open(page)).text).toContain("From 1 Feb 2027 Team × 3 + Storage");
  await tab.submit(form, { quantity: "5" });
  expect((await customer.read()).subscription.next).toBeNull();
  expect(await customer.invoices()).toHaveLength(2);
});

test("a visitor gets no add-on that the link leaves out, and no more of a flat price for nothing", async () => {
  const { customer, tab, form } = await visit({ pricing: "flat" }, { quantity: 2 }, ["care"]);
  expect((await tab.open(form)).text).not.toContain("Unoffered");
  const shown = await tab.fill(form, { "add_on:care": "1" });
  await tab.post(form, { ...shown, quantity: "900", "add_on:private": "1", "add_on:care": "900" });
  expect((await customer.read()).subscription).toMatchObject({ quantity: 2, add_ons: [{ code: "care", quantity: 1 }] });
});

test("another plan's form starts with the seats that the customer has chosen to go down to", async () => {
  await createPlan({ code: "large", unit: "seats", amount: 30_000 });
  const { app, customer, tab, page } = await visit({}, { quantity: 5 }, ["standard", "large"]);
  await ok(app.post(`${customer.subscription}/change-plan`, { quantity: 3 }));
  await tab.submit(`${page}/choose/large`);
  expect((await customer.read()).subscription).toMatchObject({ plan: "large", quantity: 3, next: null });
});

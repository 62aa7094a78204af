// A small state that is made through the API, and copies of it that are larger in each direction that a user can grow.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import dayjs from "dayjs";
import { createClient } from "../../src/sdk/client/index.ts";
import { multiply } from "../copies.js";
import { burst, call } from "../load.js";

export const line = (unit_amount) => ({ description: "Call-out", unit_amount, tax_percent: 8 });
export const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));

export function clientsOf({ billing_url: url, admin_key, app_key }) {
  const [admin, app] = [admin_key, app_key].map((key) => createClient({ url, key, timeoutMs: 120_000 }));
  return { admin, app };
}

/** A bank statement whose credits name nobody for certain, so that they wait in the queue. */
export function statementOf(lines) {
  const day = dayjs().subtract(1, "day").format("YYYY-MM-DD");
  const rows = times(lines, (i) => `${day},${randomUUID()},Sample Lettings ${i},Rent,${500 + i}.00`);
  return ["Date,Transaction ID,Payer,Description,Amount", ...rows].join("\n");
}

async function enrolCustomers({ admin, app }) {
  const enrol = (external_ref, plan) =>
    app.customers.create({ external_ref, name: `Sample Lettings ${external_ref}`, email: "a@example.com", plan });
  const pay = ({ id }, amount) => admin.payments.create({ customer_id: id, amount, reference: randomUUID() });
  await burst(100, (i) => enrol(String(i), i % 2 ? "small" : "standard"), 8);

  // A year of invoices, and a thousand usage records.
  const veteran = await enrol("veteran", "small");
  for (let month = 0; month <= 12; month++) {
    const now = dayjs().add(month, "month").add(1, "hour").toISOString();
    await pay(veteran, (await app.customers.setClock("veteran", { now })).balance);
  }
  const record = () => ({ external_ref: "veteran", id: randomUUID(), meter: "calls", quantity: 1 });
  await app.usage.recordBatch({ records: times(1000, record) });

  // An invoice and its payment, five times a day.
  const busy = await enrol("busy");
  for (let i = 0; i < 50; i++) {
    const now = dayjs().add(i / 5, "day");
    if (i % 5 === 0) await app.customers.setClock("busy", { now: now.add(1, "hour").toISOString() });
    const { id, total } = await app.invoices.create("busy", { lines: [line(1000)] });
    await pay(busy, total);
    if (i % 10 === 0) await admin.invoices.credit(id, { amount: 1, reason: "Goodwill" });
  }

  // Invoices that are all open.
  await enrol("debtor", "small");
  await burst(20, (i) => app.invoices.create("debtor", { lines: [line(1000)], blocks: i % 2 === 0 }), 1);
  for (const ref of ["veteran", "debtor"]) await burst(20, () => app.charges.create(ref, line(100)), 1);
  await app.subscriptions.create("busy", { plan: "small" });
}

/** The token in the latest letter to an address. */
export async function mailedToken({ estate_url, ops_key }, email) {
  const [letter] = (await call(`${estate_url}/ops/emails?to=${email}&order=newest`, ops_key)).data;
  return /token=([\w-]+)/.exec(letter.text)[1];
}

async function letProperties(doorbell) {
  const { estate_url } = doorbell;
  async function register(role) {
    const details = { email: `${role}@large.example`, password: randomUUID(), name: role, role };
    return { ...details, ...(await call(`${estate_url}/auth/register`, "", details)) };
  }
  const [landlord, tenant] = [await register("landlord"), await register("tenant")];
  await call(`${estate_url}/auth/verify`, tenant.token, { token: await mailedToken(doorbell, tenant.email) });
  async function letOne(i) {
    const { id: property_id } = await call(`${estate_url}/api/properties`, landlord.token, { name: `Flat ${i}` });
    const terms = { property_id, tenant_email: "tenant@large.example", starts_on: dayjs().format("YYYY-MM-DD") };
    const { id: lease_id } = await call(`${estate_url}/api/leases`, landlord.token, terms);
    if (i % 10 === 9) return;
    await call(`${estate_url}/api/leases/${lease_id}/accept`, tenant.token, {});
    await call(`${estate_url}/api/maintenance`, tenant.token, { lease_id, title: "A tap drips" });
  }
  await burst(100, letOne, 8);
  return { landlord, tenant };
}

export async function plant(doorbell) {
  const { admin, app } = clientsOf(doorbell);
  const plan = { currency: "MVR", interval: "month", trial_days: 0, tax_percent: 8 };
  const meters = [{ code: "calls", unit_amount: 1, cap: 1e9 }];
  await admin.plans.create({ ...plan, code: "small", name: "Small", amount: 50_000, meters });
  await admin.plans.create({ ...plan, code: "large", name: "Large", amount: 90_000, meters });
  await admin.addOns.create({ code: "extra", name: "Extra", amount: 100, currency: "MVR", interval: "month" });
  for (const code of ["COUPON0", "COUPON1"]) await admin.coupons.create({ code, percent_off: 10 });
  const [people] = await Promise.all([letProperties(doorbell), enrolCustomers({ admin, app })]);
  const { id: app_id } = await app.app();
  let progress = await admin.statements.import({ app_id, file: new Blob([statementOf(300)]) });
  for (const { id } = progress; progress.pending > 0; ) progress = await admin.statements.continue(id);
  while ((await app.deliveries.list({ status: "pending", limit: 1 })).data.length > 0) await sleep(200);
  return { ...people, app_id };
}

/** There are `size` times as many customers, and the first ones have `size` times as much of everything. */
export function grow(stateDir, size) {
  multiply(stateDir, "billing", size, { tables: "customers subscriptions search_terms" });
  multiply(stateDir, "billing", size, {
    tables: `invoices credit_notes payments refunds movements mrr_changes slips account_changes usage_records emails
      bank_transfers audit_entries events deliveries attempts`,
    shared: ["customer_id", "external_ref", "subscription_id"],
  });
  multiply(stateDir, "estate", size, { tables: "properties leases maintenance_requests notifications" });
}

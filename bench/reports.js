// Each report at 50,000 customers with three years of history: 100 lives made through the API, and copied 500 times.
import dayjs from "dayjs";
import { createClient } from "../src/sdk/client/index.ts";
import { multiply } from "./copies.js";
import { scratchFolder } from "./doorbell.js";
import { burst, percentile, send } from "./load.js";
import { report } from "./report.js";
import { consoleCookie, start, timed } from "./scale.js";

const LIVES = 100;
const COPIES = 500;
const MONTHS = 36;
const PLANS = { small: 50_000, large: 90_000 };

const dayOf = (months, days = 0) => dayjs().add(months, "month").add(days, "day").format("YYYY-MM-DD");

/** Everyone starts with a trial in the first month. Most pay once a month and are an invoice behind, and one in ten stops. */
export async function live({ billing_url: url, admin_key }) {
  const admin = createClient({ url, key: admin_key, timeoutMs: 120_000 });
  const { api_key } = await admin.apps.create({ name: "Three years", sandbox: true });
  const app = createClient({ url, key: api_key, timeoutMs: 120_000 });
  for (const [code, amount] of Object.entries(PLANS)) {
    await admin.plans.create({
      code,
      name: code,
      amount,
      currency: "MVR",
      interval: "month",
      trial_days: 7,
      tax_percent: 8,
    });
  }
  async function life(i) {
    const ref = `ref-${i}`;
    const moveTo = (day) => app.customers.setClock(ref, { now: `${day}T07:00:00Z` });
    await app.customers.create({ external_ref: ref, name: `Sample Lettings ${i}` });
    const first = 1 + (i % 28);
    await moveTo(dayOf(0, first));
    const { id } = await app.subscriptions.create(ref, { plan: "small" });
    const months = i % 10 === 0 ? (i * 7) % MONTHS : MONTHS;
    for (let month = 0; month < months; month++) {
      const { id: customer_id, balance } = await moveTo(dayOf(month, first + 9 + ((i + month) % 12)));
      if (balance > 0) await admin.payments.create({ customer_id, amount: balance, reference: `${ref}-${month}` });
      if ((i + month) % 18 === 0) await app.subscriptions.changePlan(id, { plan: month < 18 ? "large" : "small" });
      if ((i + month) % 50 !== 0) continue;
      const { data } = await app.customers.invoices(ref, { order: "newest", limit: 1 });
      await admin.invoices.credit(data[0].id, { amount: 100, reason: "Goodwill" });
    }
    if (months < MONTHS) await moveTo(dayOf(MONTHS));
  }
  await burst(LIVES, life, 4);
}

/** Runs cron until the reports answer, as after an upgrade. */
export async function sumHistory({ local, cron }) {
  const headers = { authorization: `Bearer ${local.admin_key}` };
  const started = performance.now();
  let runs = 0;
  for (; !(await fetch(`${local.billing_url}/v1/reports/cash`, { headers })).ok; runs++) await cron("billing");
  report("summing the stored history", { seconds: (performance.now() - started) / 1000, "cron runs": runs });
}

export async function timeReports({ local }, pick) {
  const admin = createClient({ url: local.billing_url, key: local.admin_key, timeoutMs: 120_000 });
  const [{ customer_id }] = (await admin.payments.list({ limit: 1 })).data;
  const all = `from=${dayOf(0)}&to=${dayOf(MONTHS)}`;
  const month = `from=${dayOf(18)}&to=${dayOf(19, -1)}`;
  const headers = { authorization: `Bearer ${local.admin_key}`, cookie: await consoleCookie(local) };
  const paths = [
    ...["mrr", "trials", "cash", "tax"].flatMap((name) => [
      `/v1/reports/${name}?${all}`,
      `/v1/reports/${name}?${all}&interval=day`,
      `/console/reports/${name}?${all}`,
    ]),
    `/v1/reports/aged-debt?on=${dayOf(18)}`,
    `/v1/reports/aged-debt?on=${dayOf(MONTHS)}`,
    `/console/reports/aged-debt?on=${dayOf(18)}`,
    `/v1/accounts/${customer_id}/statement`,
    "/v1/reports/journal",
    "/console",
    "/v1/invoices?order=newest",
    "/v1/invoices?status=paid",
    "/v1/reports/aged-debt.csv",
    `/v1/exports/invoices.csv?${month}`,
    `/v1/exports/movements.csv?${month}`,
    `/v1/reports/journal?${month}&detail=movements`,
  ];
  for (const [path] of pick(Object.fromEntries(paths.map((path) => [path])))) {
    const times = [];
    for (let round = 0; round < (/csv|detail/.test(path) ? 1 : 9); round++) {
      times.push(await timed(() => send("GET", local.billing_url + path, headers)));
    }
    const name = path.replace(all, "{3 years}").replace(month, "{a month}").replace(customer_id, "{id}");
    report(name, { ms: percentile(times, 0.5), slowest: Math.max(...times) });
  }
}

export default async function reports(pick) {
  using state = scratchFolder();
  {
    await using pair = await start(state.path);
    await live(pair.local);
  }
  multiply(state.path, "billing", COPIES, { tables: "customers subscriptions" });
  multiply(state.path, "billing", COPIES, { tables: "invoices credit_notes payments movements", byDate: "created_at" });
  multiply(state.path, "billing", COPIES, { tables: "mrr_changes", byDate: "dated" });
  await using pair = await start(state.path);
  await sumHistory(pair);
  await timeReports(pair, pick);
}

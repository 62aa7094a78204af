// Every list, search, page, export and cron pass, at 5,000 customers and 100,000 deliveries and at ten times that.
import { randomUUID } from "node:crypto";
import { cpSync } from "node:fs";
import { startPair } from "../src/cli/local/pair.ts";
import { fill } from "./books.js";
import { multiply } from "./copies.js";
import { scratchFolder } from "./doorbell.js";
import { call, freePort, percentile, send } from "./load.js";
import { report } from "./report.js";

export async function start(STATE_DIR) {
  const ports = { BILLING_PORT: String(await freePort()), ESTATE_PORT: String(await freePort()) };
  const pair = await startPair({ env: { STATE_DIR, ...ports, CRON_INTERVAL: "24h", HEALTH_MAX_AGE: "24h" } });
  return { ...pair, [Symbol.asyncDispose]: () => pair.stop() };
}

export async function consoleCookie({ billing_url, admin_key }) {
  const body = new URLSearchParams({ key: admin_key, _once: randomUUID() });
  const { headers } = await fetch(`${billing_url}/console/sign-in`, {
    method: "POST",
    headers: { origin: billing_url },
    body,
    redirect: "manual",
  });
  return headers
    .getSetCookie()
    .map((cookie) => cookie.split(";")[0])
    .join("; ");
}

/** Each thing to time, by its name. */
async function workOf({ local, cron }, owner) {
  const { billing_url, estate_url, admin_key, app_key, ops_key } = local;
  const first = async (path, key) => (await call(`${billing_url}/v1/${path}`, key)).data[0];
  const { id: app } = await call(`${billing_url}/v1/app`, app_key);
  const ids = {
    app,
    customer: (await call(`${billing_url}/v1/customers/ref-1`, app_key)).id,
    invoice: (await first("invoices", admin_key)).id,
    slip: (await first("slips", admin_key)).id,
    endpoint: (await first("endpoints", app_key)).id,
    event: (await first("events?external_ref=ref-1", app_key)).event_id,
    delivery: (await first("deliveries", app_key)).id,
    owner: owner.owner_id,
  };
  const get = (origin, headers, paths) =>
    paths
      .trim()
      .split(/\s+/)
      .map((path) => [path, () => send("GET", origin + path.replaceAll(/{(\w+)}/g, (_, name) => ids[name]), headers)]);
  const bearer = (key) => ({ authorization: `Bearer ${key}` });
  return Object.fromEntries([
    ...get(
      billing_url,
      bearer(app_key),
      `
      /v1/events /v1/events?order=newest /v1/events?external_ref=ref-1 /v1/events?type=order.lost
      /v1/deliveries /v1/deliveries?order=newest /v1/deliveries?external_ref=ref-1 /v1/deliveries?event_id={event}
      /v1/deliveries?endpoint_id={endpoint} /v1/deliveries?status=pending /v1/deliveries?status=exhausted
      /v1/endpoints /v1/customers /v1/customers?search=sample /v1/customers?search=ref-4999
      /v1/customers/ref-1/entitlement /v1/customers/ref-1/invoices /v1/customers/ref-2/payments /v1/customers/ref-1/slips
      /v1/reports/blocked`,
    ),
    ...get(
      billing_url,
      bearer(admin_key),
      `
      /v1/invoices /v1/invoices?status=open /v1/invoices?status=void /v1/payments /v1/slips?status=pending
      /v1/accounts/{customer}/audit /v1/audit /v1/reports/summary /v1/health /metrics`,
    ),
    ...get(
      billing_url,
      { cookie: await consoleCookie(local) },
      `
      /console /console/slips /console/slips/{slip} /console/customers /console/customers?search=sample
      /console/customers/{customer} /console/invoices /console/invoices/{invoice} /console/payments /console/plans
      /console/apps /console/keys /console/audit /console/webhooks/{app}/endpoints /console/webhooks/{app}/endpoints/{endpoint}
      /console/webhooks/{app}/events /console/webhooks/{app}/events/{event} /console/webhooks/{app}/deliveries
      /console/webhooks/{app}/deliveries/{delivery} /console/invoices.csv /console/payments.csv`,
    ),
    ...get(
      estate_url,
      bearer(ops_key),
      "/ops/owners /ops/owners/{owner}/explain /ops/would-block /ops/inbox /ops/health",
    ),
    ["/metrics of the estate", () => send("GET", `${estate_url}/metrics`, bearer(ops_key))],
    ...["billing", "estate"].map((worker) => [`cron of ${worker}`, () => cron(worker)]),
  ]);
}

export async function timed(run) {
  const started = performance.now();
  await run();
  return performance.now() - started;
}

export default async function scale() {
  using small = scratchFolder();
  using large = scratchFolder();
  let filled;
  {
    await using pair = await start(small.path);
    filled = await fill(pair.local);
  }
  multiply(small.path, "estate", 500);
  cpSync(small.path, large.path, { recursive: true });
  for (const worker of ["billing", "estate"]) multiply(large.path, worker, 10);
  report("the smaller state", { customers: 5000, deliveries: filled.deliveries });

  // Both run at once and take turns, so that a noisy moment falls on both alike.
  await using smallPair = await start(small.path);
  await using largePair = await start(large.path);
  const works = [await workOf(smallPair, filled.owner), await workOf(largePair, filled.owner)];
  for (const name of Object.keys(works[0])) {
    const times = [[], []];
    for (let round = 0; round < (name.endsWith(".csv") ? 3 : 15); round++) {
      for (const [i, work] of works.entries()) times[i].push(await timed(work[name]));
    }
    const [before, after] = times.map((values) => percentile(values, 0.5));
    report(name, { ms: before, "ms at ten times": after, ratio: after / before });
  }
}

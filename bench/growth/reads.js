// Every GET of both OpenAPI documents, and every page that a link leads to.
import { call } from "../load.js";
import { consoleCookie } from "../scale.js";
import { shapeOf } from "./callers.js";
import { noteForms } from "./coverage.js";

/** Gives no text for a refusal, such as that of the wrong kind of key. A fault ends the run. */
async function get(url, headers) {
  const response = await fetch(url, { headers, redirect: "manual" });
  const text = await response.text();
  if (response.status === 500) throw new Error(`${url} answered 500`);
  return response.ok ? text : undefined;
}

/** `values` fills a path's parameter, by the segment before it. The first key that is let in is used. */
async function readRoutes(time, origin, keys, values, isWanted) {
  const { paths } = await call(`${origin}/openapi.json`, "");
  for (const template of Object.keys(paths).filter((path) => paths[path].get && isWanted(path))) {
    const url = origin + template.replaceAll(/(?<=([\w-]+)\/){\w+}/g, (_, thing) => values[thing]);
    for (const key of keys) if (await time(template, () => get(url, { authorization: `Bearer ${key}` }))) break;
  }
}

/** Opens one page of each shape. */
async function crawl(time, origin, cookie, start, isWanted = () => true) {
  const found = new Map([[shapeOf(start), start]]);
  for (const [shape, path] of found) {
    const html = (await time(shape, () => get(origin + path, { cookie }))) ?? "";
    noteForms(origin, html);
    for (const [, href] of html.matchAll(/href="([/?][^"#]*)/g)) {
      const { pathname, search } = new URL(href.replaceAll("&amp;", "&"), origin + path);
      const next = shapeOf(pathname + search);
      if (!found.has(next) && isWanted(pathname + search)) found.set(next, pathname + search);
    }
  }
}

const OF_A_CUSTOMER = /^\/v1\/(customers|accounts|subscriptions|invoices|credit-notes|payments|refunds)\/{/;

export async function readCustomer(time, site, ref) {
  const { billing_url, admin_key, app_key, admin, app } = site;
  const { id, subscription } = await app.customers.get(ref);
  const newest = async (things) => (await admin[things].list({ customer_id: id, order: "newest" })).data[0]?.id;
  const values = {
    customers: ref,
    accounts: id,
    subscriptions: subscription.id,
    invoices: await newest("invoices"),
    payments: await newest("payments"),
    refunds: await newest("refunds"),
    "credit-notes": await newest("creditNotes"),
  };
  await readRoutes(time, billing_url, [app_key, admin_key], values, (path) => OF_A_CUSTOMER.test(path));
  const isTheirs = (path) => path.includes(id) || /^\/console\/(invoices|payments)\//.test(path);
  await crawl(time, billing_url, await consoleCookie(site), `/console/customers/${id}`, isTheirs);

  const link = new URL((await app.portalLinks.create({ external_ref: ref, plans: ["small", "large"] })).url);
  const cookie = `__Host-portal_link=${link.searchParams.get("token")}`;
  await crawl(time, billing_url, cookie, link.pathname, (path) => path.startsWith("/portal/"));
}

export async function readBilling(time, site) {
  const { billing_url, admin_key, app_key, app_id } = site;
  const first = async (path, key = admin_key) => (await call(`${billing_url}/v1/${path}`, key)).data[0];
  const values = {
    apps: app_id,
    plans: "small",
    coupons: "COUPON0",
    "add-ons": "extra",
    transfers: (await first(`transfers?app_id=${app_id}&status=unmatched`)).id,
    slips: (await first("slips")).id,
    events: (await first("events", app_key)).event_id,
    endpoints: (await first("endpoints", app_key)).id,
    deliveries: (await first("deliveries", app_key)).id,
  };
  await readRoutes(time, billing_url, [app_key, admin_key], values, (path) => !OF_A_CUSTOMER.test(path));
  await crawl(time, billing_url, await consoleCookie(site), "/console", (path) => path.startsWith("/console"));
}

export async function readEstate(time, { estate_url, ops_key, landlord, tenant }) {
  for (const [role, { token }] of Object.entries({ landlord, tenant })) {
    const first = async (things) => (await call(`${estate_url}/api/${things}`, token)).data[0].id;
    const values = { owners: landlord.owner_id };
    for (const things of ["properties", "leases", "maintenance"]) values[things] = await first(things);
    if (role === "landlord") values.invoices = await first("billing/invoices");
    const timeAs = (name, run) => time(`${role} ${name}`, run);
    const isTheirs = (path) => role === "landlord" || /^\/api\/(?!billing)/.test(path);
    await readRoutes(timeAs, estate_url, [token, ops_key], values, isTheirs);
    await crawl(timeAs, estate_url, `__Host-estate_session=${token}`, "/leases");
  }
}

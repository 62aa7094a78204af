// Fills a local state for the scale measurements, through the API.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { burst, call, listen, registerLandlord } from "./load.js";

const CUSTOMERS = 5000;
const ENDPOINTS = 4;
const EVENTS = 25_000;
const SLIP = new Blob([readFileSync("src/cli/local/sample-slip.png")]);

/** 5,000 customers with invoices, of whom half have paid and one in a hundred has a slip waiting, and 100,000 deliveries. */
export async function fill({ billing_url, estate_url, admin_key, app_key }) {
  const admin = (path, body) => call(`${billing_url}/v1${path}`, admin_key, body);
  const app = (path, body) => call(`${billing_url}/v1${path}`, app_key, body);
  let arrived = 0;
  await using sink = createServer((request, response) =>
    request.resume().on("end", () => response.end(String(++arrived))),
  );
  const url = `http://127.0.0.1:${await listen(sink)}`;
  const [estateEndpoint] = (await app("/endpoints")).data;
  await fetch(`${billing_url}/v1/endpoints/${estateEndpoint.id}`, {
    method: "DELETE",
    headers: { authorization: `Bearer ${app_key}` },
  });
  for (let i = 0; i < ENDPOINTS; i++) await app("/endpoints", { url });
  await admin("/plans", {
    code: "no-trial",
    name: "No trial",
    amount: 50_000,
    currency: "MVR",
    interval: "month",
    trial_days: 0,
    tax_percent: 8,
  });

  const owners = [];
  for (let i = 0; i < 10; i++) owners.push(await registerLandlord(estate_url, i));
  async function enrol(i) {
    const { id } = await app("/customers", {
      external_ref: `ref-${i}`,
      name: `Sample Lettings ${i}`,
      plan: "no-trial",
    });
    if (i % 2 === 0) await admin("/payments", { customer_id: id, amount: 54_000, reference: `transfer-${i}` });
    if (i % 100 !== 1) return;
    const body = new FormData();
    body.set("file", new Blob([SLIP, String(i)]));
    body.set("amount", "54000");
    await fetch(`${billing_url}/v1/customers/ref-${i}/slips`, {
      method: "POST",
      headers: { authorization: `Bearer ${app_key}` },
      body,
    });
  }
  await burst(CUSTOMERS - owners.length, enrol, 16);
  // Billing's own events make 20,000 of them.
  const events = Array.from({ length: 500 }, () => ({ type: "order.shipped", data: { padding: "x".repeat(200) } }));
  for (let published = 20_000; published < EVENTS; published += events.length) await app("/events/batch", { events });
  while ((await app("/deliveries?status=pending&limit=1")).data.length > 0) await sleep(1000);
  sink.closeAllConnections();
  return { owner: owners[0], deliveries: arrived };
}

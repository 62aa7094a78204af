// The load that every measurement shares. It goes only to servers that the benchmark started on 127.0.0.1.
import { createHmac, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Agent, request } from "undici";
import { createClient } from "../src/sdk/client/index.ts";

const CONNECTIONS = 64;
const dispatcher = new Agent({ connections: CONNECTIONS });

export const percentile = (values, p) => values.toSorted((a, b) => a - b)[Math.floor(values.length * p)];

export async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

export async function freePort() {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), "close");
  return port;
}

export async function send(method, url, headers, body) {
  const response = await request(url, {
    method,
    headers: { "content-type": "application/json", ...headers },
    body,
    dispatcher,
  });
  const text = await response.body.text();
  if (response.statusCode > 299) throw new Error(`${url} answered ${response.statusCode}: ${text.slice(0, 500)}`);
  return text;
}

/** A POST where there is a body, and otherwise a GET. */
export const call = async (url, key, body) =>
  JSON.parse(await send(body ? "POST" : "GET", url, { authorization: `Bearer ${key}` }, body && JSON.stringify(body)));

/** Calls `work(i)` as fast as the answers come, and gives the calls a second. */
export async function burst(count, work, connections = CONNECTIONS) {
  const started = performance.now();
  let next = 0;
  const lane = async () => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: connections }, lane));
  return count / ((performance.now() - started) / 1000);
}

/** Calls at a set rate whether or not earlier calls have been answered, so a slow server cannot hide its queue. */
export const steady = (perSecond) => async (count, work) => {
  const started = performance.now();
  const calls = [];
  while (calls.length < count) {
    const due = Math.min(count, ((performance.now() - started) * perSecond) / 1000);
    while (calls.length < due) calls.push(work(calls.length));
    await sleep(Math.max(1, started + (calls.length * 1000) / perSecond - performance.now()));
  }
  await Promise.all(calls);
};

export async function newApp({ billing_url, admin_key }) {
  const { api_key } = await call(`${billing_url}/v1/apps`, admin_key, { name: randomUUID(), sandbox: true });
  return Object.assign((path, body) => call(`${billing_url}/v1${path}`, api_key, body), { key: api_key });
}

/**
 * Publishes to new apps' endpoints, and times every distinct arrival at the healthy ones. The rate runs from
 * the first publish to the last arrival. With `backlog`, all is published to a disabled endpoint first, and the
 * rate runs from enabling it.
 */
export async function deliver(target, options) {
  const { events, endpoints = 1, apps = 1, bytes = 900, batch = 1, pace = burst } = options;
  const { hung, fields, answerMs, backlog, onStart, throughClient, customers } = options;
  const latencies = new Map();
  const { promise: allArrived, resolve } = Promise.withResolvers();
  const sink = createServer((incoming, response) => {
    let body = "";
    incoming.on("data", (chunk) => {
      body += chunk;
    });
    incoming.on("end", () => {
      if (incoming.url === "/hung") return;
      const parsed = JSON.parse(body);
      for (const { event_id, data } of parsed.events ?? [parsed]) {
        latencies.set(incoming.url + event_id, performance.now() - data.sent);
      }
      if (answerMs) setTimeout(() => response.end("ok"), answerMs);
      else response.end("ok");
      if (latencies.size === events * endpoints) resolve();
    });
  });
  const origin = `http://127.0.0.1:${await listen(sink)}`;
  const apis = [];
  let last;
  while (apis.length < apps) {
    const api = await newApp(target);
    for (const path of [...(hung ? ["hung"] : []), ...Array(endpoints).keys()]) {
      last = await api("/endpoints", { url: `${origin}/${path}`, ...fields });
    }
    apis.push(api);
  }

  const padding = "x".repeat(bytes);
  let made = 0;
  const event = () => ({
    type: "bench.tick",
    external_ref: customers && `customer-${made++ % customers}`,
    data: { sent: performance.now(), padding },
  });
  const client = throughClient && createClient({ url: target.billing_url, key: apis[0].key });
  function publish(i) {
    if (client) return client.events.publish(event());
    if (batch === 1) return apis[i % apps]("/events", event());
    return apis[i % apps]("/events/batch", { events: Array.from({ length: batch }, event) });
  }
  if (backlog) await apis[0](`/endpoints/${last.id}/disable`, {});
  onStart?.();
  let started = performance.now();
  await pace(events / batch, publish);
  const burstSeconds = (performance.now() - started) / 1000;
  const duringBurst = {
    "published/s": events / burstSeconds,
    "delivered/s": latencies.size / burstSeconds,
    ratio: latencies.size / events,
  };
  if (backlog) {
    started = performance.now();
    await apis[0](`/endpoints/${last.id}/enable`, {});
  }
  await Promise.race([allArrived, sleep(180_000, null, { ref: false })]);
  const seconds = (performance.now() - started) / 1000;
  if (latencies.size < events * endpoints) throw new Error(`${latencies.size} of ${events * endpoints} arrived`);
  await sleep(300);
  sink.close().closeAllConnections();
  const times = [...latencies.values()];
  return {
    perSecond: latencies.size / seconds,
    p50: percentile(times, 0.5),
    p99: percentile(times, 0.99),
    duringBurst,
  };
}

/** Posts signed events of 1 KB, of a type that has a handler, and stops the clock when the last has been handled. */
export async function receive({ estate_url, sources, ops_key }, count) {
  const padding = "x".repeat(900);
  const started = performance.now();
  await burst(count, () => {
    const time = Math.floor(Date.now() / 1000);
    const customer = { external_ref: randomUUID() };
    const body = JSON.stringify({ event_id: randomUUID(), type: "invoice.created", customer, data: { padding } });
    const signature = createHmac("sha256", sources.billing).update(`${time}.${body}`).digest("hex");
    return send("POST", `${estate_url}/webhooks/billing`, { "x-tm-signature": `t=${time},v1=${signature}` }, body);
  });
  while ((await call(`${estate_url}/ops/inbox?status=pending&limit=1`, ops_key)).data.length > 0) await sleep(50);
  return count / ((performance.now() - started) / 1000);
}

export const registerLandlord = (estateUrl, i) =>
  call(`${estateUrl}/auth/register`, "", {
    email: `owner-${i}@example.com`,
    password: crypto.randomUUID(),
    name: `Lettings ${i}`,
    role: "landlord",
  });

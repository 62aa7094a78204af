import { once } from "node:events";
import { request } from "node:http";
import express from "express";
import { expect, test } from "vitest";
import { paywall } from "../../src/sdk/gate/express.ts";
import { createGate } from "../../src/sdk/gate/index.ts";
import { webhooks } from "../../src/sdk/receiver/express.ts";
import { createInbox, createReceiver, sources } from "../../src/sdk/receiver/index.ts";
import { createSigner } from "../../src/sdk/signature/index.ts";
import { atEnd } from "./processes.ts";

const log = { debug() {}, info() {}, warn() {}, error() {} };

const lookup = async (ref) => ({
  external_ref: String(ref),
  valid_until: null,
  allowed: ref === "paid",
  status: ref === "paid" ? "active" : "suspended",
});

/** Gives a function that sends a path exactly as it is written. */
async function serve(app) {
  const server = app.use((error, _req, res, _next) => res.status(500).send(error.message)).listen(0, "127.0.0.1");
  await once(server, "listening");
  atEnd(() => server.close().closeAllConnections());
  return async (method, path, headers = {}, body = "") => {
    const sent = request({ host: "127.0.0.1", port: server.address().port, method, path, headers }).end(body);
    const [answer] = await once(sent, "response");
    return { status: answer.statusCode, headers: answer.headers, text: (await answer.toArray()).join("") };
  };
}

test("the receiver takes raw bytes, and says what is wrong where a parser came first", async () => {
  const receiver = createReceiver({
    sources: { billing: sources.billing("s") },
    inbox: createInbox({ handlers: {}, log }),
    log,
    maxBytes: 100,
  });
  const app = express().set("trust proxy", "loopback").post("/hooks/:source", webhooks(receiver));
  app.post("/raw", express.raw({ type: "*/*" }), webhooks(receiver, "billing"));
  app.post("/parsed", express.json(), webhooks(receiver, "billing"));
  const send = await serve(app);
  const body = '{ "event_id": "é" }';
  const headers = { "content-type": "application/json", ...(await createSigner({ secrets: "s" })(body)) };
  const post = (path, more = {}, text = body) => send("POST", path, { ...headers, ...more }, text);

  expect(await post("/hooks/billing")).toMatchObject({ status: 200, text: '{"received":true}' });
  expect(await post("/raw")).toMatchObject({ status: 200, text: expect.stringContaining("duplicate") });
  expect(await post("/parsed")).toMatchObject({ status: 500, text: expect.stringContaining("before express.json()") });
  expect((await post("/hooks/billing", {}, "{}")).status).toBe(401);
  expect((await post("/hooks/billing", { host: "app.test" })).status).toBe(400);
  expect((await post("/hooks/billing", { host: "app.test", "x-forwarded-proto": "https" })).status).toBe(200);
  for (const framing of [{}, { "transfer-encoding": "chunked" }]) {
    expect((await post("/hooks/billing", framing, "x".repeat(300_000))).status).toBe(413);
  }
});

test("the paywall refuses writes, whatever their path pretends to be", async () => {
  const options = { gate: createGate({ lookup, log }), customer: (req) => req.get("who"), payUrl: "/api/billing", log };
  const app = express().use("/api", paywall({ ...options, alwaysAllow: ["/api/billing"] }));
  app.use("/page", paywall({ ...options, refuse: (_req, res, { status }) => res.status(403).send(status) }));
  const send = await serve(app.use((_req, res) => res.send("ok")));
  const status = async (method, path, who = "late") => (await send(method, path, { who })).status;

  const refused = await send("POST", "/api/notes", { who: "late", host: "app.test" });
  expect(refused).toMatchObject({ status: 402, headers: { "x-billing-status": "suspended" } });
  expect(JSON.parse(refused.text).pay_url).toBe("http://app.test/api/billing");
  expect(await send("GET", "/api/notes", { who: "late" })).toMatchObject({
    status: 200,
    headers: { "x-billing-status": "suspended" },
  });
  expect([await status("POST", "/api/notes", "paid"), await status("POST", "/api/billing/slips?a=1")]).toEqual([
    200, 200,
  ]);
  for (const path of ["/api/notes/../billing", "/api/notes/%2e%2e/billing", "/api/billing/../notes", "/API/notes"]) {
    expect(await status("POST", path), path).toBe(402);
  }
  expect(await send("POST", "/page", { who: "late" })).toMatchObject({ status: 403, text: "suspended" });
});

test("a customer may be a number or be looked up, and a misspelt mode is refused", async () => {
  const options = { gate: createGate({ lookup, log }), payUrl: "/billing", log };
  for (const customer of [() => 42, () => 0, async () => "late"]) {
    const send = await serve(express().use(paywall({ ...options, customer })));
    expect((await send("POST", "/notes")).status).toBe(402);
  }
  await options.gate.ring(42);
  expect((await options.gate.inspect("42 ")).entry.entitlement.external_ref).toBe("42");
  expect((await options.gate.check(7)).allowed).toBe(false);
  expect(() => paywall({ ...options, mode: "Enforce" })).toThrow('not "Enforce"');
});

test.each([
  ["loopback", "https://app.test:8443/billing"],
  [false, "http://inner.test/billing"],
])("with trust proxy %s, pay_url is %s", async (trust, url) => {
  const options = { gate: createGate({ lookup, log }), customer: () => "late", payUrl: "/billing", log };
  const send = await serve(express().set("trust proxy", trust).use(paywall(options)));
  const headers = { host: "inner.test", "x-forwarded-host": "app.test:8443, next.test", "x-forwarded-proto": "https" };
  expect(JSON.parse((await send("POST", "/notes", headers)).text).pay_url).toBe(url);
});

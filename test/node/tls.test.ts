import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { generate } from "selfsigned";
import { expect, test } from "vitest";
import { connect } from "../../src/cli/connection.ts";
import { atEnd, DOORBELL, eventually, freePorts, launch, scratchFolder } from "./processes.ts";

const DAY = 86_400_000;
const LOOPBACK = { type: 7, ip: "127.0.0.1" };

const certificate = (commonName, options) =>
  generate([{ name: "commonName", value: commonName }], { keyType: "ec", algorithm: "sha256", ...options });

async function serveTls(altName, options) {
  const extensions = [{ name: "subjectAltName", altNames: [altName] }];
  const { cert, private: key } = await certificate("Receiver", { extensions, ...options });
  const received = [];
  const server = createServer({ cert, key }, async (request, response) => {
    received.push((await json(request)).event_id);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  atEnd(() => server.close().closeAllConnections());
  return { url: `https://127.0.0.1:${server.address().port}/`, received };
}

test("a delivery goes over TLS to a good certificate, and a bad one is named and sent nothing", async () => {
  const authority = await certificate("Test authority", { extensions: [{ name: "basicConstraints", cA: true }] });
  const ca = { cert: authority.cert, key: authority.private };
  const past = { notBeforeDate: new Date(Date.now() - 2 * DAY), notAfterDate: new Date(Date.now() - DAY) };
  const servers = {
    good: await serveTls(LOOPBACK, { ca }),
    "self-signed": await serveTls(LOOPBACK),
    expired: await serveTls(LOOPBACK, { ca, ...past }),
    "for another name": await serveTls({ type: 2, value: "other.example.com" }, { ca }),
  };
  const STATE_DIR = scratchFolder();
  const NODE_EXTRA_CA_CERTS = join(scratchFolder(), "authority.pem");
  writeFileSync(NODE_EXTRA_CA_CERTS, ca.cert);
  const env = { STATE_DIR, NODE_EXTRA_CA_CERTS, ...(await freePorts()) };
  await launch([...DOORBELL, "start", "billing"], { env }).says(/Doorbell is running/);
  const app = connect(JSON.parse(readFileSync(join(STATE_DIR, "local.json"), "utf8"))).app();

  for (const [name, { url, received }] of Object.entries(servers)) {
    const { event_id } = await app.endpoints.test((await app.endpoints.create({ url, event_types: ["none"] })).id);
    const attempt = await eventually(async () => {
      const [{ attempts }] = (await app.deliveries.list({ event_id })).data;
      return attempts[0] ?? Promise.reject(new Error("Not tried yet"));
    });
    const expected = name === "good" ? [200, null, [event_id]] : [null, "network", []];
    expect([attempt.response_code, attempt.error, received], name).toEqual(expected);
    expect(attempt.error_detail, name).toEqual(name === "good" ? null : expect.stringMatching(/certificate/i));
  }
});

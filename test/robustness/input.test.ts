import { expect, test } from "vitest";
import { likeProduction } from "../harness/production.ts";
import { populate } from "./populate.ts";
import { everyRoute, isProblem } from "./routes.ts";

const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);

const TEXTS = [
  ...["", " ", "\0", "'\";--", "%_\\", "__proto__", "ދިވެހި 😀", "x".repeat(60), "x".repeat(20_000)],
  ...["-1", "1e400", "9".repeat(30), "0000-01-01", "9999-12-31", "2027-02-30"],
  ...["0000-01-01T00:00:00Z", "9999-12-31T23:59:59-23:59"],
];
const VALUES = [
  ...[undefined, null, true, 0, -1, 0.5, 2 ** 53 - 1, 1e308, "\ud800", [], {}, [null], [""], { "": null }],
  ...[JSON.parse('{"__proto__":{"a":1}}'), JSON.parse(nested(200)), Array(2000).fill("a"), ...TEXTS],
];
const IN_URLS = [...TEXTS.map(encodeURIComponent), "%", "%ff", "%2f", "%2e%2e%2f", "%ed%a0%80"];
const CURSORS = ["0", "1.0", "1.9999", "9999999999999999.0", "1.", "1:1", "1_1", "evt_", "W10", "e30", "bnVsbA", "[]"];
const BODIES = [
  ...["", "{", "null", "[]", "0", '"text"', '{"a":1,"a":2}', '{"data":1e999}', "\ufeff{}", "--\r\n\r\n--"],
  ...[nested(20_000), `{"data":${nested(20_000)}}`, new Uint8Array([0xff, 0xfe, 0x7b, 0])],
];
const HEADERS = [
  { "content-type": "multipart/form-data" },
  { "content-type": "multipart/form-data; boundary=x" },
  { "content-type": "application/x-www-form-urlencoded" },
  { "idempotency-key": "" },
  { "idempotency-key": "k".repeat(5000) },
  { "x-request-id": '"}{' },
  { authorization: "Bearer" },
];
const HUGE = new Uint8Array(11 * 1024 * 1024).fill(0x20);

function* spoiled({ method, params, queryNames, fieldNames }) {
  for (const name of Object.keys(params)) for (const text of IN_URLS) yield { params: { [name]: text } };
  for (const name of queryNames) {
    for (const text of [...IN_URLS, ...(name === "after" ? CURSORS : [])]) yield { query: `${name}=${text}` };
  }
  for (const name of fieldNames) for (const value of VALUES) yield { fields: { [name]: value } };
  if (method === "get") return;
  for (const body of fieldNames.length > 0 ? [...BODIES, HUGE] : BODIES) yield { body };
  for (const headers of HEADERS) yield { headers, body: headers["content-type"] && "--x\r\n" };
}

const describe = (change) => (change.body === HUGE ? "a huge body" : JSON.stringify(change).slice(0, 100));

test("no route answers wrong, missing, huge or deeply nested input with anything worse than a problem document", async () => {
  const routes = await everyRoute(await populate());
  const { breaches } = await likeProduction();
  const faults = [];
  for (const route of routes) {
    for (const change of spoiled(route)) {
      const answer = await route.send(change);
      const isFine = answer.status < 300 ? change.body !== HUGE : answer.status < 500 && isProblem(answer);
      if (!isFine) faults.push(`${route.name} with ${describe(change)}: ${answer.status} ${answer.text.slice(0, 80)}`);
    }
  }
  expect(routes.length).toBeGreaterThan(100);
  expect([...faults, ...breaches]).toEqual([]);
}, 600_000);

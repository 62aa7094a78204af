import { existsSync, globSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { body, vectors } from "../../docs/signature-vectors.json";
import { eventually, launch, runningPair, scratchFolder, sink } from "./processes.ts";

const read = (path) => readFileSync(path, "utf8");
const blockOf = (page, name) => read(page).match(new RegExp(`^\`\`\`sh ${name}\n(.*?)^\`\`\`$`, "ms"))[1];
const PAGES = ["README.md", "CONTRIBUTING.md", ...globSync("docs/*.md")];

/** Runs a block of a page in a folder that holds `body.json`, and gives what it prints. */
async function run(script, env, text = "") {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, "body.json"), text);
  const { status, stdout, stderr } = await launch(["sh", "-e", "-c", script], { env, cwd }).ended;
  expect(status, stderr).toBe(0);
  return stdout.trim();
}

let pair;
beforeAll(async () => {
  pair = await runningPair();
});

test("the sending recipe makes a delivery that the openssl recipe verifies", async () => {
  const { url, requests } = await sink();
  const env = { API: pair.local.billing_url, KEY: pair.local.app_key, URL: url };
  const [endpoint, event] = (await run(blockOf("docs/sending.md", "publish"), env)).split("\n").map(JSON.parse);
  await eventually(() => expect(requests).toHaveLength(1));
  const [{ headers, body: bytes }] = requests;
  expect(JSON.parse(bytes).event_id).toBe(event.event_id);
  const verify = (text) =>
    run(
      blockOf("docs/verifying.md", "verify"),
      { HEADER: headers.get("x-tm-signature"), SECRET: endpoint.secret },
      text,
    );
  expect([await verify(bytes), await verify(`${bytes}\n`)]).toEqual(["verified", "mismatch"]);
});

test("the openssl recipe verifies the published vector", async () => {
  const [{ secret, headers }] = vectors;
  expect(
    await run(blockOf("docs/verifying.md", "verify"), { HEADER: headers["X-TM-Signature"], SECRET: secret }, body),
  ).toBe("verified");
});

test("the receiver accepts what the curl recipe signs", async () => {
  const env = { URL: `${pair.local.estate_url}/webhooks/billing`, SECRET: pair.local.sources.billing };
  expect(await run(blockOf("docs/verifying.md", "send"), env, '{"event_id":"by-hand","n":"é"}')).toBe(
    '{"received":true}',
  );
});

test("the README's commands get a verified delivery", async () => {
  const script = blockOf("README.md", "deliver")
    .replace("./.wrangler/doorbell", pair.stateDir)
    .replaceAll("http://127.0.0.1:8787", pair.local.billing_url);
  await eventually(async () => expect(await run(script)).toMatch(/"status":"succeeded".*received/));
});

test("docs/logs.md names every log line", () => {
  const source = globSync("src/**/*.{ts,tsx}", { exclude: ["src/cli/**"] })
    .map(read)
    .join();
  const names = source.match(/(?<=log\.(?:debug|info|warn|error)\(\s*"|audit(?::| =) \{ action: ")[\w.]+/g);
  expect(names.length).toBeGreaterThan(50);
  expect(names.filter((name) => !read("docs/logs.md").includes(`\`${name}\``))).toEqual([]);
});

test("docs/settings.md names every setting, and docs/operating.md every health check", async () => {
  const settings = globSync("dist/workers/*.json").flatMap((file) => JSON.parse(read(file)).settings);
  expect(settings.filter((name) => !read("docs/settings.md").includes(`\`${name}\``))).toEqual([]);
  const { billing_url, admin_key, estate_url, ops_key } = pair.local;
  for (const [url, key] of [
    [billing_url, admin_key],
    [estate_url, ops_key],
  ]) {
    const { checks } = await (await fetch(`${url}/health`, { headers: { authorization: `Bearer ${key}` } })).json();
    for (const { name } of checks) expect(read("docs/operating.md")).toContain(`\`${name}\``);
  }
});

test.each(PAGES)("the links of %s lead somewhere", (page) => {
  const anchorsOf = (text) =>
    text.match(/(?<=^#+ ).+/gm).map((title) =>
      title
        .toLowerCase()
        .replaceAll(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  for (const [, path, anchor] of read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)) {
    const target = path ? join(dirname(page), path) : page;
    expect(existsSync(target), target).toBe(true);
    if (anchor) expect(anchorsOf(read(target)), target).toContain(anchor);
  }
});

/** Runs a page's first code block between the names that it takes for granted and a use of what it makes. */
async function runSnippet(page, before, after) {
  const [, code] = read(page).match(/^```[jt]s\n(.*?)^```$/ms);
  const { status, stdout, stderr } = await launch([process.execPath, "--input-type=module"], {
    input: [before, code, after].join("\n"),
  }).ended;
  expect(status, stderr).toBe(0);
  return stdout;
}

test.each(["README.md", "docs/gate.md"])("the gate of %s refuses a customer with no subscription", async (page) => {
  await pair.app.customers.create({ external_ref: "unsubscribed", name: "Sample Lettings" });
  const before = `import { Hono } from "hono";
    const { billing_url: url, app_key: key } = ${JSON.stringify(pair.local)};
    const app = new Hono().use((c, next) => (c.set("ownerId", "unsubscribed"), next()));`;
  const after = `app.post("*", (c) => c.text("ok"));
    const status = async (path) => (await app.request(path, { method: "POST" })).status;
    console.log(await status("/notes"), await status("/billing"));`;
  expect(await runSnippet(page, before, after)).toMatch(/^402 200$/m);
});

test.each([
  ["docs/verifying.md", "tm", "console.log(verdict.ok)", /^true$/m],
  ["docs/receiver.md", "stripe", "console.log(response.status)", /^saved evt_1$/m],
])("the first snippet of %s takes a signed request", async (page, scheme, after, printed) => {
  const before = `import { createSigner } from "doorbell/signature";
    const [secret, body] = ["whsec_for_the_docs", '{"id":"evt_1","type":"invoice.paid"}'];
    const headers = await createSigner({ scheme: "${scheme}", secrets: secret })(body);
    const request = new Request("https://example.com", { method: "POST", headers, body });
    const saveInvoice = (id) => console.log("saved", id);`;
  expect(await runSnippet(page, before, after)).toMatch(printed);
});

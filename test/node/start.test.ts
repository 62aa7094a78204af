import { existsSync, globSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, test } from "vitest";
import { api } from "../../src/cli/api.ts";
import { connect } from "../../src/cli/connection.ts";
import { readState, writeState } from "../../src/cli/files.ts";
import { startPair } from "../../src/cli/local/pair.ts";
import { atEnd, DOORBELL, eventually, freePort, freePorts, launch, scratchFolder, sink } from "./processes.ts";

const freshState = async () => ({ STATE_DIR: scratchFolder(), ...(await freePorts()) });
const localFile = (env) => join(env.STATE_DIR, "local.json");

async function start(env, ...args) {
  const running = launch([...DOORBELL, "start", ...args], { env });
  await running.says(/Doorbell is running/);
  const local = JSON.parse(readFileSync(localFile(env), "utf8"));
  return { ...running, local, connection: connect(local) };
}

/** Each workerd outlives a killed start by a moment. */
async function goesQuiet({ billing_url, estate_url }) {
  for (const url of [billing_url, estate_url]) await eventually(() => expect(fetch(url)).rejects.toThrow());
}

test("after kill -9 it starts again with the same keys and data, and follows the estate to a new port", async () => {
  const env = await freshState();
  const first = await start(env);
  expect(statSync(localFile(env)).mode & 0o777).toBe(0o600);
  expect(Object.keys(first.local.sources).sort()).toEqual(["billing", "github", "sms", "standard", "stripe"]);
  const statuses = async ({ connection }) => (await connection.app().customers.list()).data.map(({ status }) => status);
  expect(await statuses(first)).toEqual([
    "trialing",
    "active",
    "past_due",
    "suspended",
    "suspended",
    "trialing",
    "active",
  ]);
  expect((await first.connection.admin().slips.list({ status: "pending" })).data).toHaveLength(1);
  await api(first.local.estate_url).post("/auth/login", { email: "blocked@example.com", password: "sample-password" });
  await first.says(/^{"name":"cron.finished".*}$/m);

  const [endpoint] = (await first.connection.app().endpoints.list()).data;
  await first.connection.app().endpoints.update(endpoint.id, { batch: null });

  const { stdout, stderr } = await first.kill();
  const { admin_key, app_key, ops_key, sources } = first.local;
  for (const key of [admin_key, app_key, ops_key, ...Object.values(sources)])
    expect(stdout + stderr).not.toContain(key);
  await goesQuiet(first.local);

  const ESTATE_PORT = await freePort();
  const second = await start({ ...env, ESTATE_PORT });
  const estate_url = `http://127.0.0.1:${ESTATE_PORT}`;
  expect(second.local).toEqual({ ...first.local, estate_url });
  expect(await statuses(second)).toHaveLength(7);
  expect((await second.connection.admin().apps.list()).data).toHaveLength(1);
  expect((await second.connection.app().endpoints.list()).data).toMatchObject([
    { url: `${estate_url}/webhooks/billing`, batch: { max_events: 100 } },
  ]);
  await second.kill();
});

test("cron first runs once the set-up is over, so that a long run cannot time it out", async () => {
  const steps = [];
  const pair = await startPair({
    env: await freshState(),
    onLog: (line, worker) => line.includes('"cron.finished"') && steps.push(`cron of ${worker}`),
    prepare: async () => steps.push("set up"),
  });
  atEnd(() => pair.stop());
  await eventually(() => expect(steps).toContain("cron of billing"));
  expect(steps[0]).toBe("set up");
});

test("the Workers start apart and at once on a new state, and are wired together", async () => {
  const env = await freshState();
  const both = await Promise.all([start(env, "estate"), start(env, "billing")]);
  expect(await launch([...DOORBELL, "doctor"], { env }).ended).toMatchObject({ status: 0 });

  const again = await launch([...DOORBELL, "start", "billing"], { env: { ...env, BILLING_PORT: await freePort() } })
    .ended;
  expect(again.stderr).toContain("already running");
  for (const each of both) await each.kill();
});

test("a Worker's setting reaches it from the environment, even one that would refuse the seeded endpoint", async () => {
  const env = await freshState();
  const running = await start({ ...env, ALLOW_PRIVATE_URLS: "false" }, "billing");
  const doctor = launch([...DOORBELL, "doctor", "--config", `${env.STATE_DIR}/local.json`]);
  expect((await doctor.ended).stdout).toContain("only endpoint is the estate's");
  const creating = running.connection.app().endpoints.create({ url: (await sink()).url });
  await expect(creating).rejects.toMatchObject({ code: "url_not_allowed" });
  await running.kill();
});

test.each([
  ["ESTATE_PORT", async () => String((await sink()).port)],
  ["BILLING_PORT", () => "eighty"],
  ["CRON_INTERVAL", () => "5"],
  ["RETRY_LADDER", () => "1m,soon"],
  ["BILLING_MODE", () => "strict"],
])("a bad %s stops the start with a message that names it", async (name, value) => {
  const env = { ...(await freshState()), [name]: await value() };
  const { status, stderr } = await launch([...DOORBELL, "start"], { env }).ended;
  expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringContaining(name) });
  expect(existsSync(localFile(env))).toBe(false);
});

test("a state that an older version seeded gets the new plans, and only its own samples are listed", async () => {
  const env = { ...(await freshState()), SAMPLE_DATA: "false" };
  const first = await start(env);
  await first.kill();
  await goesQuiet(first.local);
  const wiring = join(env.STATE_DIR, "billing", "wiring.json");
  writeState(wiring, { ...readState(wiring), plans: undefined });
  writeState(join(env.STATE_DIR, "estate", "samples.json"), { emails: ["paid@example.com"] });
  for (const path of globSync(join(env.STATE_DIR, "billing/d1/*/*.sqlite"))) {
    const db = new DatabaseSync(path);
    const hasPlans = db.prepare("select 1 from sqlite_master where name = 'plans'").get();
    if (hasPlans) db.exec("update plans set code = 'other' where code = 'per-property'");
    db.close();
  }

  const again = await start({ ...env, BILLING_PORT: await freePort() });
  const { data } = await again.connection.admin().plans.list();
  expect(data.map(({ code }) => code)).toEqual(["standard", "other", "per-property"]);
  expect((await again.kill()).stdout.match(/ \w+@example\.com/g)).toEqual([" paid@example.com"]);
});

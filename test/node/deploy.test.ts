import { existsSync, globSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { connect } from "../../src/cli/connection.ts";
import { standInAccount } from "./cloudflare.ts";
import { launch, scratchFolder } from "./processes.ts";

// One account, taken through these tests in order.
let account;
const keysFile = join(scratchFolder(), "keys.json");
beforeAll(async () => {
  account = await standInAccount();
});

// The stand-in is the only thing on the PATH, so the real wrangler cannot be reached.
const deploy = (flags = [], env = {}) =>
  launch([process.execPath, "src/cli/deploy/main.ts", "--config", keysFile, ...flags], {
    env: { PATH: account.bin, ...env },
  }).ended;

const BILLING_SECRETS = ["ADMIN_KEY", "ENCRYPTION_KEY", "LOCATION_HINT", "BILLING_URL"];
const SECRETS = [
  ...BILLING_SECRETS,
  "OPS_KEY",
  "BILLING_URL",
  "BILLING_API_KEY",
  "LOCATION_HINT",
  "WEBHOOK_SECRET_BILLING",
];
const stopsWith = (words) => ({ status: 1, stderr: expect.stringContaining(words) });

test("a dry run only bundles, also where npm has kept the flag for itself", async () => {
  expect(await deploy(["--dry-run"])).toMatchObject({ status: 0, stdout: expect.stringContaining("The plan") });
  expect(await deploy([], { npm_config_dry_run: "true" })).toMatchObject({ status: 0 });
  expect(new Set(account.calls.map((args) => args.slice(0, 2).join(" ")))).toEqual(new Set(["deploy --dry-run"]));
});

test("someone else's queue, in use or idle, stops it before anything is made", async () => {
  account.queues.set("webhooks", ["their-shop"]);
  expect(await deploy()).toMatchObject(stopsWith("is used by worker:their-shop"));
  account.queues.set("webhooks", []);
  expect(await deploy()).toMatchObject(stopsWith("was not made by this deploy"));
  expect([account.databases.size, account.buckets.size, existsSync(keysFile)]).toEqual([0, 0, false]);
  account.queues.clear();
});

test("billing alone goes out at its location, after lost answers and a declined prompt", async () => {
  account.calls.length = 0;
  account.failAfter = ["queues create", "d1 create"];
  for (const location of ["weur", "apac"])
    expect(await deploy(["billing", "--location", location])).toMatchObject(stopsWith("deploy again"));
  account.declines = true;
  expect(await deploy(["billing"])).toMatchObject(stopsWith("was declined"));
  account.declines = false;

  const { status, stdout, stderr } = await deploy(["billing"]);
  expect(status, stdout + stderr).toBe(0);
  expect(stdout).toContain("ok    queue");
  expect(account.secretsSet).toEqual(BILLING_SECRETS);
  const { secrets } = account.workers.billing;
  expect(secrets.BILLING_URL).toBe(JSON.parse(readFileSync(keysFile, "utf8")).billing_url);
  expect(new Set([...account.databases.values(), ...account.buckets.values(), secrets.LOCATION_HINT])).toEqual(
    new Set(["apac"]),
  );
  expect(account.calls.join()).not.toContain("estate");
  expect(await deploy(["--location", "weur"])).toMatchObject({ status: 2, stderr: expect.stringContaining("is apac") });
});

test("cut short with its KV namespace made, the estate ends wired, observing and healthy, each secret set once", async () => {
  for (account.failOn of ["upload estate", "secret bulk"])
    expect(await deploy()).toMatchObject(stopsWith("deploy again"));
  account.failOn = null;
  const before = JSON.parse(readFileSync(keysFile, "utf8"));
  const named = await connect(before).admin().keys.create({ name: "Aisha" });
  const shop = await connect(before).admin().apps.create({ name: "Shop", sandbox: true });
  const { status, stdout, stderr } = await deploy([], {
    DOORBELL_ADMIN_KEY: named.api_key,
    DOORBELL_APP_KEY: shop.api_key,
  });
  expect(status, stdout + stderr).toBe(0);
  expect(JSON.parse(readFileSync(keysFile, "utf8"))).toMatchObject(before);
  expect(stdout).toContain("ok    webhook");
  expect(account.secretsSet).toEqual(SECRETS);
  expect([...account.databases.keys()]).toEqual(["doorbell-billing", "doorbell-webhooks", "doorbell-estate"]);
  expect([account.namespaces.length, globSync("*.deploying.json")]).toEqual([1, []]);

  const { admin, app, ops } = connect(JSON.parse(readFileSync(keysFile, "utf8")));
  expect(statSync(keysFile).mode & 0o777).toBe(0o600);
  expect((await admin().apps.list()).data).toMatchObject([{ sandbox: false }, { name: "Shop" }]);
  expect((await app().endpoints.list()).data).toHaveLength(1);
  expect((await admin().plans.list()).data).toEqual([]);
  expect(await ops().get("/ops/enforcement")).toMatchObject({ mode: "observe" });

  const { BILLING_URL, LOCATION_HINT, ...secrets } = {
    ...account.workers.billing.secrets,
    ...account.workers.estate.secrets,
  };
  for (const secret of Object.values(secrets)) expect(stdout + stderr + account.calls.join()).not.toContain(secret);
});

test("it keeps its own queue and every secret, though the list cannot be read or its keys file is lost", async () => {
  rmSync(keysFile);
  account.failOn = "secret list";
  expect(await deploy()).toMatchObject({ status: 1 });
  account.failOn = null;
  expect(await deploy(["--location", "oc"])).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/has a LOCATION_HINT already.*doctor was not run/s),
  });
  expect(JSON.parse(readFileSync(keysFile, "utf8")).location).toBeUndefined();
  expect(account.secretsSet).toEqual(SECRETS);
});

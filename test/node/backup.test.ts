import { randomBytes } from "node:crypto";
import { existsSync, globSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { gunzipSync, gzipSync } from "node:zlib";
import { beforeAll, expect, test } from "vitest";
import { runningSite } from "../../src/cli/backup/sites.ts";
import { register } from "../../src/cli/demo/landlord.ts";
import { DOORBELL, eventually, inDays, launch, runningPair, scratchFolder, sink } from "./processes.ts";

const SLIP = Buffer.concat([Buffer.from("%PDF-1.7\n"), randomBytes(300_000)]);
const NAME = "Quote ' \" \\ \u2028 ދިވެހި 🔔";
const SETTINGS = { CRON_INTERVAL: "24h" };
const folder = scratchFolder();
const file = join(folder, "stopped.backup");
const doorbell = (STATE_DIR, ...args) => launch([...DOORBELL, ...args], { env: { STATE_DIR } }).ended;
const succeeds = async (running) => {
  const result = await running;
  expect(result.status, result.stderr).toBe(0);
  return result;
};

let original;
let made;
beforeAll(async () => {
  original = await runningPair(SETTINGS);
  const { app, local } = original;
  const { ownerId } = await register(local.estate_url, { name: "Sample Lettings", email: "a@example.com" });
  await app.customers.setClock(ownerId, { now: inDays(15) });
  const slip = await app.slips.upload(ownerId, { file: new Blob([SLIP]), amount: 54_000 });
  const { url } = await sink(async () => ({ status: 500, body: "a\0b" }));
  const endpoint = await app.endpoints.create({ url, event_types: ["big.*"], headers: { "x-token": "kept" } });
  const { event_id } = await app.events.publish({ type: "big.one", data: NAME.repeat(4000) });
  await eventually(async () => expect((await app.deliveries.list({ event_id })).data[0].attempts).toHaveLength(1));
  await succeeds(original.doorbell(["send", "--source", "github", "--id", "gh-1"], { input: '{"zen":"é"}' }).ended);
  made = { ownerId, slip, endpoint, event_id };
  await original.stop();
  await succeeds(doorbell(original.stateDir, "backup", file));
});

/** Every database and inbox of a state, straight from its SQLite files. */
function contentsOf(stateDir) {
  const contents = {};
  for (const path of globSync(`*/{d1/*,do/*Inbox*}/${"?".repeat(64)}.sqlite`, { cwd: stateDir })) {
    const db = new DatabaseSync(join(stateDir, path));
    const objects = db.prepare(
      "select type, name, sql from sqlite_master where name not glob '_*' and name not glob 'sqlite_*'",
    );
    for (const { type, name, sql } of objects.all()) {
      const columns = db.prepare("select name from pragma_table_info(?)").all(name);
      const values = columns.map(({ name }) => `, typeof("${name}") || hex("${name}")`).join("");
      // A restore adds its own time and the floors of its numbers, and forgets when the chores last ran.
      const where =
        "where name not glob 'floor *' and name not in ('cron', 'queue_canary', 'nightly_copy', 'restored')";
      const select = `select rowid ${values} from "${name}" ${name === "marks" ? where : ""} order by rowid`;
      const rows = type === "table" ? db.prepare(select).all() : [];
      if (path.includes("d1") || rows.length > 0) contents[`${path} ${name}`] = [sql.replaceAll(/["`]/g, ""), rows];
    }
    db.close();
  }
  return contents;
}

test("a restore into an empty state gives back every row and file, and Doorbell starts on it", async () => {
  expect(statSync(file).mode & 0o077).toBe(0);
  const STATE_DIR = join(scratchFolder(), "new");
  await succeeds(doorbell(STATE_DIR, "restore", file));
  const contents = contentsOf(STATE_DIR);
  expect(Object.keys(contents).filter((name) => name.endsWith(" events")).length).toBeGreaterThanOrEqual(3);
  expect(contents).toEqual(contentsOf(original.stateDir));

  const { app, admin, local, doorbell: run } = await runningPair({ ...SETTINGS, STATE_DIR });
  expect([local.admin_key, local.app_key]).toEqual([original.local.admin_key, original.local.app_key]);
  expect(Buffer.from(await (await admin.slips.file(made.slip.id)).arrayBuffer()).equals(SLIP)).toBe(true);
  expect((await app.endpoints.secret(made.endpoint.id)).secret).toBe(made.endpoint.secret);
  const again = run(["send", "--source", "github", "--id", "gh-1"], { input: '{"zen":"é"}', env: { STATE_DIR } });
  expect((await again.ended).stdout).toContain("duplicate");
  await succeeds(doorbell(STATE_DIR, "doctor"));
  expect(await doorbell(STATE_DIR, "restore", file)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("not empty"),
  });
});

test("a file that is not a whole backup is refused, and nothing is made", async () => {
  const whole = readFileSync(file);
  const text = String(gunzipSync(whole));
  const flipped = Buffer.from(whole);
  flipped[whole.length >> 1] ^= 1;
  const cases = [
    [whole.subarray(0, -5), "cut short"],
    [gzipSync(text.replace(/\n.*/, "")), "cut short"],
    [flipped, "damaged"],
    ["", "empty"],
    ["create table a (b);", "not a Doorbell backup"],
    [gzipSync("create table a (b);"), "not a Doorbell backup"],
    [gzipSync(text.replace('"migrations":["', '"migrations":["9999_later.sql","')), "newer Doorbell"],
  ];
  await Promise.all(
    cases.map(async ([bytes, message], i) => {
      const [bad, stateDir] = [join(folder, `bad-${i}`), join(folder, `state-${i}`)];
      writeFileSync(bad, bytes);
      expect(await doorbell(stateDir, "restore", bad)).toMatchObject({
        status: 1,
        stderr: expect.stringContaining(message),
      });
      expect(existsSync(stateDir)).toBe(false);
    }),
  );
  expect(await doorbell(original.stateDir, "backup", file)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("--force"),
  });
  expect(readFileSync(file).equals(whole)).toBe(true);
});

test("after a restore that failed halfway, nothing starts until one has finished", async () => {
  const [broken, STATE_DIR] = [join(folder, "broken"), scratchFolder()];
  writeFileSync(
    broken,
    gzipSync(String(gunzipSync(readFileSync(file))).replace("CREATE TABLE `slips`", "CREATE `slips`")),
  );
  expect(await doorbell(STATE_DIR, "restore", broken)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("Run it again"),
  });
  await expect(runningPair({ STATE_DIR })).rejects.toThrow("has not finished");
  await succeeds(doorbell(STATE_DIR, "restore", file));
  expect(readdirSync(STATE_DIR)).not.toContain("restore-unfinished");
});

test("running Workers are backed up and restored through their addresses, and from a nightly copy", async () => {
  for (const worker of ["billing", "estate"]) await original.start(worker);
  const { app, stateDir } = original;
  const deployed = (...args) => doorbell(scratchFolder(), ...args, "--config", join(stateDir, "local.json"));
  const [live, nightly] = [join(folder, "live.backup"), join(folder, "nightly.backup")];
  await succeeds(deployed("backup", live));
  expect(String(gunzipSync(readFileSync(live)))).not.toContain(original.local.admin_key);
  const addCustomer = (external_ref) => app.customers.create({ external_ref, name: "Later", plan: "standard" });
  const refs = async () => (await app.customers.list()).data.map(({ external_ref }) => external_ref);
  const receiver = await sink();
  const listening = original.doorbell(["listen", "--forward-to", receiver.url, "--types", "customer.created"]);
  await listening.says(/Forwarding/);
  await addCustomer("later");
  await listening.says(/customer.created/);
  await app.endpoints.delete(made.endpoint.id);

  expect(await deployed("restore", live)).toMatchObject({ status: 2, stderr: expect.stringContaining("--replace") });
  expect(await refs()).toEqual([made.ownerId, "later"]);
  await succeeds(deployed("restore", live, "--replace", "--exact"));
  expect(await refs()).toEqual([made.ownerId]);
  expect(await app.endpoints.get(made.endpoint.id)).toMatchObject({ url: made.endpoint.url });

  await addCustomer("in the copy");
  await listening.says(/customer.created.*customer.created/s);
  await listening.kill();
  expect(receiver.requests.map(({ body }) => String(body))).toEqual(
    ['"later"', '"in the copy"'].map((ref) => expect.stringContaining(ref)),
  );
  const since = new Date().toISOString();
  await succeeds(deployed("nightly", "--now"));
  const { id } = await eventually(async () => {
    await original.cron("billing");
    const copy = (await deployed("nightly", "--json")).json().data.at(-1);
    return copy?.taken_at > since ? copy : Promise.reject(new Error("No new copy"));
  });
  await addCustomer("after the copy");
  expect((await succeeds(deployed("backup", nightly, "--nightly", id, "--json"))).json()).toMatchObject({ files: 1 });
  const broken = join(folder, "broken-webhooks.backup");
  const lines = String(gunzipSync(readFileSync(live)));
  writeFileSync(broken, gzipSync(lines.replace("CREATE TABLE `endpoints`", "CREATE `endpoints`")));
  expect(await deployed("restore", broken, "--replace")).toMatchObject({ status: 1 });
  expect(await deployed("restore", nightly, "--replace")).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/an earlier restore of WEBHOOK_DB has not finished.*After a restore/s),
  });
  await succeeds(deployed("restore", live, "--replace"));
  await succeeds(deployed("restore", nightly, "--replace"));
  expect(await refs()).toEqual([made.ownerId, "in the copy"]);
  await succeeds(deployed("doctor"));

  const [localNightly, fromNightly] = [join(folder, "local-nightly.backup"), scratchFolder()];
  await succeeds(doorbell(stateDir, "backup", localNightly, "--nightly", id));
  await original.stop();
  await succeeds(doorbell(fromNightly, "restore", localNightly));
  const ESTATE_PORT = new URL(original.local.estate_url).port;
  const rewired = await runningPair({ ...SETTINGS, STATE_DIR: fromNightly, ESTATE_PORT });
  expect((await rewired.app.endpoints.list()).data).toHaveLength(1);
  await rewired.stop();

  const STATE_DIR = scratchFolder();
  expect((await succeeds(doorbell(STATE_DIR, "restore", live))).stdout).toContain("another ENCRYPTION_KEY");
  const copy = await runningPair({ ...SETTINGS, STATE_DIR, ESTATE_PORT });
  expect(await copy.app.customers.get(made.ownerId)).toMatchObject({ slips_waiting: 1 });
});

test("another deployment's backup goes over books with customers only by --exact", async () => {
  const { app, doorbell: run, stateDir, local } = await runningPair(SETTINGS);
  const restore = (...flags) => run(["restore", file, "--config", join(stateDir, "local.json"), ...flags]).ended;
  expect((await restore("--dry-run")).stdout).toContain("which has no customers");
  await app.customers.create({ external_ref: "here", name: "Here" });
  expect(await restore("--replace")).toMatchObject({ status: 2, stderr: expect.stringContaining("shares no app") });
  await register(local.estate_url, { name: "Here", email: "here@example.com" });
  expect(await restore("--replace", "--only", "estate")).toMatchObject({ status: 2 });
  await app.customers.get("here");
  await succeeds(restore("--replace", "--exact"));
});

test("a URL that answers with a page is named, with no stack", async () => {
  const { url } = await sink(async () => ({ status: 200, body: "<html>" }));
  const site = runningSite("billing", { need: (field) => (field === "billing_url" ? url : "key") });
  await expect(site.step("survey")).rejects.toMatchObject({ exitCode: 1, message: expect.stringContaining(url) });
});

test("no answer is counted by meta.changes, which a snapshot's triggers inflate", () => {
  const lines = globSync("src/**/*.{ts,tsx}").flatMap((path) => readFileSync(path, "utf8").split("\n"));
  // A loop that prunes may take one page more, and its log line may count too many.
  const isHarmless = (line) => /^\s*\/\/|meta\.changes (<|===) [A-Z]|deleted \+=/.test(line);
  expect(lines.filter((line) => /meta\??\.changes/.test(line) && !isHarmless(line))).toEqual([]);
});

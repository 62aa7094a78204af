// Prepares plain `wrangler dev`: migrates and seeds wrangler's own local state, and writes the secrets to .dev.vars.
import { existsSync, mkdirSync } from "node:fs";
import { writePrivate } from "../files.ts";
import { receiverUrl } from "../wiring.ts";
import { waitForLock } from "./lock.ts";
import { LOCAL_DEFAULTS, loadSecrets, seed, wiredSettings } from "./seed.ts";
import { DEFAULT_PORTS, urlOf } from "./settings.ts";
import { startWorker } from "./worker.ts";

const FILE = ".dev.vars";
const STATE = ".wrangler/state/v3";

// The two `wrangler dev` commands may both get here at once, and take turns.
mkdirSync(STATE, { recursive: true });
const endTurn = await waitForLock(STATE, "start");

const settings = { ...LOCAL_DEFAULTS, ...loadSecrets(STATE), BILLING_URL: urlOf(DEFAULT_PORTS.billing) };
const launch = (name: "billing" | "estate", more = {}) =>
  startWorker({ name, port: 0, storage: STATE, settings: { ...settings, ...more }, onLog: () => {} });

const billing = await launch("billing");
const wiring = await seed(STATE, billing.url, settings.ADMIN_KEY, receiverUrl(urlOf(DEFAULT_PORTS.estate))).finally(
  billing.stop,
);
await (await launch("estate", wiredSettings(wiring))).stop();

if (existsSync(FILE)) console.log(`Migrations are applied. ${FILE} is there already, and was left as it is.`);
else {
  const lines = Object.entries({ ...settings, ...wiredSettings(wiring) }).map(([name, value]) => `${name}=${value}\n`);
  writePrivate(FILE, lines.join(""));
  console.log(`Migrations are applied, and the secrets are in ${FILE}.`);
}
endTurn();

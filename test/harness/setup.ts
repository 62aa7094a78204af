// First, since it imports the Workers, which import the rest of the harness.
import "cloudflare:test";
import { beforeEach, onTestFailed } from "vitest";
import { COST } from "../../src/estate/auth/passwords.ts";
import { forgetKeys } from "../../src/identity/authenticate.ts";
import { resetClock } from "./clock.ts";
import { abandonDeferred } from "./deferred.ts";
import "./entry.ts";
import { resetEnvs } from "./env.ts";
import { logs } from "./logs.ts";
import { resetNetwork } from "./network.ts";
import { emptyStores } from "./stores.ts";

// Users are made by the hundred. The real cost is met in the stored states' hashes, and in test/node.
COST.N = 16;

// Every test starts on empty stores with the real migrations, default settings and the real time.
beforeEach(async () => {
  await abandonDeferred();
  await emptyStores();
  resetClock();
  resetEnvs();
  resetNetwork();
  forgetKeys();
  logs.length = 0;
  // In the error, so that it stands in the summary at the end of a long run.
  onTestFailed(({ task }) => {
    const faults = logs.filter(({ level }) => level === "error" || level === "warn").slice(0, 8);
    const lines = faults.map((line) => JSON.stringify(line)).join("\n");
    if (lines) task.result.errors[0].message += `\n\nLogged during the test:\n${lines}`;
  });
});

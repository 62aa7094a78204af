import { existsSync, statfsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import { cloudflareTest, readD1Migrations } from "@cloudflare/vitest-plugin";
import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";
import { unstable_getMiniflareWorkerOptions } from "wrangler";

const [billing, estate] = ["wrangler.toml", "wrangler.estate.toml"].map(
  (file) => unstable_getMiniflareWorkerOptions(file).workerOptions,
);
const both = (kind) => ({ ...billing[kind], ...estate[kind] });

/** Both Workers in one isolate, on the bindings that their wrangler files declare. See test/harness/worker.ts. */
const workerd = cloudflareTest({
  main: "test/harness/worker.ts",
  miniflare: {
    compatibilityDate: billing.compatibilityDate,
    modulesRules: billing.modulesRules,
    // A test binds the spare database as WEBHOOK_DB_2.
    d1Databases: { ...both("d1Databases"), SPARE_DB: "spare" },
    kvNamespaces: both("kvNamespaces"),
    r2Buckets: both("r2Buckets"),
    durableObjects: both("durableObjects"),
    queueProducers: both("queueProducers"),
    queueConsumers: both("queueConsumers"),
    email: billing.email,
    bindings: {
      MIGRATIONS: {
        billing: await readD1Migrations("migrations/billing"),
        webhooks: await readD1Migrations("migrations/webhooks"),
        estate: await readD1Migrations("migrations/estate"),
      },
    },
  },
});

/** Libraries of a hundred modules or more, each of which would be transformed and sent to workerd by itself. */
const BUNDLED = [
  ...["zod", "drizzle-orm", "drizzle-orm/d1", "drizzle-orm/sqlite-core"],
  ...["@cantoo/pdf-lib", "@cantoo/fontkit", "stripe", "svix"],
];

// Tests start some 200 Node processes, which would each compile wrangler, Miniflare or the command again.
process.env.NODE_COMPILE_CACHE ??= resolve("node_modules/.cache/node");

// Every core is busy already, so a garbage collector's helper threads only add work.
process.env.MINIFLARE_WORKERD_V8_FLAGS ??= "--single-threaded-gc";

// workerd waits for the disk at every commit. Where Linux has a roomy folder in memory, the stores go there.
const MEMORY = "/dev/shm";
const freeBytes = ({ bavail, bsize }) => bavail * bsize;
if (existsSync(MEMORY) && freeBytes(statfsSync(MEMORY)) > 2 ** 31) process.env.TMPDIR ??= MEMORY;

/** Without an earlier run's times, vitest starts the largest files first, and these would run alone at the end. */
const LONG = /\/test\/(robustness|chaos)\/|\/(deploy|backup|start|window|model)\.test/;

class LongFirst extends BaseSequencer {
  async sort(files) {
    const isLong = ({ moduleId }) => LONG.test(moduleId);
    // The projects stay apart, since a workerd is kept only for a next file of its own project.
    return (await super.sort(files)).sort(
      (a, b) => a.project.name.localeCompare(b.project.name) || isLong(b) - isLong(a),
    );
  }
}

// Generous, because the limit only catches a hang: no test measures speed.
const timeouts = { testTimeout: 300_000, hookTimeout: 300_000 };

export default defineConfig({
  test: {
    // More than the cores, since a test of pacing or of a process often only waits.
    maxWorkers: availableParallelism() + 2,
    sequence: { sequencer: LongFirst },
    projects: [
      {
        plugins: [workerd],
        test: {
          name: "workerd",
          include: ["test/**/*.test.ts"],
          exclude: ["test/node/**", "test/browser/**"],
          setupFiles: ["test/harness/setup.ts"],
          isolate: false,
          deps: { optimizer: { ssr: { enabled: true, include: BUNDLED } } },
          ...timeouts,
        },
      },
      {
        test: {
          name: "node",
          include: ["test/node/**/*.test.ts"],
          globalSetup: ["test/node/build.js"],
          setupFiles: ["test/node/setup.ts"],
          isolate: false,
          ...timeouts,
        },
      },
    ],
  },
});

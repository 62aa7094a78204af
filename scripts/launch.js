// Every npm script goes through here, so that each works on a fresh clone: it finds a Node, installs, then runs a task.
import { install } from "./install.js";
import { fail, root, run } from "./runtime.js";

const BUNDLE = "node scripts/bundle-workers.js";
const DOORBELL = "node src/cli/main.ts";

/** A task is its commands, in order. The last one gets the arguments after `--`. */
const TASKS = {
  start: [BUNDLE, `${DOORBELL} start`],
  demo: [BUNDLE, `${DOORBELL} demo`],
  test: ["vitest run"],
  "test:browser": [BUNDLE, "vitest run --config test/browser/vitest.config.js"],
  check: [
    "biome check",
    "tsc",
    "tsc -p src/cli",
    "tsc -p tsconfig.examples.json",
    "knip",
    "node scripts/migrations.js --check",
  ],
  bench: [BUNDLE, "node bench/run.js"],
  chaos: [BUNDLE, "node test/chaos/run.js"],
  migrations: ["node scripts/migrations.js"],
  build: [BUNDLE, "node scripts/build-package.js"],
  "check:package": ["node scripts/check-package.js"],
  deploy: ["node src/cli/deploy/main.ts"],
  "dev-vars": [BUNDLE, "node src/cli/local/dev-vars.ts"],
};

const [name, ...rest] = process.argv.slice(2);
const commands = TASKS[name] ?? fail(`There is no task "${name}". The tasks are: ${Object.keys(TASKS).join(", ")}.`);

await install();
for (const command of commands) {
  await run([...command.split(" "), ...(command === commands.at(-1) ? rest : [])], { cwd: root });
}

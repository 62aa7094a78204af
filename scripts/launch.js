// Every npm script goes through here, so that each works on a fresh clone: it finds a Node, installs, then runs a task.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fail, readJson, root, run } from "./runtime.js";

const BUNDLE = "node scripts/bundle-workers.js";
const DOORBELL = "node src/cli/main.ts";

/** A task is its commands, in order. The last one gets the arguments after `--`. */
const TASKS = {
  start: [BUNDLE, `${DOORBELL} start`],
  test: ["vitest run"],
  check: ["biome check", "tsc", "tsc -p src/cli", "knip", "node scripts/migrations.js --check"],
  migrations: ["node scripts/migrations.js"],
};

function isInstalled() {
  const { packages } = readJson("package-lock.json");
  const { dependencies, devDependencies } = packages[""];
  // npm writes its own copy of the lock file last, so an install that was cut short has none.
  if (!existsSync(join(root, "node_modules/.package-lock.json"))) return false;
  return Object.keys({ ...dependencies, ...devDependencies }).every((name) => {
    const manifest = `node_modules/${name}/package.json`;
    return existsSync(join(root, manifest)) && readJson(manifest).version === packages[`node_modules/${name}`].version;
  });
}

const [name, ...rest] = process.argv.slice(2);
const commands = TASKS[name] ?? fail(`There is no task "${name}". The tasks are: ${Object.keys(TASKS).join(", ")}.`);

if (!isInstalled()) {
  console.error("Installing dependencies.");
  const install = "npm ci --include=dev --include=optional --ignore-scripts --no-audit --no-fund";
  await run(install.split(" "), { cwd: root, stdio: ["ignore", 2, 2] });
}
for (const command of commands) {
  await run([...command.split(" "), ...(command === commands.at(-1) ? rest : [])], { cwd: root });
}

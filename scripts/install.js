import { existsSync } from "node:fs";
import { join } from "node:path";
import { readJson, root, run } from "./runtime.js";

const npm = (...args) =>
  run(["npm", ...args, "--include=optional", "--ignore-scripts", "--no-audit", "--no-fund"], {
    cwd: root,
    stdio: ["ignore", 2, 2],
  });

function isInstalled() {
  const { packages } = readJson("package-lock.json");
  const { dependencies, devDependencies } = packages[""];
  return Object.keys({ ...dependencies, ...devDependencies }).every((name) => {
    const manifest = `node_modules/${name}/package.json`;
    return existsSync(join(root, manifest)) && readJson(manifest).version === packages[`node_modules/${name}`].version;
  });
}

/** Installs a checkout's dependencies, unless they are there as the lock file has them. */
export async function install() {
  // npm writes its own copy of the lock file last, so an install that was cut short has none.
  if (existsSync(join(root, "node_modules/.package-lock.json")) && isInstalled()) return;
  console.error("Installing dependencies.");
  await npm("ci", "--include=dev");
}

/** Under an old Node, npm skips the optional Miniflare. The package has found a newer Node, and gets it with that. */
export async function installMiniflare() {
  const folder = join(root, "dist");
  if (existsSync(join(folder, "node_modules/.package-lock.json"))) return;
  console.error("Installing Miniflare inside the doorbell package.");
  const miniflare = `miniflare@${readJson("package.json").optionalDependencies.miniflare}`;
  await npm("install", "--no-save", "--prefix", folder, miniflare);
}

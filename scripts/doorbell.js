#!/usr/bin/env node
// The `doorbell` command: the built file in an installed package, and the source in a checkout.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { install } from "./install.js";
import { root, run } from "./runtime.js";

const args = process.argv.slice(2);
const source = join(root, "src/cli/main.ts");
const isCheckout = existsSync(source);

if (isCheckout) {
  await install();
  if (args.includes("start") || args.includes("demo")) await run(["node", "scripts/bundle-workers.js"], { cwd: root });
}
await run(["node", isCheckout ? source : join(root, "dist/cli.js"), ...args]);

// wrangler runs this before it bundles. For `wrangler dev` on a fresh clone, it makes the secrets and the local state.
import { existsSync } from "node:fs";

if (process.env.WRANGLER_COMMAND === "dev" && !existsSync(".dev.vars")) {
  process.argv[2] = "dev-vars";
  await import("./launch.js");
}

import { execFileSync } from "node:child_process";

/** The tests in this folder run the bundled Workers, and the examples import the built libraries. */
export function setup() {
  execFileSync(process.execPath, ["scripts/launch.js", "build"], { stdio: "inherit" });
}

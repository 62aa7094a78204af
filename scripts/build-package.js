// Builds what is published: the libraries with their types, and the command as one file.
import { spawnSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";

const { peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));

rmSync("dist/lib", { recursive: true, force: true });
const { status } = spawnSync("tsc", ["-p", "tsconfig.package.json"], { stdio: "inherit" });
if (status !== 0) process.exit(1);

// What the command uses is bundled into it: it starts sooner, and someone who wants the libraries installs none of it.
await build({
  entryPoints: ["src/cli/main.ts"],
  outfile: "dist/cli.js",
  bundle: true,
  platform: "node",
  format: "esm",
  external: Object.keys(peerDependencies),
  banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
});

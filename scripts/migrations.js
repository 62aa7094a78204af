// Keeps migrations/ in step with the drizzle schemas.
//   node scripts/migrations.js           adds a migration for whatever has changed
//   node scripts/migrations.js --check   fails if a schema has changed without a migration
// A folder's name after the flag limits it to that folder.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { parseArgs } from "node:util";

const SCHEMAS = {
  billing: "src/{platform/db,identity,email,billing/*,console}/{schema,ledger-schema}.ts",
  webhooks: "src/{platform/db/schema,identity/records-schema,webhooks/schema}.ts",
  estate: "src/{platform/db,email,estate}/schema.ts",
};

const { values, positionals } = parseArgs({
  options: { check: { type: "boolean" } },
  allowPositionals: true,
});

function generate(worker, out) {
  const args = ["generate", "--dialect=sqlite", `--schema=${SCHEMAS[worker]}`, `--out=${out}`];
  return execFileSync(process.execPath, ["node_modules/drizzle-kit/bin.cjs", ...args], { encoding: "utf8" });
}

for (const worker of positionals.length ? positionals : Object.keys(SCHEMAS)) {
  const folder = `migrations/${worker}`;
  if (values.check) {
    mkdirSync(".wrangler", { recursive: true });
    const copy = mkdtempSync(".wrangler/migrations-");
    cpSync(folder, copy, { recursive: true });
    const unchanged = generate(worker, copy).includes("No schema changes");
    rmSync(copy, { recursive: true });
    console.log(`${folder} ${unchanged ? "matches its schemas." : "is behind its schemas: run npm run migrations."}`);
    if (!unchanged) process.exitCode = 1;
  } else {
    generate(worker, folder);
    console.log(`${folder}: ${readdirSync(folder).filter((name) => name.endsWith(".sql"))}`);
  }
}

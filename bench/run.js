// npm run bench [-- part[:pattern] ...]. docs/performance.md has the method and the figures.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { cpus } from "node:os";

const PARTS = [
  "compare",
  "remote",
  "sending",
  "endpoints",
  "sizes",
  "heap",
  "gate",
  "costs",
  "scale",
  "growth",
  "pricing",
  "reports",
  "statements",
  "backups",
];

const chosen = (process.argv.length > 2 ? process.argv.slice(2) : PARTS).map((choice) => choice.split(":"));
if (chosen.some(([part]) => !PARTS.includes(part))) {
  console.error(`The parts are: ${PARTS.join(", ")}. Add :pattern to one to pick figures by name, as in compare:apps.`);
  process.exit(2);
}
if (!existsSync("bench/node_modules")) execFileSync("npm", ["ci"], { cwd: "bench", stdio: ["ignore", 2, 2] });
// Exiting, unlike dying of the signal, stops the servers that a part has started.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}, local workerd`);
for (const [part, pattern = ""] of chosen) {
  console.log(`\n${part}`);
  const pick = (figures) => Object.entries(figures).filter(([name]) => name.match(pattern));
  await (await import(`./${part}.js`)).default(pick);
}
process.exit();

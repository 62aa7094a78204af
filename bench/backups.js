// `doorbell backup` and `restore`, on the sample data, at 5,000 customers and 100,000 deliveries, and at ten times that.
import { execFile } from "node:child_process";
import { rmSync, statSync } from "node:fs";
import { promisify } from "node:util";
import { fill } from "./books.js";
import { multiply } from "./copies.js";
import { scratchFolder } from "./doorbell.js";
import { report } from "./report.js";
import { start } from "./scale.js";

// Sampled, since on Linux a child's `maxRSS` starts at its parent's.
const PEAK = `data:text/javascript,let peak = 0;
  setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss())), 50).unref();
  process.on("exit", () => console.error("peak", peak))`;

async function time(name, STATE_DIR, ...args) {
  const started = performance.now();
  const command = ["--import", PEAK, "src/cli/main.ts", ...args, "--json"];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, command, {
    env: { ...process.env, STATE_DIR },
  });
  report(name, {
    s: (performance.now() - started) / 1000,
    rows: Object.values(JSON.parse(stdout).rows).reduce((sum, rows) => sum + rows),
    "file MB": statSync(args[1]).size / 1e6,
    "command's peak MB": Number(/peak (\d+)/.exec(stderr)[1]) / 1e6,
  });
}

export default async function backups(pick) {
  using folder = scratchFolder();
  const [state, file, empty] = ["state", "backup", "empty"].map((name) => `${folder.path}/${name}`);
  let isFilled = false;
  for (const [size, times] of pick({ empty: 0, "5,000 customers": 1, "50,000 customers": 10 })) {
    {
      await using pair = await start(state);
      if (times > 0 && !isFilled) await fill(pair.local);
      isFilled = times > 0;
    }
    if (times > 1) for (const worker of ["billing", "estate"]) multiply(state, worker, times);
    await time(`${size}: backup, stopped`, state, "backup", file, "--force");
    await time(`${size}: restore`, empty, "restore", file);
    rmSync(empty, { recursive: true });
    await using _running = await start(state);
    await time(`${size}: backup, running`, state, "backup", file, "--force");
  }
}

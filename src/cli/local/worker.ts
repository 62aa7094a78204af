import { type ChildProcess, spawn } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { readFileSync } from "node:fs";
import type { Miniflare } from "miniflare";
import { api, Refusal } from "../api.ts";
import { Failure, misuse } from "../failure.ts";
import { type Environment, HOST, type WorkerName } from "./settings.ts";

/** What scripts/bundle-workers.js writes. */
interface Bundle {
  options: object;
  settings: string[];
  database: string;
  migrations: { name: string; statements: string[] }[];
  script: string;
}

export interface WorkerOptions {
  name: WorkerName;
  port: number;
  /** The folder of its databases. */
  storage: string;
  /** The Worker is given those that it knows. An empty value counts as unset. */
  settings: Environment;
  onLog(line: string): void;
}

export interface LocalWorker {
  url: string;
  /** Fires cron once, and resolves when it has finished. */
  cron(): Promise<void>;
  /** Kills workerd outright, as a crash would. */
  stop(): Promise<void>;
}

// After a `kill -9` of this process, workerd would live on and keep its port and its databases. So each has
// a shell beside it, which waits for our end of a pipe to close and then kills it.
subscribe("child_process", (message) => {
  const child = (message as { process: ChildProcess }).process;
  child.once("spawn", () => {
    if (process.platform === "win32" || !child.spawnfile.endsWith("workerd")) return;
    const guard = spawn("/bin/sh", ["-c", `read _; kill -9 ${child.pid}`], { stdio: ["pipe", "ignore", "ignore"] });
    child.once("exit", () => guard.kill("SIGKILL"));
  });
});

const loadMiniflare = () =>
  import("miniflare").catch((error) => {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new Failure(
      "Running the Workers needs miniflare: run npm install --include=optional, on Node 22.19 or later.",
    );
  });

/** Applies what is missing, and records it in `d1_migrations` as wrangler does. */
async function migrate(miniflare: Miniflare, { database, migrations }: Bundle) {
  const db = await miniflare.getD1Database(database);
  await db.exec(
    "CREATE TABLE IF NOT EXISTS d1_migrations (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, " +
      "applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP NOT NULL)",
  );
  const applied = (await db.prepare("SELECT name FROM d1_migrations").raw()).flat();
  for (const { name, statements } of migrations.filter((migration) => !applied.includes(migration.name))) {
    const record = db.prepare("INSERT INTO d1_migrations (name) VALUES (?)").bind(name);
    await db.batch([...statements.map((statement) => db.prepare(statement)), record]);
  }
}

function bindingsFor({ settings }: WorkerOptions, bundle: Bundle) {
  return Object.fromEntries(
    Object.entries(settings).flatMap(([key, value]) => (value && bundle.settings.includes(key) ? [[key, value]] : [])),
  );
}

/** Runs one Worker in a workerd process of its own, and resolves once it is migrated and answers. */
export async function startWorker(options: WorkerOptions): Promise<LocalWorker> {
  const { name, port, storage, onLog } = options;
  const { Miniflare, convertV4MiniflareOptions } = await loadMiniflare();
  const bundle: Bundle = JSON.parse(readFileSync(new URL(import.meta.resolve(`#workers/${name}`)), "utf8"));
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      ...bundle.options,
      name,
      modules: true,
      script: bundle.script,
      bindings: bindingsFor(options, bundle),
      host: HOST,
      port: 0,
      // A direct socket skips Miniflare's routing Worker, and the flag below its copy of every outgoing request.
      unsafeDirectSockets: [{ host: HOST, port }],
      stripCfConnectingIp: false,
      resourcePersistencePath: storage,
      cf: false,
      telemetry: { enabled: false },
      handleStructuredLogs: ({ message }: { message: string }) => onLog(message),
    }),
  );
  try {
    const url = (await miniflare.unsafeGetDirectURL()).origin;
    await migrate(miniflare, bundle);
    await api(url).get("/openapi.json");
    const cron = async () => void (await (await miniflare.getWorker()).scheduled());
    return { url, cron, stop: () => miniflare.dispose() };
  } catch (error) {
    await miniflare.dispose().catch(() => {});
    if (error instanceof Refusal && error.code === "misconfigured") throw misuse(`The ${name} Worker: ${error.detail}`);
    throw error;
  }
}

import { type ChildProcess, spawn } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { readFileSync } from "node:fs";
import { getCACertificates } from "node:tls";
import { api, Refusal } from "../api.ts";
import { Failure, misuse } from "../failure.ts";
import { type Environment, HOST, type WorkerName } from "./settings.ts";

/** What scripts/bundle-workers.js writes. */
interface Bundle {
  options: { compatibilityDate: string; d1Databases: Record<string, string>; r2Buckets: Record<string, string> };
  settings: string[];
  /** By each database's binding. */
  migrations: Record<string, { name: string; statements: string[] }[]>;
  script: string;
  /** Data that the script imports on demand. */
  files: string[];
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

const readBuilt = (specifier: string) => readFileSync(new URL(import.meta.resolve(specifier)));

export const bundleOf = (name: WorkerName | "stopped"): Bundle => JSON.parse(readBuilt(`#workers/${name}`).toString());

// Nothing here may use Miniflare's proxies, such as `getD1Database` or `getWorker`. They block this thread until
// workerd answers, and a busy workerd blocks until this thread reads its logs: each would wait for the other for good.

/** A Worker that takes no input. It applies what is missing, and records it in `d1_migrations` as wrangler does. */
const MIGRATOR = `export default {
  async fetch(_request, { MIGRATIONS, ...env }) {
    try {
      for (const [binding, migrations] of Object.entries(MIGRATIONS)) {
        const db = env[binding];
        await db.exec("CREATE TABLE IF NOT EXISTS d1_migrations (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, " +
          "applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP NOT NULL)");
        const applied = (await db.prepare("SELECT name FROM d1_migrations").raw()).flat();
        for (const { name, statements } of migrations.filter(({ name }) => !applied.includes(name))) {
          const record = db.prepare("INSERT INTO d1_migrations (name) VALUES (?)").bind(name);
          await db.batch([...statements.map((statement) => db.prepare(statement)), record]);
        }
      }
      return new Response();
    } catch (error) {
      return new Response(error.message, { status: 500 });
    }
  },
};`;

const migratorFor = ({ options: { compatibilityDate, d1Databases }, migrations }: Bundle) => ({
  name: "migrator",
  modules: true,
  script: MIGRATOR,
  compatibilityDate,
  d1Databases,
  bindings: { MIGRATIONS: migrations },
  unsafeDirectSockets: [{ host: HOST, port: 0 }],
});

/** It trusts what `NODE_EXTRA_CA_CERTS` names too, such as a development receiver's own authority. */
const tlsOptions = { trustBrowserCas: true, trustedCertificates: getCACertificates("extra") };
/** Deliveries go straight to the network, and skip Miniflare's outbound Worker, which production does not have. */
const DIRECT_EGRESS = { network: { allow: ["public", "private"], tlsOptions } };

async function requireSuccess(what: string, answering: Promise<Pick<Response, "ok" | "text">>) {
  const response = await answering;
  const text = await response.text();
  if (!response.ok) throw new Failure(`${what} failed: ${text}`);
}

/** A Worker checks its settings before it looks for a route, so asking for none costs least. */
async function requireSettings(name: WorkerName, url: string) {
  try {
    await api(url).get("/no-such-route");
  } catch (error) {
    if (!(error instanceof Refusal) || error.status === 500) throw error;
    if (error.code === "misconfigured") throw misuse(`The ${name} Worker: ${error.detail}`);
  }
}

function bindingsFor({ settings }: Pick<WorkerOptions, "settings">, bundle: Bundle) {
  return Object.fromEntries(
    Object.entries(settings).flatMap(([key, value]) => (value && bundle.settings.includes(key) ? [[key, value]] : [])),
  );
}

/** Runs one Worker in a workerd process of its own, and resolves once it is migrated and answers. */
export async function startWorker(options: WorkerOptions): Promise<LocalWorker> {
  const { name, port, storage, onLog } = options;
  // Only the commands that run Workers have it: scripts/install.js fetches it for them.
  const { Miniflare, convertV4MiniflareOptions } = await import("miniflare");
  const bundle = bundleOf(name);
  const worker = {
    ...bundle.options,
    name,
    modules: [
      { type: "ESModule" as const, path: `${name}.js`, contents: bundle.script },
      ...bundle.files.map((path) => ({ type: "Data" as const, path, contents: readBuilt(`#worker-files/${path}`) })),
    ],
    bindings: bindingsFor(options, bundle),
    serviceBindings: { EGRESS: DIRECT_EGRESS },
    // A direct socket skips Miniflare's routing Worker, and the flag below its copy of every outgoing request.
    unsafeDirectSockets: [{ host: HOST, port }],
    stripCfConnectingIp: false,
  };
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      workers: [worker, migratorFor(bundle)],
      host: HOST,
      port: 0,
      unsafeTriggerHandlers: true,
      resourcePersistencePath: storage,
      cf: false,
      telemetry: { enabled: false },
      handleStructuredLogs: ({ message }: { message: string }) => onLog(message),
    }),
  );
  try {
    const url = (await miniflare.unsafeGetDirectURL()).origin;
    await requireSuccess(`Migrating the ${name} Worker`, fetch(await miniflare.unsafeGetDirectURL("migrator")));
    await requireSettings(name, url);
    const cron = () => requireSuccess("Cron", miniflare.dispatchFetch(`http://${HOST}/cdn-cgi/local/scheduled`));
    return { url, cron, stop: () => miniflare.dispose() };
  } catch (error) {
    await miniflare.dispose().catch(() => {});
    throw error;
  }
}

/** Runs src/workers/stopped.ts on a stopped Worker's folder. Nothing is migrated. */
export async function openStores(name: WorkerName, storage: string, settings: Environment) {
  const { Miniflare, convertV4MiniflareOptions } = await import("miniflare");
  const [{ compatibilityDate, d1Databases, r2Buckets }, standIn] = [bundleOf(name).options, bundleOf("stopped")];
  const worker = {
    // An object's storage goes by the names of its Worker and its class.
    name,
    durableObjects: { INBOX: { className: "InboxObject", useSQLite: true } },
    modules: true,
    script: standIn.script,
    compatibilityDate,
    d1Databases,
    r2Buckets,
    bindings: bindingsFor({ settings }, standIn),
    unsafeDirectSockets: [{ host: HOST, port: 0 }],
  };
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      workers: [worker],
      host: HOST,
      port: 0,
      resourcePersistencePath: storage,
      cf: false,
      telemetry: { enabled: false },
      handleStructuredLogs() {},
    }),
  );
  return { url: (await miniflare.unsafeGetDirectURL()).origin, stop: () => miniflare.dispose() };
}

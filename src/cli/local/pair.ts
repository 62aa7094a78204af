import { join } from "node:path";
import { type Addresses, connect } from "../connection.ts";
import { misuse } from "../failure.ts";
import { makeStateDir, writeState } from "../files.ts";
import { receiverUrl, turnOnBatches } from "../wiring.ts";
import { tryLock, waitForLock } from "./lock.ts";
import { isSeeded, LOCAL_DEFAULTS, loadSecrets, readWiring, seed, type Wiring, wiredSettings } from "./seed.ts";
import {
  type Environment,
  readLocalSettings,
  requireFreePort,
  requireRestored,
  urlOf,
  WORKERS,
  type WorkerName,
} from "./settings.ts";
import { type LocalWorker, startWorker } from "./worker.ts";

export interface PairOptions {
  /** Settings, by their names in the process environment. A port of `0` is any free one. */
  env: Environment;
  /** Both by default. */
  workers?: readonly WorkerName[];
  /** Gets each line that a Worker logs. */
  onLog?: (line: string, worker: WorkerName) => void;
  /** Runs once the Workers answer, before local.json says so. */
  prepare?: (local: Addresses, stateDir: string) => Promise<void>;
}

export interface Pair {
  local: Addresses;
  stateDir: string;
  /** Fires a Worker's cron now, and resolves when it has finished. */
  cron(worker: WorkerName): Promise<void>;
  /** Kills one Worker, or all that are running, with SIGKILL. Their state stays. */
  stop(worker?: WorkerName): Promise<void>;
  /** Starts a stopped Worker again on the same port and state, with any changes to its settings. */
  start(worker: WorkerName, changes?: Environment): Promise<void>;
}

function addressesOf(settings: Environment, wiring: Wiring, ports: Record<WorkerName, number>): Addresses {
  const sources = Object.entries(settings).flatMap(([name, secrets]) => {
    const source = /^WEBHOOK_SECRET_(.+)/.exec(name)?.[1];
    return source && secrets ? [[source.toLowerCase(), secrets.split(",")[0]?.trim()]] : [];
  });
  return {
    billing_url: urlOf(ports.billing),
    estate_url: urlOf(ports.estate),
    admin_key: settings.ADMIN_KEY ?? "",
    app_key: wiring.app_key,
    ops_key: settings.OPS_KEY ?? "",
    sources: Object.fromEntries(sources),
  };
}

/** Runs the Workers on 127.0.0.1, migrated, seeded and wired together, and writes local.json once they answer. */
export async function startPair({ env, workers = WORKERS, onLog = () => {}, prepare }: PairOptions): Promise<Pair> {
  const { ports, stateDir, cronIntervalMs } = await readLocalSettings(env);
  const running = new Map<WorkerName, LocalWorker>();
  let settings: Environment;
  // Cron waits for this. On large books it holds the runtime's one thread for longer than the set-up's calls wait.
  const setUp = Promise.withResolvers<void>();

  const launch = (name: WorkerName, port: number, changes?: Environment) =>
    startWorker({
      name,
      port,
      storage: join(stateDir, name),
      settings: { ...settings, ...changes },
      onLog: (line) => onLog(line, name),
    });

  /** Where billing is not running, it is seeded on a port of its own, with the URL guard off. */
  async function wire(): Promise<Wiring> {
    const receiver = receiverUrl(urlOf(ports.estate));
    const known = readWiring(stateDir);
    if (known && isSeeded(known, receiver)) return known;
    const seedAt = (url: string) => seed(stateDir, url, settings.ADMIN_KEY ?? "", receiver);
    const release = tryLock(stateDir, "billing");
    if (!release) return seedAt(urlOf(ports.billing));
    try {
      const billing = await launch("billing", 0, { ALLOW_PRIVATE_URLS: "true" });
      return await seedAt(billing.url).finally(billing.stop);
    } finally {
      release();
    }
  }

  function lock(name: WorkerName) {
    const release = tryLock(stateDir, name);
    if (release) return release;
    throw misuse(`The ${name} Worker is already running on ${stateDir}. Stop it, or set STATE_DIR to another folder.`);
  }

  async function start(name: WorkerName, changes?: Environment) {
    await requireFreePort(name, ports[name]);
    const release = lock(name);
    const worker = await launch(name, ports[name], changes).catch((error) => {
      release();
      throw error;
    });
    let timer: NodeJS.Timeout | undefined;
    let stopped = false;
    const tick = async () => {
      const due = Date.now() + cronIntervalMs;
      await worker.cron().catch((error) => {
        if (!stopped) onLog(JSON.stringify({ name: "cron.not_fired", level: "error", error: String(error) }), name);
      });
      if (!stopped) timer = setTimeout(tick, Math.max(0, due - Date.now()));
    };
    const stop = () => {
      stopped = true;
      clearTimeout(timer);
      return worker.stop().finally(release);
    };
    running.set(name, { ...worker, stop });
    void setUp.promise.then(tick);
  }

  async function stop(only?: WorkerName) {
    for (const [name, worker] of [...running].reverse()) {
      if (only && name !== only) continue;
      running.delete(name);
      await worker.stop();
    }
  }

  makeStateDir(stateDir);
  // Two starts on one state take turns, so that only one of them makes the secrets and the seed.
  const endTurn = await waitForLock(stateDir, "start");
  try {
    requireRestored(stateDir);
    for (const name of workers) {
      await requireFreePort(name, ports[name]);
      lock(name)();
    }
    settings = { ...LOCAL_DEFAULTS, ...loadSecrets(stateDir), BILLING_URL: urlOf(ports.billing), ...env };
    if (workers.includes("billing") && settings.ALLOW_PRIVATE_URLS === "true") await start("billing");
    const wiring = await wire();
    settings = { ...wiredSettings(wiring), ...settings };
    for (const name of workers) if (!running.has(name)) await start(name);
    const local = addressesOf(settings, wiring, ports);
    // Single events work too, so a failure here waits for the next start.
    if (running.has("billing")) await turnOnBatches(connect(local).app(), urlOf(ports.estate)).catch(() => {});
    await prepare?.(local, stateDir);
    writeState(join(stateDir, "local.json"), local);
    setUp.resolve();
    return { local, stateDir, start, stop, cron: async (name) => running.get(name)?.cron() };
  } catch (error) {
    await stop();
    throw error;
  } finally {
    endTurn();
  }
}

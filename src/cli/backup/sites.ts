import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseJson, Refusal } from "../api.ts";
import { type CommonOptions, type Connection, connect, findConnection, givenAddresses } from "../connection.ts";
import { EXIT, Failure } from "../failure.ts";
import type { Environment, WorkerName } from "../local/settings.ts";
import { openStores } from "../local/worker.ts";
import { newKey } from "../wiring.ts";

/** Longer than D1 may stall. */
const DEADLINE_MS = 120_000;
const WAITS_MS = [200, 1000, 3000, 10_000];

/** Where one Worker's stores are reached: the Worker itself, or a stand-in on the folder of one that is stopped. */
export type Site = ReturnType<typeof siteAt>;

function siteAt(worker: WorkerName, base: string, key: string) {
  async function attempt(method: string, path: string, body?: string | Uint8Array<ArrayBuffer>) {
    const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
    const request = { method, headers, body, redirect: "manual", signal: AbortSignal.timeout(DEADLINE_MS) } as const;
    const { status, bytes } = await fetch(`${base}/${path}`, request)
      .then(async (response) => ({ status: response.status, bytes: Buffer.from(await response.arrayBuffer()) }))
      .catch(({ message, cause }) => {
        throw new Failure(`Nothing answered at ${new URL(base).origin} (${cause?.code ?? message}).`, EXIT.unreachable);
      });
    if (status === 200) return bytes;
    const problem = parseJson(String(bytes)) ?? {};
    if (problem.code === "route_not_found") {
      throw new Failure(
        `The ${worker} Worker is too old to have backups. Deploy this version first, or locally stop it.`,
      );
    }
    throw new Refusal(`${method} ${base}/${path}`, status, problem);
  }

  let hasAnswered = false;
  /** Every step can be repeated, so one passing fault among thousands of calls does not end the run. */
  async function call(method: string, path: string, body?: string | Uint8Array<ArrayBuffer>) {
    for (const wait of hasAnswered ? WAITS_MS : []) {
      try {
        return await attempt(method, path, body);
      } catch (error) {
        if (error instanceof Refusal ? error.status < 429 : (error as Failure).exitCode !== EXIT.unreachable)
          throw error;
        await sleep(wait);
      }
    }
    const answer = await attempt(method, path, body);
    hasAnswered = true;
    return answer;
  }
  const fileAt = (key: string) => `file?key=${encodeURIComponent(key)}`;
  return {
    worker,
    async step<Answer>(name: string, body: object = {}): Promise<Answer> {
      const answer = parseJson(String(await call("POST", name, JSON.stringify(body))));
      if (answer !== undefined) return answer;
      throw new Failure(`${new URL(base).origin} did not answer as the ${worker} Worker does. Check its URL.`);
    },
    getFile: (key: string) => call("GET", fileAt(key)),
    putFile: (key: string, bytes: Uint8Array<ArrayBuffer>) => call("PUT", fileAt(key), bytes),
  };
}

export const runningSite = (worker: WorkerName, { need }: Pick<Connection, "need">) =>
  worker === "billing"
    ? siteAt(worker, `${need("billing_url")}/v1/backup`, need("admin_key"))
    : siteAt(worker, `${need("estate_url")}/ops/backup`, need("ops_key"));

/** Take the Worker's lock first. */
export async function stoppedSite(worker: WorkerName, stateDir: string, settings: Environment) {
  const key = newKey();
  const { url, stop } = await openStores(worker, join(stateDir, worker), { ...settings, ADMIN_KEY: key });
  return { site: siteAt(worker, `${url}/backup`, key), stop };
}

/** Without either, the commands act on STATE_DIR. */
export const isDeployed = ({ config }: CommonOptions) => Boolean(config || givenAddresses().billing_url);

/** Never with local.json, whose estate is no part of a deployment that the environment names. */
export const findDeployment = (options: CommonOptions) =>
  options.config ? findConnection(options) : connect(givenAddresses(), "the environment");

/** What STATE_DIR holds beside the Workers' stores. Without them, `start` would make keys that open nothing. */
export const LOCAL_FILES = ["secrets.json", "billing/wiring.json", "estate/samples.json"];

export type Afterwards = (cleanup: () => unknown) => void;

/** Runs `use`, and then all that it has asked to be done afterwards, last first. */
export async function withCleanups<Result>(use: (afterwards: Afterwards) => Promise<Result>) {
  const cleanups: (() => unknown)[] = [];
  try {
    return await use((cleanup) => cleanups.unshift(cleanup));
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}

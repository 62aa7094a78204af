import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { vi } from "vitest";
import { connect } from "../../src/cli/connection.ts";
import { startPair } from "../../src/cli/local/pair.ts";

// Real processes, folders and servers for a test file. Whatever is made here is removed when the file ends.

const cleanups = [];
export const atEnd = (cleanup) => cleanups.push(cleanup);
export async function cleanUp() {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
}

export const eventually = (look) => vi.waitFor(look, { timeout: 60_000, interval: 50 });

export function scratchFolder(parent = tmpdir()) {
  const folder = mkdtempSync(join(parent, "doorbell-test-"));
  atEnd(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A process that sees only the environment given, so that no setting of the developer's reaches it. */
export function launch([command, ...args], { env = {}, input = "", cwd = "." } = {}) {
  const { PATH, NODE_COMPILE_CACHE } = process.env;
  const child = spawn(command, args, { cwd, env: { PATH, NODE_COMPILE_CACHE, NO_COLOR: "1", ...env } });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
  child.stdin.on("error", () => {}).end(input);
  const ended = once(child, "close").then(([status]) => ({ status, ...output, json: () => JSON.parse(output.stdout) }));
  const kill = () => {
    child.kill("SIGKILL");
    return ended;
  };
  atEnd(kill);
  const says = (pattern) =>
    eventually(() => {
      const all = output.stdout + output.stderr;
      return all.match(pattern) ?? Promise.reject(new Error(`No ${pattern} in: ${all}`));
    });
  return { ended, kill, says, output };
}

export const DOORBELL = [process.execPath, resolve("dist/cli.js")];

/** Both Workers on free ports, with clients, and the built command pointed at them. */
export async function runningPair(settings = {}) {
  const env = { STATE_DIR: scratchFolder() };
  // On a busy machine billing can take longer than the default to make a landlord's customer.
  const pair = await startPair({ env: { ...env, ...(await freePorts()), GATE_DEADLINE: "20s", ...settings } });
  atEnd(() => pair.stop());
  const connection = connect(pair.local);
  return {
    ...pair,
    env,
    admin: connection.admin(),
    app: connection.app(),
    doorbell: (args, options = {}) => launch([...DOORBELL, ...args], { ...options, env: { ...env, ...options.env } }),
    async restart(worker, changes) {
      await pair.stop(worker);
      await pair.start(worker, changes);
    },
  };
}

/** A server on loopback that keeps what it is sent. */
export async function sink(answer = async (_request) => ({ status: 200, body: "" }), port = 0) {
  const requests = [];
  const server = createServer(async (incoming, outgoing) => {
    const request = { headers: new Headers(incoming.headers), body: await buffer(incoming) };
    requests.push(request);
    const { status, body } = await answer(request);
    outgoing.writeHead(status).end(body);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const close = () => new Promise((done) => server.close(done).closeAllConnections());
  atEnd(close);
  return { requests, close, port: server.address().port, url: `http://127.0.0.1:${server.address().port}` };
}

// Until a port is bound, the system may give it to anyone. So these lie below its range, apart for each of vitest's workers.
const PORTS_A_WORKER = 300;
const FIRST_PORT = 10_000 + (process.env.VITEST_POOL_ID % 64) * PORTS_A_WORKER;
let portsTried = randomInt(PORTS_A_WORKER);

export async function freePort() {
  const server = await sink(undefined, FIRST_PORT + (portsTried++ % PORTS_A_WORKER)).catch(() => null);
  await server?.close();
  return server ? String(server.port) : freePort();
}

export const freePorts = async () => ({ BILLING_PORT: await freePort(), ESTATE_PORT: await freePort() });

export const inDays = (days) => new Date(Date.now() + days * 86_400_000).toISOString();

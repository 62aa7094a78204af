import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { unstable_readConfig } from "wrangler";
import { startWorker } from "../../src/cli/local/worker.ts";
import { atEnd, freePort, scratchFolder } from "./processes.ts";

/**
 * A stand-in for a Cloudflare account, and a `wrangler` executable that acts on it. A deployed Worker is the real one
 * on local workerd, with only the secrets that it was given. Answers are worded as wrangler's source words them.
 */
export async function standInAccount() {
  const folder = scratchFolder();
  const newWorker = async () => ({ secrets: {}, port: Number(await freePort()), running: null });
  const workers = { billing: await newWorker(), estate: await newWorker() };
  const account = {
    workers,
    /** By name, with their locations. */
    databases: new Map(),
    buckets: new Map(),
    /** By name, with the Workers that use them. */
    queues: new Map(),
    namespaces: [],
    calls: [],
    secretsSet: [],
    /** Calls that start with this fail before they act. */
    failOn: null,
    /** The next call that starts with each of these acts, and then fails. */
    failAfter: [],
    declines: false,
    // Not in the temporary folder, which may forbid executables.
    bin: scratchFolder(resolve("node_modules")),
  };
  atEnd(() => Promise.all(Object.values(workers).map(({ running }) => running?.stop())));

  async function release(name, secretsFile) {
    const worker = workers[name];
    const secrets = secretsFile ? JSON.parse(readFileSync(secretsFile, "utf8")) : {};
    account.secretsSet.push(...Object.keys(secrets));
    Object.assign(worker.secrets, secrets);
    await worker.running?.stop();
    const settings = { ...worker.secrets, ALLOW_PRIVATE_URLS: "true" };
    worker.running = await startWorker({ name, port: worker.port, storage: join(folder, name), settings, onLog() {} });
    return worker.running.url;
  }

  function create(things, name, value, error) {
    if (things.has(name)) throw new Error(error);
    things.set(name, value);
    return "";
  }

  function queueInfo(queue) {
    const users = account.queues.get(queue)?.map((name) => `worker:${name}`);
    if (!users) throw new Error(`Queue "${queue}" does not exist. To create it, run: wrangler queues create ${queue}`);
    return `Queue Name: ${queue}\nNumber of Producers: ${users.length}\n${users.length ? `Producers: ${users}` : ""}`;
  }

  /** A namespace is made before the upload, and is inherited only by a Worker that was uploaded with it. */
  function provisionNamespaces(name, config) {
    for (const { binding, id } of workers[name].running ? [] : config.kv_namespaces) {
      const title = `${config.name}-${binding.toLowerCase().replaceAll("_", "-")}`;
      const made = account.namespaces.find((namespace) => namespace.title === title);
      if (made && id !== made.id) throw new Error(`The KV Namespace "${title}" already exists.`);
      if (!made) account.namespaces.push({ id: crypto.randomUUID().replaceAll("-", ""), title });
    }
  }

  async function deploy(name, config, secretsFile, outputFile) {
    const record = (more) =>
      writeFileSync(outputFile, `{"type":"wrangler-session"}\n${JSON.stringify({ type: "deploy", ...more })}\n`);
    if (account.declines) return record({ version_id: null });
    provisionNamespaces(name, config);
    if (account.failOn === `upload ${name}`) throw new Error("A request to the Cloudflare API failed.");
    // Cloudflare judges a deletion by the live version's bindings, so it would stop an upgrade from the release.
    if (config.migrations.some((step) => step.deleted_classes))
      throw new Error("Cannot apply --delete-class [code: 10061]");
    for (const { queue } of config.queues.consumers) account.queues.get(queue).push(config.name);
    record({ version_id: "1", targets: [await release(name, secretsFile), "schedule: * * * * *"] });
  }

  function act(args, outputFile) {
    const line = args.join(" ");
    const name = line.includes("wrangler.estate.toml") ? "estate" : "billing";
    const after = (word) => (args.includes(word) ? args[args.indexOf(word) + 1] : undefined);
    const [made, location] = [after("create"), after("--location")];
    if (line.startsWith("whoami") || line.includes("--dry-run")) return {};
    if (line.startsWith("d1 list")) return [...account.databases.keys()].map((database) => ({ name: database }));
    if (line.startsWith("d1 create")) return create(account.databases, made, location, "[code: 7502]");
    if (line.startsWith("d1 migrations apply") && account.databases.has(after("apply"))) return {};
    if (line.startsWith("r2 bucket create")) return create(account.buckets, made, location, "[code: 10004]");
    if (line.startsWith("queues create")) return create(account.queues, made, [], "[code: 11009]");
    if (line.startsWith("queues info")) return queueInfo(after("info"));
    if (line.startsWith("kv namespace list")) return account.namespaces;
    if (line.startsWith("secret") && !workers[name].running) throw new Error(`Worker "doorbell-${name}" not found.`);
    if (line.startsWith("secret list")) return Object.keys(workers[name].secrets).map((secret) => ({ name: secret }));
    if (line.startsWith("secret bulk")) return release(name, after("bulk"));
    if (args[0] !== "deploy") throw new Error(`The stand-in cannot do: ${line}`);
    return deploy(name, unstable_readConfig({ config: after("--config") }), after("--secrets-file"), outputFile);
  }

  async function wrangler(args, outputFile) {
    const startsWith = (words) => args.join(" ").startsWith(words);
    account.calls.push(args);
    if (account.failOn && startsWith(account.failOn)) throw new Error("A request to the Cloudflare API failed.");
    const answer = (await act(args, outputFile)) ?? "";
    const lost = account.failAfter.findIndex(startsWith);
    if (lost >= 0) throw new Error(`The answer to ${account.failAfter.splice(lost, 1)} was lost.`);
    return typeof answer === "string" ? answer : JSON.stringify(answer);
  }

  // A call is a line of words, and its answer an exit code and a text. Node would take ten times as long to start.
  const server = createServer(async (socket) => {
    const [line] = await once(createInterface(socket), "line");
    const [outputFile, ...args] = line.split("\0").slice(0, -1);
    await wrangler(args, outputFile).then(
      (answer) => socket.end(`0\n${answer}`),
      (error) => socket.end(`1\n${error.message}`),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  atEnd(() => server.close());
  const executable = `#!/bin/bash
    exec 3<>/dev/tcp/127.0.0.1/${server.address().port}
    { printf '%s\\0' "$WRANGLER_OUTPUT_FILE_PATH" "$@"; echo; } >&3
    read -r status <&3
    /bin/cat <&3 >&$((status + 1))
    exit $status`;
  writeFileSync(join(account.bin, "wrangler"), executable, { mode: 0o755 });
  return account;
}

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startWorker } from "../../src/cli/local/worker.ts";
import { atEnd, freePort, scratchFolder, sink } from "./processes.ts";

/**
 * A stand-in for a Cloudflare account, and a `wrangler` executable that acts on it. A deployed Worker is the real one
 * on local workerd, with only the secrets that it was given. Answers are worded as wrangler's source words them.
 */
export async function standInAccount() {
  const folder = scratchFolder();
  const newWorker = async () => ({ secrets: {}, port: Number(await freePort()), running: null });
  const workers = { billing: await newWorker(), estate: await newWorker() };
  const account = { workers, databases: [], calls: [], secretsSet: [], failOn: null, bin: folder };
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

  async function wrangler(args, outputFile) {
    const line = args.join(" ");
    const name = line.includes("wrangler.estate.toml") ? "estate" : "billing";
    const after = (word) => args.includes(word) && args[args.indexOf(word) + 1];
    account.calls.push(args);
    if (account.failOn && line.startsWith(account.failOn)) throw new Error("A request to the Cloudflare API failed.");
    if (line.startsWith("whoami") || line.includes("--dry-run")) return {};
    if (line.startsWith("d1 list")) return account.databases.map((database) => ({ name: database }));
    if (line.startsWith("d1 create")) return account.databases.push(after("create"));
    if (line.startsWith("d1 migrations apply") && account.databases.includes(after("apply"))) return {};
    if (line.startsWith("secret") && !workers[name].running) throw new Error(`Worker "doorbell-${name}" not found.`);
    if (line.startsWith("secret list")) return Object.keys(workers[name].secrets).map((secret) => ({ name: secret }));
    if (line.startsWith("secret bulk")) return release(name, after("bulk"));
    if (args[0] !== "deploy") throw new Error(`The stand-in cannot do: ${line}`);
    const targets = [await release(name, after("--secrets-file")), "schedule: * * * * *"];
    writeFileSync(
      outputFile,
      `${JSON.stringify({ type: "wrangler-session" })}\n${JSON.stringify({ type: "deploy", targets })}\n`,
    );
    return {};
  }

  const { url } = await sink(({ body }) =>
    wrangler(...JSON.parse(body)).then(
      (answer) => ({ status: 200, body: JSON.stringify(answer) }),
      (error) => ({ status: 500, body: error.message }),
    ),
  );
  const executable = `#!${process.execPath}
    const body = JSON.stringify([process.argv.slice(2), process.env.WRANGLER_OUTPUT_FILE_PATH]);
    fetch("${url}", { method: "POST", body }).then(async (answer) => {
      console[answer.ok ? "log" : "error"](await answer.text());
      process.exitCode = answer.ok ? 0 : 1;
    });`;
  writeFileSync(join(folder, "wrangler"), executable, { mode: 0o755 });
  return account;
}

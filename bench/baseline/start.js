import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "../load.js";

const POSTGRES = "/usr/lib/postgresql";

/** Postgres and Redis with their durable defaults, and the baseline server on top. */
export async function startBaseline() {
  if (!existsSync(POSTGRES)) throw new Error("The baseline needs: apt-get install postgresql redis-server");
  const folder = mkdtempSync(`${tmpdir()}/baseline-`);
  chmodSync(folder, 0o777);
  const [PORT, PG_PORT, REDIS_PORT] = [await freePort(), await freePort(), await freePort()];
  const bin = `${POSTGRES}/${readdirSync(POSTGRES).at(-1)}/bin`;
  const [runner, ...asPostgres] = process.getuid() === 0 ? ["runuser", "-u", "postgres", "--"] : ["env"];
  const postgres = (tool, ...args) =>
    execFileSync(runner, [...asPostgres, `${bin}/${tool}`, "-D", `${folder}/pg`, ...args], {
      cwd: folder,
      stdio: "ignore",
    });
  postgres("initdb", "-A", "trust", "-U", "postgres");
  postgres("pg_ctl", "-w", "-o", `-h 127.0.0.1 -p ${PG_PORT} -k ${folder}`, "start");
  const redisFlags = ["--bind", "127.0.0.1", "--port", REDIS_PORT, "--appendonly", "yes", "--dir", folder];
  const redis = spawn("redis-server", redisFlags, { stdio: "ignore" });
  const env = { ...process.env, PORT, PG_PORT, REDIS_PORT, RECEIVER_SECRET: randomUUID() };
  await sleep(300);
  const server = spawn(process.execPath, [`${import.meta.dirname}/server.js`], { env, stdio: "inherit" });
  function stop() {
    process.off("exit", stop);
    server.kill("SIGKILL");
    redis.kill("SIGKILL");
    postgres("pg_ctl", "-m", "immediate", "stop");
    rmSync(folder, { recursive: true, force: true });
  }
  process.on("exit", stop);
  const url = `http://127.0.0.1:${PORT}`;
  for (let tries = 0; tries < 100 && !(await fetch(url).catch(() => null)); tries++) await sleep(100);
  return {
    billing_url: url,
    estate_url: url,
    admin_key: "",
    sources: { billing: env.RECEIVER_SECRET },
    [Symbol.dispose]: stop,
  };
}

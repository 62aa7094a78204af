import { join } from "node:path";
import { startPair } from "./local/pair.ts";
import { WORKERS, type WorkerName } from "./local/settings.ts";

/** Lines arrive in bursts, and one write for a burst costs far less than one for each line. */
function batchedStdout(): (line: string) => void {
  let pending = "";
  const flush = () => {
    process.stdout.write(pending);
    pending = "";
  };
  return (line) => {
    if (!pending) setImmediate(flush);
    pending += `${line}\n`;
  };
}

export async function start(only: WorkerName | undefined) {
  const workers = only ? [only] : WORKERS;
  const { local, stateDir } = await startPair({ env: process.env, workers, onLog: batchedStdout() });
  console.error(`Doorbell is running: ${local.billing_url} ${local.estate_url}. Keys: ${join(stateDir, "local.json")}`);
}

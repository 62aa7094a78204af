import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const SQLITE_BUSY = 5;

/**
 * Takes a lock and gives back its release, or null while another process holds it. SQLite's file lock is used
 * because the system frees it however its holder dies, which a file holding a process id cannot promise.
 */
export function tryLock(stateDir: string, name: string): (() => void) | null {
  const { DatabaseSync } = process.getBuiltinModule("node:sqlite");
  const file = new DatabaseSync(join(stateDir, `${name}.lock`));
  try {
    file.exec("PRAGMA journal_mode = OFF; BEGIN IMMEDIATE");
    return () => file.close();
  } catch (error) {
    file.close();
    if ((error as { errcode?: number }).errcode === SQLITE_BUSY) return null;
    throw error;
  }
}

export async function waitForLock(stateDir: string, name: string): Promise<() => void> {
  for (;;) {
    const release = tryLock(stateDir, name);
    if (release) return release;
    await sleep(100);
  }
}

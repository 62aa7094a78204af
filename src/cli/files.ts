import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { buffer } from "node:stream/consumers";
import { Failure, misuse } from "./failure.ts";

/** The exact bytes of a file, or of standard input. */
export async function readInput(path = "-"): Promise<Buffer<ArrayBuffer>> {
  if (path === "-" && process.stdin.isTTY) throw misuse("Name a file, or pipe one in.");
  try {
    return path === "-" ? await buffer(process.stdin) : readFileSync(path);
  } catch (error) {
    throw misuse(`${path} cannot be read (${(error as { code?: string }).code}).`);
  }
}

export function makeStateDir(stateDir: string) {
  try {
    mkdirSync(stateDir, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw misuse(`STATE_DIR must be a folder that can be written. ${(error as Error).message}`);
  }
}

/** Reads a file that this program wrote, if it is there. */
export function readState<State>(path: string): State | undefined {
  if (!existsSync(path)) return undefined;
  try {
    return JSON.parse(readFileSync(path, "utf8"));
  } catch (error) {
    // A parser's message quotes the text, which here holds keys.
    throw new Failure(`${path} cannot be read: ${error instanceof SyntaxError ? "it is not JSON" : error}.`);
  }
}

/** Replaces a file whole, so that neither a reader nor a crash meets half of it. Only its owner may read it. */
export function writePrivate(path: string, text: string) {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, text, { mode: 0o600, flush: true });
  renameSync(draft, path);
}

export function writeState<State>(path: string, state: State): State {
  writePrivate(path, `${JSON.stringify(state, null, 2)}\n`);
  return state;
}

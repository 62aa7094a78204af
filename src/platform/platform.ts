import type { Db } from "./db/d1.ts";
import { newUlid } from "./ids.ts";
import { createLog, type Log, ROUTINE_CHARACTERS } from "./log.ts";

/** An operation takes of this what it uses. Each Worker's entry file builds it, for fetch, queue and cron alike. */
export interface Platform {
  db: Db;
  /** Milliseconds since 1970. */
  now(): number;
  fetch: typeof fetch;
  log: Log;
  /** Names this invocation in logs and answers, and is passed on to the other Worker. Durable Objects have none. */
  requestId?: string;
  /** Lets work finish after the answer. It may be cut short, so a sweep must be able to finish it. */
  defer(work: Promise<unknown>): void;
}

export interface Invocation {
  waitUntil(work: Promise<unknown>): void;
}

export function createPlatform(db: Db, invocation: Invocation, requestId?: string): Platform {
  // An object's log outlives its invocations, so the object must start new ones in time.
  const log = createLog({ request_id: requestId }, requestId ? ROUTINE_CHARACTERS : Infinity);
  return {
    db,
    log,
    requestId,
    now: () => Date.now(),
    fetch: (input, init) => fetch(input, init),
    defer: (work) => invocation.waitUntil(work.catch((error) => log.warn("deferred.failed", { error }))),
  };
}

/** The caller's own id where it sent a harmless one, and otherwise a new one. */
export function requestIdOf(request?: Request): string {
  const given = request?.headers.get("x-request-id");
  return given && /^[\w-]{8,64}$/.test(given) ? given : newUlid(Date.now());
}

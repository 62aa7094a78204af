import { and, eq, gt, lte, type SQL, sql } from "drizzle-orm";
import { batch, type DbDeps, insertRows, type Statement } from "../platform/db/d1.ts";
import { Problem } from "../platform/http/problem.ts";
import { type Incoming, jsonText } from "../platform/http/route.ts";
import { sha256 } from "../platform/ids.ts";
import type { Platform } from "../platform/platform.ts";
import { DAY } from "../platform/time.ts";
import type { AppsDeps, PendingKey } from "./call.ts";
import { idempotencyKeys } from "./records-schema.ts";
import { reseal, type Vault } from "./vault.ts";

const KEPT_MS = DAY;
const MAX_KEY_LENGTH = 255;
const PRUNE_PAGE = 5000;
const PRUNE_PAGES = 20;

export { idempotencyKeys };

/** For a guard's `postHeaders`. */
export const IDEMPOTENCY_HEADER = {
  "Idempotency-Key": "For 24 hours, the same request with the same key gets the first answer again.",
};

/** A call to either Worker whose database keeps idempotency keys. */
export interface KeyedCall extends Pick<Platform, "db" | "now" | "log"> {
  vault: Pick<Vault, "seal" | "open">;
  idempotency?: PendingKey;
}

export type IdempotencyRecord = typeof idempotencyKeys.$inferSelect;

export async function idempotencyRecord(
  { vault, now }: Pick<KeyedCall, "vault" | "now">,
  idempotency: PendingKey,
  answer: string,
): Promise<IdempotencyRecord> {
  const { scope, key, fingerprint, status } = idempotency;
  const mentions = [...new Set(answer.match(/\bcus_\w+/g))].join(" ") || null;
  return { scope, key, fingerprint, status, mentions, answer: await vault.seal(answer), expires_at: now() + KEPT_MS };
}

const among = (rows: IdempotencyRecord[]): SQL =>
  sql`(scope, key) in (select value->>'scope', value->>'key' from json_each(${JSON.stringify(rows, ["scope", "key"])}))`;

/** A key that is in use breaks the primary key, and so aborts the batch. One that has expired makes way. */
export function idempotencyStatements({ db, now }: DbDeps, rows: IdempotencyRecord[]): Statement[] {
  if (rows.length === 0) return [];
  const expired = and(among(rows), lte(idempotencyKeys.expires_at, now()));
  return [db.delete(idempotencyKeys).where(expired), ...insertRows(idempotencyKeys, rows)];
}

/**
 * One transaction, in which the request's key is stored with its `answer`. When a twin request has taken the key, this
 * throws and nothing is written: `once` then replays the twin's answer.
 */
export async function commitWithKey(call: KeyedCall, statements: Statement[], answer?: object): Promise<D1Result[]> {
  const pending = answer && call.idempotency;
  const records = pending ? [await idempotencyRecord(call, pending, JSON.stringify(answer))] : [];
  const results = await batch(call.db, [...statements, ...idempotencyStatements(call, records)]);
  if (pending) pending.committed = true;
  return results;
}

/** The `scope` and `key` of those that are in use. */
export const selectKeysInUse = (rows: IdempotencyRecord[], now: number) =>
  sql`select scope, key from ${idempotencyKeys} where ${among(rows)} and expires_at > ${now}`;

/** A form is known by its fields, because a client picks a new multipart boundary for each try. */
async function fingerprintOf({ c, spec, bytes, form }: Incoming): Promise<string> {
  const parts = spec.accepts === "form" ? Object.entries(await form()).flat() : [await bytes()];
  const hashes = await Promise.all(parts.map(sha256));
  const { pathname, search } = new URL(c.req.url);
  return sha256([pathname, search, ...hashes].join(" "));
}

export const firstUseOfKey = ({ db, now }: DbDeps, scope: string, key: string) =>
  db
    .select()
    .from(idempotencyKeys)
    .where(and(eq(idempotencyKeys.scope, scope), eq(idempotencyKeys.key, key), gt(idempotencyKeys.expires_at, now())))
    .get();

async function replay(call: KeyedCall, { scope, key, fingerprint }: PendingKey) {
  const first = await firstUseOfKey(call, scope, key);
  if (!first) return undefined;
  if (first.fingerprint !== fingerprint) {
    throw new Problem(422, "idempotency_key_reused", "This Idempotency-Key was used for a different request.");
  }
  call.log.info("request.replayed", { scope });
  const answer = await call.vault.open(first.answer).catch(() => {
    const detail =
      "This request went through before, but another ENCRYPTION_KEY sealed its answer. Set PREVIOUS_ENCRYPTION_KEY to that key.";
    throw new Problem(409, "answer_unreadable", detail);
  });
  const response = jsonText(answer, first.status);
  response.headers.set("idempotent-replayed", "true");
  return response;
}

/**
 * Runs a POST at most once for its Idempotency-Key. The key commits with the change, so there is no lock for
 * a crash to strand: whoever loses the race fails, finds the winner's answer, and gives that.
 */
export async function once(
  call: KeyedCall,
  scope: string,
  incoming: Incoming,
  run: () => Promise<Response>,
  { lookFirst = true }: { lookFirst?: boolean } = {},
): Promise<Response> {
  const key = incoming.spec.method === "post" ? incoming.c.req.raw.headers.get("idempotency-key") : null;
  if (key === null) return run();
  if (key === "" || key.length > MAX_KEY_LENGTH) {
    throw new Problem(422, "invalid_request", `Idempotency-Key must be 1 to ${MAX_KEY_LENGTH} characters.`);
  }
  const fingerprint = await fingerprintOf(incoming);
  const idempotency = { scope, key, fingerprint, status: incoming.spec.status ?? 200, committed: false };
  return underKey(call, idempotency, run, lookFirst);
}

export async function fingerprintOfForm({ path, typed }: { path: string; typed: Record<string, string | File> }) {
  const files = Object.values(typed).filter((value) => value instanceof File);
  return sha256(JSON.stringify([path, typed, ...(await Promise.all(files.map(sha256)))]));
}

/** A form's hidden value is its idempotency key, so a second sending gets the first one's answer and does nothing. */
export async function onceForForm(
  call: KeyedCall,
  { scope, key, fingerprint }: { scope: string; key: unknown; fingerprint: string },
  run: () => Promise<unknown>,
) {
  const idempotency = { scope, key: String(key).slice(0, 64), fingerprint, status: 200, committed: false };
  const answer = await underKey(call, idempotency, async () => Response.json((await run()) ?? null)).catch((error) => {
    const isReused = error instanceof Problem && error.code === "idempotency_key_reused";
    throw isReused ? new Problem(409, error.code, error.message) : error;
  });
  return answer.json();
}

async function underKey(call: KeyedCall, idempotency: PendingKey, run: () => Promise<Response>, lookFirst = true) {
  const earlier = lookFirst && (await replay(call, idempotency));
  if (earlier) return earlier;
  call.idempotency = idempotency;
  try {
    const response = await run();
    if (idempotency.committed || !response.ok) return response;
    // Nothing needed changing, but the key must still give this answer from now on.
    const row = await idempotencyRecord(
      call,
      { ...idempotency, status: response.status },
      await response.clone().text(),
    );
    await batch(call.db, idempotencyStatements(call, [row]));
    return response;
  } catch (error) {
    return (await replay(call, idempotency)) ?? Promise.reject(error);
  }
}

/** The keys stay in use, so that a request which is repeated is refused, and is never run again. */
export const forgetAnswersAbout = ({ db }: Pick<Platform, "db">, customerId: string): Statement =>
  db
    .update(idempotencyKeys)
    .set({ answer: "", fingerprint: "", mentions: null })
    .where(sql`instr(mentions, ${customerId})`);

export async function pruneIdempotencyKeys({ db, now }: DbDeps) {
  const page = sql`select rowid from ${idempotencyKeys} where expires_at <= ${now()} limit ${PRUNE_PAGE}`;
  for (let pages = 0; pages < PRUNE_PAGES; pages++) {
    const { meta } = await db.delete(idempotencyKeys).where(sql`rowid in (${page})`);
    if (meta.changes < PRUNE_PAGE) return;
  }
}

/** The table has no index to find them by, so it is searched only during a change of key. */
export async function resealAnswers(deps: AppsDeps) {
  if (deps.settings.PREVIOUS_ENCRYPTION_KEY) await reseal(deps, idempotencyKeys.answer);
}

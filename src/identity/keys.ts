import { and, eq, sql } from "drizzle-orm";
import type * as z from "zod";
import type { DbDeps } from "../platform/db/d1.ts";
import { paging, toPage } from "../platform/db/paging.ts";
import { found, invalidField, Problem } from "../platform/http/problem.ts";
import { newId, newToken, sha256 } from "../platform/ids.ts";
import { SECOND, timestamp } from "../platform/time.ts";
import type { ApiKey, NewKey } from "../sdk/contract/apps.ts";
import type { PageQuery } from "../sdk/contract/common.ts";
import { forgetKeys, readsAsRoot } from "./authenticate.ts";
import type { Call } from "./call.ts";
import { commit } from "./commit.ts";
import { apiKeys, apps } from "./schema.ts";

type KeyRow = Omit<typeof apiKeys.$inferSelect, "seq">;

const present = ({ id, name, app_id, role, scope, hint, created_at, revoked_at }: KeyRow): ApiKey => ({
  id,
  name,
  app_id,
  role: app_id ? null : role,
  scope: app_id ? scope : null,
  hint,
  created_at: timestamp(created_at),
  revoked_at: timestamp(revoked_at),
});

type Wanted = Pick<KeyRow, "name" | "app_id"> & Partial<Pick<KeyRow, "role" | "scope">>;

/** A new key, and the statement that stores its hash. */
export async function mintKey({ db, now }: DbDeps, { name, app_id, role = "owner", scope = "full" }: Wanted) {
  const api_key = newToken(app_id ? "dbk_app" : "dbk_admin");
  const hash = await sha256(api_key);
  const row = {
    id: newId("key", now()),
    app_id,
    name,
    role,
    scope,
    hash,
    hint: api_key.slice(-4),
    created_at: now(),
    revoked_at: null,
  };
  return { issued: { ...present(row), api_key }, insert: db.insert(apiKeys).values(row) };
}

export const getKey = async ({ db }: DbDeps, id: string) =>
  found(await db.select().from(apiKeys).where(eq(apiKeys.id, id)).get(), "key");

/** A revocation can be brought forward, and never put back. */
const revocation = ({ db }: DbDeps, id: string, at: number) =>
  db
    .update(apiKeys)
    .set({ revoked_at: sql`min(coalesce(revoked_at, ${at}), ${at})` })
    .where(eq(apiKeys.id, id));

export async function createKey(call: Call, { name, app_id, role, scope }: z.output<typeof NewKey>) {
  if (readsAsRoot(name)) throw invalidField("name", "Must not read as root, which stands for the ADMIN_KEY secret");
  if (role && app_id !== undefined) throw invalidField("role", "Is for an admin key. An app's key takes a scope");
  if (scope && app_id === undefined) throw invalidField("scope", "Is for an app's key. An admin key takes a role");
  if (app_id !== undefined) found(await call.db.select().from(apps).where(eq(apps.id, app_id)).get(), "app");
  const { issued, insert } = await mintKey(call, { name, app_id: app_id ?? null, role, scope });
  await commit(call, { statements: [insert], answer: issued, audit: { action: "key.created", subject: issued.id } });
  return issued;
}

export async function listKeys({ db }: DbDeps, query: PageQuery & { app_id?: string }) {
  const { where, orderBy, limit } = paging(apiKeys.seq, query);
  const ofApp = query.app_id ? eq(apiKeys.app_id, query.app_id) : undefined;
  return toPage(await db.select().from(apiKeys).where(and(where, ofApp)).orderBy(orderBy).limit(limit), query, present);
}

export async function rotateKey(call: Call, id: string, overlapSeconds: number) {
  const old = await getKey(call, id);
  if (old.revoked_at !== null) throw new Problem(409, "key_revoked", "This key was already revoked or rotated.");
  const { issued, insert } = await mintKey(call, old);
  const statements = [insert, revocation(call, id, call.now() + overlapSeconds * SECOND)];
  await commit(call, { statements, answer: issued, audit: { action: "key.rotated", subject: id } });
  forgetKeys();
  return issued;
}

export async function revokeKey(call: Call, id: string) {
  const key = await getKey(call, id);
  const at = Math.min(key.revoked_at ?? Infinity, call.now());
  const answer = present({ ...key, revoked_at: at });
  await commit(call, { statements: [revocation(call, id, at)], answer, audit: { action: "key.revoked", subject: id } });
  forgetKeys();
  return answer;
}

import { eq } from "drizzle-orm";
import { sha256 } from "../platform/ids.ts";
import { SECOND } from "../platform/time.ts";
import type { Powers } from "./access.ts";
import type { AppsDeps } from "./call.ts";
import { type AppRow, apiKeys, apps } from "./schema.ts";

/** An isolate trusts a key it has looked up for this long, which is how long a revocation can take. */
const REMEMBER_MS = 5 * SECOND;
const MAX_REMEMBERED = 5000;

export interface KeyHolder {
  actor: string;
  /** Null for an admin. */
  app: AppRow | null;
  powers: Powers;
}

/** Who holds the ADMIN_KEY secret. */
export const ROOT: KeyHolder = { actor: "admin:root", app: null, powers: { role: "owner" } };

/**
 * Whatever its case, accents and invisible characters, and with a zero or a Cyrillic or Greek look-alike in it.
 * Also as the console shows root, with ADMIN_KEY after it.
 */
export const readsAsRoot = (name: string) =>
  /^(admin)?[rг][o0оο]{2}[tтτ](adminkey)?$/iu.test(name.normalize("NFKD").replaceAll(/[^\p{L}\p{N}]|\p{DI}/gu, ""));

const remembered = new Map<string, { holder: KeyHolder; from: number; until: number }>();

/** Makes a change to a key or an app take hold at once in this isolate. */
export const forgetKeys = () => remembered.clear();

async function lookUp({ db, settings }: AppsDeps, token: string) {
  // Comparing hashes tells a timing attacker nothing of the key.
  const hash = await sha256(token);
  if (hash === (await sha256(settings.ADMIN_KEY))) return { holder: ROOT, revokedAt: null };
  const row = await db
    .select({ key: apiKeys, app: apps })
    .from(apiKeys)
    .leftJoin(apps, eq(apps.id, apiKeys.app_id))
    .where(eq(apiKeys.hash, hash))
    .get();
  if (!row) return undefined;
  const { key, app } = row;
  // A key from before the name was refused works on, and is told apart by its id.
  const name = readsAsRoot(key.name) ? `${key.id} (named ${key.name})` : key.name;
  const holder: KeyHolder = app
    ? { actor: `app:${name}`, app, powers: { scope: key.scope } }
    : { actor: `admin:${name}`, app, powers: { role: key.role } };
  return { holder, revokedAt: key.revoked_at };
}

/** Who holds this key, or undefined where it is unknown or revoked. */
export async function authenticate(deps: AppsDeps, token: string): Promise<KeyHolder | undefined> {
  const now = deps.now();
  const known = remembered.get(token);
  if (known && known.from <= now && now < known.until) return known.holder;
  const key = await lookUp(deps, token);
  const until = Math.min(now + REMEMBER_MS, key?.revokedAt ?? Infinity);
  if (!key || until <= now) return undefined;
  if (remembered.size >= MAX_REMEMBERED) forgetKeys();
  remembered.set(token, { holder: key.holder, from: now, until });
  return key.holder;
}

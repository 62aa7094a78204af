import { getTableName, sql } from "drizzle-orm";
import type { SQLiteColumn } from "drizzle-orm/sqlite-core";
import { decodeBase64, encodeBase64 } from "hono/utils/encode";
import { batch, jsonChunks } from "../platform/db/d1.ts";
import { sha256 } from "../platform/ids.ts";
import type { Platform } from "../platform/platform.ts";

const NONCE_BYTES = 12;
const KEY_ID_LENGTH = 8;
/** A value may be 100 KB of headers, and a pass holds a page of them twice over. */
const RESEAL_BYTES = 4 * 1024 * 1024;
const RESEAL_ROWS = 5000;
const encoder = new TextEncoder();

/** Encrypts what must be read back but never lie in D1 as plain text. */
export interface Vault {
  seal(text: string): Promise<string>;
  open(sealed: string): Promise<string>;
  /** What every value that it seals ends with. */
  keyId(): Promise<string>;
}

/** Only the settled key is kept: on Workers, a promise that requests share hangs them all when one is cancelled. */
function keyOf(secret: string) {
  let made: { key: CryptoKey; id: string } | undefined;
  return async () => {
    if (made) return made;
    const digest = await crypto.subtle.digest("SHA-256", encoder.encode(secret));
    const key = await crypto.subtle.importKey("raw", digest, "AES-GCM", false, ["encrypt", "decrypt"]);
    made = { key, id: (await sha256(`key id ${secret}`)).slice(0, KEY_ID_LENGTH) };
    return made;
  };
}

/**
 * AES-256-GCM under the SHA-256 of the secret. A sealed value is `v1.<nonce>.<ciphertext>.<key id>`, the middle two
 * in base64. One from version 0.1 has no key id. `previous` only opens.
 */
export function createVault(secret: string, previous?: string): Vault {
  const current = keyOf(secret);
  const keys = previous ? [current, keyOf(previous)] : [current];
  return {
    keyId: async () => (await current()).id,
    async seal(text) {
      const { key, id } = await current();
      const iv = crypto.getRandomValues(new Uint8Array(NONCE_BYTES));
      const sealed = await crypto.subtle.encrypt({ name: "AES-GCM", iv }, key, encoder.encode(text));
      return `v1.${encodeBase64(iv.buffer)}.${encodeBase64(sealed)}.${id}`;
    },
    async open(sealed) {
      const [, nonce = "", ciphertext = ""] = sealed.split(".");
      for (const getKey of keys) {
        const algorithm = { name: "AES-GCM", iv: decodeBase64(nonce) };
        const opening = crypto.subtle.decrypt(algorithm, (await getKey()).key, decodeBase64(ciphertext));
        const bytes = await opening.catch(() => undefined);
        if (bytes) return new TextDecoder().decode(bytes);
      }
      throw new Error("A stored secret does not open. ENCRYPTION_KEY is not the one that sealed it.");
    },
  };
}

export const opens = (vault: Vault, sealed: string) =>
  vault.open(sealed).then(
    () => true,
    () => false,
  );

/** The end of a column's sealed values, which names their key. With an index on it, `isSealedOtherwise` reads no others. */
export const keyMarkOf = (column: string) => sql.raw(`substr(${column}, -${KEY_ID_LENGTH + 1})`);

/** Whether a column holds a value that the current key did not seal. An index serves two ranges, and not `<>`. */
export async function isSealedOtherwise(vault: Vault, column: Pick<SQLiteColumn, "name">) {
  const [mark, current] = [keyMarkOf(column.name), `.${await vault.keyId()}`];
  return sql`((${mark} > '' and ${mark} < ${current}) or ${mark} > ${current})`;
}

/**
 * Seals a page of a column's values again under the current key, or of one `field` of those that are JSON. The choice is
 * random, so none that is lost holds up the rest.
 */
export async function reseal(
  { db, vault, log }: Pick<Platform, "db" | "log"> & { vault: Vault },
  column: SQLiteColumn,
  field?: string,
) {
  const { table } = column;
  const whole = `${getTableName(table)}.${column.name}`;
  const name = field ? `iif(json_valid(${whole}), ${whole}->>'${field}', null)` : whole;
  const stale = await db.all<{ id: number; old: string }>(sql`select id, old from (
      select id, old, sum(length(old)) over (order by id) as total from (
        select rowid as id, ${sql.raw(name)} as old from ${table} where ${await isSealedOtherwise(vault, { name })}
        order by random() limit ${RESEAL_ROWS})
    ) where total <= ${RESEAL_BYTES}`);
  const rows = [];
  for (const { id, old } of stale) {
    const text = await vault.open(old).catch(() => undefined);
    if (text !== undefined) rows.push({ id, old, sealed: await vault.seal(text) });
  }
  if (rows.length === 0) return;
  const sealed = field ? `json_set(${whole}, '$.${field}', j.value->>'sealed')` : "j.value->>'sealed'";
  const update = (chunk: string) => sql`update ${table} set ${sql.raw(`${column.name} = ${sealed}`)}
    from json_each(${chunk}) j where ${table}.rowid = j.value->>'id' and ${sql.raw(name)} = j.value->>'old'`;
  await batch(db, jsonChunks(rows).map(update));
  log.info("vault.resealed", { table: getTableName(table), column: column.name, values: rows.length });
}

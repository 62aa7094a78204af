import { bytesToHex, randomBytes } from "@noble/hashes/utils.js";
import { ulid } from "ulid";

// Left alone, ulid calls the system's generator once for each of its 16 random characters.
const pool = new Uint8Array(4096);
let unused = 0;

function randomFraction(): number {
  if (unused === 0) unused = crypto.getRandomValues(pool).length;
  return (pool[--unused] ?? 0) / 256;
}

export const newUlid = (now: number) => ulid(now, randomFraction);

/** Such as `evt_01JG…`. Ids are unique but say nothing of order: lists go by sequence. */
export const newId = (prefix: string, now: number) => `${prefix}_${newUlid(now)}`;

/** A bearer credential of 256 random bits. Store only its `sha256`. */
export const newToken = (prefix: string) => `${prefix}_${newLinkToken()}`;

/** The same for a link. It is bare hex, which is what Cloudflare redacts from the URLs in its own logs. */
export const newLinkToken = () => bytesToHex(randomBytes(32));

export async function sha256(content: string | Uint8Array | ArrayBuffer | Blob): Promise<string> {
  if (content instanceof Blob) {
    const copy = await content.arrayBuffer();
    // Freed at once, and not whenever garbage is next collected.
    return sha256(copy).finally(() => copy.transfer(0));
  }
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
  return bytesToHex(new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)));
}

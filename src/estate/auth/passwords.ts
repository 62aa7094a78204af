import { scryptSync, timingSafeEqual } from "node:crypto";
import { bytesToHex, hexToBytes, randomBytes } from "@noble/hashes/utils.js";

/** 16 MiB for each hash, of a Worker's 128. A hash records its own cost, so this can be raised. */
export const COST = { N: 2 ** 14, r: 8, p: 1 };

const derive = (password: string, salt: string, cost: typeof COST) =>
  scryptSync(password.normalize("NFKC"), salt, 32, cost);
const format = (salt: string, key: Uint8Array) => ["scrypt", COST.N, COST.r, COST.p, salt, bytesToHex(key)].join("$");

export function hashPassword(password: string): string {
  const salt = bytesToHex(randomBytes(16));
  return format(salt, derive(password, salt, COST));
}

/** With no hash it takes just as long to say no, so that timing does not tell who has an account. */
export function passwordMatches(password: string, hash = format("", new Uint8Array(32))): boolean {
  const [, N, r, p, salt = "", key = ""] = hash.split("$");
  return timingSafeEqual(derive(password, salt, { N: Number(N), r: Number(r), p: Number(p) }), hexToBytes(key));
}

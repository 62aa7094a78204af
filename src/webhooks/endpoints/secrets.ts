import { opens, reseal, type Vault } from "../../identity/vault.ts";
import { checkpoints } from "../../platform/db/schema.ts";
import { invalidField, Problem } from "../../platform/http/problem.ts";
import { createSigner, generateSecret, publicKeyOf } from "../../sdk/signature/index.ts";
import type { WebhookDeps } from "../deps.ts";
import { type EndpointRow, endpoints } from "../schema.ts";

/** An endpoint's secrets are one sealed list, newest first. Only the newest has no expiry. */
export interface SigningSecret {
  secret: string;
  expires_at: number | null;
}

/** Svix signs as Standard Webhooks does. */
export const signedAs = (scheme: EndpointRow["scheme"]) => (scheme === "svix" ? "standard" : scheme);

/** The secret that was given, where this scheme can sign with it, or else a new one. */
export function chooseSecret(scheme: EndpointRow["scheme"], given: string | undefined): string {
  if (given === undefined) return generateSecret(signedAs(scheme));
  if (/^wh[sp]k_/.test(given) && scheme !== "standard-ed25519") {
    throw invalidField("secret", "This is an Ed25519 key, which only the standard-ed25519 scheme takes");
  }
  try {
    createSigner({ scheme: signedAs(scheme), secrets: given, endpointId: "any" });
    return given;
  } catch (error) {
    throw invalidField("secret", (error as TypeError).message);
  }
}

export const sealSecrets = (vault: Vault, secrets: SigningSecret[]) => vault.seal(JSON.stringify(secrets));

/** The secrets that still sign. */
export async function openSecrets(vault: Vault, sealed: string, now: number): Promise<SigningSecret[]> {
  const text = await vault.open(sealed).catch(() => {
    const remedy = "Set PREVIOUS_ENCRYPTION_KEY to that key, or rotate with overlap_seconds: 0.";
    throw new Problem(409, "secrets_unreadable", `Another ENCRYPTION_KEY sealed this endpoint's secrets. ${remedy}`);
  });
  const secrets: SigningSecret[] = JSON.parse(text);
  return secrets.filter(({ expires_at }) => expires_at === null || expires_at > now);
}

/** Each older secret signs until its own overlap ends, or this one if that is sooner. */
export function rotated(secrets: SigningSecret[], secret: string, now: number, overlapMs: number): SigningSecret[] {
  const older = secrets.map((old) => ({ ...old, expires_at: Math.min(old.expires_at ?? Infinity, now + overlapMs) }));
  return [{ secret, expires_at: null }, ...older.filter(({ expires_at }) => expires_at > now)];
}

/** What the receiver verifies with. A private key never leaves. */
export const verifyingSecret = async (secret: string) => (secret.startsWith("whsk_") ? publicKeyOf(secret) : secret);

/** No headers need no secrecy, so such an endpoint has only its secrets to lose with a key. */
export const sealHeaders = async (vault: Vault, headers: Record<string, string>) => ({
  headers: Object.keys(headers).length > 0 ? await vault.seal(JSON.stringify(headers)) : "",
  header_names: Object.keys(headers),
});

export const isReadable = async (vault: Vault, { secrets, headers }: Pick<EndpointRow, "secrets" | "headers">) =>
  (await opens(vault, secrets)) && (headers === "" || opens(vault, headers));

export async function resealEndpoints(deps: Pick<WebhookDeps, "db" | "log" | "vault" | "settings">) {
  for (const column of [endpoints.secrets, endpoints.headers]) {
    await reseal(deps, column);
    // What a restore remembers of endpoints that its backup lacked: see backup/withdrawn.ts.
    if (deps.settings.PREVIOUS_ENCRYPTION_KEY) await reseal(deps, checkpoints.value, column.name);
  }
}

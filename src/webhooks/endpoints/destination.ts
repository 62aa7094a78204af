import type { Vault } from "../../identity/vault.ts";
import { newId } from "../../platform/ids.ts";
import { createSigner } from "../../sdk/signature/index.ts";
import type { StoreDeps } from "../deps.ts";
import type { EndpointRow } from "../schema.ts";
import { openSecrets, signedAs } from "./secrets.ts";
import { urlFault } from "./url-guard.ts";

export type Sealed = Pick<
  EndpointRow,
  "id" | "url" | "scheme" | "secrets" | "headers" | "envelope" | "batch_size" | "version"
>;

interface Sendable {
  event_id: string;
  type: string;
  body: string;
}

/** A request's body, and the headers that are its own. */
export interface SignedRequest {
  body: string;
  headers: Record<string, string>;
}

/** One version of an endpoint with its secrets opened, ready to be sent to. */
export interface Destination extends Pick<EndpointRow, "url" | "batch_size" | "version"> {
  allowed: boolean;
  /** Those of every request. */
  headers: Record<string, string>;
  /** Takes one event, or a batch of them where the endpoint takes batches. */
  sign(events: Sendable[]): Promise<SignedRequest>;
  /** When one of its secrets stops signing. */
  expiresAt: number;
}

function compose({ envelope, batch_size }: Sealed, events: Sendable[], now: number) {
  // A retry may group events differently, so a batch's id names only this request.
  if (batch_size) return { id: newId("bat", now), body: `{"events":[${events.map(({ body }) => body).join()}]}` };
  const [{ event_id: id, type, body }] = events as [Sendable];
  if (envelope) return { id, body };
  return { id, type, body: dataOf(body), headers: { "X-TM-Event-Id": id, "X-TM-Event-Type": type } };
}

/** `data` comes last in an envelope, and any quote in the text before it is escaped. */
export const dataOf = (envelope: string) => envelope.slice(envelope.indexOf(',"data":') + ',"data":'.length, -1);

const underSvixNames = (signature: Record<string, string>) =>
  Object.fromEntries(Object.entries(signature).map(([name, value]) => [name.replace("webhook-", "svix-"), value]));

export async function openDestination(
  { vault, now, settings }: Pick<StoreDeps, "now" | "settings"> & { vault: Vault },
  endpoint: Sealed,
): Promise<Destination> {
  const { id: endpointId, url, scheme, batch_size, version } = endpoint;
  const live = await openSecrets(vault, endpoint.secrets, now());
  const custom: Record<string, string> = endpoint.headers ? JSON.parse(await vault.open(endpoint.headers)) : {};
  const signer = createSigner({ scheme: signedAs(scheme), secrets: live.map(({ secret }) => secret), endpointId, now });
  return {
    url,
    batch_size,
    version,
    allowed: !urlFault(url, settings.ALLOW_PRIVATE_URLS),
    headers: { ...custom, "content-type": "application/json", "user-agent": "Doorbell" },
    expiresAt: Math.min(...live.map(({ expires_at }) => expires_at ?? Infinity)),
    async sign(events) {
      const { id, type, body, headers } = compose(endpoint, events, now());
      const signature = await signer(body, id, type);
      return { body, headers: { ...headers, ...signature, ...(scheme === "svix" && underSvixNames(signature)) } };
    },
  };
}

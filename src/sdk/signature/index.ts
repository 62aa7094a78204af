import { base64 } from "./bytes.ts";
import { keyRing, type Use } from "./keys.ts";
import { FORMATS, type Format, MILLISECONDS_FROM, type Scheme, type Stamp } from "./schemes.ts";

export { type HmacCheck, verifyHmac } from "./hmac.ts";
export { publicKeyOf } from "./keys.ts";
export type { Scheme } from "./schemes.ts";

export const SCHEMES = Object.keys(FORMATS) as Scheme[];

/** A captured request can be replayed for this long. It is also the clock skew that is forgiven. */
const TOLERANCE_SECONDS = 300;
/** Each signature costs a pass over the body, and a rotation needs only two. */
const MAX_SIGNATURES = 16;

export interface SignatureOptions {
  /** Defaults to `tm`. */
  scheme?: Scheme;
  /** One secret, or several during a rotation, newest first. */
  secrets: string | readonly string[];
  /** Only for `standard-ed25519`, which signs it. A receiver configures it, and never takes it from the request. */
  endpointId?: string;
  /** Milliseconds since 1970. Defaults to `Date.now`. */
  now?: () => number;
}

export type RefusalCode = "signature_missing" | "signature_malformed" | "timestamp_out_of_range" | "signature_mismatch";
export type Verdict = { ok: true } | { ok: false; code: RefusalCode; message: string };

/**
 * Gives the headers to send with a body. The Standard Webhooks schemes need the message's id. Given a type too, `tm`
 * names the event in headers, and signs those.
 */
export type Signer = (body: string | Uint8Array, id?: string, type?: string) => Promise<Record<string, string>>;
/** Checks the body exactly as it was received. A refusal's message is safe to show to the sender. */
export type Verifier = (
  body: string | Uint8Array,
  headers: { get(name: string): string | null | undefined },
) => Promise<Verdict>;

function setUp({ scheme = "tm", secrets, endpointId = "", now = () => Date.now() }: SignatureOptions, use: Use) {
  if (!SCHEMES.includes(scheme)) throw new TypeError(`The scheme must be one of ${SCHEMES.join(", ")}.`);
  if (scheme === "standard-ed25519" && !/^[^.]+$/.test(endpointId)) {
    throw new TypeError("The standard-ed25519 scheme needs the endpoint's id, which has no dot in it.");
  }
  const format: Format = FORMATS[scheme];
  return { format, keys: keyRing(format.keying, secrets, use), endpointId, seconds: () => Math.floor(now() / 1000) };
}

export function createSigner(options: SignatureOptions): Signer {
  const { format, keys, endpointId, seconds } = setUp(options, "sign");
  const needsId = format.headers.includes("webhook-id");
  async function sign(format: Format, stamp: Stamp, body: string | Uint8Array) {
    const content = await format.content(stamp, body, endpointId);
    const signatures = [];
    for (const key of await keys()) {
      const signature = await crypto.subtle.sign(format.keying.algorithm, key, content);
      signatures.push(format.encoding.encode(new Uint8Array(signature)));
    }
    const values = format.write(stamp, signatures);
    return Object.fromEntries(format.headers.map((name, i) => [name, values[i] ?? ""]));
  }
  return async (body, id = "", type) => {
    if (needsId && !id) throw new TypeError("Standard Webhooks signs the message's id: pass one.");
    const stamp = { id, type, time: String(seconds()) };
    const headers = await sign(format, stamp, body);
    return format.named && type ? { ...headers, ...(await sign(format.named, stamp, body)) } : headers;
  };
}

const refuse = (code: RefusalCode, message: string): Verdict => ({ ok: false, code, message });

function describeSkew(time: number, skew: number, tolerance: number): string {
  if (time >= MILLISECONDS_FROM) return "The timestamp looks like milliseconds. Send Unix seconds.";
  const distance = `${Math.abs(skew)} seconds ${skew < 0 ? "old" : "in the future"}`;
  return `The timestamp is ${distance}, and the limit is ${tolerance}. Sign each attempt afresh, and check the clock.`;
}

export function createVerifier(options: SignatureOptions & { toleranceSeconds?: number }): Verifier {
  const { format, keys, endpointId, seconds } = setUp(options, "verify");
  const { toleranceSeconds = TOLERANCE_SECONDS } = options;
  async function verify(format: Format, ...[body, headers]: Parameters<Verifier>): Promise<Verdict> {
    const [header] = format.headers;
    const values = format.headers.map(
      (name) => headers.get(name) || (format.alias && headers.get(format.alias(name))) || "",
    );
    const missing = format.headers[values.indexOf("")];
    if (missing) return refuse("signature_missing", `The ${missing} header is missing.`);

    const { signatures: texts, ...stamp } = format.read(values);
    if (texts.length > MAX_SIGNATURES) {
      return refuse("signature_malformed", `${header} may carry at most ${MAX_SIGNATURES} signatures.`);
    }
    const signatures = texts.map(format.encoding.decode).flatMap((bytes) => (bytes?.length ? [bytes] : []));
    if (signatures.length === 0 || (format.timed && !/^\d{1,20}$/.test(stamp.time))) {
      return refuse("signature_malformed", `${header} must be ${format.form}.`);
    }
    const skew = Number(stamp.time) - seconds();
    if (format.timed && !(Math.abs(skew) <= toleranceSeconds)) {
      return refuse("timestamp_out_of_range", describeSkew(Number(stamp.time), skew, toleranceSeconds));
    }

    const content = await format.content(stamp, body, endpointId);
    for (const key of await keys()) {
      for (const signature of signatures.filter(({ length }) => length === format.keying.signatureBytes)) {
        // WebCrypto compares in constant time on every runtime.
        if (await crypto.subtle.verify(format.keying.algorithm, key, signature, content)) return { ok: true };
      }
    }
    return refuse("signature_mismatch", `${header} does not match. Check the secret, and sign the exact bytes sent.`);
  }
  return async (body, headers) => {
    const verdict = await verify(format, body, headers);
    return verdict.ok && format.named && headers.get("X-TM-Event-Id") ? verify(format.named, body, headers) : verdict;
  };
}

/** A new 256-bit signing secret: a `whsk_` private key for `standard-ed25519`, and `whsec_` for the rest. */
export function generateSecret(scheme: Scheme = "tm"): string {
  const prefix = scheme === "standard-ed25519" ? "whsk_" : "whsec_";
  return prefix + base64.encode(crypto.getRandomValues(new Uint8Array(32)));
}

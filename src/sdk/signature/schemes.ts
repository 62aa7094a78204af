import { type Bytes, base64, type Encoding, hex, prefixed } from "./bytes.ts";
import { ed25519, hmacOfBase64, hmacOfText, type Keying } from "./keys.ts";

/** As seconds this is the year 5138, and as milliseconds 1973: a larger time is in milliseconds. */
export const MILLISECONDS_FROM = 1e11;

/** What a signature covers besides the body. `time` is Unix seconds, as the header spells them. */
export interface Stamp {
  id: string;
  type?: string;
  time: string;
}

/** One wire format. Signing and verifying share it, so that the two cannot drift apart. */
export interface Format {
  /** The headers that a signed request carries, and the form they take, for error messages. */
  headers: readonly string[];
  form: string;
  /** Another name under which a header may arrive. */
  alias?(header: string): string;
  keying: Keying;
  encoding: Encoding;
  timed: boolean;
  content(stamp: Stamp, body: string | Uint8Array, endpointId: string): Bytes | Promise<Bytes>;
  /** Both take or give one value for each of `headers`, in order. */
  write(stamp: Stamp, signatures: string[]): string[];
  read(values: string[]): Stamp & { signatures: string[] };
  /** A second signature, for a request whose event is named in headers and not in its body. */
  named?: Format;
}

const after = (prefix: string, parts: string[]) =>
  parts.filter((part) => part.startsWith(prefix)).map((part) => part.slice(prefix.length));

const timestamped = (header: string): Format => ({
  headers: [header],
  form: "t=<unix seconds>,v1=<64 hex digits>",
  keying: hmacOfText,
  encoding: hex,
  timed: true,
  content: ({ time }, body) => prefixed(`${time}.`, body),
  write: ({ time }, signatures) => [`t=${time},v1=${signatures.join(",v1=")}`],
  read([value = ""]) {
    const parts = value.split(",").map((part) => part.trim());
    // Two times join into text that is no number, and so are refused.
    return { id: "", time: after("t=", parts).join(), signatures: after("v1=", parts) };
  },
});

const eventSignature = timestamped("X-TM-Event-Signature");

/** No header holds a line break, and what `X-TM-Signature` signs starts with a digit, so no two contents are alike. */
const namedEvent: Format = {
  ...eventSignature,
  headers: [...eventSignature.headers, "X-TM-Event-Id", "X-TM-Event-Type"],
  content: ({ time, id, type }, body) => prefixed(`event\n${time}\n${id}\n${type}\n`, body),
  write: (stamp, signatures) => [...eventSignature.write(stamp, signatures), stamp.id, stamp.type ?? ""],
  read: ([value = "", id = "", type]) => ({ ...eventSignature.read([value]), id, type }),
};

const bodyOnly = (header: string, prefix: string, encoding = hex): Format => ({
  headers: [header],
  form: prefix + (encoding === hex ? "<64 hex digits>" : "<base64>"),
  keying: hmacOfText,
  encoding,
  timed: false,
  content: (_stamp, body) => prefixed("", body),
  write: (_stamp, [newest]) => [prefix + newest],
  read: (values) => ({ id: "", time: "", signatures: after(prefix, values) }),
});

const standard = (version: string, keying: Keying, content: Format["content"]): Format => ({
  headers: ["webhook-signature", "webhook-timestamp", "webhook-id"],
  form: `${version},<base64>, with unix seconds in webhook-timestamp`,
  alias: (header) => header.replace("webhook-", "svix-"),
  keying,
  encoding: base64,
  timed: true,
  content,
  write: ({ id, time }, signatures) => [signatures.map((signature) => `${version},${signature}`).join(" "), time, id],
  read: ([value = "", time = "", id = ""]) => ({ id, time, signatures: after(`${version},`, value.split(" ")) }),
});

const slack: Format = {
  headers: ["X-Slack-Signature", "X-Slack-Request-Timestamp"],
  form: "v0=<64 hex digits>, with unix seconds in X-Slack-Request-Timestamp",
  keying: hmacOfText,
  encoding: hex,
  timed: true,
  content: ({ time }, body) => prefixed(`v0:${time}:`, body),
  write: ({ time }, [newest]) => [`v0=${newest}`, time],
  read: ([value = "", time = ""]) => ({ id: "", time, signatures: after("v0=", [value]) }),
};

export const FORMATS = {
  tm: { ...timestamped("X-TM-Signature"), named: namedEvent },
  stripe: timestamped("Stripe-Signature"),
  standard: standard("v1", hmacOfBase64, ({ id, time }, body) => prefixed(`${id}.${time}.`, body)),
  "standard-ed25519": standard("v2a", ed25519, async ({ id, time }, body, endpointId) => {
    return new Uint8Array(await crypto.subtle.digest("SHA-256", prefixed(`${endpointId}.${id}.${time}.`, body)));
  }),
  github: bodyOnly("X-Hub-Signature-256", "sha256="),
  hex: bodyOnly("X-Signature", ""),
  shopify: bodyOnly("X-Shopify-Hmac-Sha256", "", base64),
  slack,
} satisfies Record<string, Format>;

export type Scheme = keyof typeof FORMATS;

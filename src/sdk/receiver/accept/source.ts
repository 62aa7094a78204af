import type { SignatureOptions, Verdict } from "../../signature/index.ts";
import type { Awaitable } from "../events.ts";

type Json = Record<string, unknown>;

/** What a source's request says of itself. Whatever is missing or of the wrong type counts as absent. */
export interface Identity {
  id: unknown;
  type: unknown;
  /** For a scheme that signs no time: the time in the body, as RFC 3339 or Unix seconds. */
  sentAt?: unknown;
}

export interface SignedRequest {
  /** The bytes as they arrived. */
  body: Uint8Array;
  /** The same, read as UTF-8. */
  text: string;
  headers: Headers;
  url: string;
}

interface KnownScheme extends Omit<SignatureOptions, "now"> {
  toleranceSeconds?: number;
  verify?: undefined;
}

interface OwnScheme {
  /** Only `true` or `{ ok: true }` lets a request in. Throwing refuses it. */
  verify(request: SignedRequest): Awaitable<boolean | Verdict>;
}

/** Its functions are called only once the signature is verified. `json` is empty where the body is no JSON object. */
interface Reading {
  /** For a body that is not JSON: gives JSON text, or a value to be written as JSON. Nothing leaves it as it is. */
  decode?(request: SignedRequest): unknown;
  /** Answers a request that is no event, such as a test of the URL. It is not stored. */
  challenge?(json: Json, headers: Headers): Awaitable<Response | undefined>;
  /** Gives the events of a batch, or nothing for a body that is one event. */
  unpack?(json: Json, headers: Headers): unknown;
  /** `index` is the event's place in its batch, if it came in one. */
  identify(json: Json, headers: Headers, index?: number): Awaitable<Identity>;
  /** Answers in place of `{"received":true}`, once the event is stored. */
  acknowledge?(json: Json, headers: Headers): Awaitable<Response | undefined>;
  /** Headers that handlers need. */
  keepHeaders?: readonly string[];
  /** How long the sender may resend an event, by hand too. 30 by default. */
  keepIdsDays?: number;
  /** For a sender whose real events may name no type: without a `*` handler they are parked, and not ignored. */
  parkUntyped?: boolean;
}

/** One sender of webhooks: how it signs, how its body is read, and where it puts an event's id and type. */
export type Source = (KnownScheme | OwnScheme) & Reading;

/** A source on one of the schemes of `doorbell/signature`. */
export type KnownSource = KnownScheme & Reading;

import type { KnownSource, SignedRequest } from "./source.ts";

type Json = Record<string, unknown>;

const preset =
  (source: Omit<KnownSource, "secrets">) =>
  (secrets: KnownSource["secrets"]): KnownSource => ({ ...source, secrets });

/** A form whose `payload` field holds the JSON. The signed bytes tell, since Content-Type is not signed. */
const formPayload = ({ text }: SignedRequest) =>
  text.startsWith("payload=") ? new URLSearchParams(text).get("payload") : undefined;

const isText = (value: unknown) => typeof value === "string";

/** With `envelope: false` Doorbell sends an event's data alone, and names the event in headers, which `tm` verifies. */
function bareEvent(headers: Headers) {
  const id = headers.get("x-tm-event-id");
  return id ? { id, type: headers.get("x-tm-event-type") } : undefined;
}

/** Doorbell's batch, told from another sender's event that happens to hold a list of `events`. */
const isEnvelopes = (json: Json) =>
  Object.keys(json).length === 1 &&
  Array.isArray(json.events) &&
  json.events.length > 0 &&
  json.events.every((event) => isText(event?.event_id) && isText(event.type));

const signedId = (headers: Headers) => headers.get("webhook-id") || headers.get("svix-id");

/** Standard Webhooks signs the id, so a bare payload is known by that, whatever its data looks like. */
function isBare(json: Json, headers: Headers) {
  const id = headers.get("x-tm-event-id");
  return !!id && id === signedId(headers) && id !== json.event_id && !id.startsWith("bat_");
}

/** A payload's type is wherever its sender chose to put it: the first of `typeFields` that holds text. */
const standardWebhooks = (typeFields: string[]) =>
  preset({
    scheme: "standard",
    unpack: (json, headers) => !isBare(json, headers) && isEnvelopes(json) && json.events,
    identify(json, headers, index) {
      if (index !== undefined) return { id: json.event_id, type: json.type };
      const named = isBare(json, headers) ? headers.get("x-tm-event-type") : null;
      return { id: signedId(headers), type: named ?? typeFields.map((field) => json[field]).find(isText) };
    },
    parkUntyped: true,
    // Svix keeps a message, and lets it be replayed, for this long.
    keepIdsDays: 90,
  });

const slack = preset({
  scheme: "slack",
  decode(request) {
    // Events are JSON, interactions a form with a payload, and slash commands a plain form.
    if (request.text.trimStart().startsWith("{")) return undefined;
    return formPayload(request) ?? Object.fromEntries(new URLSearchParams(request.text));
  },
  challenge: ({ type, challenge }) => (type === "url_verification" ? Response.json({ challenge }) : undefined),
  identify: (json) => ({
    id: json.event_id ?? json.trigger_id,
    type: json.type === "event_callback" ? Object(json.event).type : (json.type ?? json.command),
  }),
  // Slack reads the answer to a command or an interaction as something to show. An empty one only acknowledges.
  acknowledge: (json) => (json.type === "event_callback" ? undefined : new Response(null)),
  keepIdsDays: 7,
});

/** The senders that are known already. Each takes one secret, or two during a rotation. */
export const sources = {
  billing: preset({
    scheme: "tm",
    unpack: (json, headers) => json.event_id === undefined && !bareEvent(headers) && json.events,
    identify: (json, headers) => bareEvent(headers) ?? { id: json.event_id, type: json.type },
    // A delivery can be retried by hand for billing's default RETENTION, from the end of its ladder.
    keepIdsDays: 32,
  }),
  sms: preset({
    scheme: "hex",
    identify: (json) => ({ id: json.id, type: json.type, sentAt: json.timestamp }),
    keepIdsDays: 7,
  }),
  standard: standardWebhooks(["type", "event_type", "eventType", "event"]),
  // Svix sends the payload alone. Beside an `event_type`, its `type` is that of the thing that it describes.
  svix: standardWebhooks(["event_type", "eventType", "type", "event"]),
  stripe: preset({ scheme: "stripe", identify: (json) => ({ id: json.id, type: json.type }), keepIdsDays: 30 }),
  github: preset({
    scheme: "github",
    decode: formPayload,
    identify: (_json, headers) => ({ id: headers.get("x-github-delivery"), type: headers.get("x-github-event") }),
    keepIdsDays: 7,
  }),
  shopify: preset({
    scheme: "shopify",
    identify(_json, headers) {
      const [type, event] = [headers.get("x-shopify-topic"), headers.get("x-shopify-event-id")];
      // Every topic that one action sets off may share its event id, so that id would drop all but the first.
      return { id: headers.get("x-shopify-webhook-id") ?? (event && `${event}:${type}`), type };
    },
    keepHeaders: ["x-shopify-shop-domain", "x-shopify-event-id", "x-shopify-triggered-at", "x-shopify-api-version"],
    keepIdsDays: 7,
  }),
  slack,
};

import type { Endpoint } from "../sdk/contract/endpoints.ts";
import { checkbox, Fault, type Field, type Fields, listField, numberField, readPairs } from "../ui/forms/fields.tsx";
import type { PagesCall } from "./section.tsx";

export const SCHEMES = {
  tm: "X-TM-Signature",
  standard: "Standard Webhooks",
  "standard-ed25519": "Standard Webhooks, Ed25519",
  svix: "Svix",
};

/** One line for each field, as `readFilter` reads it. */
export const filterLines = ({ filter }: Endpoint) =>
  Object.entries(filter ?? {}).map(
    ([path, values]) =>
      `${path} = ${[values]
        .flat()
        .map((value) => JSON.stringify(value))
        .join(", ")}`,
  );

/** A quoted text, or whatever comes before the next comma. */
const FILTER_VALUE = /\s*("(?:[^"\\]|\\.)*"|[^,"“”[\]]+?)\s*(?:,|$)/gy;

function readFilterValue(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    if (text.startsWith('"')) throw new Fault(`${text} is not a valid quoted text`);
    return text;
  }
}

function readFilter(text: string) {
  const filter = new Map<string, unknown>();
  if (text.length > 30_000) throw new Fault("Is too long");
  for (const line of text.match(/\S.*/g) ?? []) {
    const [path = "", ...rest] = line.split("=");
    const list = rest
      .join("=")
      .trim()
      .replace(/^\[(.*)\]$/, "$1");
    const found = [...list.matchAll(FILTER_VALUE)];
    if (!list || list.startsWith("=") || found.map(([whole]) => whole).join("") !== list) {
      throw new Fault('Each line must be a field, an equals sign and its values, such as data.country = "MV", "LK"');
    }
    if (filter.has(path.trim())) throw new Fault(`${path.trim()} is named twice. Put its values on one line`);
    const values = found.map(([, value = ""]) => readFilterValue(value));
    filter.set(path.trim(), values.length === 1 ? values[0] : values);
  }
  return Object.fromEntries(filter);
}

function batchField(endpoint?: Endpoint): Field {
  const field = numberField("Most events in a request", endpoint?.batch?.max_events, {
    optional: "clearable",
    hint: 'With a number, the body is {"events": […]}, of whatever is waiting. Leave it blank for one event at a time.',
  });
  return { ...field, read: (text, typed) => ({ max_events: field.read?.(text, typed) }) };
}

export const envelopeField = (like?: Endpoint): Field => ({
  label: "Body",
  value: like?.envelope === false ? "data" : "envelope",
  options: [
    ["envelope", "The event's id, type and data"],
    ["data", "Its data alone"],
  ],
  optional: true,
  read: (text) => text !== "data",
});

export const secretField = (label: string): Field => ({
  label,
  optional: true,
  hint: "One that the receiver has already. Leave it blank, and a new one is made.",
});

/** `fixed` are the fields that only a new endpoint has. */
export const endpointFields = (call: PagesCall, endpoint?: Endpoint, fixed?: Fields): Fields => ({
  url: { label: "URL", type: "url", value: endpoint?.url },
  description: { label: "Description", value: endpoint?.description, optional: "clearable" },
  event_types: listField("Event types", endpoint?.event_types, {
    optional: "clearable",
    hint: `Split by commas, such as ${call.owner ? "order.*, user.created" : "invoice.*, slip.approved"}. Leave it blank for all.`,
  }),
  ...fixed,
  filter: {
    label: "Only events in which",
    type: "textarea",
    value: endpoint && filterLines(endpoint).join("\n"),
    optional: "clearable",
    hint: 'One field on each line, such as data.country = "MV", "LK". Every line must match. Quotes tell the text "12" from the number 12.',
    read: readFilter,
  },
  envelope: envelopeField(endpoint),
  batch: batchField(endpoint),
  ordered: checkbox(
    "Deliver in order",
    endpoint?.ordered ?? false,
    `A failing event holds back ${call.owner ? "the" : "that customer's"} later ones, until it arrives or is skipped.`,
  ),
  concurrency: numberField("Most requests at once", endpoint?.concurrency, {
    optional: "clearable",
    hint: "Leave it blank, and we find how many the endpoint can take.",
  }),
  rate_limit: numberField("Most requests a second", endpoint?.rate_limit, { optional: "clearable" }),
  headers: {
    label: "Custom headers",
    type: "textarea",
    optional: true,
    hint: `One on each line, as Name: value. ${endpoint ? "They replace the old ones, which stay if this is blank." : "The values are never shown again."}`,
    read: (text) => Object.fromEntries(readPairs(text)),
  },
});

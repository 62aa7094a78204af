import { hex, prefixed, utf8 } from "../../signature/bytes.ts";
import { MILLISECONDS_FROM } from "../../signature/schemes.ts";
import { type Arrival, DAY_MS, KEEP_IDS_DAYS } from "../events.ts";
import { memberOf, splitJson } from "./json-text.ts";
import { Refusal } from "./refusal.ts";
import type { Identity, Source } from "./source.ts";

const MAX_BATCH_EVENTS = 1000;
/** Broken Unicode would not survive storage, and two different ids could then become one. */
const STORABLE_NAME = /^[^\p{Cc}\p{Cs}\uFFFD]{1,256}$/u;

/** A verified and decoded body, or one event of it. */
export interface Content {
  body: Uint8Array;
  json: unknown;
  index?: number;
}

function nameOf(value: unknown): string | null {
  if (Number.isSafeInteger(value)) return String(value);
  return typeof value === "string" && STORABLE_NAME.test(value) ? value : null;
}

/** NaN where the body names no time. */
function millisecondsOf(sentAt: Identity["sentAt"]): number {
  if (typeof sentAt !== "number" && typeof sentAt !== "string") return Number.NaN;
  const count = Number(sentAt) || Number.NaN;
  if (Number.isNaN(count)) return Date.parse(String(sentAt));
  return count < MILLISECONDS_FROM ? count * 1000 : count;
}

/** A list that is the body, or a member of it, keeps each item's own text. */
function textsOf(list: unknown[], { body, json }: Content): string[] {
  const key = list === json ? undefined : Object.entries(Object(json)).find(([, value]) => value === list)?.[0];
  if (list !== json && (key === undefined || Array.isArray(json))) return list.map((item) => JSON.stringify(item));
  const { children } = splitJson(new TextDecoder().decode(body));
  const texts = key === undefined ? children : splitJson(memberOf(children, key) ?? "").children;
  return texts.length === list.length ? texts : list.map((item) => JSON.stringify(item));
}

async function unpack(source: Source, whole: Content, headers: Headers): Promise<Content[]> {
  const list = await source.unpack?.(Object(whole.json), headers);
  if (!Array.isArray(list)) return [whole];
  if (list.length > MAX_BATCH_EVENTS) {
    throw new Refusal(413, "batch_too_large", `A batch may hold at most ${MAX_BATCH_EVENTS} events.`);
  }
  return textsOf(list, whole).map((text, index) => ({ body: utf8(text), json: list[index], index }));
}

/** For an event with no id. A type that is not in the body counts too, since one body may come under several. */
async function digestOf({ body, json }: Content, type: string | null): Promise<string> {
  const prefix = type === null || Object.values(Object(json)).includes(type) ? "" : `${type}\n`;
  return hex.encode(new Uint8Array(await crypto.subtle.digest("SHA-256", prefixed(prefix, body))));
}

function flawOf(source: Source, { json }: Content, id: string | null, type: string | null): Arrival["flaw"] {
  if (type === null && source.parkUntyped) return "no_type";
  if (json === undefined) return "not_json";
  return id === null ? "no_id" : undefined;
}

function keptHeaders({ keepHeaders }: Source, headers: Headers): Arrival["headers"] {
  const names = keepHeaders?.map((name) => name.toLowerCase());
  return names && Object.fromEntries([...headers].filter(([name]) => names.includes(name)));
}

/** Different events of a batch may be given one id, from its headers. All but one would then pass for duplicates. */
function tellApart(arrivals: Arrival[]): Arrival[] {
  const firsts = new Map(arrivals.toReversed().map(({ id, body }) => [id, body]));
  return arrivals.map((arrival, index) => {
    const { id, body } = arrival;
    const first = firsts.get(id);
    const isSame = first === body || (first?.length === body.length && first.every((byte, i) => byte === body[i]));
    return isSame ? arrival : { ...arrival, id: `${id}/${index}` };
  });
}

/** The events in a request, as the inbox takes them. */
export async function arrivalsOf(name: string, source: Source, whole: Content, headers: Headers, now: number) {
  const { keepIdsDays = KEEP_IDS_DAYS } = source;
  const shared = { source: name, headers: keptHeaders(source, headers), keepIdsDays };
  const events = await unpack(source, whole, headers);
  const arrivals = await Promise.all(
    events.map(async (event): Promise<Arrival> => {
      const identity = await source.identify(Object(event.json), headers, event.index);
      // Its id may have been forgotten by now, so a replay could no longer be told from a first arrival.
      if (now - millisecondsOf(identity.sentAt) > keepIdsDays * DAY_MS) {
        throw new Refusal(401, "timestamp_out_of_range", `The body's timestamp is over ${keepIdsDays} days old.`);
      }
      const [id, type] = [nameOf(identity.id), nameOf(identity.type)];
      const flaw = flawOf(source, event, id, type);
      return { ...shared, id: id ?? (await digestOf(event, type)), type, body: event.body, flaw };
    }),
  );
  return arrivals.length > 1 ? tellApart(arrivals) : arrivals;
}

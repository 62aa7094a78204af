import { runDurableObjectAlarm } from "cloudflare:test";

// The clock runs at normal speed and can jump forward. A jump fires the alarms and delayed queue messages
// that it passes, so code under test needs no knowledge of it.

const realNow = Date.now;
let offset = 0;
/** Where the last jump went, if it was to a time. */
let landedAt;
Date.now = () => realNow() + offset;

/** By Durable Object id: `{ at, stub }`. */
const alarms = new Map();
/** Queue messages that are still waiting out their delay: `{ at, body, delaySeconds, deliver }`. */
export const delayedMessages = [];

// Test files share an isolate, so a timer that a test leaves behind would otherwise fire, and log, in a later one.
const realSetTimeout = setTimeout;
let era = 0;
globalThis.setTimeout = (work, ms, ...args) => {
  const born = era;
  return realSetTimeout(() => born === era && work(...args), ms);
};

export function resetClock() {
  era++;
  offset = 0;
  landedAt = undefined;
  alarms.clear();
  delayedMessages.length = 0;
}

/** Puts a Durable Object's alarm on this clock. */
export function trackAlarm(ctx, namespace) {
  const { storage } = ctx;
  const id = ctx.id.toString();
  const { name } = ctx.id;
  const stub = () => namespace.getByName(name);
  const [setAlarm, getAlarm, deleteAlarm] = [storage.setAlarm, storage.getAlarm, storage.deleteAlarm].map((method) =>
    method.bind(storage),
  );
  storage.setAlarm = (at, options) => {
    alarms.set(id, { at: Number(at), stub });
    return setAlarm(Math.max(Number(at) - offset, 1), options);
  };
  storage.getAlarm = async () => (await getAlarm()) && (alarms.get(id)?.at ?? Date.now());
  storage.deleteAlarm = () => {
    alarms.delete(id);
    return deleteAlarm();
  };
}

/** The real queue, with its delays on this clock: a delayed message is sent only by `advance`. */
export const onClock = (queue) => ({
  async send(body, { delaySeconds = 0 } = {}) {
    if (delaySeconds === 0) return void (await queue.send(body));
    delayedMessages.push({ at: Date.now() + delaySeconds * 1000, body, delaySeconds, deliver: () => queue.send(body) });
  },
});

export async function advance(ms) {
  offset += ms;
  landedAt = undefined;
  for (const message of delayedMessages.filter(({ at }) => at <= Date.now())) {
    delayedMessages.splice(delayedMessages.indexOf(message), 1);
    await message.deliver();
  }
  for (const [id, { at, stub }] of [...alarms]) {
    if (at > Date.now()) continue;
    alarms.delete(id);
    await runDurableObjectAlarm(stub());
  }
}

/**
 * Jumps to an RFC 3339 time or a number of milliseconds. A second jump to the same time does not go back, since
 * whatever fell due in between would then not be due for a moment.
 */
export async function advanceTo(time) {
  const at = new Date(time).getTime();
  await advance(at === landedAt ? 0 : at - Date.now());
  landedAt = at;
}

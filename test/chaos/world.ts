import { vi } from "vitest";
import { ok } from "../harness/api.ts";
import { configure, restart } from "../harness/env.ts";
import { wireEstate } from "../harness/estate.ts";
import { BILLING_URL, ESTATE_URL, hang, refuse, serveAt, toWorker } from "../harness/network.ts";
import { likeProduction } from "../harness/production.ts";
import { randomStream } from "../harness/random.ts";
import { newSink } from "../harness/sink.ts";
import { unmovedStores } from "../harness/stores.ts";
import { simulateTime } from "../harness/timers.ts";

/** Long enough that no run can exhaust a delivery, which would be no loss but would look like one. */
const RETRY_LADDER = ["1m", ...Array(60).fill("5m")].join();
const MAX_TRIES = 40;

export const OUTAGES = {
  reset: refuse,
  hang,
  "a 530": () => new Response("error code: 1016", { status: 530 }),
  "a bare 404": () => new Response("Not found", { status: 404 }),
  "a 200 that is no entitlement": () => Response.json({ allowed: false }),
};

/** Fails the run, naming the promise. */
export function promise(number, holds, otherwise) {
  if (!holds) throw new Error(`Promise ${number} is broken: ${otherwise}`);
}

/** Whether `look` comes true with the clock left alone. The limit only catches a hang. */
export const comesTrue = (look, timeout = 10_000) =>
  vi.waitUntil(look, { timeout, interval: 10 }).then(
    () => true,
    () => false,
  );

/** Both Workers on a platform that misbehaves, three endpoints, and a record of all that the API acknowledged. */
export async function createWorld(seed) {
  await unmovedStores();
  await configure("billing", { RETRY_LADDER });
  const app = await wireEstate({ settings: { GATE_DEADLINE: "2s" } });
  const network = randomStream(`${seed} network`);
  const sinks = {
    healthy: await newSink(app),
    flaky: await newSink(app, ({ event }) => {
      if (world.endpointsFail && network.chance(0.4)) return network.pick([500, 503, 302, 404]);
      world.takenByFlaky.add(event.event_id);
      return 200;
    }),
    hung: await newSink(app, hang),
  };
  const platform = await likeProduction(seed);
  const time = simulateTime();
  let keys = 0;

  const world = {
    ...{ app, sinks, platform, time },
    endpointsFail: true,
    takenByFlaky: new Set(),
    /** What the estate gets in place of billing's answer, if anything. */
    outage: null,
    /** When billing last told the estate that a landlord may not write, as seen on the wire. */
    deniedAt: new Map(),
    acknowledged: { landlords: [], events: new Map(), receipts: [], payments: new Map(), creditNotes: [] },

    /** Waits for work, moving the clock on whenever D1 has stalled. */
    async patiently(work) {
      const timer = setInterval(() => platform.stalls.size > 0 && world.endStalls(), 15);
      return work.finally(() => clearInterval(timer));
    },
    endStalls() {
      platform.stalls.clear();
      time.jump(20_000);
    },

    /** Repeats a request until it gets a definite answer, as a careful client does. */
    async insist(send) {
      for (let tries = 0; tries < MAX_TRIES; tries++) {
        const answer = await send();
        if (answer.status < 500 && answer.body?.code !== "idempotency_conflict") return answer;
      }
      throw new Error(`No definite answer in ${MAX_TRIES} tries: ${send}`);
    },
    post(caller, path, body) {
      const headers = { "idempotency-key": `key-${++keys}` };
      return world.insist(() => caller.post(path, body, headers));
    },
    read: (caller, path) => ok(world.insist(() => caller.get(path))),

    /** Runs `work` with no new faults in these Workers, and no stall left over from earlier ones. */
    async calmly(workers, work) {
      const odds = { ...platform.odds };
      for (const worker of workers) platform.odds[worker] = 0;
      if (platform.stalls.size > 0) world.endStalls();
      try {
        return await work();
      } finally {
        Object.assign(platform.odds, odds);
      }
    },
    async during(outage, work) {
      world.outage = OUTAGES[outage];
      try {
        return await work();
      } finally {
        world.outage = null;
      }
    },
    async resetObjects() {
      platform.faults.push("every object is reset");
      await restart();
    },
  };

  serveAt(BILLING_URL, async (request) => {
    if (world.outage) return world.outage();
    const response = await toWorker(request);
    if (!response.ok || !request.url.endsWith("/entitlement")) return response;
    const { external_ref, allowed } = await response.clone().json();
    if (!allowed) world.deniedAt.set(external_ref, Date.now());
    return response;
  });
  serveAt(ESTATE_URL, async (request) => {
    if (!world.endpointsFail || !network.chance(0.3)) return toWorker(request);
    // Half of the lost webhooks do arrive, and it is the answer that is lost.
    if (network.chance(0.5)) await (await toWorker(request)).text();
    return refuse();
  });
  return world;
}

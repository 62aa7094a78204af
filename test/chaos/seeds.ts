import { expect } from "vitest";
import { likeProduction } from "../harness/production.ts";
import { randomStream } from "../harness/random.ts";
import { simulateTime } from "../harness/timers.ts";
import { fireCron } from "./steps.ts";

/** The seeds that `npm run chaos` asks for, or the first few. */
export function seedsToRun(few) {
  const [first, last = first] = (import.meta.env.VITE_CHAOS_SEEDS ?? `1-${few}`).split("-").map(Number);
  return Array.from({ length: last - first + 1 }, (_, i) => first + i);
}

const MAX_TRIES = 40;
const RECOVERY_ROUNDS = 12;

/** Billing alone on a platform that misbehaves, for the runs that add a provider's faults. */
export async function unsteadyBilling(seed) {
  const platform = await likeProduction(seed);
  const time = simulateTime();
  platform.odds.billing = randomStream(`${seed} odds`).pick([0.02, 0.05, 0.1]);
  let keys = 0;

  /** Waits for work, moving the clock on whenever something has stalled. */
  function patiently(work) {
    const timer = setInterval(() => {
      if (platform.stalls.size === 0) return;
      platform.stalls.clear();
      time.jump(21_000);
    }, 15);
    return work.finally(() => clearInterval(timer));
  }

  const billing = {
    patiently,
    cron: () => patiently(fireCron("billing")),
    jump: (minutes) => time.jump(minutes * 60_000),
    stall(work) {
      platform.stalls.add({});
      return work;
    },
    /** One of a provider's `faults`, three times as often as the platform has one, and otherwise `usual`. */
    maybe(random, faults, usual) {
      if (!random.chance(3 * platform.odds.billing)) return usual;
      const name = random.pick(Object.keys(faults));
      platform.faults.push(`the provider ${name}`);
      return faults[name];
    },
    /** Repeats a request under one idempotency key until it gets a definite answer. */
    async post(caller, path, body) {
      const headers = { "idempotency-key": `key-${++keys}` };
      for (let tries = 0; tries < MAX_TRIES; tries++) {
        const answer = await patiently(caller.post(path, body, headers));
        if (answer.status < 500 && answer.body?.code !== "idempotency_conflict") return answer;
      }
      throw new Error(`No definite answer from ${path} in ${MAX_TRIES} tries`);
    },
    /** Ends the faults, and leaves the rest to time and cron. */
    async recover(isDone) {
      platform.odds.billing = 0;
      for (let round = 1; round <= RECOVERY_ROUNDS; round++) {
        billing.jump(round * 30);
        await billing.cron();
        if (await isDone()) return;
      }
      throw new Error(`Seed ${seed} did not recover. Replay it with: npm run chaos -- --seed ${seed}`);
    },
    finish(steps) {
      expect([...platform.breaches], "Production's limits were passed").toEqual([]);
      return { steps, faults: platform.faults.length };
    },
  };
  return billing;
}

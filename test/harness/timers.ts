import { onTestFinished } from "vitest";
import { advance } from "./clock.ts";
import { currentInvocation } from "./invocation.ts";

const SHORTEST_DEADLINE_MS = 450;
const HURRY = 20;

/**
 * Takes over the Workers' timers. Their pauses pass 20 times as fast, and their deadlines pass only when the run
 * jumps the clock. So a run is quick, and a busy machine cannot make a healthy call time out.
 */
export function simulateTime() {
  const { setTimeout } = globalThis;
  const wait = scheduler.wait.bind(scheduler);
  let jumped = 0;
  const deadlines = [];

  globalThis.setTimeout = (callback, ms = 0, ...args) => {
    const invocation = currentInvocation();
    if (!invocation) return setTimeout(callback, ms, ...args);
    if (ms < SHORTEST_DEADLINE_MS) return setTimeout(callback, ms / HURRY, ...args);
    const due = jumped + ms;
    deadlines.push({ invocation: invocation.name, ms });
    // A timer has to fire in the invocation that set it, so it watches the clock from there.
    const timer = setInterval(() => {
      if (jumped < due) return;
      clearInterval(timer);
      callback(...args);
    }, 10);
    return timer;
  };
  scheduler.wait = (ms) => wait(currentInvocation() && ms > 10 ? ms / HURRY : ms);
  onTestFinished(() => {
    globalThis.setTimeout = setTimeout;
    delete scheduler.wait;
    jumped = Infinity;
  });

  return {
    /** Every deadline that has been set, and by which invocation. */
    deadlines,
    /** The alarms that a jump fires run on beside whatever comes next, and a reset may cut them short. */
    jump(ms) {
      jumped += ms;
      advance(ms).catch(() => {});
    },
  };
}

/** For work that is meant to wait: meanwhile, the Workers' timers of up to `longestMs` pass 20 times as fast. */
export async function hurried(work, longestMs = Infinity) {
  const { setTimeout } = globalThis;
  globalThis.setTimeout = (callback, ms = 0, ...args) =>
    setTimeout(callback, currentInvocation() && ms <= longestMs ? ms / HURRY : ms, ...args);
  try {
    return await work();
  } finally {
    globalThis.setTimeout = setTimeout;
  }
}

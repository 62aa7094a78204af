import { vi } from "vitest";
import { until } from "./logs.ts";

const running = new Set();

/** An execution context whose `waitUntil` work can be waited for. */
export const tracked = (ctx) => ({
  waitUntil(work) {
    running.add(work);
    ctx.waitUntil(work.finally(() => running.delete(work)));
  },
});

/** Waits until every request has finished what it carried on with after its answer. */
export const settled = () => until(() => running.size === 0);

/** Gives the last test's leftovers a moment to end before their stores vanish. Some hang on purpose. */
export async function abandonDeferred() {
  await vi.waitUntil(() => running.size === 0, { timeout: 200, interval: 2 }).catch(() => {});
  running.clear();
}

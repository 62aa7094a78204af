import { setTimeout as sleep } from "node:timers/promises";

export const DAY_MS = 86_400_000;

/** Looks again and again until `look` gives something, and gives undefined if time runs out first. */
export async function poll<Found>(
  look: () => Promise<Found | undefined | false> | Found | undefined | false,
  withinMs: number,
  everyMs = 100,
): Promise<Found | undefined> {
  const deadline = Date.now() + withinMs;
  for (;;) {
    const found = await look();
    if (found) return found;
    if (Date.now() >= deadline) return undefined;
    await sleep(everyMs);
  }
}

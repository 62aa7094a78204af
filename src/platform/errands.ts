import { summarizeError } from "./log.ts";
import type { Platform } from "./platform.ts";
import { MINUTE } from "./time.ts";

// An errand is cron's work in a Durable Object that stores nothing. Each call to it is an invocation of its own, with
// 1,000 D1 calls and 256 KB of logs that no other work has a share in.

/** Far longer than a page or a pass takes. */
const BUSY_MS = 5 * MINUTE;

/** Work that may be too much for one invocation, and so gets one for each page. */
export interface PagedWork<Deps, Place> {
  start: Place;
  /** Gives where the next page starts, or nothing once no work is left. */
  page(deps: Deps, place: Place): Promise<Place | undefined>;
  maxPages: number;
  /** The next run starts within a minute, and carries on. */
  maxMs: number;
}

/** For a pass that keeps itself within one invocation. */
export const inOnePass = <Deps>(pass: (deps: Deps) => Promise<unknown>): PagedWork<Deps, null> => ({
  start: null,
  page: (deps) => pass(deps).then(() => undefined),
  maxPages: 1,
  maxMs: Infinity,
});

/** An error travels as its summary, because the runtime would log a failed query with its bound values. */
export interface PageOutcome<Place> {
  next?: Place;
  error?: string;
}

/** The object's end. */
export class Errand {
  /** Pages that overlap would share six connections. It is a time, since one that is cut short never clears it. */
  #busyUntil = 0;

  async run<Place>(
    { now }: Pick<Platform, "now">,
    page: () => Promise<Place | undefined>,
  ): Promise<PageOutcome<Place>> {
    if (now() < this.#busyUntil) return {};
    this.#busyUntil = now() + BUSY_MS;
    try {
      return { next: await page() };
    } catch (error) {
      return { error: summarizeError(error) };
    } finally {
      this.#busyUntil = 0;
    }
  }
}

/** Cron's end. It stops where the object is busy, since an earlier run is then at the same work. */
export async function sendOnErrand<Place>(
  { now }: Pick<Platform, "now">,
  { start, maxPages, maxMs }: Omit<PagedWork<never, Place>, "page">,
  callObject: (place: Place) => Promise<PageOutcome<Place>>,
) {
  const stopAt = now() + maxMs;
  let place: Place | undefined = start;
  for (let pages = 0; place !== undefined && pages < maxPages && now() < stopAt; pages++) {
    const { next, error }: PageOutcome<Place> = await callObject(place);
    if (error) throw new Error(error);
    place = next;
  }
}

import { rootCause } from "../../root-cause.ts";
import type { Logger } from "../events.ts";
import { attemptPage, HANDLER_DEADLINE_MS, logAttempt } from "./attempt.ts";
import { type Handlers, handlerFor } from "./handlers.ts";
import type { InboxStore, Upcoming } from "./store.ts";

/** An attempt that has not ended by now died with its process. */
export const LEASE_MS = 2 * HANDLER_DEADLINE_MS;
/** A Worker may wait on 6 connections. A handler that hangs holds one lane, and the rest carry on. */
const LANES = 5;
const PAGE_EVENTS = 100;
/** Five such pages, parsed, leave most of an isolate's 128 MB free. A larger event makes a page by itself. */
const PAGE_BYTES = 1024 * 1024;
/** After a part page of this many, the next gathers for a moment: a page costs about the same whatever it holds. */
const BUSY_PAGE_EVENTS = 5;
const GATHER_MS = 25;
/** With a few queries a page and a few calls an event, a pass stays within an invocation's 1,000 and 10,000. */
const PAGES_PER_PASS = 200;
const EVENTS_PER_PASS = 2000;

export interface ProcessorOptions {
  store: InboxStore;
  handlers: Handlers;
  now(): number;
  log: Logger;
  wakeAt(at: number): void;
}

/**
 * The first of `due`, and those that can go with it. Only first attempts share a page, so an event that throws,
 * hangs or kills the process costs its neighbours one attempt, and never gets them parked.
 */
function firstPage(handlers: Handlers, due: Set<Upcoming>): Upcoming[] {
  const [first] = due;
  if (!first) return [];
  const handler = handlerFor(handlers, first);
  if (typeof handler === "function" || first.attempts > 0) return [first];
  const page: Upcoming[] = [];
  let bytes = 0;
  for (const event of due) {
    if (event.attempts > 0 || handlerFor(handlers, event) !== handler) continue;
    bytes += event.bytes;
    if (bytes > PAGE_BYTES && page.length > 0) break;
    page.push(event);
  }
  return page;
}

/** The processing part. What it gives runs whatever is due, and may be called at any time. */
export function createProcessor({ store, handlers, now, log, wakeAt }: ProcessorOptions): () => Promise<void> {
  const lanes = new Set<Promise<void>>();
  /** Falls the moment that a lane ends, as `lanes.size` does not, so no new event counts on a lane that has gone. */
  let openLanes = 0;
  /** Since the last call from outside, which on Workers begins a new invocation. */
  let taken = { pages: 0, events: 0 };
  /** Read from the store, and not yet taken by a lane. The lease decides who really has an event. */
  let due = new Set<Upcoming>();
  /** Events that a handler has not finished. With a page's worth, another page would only spend its time waiting. */
  let inHand = 0;
  /** One read serves every lane that wants it. */
  let reading: Promise<void> | undefined;
  /** An event may have been added since the last read began. */
  let mayHaveMore = false;
  let gatherUntil = 0;

  async function readDue() {
    const wait = Math.min(gatherUntil - now(), GATHER_MS);
    if (wait > 0) await new Promise((resolve) => setTimeout(resolve, wait));
    mayHaveMore = false;
    const upcoming = await store.upcoming(PAGE_EVENTS);
    due = new Set(upcoming.filter(({ nextAt }) => nextAt <= now()));
    if (due.size === 0 && upcoming[0]) wakeAt(upcoming[0].nextAt);
  }

  async function nextPage(): Promise<Upcoming[]> {
    if (due.size === 0) {
      reading ??= readDue().finally(() => {
        reading = undefined;
      });
      await reading;
    }
    const page = firstPage(handlers, due);
    for (const event of page) due.delete(event);
    if (page.length >= BUSY_PAGE_EVENTS && page.length < PAGE_EVENTS) gatherUntil = now() + GATHER_MS;
    return page;
  }

  function putDown() {
    inHand--;
    if (inHand === PAGE_EVENTS - 1) openLane();
  }

  async function run(keys: Upcoming[]) {
    taken = { pages: taken.pages + 1, events: taken.events + keys.length };
    const leaseEnd = now() + LEASE_MS;
    wakeAt(leaseEnd);
    const page = await store.lease(keys, now(), leaseEnd);
    if (page.length === 0) return;
    inHand += page.length;
    if (due.size > 0) openLane();
    const attempts = attemptPage(handlers, page, now).map((attempt) => attempt.finally(putDown));
    const attempted = await Promise.all(attempts);
    await store.save(attempted.map((event) => ({ ...event, leaseEnd })));
    for (const event of attempted) {
      if (event.nextAt !== null) wakeAt(event.nextAt);
      logAttempt(log, event);
    }
  }

  async function runLane() {
    openLanes++;
    try {
      while (inHand < PAGE_EVENTS) {
        if (taken.pages >= PAGES_PER_PASS || taken.events >= EVENTS_PER_PASS) return wakeAt(now());
        const page = await nextPage();
        if (page.length > 0) await run(page);
        else if (!mayHaveMore) return;
      }
    } catch (error) {
      log.error("inbox.store_failed", { error: rootCause(error) });
      wakeAt(now() + LEASE_MS);
    } finally {
      openLanes--;
    }
  }

  function openLane() {
    if (openLanes >= LANES) return;
    const lane = runLane().then(() => void lanes.delete(lane));
    lanes.add(lane);
  }

  return async () => {
    mayHaveMore = true;
    taken = { pages: 0, events: 0 };
    openLane();
    await Promise.all(lanes);
  };
}

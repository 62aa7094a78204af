import { halts, succeeded } from "../delivery/ladder.ts";
import { logCost } from "./budget.ts";
import type { Result } from "./results.ts";

/** Results wait this long, or until there are this many, to share a commit. A crash meanwhile sends them again. */
const RECORD_AFTER_MS = 100;
const RECORD_AT = 250;
/** While D1 is down, nothing more is sent once this many results wait for it. */
const MAX_UNRECORDED = 2000;

/** Its endpoint, or the rest of its order, can go on only once it is on record. */
const holdsOthersUp = ({ outcome, delivery }: Result) => halts(outcome) || delivery.order_key !== null;

/** A failure may bring notices with it. */
export const costToLog = ({ delivery, outcome }: Result) =>
  logCost(delivery.external_ref) * (succeeded(outcome) ? 1 : 3);

/** The results that wait for a turn to record them. */
export class Unrecorded {
  readonly #now: () => number;
  #results: Result[] = [];
  /** When they want that turn. */
  dueAt = Infinity;

  constructor(now: () => number) {
    this.#now = now;
  }

  get count() {
    return this.#results.length;
  }

  get isFull() {
    return this.count >= MAX_UNRECORDED;
  }

  add(results: Result[]) {
    if (results.length === 0) return;
    this.#results.push(...results);
    const isUrgent = this.count >= RECORD_AT || results.some(holdsOthersUp);
    this.dueAt = Math.min(this.dueAt, isUrgent ? 0 : this.#now() + RECORD_AFTER_MS);
  }

  /** The oldest, as many as this share of an invocation can log. They stay until they are removed. */
  peek(share: number): Result[] {
    const affordable: Result[] = [];
    let left = share;
    for (const result of this.#results) {
      if (left <= 0) break;
      left -= costToLog(result);
      affordable.push(result);
    }
    return affordable;
  }

  remove(recorded: Set<Result>) {
    if (recorded.size === 0) return;
    const rest = this.#results.filter((result) => !recorded.has(result));
    this.#results = [];
    this.dueAt = Infinity;
    this.add(rest);
  }
}

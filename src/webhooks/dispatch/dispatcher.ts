import type { Db } from "../../platform/db/d1.ts";
import { MINUTE, SECOND, withDeadline } from "../../platform/time.ts";
import type { Completeness, StoreDeps, Wake } from "../deps.ts";
import { type MoveStage, moveOn } from "../move.ts";
import { Budget, type BudgetDeps, COST } from "./budget.ts";
import { Intake, isLarge, type Publication, type PublishOutcome } from "./intake.ts";
import { Lines, type LinesDeps } from "./lines.ts";
import { Pool, type PoolDeps } from "./pool.ts";
import { Relay, type RelayDeps } from "./relay.ts";
import { Schedule, type ScheduleDeps } from "./schedule.ts";
import { RUN_MS } from "./sender.ts";
import { screenResults, takeTurn } from "./turn.ts";
import { costToLog, Unrecorded } from "./unrecorded.ts";

/** A call to a sender costs as much as several requests, so under load free connections gather for this long. */
const GATHER_MS = 15;
const MAX_BACKOFF_MS = 5 * SECOND;
/** How long a caller waits for the move or the relay. */
const PATIENCE_MS = 5 * SECOND;
const ORDER_WAIT_MS = SECOND;

export interface DispatcherDeps
  extends StoreDeps,
    LinesDeps,
    RelayDeps,
    ScheduleDeps,
    BudgetDeps,
    Pick<PoolDeps, "sender"> {
  /** For the first webhook database: where an earlier release's rows are moved from. */
  books?: Db;
}

const within = <T>(ms: number, work: Promise<T>, otherwise: T) => withDeadline(ms, work).catch(() => otherwise);

/**
 * The only one who sends for its database, so it needs no leases. It works in turns, each of which is one D1 batch,
 * and between them keeps its senders busy. D1 is the only truth: all that is held here can be lost, at the cost of
 * sending some deliveries twice.
 */
export class Dispatcher {
  readonly #deps: DispatcherDeps;
  readonly #intake = new Intake();
  readonly #lines: Lines;
  readonly #schedule: Schedule;
  readonly #budget: Budget;
  readonly #pool: Pool;
  readonly #relay: Relay;
  readonly #unrecorded: Unrecorded;
  #state: "asleep" | "working" = "asleep";
  /** `unknown` at first, since a reset may have cut work short. After a turn that failed, its write is `in doubt`. */
  #knowledge: "unknown" | "in doubt" | "sure" = "unknown";
  #stage: MoveStage;
  readonly #reached = { history: Promise.withResolvers<boolean>(), done: Promise.withResolvers<boolean>() };
  /** The relay that billing has asked for, while it runs. */
  #announced?: Promise<boolean>;
  /** Under load, free connections gather until this time. */
  #gatherUntil = 0;
  #sendTimer: number | null = null;
  #nudge = () => {};

  constructor(deps: DispatcherDeps) {
    this.#deps = deps;
    this.#stage = deps.books ? "settings" : "done";
    this.#lines = new Lines(deps);
    this.#schedule = new Schedule(deps);
    this.#budget = new Budget(deps);
    this.#unrecorded = new Unrecorded(deps.now);
    this.#relay = new Relay(
      deps,
      async (events) => this.#accept({ events, quota: null }),
      () => this.#budget.spendWhenAble(2 * COST.d1Call),
    );
    this.#pool = new Pool(
      deps,
      (flight, report) => {
        this.#unrecorded.add(flight.line.land(flight, report));
        this.#lines.review(flight.line);
      },
      () => this.#carryOn(),
    );
  }

  async publish(publication: Publication): Promise<PublishOutcome> {
    this.#budget.renew("call");
    if (this.#stage === "settings" && !(await this.#hasReached("history"))) return "moving";
    // What billing committed before this publish comes before it in the feed.
    if (this.#announced) await within(ORDER_WAIT_MS, this.#announced, false);
    return this.#accept(publication);
  }

  async sync(): Promise<Completeness> {
    this.#budget.renew("call");
    if (this.#stage !== "done" && !(await this.#hasReached("done"))) return "moving";
    return (await within(PATIENCE_MS, this.#relay.run(), false)) ? "complete" : "behind";
  }

  async wake(wake: Wake) {
    this.#budget.renew("call");
    if (wake.reason === "rung") this.#schedule.woke(wake.queuedFor);
    if (wake.reason === "outbox") this.#announce();
    if (wake.reason === "sweep") this.#sweep();
    const isSending = wake.reason === "endpoint" && this.#lines.change(wake.endpoint);
    this.#carryOn();
    // After this, no request starts that was signed before the change.
    if (isSending) await scheduler.wait(RUN_MS);
  }

  alarm() {
    this.#budget.renew("alarm");
    if (this.#state === "asleep" && this.#knowledge === "sure") return;
    if (this.#state === "asleep") this.#sweep();
    this.#carryOn();
  }

  #hasReached(stage: "history" | "done") {
    this.#carryOn();
    return within(PATIENCE_MS, this.#reached[stage].promise, false);
  }

  #announce() {
    const relayed = this.#relay.run().finally(() => {
      if (this.#announced === relayed) this.#announced = undefined;
    });
    this.#announced = relayed;
  }

  #sweep() {
    if (this.#knowledge === "sure") this.#knowledge = "unknown";
    this.#lines.changeAll();
    this.#intake.forgetStorage();
    this.#schedule.doubt(MINUTE);
    void this.#relay.run();
  }

  #accept(publication: Publication) {
    const outcome = this.#intake.add(publication);
    if (this.#intake.count === 1) this.#wakeUp();
    return outcome;
  }

  #carryOn() {
    this.#send();
    this.#wakeUp();
  }

  #wakeUp() {
    if (this.#state === "working") this.#nudge();
    else this.#deps.defer(this.#work());
  }

  /** Hands out runs until the lines, the pool or the budget has no more. */
  #send() {
    if (this.#pool.isBusy && this.#deps.now() < this.#gatherUntil) return this.#sendAt(this.#gatherUntil);
    while (this.#pool.room > 0 && this.#budget.left > 0 && !this.#unrecorded.isFull) {
      const { flights, nextSlot } = this.#lines.take(this.#pool.room, this.#pool.isCrowded);
      if (flights.length === 0) {
        this.#gatherUntil = this.#deps.now() + GATHER_MS;
        return this.#sendAt(nextSlot);
      }
      this.#budget.spend(COST.run);
      this.#pool.send(flights);
    }
  }

  #sendAt(time: number) {
    clearTimeout(this.#sendTimer);
    this.#sendTimer = time < Infinity ? setTimeout(() => this.#carryOn(), time - this.#deps.now()) : null;
  }

  /** When the next turn is wanted. Infinity means that only an answer or a call can bring one. */
  #nextTurnAt() {
    if (this.#stage !== "done" || this.#knowledge !== "sure" || this.#lines.wantsRead) return 0;
    return Math.min(this.#unrecorded.dueAt, this.#intake.dueAt);
  }

  async #work() {
    this.#state = "working";
    for (let failures = 0; ; this.#send()) {
      for (const endpoint of this.#schedule.takeDue()) this.#lines.fallBehind(endpoint);
      const turnAt = this.#nextTurnAt();
      if (turnAt === Infinity && !this.#schedule.needsWake && this.#lines.isIdle) break;
      this.#budget.stayAwake();
      if (this.#schedule.needsWake) {
        await this.#budget.spendWhenAble(COST.d1Call);
        await this.#schedule.queueWake();
      } else if (turnAt > this.#deps.now()) {
        await this.#sleepUntil(turnAt);
      } else {
        const hasMoved = this.#stage === "done" || (await this.#attempt(() => this.#move(), failures));
        const mayTurn = this.#stage === "done" || (this.#stage === "history" && this.#intake.count > 0);
        const hasTurned = !mayTurn || (await this.#attempt(() => this.#turn(), failures));
        failures = hasMoved && hasTurned ? 0 : failures + 1;
        if (failures > 0) await scheduler.wait(Math.min(10 * 2 ** failures, MAX_BACKOFF_MS));
      }
    }
    this.#state = "asleep";
  }

  async #sleepUntil(time: number) {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#nudge = resolve;
    const timer = time < Infinity ? setTimeout(() => resolve(), time - this.#deps.now()) : null;
    await promise;
    clearTimeout(timer);
  }

  /** Gives whether the step worked. */
  async #attempt(step: () => Promise<void>, failures: number): Promise<boolean> {
    try {
      await step();
      return true;
    } catch (error) {
      this.#budget.spend(2 * COST.logLine);
      this.#deps.log.warn("dispatcher.retrying", { database: this.#deps.database, failures: failures + 1, error });
      return false;
    }
  }

  async #move() {
    await this.#budget.spendWhenAble(5 * COST.d1Call);
    this.#stage = await moveOn({ ...this.#deps, books: this.#deps.books as Db });
    if (this.#stage !== "settings") this.#reached.history.resolve(true);
    if (this.#stage === "done") this.#reached.done.resolve(true);
  }

  async #turn() {
    const deps = this.#deps;
    const takesEvents = this.#intake.dueAt <= deps.now();
    if (takesEvents) await this.#intake.linger();
    await this.#budget.spendWhenAble(3 * COST.d1Call);
    const knowledge = this.#knowledge;
    const takesResults = knowledge === "in doubt" || this.#unrecorded.dueAt <= deps.now();
    const answered = takesResults ? this.#unrecorded.peek(this.#budget.left) : [];
    const reads = this.#stage !== "done" ? "nothing" : knowledge === "sure" ? "pages" : "everything";
    // Set before the turn, so that a sweep which comes during it is not forgotten.
    if (reads === "nothing") this.#knowledge = "unknown";
    else if (knowledge !== "in doubt" || answered.length === this.#unrecorded.count) this.#knowledge = "sure";
    let members = takesEvents ? this.#intake.take() : [];
    const startedAt = deps.now();
    try {
      members = await this.#intake.screen(deps.db, members, startedAt);
      const landed = await screenResults(deps, answered, knowledge === "in doubt");
      for (const result of landed) result.line.recorded(result);
      this.#unrecorded.remove(landed);
      const results = answered.filter((result) => !landed.has(result));

      const { due, log } = await takeTurn(deps, this.#lines, { members, results, reads });
      for (const member of members) member.resolve("committed");
      this.#unrecorded.remove(new Set(results));
      for (const { seq, due_at } of due) this.#schedule.add(seq, due_at);
      this.#send();
      log();
      // Spent only now: a call that came during the turn began the invocation in which these lines count.
      this.#budget.spend(results.reduce((cost, result) => cost + costToLog(result), 0));
    } catch (error) {
      this.#knowledge = "in doubt";
      this.#intake.putBack(members, error);
      this.#lines.changeAll();
      throw error;
    }
    if (isLarge(members) && this.#lines.isLagging) this.#intake.rest(startedAt, deps.now());
  }
}

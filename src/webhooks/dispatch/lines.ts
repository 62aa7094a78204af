import type { AppsDeps } from "../../identity/call.ts";
import type { MintedEvent } from "../../platform/events.ts";
import type { StoreDeps } from "../deps.ts";
import { openDestination } from "../endpoints/destination.ts";
import type { Made } from "../events/record.ts";
import { type Due, type EndpointView, firstDue, type PageRequest, type PageRow } from "./due.ts";
import { type Flight, LINE_CHARACTERS, Line } from "./line.ts";
import { RUN_MS } from "./sender.ts";

/** All the bodies in memory. A character may take two bytes, and an object has 128 MB. */
const MAX_CHARACTERS = 32 * 1024 * 1024;
/** About what a line takes in memory, with its keys. */
const LINE_OVERHEAD_CHARACTERS = 2000;
/** Up to this many lines are kept while empty, so that their next delivery needs no read. */
const KEPT_LINES = 1000;
/** About the most requests that one thread signs and records, and the part of it that no line is denied. */
const MAX_PER_SECOND = 5000;
const ASSURED_PER_SECOND = 100;
const MAX_LINES_READ = 250;
const MAX_ROWS_READ = 2000;
/** A page has one of a few sizes, because each size is a statement. */
const PAGE_SIZES = [2, 16, 128, 512] as const;

export type LinesDeps = Omit<StoreDeps, "db"> & Pick<AppsDeps, "vault">;

/** Every endpoint's line, served in turn, within one bound on memory. */
export class Lines {
  readonly #deps: LinesDeps;
  readonly #lines = new Map<number, Line>();
  /** Endpoints that need a read, and lines that may have something to send. Each is served from its front. */
  readonly #unread = new Set<number>();
  readonly #sendable = new Set<Line>();
  /** Lines that were empty when last seen, the longest ago first. */
  readonly #emptied = new Set<Line>();

  constructor(deps: LinesDeps) {
    this.#deps = deps;
  }

  get isIdle() {
    return this.#unread.size === 0 && this.#lines.values().every((line) => line.isEmpty);
  }

  /** Whether deliveries to an endpoint that answers are piling up in D1. */
  get isLagging() {
    return this.#lines.values().some(({ state, window }) => state !== "current" && window.latencyMs !== undefined);
  }

  /** D1 has more for this endpoint. */
  fallBehind(endpoint: number) {
    const line = this.#lines.get(endpoint);
    if (line?.state === "current") line.state = "behind";
    this.#unread.add(endpoint);
  }

  /** The endpoint or its schedule has changed. It gives whether any of its deliveries are with a sender. */
  change(endpoint: number): boolean {
    const line = this.#lines.get(endpoint);
    line?.drop();
    this.#unread.add(endpoint);
    return line !== undefined && line.characters > 0;
  }

  /** Forgets all that was read, so that nothing stays unseen because a wake was lost. */
  changeAll() {
    for (const line of this.#lines.values()) {
      if (line.state === "current" && this.#isSpent(line)) this.#forget(line);
      else this.change(line.seq);
    }
  }

  #isSpent = (line: Line) => line.isEmpty && line.nextSlot <= this.#deps.now();

  /** Puts a line back in turn, after anything has happened to it. */
  review(line: Line) {
    if (line.hasWaiting) this.#sendable.add(line);
    if (line.state === "changed") this.#unread.add(line.seq);
    this.#emptied.delete(line);
    if (line.isEmpty) this.#emptied.add(line);
    if (this.#emptied.size <= KEPT_LINES) return;
    const [oldest] = this.#emptied;
    if (oldest) this.#forget(oldest);
  }

  /** A line that has found work again stays. */
  #forget(line: Line) {
    this.#emptied.delete(line);
    if (line.state !== "reading" && this.#isSpent(line) && this.#lines.get(line.seq) === line)
      this.#lines.delete(line.seq);
  }

  /**
   * One run's series, one from each line in turn, and the time at which a rate limit allows another. There are more
   * series than connections where they are all quick, so that many quiet endpoints share a call.
   */
  take(connections: number, isCrowded: boolean): { flights: Flight[]; nextSlot: number } {
    const now = this.#deps.now();
    const flights: Flight[] = [];
    let nextSlot = Infinity;
    let workMs = 0;
    if (this.#sendable.size === 0) return { flights, nextSlot };
    let capacity = this.#lines.values().reduce((total, line) => total + line.capacity(now), 0);
    for (const line of this.#sendable) {
      if (flights.length >= connections && workMs + line.expectedMs > (connections * RUN_MS) / 3) break;
      if (line.hasWaiting && (line.target?.expiresAt ?? Infinity) <= now) this.change(line.seq);
      // Past what a dispatcher can handle, more connections only queue, and each call to a sender carries less.
      const own = line.capacity(now);
      const hasEnough = own >= ASSURED_PER_SECOND && capacity >= MAX_PER_SECOND;
      const flight = hasEnough ? undefined : line.take(now, isCrowded);
      capacity += line.capacity(now) - own;
      const isPaced = line.hasWaiting && line.nextSlot > now;
      if (isPaced) nextSlot = Math.min(nextSlot, line.nextSlot);
      // A line whose window is full leaves, and comes back with its next answer.
      if (flight || !(isPaced || (isCrowded && line.hasWaiting))) this.#sendable.delete(line);
      if (!flight) continue;
      flights.push(flight);
      workMs += flight.parcels.length * line.expectedMs;
      if (line.hasWaiting) this.#sendable.add(line);
    }
    return { flights, nextSlot };
  }

  #freeCharacters() {
    const lines = this.#lines.values();
    return lines.reduce((free, { characters }) => free - characters - LINE_OVERHEAD_CHARACTERS, MAX_CHARACTERS);
  }

  /** The endpoints that a turn should read now. The second half of memory is kept for those that have run dry. */
  *#hungry(free: number) {
    if (free <= 0) return;
    const isCrowded = free < MAX_CHARACTERS / 2;
    for (const seq of this.#unread) {
      const line = this.#lines.get(seq);
      if (!line || (isCrowded ? line.characters === 0 : line.wantsMore)) yield seq;
    }
  }

  get wantsRead() {
    return this.#unread.size > 0 && !this.#hungry(this.#freeCharacters()).next().done;
  }

  /** Chooses what a turn reads, and how many bytes of bodies each line and all of them may get. */
  startReading() {
    const pages: PageRequest[] = [];
    const free = this.#unread.size > 0 ? this.#freeCharacters() : 0;
    const isCrowded = free < MAX_CHARACTERS / 2;
    const waiting = this.#unread.size;
    let total = 0;
    for (const seq of this.#hungry(free)) {
      const line = this.#lines.get(seq) ?? new Line(seq);
      const least = line.window.latencyMs === undefined ? 1 : line.appetite;
      // A line that gets all of its backlog is current, and needs no more reads.
      const wanted = isCrowded ? least : Math.max(line.appetite, MAX_ROWS_READ / 2 / waiting);
      const rows = PAGE_SIZES.find((size) => size >= wanted) ?? PAGE_SIZES[3];
      this.#lines.set(seq, line);
      this.#unread.delete(seq);
      line.state = "reading";
      pages.push({ line, rows, epoch: line.epoch });
      total += rows;
      if (pages.length === MAX_LINES_READ || total >= MAX_ROWS_READ) break;
    }
    return { pages, lineBytes: LINE_CHARACTERS / (isCrowded ? 16 : 2), totalBytes: LINE_CHARACTERS };
  }

  /** Takes in a line's page, unless the endpoint changed while it was being read. */
  async finishReading({ line, rows, epoch }: PageRequest, endpoint: EndpointView | undefined, page: PageRow[]) {
    const target = endpoint && page.length > 0 ? await this.#destination(line, endpoint) : line.target;
    if (line.epoch !== epoch) return;
    const hasChanged = line.hasWaiting && line.target?.version !== endpoint?.version;
    if (hasChanged) return void this.change(line.seq);
    if (endpoint) line.see(endpoint);
    line.target = target;
    line.state = "current";
    const due = page.filter((row): row is PageRow & Due => row.body !== null);
    if (target) line.add(due);
    const isCut = target && (page.length >= rows || due.length < page.length);
    if (isCut || typeof endpoint?.catch_up_before === "number") this.fallBehind(line.seq);
    this.review(line);
  }

  async #destination({ target }: Line, endpoint: EndpointView) {
    if (target?.version === endpoint.version && target.expiresAt > this.#deps.now()) return target;
    return openDestination(this.#deps, endpoint).catch((error) => {
      this.#deps.log.warn("endpoint.unreadable", { endpoint_id: endpoint.id, error });
      return undefined;
    });
  }

  /** Gives new deliveries straight to their lines, where a read would give just the same. */
  handOver(made: Made[], events: MintedEvent[], dueAt: number) {
    const hasMemory = made.length > 0 && this.#freeCharacters() > MAX_CHARACTERS / 2;
    for (const [endpoint, deliveries] of Map.groupBy(made, ([, , endpoint]) => endpoint)) {
      const [, , , version] = deliveries[0] as Made;
      const line = this.#lines.get(endpoint);
      if (line?.state === "reading") continue;
      const isCurrent = line?.state === "current" && line.target?.version === version;
      if (
        !isCurrent ||
        line.endpoint?.ordered ||
        !hasMemory ||
        !line.hasRoom ||
        (line.endpoint?.paused_until ?? 0) > dueAt
      ) {
        this.fallBehind(endpoint);
        continue;
      }
      line.add(deliveries.map(([seq, index]) => firstDue(seq, events[index] as MintedEvent, dueAt)));
      this.review(line);
    }
  }
}

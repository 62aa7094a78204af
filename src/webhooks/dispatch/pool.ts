import type { Platform } from "../../platform/platform.ts";
import { SECOND, withDeadline } from "../../platform/time.ts";
import type { WebhookSettings } from "../deps.ts";
import { unanswered } from "./connection.ts";
import type { Flight } from "./line.ts";
import { CONNECTIONS, type Report, type Run, type Series } from "./sender.ts";

const SENDERS = 256;
/** Of the dispatcher's own six connections, one is for its turns and one for the relay. */
const MAX_CALLS = 4;
/** Past the timeout of its requests, a sender that is silent for this long is taken as lost. */
const GRACE_MS = 15 * SECOND;
/** A sender that was lost is left alone for this long. */
const REST_MS = 400;

export interface PoolDeps extends Pick<Platform, "log" | "now" | "defer"> {
  settings: Pick<WebhookSettings, "DELIVERY_TIMEOUT">;
  sender(index: number): { send(run: Run): Promise<ReadableStream<Uint8Array> | null> };
}

async function sign({ target: { url, headers, sign }, parcels }: Flight): Promise<Series> {
  const requests = [];
  for (const parcel of parcels) requests.push(await sign(parcel));
  return { url, headers, requests };
}

/** The dispatcher's side of its senders: which have connections free, and the calls to them. */
export class Pool {
  readonly #deps: PoolDeps;
  readonly #onReport: (flight: Flight, report: Omit<Report, "series">) => void;
  readonly #onRoom: () => void;
  /** Free connections, by sender. The first that fits is used, so a quiet deployment keeps one awake. */
  readonly #free: number[] = Array(SENDERS).fill(CONNECTIONS);
  #inUse = 0;
  #calls = 0;

  constructor(deps: PoolDeps, onReport: (flight: Flight, report: Omit<Report, "series">) => void, onRoom: () => void) {
    this.#deps = deps;
    this.#onReport = onReport;
    this.#onRoom = onRoom;
  }

  /** How many connections one run could have now. */
  get room() {
    if (this.#calls >= MAX_CALLS) return 0;
    return this.#free.includes(CONNECTIONS) ? CONNECTIONS : Math.max(...this.#free);
  }

  get isBusy() {
    return this.#inUse >= 2 * CONNECTIONS;
  }

  /** The second half of the pool is kept for endpoints that answer, or have not been tried. */
  get isCrowded() {
    return this.#inUse >= (SENDERS * CONNECTIONS) / 2;
  }

  send(flights: Flight[]) {
    // The setting may have been tightened since an endpoint was made.
    for (const flight of flights.filter(({ target }) => !target.allowed)) {
      this.#onReport(flight, { outcomes: [unanswered(this.#deps.now(), "url_not_allowed")], started: 1, ended: true });
    }
    const allowed = flights.filter(({ target }) => target.allowed);
    if (allowed.length > 0) this.#deps.defer(this.#run(allowed));
  }

  #occupy(sender: number, connections: number) {
    this.#free[sender] = (this.#free[sender] ?? 0) - connections;
    this.#inUse += connections;
  }

  async #run(flights: Flight[]) {
    const connections = Math.min(flights.length, this.room);
    const sender = this.#free.findIndex((free) => free >= connections);
    this.#occupy(sender, connections);
    const open = new Map(flights.entries());
    let isFull = false;
    try {
      const following = this.#call(sender, flights, connections).then(async (stream) => {
        isFull = !stream;
        if (stream) await readReports(stream, (reports) => this.#takeIn(reports, open, sender, connections));
      });
      await withDeadline(this.#deps.settings.DELIVERY_TIMEOUT + GRACE_MS, following);
    } catch (error) {
      this.#deps.log.warn("sender.lost", { sender, error });
    }
    if (open.size === 0) return;
    // Whatever was not reported is sent again, by another sender, and uses no rung.
    const lost = [...open.values()];
    open.clear();
    const idle = this.#free[sender] ?? 0;
    this.#occupy(sender, idle);
    if (!isFull) await scheduler.wait(REST_MS / 4);
    for (const flight of lost) this.#onReport(flight, { outcomes: [], started: 0, ended: true });
    this.#onRoom();
    // A full one has requests that we no longer follow, which may hang. Tried sooner, a few such would take every run.
    await scheduler.wait(isFull ? this.#deps.settings.DELIVERY_TIMEOUT : REST_MS);
    this.#occupy(sender, -idle - Math.min(connections, lost.length));
    this.#onRoom();
  }

  async #call(sender: number, flights: Flight[], connections: number) {
    this.#calls++;
    try {
      const series = await Promise.all(flights.map(sign));
      const run = { series, connections, timeoutMs: this.#deps.settings.DELIVERY_TIMEOUT };
      return await withDeadline(GRACE_MS, this.#deps.sender(sender).send(run));
    } finally {
      this.#calls--;
      this.#onRoom();
    }
  }

  #takeIn(reports: Report[], open: Map<number, Flight>, sender: number, connections: number) {
    for (const report of reports) {
      const flight = open.get(report.series);
      if (!flight) continue;
      if (report.ended) open.delete(report.series);
      if (report.ended && open.size < connections) this.#occupy(sender, -1);
      this.#onReport(flight, report);
    }
    this.#onRoom();
  }
}

async function readReports(stream: ReadableStream<Uint8Array>, take: (reports: Report[]) => void) {
  const [reader, decoder] = [stream.getReader(), new TextDecoder()];
  let partial = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (partial + decoder.decode(read.value, { stream: true })).split("\n");
    partial = lines.pop() ?? "";
    for (const line of lines) take(JSON.parse(line));
  }
}

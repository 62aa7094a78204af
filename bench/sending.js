// The sender alone: latency, sizes, batches, lanes and a backlog.
import { execFileSync } from "node:child_process";
import { scratchFolder, startDoorbell } from "./doorbell.js";
import { burst, deliver, percentile, steady } from "./load.js";
import { report } from "./report.js";

/** V8 ends the process when an isolate outgrows this, so finishing shows that none did. A Worker has 128 MB. */
const HEAP_CAP_MB = 48;

const fewAtOnce = (count, work) => burst(count, work, 8);

async function latencyAndSizes() {
  using state = scratchFolder();
  await using doorbell = await startDoorbell(state.path);
  await deliver(doorbell, { events: 3000 });
  const latency = async (name, perSecond, seconds) => {
    const { p50, p99 } = await deliver(doorbell, { events: Math.round(perSecond * seconds), pace: steady(perSecond) });
    report(name, { "events/s": perSecond, p50, p99 });
  };
  const rate = async (name, options) => {
    report(name, { "deliveries/s": (await deliver(doorbell, options)).perSecond });
  };
  await latency("publish to arrival, ms, quiet", 50, 20);
  // The middle of three, because one slow round would make the next test easy.
  const peaks = [];
  while (peaks.length < 3) peaks.push((await deliver(doorbell, { events: 6000 })).perSecond);
  const peak = percentile(peaks, 0.5);
  report("events of 1 KB", { "deliveries/s": peak });
  await latency("publish to arrival, ms, 70% of peak for a minute", 0.7 * peak, 60);
  await rate("events of 100 B", { events: 10_000, bytes: 30 });
  await rate("events of 250 KB", { events: 400, bytes: 250_000 });
  await rate("events of 1 KB, 100 to a batch", { events: 20_000, batch: 100, pace: fewAtOnce });
  await rate("an endpoint that takes 100 ms, 50 lanes", {
    events: 10_000,
    batch: 100,
    pace: fewAtOnce,
    answerMs: 100,
    fields: { concurrency: 50 },
  });
}

async function backlog() {
  using state = scratchFolder();
  const env = { MINIFLARE_WORKERD_V8_FLAGS: `--max-old-space-size=${HEAP_CAP_MB}` };
  await using doorbell = await startDoorbell(state.path, { env });
  const residentMb = () => {
    const sizes = execFileSync("ps", ["-o", "rss=", "--ppid", doorbell.pid], { encoding: "utf8" });
    return Math.max(...sizes.trim().split(/\s+/)) / 1024;
  };
  const samples = [];
  let timer;
  const watch = () => {
    samples.push(residentMb());
    timer = setTimeout(watch, 1000);
  };
  const { perSecond } = await deliver(doorbell, { events: 100_000, batch: 500, pace: fewAtOnce, backlog: watch });
  clearTimeout(timer);
  report(`a backlog of 100,000, with heaps capped at ${HEAP_CAP_MB} MB`, {
    "deliveries/s": perSecond,
    "process MB before": samples[0],
    "at most": Math.max(...samples),
  });
}

export default async function sending() {
  await latencyAndSizes();
  await backlog();
}

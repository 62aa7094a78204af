// Doorbell and the baseline, loaded in turn with the same work. Each figure is the median of its rounds.
import { startBaseline } from "./baseline/start.js";
import { scratchFolder, startDoorbell } from "./doorbell.js";
import { deliver, percentile, receive, steady } from "./load.js";
import { report } from "./report.js";

const rate = (options) => async (target) => (await deliver(target, options)).perSecond;

// The hung endpoint goes last and once: it leaves the baseline's workers stuck.
const FIGURES = {
  "deliveries a second, 1 endpoint": { run: rate({ events: 6000 }) },
  "deliveries a second, 10 endpoints": { run: rate({ events: 1000, endpoints: 10 }) },
  "signed receipts accepted a second": { run: (target) => receive(target, 6000) },
  "p99 ms of a healthy endpoint beside a hung one": {
    run: async (target) => (await deliver(target, { events: 150, pace: steady(50), hung: true })).p99,
    lowerIsBetter: true,
    rounds: 1,
  },
};

export default async function compare() {
  using state = scratchFolder();
  using baseline = await startBaseline();
  await using doorbell = await startDoorbell(state.path);
  const targets = [baseline, doorbell];
  for (const target of targets) {
    await deliver(target, { events: 1000 });
    await receive(target, 1000);
  }
  for (const [name, { run, rounds = 5, lowerIsBetter }] of Object.entries(FIGURES)) {
    const samples = [[], []];
    for (let round = 0; round < rounds; round++) {
      for (const [i, target] of targets.entries()) samples[i].push(await run(target));
    }
    const [theirs, ours] = samples.map((values) => percentile(values, 0.5));
    report(name, { baseline: theirs, doorbell: ours, ratio: lowerIsBetter ? theirs / ours : ours / theirs });
  }
}

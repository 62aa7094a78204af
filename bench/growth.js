// Every route, page and command at two sizes, with the rows that it reads. It prints the worst, and any route left out.
import { cpSync, rmSync } from "node:fs";
import { serveStandIn } from "../test/cards/serve.ts";
import { scratchFolder, startDoorbell } from "./doorbell.js";
import { counted, untimedRoutes } from "./growth/coverage.js";
import { keepAccounts, sendEstateForms, writeEstate } from "./growth/estate.js";
import { sendBillingForms, sendCustomerForms } from "./growth/forms.js";
import { clientsOf, grow, plant } from "./growth/grow.js";
import { readBilling, readCustomer, readEstate } from "./growth/reads.js";
import { changeWebhooks } from "./growth/webhooks.js";
import { endCustomer, moveClocks, runCommands, writeBilling, writeCustomer, writeSetUp } from "./growth/writes.js";
import { percentile } from "./load.js";
import { report } from "./report.js";

const SIZES = [2, 20];
const WORST = 12;

const ofCustomer = (ref) =>
  [writeCustomer, readCustomer, sendCustomerForms, endCustomer].map((tour) => (time, site) => tour(time, site, ref));
const TOURS = {
  commands: [runCommands],
  veteran: ofCustomer("veteran"),
  busy: ofCustomer("busy"),
  debtor: ofCustomer("debtor"),
  billing: [writeBilling, writeSetUp, readBilling, sendBillingForms],
  estate: [writeEstate, readEstate, sendEstateForms, keepAccounts],
  webhooks: [changeWebhooks],
  clocks: [moveClocks],
};

async function rowsRead({ billing_url, estate_url }) {
  const answers = await Promise.all([billing_url, estate_url].map((url) => fetch(`${url}/none`, { method: "HEAD" })));
  return answers.reduce((sum, { headers }) => sum + Number(headers.get("x-rows-read")), 0);
}

/** Goes through the tours on a grown copy of the state, and gives each step's time and rows by its name. */
async function measure(seed, planted, size, tours) {
  using folder = scratchFolder();
  cpSync(seed, folder.path, { recursive: true });
  rmSync(`${folder.path}/log`);
  grow(folder.path, size);
  const { stripe, settings, close } = await serveStandIn();
  await using _standIn = { [Symbol.asyncDispose]: close };
  const cron = Promise.withResolvers();
  await using doorbell = await startDoorbell(folder.path, {
    env: { ...settings, CRON_INTERVAL: "24h", HEALTH_MAX_AGE: "24h" },
    prelude: "bench/preludes/rows.js",
    onLog: ({ name }) => name === "cron.finished" && cron.resolve(),
  });
  const site = { ...doorbell, ...clientsOf(doorbell), ...planted, folder: folder.path, size, stripe };
  await cron.promise;
  // So that no step pays for summing the copies.
  await site.admin.reports.cash();

  const steps = new Map();
  const timerOf = (label) =>
    async function time(name, run) {
      const [rowsBefore, started] = [await rowsRead(doorbell), performance.now()];
      const result = await counted(run);
      const ms = performance.now() - started;
      steps.set(`${label}: ${name}`, { ms, rows: (await rowsRead(doorbell)) - rowsBefore });
      return result;
    };
  for (const [label, parts] of tours) for (const tour of parts) await tour(timerOf(label), site);
  return { steps, untimed: await untimedRoutes(site) };
}

export default async function growth(pick) {
  using seed = scratchFolder();
  let planted;
  {
    await using doorbell = await startDoorbell(seed.path);
    planted = await plant(doorbell);
  }
  const { steps: small } = await measure(seed.path, planted, SIZES[0], pick(TOURS));
  const { steps: large, untimed } = await measure(seed.path, planted, SIZES[1], pick(TOURS));
  const steps = [...large].filter(([name]) => small.has(name)).map(([name, step]) => ({ name, ...step }));
  const times = steps.map(({ ms }) => ms);
  report("at ten times", { steps: steps.length, "p50 ms": percentile(times, 0.5), "p99 ms": percentile(times, 0.99) });
  const byTime = ({ ms }) => ms;
  // The hundred keeps a step that reads next to nothing from leading.
  const byGrowth = ({ name, rows }) => rows / (small.get(name).rows + 100);
  const rankings = [
    ["the commands", /^commands/, byTime, Infinity],
    ["the slowest requests", /^(?!commands)/, byTime, WORST],
    ["the slowest forms of a long history", /^(veteran|busy|debtor): POST \/(console|portal)/, byTime, 3],
    ["the steepest growth in rows read", /./, byGrowth, WORST],
  ];
  for (const [title, names, rank, most] of rankings) {
    console.log(`  ${title}`);
    const ranked = steps.filter(({ name }) => names.test(name)).sort((a, b) => rank(b) - rank(a));
    for (const { name, ms, rows } of ranked.slice(0, most)) {
      const before = small.get(name);
      report(`  ${name}`, { ms: before.ms, "ms at ten times": ms, rows: before.rows, "rows at ten times": rows });
    }
  }
  if (pick(TOURS).length === Object.keys(TOURS).length) console.log(["  not timed", ...untimed].join("\n    "));
}

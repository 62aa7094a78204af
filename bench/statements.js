// Statements of 10,000 and 100,000 lines against 50,000 customers who each owe an invoice.
import { setTimeout as sleep } from "node:timers/promises";
import { paymentReference } from "../src/billing/bank/reference.ts";
import { createClient } from "../src/sdk/client/index.ts";
import { inDatabasesWith, multiply } from "./copies.js";
import { scratchFolder, startDoorbell } from "./doorbell.js";
import { burst } from "./load.js";
import { report } from "./report.js";

const [ENROLLED, COPIES] = [2000, 25];
const PATIENCE = { timeoutMs: 600_000 };
const clientOf = ({ billing_url: url }, key) => createClient({ url, key, ...PATIENCE });
const wordOf = (n) =>
  [...n.toString(16).padStart(3, "0")]
    .map((it) => "bacodufegihajokulameniposurativo".substr(2 * parseInt(it, 16), 2))
    .join("");

async function fill(stateDir) {
  await using doorbell = await startDoorbell(stateDir);
  const [admin, app] = [doorbell.admin_key, doorbell.app_key].map((key) => clientOf(doorbell, key));
  for (const { id } of (await app.endpoints.list()).data) await app.endpoints.delete(id);
  await admin.plans.create({
    code: "now",
    name: "Now",
    amount: 54_000,
    currency: "MVR",
    interval: "month",
    trial_days: 0,
  });
  await burst(
    ENROLLED,
    (i) => app.customers.create({ external_ref: `ref-${i}`, name: `${wordOf(i)} Lettings`, plan: "now" }),
    16,
  );
  return (await app.app()).id;
}

const readCustomers = (stateDir) =>
  inDatabasesWith(stateDir, "billing", "customers", (db) =>
    db.prepare("select seq, name from customers where plan = 'now' order by random()").all(),
  );

export default async function statements(pick) {
  using state = scratchFolder();
  const app_id = await fill(state.path);
  multiply(state.path, "billing", COPIES);
  const customers = readCustomers(state.path);
  await using doorbell = await startDoorbell(state.path);
  // A start fires cron at once, on the thread that is timed.
  await sleep(5000);
  const { statements, transfers } = clientOf(doorbell, doorbell.admin_key);
  const day = new Date().toLocaleDateString("sv", { timeZone: "Indian/Maldives" });
  let serial = 0;
  function fileOf(lines, quotes) {
    const rows = Array.from({ length: lines }, () => {
      const { seq, name } = customers[serial++ % customers.length];
      return `${day},BLAZ${1e9 + serial},${name},Rent ${quotes ? paymentReference(seq) : "for January"},540.00`;
    });
    return new Blob([["Date,Transaction ID,Payer,Description,Amount", ...rows].join("\n")]);
  }
  async function send(file, dry_run) {
    const done = await statements.import({ file, app_id, dry_run });
    while (done.pending > 0) Object.assign(done, await statements.continue(done.id));
    return { imported: done.imported, matched: done.matched };
  }
  const quoting = fileOf(10_000, true);
  const work = {
    "10,000 lines with references, dry run": () => send(quoting, true),
    "10,000 lines with references": () => send(quoting),
    "10,000 lines again": () => send(quoting),
    "10,000 lines with names only": () => send(fileOf(10_000, false)),
    "a page of 100 with suggestions": async () => ({
      suggested: (await transfers.list({ app_id, status: "unmatched", limit: 100 })).data.filter(
        (it) => it.suggestions[0],
      ).length,
    }),
    "100,000 lines with references": () => send(fileOf(100_000, true)),
  };
  for (const [name, run] of pick(work)) {
    const started = performance.now();
    const counts = await run();
    report(name, { seconds: (performance.now() - started) / 1000, ...counts });
  }
}

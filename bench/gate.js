// What the gate costs a write, and how soon it hears of a payment.
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { scratchFolder, startDoorbell } from "./doorbell.js";
import { burst, call, percentile, registerLandlord } from "./load.js";
import { report } from "./report.js";

const OWNERS = 1000;
const PAYMENTS = 200;
const DAY_MS = 86_400_000;

async function register({ estate_url }, count) {
  const owners = [];
  const one = async (i) => owners.push(await registerLandlord(estate_url, i));
  await burst(count, one, 4);
  return owners;
}

/** From sending the payment to the log line which says that the owner's cached answer allows writes again. */
async function paymentToCache(doorbell, owners, refreshes) {
  const { billing_url, app_key, admin_key } = doorbell;
  const times = [];
  for (const { owner_id } of owners.slice(0, PAYMENTS)) {
    const customer = `${billing_url}/v1/customers/${owner_id}`;
    const suspended = once(refreshes, `${owner_id} false`);
    await call(`${customer}/clock`, app_key, { now: new Date(Date.now() + 35 * DAY_MS).toISOString() });
    await suspended;
    const { id } = await call(customer, app_key);
    await sleep(300); // The rest of the suspension's events land meanwhile.
    const [allowed, started] = [once(refreshes, `${owner_id} true`), performance.now()];
    await call(`${billing_url}/v1/payments`, admin_key, { customer_id: id, amount: 60_000, reference: randomUUID() });
    await allowed;
    times.push(performance.now() - started);
  }
  report("payment recorded to cache refreshed, ms", { p50: percentile(times, 0.5), p99: percentile(times, 0.99) });
}

async function writesPerSecond(stateDir, owners, BILLING_MODE) {
  await using doorbell = await startDoorbell(stateDir, { env: { BILLING_MODE } });
  const write = (i) => call(`${doorbell.estate_url}/api/properties`, owners[i % OWNERS].token, { name: `Flat ${i}` });
  await burst(2 * OWNERS, write);
  return await burst(6 * OWNERS, write);
}

export default async function gate(pick) {
  const wanted = Object.fromEntries(pick({ payment: true, writes: true }));
  using state = scratchFolder();
  const refreshes = new EventEmitter();
  const onLog = ({ name, owner_id, allowed }) => name === "gate.refreshed" && refreshes.emit(`${owner_id} ${allowed}`);
  let owners;
  {
    await using doorbell = await startDoorbell(state.path, { onLog });
    owners = await register(doorbell, wanted.writes ? OWNERS : PAYMENTS);
    await sleep(3000);
    if (wanted.payment) await paymentToCache(doorbell, owners, refreshes);
  }
  if (!wanted.writes) return;
  const rates = { off: [], enforce: [] };
  for (let round = 0; round < 3; round++) {
    for (const mode of Object.keys(rates)) rates[mode].push(await writesPerSecond(state.path, owners, mode));
  }
  const [off, gated] = Object.values(rates).map((values) => percentile(values, 0.5));
  report("writes a second over 1,000 owners", { "billing off": off, gated, ratio: gated / off });
}

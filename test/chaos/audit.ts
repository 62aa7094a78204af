import { isDeepStrictEqual as same } from "node:util";
import { all } from "../billing/shop.ts";
import { admin, ok } from "../harness/api.ts";
import { ops } from "../harness/estate.ts";
import { fireCron, RANKS } from "./steps.ts";
import { comesTrue, promise } from "./world.ts";

// Promises 1 and 6 are checked when a run ends, against what the API acknowledged and what the endpoints received.

const RECOVERY_ROUNDS = 15;
const sum = (rows, key) => rows.reduce((total, row) => total + row[key], 0);
const isUnique = (values) => new Set(values).size === values.length;

/** The first thing that was accepted and has not yet got where it was going. */
async function outstanding({ sinks, takenByFlaky, acknowledged }, feed) {
  const arrived = new Set(sinks.healthy.arrivals.map(({ event }) => event.event_id));
  const unsent = feed.find(({ event_id }) => !arrived.has(event_id) || !takenByFlaky.has(event_id));
  if (unsent) return `${unsent.type} ${unsent.event_id} never reached an endpoint`;
  const inbox = new Map((await all(ops, "/ops/inbox")).map(({ event_id, status }) => [event_id, status]));
  const isFinished = (id) => ["done", "ignored"].includes(inbox.get(id));
  const unfinished = [...feed.map(({ event_id }) => event_id), ...inbox.keys()].find((id) => !isFinished(id));
  if (unfinished) return `${unfinished} is ${inbox.get(unfinished) ?? "missing"} in the inbox`;
  for (const [id, receipts] of Map.groupBy(acknowledged.receipts, ({ message_id }) => message_id)) {
    const highest = RANKS.findLast((rank) => receipts.some(({ status }) => status === rank));
    const { status } = (await ops.get(`/ops/messages/${id}`)).body;
    if (status !== highest) return `${id} is ${status}, though a receipt said ${highest}`;
  }
}

/** Ends the faults, and lets time and cron do their work. Nobody retries anything by hand. */
async function recover(world) {
  Object.assign(world.platform.odds, { billing: 0, estate: 0 });
  world.endpointsFail = false;
  for (let round = 1; ; round++) {
    world.time.jump(round * 6 * 60_000);
    await world.patiently(Promise.all([fireCron("billing"), fireCron("estate")]));
    // These endpoints did not ask for the sender's own notices.
    const feed = (await all(world.app, "/v1/events")).filter(({ type }) => !type.startsWith("doorbell."));
    let left;
    const isDone = async () => {
      left = await outstanding(world, feed);
      return !left;
    };
    if (await comesTrue(isDone, 100 * round)) return feed;
    promise(1, round < RECOVERY_ROUNDS, left);
  }
}

export async function nothingAcceptedIsLost(world) {
  const feed = await recover(world);
  const { events, payments, landlords } = world.acknowledged;
  const ofType = (wanted) => feed.filter(({ type }) => type === wanted);
  const published = new Map(ofType("order.shipped").map(({ event_id, data }) => [event_id, data]));
  promise(1, same(published, events), `${events.size} events were acknowledged, and the feed has ${published.size}`);
  const announced = ofType("customer.payment_received").map(({ data }) => data.payment_id);
  promise(1, same(announced.sort(), [...payments.keys()].sort()), "the payments and their events do not pair up");

  for (const landlord of landlords) {
    const told = (await all(landlord, "/api/notifications")).map(({ event_id }) => event_id);
    const due = ofType("invoice.payment_succeeded").filter(
      ({ customer }) => customer.external_ref === landlord.owner_id,
    );
    const eachOnce = isUnique(told) && due.every(({ event_id }) => told.includes(event_id));
    promise(1, eachOnce, "a landlord was not told of each payment exactly once");
  }
}

export async function moneyAddsUp({ acknowledged }) {
  const payments = [...acknowledged.payments.values()];
  promise(6, isUnique(payments.map(({ reference }) => reference)), "one transfer was accepted twice");
  promise(6, isUnique(payments.flatMap(({ slip }) => slip ?? [])), "one slip was approved twice");
  const invoices = await all(admin, "/v1/invoices");
  promise(
    6,
    invoices.every(({ number }, i) => number === i + 1),
    "the invoice numbers have a gap",
  );

  for (const { id, number, kind, status, total, paid, credited, written_off, balance } of invoices) {
    const granted = sum(
      acknowledged.creditNotes.filter(({ invoice_id }) => invoice_id === id),
      "amount",
    );
    // The rules themselves may cut a fine, with a credit note of their own.
    const isAsGranted = kind === "fine" ? credited >= granted : credited === granted;
    promise(6, isAsGranted, `invoice ${number} shows ${credited} credited, and ${granted} was granted`);
    const isWhole = status === "void" ? paid + balance === 0 : paid + credited + written_off + balance === total;
    promise(6, isWhole && Math.min(paid, balance) >= 0, `the parts of invoice ${number} do not make its total`);
  }
  for (const { id, credit, balance } of (await ok(admin.get("/v1/customers"))).data) {
    const own = invoices.filter(({ customer_id }) => customer_id === id);
    const received = sum(
      payments.filter(({ customer_id, reversed }) => customer_id === id && !reversed),
      "amount",
    );
    const applied = sum(own, "paid");
    promise(6, received === applied + credit, `${received} was received, ${applied} applied and ${credit} is left`);
    promise(6, balance === sum(own, "balance") && credit >= 0, "a customer's balance is not that of their invoices");
  }
}

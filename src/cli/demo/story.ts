import { formatReference } from "../../sdk/contract/books/payments.ts";
import type { Explanation, InboxEvent, Message } from "../../sdk/contract/estate.ts";
import { formatMoney } from "../../sdk/contract/money.ts";
import { createSigner, generateSecret } from "../../sdk/signature/index.ts";
import { reach } from "../api.ts";
import { Failure } from "../failure.ts";
import { DAY_MS, poll } from "../wait.ts";
import { receiverUrl } from "../wiring.ts";
import { type Landlord, register } from "./landlord.ts";
import type { Stage } from "./stage.ts";

/** Only a step that has gone wrong waits this long. */
const PATIENCE_MS = 30_000;
const PAID = "invoice.payment_succeeded";

/** Runs one step, which says what it saw. */
export type Step = (title: string, act: (say: (fact: string) => void) => Promise<void>) => Promise<void>;

/** Gives back what it was given, so that what the demo prints is what it checked. */
function must<Value>(what: string, actual: Value, expected: Value): Value {
  if (actual === expected) return actual;
  throw new Failure(`Expected ${what} to be ${expected}, and it was ${actual}.`);
}

async function until<Found>(what: string, look: () => Promise<Found | undefined | false> | Found | undefined) {
  const found = await poll(look, PATIENCE_MS, 10);
  if (found) return found;
  throw new Failure(`Waited ${PATIENCE_MS / 1000} s for ${what}.`);
}

export async function tellStory({ pair, admin, app, ops, texts, swallowed, blackHoleUrl }: Stage, step: Step) {
  const { estate_url, sources } = pair.local;
  const receiver = receiverUrl(estate_url);
  const began = Date.now();
  let landlord: Landlord;
  let payments = 0;

  const moveToDay = (day: number) =>
    app.customers.setClock(landlord.ownerId, { now: new Date(began + day * DAY_MS).toISOString() });
  const write = async (expected: number, who = landlord) => must("a write", await who.write(), expected);
  const paymentsHeardOf = async () => (await landlord.notifications()).filter(({ type }) => type === PAID).length;
  const explain = () => ops.get<Explanation>(`/ops/owners/${landlord.ownerId}/explain`);
  const estateLearns = (status: string) =>
    until(`the estate to read "${status}"`, async () => {
      const { cached } = await explain();
      return cached?.fresh && cached.entitlement.status === status;
    });
  async function payAll() {
    const { id, balance } = await app.customers.get(landlord.ownerId);
    const { amount, currency } = await admin.payments.create({
      customer_id: id,
      amount: balance,
      reference: `DEMO-${++payments}`,
    });
    return formatMoney(amount, currency);
  }

  await step("A landlord registers at the estate", async (say) => {
    landlord = await register(estate_url, {
      name: "Sample Lettings",
      email: "lettings@example.com",
      phone: "+12025550100",
    });
    const { status } = await app.entitlement(landlord.ownerId);
    say(`Billing has the customer ${landlord.ownerId}: ${must("the status", status, "trialing")}.`);
    say(`A write gets ${await write(201)}.`);
  });

  await step("The trial ends, and a reminder goes out by SMS", async (say) => {
    await moveToDay(19);
    const invoice = await until("an invoice", async () => (await app.customers.invoices(landlord.ownerId)).data[0]);
    say(
      `Day 19 on the test clock. Invoice ${invoice.printed_number}, for ${formatMoney(invoice.total, invoice.currency)}, is due on ${invoice.due_on}.`,
    );
    const { id, text } = await until("a text", () => texts[0]);
    say(`A stand-in SMS provider is given: "${text}"`);
    const receipt = () => ops.get<Message>(`/ops/messages/${id}`).catch(() => undefined);
    await until("the text's receipt", async () => (await receipt())?.status === "delivered");
    say("Its signed receipt marks the message delivered.");
  });

  await step("Nobody pays, and the subscription is suspended", async (say) => {
    await moveToDay(30);
    await estateLearns("suspended");
    say("Day 30. A signed webhook rings the estate, which reads the entitlement again.");
    say(`A write gets ${await write(402)}, and a read gets ${must("a read", await landlord.read(), 200)}.`);
    say((await explain()).cause);
  });

  await step("A forged webhook says that all is paid", async (say) => {
    const customer = { external_ref: landlord.ownerId };
    const lie = {
      event_id: "evt_forged",
      type: "subscription.reactivated",
      created_at: new Date(),
      customer,
      data: { status: "active" },
    };
    const body = JSON.stringify(lie);
    const post = async (secrets = "") =>
      reach(receiver, { method: "POST", body, headers: await createSigner({ secrets })(body) });
    const guessed = await post(generateSecret());
    say(`With a guessed secret it gets ${must("a forgery", guessed.status, 401)} ${JSON.parse(guessed.text).code}.`);
    const stolen = await post(sources.billing);
    say(
      `With the real secret, stolen, it gets ${must("a signed event", stolen.status, 200)}, and causes one more lookup.`,
    );
    await until(
      "its handler",
      async () => (await ops.get<InboxEvent>("/ops/inbox/billing/evt_forged")).status === "done",
    );
    say(`A write still gets ${await write(402)}.`);
  });

  await step("The landlord pays, and the bank's statement frees them with no one typing", async (say) => {
    const { app_id, clock } = await app.customers.get(landlord.ownerId);
    const { amount_due, currency, reference } = await app.customers.paymentInstructions(landlord.ownerId);
    say(
      `They transfer ${formatMoney(amount_due, currency)}, and quote their reference, ${formatReference(reference)}.`,
    );
    const row = `${new Date(Date.parse(String(clock)) - DAY_MS).toISOString().slice(0, 10)},Transfer ${formatReference(reference)},${amount_due / 100}`;
    const file = new Blob([`Date,Description,Amount\n${row}\n`]);
    const started = performance.now();
    const { matched } = await admin.statements.import({ file, app_id });
    say(`The bank's CSV is imported, and ${must("the lines matched", matched, 1)} line is matched.`);
    await estateLearns("active");
    say(`The webhook rings, and the estate has read "active" ${Math.round(performance.now() - started)} ms later.`);
    say(`The very next write gets ${await write(201)}.`);
    // One payment settled both the invoice and its fine.
    await until("the notifications", async () => (await paymentsHeardOf()) === 2);
  });

  await step("A month on it happens again, and this time the webhook is lost", async (say) => {
    await moveToDay(62);
    await estateLearns("suspended");
    say(`Day 62. A write gets ${await write(402)}.`);
    const { id } = await until("the endpoint", async () => (await app.endpoints.list()).data[0]);
    await app.endpoints.update(id, { url: blackHoleUrl });
    const paid = await payAll();
    const lost = await until("a webhook to be lost", () => swallowed.find(({ type }) => type === PAID));
    const notified = async () =>
      (await landlord.notifications()).filter(({ event_id }) => event_id === lost.event_id).length;
    must("the lost event's notifications", await notified(), 0);
    say(`A payment of ${paid} is recorded, and its webhook vanishes on the way.`);
    say(`The very next write gets ${await write(201)}: a denial is always confirmed with billing.`);
    await app.endpoints.update(id, { url: receiver });
    await pair.cron("estate");
    must("the lost event's notifications", await until("the reconciler", notified), 1);
    say("On its next run the reconciler finds the event in the feed, and the landlord is notified once.");
    await estateLearns("active");
  });

  let newcomer: Landlord;
  await step("Billing is killed, and the estate carries on", async (say) => {
    await pair.stop("billing");
    say(`The landlord's write gets ${await write(201)}, on the last answer that billing gave.`);
    newcomer = await register(estate_url, { name: "Sample Apartments", email: "apartments@example.com" });
    const { tier } = await newcomer.access();
    say(
      `A new landlord registers, and their write gets ${await write(201, newcomer)}: the gate fails ${must("the tier", tier, "open")}.`,
    );
  });

  await step("Billing comes back", async (say) => {
    await pair.start("billing");
    const { status } = await until("the new landlord's customer", async () => {
      await pair.cron("estate");
      return app.entitlement(newcomer.ownerId).catch(() => undefined);
    });
    say(`Cron creates the new landlord's customer: ${must("the status", status, "trialing")}.`);
  });
}

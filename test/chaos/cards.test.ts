import { expect, test } from "vitest";
import { all, correct } from "../billing/shop.ts";
import { STRIPE_SETTINGS } from "../cards/stand-in.ts";
import { openTill, RETURN_URL } from "../cards/till.ts";
import { admin, ok } from "../harness/api.ts";
import { settled } from "../harness/deferred.ts";
import { leaksIn } from "../harness/leaks.ts";
import { logs } from "../harness/logs.ts";
import { hang, refuse } from "../harness/network.ts";
import { randomStream } from "../harness/random.ts";
import { seedsToRun, unsteadyBilling } from "./seeds.ts";

const MONTHS = 2;
const DAY_MINUTES = 1440;
const standing = (rows) => rows.reduce((sum, { amount, reversed_at }) => sum + (reversed_at ? 0 : amount), 0);

test.for(seedsToRun(3))("no card pays twice, and the books agree with Stripe: seed %i", async (seed, { task }) => {
  const [random, network] = [randomStream(`${seed} cards`), randomStream(`${seed} stripe`)];
  const { stripe, app, owner, payByCard, payments, charges } = await openTill();
  const first = await payByCard({ save_card: true });
  const [payment] = await payments();
  await ok(correct((await owner.invoices())[0], "credit-notes", { amount: 9000 }));
  const billing = await unsteadyBilling(seed);

  const faults = {
    refuses: () => stripe.error("lock_timeout", 429),
    fails: () => stripe.error(undefined, 500, "api_error"),
    hangs: () => billing.stall(hang()),
    "loses its answer": (answer) => answer() && refuse(),
    "is overtaken": (answer) => scheduler.wait(10).then(answer),
  };
  stripe.around = (answer) => billing.maybe(network, faults, () => answer())(answer);

  /** Each is lost, sent once or sent twice, and the newest goes first. */
  function sendWebhooks() {
    const events = stripe.unsent.splice(0).reverse();
    return Promise.all(events.flatMap((event) => Array(random.between(0, 2)).fill(event)).map(stripe.post));
  }
  async function checkOut() {
    const { status, body } = await billing.post(app, `${owner.path}/checkout`, { return_url: RETURN_URL });
    if (status === 201) stripe.pay(body.url);
  }
  /** No invocation lasts a day. One that did would send its refund with a key that Stripe had forgotten. */
  async function pass(minutes) {
    if (minutes >= DAY_MINUTES) await billing.patiently(settled());
    billing.jump(minutes);
  }
  const refund = () => billing.post(admin, `/v1/payments/${payment.id}/refund`, { amount: 3000, reason: "Agreed" });

  await Promise.all([refund(), refund(), billing.cron()]);
  for (let month = 1; month <= MONTHS; month++) {
    await pass(31 * DAY_MINUTES);
    if (random.chance(0.5)) stripe.refundInDashboard(first, 1000);
    await Promise.all([checkOut(), checkOut(), billing.cron(), billing.cron()]);
    await billing.patiently(Promise.all([sendWebhooks(), billing.cron()]));
    await pass(random.pick([2, 2 * DAY_MINUTES]));
    await billing.patiently(Promise.all([sendWebhooks(), billing.cron()]));
  }

  const booked = async () => standing(await payments()) - standing(await all(admin, "/v1/refunds"));
  const isOpen = ({ status }) => status === "pending" || status === "capturing";
  await billing.recover(async () => !(await charges()).some(isOpen) && (await booked()) === stripe.taken());

  expect(
    stripe.intents.filter(({ status }) => status === "requires_capture"),
    "A card is left on hold",
  ).toEqual([]);
  expect(stripe.refunds.filter(({ amount }) => amount === 3000)).toHaveLength(2);
  const invoiced = (await owner.invoices()).reduce((sum, { total }) => sum + total, 0);
  const captured = stripe.intents.reduce((sum, { amount_received }) => sum + amount_received, 0);
  expect(captured, "A card paid more than was owed").toBeLessThanOrEqual(invoiced);
  expect(leaksIn(logs, Object.values(STRIPE_SETTINGS))).toEqual([]);
  task.meta.counts = billing.finish(3 + 8 * MONTHS);
});

import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { bankOf, csv } from "../bank/bank.ts";
import { correct, instant, pluck } from "../billing/shop.ts";
import { admin, caller, newApp, ok, refusal } from "../harness/api.ts";
import { advanceTo } from "../harness/clock.ts";
import { settled } from "../harness/deferred.ts";
import { configure } from "../harness/env.ts";
import { logs } from "../harness/logs.ts";
import { standInMailer } from "../harness/mailer.ts";
import { BILLING_URL, refuse } from "../harness/network.ts";
import { cronAfter, cronOn, openTill, RETURN_URL } from "./till.ts";

test("a customer pays in Checkout, and repeated and reordered webhooks record it once", async () => {
  const { stripe, app, owner, payByCard, payments, charges, card, checkout } = await openTill();
  const { id } = await payByCard();
  expect(await payments()).toMatchObject([{ amount: 54_000, reference: id, received_on: "2027-01-01" }]);
  expect(await charges()).toMatchObject([{ status: "paid", provider_id: id }]);
  expect([stripe.taken(), (await owner.read()).balance, await card()]).toEqual([54_000, 0, null]);
  expect(await refusal(checkout())).toBe("409 nothing_owed");
  const other = await newApp({ sandbox: false });
  expect(await refusal(other.post(`${owner.path}/checkout`, { return_url: RETURN_URL }))).toBe(
    "404 customer_not_found",
  );
  expect(await refusal(app.post(`${owner.path}/checkout`, { return_url: "javascript:1" }))).toBe("422 invalid_request");
});

test("a webhook is believed in nothing, and one that is unsigned is refused", async () => {
  const { stripe, checkout, payments } = await openTill();
  await ok(checkout());
  const lie = {
    id: "evt_1",
    type: "checkout.session.completed",
    data: { object: { ...stripe.sessions[0], status: "complete" } },
  };
  expect(await refusal(caller(BILLING_URL, "").post("/webhooks/stripe", lie))).toBe("401 signature_missing");
  await ok(stripe.post(lie));
  await settled();
  expect(await payments()).toEqual([]);
});

test("with every webhook lost and cron down for days, the payment still counts from its own day", async () => {
  const { stripe, owner, checkout, payments } = await openTill();
  await advanceTo(instant("2027-01-08"));
  stripe.pay((await ok(checkout())).url);
  await cronOn("2027-01-12");
  expect(pluck(await payments(), "amount", "received_on")).toEqual([[54_000, "2027-01-08"]]);
  expect((await owner.read()).balance).toBe(0);
});

test("two Checkout pages that are both filled in take the money once, and an unused one expires", async () => {
  const { stripe, checkout, ring, charges } = await openTill();
  const pages = [await ok(checkout()), await ok(checkout()), await ok(checkout())];
  for (const { url } of pages.slice(1)) stripe.pay(url);
  await ring();
  await cronAfter(61);
  expect(stripe.taken()).toBe(54_000);
  expect(pluck(stripe.intents, "status").sort()).toEqual(["canceled", "succeeded"]);
  expect(pluck(await charges(), "status").sort()).toEqual(["canceled", "canceled", "paid"]);
});

test.each([
  ["a transfer of part of it", 14_000, (owner) => owner.pay(40_000)],
  ["a transfer of all of it", 0, (owner) => owner.pay(54_000)],
  ["a void", 0, async (owner) => ok(correct((await owner.invoices())[0], "void"))],
])("after %s while the page was open, the card pays %i", async (_, taken, meanwhile) => {
  const { stripe, owner, checkout, ring } = await openTill();
  const { url } = await ok(checkout());
  await meanwhile(owner);
  const intent = stripe.pay(url);
  await ring();
  expect([stripe.taken(), intent.status]).toEqual([taken, taken ? "succeeded" : "canceled"]);
  expect(await owner.read()).toMatchObject({ balance: 0, credit: 0 });
});

test("a transfer that lands during the capture itself becomes credit", async () => {
  const { stripe, owner, checkout } = await openTill();
  stripe.pay((await ok(checkout())).url);
  stripe.around = async (answer, route) => (route.endsWith("capture") ? owner.pay(54_000).then(answer) : answer());
  await cronAfter(1);
  expect(await owner.read()).toMatchObject({ balance: 0, credit: 54_000 });
});

test("a statement's line is not taken for a card payment of the same day and amount", async () => {
  const { app, owner, payByCard } = await openTill({ sandbox: true });
  await advanceTo(instant("2027-01-05"));
  await payByCard();
  const { reference } = await ok(app.get(`${owner.path}/payment-instructions`));
  await bankOf(app).import(csv({ text: reference, amount: "540.00" }));
  expect(await owner.read()).toMatchObject({ balance: 0, credit: 54_000 });
});

test("a saved card pays each renewal before its email goes, until it is removed", async () => {
  const mailer = await standInMailer();
  const { stripe, app, owner, payByCard, card } = await openTill({ customer: { email: "owner@example.com" } });
  await payByCard({ save_card: true });
  expect(await card()).toEqual({ brand: "visa", last4: "4242", exp_month: 12, exp_year: 2030 });
  for (const day of ["2027-02-01", "2027-03-01"]) await cronOn(day);
  expect(mailer.subjects()).toContain("Invoice 3: MVR 540.00, paid");
  await ok(app.post(`${owner.path}/remove-card`));
  await cronOn("2027-04-01");
  expect([stripe.taken(), pluck(await owner.invoices(), "status")]).toEqual([
    162_000,
    ["paid", "paid", "paid", "open"],
  ]);
});

test("a card that is saved as it ends a suspension pays the period that this starts", async () => {
  const { stripe, owner, payByCard } = await openTill();
  await cronOn("2027-02-20");
  await payByCard({ save_card: true });
  await cronAfter(1);
  expect([stripe.taken(), (await owner.read()).balance]).toEqual([56_700 + 54_000, 0]);
});

test.each([54_000, 5400])("a card's payment that was typed in as %i under its id counts once", async (amount) => {
  const { stripe, owner, payByCard, charges } = await openTill();
  stripe.around = (answer, route) => {
    if (route.endsWith("capture")) stripe.around = refuse;
    return answer();
  };
  const { id } = await payByCard();
  await owner.pay(amount, { reference: id });
  stripe.around = (answer) => answer();
  await cronAfter(2);
  expect([await charges(), await owner.read()]).toMatchObject([[{ status: "paid" }], { balance: 0, credit: 0 }]);
});

test("a card's payment that is typed in before its capture is captured all the same", async () => {
  const { stripe, owner, checkout, ring } = await openTill();
  const { id } = stripe.pay((await ok(checkout())).url);
  await owner.pay(54_000, { reference: id });
  await ring();
  expect([stripe.taken(), await owner.read()]).toMatchObject([54_000, { balance: 0, credit: 0 }]);
});

test("a declined card is tried once, and the usual reminders and fine follow", async () => {
  const mailer = await standInMailer();
  const { stripe, owner, payByCard, charges } = await openTill({ customer: { email: "owner@example.com" } });
  await payByCard({ save_card: true });
  stripe.declines = "expired_card";
  for (const day of ["2027-02-01", "2027-02-05", "2027-02-11"]) await cronOn(day);
  expect((await charges()).slice(1)).toMatchObject([
    { status: "failed", note: "The card was declined: expired_card." },
  ]);
  expect(mailer.accepted.find(({ subject }) => subject.startsWith("Invoice 2")).text).toContain(
    "could not charge your saved card",
  );
  expect(await owner.read()).toMatchObject({ status: "past_due", balance: 56_700 });
});

test("a saved card is left alone while a slip waits", async () => {
  const { stripe, owner, payByCard, charges } = await openTill();
  await payByCard({ save_card: true });
  await owner.upload();
  await cronOn("2027-02-01");
  expect([stripe.taken(), (await charges())[1].note]).toEqual([54_000, "A transfer slip was waiting for review."]);
});

test.each(["POST payment_intents", "POST payment_intents/ID/confirm", "POST payment_intents/ID/capture"])(
  "when the answer to %s is lost, and the next try is days later, the card pays once",
  async (lost) => {
    const { stripe, owner, payByCard } = await openTill();
    await payByCard({ save_card: true });
    stripe.around = (answer, route) => (route === lost ? answer() && refuse() : answer());
    await cronOn("2027-02-01");
    stripe.around = (answer) => answer();
    await cronOn("2027-02-04");
    expect(stripe.taken()).toBe(108_000);
    expect(await owner.read()).toMatchObject({ balance: 0, credit: 0 });
  },
);

test("a key that Stripe refuses fails health, loses nothing, and reaches no log", async () => {
  const { stripe, owner, checkout } = await openTill();
  const failing = async () =>
    (await admin.get("/v1/health")).body.checks.filter(({ ok, name }) => !ok && name.includes("card"));
  stripe.pay((await ok(checkout())).url);
  stripe.around = () =>
    Response.json({ error: { type: "invalid_request_error", message: "Invalid: sk_live_standin" } }, { status: 401 });
  expect(await refusal(checkout())).toBe("502 card_provider_unavailable");
  for (const minutes of [1, 61]) await cronAfter(minutes);
  expect(await failing()).toHaveLength(2);
  stripe.around = (answer) => answer();
  await cronAfter(61);
  expect([await failing(), (await owner.read()).balance]).toEqual([[], 0]);
  expect(JSON.stringify(logs)).not.toContain("sk_live");
});

test.each([
  ["JPY", 5001, 5001, 0],
  ["ISK", 5001, 500_100, 0],
  ["HUF", 5001, 5001, 0],
  ["MGA", 500_001, 5001, 99],
  ["KWD", 5001, 5010, 9],
])("%s %i goes to Stripe as %i, and leaves %i of credit", async (currency, amount, sent, credit) => {
  const { stripe, owner, payByCard } = await openTill({ plan: { currency, amount, tax_percent: 0 } });
  await payByCard();
  expect(stripe.taken()).toBe(sent);
  expect(await owner.read()).toMatchObject({ balance: 0, credit });
});

test.each(["UGX", "IQD"])("%s, whose unit at Stripe is in doubt, is refused", async (currency) => {
  expect(await refusal((await openTill({ plan: { currency } })).checkout())).toBe("409 card_refused");
});

test("a sandbox app uses the test key or none, and each setting takes only its own kind of key", async () => {
  const { stripe, checkout, payByCard } = await openTill({ sandbox: true });
  await payByCard();
  expect(new Set(pluck(stripe.requests, "key"))).toEqual(new Set(["sk_test_standin"]));
  await configure("billing", { STRIPE_TEST_KEY: undefined });
  expect(await refusal(checkout())).toBe("409 cards_not_set_up");
  await configure("billing", { STRIPE_TEST_KEY: "sk_live_standin" });
  expect(await refusal(checkout())).toBe("503 misconfigured");
});

test("with no key, nothing is asked of Stripe and no row is written", async () => {
  const { stripe, checkout } = await openTill({ settings: {} });
  expect(await refusal(checkout())).toBe("409 cards_not_set_up");
  await cronOn("2027-02-01");
  expect([stripe.requests, await env.BILLING_DB.prepare("select count(*) as n from card_charges").first("n")]).toEqual([
    [],
    0,
  ]);
});

test("a card that is removed while Stripe is down gets no hold afterwards", async () => {
  const { stripe, app, owner, payByCard } = await openTill();
  await payByCard({ save_card: true });
  stripe.around = (answer, route) => (route.endsWith("confirm") ? refuse() : answer());
  await cronOn("2027-02-01");
  await ok(app.post(`${owner.path}/remove-card`));
  stripe.around = (answer) => answer();
  await cronAfter(2);
  expect(stripe.intents[1]).toMatchObject({ status: "canceled", latest_charge: null });
});

/** February's invoice is issued while Stripe is down, which it stays until February 20. */
async function afterOutage() {
  const till = await openTill();
  await till.payByCard({ save_card: true });
  till.stripe.around = () => refuse();
  for (const day of ["2027-02-01", "2027-02-20"]) await cronOn(day);
  expect(await till.owner.read()).toMatchObject({ status: "active", balance: 54_000 });
  expect((await ok(till.app.get(`${till.owner.path}/position`))).next_fine).toBeNull();
  till.stripe.around = (answer) => answer();
  return till;
}

test("nobody is reminded, fined or suspended while their saved card cannot be tried", async () => {
  const { owner } = await afterOutage();
  await cronAfter(61);
  expect(pluck(await owner.invoices(), "status")).toEqual(["paid", "paid"]);
  expect(await owner.events("invoice.reminder")).toEqual([]);
});

test("a card that turns out not to pay leaves the customer all their days to pay", async () => {
  const { app, owner } = await afterOutage();
  await ok(app.post(`${owner.path}/remove-card`));
  await cronAfter(61);
  expect((await owner.invoices())[1]).toMatchObject({ status: "open", due_on: "2027-02-27" });
  await cronOn("2027-02-28");
  expect((await owner.read()).status).toBe("past_due");
});

test("months without cron fine nobody who has saved a card, and an invoice that is issued again meanwhile is charged", async () => {
  const { stripe, owner, payByCard } = await openTill();
  await payByCard({ save_card: true });
  await advanceTo(instant("2027-03-20"));
  expect(await owner.read()).toMatchObject({ status: "active", balance: 108_000 });
  await ok(correct((await owner.invoices())[1], "reissue"));
  for (const minutes of [1, 2, 2]) await cronAfter(minutes);
  expect([(await owner.read()).balance, stripe.taken()]).toEqual([0, 162_000]);
});

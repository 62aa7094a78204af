import { expect, test } from "vitest";
import { all, correct, pluck, transfer } from "../billing/shop.ts";
import { signedIn } from "../console/tab.ts";
import { admin, ok, refusal } from "../harness/api.ts";
import { refuse } from "../harness/network.ts";
import { journalTotals, report } from "../reports/read.ts";
import { cronAfter, cronOn, openTill } from "./till.ts";

/** The first invoice is paid by a card that is saved, and `credited` of it is credit again. */
async function paidTill(credited = 0) {
  const till = await openTill();
  const intent = await till.payByCard({ save_card: true });
  const [[invoice], [payment]] = [await till.owner.invoices(), await till.payments()];
  if (credited) await ok(correct(invoice, "credit-notes", { amount: credited }));
  const refund = (amount, headers) =>
    admin.post(`/v1/payments/${payment.id}/refund`, { amount, reason: "Agreed" }, headers);
  const position = async () => pluck([await till.owner.read()], "balance", "credit")[0];
  return { ...till, intent, payment, refund, position, refunds: () => all(admin, "/v1/refunds") };
}

test("credit goes back to the card in parts, once each, and no further than it reaches", async () => {
  const { stripe, refund, ring, position, refunds, charges } = await paidTill(30_000);
  const key = { "idempotency-key": "once" };
  await Promise.all([refund(10_000, key), refund(10_000, key), refund(5000)].map(ok));
  expect(await refusal(refund(20_000))).toBe("409 insufficient_credit");
  expect(await refusal(refund(40_000))).toBe("422 invalid_request");
  await ring();
  await cronAfter(1);
  expect([stripe.taken(), await position(), (await refunds()).length]).toEqual([39_000, [0, 15_000], 2]);
  expect(await charges()).toMatchObject([{ status: "paid", refunded: 15_000 }]);
});

test("a refund whose answer was lost is not sent again once its idempotency key has expired", async () => {
  const { stripe, refund, position } = await paidTill(30_000);
  stripe.around = (answer, route) => (route === "POST refunds" ? answer() && refuse() : answer());
  await ok(refund(10_000));
  stripe.around = (answer) => answer();
  await cronOn("2027-01-05");
  expect([stripe.refunds.length, await position()]).toEqual([1, [0, 20_000]]);
});

test("a refund that Stripe refuses, or that fails later, is credit again", async () => {
  const { stripe, refund, ring, position, refunds } = await paidTill(30_000);
  stripe.around = (answer, route) => (route === "POST refunds" ? stripe.error("balance_insufficient") : answer());
  expect((await ok(refund(10_000))).reversal_reason).toContain("balance_insufficient");
  stripe.around = (answer) => answer();
  await ok(refund(10_000));
  stripe.failRefund(stripe.refunds[0]);
  await ring();
  expect([await position(), pluck(await refunds(), "reversed_at").includes(null)]).toEqual([[0, 30_000], false]);
});

test("a refund in Stripe's dashboard, with its webhook lost, takes credit first and credits the rest", async () => {
  const { stripe, owner, intent, position, refunds } = await paidTill(4000);
  stripe.refundInDashboard(intent, 10_000);
  await cronOn("2027-01-20");
  await cronAfter(11);
  expect([await position(), pluck(await refunds(), "amount")]).toEqual([[0, 0], [10_000]]);
  expect(await owner.invoices()).toMatchObject([{ status: "paid", credited: 10_000 }]);
});

test("a dashboard refund of an old invoice leaves a newer one owed, and no more", async () => {
  const { stripe, app, owner, intent, ring, position } = await paidTill();
  await ok(app.post(`${owner.path}/remove-card`));
  await cronOn("2027-02-01");
  stripe.refundInDashboard(intent, 54_000);
  await ring();
  expect([await position(), pluck(await owner.invoices(), "status")]).toEqual([
    [54_000, 0],
    ["credited", "open"],
  ]);
});

test("a dispute reverses the payment and drops the card, and winning it takes the fine away", async () => {
  const { stripe, owner, intent, ring, position, card, charges } = await paidTill();
  await cronOn("2027-01-20");
  const dispute = stripe.dispute(intent);
  await ring();
  expect([await position(), await card(), (await owner.read()).status]).toEqual([[56_700, 0], null, "suspended"]);
  expect(pluck(await charges(), "status")).toEqual(["disputed"]);
  stripe.win(dispute);
  await cronAfter(11);
  expect([await position(), await card(), (await owner.read()).status]).toEqual([[0, 0], null, "active"]);
  expect(stripe.taken()).toBe(54_000);
});

test("a dispute, and winning it, move cash on their own days and on no earlier one", async () => {
  const { stripe, owner, intent, ring } = await paidTill();
  stripe.refundInDashboard(intent, 14_000);
  await ring();
  await cronOn("2027-01-03");
  const dispute = stripe.dispute(intent, 40_000);
  await ring();
  await cronOn("2027-01-05");
  stripe.win(dispute);
  await cronAfter(11);
  await cronAfter(1);
  const { data } = await report("cash?interval=day&from=2027-01-01&to=2027-01-05");
  expect(pluck(data, "collected")).toEqual([40_000, 0, -40_000, 0, 40_000]);
  const on = (day) => ok(admin.get(`/v1/accounts/${owner.id}/balance?on=2027-01-0${day}`));
  expect(pluck(await Promise.all([2, 4, 5].map(on)), "balance", "credit")).toEqual([
    [0, 0],
    [40_000, 0],
    [0, 0],
  ]);
});

test("a dispute that is won after a write-off pays that invoice, and is no credit", async () => {
  const { stripe, owner, intent, ring, position } = await paidTill();
  await cronOn("2027-01-20");
  const dispute = stripe.dispute(intent);
  await ring();
  await ok(correct((await owner.invoices())[0], "write-off"));
  stripe.win(dispute);
  await cronAfter(11);
  expect([await position(), pluck(await owner.invoices(), "status")]).toEqual([
    [0, 0],
    ["paid", "void"],
  ]);
});

test("winning one dispute leaves another's write-off", async () => {
  const { stripe, owner, intent, ring, position } = await paidTill();
  stripe.dispute(intent, 20_000);
  await ring();
  await ok(correct((await owner.invoices())[0], "write-off"));
  const second = stripe.dispute(intent, 10_000);
  await ring();
  stripe.win(second);
  await cronAfter(11);
  expect([await position(), (await owner.invoices())[0].written_off]).toEqual([[0, 0], 20_000]);
});

test("a won dispute of money that was refunded by transfer pays its excess refund, though that was written off", async () => {
  const { stripe, owner, intent, ring, position } = await paidTill(54_000);
  await ok(admin.post("/v1/refunds", { customer_id: owner.id, ...transfer(54_000), reason: "Agreed" }));
  const dispute = stripe.dispute(intent);
  await ring();
  await ok(correct((await owner.invoices()).at(-1), "write-off"));
  stripe.win(dispute);
  await cronAfter(11);
  expect(await position()).toEqual([0, 0]);
});

test("on a test clock too, winning a dispute takes the fine away", async () => {
  const { stripe, owner, payByCard, ring } = await openTill({ sandbox: true });
  const intent = await payByCard();
  await owner.clock("2027-01-20");
  const dispute = stripe.dispute(intent);
  await ring();
  stripe.win(dispute);
  await cronAfter(11);
  expect(await owner.read()).toMatchObject({ balance: 0, credit: 0 });
});

test("a refund that Stripe has not taken says so, and does not go as well once it is made in the dashboard", async () => {
  const { stripe, owner, intent, refund, position } = await paidTill(10_000);
  stripe.around = (answer, route) => (route === "POST refunds" ? refuse() : answer());
  expect(await ok(refund(4000))).toMatchObject({ pending: true });
  stripe.refundInDashboard(intent, 4000);
  stripe.around = (answer) => answer();
  await cronAfter(11);
  expect([stripe.taken(), await position(), (await owner.invoices())[0].credited]).toEqual([50_000, [0, 6000], 10_000]);
  expect(await ok(refund(4000))).toMatchObject({ pending: false });
  expect(stripe.taken()).toBe(46_000);
});

test("an inquiry changes nothing, and a dispute of the part that was not refunded takes only that", async () => {
  const { stripe, intent, refund, ring, position } = await paidTill(10_000);
  await ok(refund(10_000));
  stripe.dispute(intent, 44_000, "warning_needs_response");
  await ring();
  expect(await position()).toEqual([0, 0]);
  stripe.dispute(intent, 44_000);
  await ring();
  expect(await position()).toEqual([44_000, 0]);
});

test("card money cannot be reversed by hand, and a transfer cannot be refunded to a card", async () => {
  const { owner, payment, refund } = await paidTill(10_000);
  const why = { reason: "A mistake" };
  expect(await refusal(admin.post(`/v1/payments/${payment.id}/reverse`, why))).toBe("409 made_by_card");
  expect(await refusal(admin.post(`/v1/refunds/${(await ok(refund(100))).id}/reverse`, why))).toBe("409 made_by_card");
  const { id } = await owner.pay(100);
  expect(await refusal(admin.post(`/v1/payments/${id}/refund`, { ...why, amount: 100 }))).toBe("409 not_refundable");
});

test("the console shows a refund's effect before any money moves, and removes a card", async () => {
  const { stripe, owner, payment, card } = await paidTill(10_000);
  const tab = await signedIn();
  const [customer, form] = [`/console/customers/${owner.id}`, `/console/payments/${payment.id}/refund`];
  expect((await tab.open(customer)).text).toMatch(
    /Card checkout, for MVR 540.00 Paid Refund to the card.*Visa ending in 4242/,
  );
  expect((await tab.open(form)).text).toContain("Credit MVR 100.00 → MVR 0.00");
  expect(stripe.refunds).toEqual([]);
  expect((await tab.submit(form, { reason: "Agreed" })).text).toContain("A refund of MVR 100.00 is recorded");
  await tab.submit(`${customer}/remove-card`);
  expect([stripe.taken(), await card()]).toEqual([44_000, null]);
});

test.each([
  ["is refused", async ({ stripe, intent, refund }) => stripe.dispute(intent) && ok(refund(54_000))],
  [
    "fails",
    async ({ stripe, intent, refund }) => {
      await ok(refund(54_000));
      stripe.dispute(intent);
      stripe.failRefund(stripe.refunds[0]);
    },
  ],
])("a refund that %s because of a dispute is reversed, and so is the payment", async (_, cross) => {
  const till = await paidTill(54_000);
  await cross(till);
  await till.ring();
  expect(await till.charges()).toMatchObject([{ status: "disputed", refunded: 0, note: null }]);
  expect([await till.position(), await till.card()]).toEqual([[0, 0], null]);
});

test("a dashboard refund of a double payment forgives nothing, though a renewal has spent it", async () => {
  const { stripe, owner, intent, ring, position } = await paidTill();
  await owner.pay(40_000);
  for (const day of ["2027-02-01", "2027-02-20"]) await cronOn(day);
  for (const amount of [20_000, 20_000]) {
    stripe.refundInDashboard(intent, amount);
    await ring();
  }
  expect([await position(), (await owner.read()).status]).toEqual([[40_000, 0], "active"]);
  stripe.refundInDashboard(intent, 5000);
  await ring();
  expect(await owner.invoices()).toMatchObject([
    { status: "paid", credited: 5000 },
    { balance: 40_000, credited: 0, due_on: "2027-02-27" },
  ]);
});

test("a dashboard refund months later credits its own invoice, and leaves those paid since alone", async () => {
  const { stripe, owner, intent, ring, position } = await paidTill();
  for (const day of ["2027-02-01", "2027-03-01", "2027-03-20"]) await cronOn(day);
  stripe.refundInDashboard(intent, 54_000);
  await ring();
  expect([await position(), pluck(await owner.invoices(), "status")]).toEqual([
    [0, 0],
    ["credited", "paid", "paid"],
  ]);
});

/** The first invoice is paid by card, and `amount` of it is credited and sent back by transfer. */
async function refundedByTransfer(amount) {
  const till = await paidTill(amount);
  await ok(admin.post("/v1/refunds", { customer_id: till.owner.id, reason: "Agreed", ...transfer(amount) }));
  return till;
}

test("money that goes back by transfer and then at Stripe is owed, until that refund fails", async () => {
  const { stripe, owner, intent, ring, position } = await refundedByTransfer(54_000);
  stripe.refundInDashboard(intent, 54_000);
  await ring();
  expect((await owner.invoices())[1]).toMatchObject({ kind: "excess_refund", printed_number: "XR-1", balance: 54_000 });
  expect(await journalTotals()).toEqual({ "assets:bank": -540, "assets:receivable": 540 });
  stripe.failRefund(stripe.refunds[0]);
  await ring();
  expect([await position(), await journalTotals()]).toEqual([[0, 0], {}]);
});

test("money that goes back by transfer and is then disputed is owed, until the dispute is won", async () => {
  const { stripe, intent, ring, position, charges } = await refundedByTransfer(20_000);
  const dispute = stripe.dispute(intent);
  await ring();
  expect([await position(), pluck(await charges(), "status")]).toEqual([[54_000, 0], ["disputed"]]);
  expect(await journalTotals()).toMatchObject({ "assets:bank": -200, "assets:receivable": 540 });
  stripe.win(dispute);
  await ring();
  expect(await position()).toEqual([0, 0]);
});

test.each([
  [54_000, 54_000, 54_000],
  [20_000, 20_000, 20_000],
  [20_000, 54_000, 20_000],
  [20_000, 5000, 0],
])("%i back by transfer and %i at Stripe leave %i owed, and forgive no later invoice", async (first, second, owed) => {
  const { stripe, owner, intent, ring, position } = await refundedByTransfer(first);
  await cronOn("2027-02-01");
  stripe.refundInDashboard(intent, second);
  await ring();
  expect([await position(), (await owner.invoices())[1].credited]).toEqual([[owed, 0], 0]);
});

/** All of the card's payment has gone back twice, and is owed on `excess`. */
async function owingExcess() {
  const till = await refundedByTransfer(54_000);
  till.stripe.refundInDashboard(till.intent, 54_000);
  await till.ring();
  return { ...till, excess: (await till.owner.invoices())[1] };
}

test("no correction of an excess refund reaches income or tax", async () => {
  const { owner, excess, position } = await owingExcess();
  expect(await refusal(correct(excess, "void"))).toBe("409 not_a_sale");
  expect(await refusal(correct(excess, "credit-notes", { amount: 100 }))).toBe("409 not_a_sale");
  expect(await refusal(correct(excess, "reissue"))).toBe("409 cannot_reissue");
  await ok(correct(excess, "write-off"));
  expect(await journalTotals()).toEqual({ "assets:bank": -540, "expenses:bad-debts": 540 });
  await owner.pay(20_000);
  expect(await ok(correct(excess, "reissue"))).toMatchObject({ id: excess.id, status: "open", balance: 34_000 });
  expect(await position()).toEqual([34_000, 0]);
  expect(await journalTotals()).toEqual({ "assets:bank": -340, "assets:receivable": 340 });
});

test("an excess refund is owed again where the card that paid it is refunded", async () => {
  const { stripe, payByCard, ring, position } = await owingExcess();
  await payByCard();
  stripe.refundInDashboard(stripe.intents.at(-1), 20_000);
  await ring();
  expect(await position()).toEqual([20_000, 0]);
  expect(await journalTotals()).toEqual({ "assets:bank": -200, "assets:receivable": 200 });
});

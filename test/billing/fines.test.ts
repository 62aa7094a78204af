import { expect, test } from "vitest";
import { admin, ok } from "../harness/api.ts";
import { configure } from "../harness/env.ts";
import { randomStream } from "../harness/random.ts";
import { correct, createPlan, enrol, openShop, pluck } from "./shop.ts";

const reverse = ({ id }) => ok(admin.post(`/v1/payments/${id}/reverse`, { reason: "Wrong customer" }));
const sumOf = (rows) => rows.reduce((sum, { paid, balance }) => sum + paid + balance, 0);
const fined = async (owner) => sumOf((await owner.invoices()).filter(({ kind }) => kind === "fine"));

/** An invoice of 54,000 from January 1, which is fined 2,700 on January 11. */
async function lateOwner(app, external_ref = "owner") {
  const owner = await enrol(app ?? (await openShop()), { external_ref });
  await owner.clock("2027-01-14");
  return owner;
}

const orders = (items) =>
  items.length < 2 ? [items] : items.flatMap((item, i) => orders(items.toSpliced(i, 1)).map((rest) => [item, ...rest]));

test.each([
  [54_000, 2700, { fine: 0, balance: 0, credit: 2700 }],
  [54_000, 56_700, { fine: 0, balance: 0, credit: 56_700 }],
  [14_000, 54_000, { fine: 2000, balance: 0, credit: 12_000 }],
])("%i in time and %i late come to the same in either order", async (early, late, expected) => {
  const app = await openShop();
  for (const [i, order] of orders([
    [early, "2027-01-07"],
    [late, "2027-01-14"],
  ]).entries()) {
    const owner = await lateOwner(app, `o${i}`);
    for (const [amount, received_on] of order) await owner.pay(amount, { received_on });
    expect({ ...(await owner.read()), fine: await fined(owner) }).toMatchObject(expected);
  }
});

test.for([1, 2, 3, 4, 5, 6, 7, 8])("the transfers of draw %i give the same books in any order", async (seed) => {
  const random = randomStream(`transfers ${seed}`);
  const app = await openShop();
  await createPlan({ code: "pro", amount: 90_000 });
  const days = ["2027-01-03", "2027-01-10", "2027-01-12", "2027-01-16", "2027-02-20", "2027-02-20"];
  const transfers = [1, 2, 3].map(() => ({
    amount: random.pick([54_000, 2700, 37_626, random.between(1, 90_000)]),
    received_on: random.pick(days),
    names: random.pick([0, 1, undefined, undefined]),
  }));
  const books = [];
  for (const [i, order] of orders(transfers).entries()) {
    const owner = await enrol(app, { external_ref: `o${i}` });
    await owner.clock("2027-01-05");
    await ok(app.post(`${owner.subscription}/change-plan`, { plan: "pro" }));
    await owner.clock("2027-02-20");
    const ids = pluck(await owner.invoices(), "id");
    for (const { amount, received_on, names } of order)
      await owner.pay(amount, { received_on, invoice_id: ids[names] });
    const invoices = await owner.invoices();
    const { balance, credit, status } = await owner.read();
    const bills = invoices
      .filter(({ kind }) => kind !== "fine")
      .map((invoice) => {
        const fines = invoices.filter(({ fine_for }) => fine_for === invoice.id);
        return [invoice.period_start, invoice.status, invoice.balance, sumOf(fines), pluck(fines, "balance")];
      });
    books.push({ balance, credit, status, bills });
  }
  expect(books).toEqual(Array(6).fill(books[0]));
});

test("reversing the transfer that took a fine away brings the fine back, unless it was waived", async () => {
  const owner = await lateOwner();
  await reverse(await owner.pay(54_000, { received_on: "2027-01-07" }));
  expect(pluck(await owner.invoices(), "status", "balance")).toEqual([
    ["open", 54_000],
    ["void", 0],
    ["open", 2700],
  ]);
  await ok(correct((await owner.invoices())[2], "void"));
  await reverse(await owner.pay(54_000, { received_on: "2027-01-07" }));
  expect((await owner.read()).balance).toBe(54_000);
});

test("a mistaken payment and its reversal fine nobody who paid in time", async () => {
  const owner = await enrol(await openShop());
  const mistake = await owner.pay(54_000);
  for (const day of ["2027-01-05", "2027-02-05"]) {
    await owner.clock(day);
    await owner.pay(54_000);
  }
  await owner.clock("2027-02-20");
  await reverse(mistake);
  expect(await owner.read()).toMatchObject({ status: "active", balance: 0, credit: 0 });
});

test("money stays on the invoice that it paid in time, though that is the oldest debt", async () => {
  const app = await openShop();
  const owner = await enrol(app);
  const lines = [{ description: "Work", unit_amount: 10_000, tax_percent: 0 }];
  const work = await ok(app.post(`${owner.path}/invoices`, { lines, blocks: true }));
  await ok(correct(work, "write-off"));
  await owner.pay(54_000);
  await owner.clock("2027-02-02");
  const february = await owner.pay(54_000);
  await owner.clock("2027-02-20");
  const { id } = await ok(correct(work, "reissue"));
  await owner.pay(4000);
  await reverse(february);
  expect((await owner.invoices()).find((invoice) => invoice.id === id).balance).toBe(6000);
});

test.each(["on the day", "two days ahead"])(
  "reversing an old payment fines its own invoice, and none that was paid %s since",
  async (when) => {
    const owner = await enrol(await openShop());
    const first = await owner.pay(54_000);
    const days = when === "on the day" ? ["02-01", "03-01", "04-01"] : ["01-30", "02-27", "03-30"];
    for (const day of days) {
      await owner.clock(`2027-${day}`);
      await owner.pay(54_000);
    }
    await owner.clock("2027-04-20");
    await reverse(first);
    expect(pluck(await owner.invoices(), "balance")).toEqual([54_000, 0, 0, 0, 2700]);
    await owner.pay(54_000, { received_on: "2027-01-01" });
    expect(await owner.read()).toMatchObject({ status: "active", balance: 0, credit: 0 });
  },
);

test("a fine keeps its own percentage", async () => {
  const owner = await lateOwner();
  await configure("billing", { FINE_PERCENT: "2" });
  await owner.pay(14_000, { received_on: "2027-01-07" });
  expect(await fined(owner)).toBe(2000);
});

test.each([
  [14_000, "open", 2000],
  [54_000, "credited", 0],
])("a credit note of %i leaves the invoice %s, and its fine at %i", async (amount, status, fine) => {
  const owner = await lateOwner();
  expect((await ok(correct((await owner.invoices())[0], "credit-notes", { amount }))).status).toBe(status);
  expect(await fined(owner)).toBe(fine);
});

test("a small shortfall is not late, and is brought forward to the next invoice", async () => {
  const owner = await enrol(await openShop());
  await owner.pay(53_500);
  expect(await owner.clock("2027-01-31")).toMatchObject({ status: "active", balance: 500, chased: 0 });
  expect(await owner.events("invoice.reminder")).toEqual([]);
  await owner.clock("2027-02-01");
  expect((await owner.invoices())[1]).toMatchObject({ total: 54_000, brought_forward: 500 });
  await owner.pay(54_500);
  expect(pluck(await owner.invoices(), "status")).toEqual(["paid", "paid"]);
});

test.each([
  ["oldest first", () => undefined],
  ["each to its own invoice", (invoices) => invoices.at(-1).id],
])("shortfalls that add up to more than the tolerance are late, paid %s", async (_, names) => {
  const owner = await enrol(await openShop());
  const statuses = [];
  for (const month of ["01", "02", "03"]) {
    await owner.clock(`2027-${month}-02`);
    await owner.pay(53_500, { invoice_id: names(await owner.invoices()) });
    statuses.push((await owner.clock(`2027-${month}-20`)).status);
  }
  expect(statuses).toEqual(["active", "active", "suspended"]);
});

test("with no tolerance, one unit short is late", async () => {
  await configure("billing", { SHORTFALL_PERCENT: "0" });
  const owner = await enrol(await openShop());
  await owner.pay(53_999);
  expect((await owner.clock("2027-01-20")).status).toBe("suspended");
});

test("on the day that a suspension ends, what covers the new invoice pays it ahead of the fine", async () => {
  const owner = await enrol(await openShop());
  await owner.clock("2027-04-10");
  await owner.pay(54_000);
  await owner.pay(54_000);
  expect(pluck(await owner.invoices(), "kind", "balance")).toEqual([
    ["subscription", 0],
    ["fine", 2700],
    ["subscription", 0],
  ]);
});

test("invoices that are fined on one day each follow the money that came in time", async () => {
  const app = await openShop();
  const owner = await enrol(app);
  await owner.pay(54_000);
  const invoice = { lines: [{ description: "Call-out", unit_amount: 100_000, tax_percent: 0 }], blocks: true };
  for (let i = 0; i < 4; i++) await ok(app.post(`${owner.path}/invoices`, invoice));
  await owner.clock("2027-01-14");
  expect(await fined(owner)).toBe(4 * 5000);
  const payment = await owner.pay(240_000, { received_on: "2027-01-07" });
  expect(await fined(owner)).toBe(3000 + 5000);
  await reverse(payment);
  expect(await fined(owner)).toBe(4 * 5000);
});

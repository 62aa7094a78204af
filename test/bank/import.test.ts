import { env } from "cloudflare:workers";
import { beforeEach, expect, test } from "vitest";
import { instant, openShop, pluck } from "../billing/shop.ts";
import { admin, cron, newApp, ok, refusal } from "../harness/api.ts";
import { advanceTo } from "../harness/clock.ts";
import { d1Fault, interceptD1 } from "../harness/d1.ts";
import { configure } from "../harness/env.ts";
import { likeProduction } from "../harness/production.ts";
import { act, bankOf, camt, csv, payer } from "./bank.ts";

let app, bank, amina;
beforeEach(async () => {
  app = await openShop();
  bank = bankOf(app);
  amina = await payer(app, "Amina");
  await advanceTo(instant("2027-01-09"));
});
const counts = async (file, fields) => {
  const { imported, duplicates, matched } = await bank.import(file, fields);
  return [imported, duplicates, matched];
};
const days = (from, to) =>
  csv(
    ...Array.from({ length: to - from + 1 }, (_, i) => ({
      day: `2027-01-0${from + i}`,
      text: amina.reference,
      amount: "10.00",
    })),
  );

test("overlapping files that race count each line once", async () => {
  const reports = await Promise.all([days(1, 8), days(2, 9), days(1, 8), days(1, 8)].map((file) => bank.import(file)));
  expect(pluck(reports, "imported").reduce((a, b) => a + b)).toBe(9);
  expect([(await amina.payments()).length, await amina.owes()]).toEqual([9, 45_000]);
});

test("equal lines with no ids all count, and none of them twice", async () => {
  const line = { text: amina.reference };
  expect(await counts(csv(line, line))).toEqual([2, 0, 2]);
  expect(await counts(csv(line, line))).toEqual([0, 2, 0]);
  expect(await counts(csv(line, line, line))).toEqual([1, 2, 1]);
});

test("a line is known with its id in one file and none in another, and equal lines with other ids are new", async () => {
  const line = { id: "A100", text: amina.reference };
  await bank.import(csv(line));
  expect(await counts(csv(line, { id: "A100", amount: "1.00" }))).toEqual([1, 1, 0]);
  expect(await counts(csv({ ...line, id: "A101" }))).toEqual([1, 0, 1]);
});

test("one account's CSV and camt overlap, and another account's equal line is its own", async () => {
  await bank.import(csv({ text: `Transfer ${amina.reference}` }, { ref: "FT900100", amount: "5.00" }));
  const lines = [
    { id: "C1", text: amina.reference },
    { id: "FT900100", amount: "5.00", text: amina.reference },
  ];
  expect(await counts(camt("MV001", ...lines))).toEqual([0, 2, 0]);
  // The camt named the customer of the line that waited.
  expect(await amina.owes()).toBe(-500);
  const twin = { day: "2027-01-09", text: amina.reference };
  for (const account of ["MV001", "MV002"]) expect(await counts(camt(account, twin))).toEqual([1, 0, 1]);
});

test("a line that one format dates by its value day, and another by its booking, is not credited again", async () => {
  await bank.import(`Value date,Description,Amount\n2027-01-02,${amina.reference},540.00`);
  expect(await counts(camt("MV001", { day: "2027-01-04", id: "C1", text: amina.reference }))).toEqual([1, 0, 0]);
  const [repeat] = await bank.transfers("unmatched");
  expect(await refusal(act(repeat, "match", { customer_id: amina.id }))).toBe("409 maybe_recorded");
  expect(await amina.owes()).toBe(0);
});

test("a line that the bank has worded anew is not credited again", async () => {
  const other = { day: "2027-01-06", amount: "1.00" };
  await bank.import(csv({ text: amina.reference }, other));
  expect(await counts(csv({ text: `Booked ${amina.reference}` }, other))).toEqual([1, 1, 0]);
  const repeat = (await bank.transfers()).at(-1);
  expect(await refusal(act(repeat, "match", { customer_id: amina.id }))).toBe("409 maybe_recorded");
});

test.for([
  ["a line that both have", (text) => csv({ text }, { amount: "1.00" })],
  ["its balance", (text) => `Date,Description,Amount,Balance\n2027-01-05,${text},540.00,640.00`],
])("a single day that is exported again in other words is known by %s", async ([, file]) => {
  for (const text of [amina.reference, `Booked ${amina.reference}`]) await bank.import(file(text));
  expect([await amina.owes(), (await bank.transfers()).at(-1).reason]).toEqual([0, "maybe_recorded"]);
});

test("a file that is cut short in its last amount is not credited again when it comes whole", async () => {
  const file = `Date,Transaction ID,Description,Amount\n2027-01-05,TX900101,${amina.reference},540.40`;
  expect(await counts(file.slice(0, -3))).toEqual([1, 0, 1]);
  expect(await counts(file)).toEqual([1, 0, 0]);
  const [cut, whole] = await bank.transfers();
  expect(await refusal(act(whole, "match", { customer_id: amina.id }))).toBe("409 maybe_recorded");
  await ok(act(cut, "unmatch"));
  await ok(act(whole, "match", { customer_id: amina.id }));
  expect(await amina.owes()).toBe(-40);
});

test.for([5, 6])("lines whose ids a spreadsheet has changed are not credited again (last day: %i)", async (last) => {
  const line = (day, id, amount) => ({ day: `2027-01-0${day}`, id, amount, text: amina.reference });
  for (const zeros of ["00", ""])
    await bank.import(csv(line(5, `${zeros}12345678`, "500.00"), line(last, `${zeros}12345679`, "40.00")));
  expect([await amina.owes(), pluck(await bank.transfers("unmatched"), "reason")]).toEqual([
    0,
    ["maybe_recorded", "maybe_recorded"],
  ]);
});

test("what a file with no ids was cut short in waits, and is not credited beside the whole line", async () => {
  const byAmount = `Date,Description,Amount\n2027-01-02,Other,1.00\n2027-01-03,${amina.reference},270.00`;
  const byText = `Date,Amount,Description\n2027-01-07,1.00,Other\n2027-01-08,270.00,${amina.reference}`;
  for (const file of [byAmount, byText]) for (const text of [file.slice(0, -4), file]) await bank.import(text);
  const stubs = (await bank.transfers("unmatched")).filter(({ text }) => text !== "Other");
  expect(pluck(stubs, "reason")).toEqual(["cut_short", "unknown_payer"]);
  expect(await refusal(act(stubs[1], "match", { customer_id: amina.id }))).toBe("409 maybe_recorded");
  expect(await amina.owes()).toBe(0);
});

test("a file that is read again in another way credits nothing twice", async () => {
  await advanceTo(instant("2027-02-03"));
  const file = csv({ day: "01/02/2027", text: amina.reference });
  expect((await bank.send(file)).body).toMatchObject({ status: 422, needs: "date_order" });
  expect(await counts(file, { date_order: "dmy", columns: '{"text": null}' })).toEqual([1, 0, 0]);
  expect(await counts(file, { columns: '{"text": 1}' })).toEqual([0, 1, 0]);
  expect(await counts(file, { date_order: "mdy" })).toEqual([1, 0, 0]);
  expect(pluck(await amina.payments(), "received_on")).toEqual(["2027-02-01"]);
});

test("a dry run gives the import's figures, and stores nothing", async () => {
  await bank.import(days(1, 2));
  const file = `${days(2, 4)}\n2027-01-04,Unknown,7.00\n2027-01-04,Fee,-1.00\n2027-01-04,Nothing,0.00`;
  const dry = await bank.import(file, { dry_run: "true" });
  expect(await bank.transfers()).toHaveLength(2);
  expect(dry).toMatchObject({
    credits: 4,
    credit_total: 3700,
    matched: 2,
    columns: { text: ["Description"] },
    skipped: [{ count: 1 }],
  });
  expect({ ...(await bank.import(file)), id: null }).toEqual(dry);
  expect(await refusal(bank.send(file, { dryrun: "true" }))).toBe("422 invalid_request");
});

test("it says when balances do not add up, and when days are missing", async () => {
  const file = (...rows) => ["Date,Description,Amount,Balance", ...rows].join("\n");
  const codes = async (text) => pluck((await bank.import(text, { currency: "MVR" })).warnings, "code");
  expect(await codes(file("2027-01-01,a,1.00,1.00", "2027-01-02,b,1.00,5.00"))).toEqual(["balances_differ"]);
  expect(await codes(file("2027-01-05,c,1.00,6.00"))).toEqual([]);
  expect(await codes(file("2027-01-08,d,1.00,9.00"))).toEqual(["days_missing"]);
});

test("whichever D1 call fails, before or after it lands, a second try credits each line once", async () => {
  for (const lands of [false, true]) {
    for (let failing = 1, calls = Infinity; failing <= calls; failing++) {
      const own = await newApp();
      const customer = await payer(own, "Bakr");
      const file = csv({ text: customer.reference, amount: "270.00" }, { text: customer.reference, amount: "270.00" });
      calls = 0;
      const db = interceptD1(env.BILLING_DB, async (send, { queries }) => {
        if (!queries.some(({ sql }) => sql.includes("bank_")) || ++calls !== failing) return send();
        if (lands) await send();
        throw d1Fault();
      });
      await configure("billing", { BILLING_DB: db });
      if ((await bankOf(own).send(file)).status !== 200) {
        await bankOf(own).import(file);
      }
      await configure("billing", { BILLING_DB: env.BILLING_DB });
      expect([await customer.owes(), pluck(await bankOf(own).transfers(), "status")]).toEqual([
        0,
        ["matched", "matched"],
      ]);
    }
  }
});

test("cron matches what an import stored and could not finish", async () => {
  const failing = (send, { queries }) =>
    queries.some(({ sql }) => sql.includes("bank_transfer_parts")) ? Promise.reject(d1Fault()) : send();
  await configure("billing", { BILLING_DB: interceptD1(env.BILLING_DB, failing) });
  expect((await bank.send(csv({ text: amina.reference }))).status).toBeGreaterThanOrEqual(500);
  await configure("billing", { BILLING_DB: env.BILLING_DB });
  await cron("billing");
  expect(await amina.owes()).toBe(0);
});

test("thousands of equal lines stay within production's limits", async () => {
  const { breaches } = await likeProduction();
  const file = csv(
    ...Array.from({ length: 3000 }, (_, i) => ({ text: i % 100 ? `Payer ${i} of Flat 12-${i}` : amina.reference })),
  );
  const { id } = await bank.import(file);
  expect(await ok(admin.post(`/v1/statements/${id}/continue`))).toEqual({ matched: 30, pending: 0 });
  expect(await counts(`${file}\n`)).toEqual([0, 3000, 0]);
  expect([...breaches]).toEqual([]);
});

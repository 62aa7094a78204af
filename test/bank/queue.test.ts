import { beforeEach, expect, test } from "vitest";
import { instant, openShop, pluck } from "../billing/shop.ts";
import { signedIn } from "../console/tab.ts";
import { admin, newApp, ok, refusal } from "../harness/api.ts";
import { advanceTo } from "../harness/clock.ts";
import { journalTotals, report } from "../reports/read.ts";
import { act, bankOf, csv, payer } from "./bank.ts";

let app, bank, amina, bakr;
beforeEach(async () => {
  app = await openShop();
  bank = bankOf(app);
  [amina, bakr] = [await payer(app, "Amina"), await payer(app, "Bakr")];
  await advanceTo(instant("2027-01-10"));
});
async function waiting(line) {
  await bank.import(csv(line));
  return (await bank.transfers()).at(-1);
}
const isFined = async (customer) => pluck(await customer.invoices(), "kind").includes("fine");

test("a line is split, and unmatching it reverses every part", async () => {
  const line = await waiting({ amount: "1080.00" });
  expect(await refusal(act(line, "match", { customer_id: amina.id, amount: 108_001 }))).toBe("422 invalid_request");
  expect(await ok(act(line, "match", { customer_id: amina.id, amount: 54_000 }))).toMatchObject({
    status: "unmatched",
    remaining: 54_000,
  });
  expect((await ok(act(line, "match", { customer_id: bakr.id }))).status).toBe("matched");
  expect([await amina.owes(), await bakr.owes()]).toEqual([0, 0]);
  expect(await refusal(act(line, "ignore"))).toBe("409 transfer_matched");
  expect(await ok(act(line, "unmatch"))).toMatchObject({ status: "unmatched", remaining: 108_000, parts: [] });
  expect([await amina.owes(), await bakr.owes()]).toEqual([54_000, 54_000]);
});

test("of matches that race, one wins", async () => {
  const line = await waiting({});
  const answers = await Promise.all(
    [amina, bakr, amina, bakr].map(({ id }) => act(line, "match", { customer_id: id })),
  );
  expect(pluck(answers, "status").sort()).toEqual([200, 409, 409, 409]);
  expect((await amina.owes()) + (await bakr.owes())).toBe(54_000);
});

test("reversing a matched payment by hand puts its line back, and nothing matches it alone again", async () => {
  const file = csv({ id: "BLAZ100200", text: amina.reference });
  await bank.import(file);
  await ok(admin.post(`/v1/payments/${(await amina.payments())[0].id}/reverse`, { reason: "Meant for Bakr" }));
  await bank.import(file);
  expect(await bank.transfers()).toMatchObject([{ status: "unmatched", reason: "undone", remaining: 54_000 }]);
  await bakr.pay(54_000, { reference: "BLAZ100200" });
  expect(await bank.transfers()).toMatchObject([{ status: "matched", customer_id: bakr.id }]);
});

test("a strong suggestion holds a fine off until the line is ignored, whatever becomes of a slip", async () => {
  const line = await waiting({ payer: "Amina Lettings" });
  await ok(admin.post(`/v1/slips/${(await amina.claim()).id}/reject`, { reason: "Unreadable" }));
  await advanceTo(instant("2027-01-12"));
  expect([await isFined(amina), await isFined(bakr)]).toEqual([false, true]);
  await ok(act(line, "ignore"));
  expect(await isFined(amina)).toBe(true);
});

test("a hold ends when its line goes to someone else", async () => {
  const line = await waiting({ payer: "Amina Lettings" });
  await advanceTo(instant("2027-01-12"));
  await ok(act(line, "match", { customer_id: bakr.id }));
  expect([await isFined(amina), await bakr.owes()]).toEqual([true, 0]);
});

test("old and unrelated credits hold nobody", async () => {
  await bank.import(
    csv(
      { payer: "Amina Lettings", day: "2026-12-05" },
      { payer: "Bakr Lettings", amount: "12.00" },
      { text: "Flat 2" },
    ),
  );
  await advanceTo(instant("2027-01-12"));
  expect([await isFined(amina), await isFined(bakr)]).toEqual([true, true]);
});

test("the console asks for a strange file's columns, shows the effect, and remembers the layout", async () => {
  const tab = await signedIn();
  const upload = (day) =>
    tab.submit("/console/bank/import", {
      app_id: app.id,
      file: new File([`Päivä;Viesti;Euroa\n2027-01-0${day};${amina.reference};270,00`], "a.csv"),
    });
  const asked = await upload(5);
  expect(asked.text).toContain("Say below how to read this file");
  const filled = await tab.fill(asked.path, { date: "0", text: "1", amount: "2" });
  expect(await amina.owes()).toBe(54_000);
  expect((await tab.post(asked.path, filled)).text).toContain("1 transfer matched");
  const known = await upload(6);
  expect(known.text).toContain("Will be matched 1");
  await tab.post(known.path, known.form);
  expect(await amina.owes()).toBe(0);
});

test("a typed payment takes its line's day, and the fine follows, until the line is unmatched", async () => {
  await advanceTo(instant("2027-01-12"));
  await amina.pay(54_000, { reference: "FT300400" });
  await bakr.pay(54_000, { reference: "FT300401", received_on: "2027-01-09" });
  const state = async (it) => [(await it.payments()).map(({ received_on }) => received_on), await it.owes()];
  await bank.import(csv({ id: "FT300400" }, { id: "FT300401", day: "2027-01-11" }));
  expect([await state(amina), await state(bakr)]).toEqual([
    [["2027-01-05"], 0],
    [["2027-01-11"], 2700],
  ]);
  const cash = (await report("cash?interval=day&from=2027-01-01")).data.filter(({ received }) => received !== 0);
  expect(cash).toMatchObject(["2027-01-05", "2027-01-11"].map((from) => ({ from, received: 54_000, reversed: 0 })));
  expect((await report("aged-debt?on=2027-01-10")).totals).toMatchObject([{ days_1_to_30: 54_000, credit: 0 }]);
  expect(await journalTotals("to=2027-01-10")).toMatchObject({ "assets:bank": 540, "assets:receivable": 540 });

  for (const line of await bank.transfers("matched")) await ok(act(line, "unmatch"));
  expect([await state(amina), await state(bakr)]).toEqual([
    [["2027-01-12"], 2700],
    [["2027-01-09"], 0],
  ]);
});

test("where a bank leaves signs off, a transfer that may be money out waits, whatever it quotes", async () => {
  const line = (type, memo) => `<STMTTRN><TRNTYPE>${type}<DTPOSTED>20270105<TRNAMT>540<MEMO>${memo}</STMTTRN>`;
  const lines = [line("FEE", "Charges"), line("XFER", amina.reference), line("CREDIT", bakr.reference)];
  await bank.import(`<OFX><STMTRS><CURDEF>MVR${lines.join("")}</STMTRS></OFX>`);
  expect(await bank.transfers("unmatched")).toMatchObject([{ reason: "unsigned" }]);
  expect([await amina.owes(), await bakr.owes()]).toEqual([54_000, 0]);
});

test("the console matches in one click, unmatches, and ignores old lines", async () => {
  const tab = await signedIn();
  const line = await waiting({ payer: "Amina <b>Lettings</b>" });
  const queue = await tab.open(`/console/bank?app_id=${app.id}`);
  expect(queue.html).not.toContain("<b>");
  const [accept] = /(?<=action=")[^"]+accept[^"]+/.exec(queue.html);
  expect((await tab.post(accept, { _once: crypto.randomUUID() })).text).toContain("Amina Lettings is credited");
  await tab.submit(`/console/bank/${line.id}/unmatch`);
  expect((await tab.open(`/console/bank/${line.id}?search=bak`)).html).toContain(`match/${bakr.id}`);
  await tab.submit(`/console/bank/${line.id}/match/${bakr.id}`, { amount: "40.00" });
  expect((await tab.submit(`/console/bank/ignore?app_id=${app.id}`, { through: "2027-01-05" })).text).toContain(
    "1 transfer ignored",
  );
  expect([await amina.owes(), await bakr.owes()]).toEqual([54_000, 50_000]);
});

test("the Overview says how far the bank is read, and warns of a fine on older books", async () => {
  await payer(await newApp({ sandbox: false }), "Live");
  await advanceTo(instant("2027-01-18"));
  const tab = await signedIn();
  await bankOf().import(csv({ day: "2027-01-12" }));
  expect((await tab.open("/console")).text).toMatch(/read up to [^.]*12[^.]*1 customer will be fined or blocked/);
  await bankOf().import(csv({ day: "2027-01-17" }));
  expect((await tab.open("/console")).text).not.toContain("will be fined");
});

test("the bank is never read up to a day to come, and a file's last reading says how far", async () => {
  await advanceTo(instant("2027-01-18"));
  const tab = await signedIn();
  const readUpTo = async (date_order) => {
    await bankOf().import(csv({ day: "01/03/2027" }), { date_order });
    return /read up to (\d+ \w+)/.exec((await tab.open("/console/bank")).text)[1];
  };
  expect([await readUpTo("dmy"), await readUpTo("mdy")]).toEqual(["18 Jan", "3 Jan"]);
});

import { beforeEach, expect, test } from "vitest";
import { instant, openShop, pluck } from "../billing/shop.ts";
import { admin, cron, newApp, ok, refusal } from "../harness/api.ts";
import { advanceTo } from "../harness/clock.ts";
import { act, bankOf, camt, csv, payer } from "./bank.ts";

let app, bank, amina, bakr;
beforeEach(async () => {
  app = await openShop();
  bank = bankOf(app);
  [amina, bakr] = [await payer(app, "Amina"), await payer(app, "Bakr")];
  await advanceTo(instant("2027-01-07"));
});
const reasons = async () => pluck(await bank.transfers("unmatched"), "reason");
const slipStatus = async ({ id }) => (await ok(admin.get(`/v1/slips/${id}`))).status;
const typeIn = (customer, fields) =>
  admin.post("/v1/payments", { customer_id: customer.id, amount: 54_000, ...fields });

test("a reference is found however it is cased, broken or surrounded, and the payment takes the line's day", async () => {
  const { reference } = amina;
  const texts = [
    `rent ${reference.toLowerCase()} thanks`,
    reference.replace(/.{4}/g, "$& "),
    `${reference.slice(0, 7)}\n${reference.slice(7)} 2027`,
    `SURF${reference.replace(/.{4}(?=.)/g, "$&-")}JAN`,
  ];
  const report = await bank.import(csv(...texts.map((text) => ({ text, amount: "135.00" }))));
  expect(report).toMatchObject({ credits: 4, credit_total: 54_000, imported: 4, matched: 4, pending: 0 });
  expect(pluck(await amina.payments(), "received_on")).toEqual(Array(4).fill("2027-01-05"));
  expect(await amina.owes()).toBe(0);
});

test("a reference with any one digit wrong, dropped or swapped is suggested and never matched", async () => {
  const { reference } = amina;
  const spoilt = [...reference].flatMap((digit, at) => {
    const [before, after] = [reference.slice(0, at), reference.slice(at + 1)];
    return at < 2
      ? []
      : [
          before + ((Number(digit) + 1) % 10) + after,
          before + after,
          before + after.slice(0, 1) + digit + after.slice(1),
        ];
  });
  const texts = [...new Set(spoilt)].filter((text) => text !== reference);
  expect((await bank.import(csv(...texts.map((text) => ({ text }))))).matched).toBe(0);
  for (const { suggestions } of await bank.transfers()) {
    expect(suggestions[0]).toMatchObject({ customer_id: amina.id, reason: expect.stringContaining("nearly") });
  }
});

test("suggestions come from a name, a whole invoice number and the amount, best first", async () => {
  const lines = [{ text: "Invoice no. 2" }, { text: "inv 1812", amount: "5.00" }, { payer: "AMINA LETTINGS PVT LTD" }];
  expect((await bank.import(csv(...lines))).matched).toBe(0);
  const [numbered, inside, named] = pluck(await bank.transfers(), "suggestions");
  expect(numbered[0]).toMatchObject({ customer_id: bakr.id, reason: expect.stringContaining("invoice 2") });
  expect(inside).toEqual([]);
  expect(pluck(named, "customer_id")).toEqual([amina.id, bakr.id]);
});

test("a line that was recorded by hand under the bank's reference is linked, wherever the file has it", async () => {
  const paid = [
    await amina.pay(54_000, { reference: "trf 88 1204" }),
    await bakr.pay(54_000, { reference: "FT 770 011" }),
  ];
  const report = await bank.import(
    csv({ id: "TRF881204", text: amina.reference }, { text: "From Bakr, ref: FT770011." }),
  );
  expect(report.matched).toBe(2);
  expect((await bank.transfers()).map(({ parts }) => parts[0].payment_id)).toEqual(pluck(paid, "id"));
  expect([await amina.owes(), await bakr.owes()]).toEqual([0, 0]);
});

test("the same customer, amount and day under another reference waits, and a match only links it", async () => {
  for (const customer of [amina, bakr]) await customer.pay(54_000, { received_on: "2027-01-05" });
  await bank.import(csv({ text: amina.reference }, { text: bakr.reference }));
  expect(await reasons()).toEqual(["maybe_recorded", "maybe_recorded"]);
  const [first, second] = await bank.transfers();
  await ok(act(first, "match", { customer_id: amina.id }));
  await ok(act(second, "match", { customer_id: bakr.id, separate: true }));
  expect([await amina.owes(), await bakr.owes()]).toEqual([0, -54_000]);
  await ok(act(first, "unmatch"));
  expect(await amina.owes()).toBe(0);
});

test.for([
  ["with the day that it was sent", "2027-01-07", "2027-01-04"],
  ["with no day, two weeks on", "2027-01-19", undefined],
])("money that is typed %s counts once, before its line or after", async ([, today, received_on]) => {
  await advanceTo(instant(today));
  await ok(typeIn(amina, { reference: "By phone", received_on }));
  await bank.import(csv({ text: amina.reference }, { text: bakr.reference }));
  expect(await reasons()).toEqual(["maybe_recorded"]);
  await ok(act((await bank.transfers("unmatched"))[0], "match", { customer_id: amina.id }));
  expect(await refusal(typeIn(bakr, { reference: "By letter", received_on }))).toBe("409 maybe_recorded");
  for (const customer of [amina, bakr]) expect(await customer.payments()).toHaveLength(1);
});

test("next month's money is not taken for the line of a few weeks before", async () => {
  await bank.import(csv({ text: amina.reference }));
  await advanceTo(instant("2027-02-02"));
  await ok(typeIn(amina, { reference: "By phone" }));
  expect(await amina.owes()).toBe(0);
});

test("a line whose reference was typed for another customer waits, and is not credited to both", async () => {
  const wrong = await bakr.pay(54_000, { reference: "FT300400" });
  await bank.import(csv({ ref: "FT300400", text: amina.reference }));
  expect([await reasons(), await amina.owes()]).toEqual([["maybe_recorded"], 54_000]);
  await ok(admin.post(`/v1/payments/${wrong.id}/reverse`, { reason: "Not theirs" }));
  await ok(act((await bank.transfers())[0], "match", { customer_id: amina.id }));
  expect([await amina.owes(), await bakr.owes()]).toEqual([0, 54_000]);
});

test.for(["Rent", "Jan 2027", "rent 01/2027", "2027-01-05", "INV-1042"])(
  "a slip or a payment under %s, which anyone might write, takes no stranger's line",
  async (ref) => {
    const slip = await bakr.claim(ref);
    await bakr.pay(100, { reference: ref });
    await bank.import(csv({ ref }, { ref, amount: "1.00" }, { ref, text: amina.reference }));
    expect(await reasons()).toEqual(["unknown_payer", "unknown_payer"]);
    expect([await slipStatus(slip), await amina.owes()]).toEqual(["pending", 0]);
  },
);

test("a reference that was typed with another amount waits", async () => {
  await amina.pay(50_000, { reference: "B-1" });
  await bank.import(csv({ id: "B-1", text: amina.reference }));
  expect(await reasons()).toEqual(["maybe_recorded"]);
  expect(await refusal(act((await bank.transfers())[0], "match", { customer_id: amina.id }))).toBe(
    "409 maybe_recorded",
  );
});

test("a payment typed after its line was credited is refused, under any reference, unless it is separate", async () => {
  await bank.import(csv({ id: "BLAZ100200", ref: "FT300400", text: amina.reference }));
  expect(await refusal(typeIn(amina, { reference: "blaz 100200" }))).toBe("409 reference_exists");
  expect(await refusal(typeIn(bakr, { reference: "FT300400" }))).toBe("409 reference_exists");
  expect(await refusal(typeIn(amina, { reference: "By phone" }))).toBe("409 maybe_recorded");
  await ok(typeIn(amina, { reference: "By phone", separate: true }));
});

test("a payment typed, or a slip approved, while its line waits takes that line out of the queue", async () => {
  await bank.import(csv({ id: "BLAZ100200" }, { id: "BLAZ100201" }));
  await ok(typeIn(amina, { reference: "BLAZ100200" }));
  await ok(admin.post(`/v1/slips/${(await bakr.claim()).id}/approve`, { amount: 54_000, reference: "BLAZ100201" }));
  expect(pluck(await bank.transfers("matched"), "customer_id")).toEqual([amina.id, bakr.id]);
  expect([await amina.owes(), await bakr.owes()]).toEqual([0, 0]);
});

test("a slip with a line's reference and amount is approved, whichever came first", async () => {
  const early = await amina.claim("blaz 100200");
  const short = await bakr.claim("BLAZ100201", "50000");
  await bank.import(csv({ id: "BLAZ100200" }, { id: "BLAZ100201" }));
  expect([await slipStatus(early), await slipStatus(short)]).toEqual(["approved", "pending"]);
  expect((await bakr.claim("BLAZ100201")).status).toBe("approved");
  expect([await amina.owes(), await bakr.owes()]).toEqual([0, 0]);
});

test("a slip for money that a statement credits is never paid as well", async () => {
  const before = await amina.claim();
  await bank.import(csv({ id: "BLAZ100200", text: amina.reference }, { id: "BLAZ100201", text: bakr.reference }));
  expect(await slipStatus(before)).toBe("approved");
  const after = await bakr.claim();
  const approve = (reference) => admin.post(`/v1/slips/${after.id}/approve`, { amount: 54_000, reference });
  expect(await refusal(approve("Seen it"))).toBe("409 maybe_recorded");
  expect((await ok(approve("BLAZ100201"))).payment_id).toBe((await bakr.payments())[0].id);
  await bank.import(csv({ id: "BLAZ100202", text: bakr.reference, amount: "1.00" }));
  expect((await bakr.claim("BLAZ100202", "100")).status).toBe("approved");
  expect([await amina.owes(), await bakr.owes()]).toEqual([0, -100]);
});

test("two customers' claims on one line wait for a person", async () => {
  for (const customer of [amina, bakr]) await customer.claim("BLAZ100200");
  await amina.claim("BLAZ100201");
  await bank.import(
    csv(
      { id: "BLAZ100200" },
      { id: "BLAZ100201", text: bakr.reference },
      { text: `${amina.reference} ${bakr.reference}` },
    ),
  );
  expect(await reasons()).toEqual(Array(3).fill("several_claims"));
});

test("lines that share a bank reference, or have none, each get a payment", async () => {
  const report = await bank.import(
    csv(
      { id: "SAME0001", text: amina.reference },
      { id: "SAME0001", text: bakr.reference },
      { id: "", text: bakr.reference },
    ),
  );
  expect(report.matched).toBe(3);
});

test("another currency, a batch, and a day before the customer or after their clock all wait", async () => {
  await amina.clock("2027-01-08");
  const text = amina.reference;
  await bank.import(
    csv(
      { text, day: "2026-01-05", currency: "MVR" },
      { text, currency: "USD" },
      { text, day: "2027-01-09", currency: "MVR" },
    ),
  );
  await bank.import(camt("MV001", { text, amount: "1080.00", count: 2 }));
  expect(await reasons()).toEqual(["before_customer", "other_currency", "ahead_of_clock", "batch"]);
  await amina.clock("2027-01-09");
  await bank.import(csv({ text, day: "2027-01-09", currency: "MVR" }));
  expect(await amina.owes()).toBe(0);
});

test("a line dated tomorrow is matched tomorrow", async () => {
  await bank.import(csv({ text: amina.reference, day: "2027-01-08" }));
  await advanceTo(instant("2027-01-08"));
  await cron("billing");
  expect(await amina.owes()).toBe(0);
});

test("sandbox and live never mix", async () => {
  const live = await payer(await newApp({ sandbox: false }), "Live");
  const file = csv({ text: amina.reference }, { text: live.reference });
  for (const each of [bankOf(), bank]) expect(await each.import(file)).toMatchObject({ imported: 2, matched: 1 });
  const [stray] = await bankOf().transfers("unmatched");
  expect(pluck(stray.suggestions, "customer_id")).not.toContain(amina.id);
  expect(await refusal(act(stray, "match", { customer_id: amina.id }))).toBe("404 customer_not_found");
  expect([await amina.owes(), await live.owes()]).toEqual([0, 0]);
});

test("an account that a person matched is certain, until it pays for someone else", async () => {
  const from = (amount, text = "Transfer") => bank.import(csv({ account: "7701 0001", amount, text }));
  await from("1.00", amina.reference);
  expect((await from("2.00")).matched).toBe(0);
  await ok(act((await bank.transfers("unmatched"))[0], "match", { customer_id: amina.id }));
  expect((await from("3.00")).matched).toBe(1);
  expect((await from("4.00", bakr.reference)).matched).toBe(1);
  expect((await from("5.00")).matched).toBe(0);
  expect([await amina.owes(), await bakr.owes()]).toEqual([53_400, 53_600]);
});

test.for([
  ["the bank marks", { reversal: true, text: "R-77001122" }],
  ["only mirrors the credit", { text: "Return of R-77001122" }],
])("a reversal that %s is put before a person, whose match reverses the payment", async ([, debit]) => {
  await bank.import(camt("MV001", { id: "R-77001122", text: amina.reference }));
  const file = camt(
    "MV001",
    { id: "X2", day: "2027-01-06", out: true, ...debit },
    { id: "X3", day: "2027-01-06", out: true, text: "Rent" },
  );
  expect([(await bank.import(file)).reversals, (await bank.import(file)).reversals]).toEqual([1, 0]);
  const [reversal] = await bank.transfers("unmatched");
  expect([reversal.amount, reversal.suggestions[0].customer_id, await amina.owes()]).toEqual([-54_000, amina.id, 0]);
  await ok(act(reversal, "match", { customer_id: amina.id }));
  expect([await amina.owes(), pluck(await bank.transfers(), "status")]).toEqual([54_000, ["ignored", "matched"]]);
});

test("a credit that the same file takes back frees nobody", async () => {
  const file = csv({ text: amina.reference }, { text: amina.reference, amount: "-540.00", day: "2027-01-06" });
  for (const dry_run of ["true", "false"]) expect((await bank.import(file, { dry_run })).matched).toBe(0);
  expect(await reasons()).toEqual(["reversed", "reversal"]);
});

const refundTo = (customer, fields) =>
  admin.post("/v1/refunds", {
    customer_id: customer.id,
    amount: 54_000,
    reference: "Sent back",
    reason: "Twice",
    ...fields,
  });
const lineOf = ({ reference }, day, amount = "540.00") => ({ day: `2027-01-0${day}`, text: reference, amount });

test("a refund's own line is no reversal, whether it is recorded before the import or after", async () => {
  const out = (customer, ref) => ({ ...lineOf(customer, 7, "-540.00"), ref });
  await bank.import(csv(...[amina, amina, bakr, bakr].map(({ reference }) => ({ text: reference }))));
  await ok(refundTo(amina, { reference: "OUT778812" }));
  expect((await bank.import(csv(out(amina, "OUT778812"), out(bakr, "OUT778813")))).reversals).toBe(1);
  const { id: refund_id } = await ok(refundTo(bakr));
  const [line] = await bank.transfers("unmatched");
  expect((await act(line, "match", { customer_id: bakr.id })).body).toMatchObject({
    code: "maybe_recorded",
    refund_id,
  });
  expect([await amina.owes(), await bakr.owes()]).toEqual([0, 0]);
  await ok(act(line, "match", { customer_id: bakr.id, separate: true }));
  expect(await bakr.owes()).toBe(54_000);
});

test("the bounce of money that is not in the books takes no earlier payment in its place", async () => {
  await bank.import(csv(lineOf(amina, 1), lineOf(bakr, 1), lineOf(bakr, 5)));
  await ok(admin.post(`/v1/payments/${(await bakr.payments())[1].id}/reverse`, { reason: "Bounced" }));
  await bank.import(csv(lineOf(amina, 6), lineOf(amina, 7, "-540.00"), lineOf(bakr, 7, "-540.00")));
  const bounces = (await bank.transfers()).filter(({ amount }) => amount < 0);
  for (const [i, { id: customer_id }] of [amina, bakr].entries())
    expect(await refusal(act(bounces[i], "match", { customer_id }))).toBe("409 nothing_to_reverse");
  expect([await amina.owes(), await bakr.owes()]).toEqual([0, 0]);
  await ok(act(bounces[0], "match", { customer_id: amina.id, separate: true }));
  expect(await amina.owes()).toBe(54_000);
});

test("a refund that comes back counts once, whether it is reversed before the import or after", async () => {
  await bank.import(csv(...[amina, amina, bakr, bakr].map((customer) => lineOf(customer, 1))));
  const [hers, his] = await Promise.all(
    [amina, bakr].map((it) => ok(refundTo(it, { reference: it.id, sent_on: "2027-01-04" }))),
  );
  const reverse = ({ id }, separate) => admin.post(`/v1/refunds/${id}/reverse`, { reason: "Came back", separate });
  await ok(reverse(hers));
  expect((await bank.import(csv(lineOf(amina, 6), lineOf(bakr, 6)))).matched).toBe(1);
  const [waiting] = await bank.transfers("unmatched");
  expect(await refusal(act(waiting, "match", { customer_id: amina.id }))).toBe("409 maybe_recorded");
  expect(await refusal(reverse(his))).toBe("409 maybe_recorded");
  expect([await amina.owes(), await bakr.owes()]).toEqual([-54_000, -54_000]);
  await ok(reverse(his, true));
});

test("a refund that comes back under its own reference counts once, however late, and so does one that is typed", async () => {
  const chandra = await payer(app, "Chandra");
  const all = [amina, bakr, chandra];
  await bank.import(csv(...[...all, ...all].map((customer) => lineOf(customer, 1))));
  const [hers, his, theirs] = await Promise.all(
    all.map((it, i) => ok(refundTo(it, { reference: `OUT7000${i}`, sent_on: "2027-01-04" }))),
  );
  const reverse = ({ id }) => admin.post(`/v1/refunds/${id}/reverse`, { reason: "Came back" });
  await ok(reverse(hers));
  expect(await refusal(typeIn(amina, { reference: "RT70001" }))).toBe("409 maybe_recorded");
  await ok(typeIn(chandra, { reference: "RT70002", separate: true }));
  expect(await refusal(reverse(theirs))).toBe("409 maybe_recorded");
  await advanceTo(instant("2027-01-25"));
  const late = (customer, { reference }) => ({ day: "2027-01-24", text: customer.reference, ref: reference });
  expect((await bank.import(csv(late(amina, hers), late(bakr, his)))).matched).toBe(1);
  expect(await refusal(reverse(his))).toBe("409 maybe_recorded");
  expect(await Promise.all(all.map(({ owes }) => owes()))).toEqual(Array(3).fill(-54_000));
});

test("a bounce counts where its file comes before its credit's, or its payment was typed", async () => {
  const debit = (ref) => ({ day: "2027-01-06", text: "Debit adj", amount: "-540.00", ref });
  await ok(typeIn(bakr, { reference: "TX900002", received_on: "2027-01-03" }));
  expect((await bank.import(csv(debit("TX900001"), debit("TX900002"), debit("TX900003")))).reversals).toBe(1);
  await ok(act((await bank.transfers("unmatched"))[0], "match", { customer_id: bakr.id }));
  const credits = csv({ ...lineOf(amina, 2), ref: "TX900001" }, { ...lineOf(amina, 7), ref: "TX900003" });
  expect((await bank.import(credits, { dry_run: true })).matched).toBe(1);
  expect((await bank.import(credits)).matched).toBe(1);
  expect([await reasons(), await amina.owes(), await bakr.owes()]).toEqual([["reversed"], 0, 54_000]);
});

test("a credit waits whatever became of its bounce, and whoever typed it in meanwhile", async () => {
  const debit = (text, ref) => ({ day: "2027-01-06", text, amount: "-540.00", ref });
  await bank.import(csv(debit("Returned transfer", "FT27092AAA111"), debit("Debit", "FT27092AAA222")));
  await ok(act((await bank.transfers("unmatched"))[0], "ignore", { reason: "No such payment" }));
  await ok(typeIn(bakr, { reference: "FT27092AAA222", received_on: "2027-01-02" }));
  await bank.import(csv({ ...lineOf(amina, 2), ref: "FT27092AAA111" }, { ...lineOf(bakr, 2), ref: "FT27092AAA222" }));
  expect([await reasons(), await amina.owes()]).toEqual([["reversed", "reversed"], 54_000]);
});

test("a refund whose line was matched as a reversal is not recorded again", async () => {
  await bank.import(csv(...[1, 2, 3].map((day) => lineOf(amina, day))));
  await bank.import(csv(lineOf(amina, 6, "-540.00")));
  await ok(act((await bank.transfers("unmatched"))[0], "match", { customer_id: amina.id }));
  expect(await refusal(refundTo(amina))).toBe("409 maybe_recorded");
  await ok(refundTo(amina, { separate: true }));
});

test("a refund's line under another reference does not make a new payment look bounced", async () => {
  await bank.import(csv(lineOf(amina, 1), lineOf(amina, 2)));
  await ok(refundTo(amina));
  expect((await bank.import(csv(lineOf(amina, 6), lineOf(amina, 7, "-540.00")))).matched).toBe(1);
  expect([await reasons(), await amina.owes()]).toEqual([["reversal"], -54_000]);
});

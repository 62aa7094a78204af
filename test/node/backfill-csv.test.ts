import { expect, test } from "vitest";
import { checkRows } from "../../src/cli/backfill/check.ts";
import { couponCounter } from "../../src/cli/backfill/coupons.ts";
import { readTable } from "../../src/cli/backfill/csv.ts";
import { FIELDS, HEADINGS, keyOf } from "../../src/cli/backfill/headings.ts";
import { toSheet } from "../../src/cli/backfill/sheet.ts";

const PLANS = [
  { code: "standard", name: "Standard", currency: "MVR", interval: "month", amount: 50_000, tax_percent: 8 },
  { code: "dollars", name: "Dollars", currency: "USD", interval: "month" },
  { code: "old", name: "Old", archived: true },
];
const today = "2027-01-05";
const HEADER = "owner_id,name,plan,paid_through\n";
function check(text, options = {}, customers) {
  const read = (file) => file && readTable(Buffer.from(file), "utf-8", options);
  const { rows } = toSheet(read(text), { ...options, today }, read(customers));
  return checkRows(rows, { plans: PLANS, coupons: [], today }, options);
}
const outcome = (row) => row.error ?? (row.ended ? "skipped" : { ...row.customer, balance: row.balance });
/** What becomes of each of these cells, in a column with that heading. */
const cells = (heading, texts, options) =>
  check(
    `owner_id,name,plan,paid_through,${heading}\n${texts.map((text, i) => `o${i},A,standard,trial,"${text}"`).join("\n")}`,
    options,
  ).map(outcome);
const naming = (...words) => words.map((word) => expect.stringContaining(word));
const dates = (texts, defaults) =>
  check(HEADER + texts.map((text, i) => `o${i},A,standard,"${text}"`).join("\n"), defaults).map(
    (row) => row.customer?.paid_through ?? row.error,
  );

test.each([
  ["a clean file", `${HEADER}o1,"Sample, Ltd",standard,2027-03-31`],
  ["semicolons, a BOM and CRLF", "\uFEFFowner_id;name;plan;paid_through\r\no1;Sample, Ltd;standard;31.03.2027\r\n"],
  [
    "a title and empty rows",
    'Landlords, March\n\n Owner ID \tPaid Through\tPLAN\tName\n\t\t\t\n o1\t"Mar 31, 2027"\tStandard\tSample, Ltd\n',
  ],
  [
    "other columns and a time of day",
    'id,owner_id,name,plan,paid_through,notes\n7,o1,"Sample, Ltd",standard,3/31/2027 0:00,x',
  ],
])("%s gives the same customer", (_form, text) => {
  expect(check(text).map(({ customer }) => customer)).toEqual([
    { external_ref: "o1", name: "Sample, Ltd", plan: "standard", paid_through: "2027-03-31" },
  ]);
});

test("a date that could be read two ways is settled by its file or by the option, and never guessed", () => {
  expect(dates(["01/02/2027"])).toEqual([expect.stringContaining("could be 2027-02-01 or 2027-01-02")]);
  expect(dates(["01/02/2027", "31/01/2027"])).toEqual(["2027-02-01", "2027-01-31"]);
  expect(dates(["01/02/2027"], { dateOrder: "mdy" })).toEqual(["2027-01-02"]);
  expect(dates(["01/02/2027", "31/01/2027", "01/31/2027"])[0]).toContain("--date-order");
});

test("dates are read however they are spelt, and the day counts as written", () => {
  const spellings = [
    "9 Sept 2029",
    "9th of September 2029",
    "2029-09-09T23:30:00Z",
    "2029-09-09 01:00:00+05:00",
    "47370",
    "47370.5",
    "1883649600",
  ];
  expect(dates(spellings)).toEqual(spellings.map(() => "2029-09-09"));
  expect(dates(["29-04-30", "30/04/2029"])).toEqual([...naming("ambiguous"), "2029-04-30"]);
});

test.each(["2027-02-30", "2029", "soon", "12"])("%s is not taken for a date", (text) => {
  expect(dates([text])).toEqual([expect.stringContaining("is not a date")]);
});

test("each bad row is named by the number that a spreadsheet shows", () => {
  const rows = ["o1,A,gold,trial", "", "o2,Sample, Ltd,standard,trial", ",A,standard,trial", "o4,A,standard,"];
  expect(check(HEADER + rows.join("\n")).map(({ row, error }) => `${row} ${error}`)).toEqual(
    ['2 There is no plan "gold"', "4 It has more cells", "5 It has no owner_id", "6 It has no paid_through"].map(
      (start) => expect.stringContaining(start),
    ),
  );
});

test("Doorbell's own export changes details, and never brings today's balance as an opening one", () => {
  const file =
    "name,status,balance,credit,mrr,external_ref,customer_id,app_id\n'=A,active,220.00,0.00,200.00,'00123,cus_1,app_1";
  expect(() => check(file, { correct: true })).toThrow("--ignore balance --ignore credit --ignore status");
  const options = { correct: true, ignore: ["balance", "credit", "status"], lacks: ["plan", "paid_through"] };
  expect(check(file, options).map(outcome)).toEqual([{ external_ref: "00123", name: "=A" }]);
});

test("every status of Doorbell's own is understood, and a correction may leave a plan empty", () => {
  const file = "owner_id,name,plan,status,balance,currency\na,A,standard,suspended,5,MVR\nb,B,,none,5,MVR";
  expect(check(file, { paidThrough: "2027-03-01" })).toMatchObject([{ status: "owing" }, { status: "ended" }]);
  const details = check("owner_id,name,plan\nb,B,", { correct: true, lacks: ["paid_through"] });
  expect(details.map(outcome)).toEqual([{ external_ref: "b", name: "B" }]);
});

test("a repeated row counts once, and rows that disagree both fail", () => {
  const id = "01JGFJJZ00000000000000000A";
  const rows = [
    `${id},A,standard,trial`,
    `${id.toLowerCase()},A,standard,trial`,
    "o2,B,standard,2027-03-01",
    "o2,B,standard,2027-04-01",
  ];
  expect(check(HEADER + rows.join("\n"))).toMatchObject([
    { customer: { external_ref: id } },
    { duplicate: true },
    { error: expect.stringContaining("Row 5") },
    { error: expect.stringContaining("Row 4") },
  ]);
});

test.each([
  ["a,b\n1,2", "No row is a header"],
  [`${HEADER}o1,"A,standard,trial\no2,B,standard,trial`, "Row 2 has a quote"],
  ["owner_id,name,plan,plan\n", "Two columns are headed plan"],
  [Buffer.from(`${HEADER}o1,Café`, "latin1"), "--encoding"],
])("a file that cannot be trusted is refused whole: %#", (text, message) => {
  expect(() => check(text)).toThrow(message);
});

const DEFAULTS = { plan: "old", paidThrough: "2020-01-01" };

test("a default never hides a column: it is used, or the run stops and names it", () => {
  const [row] = check("Owner ID,Name,Plan name,Paid until (UTC)\no1,A,Standard,2029-04-30", DEFAULTS);
  expect(row.customer).toMatchObject({ plan: "standard", paid_through: "2029-04-30" });
  for (const heading of [
    "Expiry",
    "Paid until (exclusive)",
    "Package",
    "No. of seats bought",
    "Balance (cents)",
    "Cancelled on",
    "Deleted at",
    "Users",
    "Number of users",
    "Owes",
    "Credits",
    "Discount",
    "Trial expires",
  ]) {
    const text = `owner_id,name,${heading}\no1,A,1`;
    expect(() => check(text, DEFAULTS)).toThrow(`"${heading}" may be`);
    expect(check(text, { plan: "standard", paidThrough: "trial", ignore: [heading] })[0].error).toBeUndefined();
  }
  expect(() => cells("State", ["Cancelled"])).toThrow('"State" may be the status');
  const foreign = "owner_id,name,Seit,Tarif,Bezahlt bis\no1,A,30.04.2019,Standard,30.04.2099";
  expect(() => check(foreign, { ...DEFAULTS, planWords: ["standard"] })).toThrow(
    /^"Tarif" may be the plan.*\n"Bezahlt bis" may be the paid_through/,
  );
  const chosen = check("owner_id,name,plan,Expiry\no1,A,standard,2029-05-01", { column: ["renews_on=expiry"] });
  expect(chosen[0].customer.paid_through).toBe("2029-04-30");
});

test("the id is the owner's, or the run stops", () => {
  const refOf = (headings, ids, options) =>
    check(`${headings},name,plan,paid_through\n${ids},A,standard,trial`, options)[0].external_ref;
  expect(refOf("id,owner_id (metadata)", "sub_1NqAbCdEfGh,o1")).toBe("o1");
  expect(refOf("Customer ID,property_id", "o1,p9")).toBe("o1");
  expect(() => refOf("id,Customer ID", "7,o1")).toThrow('Any of "id", "Customer ID"');
  expect(() => refOf("id", "sub_1NqAbCdEfGh")).toThrow("are Stripe's");
  expect(() => refOf("owner_id", "sub_1NqAbCdEfGh")).toThrow("Stripe's ids");
  expect(refOf("id,Customer ID", "7,o1", { column: ["external_ref=Customer ID"] })).toBe("o1");
  expect(() => refOf("id", "7", { column: ["external_ref=uid"] })).toThrow('No column is headed "uid"');
});

test("a missing column is one message", () => {
  expect(() => check("name,plan,paid_through\nA,standard,trial")).toThrow("no column for owner_id");
  expect(() => check("owner_id,plan\no1,standard")).toThrow(/no column for name, nor for paid_through/);
});

test("what a spreadsheet has spoilt, and a footer, are refused by row", () => {
  const ids = ["1.2E+14", "#REF!", "#N/A", "1042.0", "NULL", "Total: 6", "12E45", "total-fitness"];
  const rows = check(`owner_id,name\n${ids.map((id) => `${id},Total Fitness`).join("\n")}`, {
    plan: "standard",
    paidThrough: "trial",
  });
  expect(rows.map(({ error }) => error)).toEqual([
    ...naming("rewritten", "#REF!", "#N/A", "rewritten", "no owner_id", "total"),
    undefined,
    undefined,
  ]);
  expect(check("name,owner_id\nTotal,25", { plan: "standard", paidThrough: "trial" })[0].error).toContain("total");
});

test("who has left is not subscribed, and a status that is not known is not guessed", () => {
  expect(cells("Status", ["Cancelled", "canceled", "INACTIVE", "incomplete_expired"])).toEqual(
    Array(4).fill("skipped"),
  );
  expect(cells("Status", ["Active", "", "maybe"])).toMatchObject([
    { plan: "standard" },
    { plan: "standard" },
    ...naming("not known"),
  ]);
  expect([...cells("Active", ["No"]), ...cells("Cancelled?", ["TRUE"])]).toEqual(["skipped", "skipped"]);
});

test("details, seats and terms are read as people write them", () => {
  expect(cells("Billing address", ["12 Orchid Magu,\r\nMalé"])).toMatchObject([{ address: "12 Orchid Magu, Malé" }]);
  for (const field of ["email", "address", "tax_number"]) {
    expect(cells(field, ["NULL", "n/a", "-"]).map((row) => [row.name, row[field]])).toEqual(
      Array(3).fill(["A", undefined]),
    );
  }
  expect(cells("VAT No.", ["1004005GST501"])).toMatchObject([{ tax_number: "1004005GST501" }]);
  expect(cells("Seats", ["5", "5.0", "1,200", "0", "2.5"])).toMatchObject([
    { quantity: 5 },
    { quantity: 5 },
    { quantity: 1200 },
    ...naming("quantity", "whole"),
  ]);
  expect(cells("Terms", ["Net 30", "14 days", "Due on receipt"]).map(({ terms_days }) => terms_days)).toEqual([
    30, 14, 0,
  ]);
});

test("a balance is in major units, and is never guessed", () => {
  const balances = (texts, options) => cells("Balance", texts, options).map((row) => (row.name ? row.balance : row));
  expect(balances(["1,080.50", "MVR 540", "0.00", "-", "12 DR"])).toEqual([108_050, 54_000, 0, 0, 1200]);
  expect(balances(["(20)", "20 CR", "-0.50"])).toEqual([-2000, -2000, -50]);
  expect(balances(["1.250", "7,5"])).toEqual([125_000, 750]);
  expect(balances(["1.250"], { decimalMark: "." })).toEqual([125]);
  expect(balances(["1.250", "$5", "some"])).toEqual(naming("ambiguous", "not in MVR", "not an amount"));
});

test("money in another currency is refused, however that is written", () => {
  const balances = (plan, texts) =>
    check(`owner_id,name,balance\n${texts.map((text, i) => `o${i},A,${text}`).join("\n")}`, {
      plan,
      paidThrough: "trial",
    }).map((row) => row.balance ?? row.error);
  const foreign = ["50 kr", "R$ 50.00", "50 zł", "Rs. 50", "CA$50.00", "Rf 50"];
  expect(balances("dollars", foreign)).toEqual(naming(...foreign.map(() => "not in USD")));
  expect(balances("dollars", ["$50", "US$ 50", "50 usd", "50"])).toEqual(Array(4).fill(5000));
  expect(balances("standard", ["Rf. 50", "MVR 50"])).toEqual([5000, 5000]);
});

test("a column of credit comes off the balance", () => {
  const rows = check(
    `${HEADER.trim()},Balance,Credit balance\no1,A,standard,trial,10,\no2,A,standard,trial,10,100\no3,A,standard,trial,,-5`,
  );
  expect(rows.map((row) => row.balance ?? row.error)).toEqual([1000, -9000, ...naming("below 0")]);
});

test("a trial ends on the day that the row gives", () => {
  const rows = [
    "o1,A,standard,,trialing,2027-03-01",
    "o2,A,standard,,,2027-03-01",
    "o3,A,standard,2027-01-31,active,2026-03-01",
  ];
  expect(check(`${HEADER.trim()},status,Trial end\n${rows.join("\n")}`)).toMatchObject([
    { trial_end: "2027-03-01", customer: { trial_days: 55 } },
    { trial_end: "2027-03-01" },
    { trial_end: undefined, customer: { paid_through: "2027-01-31" } },
  ]);
});

test("who is not to renew does not, and a later end is warned of", () => {
  const rows = ["No,", "Yes,", ",2027-02-01 10:00", ",2027-06-01"].map(
    (cells, i) => `o${i},A,standard,2027-01-31,${cells}`,
  );
  const checked = check(`${HEADER.trim()},Auto renew,Cancel At (UTC)\n${rows.join("\n")}`);
  expect(checked.map(({ customer, endsLater }) => customer.cancel_at_period_end ?? endsLater)).toEqual([
    true,
    undefined,
    true,
    "2027-06-01",
  ]);
  expect(cells("Billing frequency", ["Every month", "Annual"])).toMatchObject([
    { plan: "standard" },
    ...naming("Annual"),
  ]);
});

test("Stripe's two exports are joined, with ended subscriptions left out and a second live one refused", () => {
  const subscriptions = `id,Customer ID,Customer Email,Plan,Quantity,Currency,Interval,Status,Current Period End (UTC)
sub_00000001,cus_0000000A,a@example.com,price_1,3,mvr,month,canceled,2026-01-09 08:00
sub_00000002,cus_0000000A,a@example.com,price_1,3,mvr,month,active,2029-05-01 08:00
sub_00000003,cus_0000000B,b@example.com,price_1,1,mvr,month,active,2029-05-01 08:00
sub_00000004,cus_0000000B,b@example.com,price_1,1,mvr,month,active,2029-05-01 08:00
sub_00000005,cus_0000000C,c@example.com,price_1,1,mvr,year,active,2029-05-01 08:00`;
  const customers = `id,Email,Name,Address Line1,Address City,Currency,Account Balance,Plan,uid (metadata)
cus_0000000A,a@example.com,Coral,12 Orchid Magu,Malé,mvr,540.00,price_9,a
cus_0000000B,b@example.com,,,,mvr,0.00,,b
cus_0000000C,c@example.com,C,,,mvr,0.00,,c
cus_0000000D,d@example.com,,,,mvr,20.00,,d`;
  expect(() => check(subscriptions, {}, customers)).toThrow('--column "external_ref=uid (metadata)"');
  const options = { column: ["external_ref=uid"], mapPlan: ["price_1=standard"] };
  const details = { name: "Coral", email: "a@example.com", address: "12 Orchid Magu, Malé" };
  expect(check(subscriptions, options, customers).map(outcome)).toEqual([
    "skipped",
    { external_ref: "a", ...details, plan: "standard", quantity: 3, paid_through: "2029-04-30", balance: 54_000 },
    ...naming("Row 5", "Row 4", "interval is year"),
    { external_ref: "d", name: "d@example.com", email: "d@example.com", currency: "MVR", balance: 2000 },
  ]);
});

test.each([
  ["2035-02-28,2035-01-31 08:00,,", 31],
  ["2035-02-28,2035-01-30,2033-12-31,", 30],
  ["2035-02-28,2034-11-30,2033-05-31,", 31],
  ["2035-02-28,2034-02-28,2032-02-29,", 29],
  ["2035-02-28,2035-02-10,2035-02-10,2035-03-31", 31],
  ["2035-04-30,2035-03-31,soon,", 31],
  ["2035-02-28,2035-01-28,2033-12-31,", undefined],
  ["2035-03-28,2035-01-31,2033-12-31,", undefined],
  ["2021-02-28,2021-01-31,,", undefined],
])("a period's end, its start, the first day and the anchor of %s give the anchor day %s", (dates, day) => {
  const headings = "Current Period End (UTC),Current Period Start (UTC),Start Date (UTC),Billing Cycle Anchor (UTC)";
  expect(check(`owner_id,name,plan,${headings}\no1,A,standard,${dates}`)[0].customer.anchor_day).toBe(day);
});

test("a dry run refuses a coupon that has expired, or that earlier rows have used up", () => {
  const coupons = [
    { code: "OLD", expires_at: "2020-01-01T00:00:00Z" },
    { code: "FEW", uses: 1, max_uses: 2 },
  ];
  const count = couponCounter(coupons, Date.parse(today));
  expect(() => count("old")).toThrow("has expired");
  count("few");
  expect(() => count("FEW")).toThrow("no uses left");
});

test("a row says so where its price is not its plan's, for one seat or for all, with tax or without", () => {
  const prices = ["500.00", "540", '"1,000.00"', '"1.080,00"', "", "450.00"];
  const rows = prices.map((price, i) => `o${i},A,standard,trial,2,${price}`);
  const said = check(["owner_id,name,plan,paid_through,seats,Amount", ...rows].join("\n")).map((row) => row.repriced);
  expect(said).toEqual([
    ...Array(5).fill(undefined),
    ...naming('was 450.00, and the plan "standard" costs MVR 500.00'),
  ]);
});

test("each field's own name is a heading for it", () => {
  expect(FIELDS.filter((field) => !HEADINGS[field].includes(keyOf(field)))).toEqual([]);
});

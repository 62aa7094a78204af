import { expect, test } from "vitest";
import { checkRows } from "../../src/cli/backfill/check.ts";
import { readCsv } from "../../src/cli/backfill/csv.ts";

const PLANS = [
  { code: "standard", name: "Standard" },
  { code: "old", name: "Old", archived: true },
];
const HEADER = "owner_id,name,plan,paid_through\n";
const check = (text, defaults = {}) => checkRows(readCsv(Buffer.from(text), "utf-8"), PLANS, defaults);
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

test.each(["2027-02-30", "46400", "soon", "2027-01-31T20:00:00Z"])("%s is not taken for a date", (text) => {
  expect(dates([text])).toEqual([expect.stringContaining("is not a date")]);
});

test("each bad row is named by the number that a spreadsheet shows", () => {
  const rows = [
    "o1,A,gold,trial",
    "",
    "o2,Sample, Ltd,standard,trial",
    ",A,standard,trial",
    "o3,A,old,trial",
    "o4,A,standard,",
  ];
  expect(check(HEADER + rows.join("\n")).map(({ row, error }) => `${row} ${error}`)).toEqual(
    [
      '2 There is no plan "gold"',
      "4 It has more cells",
      "5 It has no owner_id",
      "6 The plan",
      "7 It has no paid_through",
    ].map((start) => expect.stringContaining(start)),
  );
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

import { expect, test } from "vitest";
import { MAX_STATEMENT_BYTES } from "../../../src/billing/bank/formats/read.ts";
import { StatementOptions } from "../../../src/billing/bank/formats/types.ts";
import { linesOf, read, refusalOf } from "./files.ts";

const EUR = { currency: "EUR" };
const HEADER = "Date,Description,Amount\n";
const amounts = (file, options = {}) => linesOf(file, { ...EUR, ...options }).map(({ amount }) => amount);

test.each([
  ["a clean file", `${HEADER}2027-01-15,Rent,1540.50\n2027-01-16,Fee,-2`],
  [
    "semicolons and decimal commas",
    "\uFEFFBuchungstag;Verwendungszweck;Betrag\r\n15.01.27;Rent;1.540,50\r\n16.01.27;Fee;2,00-\r\n",
  ],
  [
    "a title and a total",
    `Statement, January\n\n${HEADER}15 Jan 2027,Rent,"€1,540.50"\n,,\n16-JAN-27,Fee,(2.00)\nTotal,,1538.50`,
  ],
  [
    "credit and debit columns",
    "Posted Date\tDetails\tMoney out\tMoney in\r1/15/2027\tRent\t-\t1540.5\r1/16/2027\tFee\t2\t0",
  ],
  ["negative debits", "Date|Memo|Debit|Credit\n20270115|Rent||1'540.50\n20270116|Fee|-2.00|"],
  [
    "a direction column",
    "Date,Text,Amount,Kind\n2027-01-15T23:30:00-05:00,Rent,1540.50,CR\n2027-01-16 08:00,Fee,2.00,DR",
  ],
  ["a suffix, and the header again", `${HEADER}2027/01/15,Rent,1540.50 Cr\n${HEADER}2027/01/16,Fee,2.00 Dr`],
])("%s gives the same lines", (_form, file) => {
  expect(linesOf(file, EUR)).toMatchObject([
    { day: "2027-01-15", amount: 154050, currency: "EUR", text: "Rent", reversal: false },
    { day: "2027-01-16", amount: -200, currency: "EUR", text: "Fee", reversal: false },
  ]);
});

test.each([
  ["date_order", `${HEADER}01/02/2027,A,5`, { date_order: "mdy" }, { day: "2027-01-02" }],
  ["date_order", `${HEADER}27-01-15,A,5`, { date_order: "ymd" }, { day: "2027-01-15" }],
  ["decimal_mark", `${HEADER}2027-01-15,A,1.250`, { decimal_mark: "," }, { amount: 125000 }],
  [
    "columns",
    "Päivä;Viesti;Määrä\n15.1.2027;Vuokra 2;5,00",
    { columns: { date: "päivä", amount: 2 } },
    { amount: 500 },
  ],
  ["columns", "Date,Amount,Amount\n2027-01-15,5,6", { columns: { amount: 2 } }, { amount: 600 }],
  ["columns", "Date,Amount,Status\n2027-01-15,5,Q7", { columns: { status: null } }, { amount: 500 }],
  [
    "columns",
    "Date,Amount,Type\n2027-01-15,5,Debit\n2027-01-15,5,Cheque",
    { columns: { direction: null } },
    { amount: 500 },
  ],
  [
    "encoding",
    Uint8Array.from(`${HEADER}2027-01-15,Caf\x82,5`, (it) => it.charCodeAt(0)),
    { encoding: "ibm852" },
    { text: "Café" },
  ],
])("it asks for %s where it cannot be sure, and then reads the file: %#", (needs, file, answer, line) => {
  expect(refusalOf(file, EUR)).toMatchObject({ status: 422, code: "statement_unclear", needs });
  expect(linesOf(file, StatementOptions.parse({ ...EUR, ...answer }))[0]).toMatchObject(line);
});

test.each([
  ["Flow", "Masuk", "Keluar"],
  ["Вид", "Приход", "Расход"],
  ["Type", "Deposit", "Card payment at a shop"],
  ["Direction", "Tulo", "Meno"],
  ["Category", "Rent received", "Fee"],
])("with no signs and no balance, a column %s of %s and %s is asked about, once", (heading, money_in, money_out) => {
  const file = (...words) =>
    [`Date,Description,Amount,${heading}`, ...words.map((word) => `2027-01-15,A,5,${word}`)].join("\n");
  expect(refusalOf(file(money_out, money_in), EUR)).toMatchObject({
    needs: "money_out",
    message: expect.stringContaining(money_out),
  });
  for (const rows of [[money_out], [money_out, money_out]])
    expect(refusalOf(file(...rows), EUR).needs).toBe("money_out");
  const { csv } = read(file(money_in, money_out), { ...EUR, money_in, money_out });
  const layouts = new Map([[csv.signature, csv.layout]]);
  expect(amounts(file(money_out, money_in), { layouts })).toEqual([-500, 500]);
  expect(amounts(file(money_out), { layouts })).toEqual([-500]);
  expect(refusalOf(file("Other"), { ...EUR, layouts }).needs).toBe("money_out");
  expect(amounts(file("Other", money_out), { layouts, money_in: "other" })).toEqual([500, -500]);
});

test.each([
  "Date,Amount,Who\n2027-01-15,5,Aisha Ali\n2027-01-16,7,Bakr Hassan",
  "Date,Amount,Type\n2027-01-15,5,Transfer\n2027-01-16,7,Transfer",
  "Date,Amount,Type\n2027-01-15,5,Incoming transfer\n2027-01-16,7,Incoming transfer",
  "Date,Amount,Branch,Account name,Notes\n2027-01-15,5,Male,Acme,Rent\n2027-01-16,7,Addu,Acme,",
  "Date,Amount,Type\n2027-01-15,+5,Transfer\n2027-01-16,+7,Cheque",
  "Date,Amount,Type,Balance\n2027-01-15,5,Transfer,105\n2027-01-16,7,Cheque,112",
  "Date,Amount,Type\n2027-01-15,5,Deposit\n2027-01-15,0,Check\n2027-01-16,7,Deposit",
  `${HEADER}2027-01-01,B/F,9\n2027-01-01,Opening Ledger Balance,9\n2027-01-15,A,5\n2027-01-16,B,7`,
])("a file of credits alone is read without a question: %#", (file) => {
  expect(amounts(file)).toEqual([500, 700]);
});

test("that one file held only credits is not remembered of the next", () => {
  const file = (word) => `Date,Amount,Type\n2027-01-15,5,Transfer\n2027-01-16,7,${word}`;
  const { csv } = read(file("Cheque"), { ...EUR, columns: { direction: null } });
  const layouts = new Map([[csv.signature, csv.layout]]);
  expect(refusalOf(file("Card"), { ...EUR, layouts }).needs).toBe("money_out");
  expect(amounts(file("Card"), { layouts, money_in: "Transfer", money_out: "Card" })).toEqual([500, -700]);
});

test("the file's currency comes before the option, and the fallback serves only a file with no hint of one", () => {
  const plain = `${HEADER}2027-01-15,A,5`;
  const fallback = { fallbackCurrency: "MVR" };
  expect(refusalOf(plain).needs).toBe("currency");
  expect(read(plain, fallback)).toMatchObject({ currencyAssumed: true, statements: [{ currency: "MVR" }] });
  expect(linesOf("Date,Amount (KWD)\n2027-01-15,1.5", EUR)).toMatchObject([{ currency: "KWD", amount: 1500 }]);
  expect(linesOf(`Currency:,JPY\n${HEADER}2027-01-15,A,"5,000"`, EUR)).toMatchObject([
    { currency: "JPY", amount: 5000 },
  ]);
  expect(refusalOf(`${HEADER}2027-01-15,A,$5`, fallback).needs).toBe("currency");
  expect(refusalOf("Date,Amount,Valuutta\n2027-01-15,5,SEK", fallback).needs).toBe("currency");
});

test("a refusal shows the columns, and the answer is remembered for the next file of that layout", () => {
  const { csv: asked } = refusalOf('15/01/2027,Ali,Bij,"5,00"\n16/01/2027,Shop,Af,"7,00"', EUR);
  expect(asked).toMatchObject({ headings: null, sample: [["15/01/2027", "Ali", "Bij", "5,00"], expect.anything()] });
  const { csv } = read('15/01/2027,Ali,Bij,"5,00"\n16/01/2027,Shop,Af,"7,00"', {
    ...EUR,
    columns: { date: 0, credit: 3 },
  });
  expect(csv).toMatchObject({ signature: asked.signature, columns: { direction: 2 }, ignored: [1] });
  const layouts = new Map([[csv.signature, JSON.parse(JSON.stringify(csv.layout))]]);
  expect(linesOf('01/02/2027,Shop,Af,"1.000"', { ...EUR, layouts })).toMatchObject([
    { day: "2027-02-01", amount: -100000 },
  ]);
});

test("how dates and amounts are written is remembered for one account, until its files disagree", () => {
  const layouts = new Map();
  const file = (row) => `Date,Own account,Amount,Currency\n${row}`;
  function learn(row) {
    const { csv } = read(file(row), { layouts });
    layouts.set(csv.signature, csv.layout);
  }
  const asks = (row) => refusalOf(file(row), { layouts }).needs;
  learn("01/13/2027,US-1,5.00,USD");
  expect([asks("02/03/2027,DE-2,5,USD"), asks("02/03/2027,US-1,5,EUR")]).toEqual(["date_order", "date_order"]);
  expect(asks('13/03/2027,DE-2,"2,500",EUR')).toBe("decimal_mark");
  learn("13/01/2027,DE-2,5,EUR");
  expect(linesOf(file('02/03/2027,US-1,"2,500",USD'), { layouts })).toMatchObject([
    { day: "2027-02-03", amount: 250_000 },
  ]);
  learn("13/01/2027,US-1,5,USD");
  expect(asks("02/03/2027,US-1,5,USD")).toBe("date_order");
});

test("a file that ends in the middle of a row is refused, and short rows otherwise are not", () => {
  const header = "Date,Amount,Description,Balance\n";
  const cut = `${header}2027-01-15,10.00,A,110.00\n2027-01-16,71`;
  expect(refusalOf(cut, EUR)).toMatchObject({
    code: "statement_unreadable",
    message: expect.stringContaining("row 3"),
  });
  expect(amounts("Date;Amount;\n2027-01-15;10")).toEqual([1000]);
  expect(amounts(`${cut}\r\n`)).toEqual([1000, 7100]);
  expect(amounts(`${header}2027-01-15,10.00\n2027-01-16,71`)).toEqual([1000, 7100]);
});

test("every row that gives no line is listed, with the reason", () => {
  const rows = ["My bank", "Date,Details,Amount,Status", "2027-01-14,Opening balance,90,", "2027-01-15,A,5,Pending"];
  const file = [...rows, "2027-01-15,B,6,Completed", "2027-01-15,Notice,,", "Total,,6,"].join("\n");
  expect(amounts(file)).toEqual([600]);
  expect(read(file, EUR).skipped.map(({ row, reason }) => `${row} ${reason}`)).toEqual([
    "1 above_header",
    "3 balance_or_total",
    "4 not_booked",
    "6 no_amount",
    "7 balance_or_total",
  ]);
});

test.each([
  [`${HEADER}2027-01-15,A,1,250.00`, "Row 2 has more cells"],
  [`${HEADER}2027-01-15,"A,5\n2027-01-16,B,6`, "Row 2 has a quote"],
  [`${HEADER}2027-01-15,A,5\n2027-01-16,Re`, "Row 3 ends before its amount"],
  [`${HEADER}2027-02-30,A,5`, '"2027-02-30" is not a date'],
  [`${HEADER},Summer rent,5`, 'Row 2: "" is not a date'],
  [`${HEADER}2027-01-15,A,1.2E+3`, "is not an amount"],
  [`${HEADER}2027-01-15,A,0.125`, "is not an amount in EUR"],
  ["Date,Debit,Credit\n2027-01-15,5,6", "both a credit and a debit"],
  ["Date,Amount,Balance\n2027-01-15,5,105\n2027-01-16,7,98", "The balance falls"],
  ["Date,Amount,Balance\n2027-01-14,1,100\n2027-01-15,9,\n2027-01-15,7,102", "The balance falls"],
  ["Date,Amount,B/A\n2027-01-15,5,A\n2027-01-16,7,B", "may call some rows money out"],
  [`${HEADER}2027-01-15,${"a".repeat(70_000)},5`, "Row 2 is too long"],
  [`Date,Amount,Jenis\n${"2027-01-15,5,Setor tunai\n2027-01-15,5,Tarik\n2027-01-15,5,Biaya\n".repeat(2)}`, '"Biaya"'],
  [`${HEADER}2027-01-15,A,5 Cr\n2027-01-16,B,7`, "that in row 3 is not"],
  [`${HEADER}2027-01-15,A,+5\n2027-01-16,B,7`, "that in row 3 is not"],
  ["%PDF-1.7", "is a PDF"],
  ["", "is empty"],
])("a file that could be misread is refused whole: %#", (file, message) => {
  expect(refusalOf(file, EUR)).toMatchObject({ status: 422, message: expect.stringContaining(message) });
});

test("running balances are checked, whichever way the file runs", () => {
  const rows = ["2027-01-15,5,105", "2027-01-15,-7,98", "2027-01-15,4,102"];
  const statementOf = (lines) => read(["Date,Amount,Balance", ...lines].join("\n"), EUR).statements[0];
  expect(statementOf(rows)).toMatchObject({ opening: 10000, closing: 10200, addsUp: true });
  expect(statementOf(rows.toReversed())).toMatchObject({ opening: 10000, closing: 10200, addsUp: true });
  expect(statementOf([rows[0], "2027-01-16,4,102"]).addsUp).toBe(false);
});

test("an id that two lines share is only a reference, and a negative credit is a reversal", () => {
  const file =
    "Date,Transaction ID,Debit,Credit\n2027-01-15,A1,,5\n2027-01-15,A1,,5\n2027-01-16,B2,,-5\n2027-01-16,N/A,1,";
  expect(linesOf(file, EUR)).toMatchObject([
    { id: null, references: ["A1"] },
    { id: null, references: ["A1"] },
    { id: "B2", amount: -500, reversal: true },
    { id: null, references: [] },
  ]);
});

test("both Maldivian layouts need no columns", () => {
  const bml = `"2027/01/03","2027/01/03","Transfer Credit","=""BLAZ482910""","=""FT27003XK""","02-01-2027 21-05-11","=""AISHA, N""","Internet Banking","","540","1540"`;
  expect(linesOf(bml, { currency: "MVR" })).toMatchObject([
    { day: "2027-01-03", amount: 54000, id: "BLAZ482910", references: ["BLAZ482910", "FT27003XK"], payer: "AISHA, N" },
  ]);
  const mib = [
    "POSTED DATE,VALUE DATE,TRANSACTION TYPE,REFERENCE,DESCRIPTION,AMOUNT,RUNNING BALANCE",
    "2027-01-01 00:00:00,2027-01-01 00:00:00,**B/F Balance,,,1000,1000",
    "2027-01-03 00:00:00,2027-01-03 00:00:00,Transfer,2-71,03-01-2027 09-00-00 | Aisha N | Flat 2,540,1540",
    '2027-01-04 00:00:00,2027-01-04 00:00:00,Favara Credit,1-72,"04-01-2027 09-00-00 | MALBIPS2027 Q | BML - ALI R, Flat 3",60,1600',
  ].join("\n");
  expect(linesOf(mib, { currency: "MVR" })).toMatchObject([
    { amount: 54000, id: "2-71", payer: "Aisha N", text: "Flat 2" },
    { amount: 6000, id: "1-72", payer: "ALI R", text: "Flat 3" },
  ]);
});

test("a file past the size limit is refused", () => {
  expect(refusalOf(new Uint8Array(MAX_STATEMENT_BYTES + 1))).toMatchObject({
    status: 413,
    code: "statement_too_large",
  });
});

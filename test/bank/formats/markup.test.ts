import { expect, test } from "vitest";
import { linesOf, read, refusalOf } from "./files.ts";

/** `at("A/B", "x")` is `<A><B>x</B></A>`. */
const at = (path, ...inner) => path.split("/").reduceRight((xml, name) => `<${name}>${xml}</${name}>`, inner.join(""));
const money = (amount, direction = "CRDT") => `<Amt Ccy="EUR">${amount}</Amt>${at("CdtDbtInd", direction)}`;
const balance = (type, amount, day) => at("Bal", at("Tp/CdOrPrtry/Cd", type), money(amount), at("Dt/Dt", day));
const entry = (...inner) =>
  at("Ntry", ...inner, at("BookgDt/DtTm", "2027-01-15T23:30:00-05:00"), at("AcctSvcrRef", "E1"));
const transfer = (...inner) => at("NtryDtls/TxDtls", ...inner);
const camt = (...inner) => at("Document/BkToCstmrStmt/Stmt", at("Acct/Id/IBAN", "NL00BANK01"), ...inner);

test("a camt.053 gives its account, days, balances and booked entries, with or without a prefix", () => {
  const file = camt(
    balance("PRCD", "100", "2027-01-14"),
    balance("CLBD", "112.5", "2027-01-16"),
    entry(money("9"), at("Sts/Cd", "PDNG")),
    entry(
      money("12.50"),
      at("Sts", "BOOK"),
      transfer(
        at("Refs/EndToEndId", "NOTPROVIDED"),
        money("99"),
        at("RltdPties", at("Dbtr/Pty/Nm", "Ali &amp; Zo&#235;"), at("DbtrAcct/Id/IBAN", "DE00 1234"), "<Cdtr/>"),
        at("RmtInf", at("Ustrd", "<![CDATA[Flat <2>]]>"), at("Strd/CdtrRefInf/Ref", "RF18539007547034")),
      ),
    ),
  );
  const line = {
    day: "2027-01-15",
    amount: 1250,
    id: "E1",
    references: ["E1"],
    payer: "Ali & Zoë",
    payerAccount: "DE001234",
  };
  expect(read(file)).toMatchObject({
    format: "camt.053",
    skipped: [{ reason: "not_booked" }],
    statements: [
      {
        account: "NL00BANK01",
        firstDay: "2027-01-14",
        lastDay: "2027-01-16",
        addsUp: true,
        lines: [{ ...line, text: "RF18539007547034 Flat <2>" }],
      },
    ],
  });
  expect(read(file.replace(/<(\/?)(?=[A-Z])/g, "<$1c:"))).toEqual(read(file));
});

test("a batch gives its transfers if they add up, and otherwise one line that names no payer", () => {
  const shares = [3, 4].map((n) =>
    transfer(at("Refs/AcctSvcrRef", `T${n}`), money(n), at("RmtInf/Ustrd", `Flat ${n}`)),
  );
  const notice = (total) => at("Document/BkToCstmrDbtCdtNtfctn/Ntfctn", entry(money(total), ...shares));
  expect(read(notice(7)).format).toBe("camt.054");
  expect(linesOf(notice(7))).toMatchObject([
    { amount: 300, id: "T3", references: ["T3", "E1"], text: "Flat 3", batch: false },
    { amount: 400, id: "T4", references: ["T4", "E1"], text: "Flat 4", batch: false },
  ]);
  expect(linesOf(notice(8))).toMatchObject([{ amount: 800, id: "E1", text: "", batch: true }]);
});

test("a reversed credit is money out, and names who had paid", () => {
  const parties = at("RltdPties", at("Dbtr/Nm", "Ali"), at("Cdtr/Nm", "Us"));
  expect(linesOf(camt(entry(money(5, "DBIT"), at("RvslInd", "true"), transfer(parties))))).toMatchObject([
    { amount: -500, reversal: true, payer: "Ali" },
  ]);
});

const ofx = (...transactions) =>
  `OFXHEADER:100\nCHARSET:1252\n\n<OFX><STMTRS><CURDEF>USD<BANKACCTFROM><ACCTID>77</BANKACCTFROM>
  <BANKTRANLIST><DTSTART>20270101<DTEND>20270131
  ${transactions.map((it) => `<STMTTRN><DTPOSTED>20270115220000[-5:EST]${it}</STMTTRN>`).join("\n")}
  </BANKTRANLIST><LEDGERBAL><BALAMT>-1.00</LEDGERBAL></STMTRS></OFX>`;

test("OFX is read with its values closed, open or empty, in the encoding that it declares", () => {
  const file = ofx(
    "<TRNTYPE>DEBIT<TRNAMT>+12,50<FITID>F1</FITID><CHECKNUM><NAME>Zoë & Co<MEMO>Flat 2",
    "<TRNTYPE>DEP<TRNAMT>-3<FITID>0<CURRENCY><CURSYM>EUR</CURRENCY>",
    "<TRNAMT>4<ORIGCURRENCY><CURSYM>EUR</ORIGCURRENCY>",
  );
  expect(read(Uint8Array.from(file, (it) => it.charCodeAt(0))).statements).toMatchObject([
    {
      account: "77",
      firstDay: "2027-01-01",
      lastDay: "2027-01-31",
      closing: -100,
      lines: [
        { row: 6, day: "2027-01-15", amount: 1250, id: "F1", payer: "Zoë & Co", text: "Zoë & Co Flat 2" },
        { amount: -300, currency: "EUR", id: null },
        { amount: 400, currency: "USD" },
      ],
    },
  ]);
});

test("in an OFX statement with no signs, a debit is still money out", () => {
  const lines = linesOf(ofx("<TRNTYPE>DEBIT<TRNAMT>5", "<TRNTYPE>CREDIT<TRNAMT>6"));
  expect(lines.map(({ amount }) => amount)).toEqual([-500, 600]);
  const amounts = (...types) =>
    linesOf(ofx(...types.map((type) => `<TRNTYPE>${type}<TRNAMT>5`))).map(({ amount }) => amount);
  expect(amounts("FEE", "POS", "ATM", "CHECK", "DEP")).toEqual([-500, -500, -500, -500, 500]);
  expect(amounts("PAYMENT", "CHECK")).toEqual([500, 500]);
});

test.each([
  [
    ["DEBIT", "XFER", "OTHER", "DEP"],
    [false, true, true, false],
  ],
  [
    ["ATM", "XFER", "CREDIT"],
    [true, true, false],
  ],
  [
    ["XFER", "OTHER"],
    [false, false],
  ],
])("of unsigned OFX lines %j, these may be money out: %j", (types, doubts) => {
  const lines = linesOf(ofx(...types.map((type) => `<TRNTYPE>${type}<TRNAMT>5`)));
  expect(lines.map(({ doubt }) => doubt === "unsigned")).toEqual(doubts);
});

test.each([
  ['<!DOCTYPE d [<!ENTITY a "aa">]><Document>&a;</Document>', "entities"],
  ["<a>".repeat(10_000), "nest more than"],
  [`<OFX>${"<A>".repeat(10_000)}`, "nest more than"],
  [camt(entry(money(5))).slice(0, -30), "cut short"],
  [ofx("<TRNAMT>5").replace(/<\/STMTRS>.*/, ""), "cut short"],
  [camt(entry(money("5.001"))), "is not an amount in EUR"],
  [camt(entry(money(5, "?"))), "neither CRDT nor DBIT"],
  [ofx("<NAME>Ali"), "is not an amount"],
  [at("Document/CstmrCdtTrfInitn", "x"), "holds no camt.053"],
])("markup that cannot be trusted is refused: %#", (file, message) => {
  expect(refusalOf(file)).toMatchObject({ status: 422, message: expect.stringContaining(message) });
});

import type { Collector } from "./collector.ts";
import { type Fields, readMarkup } from "./markup.ts";
import { quote, unreadable } from "./refusals.ts";
import type { StatementLine } from "./types.ts";

const STATEMENTS = ["stmtrs", "ccstmtrs", "invstmtrs"];
const ACCOUNTS = ["bankacctfrom", "ccacctfrom", "invacctfrom"];
/** Every other element is taken for a value, so a container that is not listed adds nothing to a path. */
const CONTAINERS = new Set([
  ...STATEMENTS,
  ...ACCOUNTS,
  ...["ofx", "stmttrn", "stmttrnp", "bankacctto", "ccacctto", "currency", "origcurrency", "ledgerbal", "availbal"],
]);
/** Types that can only be money out. Some banks leave the sign off them. */
const MONEY_OUT = /^(?:debit|fee|srvchg|directdebit)$/i;
/** Types that some banks give to money in. They are money out at a bank that is seen to leave signs off. */
const USUALLY_OUT = /^(?:pos|atm|check|cash|payment|repeatpmt)$/i;

/** Types that are money in without a sign. The rest, such as XFER and OTHER, go both ways. */
const MONEY_IN = /^(?:credit|dep|directdep|div|int)$/i;
/** A till or a cash machine seldom pays money in. */
const SELDOM_IN = /^(?:pos|atm)$/i;

type Unsigned = { line: StatementLine; type: string };

/** For a statement with no sign at all. By the standard it is all money in, unless its types show otherwise. */
function signByType(lines: Unsigned[]) {
  const leavesSignsOff = lines.some(({ type }) => MONEY_OUT.test(type));
  if (!leavesSignsOff && !lines.some(({ type }) => SELDOM_IN.test(type))) return;
  for (const { line, type } of lines) {
    if (leavesSignsOff && (MONEY_OUT.test(type) || USUALLY_OUT.test(type))) line.amount *= -1;
    else if (!MONEY_IN.test(type)) line.doubt = "unsigned";
  }
}

/** OFX has a point or a comma for decimals, and no thousands. Where a bank writes both, the last is the decimal one. */
function amountOf(text: string, currency: string, row: number, found: Collector) {
  const figure = text.replace(/^[+-]\s*/, "");
  const size = found.amount(figure, figure.lastIndexOf(",") > figure.lastIndexOf(".") ? "," : ".", currency, row);
  return text.startsWith("-") ? -size || 0 : size;
}

/** Reads OFX 1 (SGML) and OFX 2 (XML), and so QFX and QBO too. */
export function readOfx(text: string, found: Collector): "ofx" {
  let lines: StatementLine[] = [];
  let unsigned: Unsigned[] = [];

  function endTransaction(fields: Fields, statement: Fields) {
    const { row } = fields;
    const posted = fields.get("dtposted") ?? "";
    const [type = "", correction] = [fields.get("trntype"), fields.get("correctaction")];
    if (type.toUpperCase() === "HOLD") return found.skip(row, "not_booked");
    const day = found.day(posted);
    if (!day) throw unreadable(`Line ${row}: the date ${quote(posted)} is not valid.`, row);
    // Under CURRENCY the amount is in that currency. Under ORIGCURRENCY it has been converted.
    const currency = found.currency(fields.get("currency/cursym") ?? statement.get("curdef"), row);
    const written = fields.get("trnamt") ?? "";
    const amount = amountOf(written, currency, row, found);
    const name = fields.get("name", "extdname");
    found.addLine(
      lines,
      { row, day, amount: correction?.toUpperCase() === "DELETE" ? -amount : amount, currency },
      {
        id: fields.get("fitid"),
        references: fields.all("correctfitid", "refnum", "srvrtid", "checknum"),
        payer: name,
        payerAccount: fields.get("bankacctto/acctid", "ccacctto/acctid"),
        // Many banks cut one description in two, between NAME and MEMO.
        text: [name, ...fields.all("extdname", "memo")],
        reversal: !!correction,
      },
    );
    const line = lines.at(-1);
    // A plus says money in, unless the type can only be money out.
    const isMarkedIn = written.startsWith("+") && !MONEY_OUT.test(type) && !USUALLY_OUT.test(type);
    if (line && amount > 0 && !correction && !isMarkedIn) unsigned.push({ line, type });
  }

  function endStatement(fields: Fields) {
    // Where a bank writes signs at all, they are right and its types may not be.
    if (lines.every(({ amount }) => amount > 0)) signByType(unsigned);
    const currency = found.currency(fields.get("curdef") ?? lines[0]?.currency, fields.row);
    const balance = fields.get("ledgerbal/balamt");
    found.addStatement(lines, {
      account: fields.get(...ACCOUNTS.map((name) => `${name}/acctid`)),
      currency,
      firstDay: found.day(fields.get("dtstart")),
      lastDay: found.day(fields.get("dtend")),
      closing: balance ? amountOf(balance, currency, fields.row, found) : undefined,
    });
    [lines, unsigned] = [[], []];
  }

  const records = new Map([["stmttrn", endTransaction]]);
  records.set("stmttrnp", ({ row }) => found.skip(row, "not_booked"));
  for (const name of STATEMENTS) records.set(name, endStatement);
  readMarkup(text, { records, containers: CONTAINERS });
  if (found.statements.length === 0 || lines.length > 0) throw unreadable("The OFX file holds no bank statement.");
  return "ofx";
}

import { PDFDict, PDFDocument, PDFName } from "@cantoo/pdf-lib";
import { getDocumentProxy } from "unpdf";
import { expect, test } from "vitest";
import { renderPdf } from "../../src/billing/documents/pdf/render.ts";
import { shape } from "../../src/billing/documents/pdf/shape.ts";
import { loadFontsFor, setLines } from "../../src/billing/documents/pdf/text.ts";
import { invoiceSheet } from "../../src/billing/documents/sheets.ts";
import { creditedRates, taxRatesOf } from "../../src/billing/documents/tax-rates.ts";
import { createClient } from "../../src/sdk/client/index.ts";
import { correct, createPlan, enrol, openShop } from "../billing/shop.ts";
import { admin, ok } from "../harness/api.ts";
import { configure } from "../harness/env.ts";
import { BILLING_URL } from "../harness/network.ts";

/** Each page's pieces of text with their boxes, as pdf.js reads them. */
async function read(bytes) {
  const pdf = await getDocumentProxy(new Uint8Array(bytes));
  const pages = [];
  for (let number = 1; number <= pdf.numPages; number++) {
    const { items } = await (await pdf.getPage(number)).getTextContent();
    pages.push(items.map(({ str, width, transform: [, , , , x, y], hasEOL }) => ({ str, x, y, width, hasEOL })));
  }
  return pages;
}
const textOf = (pages) =>
  pages
    .flat()
    .map(({ str, hasEOL }) => (hasEOL ? `${str} ` : str))
    .join("")
    .replaceAll(/\s+/g, " ");
const printed = async (app, kind, id) =>
  textOf(await read(await (await createClient({ url: BILLING_URL, key: app.key })[kind].pdf(id)).arrayBuffer()));

const SELLER = {
  SELLER_NAME: "Sample Software",
  SELLER_ADDRESS: "1 Sample Road, Malé",
  SELLER_TAX_NUMBER: "1000000GST501",
  BANK_NAME: "Sample Bank",
  BANK_ACCOUNT_NAME: "Sample Software",
  BANK_ACCOUNT_NUMBER: "7730000012345",
};

test("an invoice names both parties, its dates, each line's figures, the tax and how to pay", async () => {
  await configure("billing", SELLER);
  const app = await openShop({ app: { sandbox: false } });
  const customer = await enrol(app, { address: "2 Other Street", tax_number: "DE123456789" });
  const [{ id }] = await customer.invoices();
  const { reference } = await ok(app.get(`${customer.path}/payment-instructions`));
  const text = await printed(app, "invoices", id);
  for (const part of [
    ...Object.values(SELLER),
    "Tax invoice 1",
    "Sample Lettings 2 Other Street Tax number DE123456789",
    "Issued 2027-01-01 Due 2027-01-08",
    "2027-01-31 1 MVR 500.00 8% MVR 500.00",
    "Net at 8% MVR 500.00 Tax at 8% MVR 40.00 Total MVR 540.00",
  ]) {
    expect(text).toContain(part);
  }
  expect(text.replaceAll(" ", "")).toContain(reference);
  expect(text).not.toMatch(/test/i);

  const { headers } = await app.get(`/v1/invoices/${id}/pdf`);
  expect(headers.get("content-type")).toBe("application/pdf");
  expect(headers.get("content-disposition")).toBe('inline; filename="tax-invoice-1.pdf"');

  await customer.pay(54_000);
  const paid = await printed(app, "invoices", id);
  expect(paid).toContain("Paid -MVR 540.00 Balance due MVR 0.00");
  expect(paid).not.toContain("How to pay");
});

test("a sandbox's documents say that they are tests, and a void or a reversal shows", async () => {
  const app = await openShop();
  const customer = await enrol(app);
  const [invoice] = await customer.invoices();
  const payment = await customer.pay(60_000, { reference: "TRF 1" });
  expect(await printed(app, "payments", payment.id)).toMatch(
    /^Test receipt.*TRF 1.*Invoice 1 MVR 540.00.*credit.* MVR 60.00 Total received MVR 600.00/,
  );
  await ok(admin.post(`/v1/payments/${payment.id}/reverse`, { reason: "Mistaken" }));
  expect(await printed(app, "payments", payment.id)).toContain("This payment was reversed");

  const { voided_by } = await ok(correct(invoice, "void"));
  expect(await printed(app, "invoices", invoice.id)).toMatch(/^Test invoice.*is void: credit note CN-1 cancels it/);
  expect(await printed(app, "creditNotes", voided_by.id)).toMatch(
    /^Test credit note.*Cancels invoice 1.*Reason Net Invoice 1 is cancelled MVR 500.00.*Tax at 8% MVR 40.00 Total credited MVR 540.00/,
  );
});

test("a shortfall is brought forward until it is paid, and no longer", async () => {
  const app = await openShop();
  const customer = await enrol(app);
  await customer.pay(53_500);
  await customer.clock("2027-02-01");
  const [, { id }] = await customer.invoices();
  expect(await printed(app, "invoices", id)).toContain("earlier invoices MVR 5.00 To pay MVR 545.00");
  await customer.pay(500);
  expect(await printed(app, "invoices", id)).toContain("Total MVR 540.00 How to pay");
});

test.each([
  [8, 16],
  [0, 8],
  [8, 0],
  [8, 8],
])("from %i%% tax to %i%%, each rate has its net and tax, even where stored lines lack it", async (from, to) => {
  const app = await openShop({ plan: { tax_percent: from } });
  await createPlan({ code: "plus", amount: 90_000, tax_percent: to });
  const customer = await enrol(app);
  await ok(app.post(`${customer.subscription}/change-plan`, { plan: "plus" }));
  const invoice = (await customer.invoices()).find(({ lines }) => lines[0].kind === "unused_time");
  const at = (percent, net) => ({ percent, net, tax: (net * percent) / 100 + 0 || 0 });
  const rates = from === to ? [at(from, 40_000)] : [at(from, -50_000), at(to, 90_000)];
  expect(taxRatesOf(invoice)).toEqual(rates);
  expect(taxRatesOf({ lines: invoice.lines.map(({ tax_percent, ...stored }) => stored) })).toEqual(rates);

  const [note] = (await ok(correct(invoice, "credit-notes", { amount: 777 }))).credit_notes;
  const parts = creditedRates(invoice, note, 0);
  expect(parts.reduce((total, { net, tax }) => total + net + tax, 0)).toBe(777);
  for (const { percent, net, tax } of parts) expect(Math.abs(tax - (net * percent) / 100)).toBeLessThan(1.5);
});

test("Latin, Greek and Cyrillic names print as typed, and another script fails nothing", async () => {
  const app = await openShop();
  const names = ["Łukasz Şahin-Nguyễn", "Ελένη Παπαδοπούλου", "Ґанна Ёлкина", "ကခ 🙂 Ltd"];
  for (const [index, name] of names.entries()) {
    const [{ id }] = await (await enrol(app, { external_ref: `owner-${index}`, name })).invoices();
    expect(await printed(app, "invoices", id)).toContain(name.replace("ကခ 🙂", "\ufffd\ufffd \ufffd"));
  }
});

async function set(text, width = 500) {
  await loadFontsFor(text);
  return setLines(text, { size: 10, weight: "regular", ownDirection: true }, width);
}
const glyphsOf = async (word) => shape((await set(word))[0].runs[0]).glyphs;
const lettersOf = (glyphs) => glyphs.map(({ codePoints }) => String.fromCodePoint(...codePoints)).filter(Boolean);
const sheetTo = (...details) => ({
  ...{ title: "Invoice", number: "1", warnings: [], facts: [], sections: [] },
  parties: [{ heading: "To", name: "Sample", details }],
});

test.each([
  ["Thaana", "މާލެ 20 (ހއ)", ["(", "ހއ", ") 20 ", "މާލެ"]],
  ["Hebrew", "רחוב 12 (Ltd)", ["(Ltd) 12 ", "רחוב"]],
  ["Arabic", "شارع١٢٣ ABC", ["ABC ", "١٢٣", "شارع"]],
])("%s runs from the right, with its numbers and brackets the right way round", async (_, text, runs) => {
  expect((await set(text))[0].runs.map((run) => run.text)).toEqual(runs);
});

test("letters join, part and change places as their script asks", async () => {
  expect(lettersOf(await glyphsOf("دبي"))).toEqual(["ي", "ب", "د"]);
  expect(lettersOf(await glyphsOf("١٢٣"))).toEqual(["١", "٢", "٣"]);
  expect(lettersOf(await glyphsOf("कि"))).toEqual(["ि", "क"]);
  const [[alone], [, joined], [, , parted]] = await Promise.all(["ه", "هم", "ه\u200cم"].map(glyphsOf));
  expect(joined.id).not.toBe(alone.id);
  expect(parted.id).toBe(alone.id);
  const [opening, , inside] = await glyphsOf("দেশে");
  expect(lettersOf([opening, inside])).toEqual(["ে", "ে"]);
  expect(opening.id).not.toBe(inside.id);
});

test("a word of each embedded script is read back, even where letters share a glyph", async () => {
  const words = "بنت ثابت ירושלים Երևան თბილისი አዲስ ไทย ລາວ ភាសា भारत বাংলা ਪੰਜਾਬ ભારત தமிழ் భారత ಭಾರತ മലയാളം ලංකා".split(" ");
  const text = textOf(await read(await renderPdf(sheetTo(...words))));
  for (const word of words) expect(text).toContain(word);
});

test("Chinese, Japanese and Korean name the viewer's fonts, and only Latin is embedded", async () => {
  const { context } = await PDFDocument.load(await renderPdf(sheetTo("北京 臺灣 さくら 서울")));
  const descriptors = context
    .enumerateIndirectObjects()
    .flatMap(([, each]) => (each instanceof PDFDict && each.has(PDFName.of("FontName")) ? each : []));
  const named = descriptors.filter((each) => !each.has(PDFName.of("FontFile2")));
  expect(named.map((each) => each.get(PDFName.of("FontName")).decodeText())).toEqual([
    "STSong-Light",
    "HeiseiMin-W3",
    "HYSMyeongJo-Medium",
  ]);
  expect(descriptors.length - named.length).toBe(2);
  expect(await set("山﨑ｶﾞｽ")).toMatchObject([{ text: "山﨑ガス", width: 40 }]);
});

test.each([
  ["北京，上海。", 45, ["北京，", "上海。"]],
  ["ประเทศไทยประเทศไทย", 60, ["ประเทศไทย", "ประเทศไทย"]],
])("%s breaks between its words", async (text, width, lines) => {
  expect((await set(text, width)).map((line) => line.text)).toEqual(lines);
});

test("letters that are wider once joined stay inside the line, and stray marks fail nothing", async () => {
  const lines = await set("ه".repeat(40), 50);
  expect(Math.max(...lines.map(({ width }) => width))).toBeLessThanOrEqual(50);
  expect(lines.map(({ text }) => text).join("")).toBe("ه".repeat(40));
  const stray = ["\u094d\u200d\u093f\u094d", "\u200d\u0651\u064e", "\u09cb\u09cd", "\u17d2\u17d2", "\u0e33", "\ud800"];
  expect(textOf(await read(await renderPdf(sheetTo(...stray))))).toContain("Page 1 of 1");
});

test("the longest names and 200 lines stay inside the margins, and nothing is lost", async () => {
  const [invoice] = await (await enrol(await openShop())).invoices();
  const buyer = { name: "W".repeat(200), address: "W".repeat(500), tax_number: "W".repeat(50) };
  const lines = Array.from({ length: 200 }, (_, index) => ({
    kind: "plan",
    description: `Item${index}. ${"ދިވެހި word ".repeat(index % 12)}`,
    amount: 1_000_000_000_000,
    tax_percent: 0,
  }));
  const pages = await read(await renderPdf(invoiceSheet({ ...invoice, buyer, seller: buyer, lines })));
  const outside = pages.flat().filter(({ x, y, width }) => x < 48 || x + width > 547 || y < 35 || y > 792);
  expect(outside).toEqual([]);
  expect(textOf(pages).match(/Item\d+\./g)).toHaveLength(200);
  for (const page of pages.slice(1, -1)) expect(textOf([page])).toMatch(/^Description Quantity/);
});

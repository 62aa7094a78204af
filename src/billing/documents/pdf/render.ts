import { grayscale, PageSizes, PDFDocument } from "@cantoo/pdf-lib";
import { createPen } from "./pen.ts";
import type { Section, Sheet } from "./sheet.ts";
import { type Line, loadFontsFor, setLines, type Type } from "./text.ts";

// Lengths are in points, on A4.
const [PAGE_WIDTH, PAGE_HEIGHT] = PageSizes.A4;
const MARGIN = 50;
const WIDTH = PAGE_WIDTH - 2 * MARGIN;
const GAP = 12;
/** Vowels that stand above and below the line need this much. */
const LEADING = 1.55;

type Style = Type & { grey: number };
const BODY: Style = { size: 9.5, weight: "regular", grey: 0.1 };
const BOLD: Style = { ...BODY, weight: "bold" };
const LABEL: Style = { ...BODY, size: 8.5, grey: 0.38 };
const TITLE: Style = { ...BOLD, size: 20 };

interface Cell {
  x: number;
  width: number;
  alignRight?: boolean;
  texts: [text: string, style: Style][];
}

/** Cells side by side. A page breaks only between rows, and `heading` is drawn again after a break. */
interface Row {
  cells: Cell[];
  spaceAbove?: number;
  ruleFrom?: number;
  heading?: Row;
  /** Keeps it on one page with the next row. */
  keep?: boolean;
}

const cell = (x: number, width: number, text: string, style: Style, alignRight = false): Cell => ({
  x,
  width,
  alignRight,
  texts: [[text, style]],
});

/** Each column of figures is as wide as its widest, up to a limit, and the text gets the rest. */
function tableRows({ headings, rows }: Extract<Section, { kind: "table" }>): Row[] {
  const natural = (text = "") => setLines(text, BODY, Infinity)[0]?.width ?? 0;
  const figures = headings.slice(1).map((heading, index) => {
    const widest = rows.reduce((width, row) => Math.max(width, natural(row[index + 1])), natural(heading));
    return Math.min(widest + 1, WIDTH / 4) + 1.5 * GAP;
  });
  const widths = [WIDTH - figures.reduce((total, width) => total + width, 0), ...figures];
  const cellsOf = (texts: string[], style: Style) =>
    widths.map((width, index) => {
      const x = widths.slice(0, index).reduce((total, each) => total + each, 0);
      return cell(x, width, texts[index] ?? "", style, index > 0);
    });
  const heading = { cells: cellsOf(headings, LABEL), spaceAbove: 1.5 * GAP, keep: true };
  return [heading, ...rows.map((row) => ({ cells: cellsOf(row, BODY), ruleFrom: 0, heading }))];
}

function sectionRows(section: Section): Row[] {
  if (section.kind === "table") return tableRows(section);
  if (section.kind === "sums") {
    return section.rows.map(({ label, value, isTotal }, index) => {
      const style = isTotal ? BOLD : BODY;
      const cells = [cell(WIDTH - 310, 185, label, style), cell(WIDTH - 125, 125, value, style, true)];
      return { cells, spaceAbove: index === 0 ? GAP : 0, ruleFrom: isTotal ? WIDTH - 310 : undefined, keep: !isTotal };
    });
  }
  const own = { ...BODY, ownDirection: true };
  return [
    { cells: [cell(0, WIDTH, section.heading, { ...BOLD, size: 11 })], spaceAbove: 2 * GAP, keep: true },
    ...section.rows.map(([label, value]) => ({
      cells: [cell(0, 110, label, { ...BODY, grey: LABEL.grey }), cell(110, WIDTH - 110, value, own)],
      keep: true,
    })),
    { cells: [cell(0, WIDTH, section.note ?? "", LABEL)] },
  ];
}

function rowsOf({ title, number, warnings, parties, facts, sections }: Sheet): Row[] {
  const columns = (all: Cell["texts"][], step: number) =>
    all.map((texts, index) => {
      const x = index * step;
      return { x, width: index === all.length - 1 ? WIDTH - x : step - GAP, texts };
    });
  const partyTexts = parties.map(({ heading, name, details }): Cell["texts"] => [
    [heading, LABEL],
    [name, { ...BOLD, size: 11, ownDirection: true }],
    ...details.map((detail): [string, Style] => [detail, { ...BODY, ownDirection: true }]),
  ]);
  const factTexts = facts.map(([label, value]): Cell["texts"] => [
    [label, LABEL],
    [value, BODY],
  ]);
  return [
    { cells: [cell(0, WIDTH / 2, title, TITLE), cell(WIDTH / 2, WIDTH / 2, number, { ...TITLE, grey: 0.38 }, true)] },
    ...warnings.map((warning) => ({ cells: [cell(0, WIDTH, warning, { ...BOLD, size: 11 })] })),
    { cells: columns(partyTexts, WIDTH / 2), spaceAbove: 1.5 * GAP },
    { cells: columns(factTexts, WIDTH / 4), spaceAbove: GAP },
    ...sections.flatMap(sectionRows),
  ];
}

/** A row's lines, each with its place from the row's top left. */
function measure(row: Row) {
  const padding = row.ruleFrom === undefined ? 1 : 4;
  const placed: { line: Line; x: number; down: number; style: Style }[] = [];
  let height = 0;
  for (const { x, width, alignRight, texts } of row.cells) {
    let down = padding;
    for (const [text, style] of texts) {
      for (const line of setLines(text, style, width)) {
        placed.push({ line, x: alignRight ? x + width - line.width : x, down: down + style.size * 1.1, style });
        down += style.size * LEADING;
      }
    }
    height = Math.max(height, down + padding);
  }
  return { ...row, placed, height };
}
type Measured = ReturnType<typeof measure>;

function paginate(rows: Measured[]): Measured[][] {
  const room = PAGE_HEIGHT - 2 * MARGIN - GAP;
  const heightOf = (some: Measured[]) => some.reduce((total, row) => total + (row.spaceAbove ?? 0) + row.height, 0);
  const pages: Measured[][] = [];
  let [page, together]: [Measured[], Measured[]] = [[], []];
  for (const row of rows) {
    together.push(row);
    if (row.keep && row !== rows.at(-1) && heightOf(together) < room / 3) continue;
    if (page.length > 0 && heightOf([...page, ...together]) > room) {
      pages.push(page);
      page = together[0]?.heading ? [measure(together[0].heading)] : [];
    }
    page.push(...together);
    together = [];
  }
  return [...pages, page];
}

const textsOf = (part: unknown): string[] =>
  part && typeof part === "object" ? Object.values(part).flatMap(textsOf) : [String(part)];

export async function renderPdf(sheet: Sheet): Promise<Uint8Array> {
  const name = `${sheet.title} ${sheet.number}`.trim();
  // With no dates in its metadata, the same sheet gives the same bytes.
  const document = await PDFDocument.create({ updateMetadata: false });
  document.setTitle(name);
  document.setLanguage("en");
  await loadFontsFor(textsOf(sheet).join(" "));
  const write = createPen(document);
  const pages = paginate(rowsOf(sheet).map(measure));
  for (const [index, rows] of pages.entries()) {
    const page = document.addPage(PageSizes.A4);
    const draw = async ({ placed }: Measured, top: number) => {
      for (const { line, x, down, style } of placed)
        await write(page, line, { ...style, x: MARGIN + x, y: top - down });
    };
    let y = PAGE_HEIGHT - MARGIN;
    for (const row of rows) {
      y -= row.spaceAbove ?? 0;
      if (row.ruleFrom !== undefined) {
        const [start, end] = [MARGIN + row.ruleFrom, MARGIN + WIDTH];
        page.drawLine({ start: { x: start, y }, end: { x: end, y }, thickness: 0.5, color: grayscale(0.78) });
      }
      await draw(row, y);
      y -= row.height;
    }
    const count = `Page ${index + 1} of ${pages.length}`;
    await draw(
      measure({ cells: [cell(0, WIDTH - 80, name, LABEL), cell(WIDTH - 80, 80, count, LABEL, true)] }),
      MARGIN,
    );
  }
  // pdf-lib would otherwise pause on a timer every 50 objects.
  return document.save({ objectsPerTick: Infinity });
}

import type { Font, Glyph } from "@cantoo/fontkit";
import * as pdf from "@cantoo/pdf-lib";
import type { Face } from "./fonts.ts";
import { shape } from "./shape.ts";
import type { Line } from "./text.ts";
import { nameViewerFont } from "./viewer-fonts.ts";

type Encode = (glyphs: Glyph[], text: string) => pdf.PDFHexString;

/** A viewer's font takes no byte order mark. */
const utf16: Encode = (_, text) => pdf.PDFHexString.of(pdf.PDFHexString.fromText(text).asString().slice(4));

const beginActualText = (text: string) =>
  pdf.PDFOperator.of(pdf.PDFOperatorNames.BeginMarkedContentSequence, [
    "/Span",
    `<</ActualText ${pdf.PDFHexString.fromText(text)}>>`,
  ]);

/** A part of a letter, such as its dots, is drawn as a shape, so that it adds nothing to text that is copied. */
const outline = ({ path }: Glyph, scale: number, x: number, y: number, grey: number) =>
  pdf.drawSvgPath(path.scale(1, -1).toSVG(), {
    x,
    y,
    scale,
    color: pdf.grayscale(grey),
    borderColor: undefined,
    borderWidth: 0,
  });

/**
 * pdf-lib would parse the file again for every PDF, shape the text itself, and read a glyph as one text only, though
 * several Arabic letters share one. So it is handed the open font, and a glyph of its own for each text.
 */
async function embed(document: pdf.PDFDocument, font: Font) {
  const subset = font.createSubset() as ReturnType<Font["createSubset"]> & { glyphs: number[] };
  const known = new Map<string, Pick<Glyph, "id" | "codePoints" | "advanceWidth">>();
  const entryOf = ({ id, codePoints, advanceWidth }: Glyph) => {
    const key = `${id} ${codePoints}`;
    if (!known.has(key)) known.set(key, { id: subset.glyphs.push(id) - 1, codePoints, advanceWidth });
    return known.get(key);
  };
  let next: Glyph[] = [];
  const open = Object.assign(Object.create(font), {
    layout: () => ({ glyphs: next.map(entryOf) }),
    createSubset: () => ({ includeGlyph: ({ id }: Glyph) => id, encode: () => subset.encode() }),
  });
  document.registerFontkit({ create: () => open });
  const embedded = await document.embedFont(new Uint8Array(), { subset: true });
  const encode: Encode = (glyphs) => {
    next = glyphs;
    return embedded.encodeText("");
  };
  return { ref: embedded.ref, encode };
}

/** Writes set lines into one PDF, which gets only the glyphs that it uses. */
export function createPen(document: pdf.PDFDocument) {
  const fonts = new Map<Face, { ref: pdf.PDFRef; encode: Encode; keys: Map<pdf.PDFPage, pdf.PDFName> }>();

  async function fontOn(page: pdf.PDFPage, face: Face) {
    const font = fonts.get(face) ?? {
      ...("font" in face ? await embed(document, face.font) : { ref: nameViewerFont(document, face), encode: utf16 }),
      keys: new Map(),
    };
    fonts.set(face, font);
    if (!font.keys.has(page)) font.keys.set(page, page.node.newFontDictionary("Font", font.ref));
    return { key: font.keys.get(page), encode: font.encode };
  }

  return async function write(page: pdf.PDFPage, line: Line, at: { x: number; y: number; size: number; grey: number }) {
    const { y, size, grey } = at;
    let { x } = at;
    const outlines: pdf.PDFOperator[] = [];
    page.pushOperators(pdf.beginText(), pdf.setFillingGrayscaleColor(grey));
    for (const run of line.runs) {
      const { face, text, fromRight } = run;
      const { key, encode } = await fontOn(page, face);
      const show = (glyphs: Glyph[], left: number, up: number) =>
        page.pushOperators(pdf.setTextMatrix(1, 0, 0, 1, left, up), pdf.showText(encode(glyphs, text)));
      page.pushOperators(pdf.setFontAndSize(key, size));
      const { glyphs, positions, unitsPerEm, ems } = shape(run);
      if (!positions) {
        show(glyphs, x, y);
        x += size * ems;
        continue;
      }
      // An Indic vowel may be drawn before the letter that it follows, so the word is also given as it was typed.
      if (!fromRight) page.pushOperators(beginActualText(text));
      const scale = size / unitsPerEm;
      for (const [index, { xAdvance, xOffset, yOffset }] of positions.entries()) {
        const [glyph, left, up] = [glyphs[index] as Glyph, x + xOffset * scale, y + yOffset * scale];
        if (glyph.codePoints.length > 0) show([glyph], left, up);
        else outlines.push(...outline(glyph, scale, left, up, grey));
        x += xAdvance * scale;
      }
      if (!fromRight) page.pushOperators(pdf.endMarkedContent());
    }
    page.pushOperators(pdf.endText(), ...outlines);
  };
}

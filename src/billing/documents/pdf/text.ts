import bidiFactory from "bidi-js";
import { faceFor, isShaped, loadFaces, type Weight } from "./fonts.ts";
import { type Run, shape } from "./shape.ts";

// From what a user typed to lines that fit, each as runs of one face from left to right.

// The package's types describe its ES module as if it were CommonJS.
const bidi = (bidiFactory as unknown as typeof bidiFactory.default)();

/** What stands for a character that no face has. */
const MISSING = "\ufffd";
/** The marks that join letters or keep them apart, and those that set a direction. None has a glyph. */
const UNSEEN = /[\u200c-\u200f]/;
const JOINER = /[\u200c\u200d]/;

export interface Type {
  size: number;
  weight: Weight;
  /** Whether the text reads from the right if its first letter does, as a name should. Else it reads from the left. */
  ownDirection?: boolean;
}

export interface Line {
  /** In reading order. */
  text: string;
  width: number;
  runs: Run[];
}

/** Half-width kana become full-width, as the viewer's fonts are. */
const normal = (text: string) =>
  text.replaceAll(/[\uff61-\uff9f]+/g, (kana) => kana.normalize("NFKC")).normalize("NFC");

/** Must have been awaited for any text that `setLines` is given. */
export const loadFontsFor = (text: string) => loadFaces(MISSING + visible(text));

const visible = (text: string) =>
  normal(text)
    .replaceAll(/(?![\u200c-\u200f])[\p{Cc}\p{Default_Ignorable_Code_Point}]/gu, (each) => (/\s/.test(each) ? " " : ""))
    .replaceAll(/\s+/g, " ")
    .trim();

function printable(text: string, weight: Weight): string {
  // The bidirectional algorithm here counts in UTF-16 units, so each character must be one.
  const fits = (each: string) => each.length === 1 && (UNSEEN.test(each) || faceFor(each, weight));
  return [...visible(text)].map((each) => (fits(each) ? each : MISSING)).join("");
}

/** A joiner is shaped with the letter before it. */
function faceAt(text: string, index: number, weight: Weight) {
  const character = text.charAt(index);
  if (!UNSEEN.test(character)) return faceFor(character, weight);
  const before = JOINER.test(character) && index > 0 ? faceFor(text.charAt(index - 1), weight) : undefined;
  return isShaped(before) ? before : undefined;
}

function runsOf(text: string, weight: Weight, direction: "ltr" | "rtl"): Run[] {
  // Most text is ASCII, which needs no reordering.
  const latin = faceFor(" ", weight);
  if (latin && direction === "ltr" && /^[ -~]+$/.test(text)) return [{ face: latin, text }];
  const levels = bidi.getEmbeddingLevels(text, direction);
  const mirrored = bidi.getMirroredCharactersMap(text, levels.levels);
  const runs: Run[] = [];
  for (const index of bidi.getReorderedIndices(text, levels)) {
    const mirror = mirrored.get(index);
    const character = mirror && faceFor(mirror, weight) === faceAt(text, index, weight) ? mirror : text.charAt(index);
    const face = faceAt(text, index, weight);
    // Shaping takes its text in reading order, and turns it round itself.
    const fromRight = isShaped(face) && (levels.levels[index] ?? 0) % 2 === 1;
    const last = runs.at(-1);
    if (!face) continue;
    if (last?.face !== face || last.fromRight !== fromRight) runs.push({ face, text: character, fromRight });
    else last.text = fromRight ? character + last.text : last.text + character;
  }
  return runs;
}

function setLine(text: string, { size, weight }: Type, direction: "ltr" | "rtl"): Line {
  const runs = runsOf(text, weight, direction);
  return { text, runs, width: size * runs.reduce((ems, run) => ems + shape(run).ems, 0) };
}

/** The words of a script that has no spaces, each with the punctuation after it. */
function wordsOf(text: string): string[] {
  const segments = [...new Intl.Segmenter("en", { granularity: "word" }).segment(text)];
  const starts = segments.filter(({ index, isWordLike }) => isWordLike || index === 0).map(({ index }) => index);
  return starts.map((start, index) => text.slice(start, starts[index + 1]));
}

/** Breaks at spaces. What is wider than a whole line breaks between its words, or else between its letters. */
function breakLines(paragraph: string, set: (text: string) => Line, maxWidth: number): Line[] {
  const splitWide = (split: (text: string) => string[]) => (piece: Line) =>
    piece.width > maxWidth ? split(piece.text).map(set) : piece;
  const pieces = paragraph
    .split(/(?<= )/)
    .map(set)
    .flatMap(splitWide(wordsOf))
    .flatMap(splitWide((word) => word.split(/(?![\p{M} ])/u)));
  const lines = [];
  while (pieces.length > 0) {
    // Letters that join are not as wide as they are apart, so the sum is only a first guess.
    let count = 0;
    for (let width = 0; count < pieces.length && width <= maxWidth; count++) width += pieces[count]?.width ?? 0;
    const take = () =>
      set(
        pieces
          .slice(0, count)
          .map(({ text }) => text)
          .join("")
          .trimEnd(),
      );
    let line = take();
    while (count > 1 && line.width > maxWidth) {
      count--;
      line = take();
    }
    lines.push(line);
    pieces.splice(0, count);
  }
  return lines;
}

export function setLines(typed: string, type: Type, maxWidth: number): Line[] {
  const paragraph = printable(typed, type.weight);
  const fromRight = type.ownDirection && bidi.getEmbeddingLevels(paragraph).paragraphs[0]?.level === 1;
  const set = (text: string) => setLine(text, type, fromRight ? "rtl" : "ltr");
  const whole = set(paragraph);
  return whole.width <= maxWidth ? [whole] : breakLines(paragraph, set, maxWidth);
}

import type { Font } from "@cantoo/fontkit";
import type { Face, FileFace } from "./fonts.ts";

/** Text in one face. Where the face is shaped it is in reading order, and else from left to right. */
export interface Run {
  face: Face;
  text: string;
  fromRight?: boolean;
}

/** Normal form puts a vowel before its shadda, and fonts look for it after. */
const shaddaFirst = (text: string) => text.replaceAll(/([\u064b-\u0650]+)\u0651/g, "\u0651$1");

function layOut(font: Font, { text, fromRight }: Run) {
  const layout = (features?: Record<string, boolean>) =>
    font.layout(shaddaFirst(text), features, undefined, undefined, fromRight ? "rtl" : "ltr");
  if (!/\p{sc=Bengali}/u.test(text)) return layout();
  // fontkit gives Bengali's vowels their opening form anywhere in a word.
  const word = layout({ init: false });
  word.glyphs.splice(0, 1, ...layout().glyphs.slice(0, 1));
  return word;
}

function glyphsOf({ font, isShaped }: FileFace, run: Run) {
  try {
    if (isShaped) return layOut(font, run);
  } catch {
    // Letters that fontkit cannot shape still print, one by one.
  }
  return { glyphs: font.glyphsForString(run.text), positions: null };
}

/** A run's width and its glyphs from left to right, with their places if it is shaped. */
export function shape(run: Run) {
  if (!("font" in run.face)) return { glyphs: [], positions: null, unitsPerEm: 1, ems: run.text.length };
  const { glyphs, positions } = glyphsOf(run.face, run);
  const { unitsPerEm } = run.face.font;
  const advances = positions?.map(({ xAdvance }) => xAdvance) ?? glyphs.map(({ advanceWidth }) => advanceWidth);
  return { glyphs, positions, unitsPerEm, ems: advances.reduce((total, advance) => total + advance, 0) / unitsPerEm };
}

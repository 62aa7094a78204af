import { create, type Font } from "@cantoo/fontkit";
import { type FontFile, PLAIN_FILES, SHAPED_FILES } from "./font-files.ts";
import { VIEWER_FACES, type ViewerFace } from "./viewer-fonts.ts";

// Which face prints a character. A file is opened only once a character needs it.

export type Weight = "regular" | "bold";

/** One font file, of which a PDF embeds what it uses. */
export interface FileFace {
  font: Font;
  isShaped: boolean;
}

export type Face = FileFace | ViewerFace;

const FILES = [...PLAIN_FILES, ...SHAPED_FILES];
const loaded = new Map<FontFile, Record<Weight, () => FileFace>>();

function open(bytes: ArrayBuffer, isShaped: boolean): FileFace {
  const font = create(new Uint8Array(bytes)) as Font;
  // fontkit remembers the characters that a glyph first stood for, and would shape and label later words by those.
  const remembered = font.getGlyph.bind(font);
  font.getGlyph = (id, codePoints = []) => {
    const glyph = remembered(id, codePoints);
    const isSame =
      glyph?.codePoints.length === codePoints.length && glyph.codePoints.every((each, at) => each === codePoints[at]);
    return isSame ? glyph : Object.create(glyph, { codePoints: { value: codePoints } });
  };
  return { font, isShaped };
}

async function load(file: FontFile) {
  const lazily = ({ default: bytes }: { default: ArrayBuffer }) => {
    let face: FileFace | undefined;
    return () => (face ??= open(bytes, SHAPED_FILES.includes(file)));
  };
  const regular = lazily(await file.regular());
  const bold = file.bold ? lazily(await file.bold()) : regular;
  // Another PDF may have loaded it meanwhile.
  if (!loaded.has(file)) loaded.set(file, { regular, bold });
}

const has = (file: FontFile, character: string, weight: Weight) =>
  file.characters.test(character) && loaded.get(file)?.[weight]().font.hasGlyphForCodePoint(character.charCodeAt(0));

/** Loads the files that `faceFor` needs for these characters. */
export async function loadFaces(characters: Iterable<string>) {
  for (const character of new Set(characters)) {
    for (const file of FILES) {
      if (!loaded.has(file) && file.characters.test(character)) await load(file);
      if (has(file, character, "regular")) break;
    }
  }
}

const found = { regular: new Map<string, FileFace>(), bold: new Map<string, FileFace>() };

export function faceFor(character: string, weight: Weight): Face | undefined {
  const known = found[weight].get(character);
  if (known) return known;
  const file = FILES.find((each) => has(each, character, weight));
  const face = file && loaded.get(file)?.[weight]();
  if (face) found[weight].set(character, face);
  return face ?? VIEWER_FACES.find(({ characters }) => characters.test(character));
}

export const isShaped = (face?: Face) => face !== undefined && "font" in face && face.isShaped;

import { type PDFDocument, PDFString } from "@cantoo/pdf-lib";

// Chinese, Japanese and Korean fonts take megabytes each. So a PDF only names one of the standard ones, and its viewer
// supplies that or its like. Every character listed here is in the font's collection, and is one em wide.

export const VIEWER_FACES = [
  {
    characters: /[\u3005-\u3007\u3012\u301c\u3041-\u3096\u309b-\u309e\u30a0-\u30ff\u3231]/,
    name: "HeiseiMin-W3",
    encoding: "UniJIS-UTF16-H",
    collection: { ordering: "Japan1", supplement: 5 },
  },
  {
    // These are the Han characters of Japanese and of traditional Chinese too.
    characters:
      /[\u2460-\u2469\u3001-\u3003\u3008-\u3011\u3014-\u3017\u3400-\u4db5\u4e00-\u9fa5\ufa11\uff01-\uff5e\uffe5]/,
    name: "STSong-Light",
    encoding: "UniGB-UTF16-H",
    collection: { ordering: "GB1", supplement: 4 },
  },
  {
    characters: /[\u3131-\u3163\u321c\uac00-\ud7a3]/,
    name: "HYSMyeongJo-Medium",
    encoding: "UniKS-UTF16-H",
    collection: { ordering: "Korea1", supplement: 1 },
  },
];

export type ViewerFace = (typeof VIEWER_FACES)[number];

export function nameViewerFont({ context }: PDFDocument, { name, encoding, collection }: ViewerFace) {
  const descriptor = context.obj({
    Type: "FontDescriptor",
    FontName: name,
    Flags: 6,
    FontBBox: [0, -200, 1000, 900],
    ItalicAngle: 0,
    Ascent: 880,
    Descent: -120,
    CapHeight: 880,
    StemV: 80,
  });
  const glyphs = context.obj({
    Type: "Font",
    Subtype: "CIDFontType0",
    BaseFont: name,
    CIDSystemInfo: {
      Registry: PDFString.of("Adobe"),
      Ordering: PDFString.of(collection.ordering),
      Supplement: collection.supplement,
    },
    FontDescriptor: context.register(descriptor),
    DW: 1000,
  });
  const font = { Type: "Font", Subtype: "Type0", BaseFont: name, Encoding: encoding };
  return context.register(context.obj({ ...font, DescendantFonts: [context.register(glyphs)] }));
}

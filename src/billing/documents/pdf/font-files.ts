// The Noto Sans fonts, copyright the Noto Project Authors, under the SIL Open Font License 1.1.
// Fontsource cuts them into a file for each script. Each is a data module, which the Worker's start does not read.

type Load = () => Promise<{ default: ArrayBuffer }>;

export interface FontFile {
  /** What it is worth opening for. It need not have them all. */
  characters: RegExp;
  regular: Load;
  bold?: Load;
}

/** Shaping would add only kerning to these, and take most of a PDF's time. */
export const PLAIN_FILES: FontFile[] = [
  {
    characters: /./,
    regular: () => import("@fontsource/noto-sans/files/noto-sans-latin-400-normal.woff"),
    bold: () => import("@fontsource/noto-sans/files/noto-sans-latin-600-normal.woff"),
  },
  {
    characters: /[\p{scx=Greek}\u0370-\u03ff]/u,
    regular: () => import("@fontsource/noto-sans/files/noto-sans-greek-400-normal.woff"),
    bold: () => import("@fontsource/noto-sans/files/noto-sans-greek-600-normal.woff"),
  },
  {
    characters: /[\p{scx=Greek}\u0370-\u03ff]/u,
    regular: () => import("@fontsource/noto-sans/files/noto-sans-greek-ext-400-normal.woff"),
    bold: () => import("@fontsource/noto-sans/files/noto-sans-greek-ext-600-normal.woff"),
  },
  {
    characters: /[\p{scx=Cyrillic}№₴₮]/u,
    regular: () => import("@fontsource/noto-sans/files/noto-sans-cyrillic-400-normal.woff"),
    bold: () => import("@fontsource/noto-sans/files/noto-sans-cyrillic-600-normal.woff"),
  },
  {
    characters: /[\p{scx=Cyrillic}№₴₮]/u,
    regular: () => import("@fontsource/noto-sans/files/noto-sans-cyrillic-ext-400-normal.woff"),
    bold: () => import("@fontsource/noto-sans/files/noto-sans-cyrillic-ext-600-normal.woff"),
  },
  {
    characters: /[\p{scx=Latin}\p{scx=Common}\p{scx=Inherited}\u02b0-\u02ff\u1d00-\u1dbf]/u,
    regular: () => import("@fontsource/noto-sans/files/noto-sans-vietnamese-400-normal.woff"),
    bold: () => import("@fontsource/noto-sans/files/noto-sans-vietnamese-600-normal.woff"),
  },
  {
    characters: /[\p{scx=Latin}\p{scx=Common}\p{scx=Inherited}\u02b0-\u02ff\u1d00-\u1dbf]/u,
    regular: () => import("@fontsource/noto-sans/files/noto-sans-latin-ext-400-normal.woff"),
    bold: () => import("@fontsource/noto-sans/files/noto-sans-latin-ext-600-normal.woff"),
  },
];

/** Their letters join, change places or carry marks. Myanmar is left out, since fontkit shapes it wrongly. */
export const SHAPED_FILES: FontFile[] = [
  {
    characters: /\p{scx=Arabic}/u,
    regular: () => import("@fontsource/noto-sans-arabic/files/noto-sans-arabic-arabic-400-normal.woff"),
  },
  {
    characters: /\p{scx=Armenian}/u,
    regular: () => import("@fontsource/noto-sans-armenian/files/noto-sans-armenian-armenian-400-normal.woff"),
  },
  {
    characters: /\p{scx=Devanagari}/u,
    regular: () => import("@fontsource/noto-sans-devanagari/files/noto-sans-devanagari-devanagari-400-normal.woff"),
  },
  {
    characters: /\p{scx=Bengali}/u,
    regular: () => import("@fontsource/noto-sans-bengali/files/noto-sans-bengali-bengali-400-normal.woff"),
  },
  {
    characters: /\p{scx=Ethiopic}/u,
    regular: () => import("@fontsource/noto-sans-ethiopic/files/noto-sans-ethiopic-ethiopic-400-normal.woff"),
  },
  {
    characters: /\p{scx=Georgian}/u,
    regular: () => import("@fontsource/noto-sans-georgian/files/noto-sans-georgian-georgian-400-normal.woff"),
  },
  {
    characters: /\p{scx=Gujarati}/u,
    regular: () => import("@fontsource/noto-sans-gujarati/files/noto-sans-gujarati-gujarati-400-normal.woff"),
  },
  {
    characters: /\p{scx=Gurmukhi}/u,
    regular: () => import("@fontsource/noto-sans-gurmukhi/files/noto-sans-gurmukhi-gurmukhi-400-normal.woff"),
  },
  {
    characters: /\p{scx=Hebrew}/u,
    regular: () => import("@fontsource/noto-sans-hebrew/files/noto-sans-hebrew-hebrew-400-normal.woff"),
  },
  {
    characters: /\p{scx=Kannada}/u,
    regular: () => import("@fontsource/noto-sans-kannada/files/noto-sans-kannada-kannada-400-normal.woff"),
  },
  {
    characters: /\p{scx=Khmer}/u,
    regular: () => import("@fontsource/noto-sans-khmer/files/noto-sans-khmer-khmer-400-normal.woff"),
  },
  {
    characters: /\p{scx=Lao}/u,
    regular: () => import("@fontsource/noto-sans-lao/files/noto-sans-lao-lao-400-normal.woff"),
  },
  {
    characters: /\p{scx=Malayalam}/u,
    regular: () => import("@fontsource/noto-sans-malayalam/files/noto-sans-malayalam-malayalam-400-normal.woff"),
  },
  {
    characters: /\p{scx=Sinhala}/u,
    regular: () => import("@fontsource/noto-sans-sinhala/files/noto-sans-sinhala-sinhala-400-normal.woff"),
  },
  {
    characters: /\p{scx=Tamil}/u,
    regular: () => import("@fontsource/noto-sans-tamil/files/noto-sans-tamil-tamil-400-normal.woff"),
  },
  {
    characters: /\p{scx=Telugu}/u,
    regular: () => import("@fontsource/noto-sans-telugu/files/noto-sans-telugu-telugu-400-normal.woff"),
  },
  {
    characters: /\p{scx=Thaana}/u,
    regular: () => import("@fontsource/noto-sans-thaana/files/noto-sans-thaana-thaana-400-normal.woff"),
    bold: () => import("@fontsource/noto-sans-thaana/files/noto-sans-thaana-thaana-600-normal.woff"),
  },
  {
    characters: /[\p{scx=Thai}฿]/u,
    regular: () => import("@fontsource/noto-sans-thai/files/noto-sans-thai-thai-400-normal.woff"),
  },
];

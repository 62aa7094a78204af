export const DECIMAL_MARKS = [".", ","] as const;
export type DecimalMark = (typeof DECIMAL_MARKS)[number];

/** An amount taken apart, before anything says which mark is the decimal one. */
export interface WrittenAmount {
  /** Digits and the marks between them. */
  figure: string;
  negative: boolean;
  /** A currency's code or symbol, or "". */
  unit: string;
}

const MAX_AMOUNT_CHARS = 50;
const PARTS = /^(\D*?)([.,]?\d(?:[\d.,'’\s]*\d)?[.,]?)(\D*)$/;
const MINUS = /[-−–]|\b(?:DR?|DB|S)\b\.?/gi;
const PLUS = /\+|\b(?:CR?|H)\b\.?/gi;
const UNIT = /^(?:[A-Z]{0,2}\p{Sc}|[A-Z]{3}|(?:kr|rf|rs|rp|rm|fr|ft|zł|kč|r)\.?|円|元)?$/iu;
/** Thousands come in threes, or in India's twos before the last three. */
const FIGURES = {
  ".": /^(\d*|[1-9]\d{0,2}(?:[,'’\s]\d{2,3})*[,'’\s]\d{3})(?:\.(\d*))?$/,
  ",": /^(\d*|[1-9]\d{0,2}(?:[.'’\s]\d{3})+)(?:,(\d*))?$/,
};

/** As people write it beside an amount: `$` for any dollar. */
export const symbolOf = (currency: string) =>
  new Intl.NumberFormat("en", { style: "currency", currency, currencyDisplay: "narrowSymbol" })
    .formatToParts(0)
    .find(({ type }) => type === "currency")?.value ?? currency;

/** Understands `-1,234.50`, `1.234,50-`, `(12.00)`, `12.00 DR` and `€ 12`. */
export function splitAmount(text: string): WrittenAmount | undefined {
  if (text.length > MAX_AMOUNT_CHARS) return undefined;
  // The dot of "Rs.500" is no decimal mark.
  const [, before = "", figure, after = ""] = PARTS.exec(text.replace(/(?<=\p{L})\./u, " ")) ?? [];
  if (!figure) return undefined;
  if (!after && (!before || before === "-")) return { figure, negative: before === "-", unit: "" };
  // A leading apostrophe is how an export keeps a spreadsheet from taking a sign for a formula.
  const around = `${before.replace(/^'/, "")} ${after}`.trim();
  const bracketed = /\(.*\)/.test(around);
  const rest = bracketed ? around.replace(/[()]/g, " ") : around;
  const unit = rest.replace(MINUS, "").replace(PLUS, "").trim();
  const negative = bracketed || rest.search(MINUS) >= 0;
  return UNIT.test(unit) && !(negative && rest.search(PLUS) >= 0) ? { figure, negative, unit } : undefined;
}

/** Whether an amount says that it is money in, as `+12.00` and `12.00 CR` do. */
export const hasPlus = (text: string) => text.search(PLUS) >= 0;

/** The marks that could be the figure's decimal one: both for `1.234`, and for `12`. */
export const marksOf = (figure: string) => DECIMAL_MARKS.filter((mark) => FIGURES[mark].test(figure));

/** The figure in minor units, exactly. Nothing if it is malformed, too large, or finer than the currency. */
export function minorUnits(figure: string, mark: DecimalMark, decimals: number): number | undefined {
  const [, whole, fraction = ""] = (figure.length <= MAX_AMOUNT_CHARS && FIGURES[mark].exec(figure)) || [];
  if (whole === undefined || !(whole || fraction) || /[1-9]/.test(fraction.slice(decimals))) return undefined;
  const amount = Number(whole.replace(/\D/g, "") + fraction.slice(0, decimals).padEnd(decimals, "0"));
  return Number.isSafeInteger(amount) ? amount : undefined;
}

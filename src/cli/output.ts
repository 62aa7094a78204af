/** Names and answers come from other people, and an escape code in one could rewrite the terminal. */
const printable = (text: string) => text.replace(/[^\P{Cc}\n]/gu, " ");

export interface OutputOptions {
  json?: boolean;
}

/** A result goes to stdout: as one line of JSON, or as lines for a person. */
export function show({ json }: OutputOptions, result: object, ...lines: string[]) {
  console.log(json ? JSON.stringify(result) : printable(lines.join("\n")));
}

/** Whatever is not the result goes to stderr, so that stdout can be piped. */
export const note = (text: string) => console.error(printable(text));

/** Reports how far long work has come, at most once a second. */
export function progress(): (text: string) => void {
  let last = Date.now();
  return (text) => {
    if (Date.now() - last < 1000) return;
    last = Date.now();
    note(text);
  };
}

export function table(rows: string[][]): string[] {
  const widths = (rows[0] ?? []).map((_, i) => rows.reduce((most, row) => Math.max(most, row[i]?.length ?? 0), 0));
  return rows.map((row) =>
    row
      .map((cell, i) => cell.padEnd(widths[i] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

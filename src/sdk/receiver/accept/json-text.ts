function closingQuote(text: string, opening: number): number {
  for (let quote = text.indexOf('"', opening + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let escapes = 0;
    while (text[quote - 1 - escapes] === "\\") escapes++;
    if (escapes % 2 === 0) return quote;
  }
  return text.length;
}

/**
 * The source text of each item of a valid JSON array, or of each key and value of an object, in turn, and how deep
 * it nests. Parsing and writing it again would round large integers and reorder keys.
 */
export function splitJson(text: string): { children: string[]; deepest: number } {
  const children: string[] = [];
  let [depth, deepest, start] = [0, 0, 0];
  for (let i = 0; i < text.length; i++) {
    const character = text[i];
    if (character === '"') {
      i = closingQuote(text, i);
    } else if (character === "{" || character === "[") {
      depth++;
      deepest = Math.max(deepest, depth);
      if (depth === 1) start = i + 1;
    } else if (character === "}" || character === "]" || character === "," || character === ":") {
      if (depth === 1) {
        const child = text.slice(start, i).trim();
        if (child) children.push(child);
        start = i + 1;
      }
      if (character === "}" || character === "]") depth--;
    }
  }
  return { children, deepest };
}

/** The value of `key` among an object's children. As in `JSON.parse`, the last of a repeated key wins. */
export const memberOf = (children: string[], key: string) =>
  children.findLast((_, i) => i % 2 === 1 && JSON.parse(children[i - 1] ?? "") === key);

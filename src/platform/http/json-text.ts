import { memberOf, splitJson } from "../../sdk/receiver/accept/json-text.ts";
import { Problem } from "./problem.ts";

/** Deeper than any real document, and shallow enough for every recursive reader downstream. */
export const MAX_DEPTH = 64;

/** The source text of each item of a valid JSON array, or of each key and value of an object, in turn. */
export function childTexts(text: string): string[] {
  const { children, deepest } = splitJson(text);
  if (deepest > MAX_DEPTH) throw new Problem(422, "too_deep", `JSON may be nested at most ${MAX_DEPTH} deep.`);
  return children;
}

/** The source text of one member of a valid JSON object. */
export const memberText = (text: string, key: string) => memberOf(childTexts(text), key);

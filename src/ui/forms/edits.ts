import * as z from "zod";
import type { Fields, Typed } from "./fields.tsx";

// A form that edits something remembers what it was drawn with. Otherwise, sent from an old tab, it would put back
// whatever someone else had changed in the meantime.

/** Holds what each field started with, as JSON. */
export const DRAWN = "_drawn";

export const drawnWith = (fields: Fields) =>
  JSON.stringify(Object.fromEntries(Object.entries(fields).map(([name, { value }]) => [name, value ?? ""])));

function readDrawn(typed: Typed) {
  try {
    return z.record(z.string(), z.string()).parse(JSON.parse(String(typed[DRAWN])));
  } catch {
    return {};
  }
}

/** A browser sends line breaks as CRLF. */
const plain = (text: unknown) =>
  String(text ?? "")
    .replaceAll("\r", "")
    .trim();

/** What was typed, with each field that its sender left alone as it is by now. */
export function upToDate(fields: Fields, typed: Typed): Typed {
  const drawn = readDrawn(typed);
  const untouched = Object.entries(fields).filter(
    ([name]) => name in drawn && plain(typed[name]) === plain(drawn[name]),
  );
  return { ...typed, ...Object.fromEntries(untouched.map(([name, { value }]) => [name, value ?? ""])) };
}

/** For fields that cannot spell all that is stored: of a form's input, what its sender changed. */
export function onlyChanged<Input extends object>(fields: Fields, sent: Typed, input: Input) {
  const typed = upToDate(fields, sent);
  const isChanged = (name: string) => plain(typed[name]) !== plain(fields[name]?.value);
  return Object.fromEntries(Object.entries(input).filter(([name]) => isChanged(name))) as Partial<Input>;
}

import * as z from "zod";
import { Problem } from "../../platform/http/problem.ts";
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

/** The fields that the sender left alone, and that someone has changed since. */
function outdated(fields: Fields, typed: Typed) {
  const drawn = readDrawn(typed);
  return Object.entries(fields).filter(
    ([name, { value }]) =>
      name in drawn && plain(typed[name]) === plain(drawn[name]) && plain(value) !== plain(drawn[name]),
  );
}

export const upToDate = (fields: Fields, typed: Typed): Typed => ({
  ...typed,
  ...Object.fromEntries(outdated(fields, typed).map(([name, { value }]) => [name, value ?? ""])),
});

/** It asks, since a value that looks left alone may have been typed in again after Back, to undo that very change. */
export function refuseIfOutdated(fields: Fields, typed: Typed) {
  const labels = outdated(fields, typed).map(([, { label }]) => `“${label}”`);
  if (labels.length === 0) return;
  const detail = `Nothing is saved yet, since this has changed after the form was opened: ${labels.join(", ")}. It now shows what is stored. Check it, and send it again.`;
  throw new Problem(409, "form_outdated", detail);
}

/** For fields that cannot spell all that is stored: of a form's input, what its sender changed. */
export function onlyChanged<Input extends object>(fields: Fields, typed: Typed, input: Input) {
  const isChanged = (name: string) => plain(typed[name]) !== plain(fields[name]?.value);
  return Object.fromEntries(Object.entries(input).filter(([name]) => isChanged(name))) as Partial<Input>;
}

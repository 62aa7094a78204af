import type * as z from "zod";
import { formatDate, formatNumber, formatTime, plural } from "../format.ts";

const FORMATS: Record<string, string> = {
  email: "Must be an email address, such as name@example.com",
  url: "Must be a web address, such as https://example.com",
  date: "Must be a date",
  datetime: "Must be a date and a time",
};

const TYPES: Record<string, string> = { int: "a whole number", number: "a number", file: "a file", string: "text" };

function bound(origin: string, limit: number | bigint, words: { size: string; value: string }) {
  const count = Number(limit);
  if (origin === "string") return `Must have ${words.size} ${plural(count, "character")}`;
  if (origin === "array" || origin === "set") return `Must have ${words.size} ${plural(count, "item")}`;
  return `Must be ${words.value} ${formatNumber(count)}${origin === "file" ? " bytes" : ""}`;
}

/** What a person is told in place of zod's own messages. A message that a schema gives itself is used as it is. */
export const plainFault: z.core.$ZodErrorMap = (issue) => {
  switch (issue.code) {
    case "invalid_type":
      return issue.input === undefined || issue.input === null
        ? "Is required"
        : `Must be ${TYPES[issue.expected] ?? "filled in differently"}`;
    case "too_big":
      return bound(issue.origin, issue.maximum, { size: "at most", value: issue.inclusive ? "at most" : "less than" });
    case "too_small":
      if (issue.input === "") return "Is required";
      return bound(issue.origin, issue.minimum, {
        size: "at least",
        value: issue.inclusive ? "at least" : "more than",
      });
    case "invalid_format":
      return FORMATS[issue.format] ?? "Is not in the form that is asked for";
    case "not_multiple_of":
      return `Must be a multiple of ${issue.divisor}`;
    case "invalid_value":
      return `Must be one of ${issue.values.join(", ")}`;
    case "invalid_key":
    case "invalid_element":
      return issue.issues[0]?.message;
    case "invalid_union":
      return issue.errors.at(-1)?.[0]?.message ?? "Is not valid";
    default:
      return "Is not valid";
  }
};

const INSTANT = /\b\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)/g;
const DAY_IN_A_SENTENCE = /(?<=^|\s)\d{4}-\d\d-\d\d(?=$|[\s,.])/g;
const ifReal = (format: (text: string) => string) => (text: string) => (Date.parse(text) ? format(text) : text);

/** An operation words its refusal for the API. A person gets its times on their own clock, and its dates spelt out. */
export const forPeople = (message: string, timeZone: string) =>
  message
    .replaceAll(
      INSTANT,
      ifReal((at) => formatTime(at, timeZone)),
    )
    .replaceAll(DAY_IN_A_SENTENCE, ifReal(formatDate))
    .replaceAll("`", "");

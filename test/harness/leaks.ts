import { ADMIN_KEY, OPS_KEY } from "./env.ts";
import { PASSWORD, SECRET } from "./estate.ts";

/** The shapes of what is secret: a signature, a slip, a password's hash, and a failed query's bound values. */
const SHAPES = [/v1[=,][\w+/]{40}/, /\b[\da-f]{64}\b/, /%PDF/, /scrypt\$/, /params:/];

/** The log lines or errors that give away one of the harness's secrets, one of `more`, or anything shaped like one. */
export function leaksIn(records, more) {
  const secrets = [ADMIN_KEY, OPS_KEY, PASSWORD, SECRET, ...more];
  return records
    .map((record) => JSON.stringify(record))
    .filter((text) => secrets.some((secret) => text.includes(secret)) || SHAPES.some((shape) => shape.test(text)));
}

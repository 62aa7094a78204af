// Counts the rows that a Worker has read from D1, and gives the count in each answer's `x-rows-read`.
import { env } from "cloudflare:workers";

let rows = 0;

// `raw()` and `first()` drop their count, so this wraps the runtime's own method beneath them.
const session = Object.getPrototypeOf((env.BILLING_DB ?? env.ESTATE_DB).withSession());
const send = session._send;
session._send = async function (...args) {
  const answer = await send.apply(this, args);
  for (const { meta } of [answer].flat()) rows += meta?.rows_read ?? 0;
  return answer;
};

const set = Headers.prototype.set;
Headers.prototype.set = function (name, value) {
  if (name === "x-request-id") set.call(this, "x-rows-read", rows);
  set.call(this, name, value);
};

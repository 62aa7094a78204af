// Logs the rows that each D1 call reads, as a line named `rows`.
import { env } from "cloudflare:workers";

// `raw()` and `first()` drop the count, so this wraps the runtime's own method beneath them.
const session = Object.getPrototypeOf((env.BILLING_DB ?? env.ESTATE_DB).withSession());
const send = session._send;
session._send = async function (...args) {
  const answer = await send.apply(this, args);
  const read = [answer].flat().reduce((sum, { meta }) => sum + (meta?.rows_read ?? 0), 0);
  console.log(JSON.stringify({ name: "rows", read }));
  return answer;
};

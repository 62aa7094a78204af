import { env } from "cloudflare:workers";
import { interceptD1 } from "../harness/d1.ts";
import { configure } from "../harness/env.ts";

/**
 * Puts billing on a D1 that records each query, and passes each commit to an account through
 * `onCommit(send, statements)`, where `send(statements)` is the real batch.
 */
export async function watchDb(onCommit = (send, statements) => send(statements)) {
  const seen = [];
  await configure("billing", {
    BILLING_DB: interceptD1(env.BILLING_DB, (send, { queries, statements }) => {
      seen.push(...queries);
      return queries[0].sql.startsWith('insert into "account_changes"') ? onCommit(send, statements) : send();
    }),
  });
  return seen;
}

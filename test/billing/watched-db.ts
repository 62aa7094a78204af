import { env } from "cloudflare:workers";
import { configure } from "../harness/env.ts";

/**
 * Puts billing on a D1 that records each query, and passes each commit to an account through
 * `onCommit(send, statements)`, where `send(statements)` is the real batch.
 */
export async function watchDb(onCommit = (send, statements) => send(statements)) {
  const db = env.BILLING_DB;
  const queries = [];
  const texts = new WeakMap();
  const send = (statements) => db.batch(statements);
  await configure("billing", {
    BILLING_DB: {
      prepare: (sql) => ({
        bind(...params) {
          const statement = db.prepare(sql).bind(...params);
          queries.push({ sql, params });
          texts.set(statement, sql);
          return statement;
        },
      }),
      batch: (statements) =>
        texts.get(statements[0]).startsWith('insert into "account_changes"')
          ? onCommit(send, statements)
          : send(statements),
    },
  });
  return queries;
}

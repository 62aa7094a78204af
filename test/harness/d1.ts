/**
 * A real D1 whose every call goes through `around(send, { queries, statements })`, where `send()` makes the call
 * and `queries` holds its `{ sql, params }`. A batch also has its `statements`, and `send` takes others instead.
 */
export function interceptD1(db, around) {
  function prepare(sql, params = []) {
    const query = { sql, params };
    const real = () => db.prepare(sql).bind(...params);
    const calls = ["all", "run", "raw", "first"].map((method) => [
      method,
      async (...options) => around(() => real()[method](...options), { queries: [query] }),
    ]);
    return { ...Object.fromEntries(calls), query, real, bind: (...values) => prepare(sql, values) };
  }
  return {
    prepare,
    async batch(prepared) {
      const statements = prepared.map(({ real }) => real());
      return around((sent = statements) => db.batch(sent), { queries: prepared.map(({ query }) => query), statements });
    },
  };
}

export const d1Fault = () => new Error("D1_ERROR: Network connection lost.");

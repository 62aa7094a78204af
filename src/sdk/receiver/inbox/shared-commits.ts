type Transaction = <Result>(work: () => Result) => Result;
type Write = { work: () => unknown } & PromiseWithResolvers<unknown>;

/** Gives what answers the write. A value that is too big fails alone. */
function carryOut({ work, resolve, reject }: Write): () => void {
  try {
    const result = work();
    return () => resolve(result);
  } catch (error) {
    // Any other error, such as a full disk, may have undone the whole transaction.
    if (!/too ?big/i.test(String(error))) throw error;
    return () => reject(error);
  }
}

/** Writes that are asked for together share one commit, in their order, and none is answered before it. */
export function sharedCommits(transaction: Transaction) {
  let waiting: Write[] = [];

  function commit() {
    const group = waiting;
    waiting = [];
    try {
      for (const answer of transaction(() => group.map(carryOut))) answer();
    } catch (error) {
      for (const { reject } of group) reject(error);
    }
  }

  return <Result>(work: () => Result) => {
    const { promise, resolve, reject } = Promise.withResolvers();
    // The timer fires once the calls that have already arrived have each had their turn.
    if (waiting.push({ work, promise, resolve, reject }) === 1) setTimeout(commit, 0);
    return promise as Promise<Result>;
  };
}

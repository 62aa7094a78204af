import { eq } from "drizzle-orm";
import { type DbDeps, type Statement, violates } from "../../platform/db/d1.ts";
import { found, Problem } from "../../platform/http/problem.ts";
import { passTime, run } from "../core/advance.ts";
import type { Books, Command } from "../core/books.ts";
import type { BooksReader } from "../deps.ts";
import { payments, refunds } from "./ledger-schema.ts";
import { type BillingCall, type CustomerKey, customerIs, loadAccounts, type Selection } from "./load.ts";
import { save } from "./save.ts";
import { isNumberTaken, numberAhead } from "./series.ts";

/** Each round of conflicts has a winner, so this many tries serve as many rivals at worst. A try is 3 D1 calls. */
const MAX_TRIES = 100;
const FIRST_BACKOFF_MS = 10;
const MAX_BACKOFF_MS = 500;

/** Tries until `attempt` gives a result. The waits are random, so that rivals do not collide again. */
export async function untilUncontested<Result>(attempt: () => Promise<Result | undefined>): Promise<Result> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const result = await attempt();
    if (result !== undefined) return result;
    await scheduler.wait(Math.random() * Math.min(FIRST_BACKOFF_MS * 2 ** tries, MAX_BACKOFF_MS));
  }
  throw new Problem(503, "account_busy", "Too many changes to this customer at once. Try again.", { retry_after: 1 });
}

const referenceExists = (thing: string) =>
  new Problem(409, "reference_exists", `A ${thing} with this bank reference is already recorded.`);

export interface Subject<Result> extends Selection {
  /** What the caller named, for the 404. */
  thing: string;
  /** Whether the answer shows the numbers of new documents. */
  numbered?: boolean;
  /** What must commit with the change, in tables that are not the account's. */
  also?(result: Result, books: Books): Statement[];
}

export const customerSubject = (call: BooksReader, key: CustomerKey) => ({
  thing: "customer",
  customers: customerIs(call, key),
});

/** The shell around the core: load, run, commit, and start again if someone else committed first. */
export function execute<Result, Answer extends object>(
  call: BillingCall,
  subject: Subject<Result>,
  command: Command<Result>,
  present: (result: Result, books: Books) => Answer,
): Promise<Answer> {
  return untilUncontested(async () => {
    const { account, context } = found((await loadAccounts(call, subject))[0], subject.thing);
    if (call.rehearse) {
      const before = run(account, passTime, call.now(), context).books;
      const { books, result } = run(before, command, call.now(), context);
      call.rehearse(before, books);
      return present(result, books);
    }
    const { books, result } = run(account, command, call.now(), context);
    if (subject.numbered) await numberAhead(call, books);
    const answer = present(result, books);
    const also = subject.also?.(result, books);
    try {
      return (await save(call, [{ before: account, books, command }], answer, also)) ? answer : undefined;
    } catch (error) {
      if (isNumberTaken(error)) return undefined;
      const thing = ["payment", "refund"].find((thing) => violates(error, `${thing}s.reference_key`));
      if (!thing) throw error;
      throw referenceExists(thing);
    }
  });
}

export type Rehearsal = { before: Books; after: Books };

/** The books before and after the command that `operation` executes, which is not saved. */
export async function rehearse(call: BillingCall, operation: (call: BillingCall) => Promise<unknown>) {
  const { promise, resolve } = Promise.withResolvers<Rehearsal>();
  await operation({ ...call, rehearse: (before, after) => resolve({ before, after }) });
  return promise;
}

/** A commit learns of a used bank reference from a constraint, which a rehearsal never meets. */
export async function refuseUsedReference({ db }: DbDeps, { before, after }: Rehearsal) {
  for (const [thing, table] of [
    ["payment", payments],
    ["refund", refunds],
  ] as const) {
    const key = after[`${thing}s`].find((row) => !before[`${thing}s`].some(({ id }) => id === row.id))?.reference_key;
    if (key && (await db.$count(table, eq(table.reference_key, key))) > 0) throw referenceExists(thing);
  }
}

/** A customer's books as they stand now, to read or to try something on. */
export async function readBooks(call: BooksReader, key: CustomerKey): Promise<Books> {
  const { account, context } = found((await loadAccounts(call, { customers: customerIs(call, key) }))[0], "customer");
  return run(account, passTime, call.now(), context).books;
}

import { and, eq, sql } from "drizzle-orm";
import { batch, insertRows, type Statement, violates } from "../../../platform/db/d1.ts";
import { byDate } from "../../core/calendar.ts";
import type { BillingDeps } from "../../deps.ts";
import { untilUncontested } from "../../store/execute.ts";
import { quotedIn } from "../reference.ts";
import { type TransferRow, transfers } from "../schema.ts";
import { couldRepeat, pair } from "./pairing.ts";

/** At two D1 calls each, the largest file takes 120. */
const LINES_PER_COMMIT = 2000;

export interface Storing {
  scope: string;
  dryRun: boolean;
  /** A file of a single day may be only a part of that day, unless it closes as one before it did. */
  hasWholeDays: boolean;
  /** This very file was stored whole before, so a line that is new now was read differently then. */
  isReread: boolean;
}

const groupOf = ({ received_on, amount, currency }: TransferRow) => `${received_on} ${amount} ${currency}`;

const byDay = byDate(({ received_on }: TransferRow) => received_on);
const rowOf = ({ origin }: TransferRow) => Number(origin.slice(origin.indexOf(" ")));
const inFileOrder = (a: TransferRow, b: TransferRow) => byDay(a, b) || rowOf(a) - rowOf(b);

/** Oldest first. Lines of one day and amount stay together, since they are paired as a whole. */
function* inCommits(lines: TransferRow[]) {
  let commit: TransferRow[][] = [];
  let size = 0;
  for (const group of Map.groupBy(lines.toSorted(byDay), groupOf).values()) {
    commit.push(group);
    size += group.length;
    if (size < LINES_PER_COMMIT) continue;
    yield commit;
    [commit, size] = [[], 0];
  }
  if (size > 0) yield commit;
}

/** A line that waits gets another look where the file now names its customer, or the customer's clock may have moved. */
function lookAgain({ db, now }: BillingDeps, line: TransferRow, stored: TransferRow): Statement[] {
  if (stored.status !== "unmatched") return [];
  const saysMore =
    (line.origin === stored.origin && line.source !== stored.source) ||
    (line.folded !== stored.folded && quotedIn(line.folded).length > quotedIn(stored.folded).length);
  if (!saysMore && stored.reason !== "ahead_of_clock") return [];
  const { source, bank_id, refs, payer, payer_account, text, folded } = saysMore ? line : stored;
  const details = { source, bank_id, refs, payer, payer_account, text, folded };
  return [
    db
      .update(transfers)
      .set({ ...details, due_at: now(), version: sql`version + 1` })
      .where(eq(transfers.id, stored.id)),
  ];
}

function wordedAsBefore({ lines, stored }: { lines: TransferRow[]; stored: TransferRow[] }) {
  const texts = new Set(stored.map(({ text }) => text));
  return lines.filter(({ text }) => texts.has(text));
}

async function storeGroups(deps: BillingDeps, groups: TransferRow[][], storing: Storing) {
  const wanted = JSON.stringify(groups.map(([line]) => ({ amount: line?.amount, day: line?.received_on })));
  const isWanted = sql`(amount, received_on) in (select value->>'amount', value->>'day' from json_each(${wanted}))`;
  const rows = await deps.db
    .select()
    .from(transfers)
    .where(and(eq(transfers.scope, storing.scope), isWanted));
  const known = Map.groupBy(rows, groupOf);
  const fresh: TransferRow[] = [];
  const updates: Statement[] = [];
  const paired = groups.map((lines) => {
    const stored = known.get(groupOf(lines[0] as TransferRow)) ?? [];
    return { lines, stored, ...pair(lines, stored) };
  });
  const overlaps =
    storing.hasWholeDays || paired.some(({ twins }) => twins.size > 0) || paired.flatMap(wordedAsBefore).length > 1;
  for (const { lines, stored, twins, left } of paired) {
    for (const [line, twin] of twins) updates.push(...lookAgain(deps, line, twin));
    for (const [i, line] of lines.filter((line) => !twins.has(line)).entries()) {
      line.ordinal = stored.length + i;
      line.maybe_repeat = couldRepeat(line, left, overlaps);
      if (storing.isReread) line.doubt ??= "reread";
      fresh.push(line);
    }
  }
  fresh.sort(inFileOrder);
  const statements = storing.dryRun ? [] : [...insertRows(transfers, fresh), ...updates];
  try {
    if (statements.length > 0) await batch(deps.db, statements);
    return fresh;
  } catch (error) {
    if (violates(error, "bank_transfers")) return undefined;
    throw error;
  }
}

/** Stores the lines that are not stored yet, and gives them. It is safe to race, and to run again. */
export async function storeLines(deps: BillingDeps, lines: TransferRow[], storing: Storing): Promise<TransferRow[]> {
  const fresh: TransferRow[][] = [];
  for (const groups of inCommits(lines)) fresh.push(await untilUncontested(() => storeGroups(deps, groups, storing)));
  return fresh.flat();
}

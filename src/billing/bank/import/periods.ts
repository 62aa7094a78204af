import { and, eq, inArray } from "drizzle-orm";
import { insertRows, listOf } from "../../../platform/db/d1.ts";
import type { StatementReport } from "../../../sdk/contract/books/statements.ts";
import { formatMoney } from "../../../sdk/contract/money.ts";
import { sum } from "../../core/arithmetic.ts";
import { LIVE } from "../../core/books.ts";
import { addDays, byDate, dateAt } from "../../core/calendar.ts";
import type { BillingDeps } from "../../deps.ts";
import type { Statement } from "../formats/types.ts";
import { type PeriodRow, periods } from "../schema.ts";

type Warning = StatementReport["warnings"][number];
type End = Pick<PeriodRow, "last_day" | "closing">;
type Dated = Statement & { firstDay: string; lastDay: string };

const MAX_WARNINGS = 20;

const nameOf = ({ account, currency }: Statement) => (account ? `Account ${account}` : `The ${currency} account`);

function checkSum(statement: Statement): Warning[] {
  const { addsUp, opening, closing, lines, currency } = statement;
  if (addsUp !== false) return [];
  const [from, to, stated] = [opening, Number(opening) + sum(lines), closing].map((it) =>
    formatMoney(it ?? 0, currency),
  );
  const detail = `${nameOf(statement)}: the lines lead from ${from} to ${to}, but the file closes at ${stated}.`;
  return [{ code: "balances_differ", detail }];
}

/** Where one balance carries on from the other, the days between were only quiet. */
function checkGap(before: End | undefined, statement: Dated): Warning[] {
  const { firstDay, opening, currency } = statement;
  if (!before || before.last_day >= firstDay || (opening !== null && opening === before.closing)) return [];
  const [from, to] = [addDays(before.last_day, 1), addDays(firstDay, -1)];
  if (from <= to) return [{ code: "days_missing", detail: `${nameOf(statement)}: no file covers ${from} to ${to}.` }];
  if (opening === null || before.closing === null) return [];
  const [closed, opens] = [before.closing, opening].map((amount) => formatMoney(amount, currency));
  const detail = `${nameOf(statement)} closed at ${closed} on ${before.last_day}, but opens at ${opens} on ${firstDay}.`;
  return [{ code: "balances_differ", detail }];
}

/** Which days a file covers, and what is wrong with its balances or missing before it. */
export async function checkPeriods(deps: BillingDeps, scope: string, file_hash: string, statements: Statement[]) {
  const { db, now, settings } = deps;
  // Days to come are not read, whatever the file says. A sandbox's customers have clocks of their own.
  const today = dateAt(now(), settings.TIME_ZONE);
  const byNow = (day: string) => (scope === LIVE && day > today ? today : day);
  const dated = statements.filter((it): it is Dated => it.firstDay !== null).sort(byDate(({ firstDay }) => firstDay));
  const currencies = listOf([...new Set(dated.map(({ currency }) => currency))]);
  const isAlike = and(eq(periods.scope, scope), inArray(periods.currency, currencies));
  const known = await db.select().from(periods).where(isAlike);
  const earlier = Map.groupBy(known.sort(byDate(({ last_day }) => last_day)), (it) => it.currency + it.account);
  const warnings = statements.flatMap(checkSum);
  const rows: PeriodRow[] = [];
  let endsAsBefore = false;
  for (const [key, ofAccount] of Map.groupBy(dated, (it) => it.currency + (it.account ?? ""))) {
    const { account, currency, firstDay: first_day } = ofAccount[0] as Dated;
    let reached: End | undefined = earlier.get(key)?.findLast((period) => period.first_day <= first_day);
    let own: End = { last_day: first_day, closing: null };
    for (const statement of ofAccount) {
      warnings.push(...checkGap(reached, statement));
      if (statement.lastDay >= own.last_day) own = { last_day: statement.lastDay, closing: statement.closing };
      if (!reached || own.last_day >= reached.last_day) reached = own;
    }
    const { last_day, closing } = own;
    endsAsBefore ||=
      closing !== null && !!earlier.get(key)?.some((it) => it.last_day === last_day && it.closing === closing);
    const days = { first_day: byNow(first_day), last_day: byNow(last_day) };
    rows.push({ scope, file_hash, account: account ?? "", currency, ...days, closing });
  }
  const isOwn = and(isAlike, eq(periods.file_hash, file_hash));
  return {
    /** A file's latest reading takes the place of any other. */
    writes: [db.delete(periods).where(isOwn), ...insertRows(periods, rows)],
    warnings: warnings.slice(0, MAX_WARNINGS),
    isReread: known.some((it) => it.file_hash === file_hash),
    endsAsBefore,
  };
}

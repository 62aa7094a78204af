import { and, count, eq, inArray, sql } from "drizzle-orm";
import { getApp } from "../identity/apps.ts";
import { forgetKeys } from "../identity/authenticate.ts";
import type { AppCall } from "../identity/call.ts";
import { changesTo } from "../identity/changes.ts";
import { commit } from "../identity/commit.ts";
import { apps } from "../identity/schema.ts";
import { listOf } from "../platform/db/d1.ts";
import { invalidField, Problem } from "../platform/http/problem.ts";
import { DAY, SECOND, timestamp } from "../platform/time.ts";
import type { AppClock } from "../sdk/contract/apps.ts";
import { run } from "./core/advance.ts";
import { LAST_CLOCK, moveClock, requireSandbox } from "./core/customers.ts";
import type { BillingDeps } from "./deps.ts";
import { untilUncontested } from "./store/execute.ts";
import { loadAccounts } from "./store/load.ts";
import { save } from "./store/save.ts";
import { customers } from "./store/schema.ts";

type ClockCall = AppCall<BillingDeps>;

/** A commit is then at most 25 accounts' invoices of two years. */
const MAX_MOVE_DAYS = 2 * 366;
const ACCOUNTS_PER_COMMIT = 25;
/** A commit is 4 D1 calls, or 6 after a conflict, of an invocation's 1,000. */
const MAX_COMMITS = 120;
const MAX_RUN_MS = 20 * SECOND;

/** Those whose own time is before `to`. One who is ahead of it stays where they are. */
const isBehind = (call: ClockCall, to: number) =>
  sql`coalesce(${customers.clock}, max(${customers.as_of}, ${call.now()})) < ${to}`;
const allBehind = (call: ClockCall, to: number) => and(eq(customers.app_id, call.app.id), isBehind(call, to));

const countBehind = async (call: ClockCall, to: number) =>
  (await call.db.select({ behind: count() }).from(customers).where(allBehind(call, to)).get())?.behind ?? 0;

/** Refuses a move that cannot be made, and gives how many customers it would take along. */
export async function planAppClock(call: ClockCall, now: string) {
  const [app, to] = [await getApp(call, call.app.id), Date.parse(now)];
  requireSandbox(app);
  const from = Math.max(app.clock ?? 0, call.now());
  if (to < from && to !== app.clock) {
    throw new Problem(422, "clock_backwards", `This app's clock is at ${timestamp(from)}, and cannot go back.`);
  }
  if (to > Math.min(from + MAX_MOVE_DAYS * DAY, LAST_CLOCK)) {
    throw invalidField("now", `Must be within ${MAX_MOVE_DAYS} days of the app's clock, and before the year 2500`);
  }
  return { app, to, behind: await countBehind(call, to) };
}

const moveAccounts = (call: ClockCall, ids: string[], to: number) =>
  untilUncontested(async () => {
    // Naming the app too would have SQLite go through all of its customers, and not by the ids.
    const loaded = await loadAccounts(call, { customers: and(inArray(customers.id, listOf(ids)), isBehind(call, to)) });
    const command = moveClock(to);
    const revisions = loaded.map(({ account, context }) => ({
      before: account,
      books: run(account, command, Math.min(call.now(), to), context).books,
      command,
    }));
    return revisions.length === 0 || (await save(call, revisions)) ? revisions.length : undefined;
  });

/** Stops every customer's clock at one time. Where some are `remaining`, the same call again carries on. */
export async function moveAppClock(call: ClockCall, now: string): Promise<AppClock> {
  const { app, to } = await planAppClock(call, now);
  if (to !== app.clock) {
    const changes = changesTo({ clock: timestamp(app.clock) }, { clock: timestamp(to) });
    const update = call.db.update(apps).set({ clock: sql`max(coalesce(clock, 0), ${to})` });
    await commit(call, {
      statements: [update.where(eq(apps.id, app.id))],
      audit: { action: "app.clock_moved", subject: app.id, changes },
    });
    forgetKeys();
  }
  const stopAt = call.now() + MAX_RUN_MS;
  const behind = await call.db
    .select({ id: customers.id })
    .from(customers)
    .where(allBehind(call, to))
    .limit(ACCOUNTS_PER_COMMIT * MAX_COMMITS);
  let moved = 0;
  while (behind.length > 0 && call.now() < stopAt) {
    moved += await moveAccounts(
      call,
      behind.splice(0, ACCOUNTS_PER_COMMIT).map(({ id }) => id),
      to,
    );
  }
  return { now: timestamp(to), moved, remaining: await countBehind(call, to) };
}

/** Where a new customer's clock starts: at the app's, while that is ahead of real time. A key's own copy may be old. */
export async function startingClock(call: ClockCall): Promise<number | null> {
  const clock = call.app.sandbox ? (await getApp(call, call.app.id)).clock : null;
  return clock !== null && clock > call.now() ? clock : null;
}

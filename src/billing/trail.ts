import { and, desc, eq, lt } from "drizzle-orm";
import type { DbDeps } from "../platform/db/d1.ts";
import { paging, toPage } from "../platform/db/paging.ts";
import { timestamp } from "../platform/time.ts";
import type { AccountChange } from "../sdk/contract/accounts/customers.ts";
import type { Page, PageQuery } from "../sdk/contract/common.ts";
import { getCustomer } from "./customers.ts";
import type { BooksReader } from "./deps.ts";
import { mentionsOf } from "./mentions.ts";
import type { BillingCall, CustomerKey } from "./store/load.ts";
import { inMode, modeOf } from "./store/mode.ts";
import { accountChanges, BY_STAFF, customers } from "./store/schema.ts";

type ChangeRow = typeof accountChanges.$inferSelect;

/** Records are named as they are read, since an invoice has no number until the commit that issues it is over. */
async function presenterOf(deps: DbDeps, rows: ChangeRow[]) {
  const ids = rows.flatMap(({ subject, details }) => [subject ?? "", ...(details?.moved ?? []).map(({ id }) => id)]);
  const mentions = await mentionsOf(deps, ids);
  return ({ version, at, actor, action, subject, reason, events, details }: ChangeRow): AccountChange => ({
    version,
    at: timestamp(at),
    actor,
    action,
    subject,
    reason,
    events,
    about: mentions.get(subject ?? "") ?? null,
    amounts: (details?.moved ?? []).flatMap(({ kind, amount, id }) => {
      const on = mentions.get(id);
      return on ? { kind, amount, on } : [];
    }),
    changes: details?.changes ?? [],
  });
}

export async function listAccountChanges(call: BillingCall, key: CustomerKey, query: PageQuery) {
  const { id } = await getCustomer(call, key);
  const { where, orderBy, limit } = paging(accountChanges.version, query);
  const rows = await call.db
    .select({ seq: accountChanges.version, change: accountChanges })
    .from(accountChanges)
    .where(and(eq(accountChanges.customer_id, id), where))
    .orderBy(orderBy)
    .limit(limit);
  const present = await presenterOf(
    call,
    rows.map(({ change }) => change),
  );
  return toPage(rows, query, ({ change }) => present(change));
}

type StaffChange = AccountChange & { customer: { id: string; name: string } };

/** What admin keys did to anyone's account, newest first. A command's id starts with its real time, and is the cursor. */
export async function listStaffChanges(call: BooksReader, { after, limit }: PageQuery): Promise<Page<StaffChange>> {
  const { command_id, customer_id } = accountChanges;
  const rows = await call.db
    .select({ change: accountChanges, customer: { id: customers.id, name: customers.name } })
    .from(accountChanges)
    .crossJoin(customers)
    .where(
      and(
        BY_STAFF,
        eq(customers.id, customer_id),
        inMode(customers.app_id, await modeOf(call, {})),
        after ? lt(command_id, after) : undefined,
      ),
    )
    .orderBy(desc(command_id))
    .limit(limit + 1);
  const page = rows.slice(0, limit);
  const present = await presenterOf(
    call,
    page.map(({ change }) => change),
  );
  return {
    data: page.map(({ change, customer }) => ({ ...present(change), customer })),
    next_cursor: (rows.length > limit && page.at(-1)?.change.command_id) || null,
  };
}

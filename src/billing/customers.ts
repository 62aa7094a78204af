import { eq, inArray, sql } from "drizzle-orm";
import type * as z from "zod";
import type { AppCall } from "../identity/call.ts";
import { type DbDeps, listOf, violates } from "../platform/db/d1.ts";
import { found, Problem } from "../platform/http/problem.ts";
import { newId } from "../platform/ids.ts";
import { timestamp } from "../platform/time.ts";
import type { Customer, CustomerChanges, NewCustomer, TemporaryAccess } from "../sdk/contract/accounts/customers.ts";
import type { Page } from "../sdk/contract/common.ts";
import { startingClock } from "./app-clock.ts";
import { run } from "./core/advance.ts";
import { type Account, type Command, latestSubscription } from "./core/books.ts";
import * as commands from "./core/customers.ts";
import type { BillingDeps } from "./deps.ts";
import { findCoupon } from "./pricing/coupons.ts";
import { customerSubject, execute } from "./store/execute.ts";
import { type BillingCall, type CustomerKey, contextOf, customerIs } from "./store/load.ts";
import { save } from "./store/save.ts";
import { readCurrent } from "./store/schedule.ts";
import { type CustomerRow, customers, plans, type SubscriptionRow, subscriptions } from "./store/schema.ts";
import { currentTerms, selectTerms } from "./store/terms.ts";
import { codesIn, presentSubscription } from "./subscriptions.ts";

export function presentCustomer({
  customer,
  subscription,
  stale = false,
}: {
  customer: CustomerRow;
  subscription?: SubscriptionRow | null;
  stale?: boolean;
}): Customer {
  const { id, app_id, external_ref, name, email, address, tax_number, currency, status, allowed } = customer;
  const access = customer.temporary_access;
  return {
    id,
    app_id,
    external_ref,
    name,
    email,
    address,
    tax_number,
    currency,
    status,
    allowed,
    terms_days: customer.terms_days,
    tax_exempt: customer.tax_exempt,
    tax_exempt_reason: customer.tax_exempt_reason,
    blocks_at: timestamp(customer.blocks_at),
    balance: customer.balance,
    chased: customer.chased,
    credit: customer.credit,
    slips_waiting: customer.slips_waiting,
    stale,
    subscription: subscription ? presentSubscription(subscription, { customer }) : null,
    temporary_access: access && { until: timestamp(access.until), reason: access.reason },
    clock: timestamp(customer.clock),
    created_at: timestamp(customer.created_at),
  };
}

export const presentAccount = (account: Account) =>
  presentCustomer({ ...account, subscription: latestSubscription(account) });

export const withSubscription = { customer: customers, subscription: subscriptions };
export const isLatest = eq(subscriptions.id, customers.subscription_id);

export const selectCustomers = ({ db }: DbDeps) =>
  db
    .select({ seq: customers.seq, ...withSubscription })
    .from(customers)
    .leftJoin(subscriptions, isLatest);

async function findCustomer(call: BillingCall, key: CustomerKey) {
  const [row] = await readCurrent(
    call,
    () => selectCustomers(call).where(customerIs(call, key)),
    ({ customer }) => customer,
  );
  return row && presentCustomer(row);
}

export const getCustomer = async (call: BillingCall, key: CustomerKey) =>
  found(await findCustomer(call, key), "customer");

/** Adds its customer's name to each row of a page, in one query. */
export async function withCustomerNames<Row extends { customer_id: string }>({ db }: DbDeps, page: Page<Row>) {
  const ids = listOf(page.data.map(({ customer_id }) => customer_id));
  const named = await db.select({ id: customers.id, name: customers.name }).from(customers).where(sql`id in ${ids}`);
  const names = new Map(named.map(({ id, name }) => [id, name]));
  return { ...page, data: page.data.map((row) => ({ ...row, customer_name: names.get(row.customer_id) ?? "" })) };
}

/** The customer and its first subscription are one commit. A customer that exists is left as it is. */
export async function createCustomer(call: AppCall<BillingDeps>, input: z.output<typeof NewCustomer>) {
  if (!call.app.billing) {
    throw new Problem(409, "billing_off", "This app only sends webhooks. Its endpoints need no billing customer.");
  }
  const key = { external_ref: input.external_ref };
  const [existing, planRows, termRows, clock] = await Promise.all([
    findCustomer(call, key),
    input.plan
      ? call.db
          .select()
          .from(plans)
          .where(inArray(plans.code, codesIn(input)))
      : [],
    selectTerms(call),
    startingClock(call),
  ]);
  if (existing) return { customer: existing, created: false };
  const before = commands.blankAccount(newId("cus", call.now()), call.app.id, input, clock ?? call.now());
  before.customer.clock = clock;
  const command = commands.create(input, input.coupon ? await findCoupon(call, input.coupon) : undefined);
  const context = contextOf(call, call.app, planRows, await currentTerms(call, termRows));
  const { books } = run(before, command, call.now(), context);
  const customer = presentAccount(books);
  try {
    await save(call, [{ before, books, command }], customer);
    return { customer, created: true };
  } catch (error) {
    if (!violates(error, "customers.app_id")) throw error;
    return { customer: await getCustomer(call, key), created: false };
  }
}

const change = (call: BillingCall, key: CustomerKey, command: Command) =>
  execute(call, customerSubject(call, key), command, (_, books) => presentAccount(books));

export const updateCustomer = (call: BillingCall, key: CustomerKey, changes: z.output<typeof CustomerChanges>) =>
  change(call, key, commands.changeDetails(changes));

export const grantAccess = (call: BillingCall, key: CustomerKey, { until, reason }: z.output<typeof TemporaryAccess>) =>
  change(call, key, commands.grantAccess(Date.parse(until), reason));

export const endAccess = (call: BillingCall, key: CustomerKey) => change(call, key, commands.endAccess);

export const moveClock = (call: BillingCall, key: CustomerKey, now: string) =>
  change(call, key, commands.moveClock(Date.parse(now)));

import type * as z from "zod";
import { invalidField, Problem } from "../../platform/http/problem.ts";
import { DAY, timestamp } from "../../platform/time.ts";
import type { CustomerChanges, NewCustomer } from "../../sdk/contract/accounts/customers.ts";
import type { CouponRow } from "../pricing/schema.ts";
import { advance } from "./advance.ts";
import { type Account, type Command, emit, emptyAccount } from "./books.ts";
import { subscribe } from "./periods/subscriptions.ts";
import { endTemporaryAccess } from "./status.ts";

type NewCustomerInput = z.output<typeof NewCustomer>;

const MAX_ACCESS_DAYS = 366;
/** One move is one commit, and 20 years of monthly invoices still fit it easily. */
const MAX_CLOCK_MOVE_MS = 20 * 366 * DAY;
export const LAST_CLOCK = Date.UTC(2500, 0);

export function blankAccount(id: string, app_id: string, input: NewCustomerInput, now: number): Account {
  const { external_ref, name, email = null, address = null, tax_number = null, currency = null } = input;
  return emptyAccount({
    id,
    app_id,
    external_ref,
    name,
    email,
    address,
    tax_number,
    terms_days: input.terms_days ?? null,
    tax_exempt: input.tax_exempt ?? false,
    tax_exempt_reason: input.tax_exempt_reason ?? null,
    waiting: [],
    currency,
    currency_chosen: currency !== null,
    subscription_id: null,
    temporary_access: null,
    slips_waiting: 0,
    clock: null,
    version: 0,
    as_of: now,
    created_at: now,
    status: "none",
    allowed: false,
    plan: null,
    balance: 0,
    chased: 0,
    credit: 0,
    mrr: null,
    valid_until: null,
    suspends_at: null,
    blocks_at: now,
    due_at: null,
  });
}

export const create = ({ plan, ...input }: NewCustomerInput, coupon?: CouponRow): Command => ({
  action: "customer.created",
  subject: plan,
  reason: input.paid_through && `Paid through ${input.paid_through}`,
  apply(books) {
    emit(books, "customer.created", { customer_id: books.customer.id });
    if (plan) subscribe({ ...input, plan }, coupon).apply(books);
  },
});

export const changeDetails = (changes: z.output<typeof CustomerChanges>): Command => ({
  action: "customer.updated",
  subject: Object.keys(changes).join(", "),
  apply(books) {
    Object.assign(books.customer, changes);
    emit(books, "customer.updated", { customer_id: books.customer.id });
  },
});

export const grantAccess = (until: number, reason: string): Command => ({
  action: "customer.access_granted",
  subject: timestamp(until),
  reason,
  apply(books) {
    const { id, as_of } = books.customer;
    if (until <= as_of || until > as_of + MAX_ACCESS_DAYS * DAY) {
      throw invalidField("until", `Must be in the ${MAX_ACCESS_DAYS} days after ${timestamp(as_of)}`);
    }
    books.customer.temporary_access = { until, reason };
    emit(books, "customer.access_granted", { customer_id: id, until: timestamp(until) });
  },
});

export const endAccess: Command = { action: "customer.access_ended", apply: endTemporaryAccess };

export function requireSandbox({ sandbox }: { sandbox: boolean }) {
  if (!sandbox) throw new Problem(403, "sandbox_only", "Only a sandbox app has test clocks.");
}

export const moveClock = (to: number): Command => ({
  action: "customer.clock_moved",
  subject: timestamp(to),
  apply(books) {
    const { as_of } = books.customer;
    requireSandbox(books.app);
    if (to < as_of) {
      throw new Problem(422, "clock_backwards", `This customer's clock is at ${timestamp(as_of)}, and cannot go back.`);
    }
    if (to > Math.min(as_of + MAX_CLOCK_MOVE_MS, LAST_CLOCK)) {
      throw invalidField("now", "Must be within 20 years of the customer's clock, and before the year 2500");
    }
    books.customer.clock = to;
    advance(books, to);
  },
});

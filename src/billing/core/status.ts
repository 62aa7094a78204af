import type { BillingEventType } from "../../sdk/contract/accounts/billing-events.ts";
import { type BillingStatus, inGoodStanding } from "../../sdk/contract/entitlement.ts";
import { type Books, emit, latestSubscription, today } from "./books.ts";
import { addDays, startOf } from "./calendar.ts";
import { pastDueAt, suspendsAt, unpaid } from "./dunning.ts";

type SubscriptionEvent = Extract<BillingEventType, `subscription.${string}`>;

/** The one place where a status comes from. */
export function statusOf(books: Books): BillingStatus {
  const subscription = latestSubscription(books);
  if (!subscription) return "none";
  if (subscription.canceled_at !== null) return "canceled";
  const reached = (deadline: typeof pastDueAt) =>
    unpaid(books).some((invoice) => deadline(books, invoice) <= books.customer.as_of);
  if (reached(suspendsAt)) return "suspended";
  if (reached(pastDueAt)) return "past_due";
  return subscription.rate ? "active" : "trialing";
}

export const canWrite = (books: Books) => inGoodStanding(statusOf(books)) || books.customer.temporary_access !== null;

export function endTemporaryAccess(books: Books) {
  if (!books.customer.temporary_access) return;
  books.customer.temporary_access = null;
  emit(books, "customer.access_ended", { customer_id: books.customer.id });
}

export function announce(books: Books, type: SubscriptionEvent) {
  const subscription = latestSubscription(books);
  if (!subscription) return;
  const { id, plan, period_end } = subscription;
  emit(books, type, { subscription_id: id, status: statusOf(books), plan, period_end });
}

function eventsFor(from: BillingStatus, to: BillingStatus): SubscriptionEvent[] {
  if (from === to) return [];
  if (to === "suspended" || to === "canceled") return [`subscription.${to}`];
  if (from === "suspended") return ["subscription.reactivated"];
  if (to === "past_due") return ["subscription.past_due"];
  // A new subscription has announced itself.
  return inGoodStanding(from) ? ["subscription.activated"] : [];
}

/** An undone change of plan bills the periods that it had swallowed, but none that would have started while blocked. */
function noteAccess(books: Books, allowed: boolean) {
  const spans = latestSubscription(books)?.last_change?.blocked;
  if (!spans) return;
  const day = today(books);
  const open = spans.find(({ until }) => until === null);
  if (allowed && open) open.until = day;
  const isMidnight = books.customer.as_of === startOf(day, books.rules.TIME_ZONE);
  if (!allowed) spans.push({ from: isMidnight ? day : addDays(day, 1), until: null });
}

/** Brings the customer's status and access into line with the books, and announces a change. */
export function recomputeStatus(books: Books) {
  const { customer } = books;
  const status = statusOf(books);
  for (const type of eventsFor(customer.status, status)) announce(books, type);
  const allowed = canWrite(books);
  if (allowed !== customer.allowed) noteAccess(books, allowed);
  if (customer.allowed && !allowed) customer.blocks_at = customer.as_of;
  Object.assign(customer, { status, allowed, plan: latestSubscription(books)?.plan ?? null });
}

import type { Position } from "../../sdk/contract/accounts/position.ts";
import { describePosition, describeReview } from "../../sdk/contract/accounts/position-words.ts";

interface News {
  /** What happened. It must stay true however late the event comes, so it says nothing of how things stand. */
  text: string;
  /** Whether the position's own words tell of it, and better. */
  isToldBy?(position: Position): boolean;
  /** The review of a slip that it is news of. */
  reviewed?: "approved" | "rejected";
  /** Events of the same change that make this one needless. */
  impliedBy?: string[];
}

/** The events that a landlord would want to hear of. The words go by type, so no payload can put any there. */
export const BILLING_NEWS = new Map<string, News>(
  Object.entries<News>({
    "customer.access_granted": { text: "You were given temporary access." },
    "customer.access_ended": { text: "Your temporary access ended." },
    "customer.payment_reversed": { text: "A payment was reversed." },
    "subscription.trial_will_end": {
      text: "Your trial was nearly over.",
      isToldBy: ({ subscription, notice }) => !!subscription?.trial && !!notice,
    },
    "subscription.past_due": {
      text: "An invoice passed its due date.",
      isToldBy: ({ overdue }) => overdue,
      impliedBy: ["subscription.suspended"],
    },
    "subscription.suspended": {
      text: "An invoice went unpaid past its grace period.",
      isToldBy: ({ status }) => status === "suspended",
    },
    "subscription.reactivated": { text: "Your subscription became active again." },
    "subscription.canceled": { text: "Your subscription ended." },
    "invoice.created": { text: "You have a new invoice.", impliedBy: ["invoice.fine_applied"] },
    "invoice.reminder": {
      text: "An invoice was waiting to be paid.",
      isToldBy: ({ owed }) => owed > 0,
      impliedBy: ["subscription.past_due", "subscription.suspended"],
    },
    "invoice.fine_applied": { text: "A late fine was added." },
    "invoice.payment_succeeded": {
      text: "Your payment was received. Thank you.",
      // With a new invoice it may only be earlier credit that was spent.
      impliedBy: ["slip.approved", "invoice.created"],
    },
    "invoice.credited": { text: "An invoice was credited." },
    "invoice.voided": { text: "An invoice was cancelled." },
    "slip.approved": {
      text: "Your transfer slip was approved.",
      reviewed: "approved",
    },
    "slip.rejected": {
      text: "Your transfer slip was not accepted. See Billing for the reason.",
      reviewed: "rejected",
    },
  }),
);

/** An event's words, with how things stand by billing's own account. Without that, only what happened. */
export function wordsFor(type: string, position: Position | null) {
  const news = BILLING_NEWS.get(type);
  if (!position) return { text: news?.text ?? type, standing: null };
  // A review heads the banner for days, and is news only once.
  const review = news?.reviewed === position.review?.status && describeReview(position);
  const rest = { ...position, notice: describePosition({ ...position, review: null }) };
  return {
    text: review || (news?.isToldBy?.(rest) ? "" : (news?.text ?? type)),
    standing: rest.notice?.brief ?? "You have nothing to pay.",
  };
}

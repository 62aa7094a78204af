import type { NewEmail } from "../../email/queue.ts";
import type { BillingEventData, BillingEventType } from "../../sdk/contract/accounts/billing-events.ts";
import { type Books, today } from "../core/books.ts";
import { addDays } from "../core/calendar.ts";

export type NoticeKind = "invoice" | "reminder" | "suspension" | "receipt" | "slip_rejected" | "trial_ending";

/** Money that is recorded later than this is bookkeeping, as when an old statement is brought in, and no news. */
const RECEIPT_DAYS = 14;

/**
 * The emails that one commit calls for: at most one of each kind, however much time it catches up on. A reminder and
 * a suspension both state all that is owed, so they share a topic.
 */
export function noticesFor(books: Books): NewEmail[] {
  if (!books.customer.email) return [];
  const dataOf = <Type extends BillingEventType>(wanted: Type) =>
    books.events.filter(({ type }) => type === wanted).map(({ data }) => data as BillingEventData<Type>);
  // A dispute of part of a card payment reverses it, and records the rest again.
  const isCorrection = dataOf("customer.payment_reversed").length > 0;
  const isNews = (id: string) =>
    !isCorrection &&
    books.payments.some((payment) => payment.id === id && payment.received_on >= addDays(today(books), -RECEIPT_DAYS));

  const invoices = dataOf("invoice.created").flatMap(({ invoice_id, total }) => (total > 0 ? invoice_id : []));
  const suspensions = dataOf("subscription.suspended").map(({ subscription_id }) => subscription_id);
  const saysItAlready = invoices.length + suspensions.length > 0;
  const subjects: Record<NoticeKind, string[]> = {
    receipt: dataOf("customer.payment_received").flatMap(({ payment_id }) => (isNews(payment_id) ? payment_id : [])),
    invoice: invoices,
    reminder: saysItAlready ? [] : dataOf("invoice.reminder").map(({ invoice_id }) => invoice_id),
    suspension: suspensions,
    slip_rejected: dataOf("slip.rejected").map(({ slip_id }) => slip_id),
    trial_ending: dataOf("subscription.trial_will_end").map(({ subscription_id }) => subscription_id),
  };
  return Object.entries(subjects)
    .filter(([, about]) => about.length > 0)
    .map(([kind, about]) => ({
      owner_id: books.customer.id,
      kind,
      about,
      topic: kind === "reminder" || kind === "suspension" ? "debt" : null,
    }));
}

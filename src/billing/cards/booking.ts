import { eq } from "drizzle-orm";
import type { Statement } from "../../platform/db/d1.ts";
import { sumOf } from "../core/arithmetic.ts";
import { type Command, today } from "../core/books.ts";
import { dateAt, earliest } from "../core/calendar.ts";
import { endCardWait } from "../core/money/card-wait.ts";
import { receive, reverse } from "../core/money/payments.ts";
import { reverseRefund } from "../core/money/refunds.ts";
import { execute } from "../store/execute.ts";
import { type BillingCall, customerIs } from "../store/load.ts";
import { recordOutsideRefund } from "./outside-refunds.ts";
import type { Captured } from "./provider.ts";
import { change } from "./rows.ts";
import { type ChargeRow, cardCharges, type RefundLink, savedCards } from "./schema.ts";

// Each function here brings the books one step nearer to what the provider says, and notes that on the charge.

/** The books and the charge change in one commit, so that nothing is booked twice. */
const book = (call: BillingCall, charge: ChargeRow, command: Command<Partial<ChargeRow>>, more: Statement[] = []) =>
  execute(
    call,
    {
      thing: "customer",
      customers: customerIs(call, { id: charge.customer_id }),
      since: "ever",
      also: (changes) => [change(call, charge, changes), ...more],
    },
    command,
    (changes) => changes,
  );

/** What the payment should stand at. It cannot be less than has been refunded of it. */
export const amountToBook = ({ amount, disputed, refunds }: Captured) =>
  Math.max(
    amount - disputed,
    sumOf(refunds, (refund) => refund.amount),
  );

function cardChanges({ db }: BillingCall, { customer_id, save_card, status }: ChargeRow, { card, disputed }: Captured) {
  if (disputed > 0) return [db.delete(savedCards).where(eq(savedCards.customer_id, customer_id))];
  if (!card || !save_card || status === "disputed") return [];
  return [
    db
      .insert(savedCards)
      .values({ customer_id, card })
      .onConflictDoUpdate({ target: savedCards.customer_id, set: { card } }),
  ];
}

/** Records the payment or, where a dispute has opened or been won, puts another in its place, of the same day. */
export function bookPayment(call: BillingCall, charge: ChargeRow, captured: Captured) {
  const { id, disputed, authorised_at } = captured;
  const [booked, isFirst] = [amountToBook(captured), charge.status !== "paid" && charge.status !== "disputed"];
  const reason = disputed > 0 ? "The cardholder disputed the payment." : "The dispute was won.";
  const command: Command<Partial<ChargeRow>> = {
    action: isFirst ? "card.paid" : disputed > 0 ? "card.disputed" : "card.dispute_won",
    subject: id,
    apply(books) {
      const { customer, invoices, payments, rules } = books;
      const transfer = {
        amount: booked,
        currency: charge.currency,
        reference: isFirst ? id : `${id}/${charge.version}`,
        received_on: customer.clock ? today(books) : earliest(dateAt(authorised_at, rules.TIME_ZONE), today(books)),
        invoice_id: invoices.find(({ id, status }) => id === charge.invoice_id && status === "open")?.id,
      };
      const old = payments.find(({ id, reversed_at }) => id === charge.payment_id && reversed_at === null);
      endCardWait(books, charge.invoice_id);
      const payment = booked > 0 ? receive(books, transfer, null) : undefined;
      if (old) reverse(old.id, reason, { evenIfRefunded: true }).apply(books);
      const status = disputed > 0 ? "disputed" : "paid";
      return { status, amount: captured.amount, provider_id: id, payment_id: payment?.id ?? null, booked, note: null };
    },
  };
  return book(call, charge, command, cardChanges(call, charge, captured));
}

/** A saved card's charge that takes nothing leaves its invoice to the customer. */
export async function bookClosed(call: BillingCall, charge: ChargeRow, changes: Pick<ChargeRow, "status" | "note">) {
  if (!charge.invoice_id) return void (await change(call, charge, changes));
  await book(call, charge, {
    action: "card.not_charged",
    subject: charge.invoice_id,
    apply(books) {
      endCardWait(books, charge.invoice_id);
      return changes;
    },
  });
}

export async function bookOutsideRefund(
  call: BillingCall,
  charge: ChargeRow,
  { id, amount }: Captured["refunds"][number],
) {
  const charges = await call.db
    .select({ refunds: cardCharges.refunds })
    .from(cardCharges)
    .where(eq(cardCharges.customer_id, charge.customer_id));
  const toCards = charges.flatMap(({ refunds }) => refunds.map(({ refund_id }) => refund_id));
  await book(call, charge, {
    action: "card.refunded",
    subject: id,
    apply(books) {
      const sent = { amount, reference: id };
      const { id: refund_id } = recordOutsideRefund(books, charge.payment_id, sent, toCards);
      return { refunds: [...charge.refunds, { refund_id, amount, provider_id: id }] };
    },
  });
}

export const bookFailedRefund = (call: BillingCall, charge: ChargeRow, link: RefundLink, reason: string) =>
  book(call, charge, {
    action: "card.refund_failed",
    subject: link.refund_id,
    reason,
    apply(books) {
      reverseRefund(link.refund_id, reason).apply(books);
      return { refunds: charge.refunds.filter((other) => other !== link) };
    },
  });

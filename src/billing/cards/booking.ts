import { eq } from "drizzle-orm";
import type { Statement } from "../../platform/db/d1.ts";
import { sumOf } from "../core/arithmetic.ts";
import { type Books, type Command, today } from "../core/books.ts";
import { dateAt, earliest } from "../core/calendar.ts";
import { endCardWait } from "../core/money/card-wait.ts";
import { latestIssue } from "../core/money/ledger.ts";
import { receive, reverse } from "../core/money/payments.ts";
import { foldReference } from "../core/money/references.ts";
import { reverseRefund } from "../core/money/refunds.ts";
import { recoverDebts } from "../core/money/reissue.ts";
import { execute } from "../store/execute.ts";
import type { PaymentRow } from "../store/ledger-schema.ts";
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

const cardToSave = ({ save_card, status }: ChargeRow, { card, disputed }: Captured) =>
  save_card && disputed === 0 && status !== "disputed" ? card : undefined;

function cardChanges({ db }: BillingCall, charge: ChargeRow, captured: Captured) {
  const { customer_id } = charge;
  if (captured.disputed > 0) return [db.delete(savedCards).where(eq(savedCards.customer_id, customer_id))];
  const card = cardToSave(charge, captured);
  if (!card) return [];
  return [
    db
      .insert(savedCards)
      .values({ customer_id, card })
      .onConflictDoUpdate({ target: savedCards.customer_id, set: { card } }),
  ];
}

/** The payments that have stood for the provider's, oldest first. One may have been typed in from its dashboard. */
const paymentsFor = ({ payments }: Books, { id }: Captured) =>
  payments.filter(({ reference }) => foldReference(reference).split("/")[0] === foldReference(id));

/** The invoices that these payments have been on, and the excess refunds that taking them back has made. */
function paidBy(books: Books, payments: PaymentRow[]) {
  const shares = books.shares.filter(({ payment_id }) => payments.some(({ id }) => id === payment_id));
  const excess = books.invoices.filter(
    ({ kind, issued_on }) => kind === "excess_refund" && payments.some(({ received_on }) => received_on <= issued_on),
  );
  return [...new Set([...shares.flatMap(({ invoice_id }) => latestIssue(books, invoice_id) ?? []), ...excess])];
}

/**
 * Gives the payment that stands for what was captured. One that takes another's place counts from the same day, so that
 * nobody is late, and is posted today, beside the reversal, so that a past day's cash stays as it was.
 */
function bringPaymentTo(books: Books, charge: ChargeRow, captured: Captured, reason: string) {
  const { id, authorised_at } = captured;
  const [amount, earlier] = [amountToBook(captured), paymentsFor(books, captured)];
  const old = earlier.find(({ reversed_at }) => reversed_at === null);
  if (old?.amount === amount) return old;
  const replaced = old ?? (charge.status === "disputed" ? earlier.at(-1) : undefined);
  const authorisedOn = earliest(dateAt(authorised_at, books.rules.TIME_ZONE), today(books));
  const transfer = {
    amount,
    currency: charge.currency,
    reference: replaced ? `${id}/${charge.version}` : id,
    received_on: replaced?.received_on ?? (books.customer.clock ? today(books) : authorisedOn),
    invoice_id: books.invoices.find(({ id, status }) => id === charge.invoice_id && status === "open")?.id,
  };
  if (charge.status === "disputed") recoverDebts(books, paidBy(books, earlier), amount - charge.booked);
  const payment = amount > 0 ? receive(books, transfer, { posted_on: replaced && today(books) }) : undefined;
  if (old) reverse(old.id, reason, { evenIfRefunded: true }).apply(books);
  return payment;
}

const BOOKINGS = {
  paid: { action: "card.paid", reason: "The card paid another amount." },
  disputed: { action: "card.disputed", reason: "The cardholder disputed the payment." },
  won: { action: "card.dispute_won", reason: "The dispute was won." },
};

/** Records the payment or, where a dispute has opened or been won, puts another in its place. */
export function bookPayment(call: BillingCall, charge: ChargeRow, captured: Captured) {
  const { id, amount, disputed } = captured;
  const isFirst = charge.status !== "paid" && charge.status !== "disputed";
  const { action, reason } = BOOKINGS[isFirst ? "paid" : disputed > 0 ? "disputed" : "won"];
  const command: Command<Partial<ChargeRow>> = {
    action,
    subject: id,
    apply(books) {
      // For the period that this payment starts, where it ends a suspension.
      if (cardToSave(charge, captured)) books.chargesCard = true;
      endCardWait(books, charge.invoice_id);
      const payment = bringPaymentTo(books, charge, captured, reason);
      const status = disputed > 0 ? "disputed" : "paid";
      return {
        status,
        amount,
        provider_id: id,
        payment_id: payment?.id ?? null,
        booked: amountToBook(captured),
        note: null,
      };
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

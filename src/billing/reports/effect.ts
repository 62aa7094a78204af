import { Effect } from "../../sdk/contract/books/ledger.ts";
import { sumOf } from "../core/arithmetic.ts";
import { type Books, latestSubscription } from "../core/books.ts";
import { charged, printedNumber } from "../core/money/ledger.ts";
import { nextInvoiceIn } from "../pricing/charges.ts";
import { type Rehearsal, rehearse } from "../store/execute.ts";
import type { BillingCall } from "../store/load.ts";
import { presentSubscription } from "../subscriptions.ts";

const stateOf = ({ customer: { balance, credit, status, allowed } }: Books) => ({
  balance,
  credit,
  status,
  allowed,
});

/** What any operation on one account would do. It runs the real command, so the two cannot disagree. */
export const effectOf = async (call: BillingCall, operation: (call: BillingCall) => Promise<unknown>) =>
  effectBetween(await rehearse(call, operation));

/** By how much the fines that were there before have gone down. */
export function finesRemoved({ before, after }: Rehearsal) {
  const fined = ({ invoices }: Books) =>
    sumOf(
      invoices.filter((fine) => fine.kind === "fine" && before.invoices.some(({ id }) => id === fine.id)),
      charged,
    );
  return fined(before) - fined(after);
}

export function effectBetween({ before, after }: Rehearsal): Effect {
  const known = new Map(before.invoices.map((invoice) => [invoice.id, invoice]));
  const subscription = latestSubscription(after);
  return {
    currency: after.customer.currency ?? before.customer.currency,
    issued: after.invoices
      .filter(({ id }) => !known.has(id))
      .map(({ kind, lines, total, due_on }) => ({ kind, lines, total, due_on })),
    changed: after.invoices.flatMap((invoice) => {
      const { id, number, kind, status, balance } = invoice;
      const old = known.get(id);
      if (!old || (old.status === status && old.balance === balance && old.credited === invoice.credited)) return [];
      const name =
        number === null
          ? { invoice_id: null, printed_number: null }
          : { invoice_id: id, printed_number: printedNumber(invoice) };
      return [{ ...name, kind, status, balance }];
    }),
    subscription: subscription ? Effect.shape.subscription.parse(presentSubscription(subscription, after)) : null,
    next_invoice: nextInvoiceIn(after) ?? null,
    before: stateOf(before),
    after: stateOf(after),
  };
}

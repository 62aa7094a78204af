import type * as z from "zod";
import { sumOf } from "../billing/core/arithmetic.ts";
import { type Books, latestSubscription, liveSubscription } from "../billing/core/books.ts";
import { nextInvoiceIn } from "../billing/pricing/charges.ts";
import { effectBetween, finesRemoved } from "../billing/reports/effect.ts";
import { type Rehearsal, refuseUsedReference, rehearse } from "../billing/store/execute.ts";
import type { BillingCall } from "../billing/store/load.ts";
import { isSale } from "../sdk/contract/books/invoices.ts";
import type { Effect } from "../sdk/contract/books/ledger.ts";
import { formatMoney } from "../sdk/contract/money.ts";
import { EffectFacts, NextInvoiceLines, steadyFacts } from "../ui/account/effect.tsx";
import { formatDate, formatPeriod, formatTime, lastDay, plural } from "../ui/format.ts";
import { action, type FormSpec } from "../ui/forms/form.tsx";

/** What follows from a change that nobody asked for in so many words. Each holds both before and after it is made. */
export function consequencesOf(rehearsal: Rehearsal): string[] {
  const { before, after } = rehearsal;
  const { issued, currency } = effectBetween(rehearsal);
  const money = (amount: number) => formatMoney(amount, currency ?? "");
  const total = (invoices: typeof issued) => money(sumOf(invoices, ({ total }) => total));
  const [fines, bills] = [
    issued.filter(({ kind }) => kind === "fine"),
    issued.filter((bill) => isSale(bill) && bill.kind !== "fine"),
  ];
  const [was, is] = [latestSubscription(before), latestSubscription(after)];
  const isNewPeriod = is && is.period_start < is.period_end && is.period_end !== was?.period_end;
  const isEnding = is?.cancel_at_period_end && !was?.cancel_at_period_end && is.canceled_at === null;
  const waiting = ({ customer }: Books) => sumOf(customer.waiting, ({ line }) => line.amount);
  // Where a next invoice follows, it shows the charges itself.
  const waitsUnseen = !liveSubscription(after) && waiting(after) > waiting(before);
  const removed = finesRemoved(rehearsal);
  const access = before.customer.allowed
    ? !after.customer.allowed && "Writes are blocked."
    : after.customer.allowed
      ? "Access returns."
      : "Writes are still blocked.";
  const [hadUntil, hasUntil] = [before, after].map(
    ({ customer: { temporary_access }, rules }) =>
      temporary_access && formatTime(temporary_access.until, rules.TIME_ZONE),
  );
  return [
    access,
    hadUntil && hasUntil && hadUntil !== hasUntil && `Temporary access ends at ${hasUntil}, in place of ${hadUntil}.`,
    bills.length === 1 &&
      (isNewPeriod
        ? `A new period, ${formatPeriod(is.period_start, is.period_end)}, is billed: ${total(bills)}.`
        : `An invoice of ${total(bills)} is issued.`),
    bills.length > 1 && `${plural(bills.length, "invoice")} are issued, for ${total(bills)} in all.`,
    isEnding && `The subscription's last day is ${formatDate(lastDay(is.period_end))}.`,
    waitsUnseen && `${money(waiting(after))} of charges in all will be on a subscription's first invoice.`,
    fines.length > 0 && `The customer is fined ${total(fines)}.`,
    removed > 0 && `${money(removed)} of fines is removed.`,
    removed < 0 && `${money(-removed)} of fines is owed again.`,
  ].filter((sentence) => typeof sentence === "string");
}

export const PREVIEW_LABEL = "Update preview";

/** The next invoice, where the change bears on it. */
function NextInvoiceChange({ before, effect }: Rehearsal & { effect: Effect }) {
  const [was, is] = [nextInvoiceIn(before) ?? null, effect.next_invoice];
  if (JSON.stringify(was) === JSON.stringify(is)) return null;
  return (
    <>
      <h3>Next invoice</h3>
      {is ? <NextInvoiceLines invoice={is} /> : <p>None follows.</p>}
      {was && was.total !== is?.total && (
        <small>Without this, the next invoice is {formatMoney(was.total, was.currency)}.</small>
      )}
    </>
  );
}

type AccountForm<Schema extends z.ZodType, Answer> = Omit<FormSpec<Schema, Answer>, "run" | "effect"> & {
  run(call: BillingCall, input: z.output<Schema>): Promise<Answer>;
  /** What else must have been seen, where the effect alone does not tell one input from another. */
  facts?(input: z.output<Schema>): unknown;
};

/** A form that changes one account. It shows what its own operation would do, and does it only once that was seen. */
export const accountAction = <Schema extends z.ZodType, Answer>(call: BillingCall, form: AccountForm<Schema, Answer>) =>
  action<Schema, Answer>({
    ...form,
    run: (input) => form.run(call, input),
    async effect(input) {
      const rehearsal = await rehearse(call, (call) => form.run(call, input));
      await refuseUsedReference(call, rehearsal);
      const effect = effectBetween(rehearsal);
      const summary = consequencesOf(rehearsal).join(" ") || undefined;
      return {
        facts: [steadyFacts(effect), effect.issued.length === 0 && summary, form.facts?.(input)],
        summary,
        view: [
          summary && <p>{summary}</p>,
          <EffectFacts effect={effect} />,
          <NextInvoiceChange {...rehearsal} effect={effect} />,
        ],
      };
    },
  });

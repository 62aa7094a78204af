import { DoorbellError } from "../../sdk/client/index.ts";
import type { Customer } from "../../sdk/contract/accounts/customers.ts";
import type { ImportCorrection } from "../../sdk/contract/accounts/imports.ts";
import type { Effect } from "../../sdk/contract/books/ledger.ts";
import { formatMoney } from "../../sdk/contract/money.ts";
import { shiftDate } from "./cells.ts";
import { type Difference, type Run, retrying } from "./run.ts";

/** What a correction does beyond the row's own words: to documents, money and access. */
function describe(effect: Effect, correction: ImportCorrection) {
  const { currency, changed, issued, subscription, next_invoice, before, after } = effect;
  const paidThrough = correction.subscription?.paid_through;
  const start = issued.some(({ kind }) => kind === "subscription") && subscription?.period_start;
  const money = (amount: number) => formatMoney(amount, currency ?? "");
  const isInTerms = correction.subscription || correction.cancel_at_period_end !== undefined;
  return [
    ...changed
      .filter(({ status, printed_number }) => status === "void" && printed_number)
      .map(({ printed_number }) => `Invoice ${printed_number} is voided.`),
    ...issued.map(({ kind, total, due_on }) => {
      const what = kind === "opening" ? "An opening debt" : kind === "fine" ? "A fine" : "An invoice";
      return `${what} of ${money(total)} is issued, due on ${due_on}.`;
    }),
    start && paidThrough && start > shiftDate(paidThrough, 1) && `No day before ${start} is billed.`,
    before.status !== "canceled" && after.status === "canceled" && "Its subscription ends now.",
    before.allowed !== after.allowed && (after.allowed ? "It is no longer blocked." : "Enforcement then blocks it."),
    isInTerms && next_invoice && `Its next invoice is ${money(next_invoice.total)}, on ${next_invoice.issued_on}.`,
  ].filter(Boolean);
}

/** Has billing make a customer as their row says, in one commit. Gives what that did, and the differences that are left. */
export async function mend(
  run: Run,
  found: Customer,
  differences: Difference[],
): Promise<{ done?: string; left: Difference[] }> {
  const mended = differences.filter((each) => each.mend);
  const left = differences.filter((each) => !each.mend);
  if (mended.length === 0) return { left };
  const correction: ImportCorrection = Object.assign({}, ...mended.map((each) => each.mend));
  const { accounts } = run.admin();
  try {
    const effect = await (run.dryRun ? accounts.previewImportCorrection : accounts.correctImport)(
      found.id,
      correction,
      retrying(),
    );
    // Only a commit counts a coupon's use.
    if (run.dryRun) run.countCoupon(mended.find((each) => each.redeems)?.redeems);
    const stood = `As it stood: ${mended.map(({ says }) => says).join("; ")}.`;
    return {
      done: [`It ${run.dryRun ? "would be" : "was"} corrected.`, stood, ...describe(effect, correction)].join(" "),
      left,
    };
  } catch (error) {
    if (!(error instanceof DoorbellError && error.code === "already_billed")) throw error;
    const inTerms = mended.find((each) => each.mend?.subscription !== undefined);
    const billed = { says: `${inTerms?.says}. ${error.message.replace(/\.$/, "")}` };
    return mend(run, found, [...differences.filter((each) => each !== inTerms), billed]);
  }
}

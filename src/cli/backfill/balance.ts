import { paginate } from "../../sdk/client/index.ts";
import type { Customer } from "../../sdk/contract/accounts/customers.ts";
import type { Invoice } from "../../sdk/contract/books/invoices.ts";
import { formatMoney } from "../../sdk/contract/money.ts";
import type { Newcomer } from "./check.ts";
import { contrast, type Difference, type Run } from "./run.ts";

/** The balances that earlier runs brought over, with credit below 0. */
async function broughtBefore({ app }: Run, { external_ref }: Customer, invoices: Invoice[]) {
  const payments = await Array.fromAsync(paginate((page) => app.customers.payments(external_ref, page)));
  const isOpening = ({ kind }: { kind: string }) => kind === "opening";
  return [
    ...invoices.filter(isOpening).map(({ total, status, credited, written_off }) => ({
      amount: total,
      stands: status !== "void",
      forgiven: credited + written_off,
    })),
    ...payments
      .filter(isOpening)
      .map(({ amount, reversed_at }) => ({ amount: -amount, stands: !reversed_at, forgiven: 0 })),
  ];
}

/** Brings the balance over, unless an earlier run has. Gives the difference where that was another amount. */
export async function bringBalance(
  run: Run,
  found: Customer & { created: boolean },
  { balance, currency }: Newcomer,
  invoices: Invoice[],
): Promise<Difference | undefined> {
  const before = await broughtBefore(run, found, invoices);
  const opening = { amount: balance ?? 0, currency };
  const money = (amount: number) => formatMoney(Math.abs(amount), currency ?? found.currency ?? "");
  const spell = (amount = 0) => (amount ? `a ${amount > 0 ? "debt" : "credit"} of ${money(amount)}` : undefined);
  const { amount: standing, forgiven } = before.find(({ stands }) => stands) ?? {};
  if (standing === opening.amount) return undefined;
  const undoes = forgiven ? `; ${money(forgiven)} of it was credited or written off, which a correction undoes` : "";
  const says = contrast("opening balance", spell(standing), spell(balance)) + undoes;
  if (standing) {
    // Debt and credit are one amount here, and a column of credit does not tell the debt that it comes off.
    if (standing > 0 && !run.columns.balance) {
      return balance ? { says: `${says}, and the file has no column for the balance` } : undefined;
    }
    const isUntold = standing < 0 && !run.columns.credit && balance === undefined;
    return isUntold ? undefined : { says, mend: { balance: opening } };
  }
  // Someone may have meant to forgive it.
  if (before.some(({ amount }) => amount === balance)) {
    return { says: "its balance was taken back", mend: { balance: opening } };
  }
  if (!balance) return undefined;
  if (run.correct && !found.created) return { says, mend: { balance: opening } };
  // The key holds two runs at once to one entry.
  const once = { idempotencyKey: `opening-balance:${found.id}/${before.length + 1}` };
  if (run.dryRun) return undefined;
  if (balance > 0) await run.app.customers.openingBalance(found.external_ref, opening, once);
  else await run.admin().accounts.openingBalance(found.id, opening, once);
  return undefined;
}

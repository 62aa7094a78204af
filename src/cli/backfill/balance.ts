import { paginate } from "../../sdk/client/index.ts";
import type { Customer } from "../../sdk/contract/accounts/customers.ts";
import type { Invoice } from "../../sdk/contract/books/invoices.ts";
import { formatMoney } from "../../sdk/contract/money.ts";
import type { Newcomer } from "./check.ts";
import { CORRECTION, type Difference, type Run, retrying } from "./run.ts";

export async function openingCredits({ app }: Run, { external_ref }: Customer) {
  const payments = await Array.fromAsync(paginate((page) => app.customers.payments(external_ref, page)));
  return payments.filter(({ kind }) => kind === "opening");
}

/** The balances that earlier runs brought over, with credit below 0. */
async function broughtBefore(run: Run, found: Customer, invoices: Invoice[]) {
  const { admin } = run;
  const credits = await openingCredits(run, found);
  return [
    ...invoices
      .filter(({ kind }) => kind === "opening")
      .map(({ id, total, status }) => ({
        amount: total,
        stands: status !== "void",
        undo: () => admin().invoices.void(id, CORRECTION, retrying()),
      })),
    ...credits.map(({ id, amount, reversed_at }) => ({
      amount: -amount,
      stands: !reversed_at,
      undo: () => admin().payments.reverse(id, CORRECTION, retrying()),
    })),
  ];
}

/** Brings the balance over, unless an earlier run has. Gives the difference where that was another amount. */
export async function bringBalance(
  run: Run,
  found: Customer,
  { balance = 0, customer: { currency } }: Newcomer,
  invoices: Invoice[],
): Promise<Difference | undefined> {
  const before = await broughtBefore(run, found, invoices);
  async function bring() {
    // The key holds two runs at once to one entry.
    const once = { idempotencyKey: `opening-balance:${found.id}/${before.length + 1}` };
    const opening = { amount: balance, currency };
    if (balance > 0) await run.app.customers.openingBalance(found.external_ref, opening, once);
    if (balance < 0) await run.admin().accounts.openingBalance(found.id, opening, once);
  }
  const standing = before.find(({ stands }) => stands);
  if (standing?.amount === balance) return undefined;
  if (standing) {
    const says = `a balance of ${formatMoney(standing.amount, found.currency ?? "")} was brought over`;
    return { says, mend: () => standing.undo().then(bring) };
  }
  // Someone may have meant to forgive it.
  if (before.some(({ amount }) => amount === balance)) return { says: "its balance was taken back", mend: bring };
  if (!run.dryRun) await bring();
  return undefined;
}

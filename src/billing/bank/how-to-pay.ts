import { eq } from "drizzle-orm";
import { found } from "../../platform/http/problem.ts";
import type { HowToPay } from "../../sdk/contract/books/payments.ts";
import type { BillingDeps } from "../deps.ts";
import type { Rules } from "../settings.ts";
import { customers } from "../store/schema.ts";
import { paymentReference } from "./reference.ts";

function bankFor(settings: Rules, currency: string): HowToPay["bank"] {
  const { BANK_NAME: name, BANK_ACCOUNT_NAME: account_name, BANK_ACCOUNT_NUMBER: account_number } = settings;
  const usual = name && account_name && account_number ? { name, account_name, account_number } : null;
  return settings.BANK_ACCOUNTS[currency] ?? usual;
}

/** Where a customer sends a currency, and what to quote. Print the reference with `formatReference`. */
export async function howToPay(
  { db, settings }: Pick<BillingDeps, "db" | "settings">,
  customerId: string,
  currency: string,
): Promise<HowToPay> {
  const row = await db.select({ seq: customers.seq }).from(customers).where(eq(customers.id, customerId)).get();
  return { reference: paymentReference(found(row, "customer").seq), bank: bankFor(settings, currency) };
}

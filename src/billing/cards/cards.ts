import { and, count, eq, or, sql } from "drizzle-orm";
import type * as z from "zod";
import { getApp } from "../../identity/apps.ts";
import { commit } from "../../identity/commit.ts";
import { paging, toPage } from "../../platform/db/paging.ts";
import { found, Problem } from "../../platform/http/problem.ts";
import { newId } from "../../platform/ids.ts";
import { MINUTE, timestamp } from "../../platform/time.ts";
import type { Customer } from "../../sdk/contract/accounts/customers.ts";
import {
  type CardCharge,
  type CardOnFile,
  type Checkout,
  type NewCheckout,
  SavedCard,
} from "../../sdk/contract/books/cards.ts";
import type { PageQuery } from "../../sdk/contract/common.ts";
import { sum } from "../core/arithmetic.ts";
import { getCustomer } from "../customers.ts";
import { execute } from "../store/execute.ts";
import { invoices } from "../store/ledger-schema.ts";
import { type BillingCall, type CustomerKey, customerIs } from "../store/load.ts";
import { current } from "../store/schedule.ts";
import { Refused } from "./provider.ts";
import { type ChargeRow, cardCharges, savedCards } from "./schema.ts";
import { providerFor } from "./settings.ts";
import { roundUp } from "./sync.ts";

/** Cron looks at each until it expires. */
const MAX_OPEN_CHECKOUTS = 10;

async function payerOf(call: BillingCall, key: CustomerKey) {
  const customer = current(await getCustomer(call, key));
  const { sandbox } = call.app ?? (await getApp(call, customer.app_id));
  const currency = customer.currency ?? call.settings.DEFAULT_CURRENCY;
  return { customer, test: sandbox, currency, provider: providerFor(call, sandbox) };
}

/** A page of the provider's, for all that the customer owes. */
export async function openCheckout(
  call: BillingCall,
  key: CustomerKey,
  input: z.output<typeof NewCheckout>,
  charge_id = newId("chg", call.now()),
): Promise<Checkout> {
  const { db, now, settings } = call;
  const { customer, test, currency, provider } = await payerOf(call, key);
  if (!provider) {
    throw new Problem(409, "cards_not_set_up", `Cards need the secret ${test ? "STRIPE_TEST_KEY" : "STRIPE_KEY"}.`);
  }
  if (!provider.unitOf(currency)) throw new Problem(409, "card_refused", `${currency} cannot be paid by card.`);
  if (customer.balance === 0) throw new Problem(409, "nothing_owed", "There is nothing to pay.");
  const isOpen = and(eq(cardCharges.customer_id, customer.id), eq(cardCharges.status, "pending"));
  if (((await db.select({ n: count() }).from(cardCharges).where(isOpen).get())?.n ?? 0) >= MAX_OPEN_CHECKOUTS) {
    throw new Problem(409, "too_many_checkouts", "Too many payment pages are open. Use one, or try again in an hour.");
  }

  const amount = roundUp(provider, customer.balance, currency);
  const description = settings.SELLER_NAME ? `Payment to ${settings.SELLER_NAME}` : "Balance due";
  const order = { ...input, charge_id, amount, currency, description, email: customer.email };
  const page = await provider.openCheckout(order).catch((error) => {
    if (error instanceof Refused)
      throw new Problem(409, "card_refused", `Stripe refused this payment: ${error.message}.`);
    call.log.warn("card.checkout_failed", { customer_id: customer.id, error });
    throw new Problem(502, "card_provider_unavailable", "Stripe gave no payment page. Nothing was charged. Try again.");
  });
  // Nobody learns the address of a page that was not stored.
  const answer = { charge_id, url: page.url, amount, currency, expires_at: timestamp(page.expires_at) };
  const row = db.insert(cardCharges).values({
    id: charge_id,
    app_id: customer.app_id,
    customer_id: customer.id,
    test,
    save_card: input.save_card,
    status: "pending",
    amount,
    currency,
    checkout_id: page.id,
    checkout_url: page.url,
    due_at: now() + MINUTE,
    created_at: now(),
  });
  await commit(call, { statements: [row], answer });
  return answer;
}

export const getCharge = async ({ db }: BillingCall, id: string) =>
  found(await db.select().from(cardCharges).where(eq(cardCharges.id, id)).get(), "payment");

/** Whether a card is being charged now or, failing that, could not pay an invoice that is still open. */
export async function cardProgress({ db }: BillingCall, { id }: Pick<Customer, "id">) {
  const { customer_id, invoice_id, status } = cardCharges;
  const charges = await db
    .select({ status })
    .from(cardCharges)
    .leftJoin(invoices, eq(invoices.id, invoice_id))
    .where(and(eq(customer_id, id), or(eq(status, "capturing"), eq(invoices.status, "open"))));
  if (charges.some(({ status }) => status === "pending" || status === "capturing")) return "charging";
  return charges.some(({ status }) => status === "failed") ? "failed" : "idle";
}

/** Without the provider's ids. */
export async function savedCardOf({ db }: BillingCall, { id }: Pick<Customer, "id">) {
  const saved = await db.select().from(savedCards).where(eq(savedCards.customer_id, id)).get();
  return saved ? SavedCard.parse(saved.card) : null;
}

export async function getCard(call: BillingCall, key: CustomerKey): Promise<CardOnFile> {
  const { customer, currency, provider } = await payerOf(call, key);
  return { available: Boolean(provider?.unitOf(currency)), card: await savedCardOf(call, customer) };
}

/** A charge that has not been captured yet is called off too. */
export async function removeCard(call: BillingCall, key: CustomerKey): Promise<CardOnFile> {
  const { available, card } = await getCard(call, key);
  const answer = { available, card: null };
  if (!card) return answer;
  const customers = customerIs(call, key);
  const forget = call.db.delete(savedCards).where(sql`customer_id = (select id from customers where ${customers})`);
  return execute(
    call,
    { thing: "customer", customers, also: () => [forget] },
    { action: "card.removed", apply() {} },
    () => answer,
  );
}

function present(row: ChargeRow): CardCharge {
  const { id, customer_id, invoice_id, status, amount, currency, payment_id, provider_id, failing_since } = row;
  return {
    id,
    customer_id,
    invoice_id,
    status,
    amount,
    refunded: sum(row.refunds),
    currency,
    payment_id,
    provider_id,
    note: failing_since ? "The last look at it failed, and will be repeated." : row.note,
    created_at: timestamp(row.created_at),
  };
}

export async function listCardCharges(call: BillingCall, { id }: Pick<Customer, "id">, query: PageQuery) {
  const { where, orderBy, limit } = paging(cardCharges.seq, query);
  const rows = call.db
    .select()
    .from(cardCharges)
    .where(and(eq(cardCharges.customer_id, id), where));
  return toPage(await rows.orderBy(orderBy).limit(limit), query, present);
}

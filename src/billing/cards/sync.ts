import { and, eq, sql } from "drizzle-orm";
import { violates } from "../../platform/db/d1.ts";
import { found, Problem } from "../../platform/http/problem.ts";
import { MINUTE } from "../../platform/time.ts";
import { scopeOfApp } from "../bank/scope.ts";
import { printedNumber } from "../core/money/ledger.ts";
import { foldReference } from "../core/money/references.ts";
import { getCustomer } from "../customers.ts";
import type { BillingDeps } from "../deps.ts";
import { invoices, payments } from "../store/ledger-schema.ts";
import type { BillingCall } from "../store/load.ts";
import { current } from "../store/schedule.ts";
import { amountToBook, bookClosed, bookFailedRefund, bookOutsideRefund, bookPayment } from "./booking.ts";
import { type Captured, type CardProvider, Refused } from "./provider.ts";
import { change } from "./rows.ts";
import { type ChargeRow, cardCharges, savedCards } from "./schema.ts";
import { providerFor } from "./settings.ts";

// A step reads the charge, then the provider, and does the one next thing. It keeps nothing in memory, so a crash, a
// lost answer or a rival leads only to another read. No money moves until the payment's id is stored.

/** A saved card takes five steps, and each outside refund one. Cron carries on from there. */
const MAX_STEPS = 8;
const LOOK_AGAIN_MS = MINUTE;
const MAX_RETRY_MS = 60 * MINUTE;

type Next = "again" | "later" | "rest";
interface Step {
  call: BillingCall;
  provider: CardProvider;
  charge: ChargeRow;
}

export function roundUp(provider: CardProvider, amount: number, currency: string): number {
  const unit = provider.unitOf(currency) ?? 1;
  return Math.ceil(amount / unit) * unit;
}

/** Gives the provider's code where it refused. */
const refusalOf = (request: Promise<unknown>) =>
  request.then(
    () => undefined,
    (error) => (error instanceof Refused ? error.message : Promise.reject(error)),
  );

/** What may be taken as things stand now, or why nothing may. */
async function stillWanted({ call, provider, charge }: Step) {
  const { id, customer_id, invoice_id, provider_id, currency } = charge;
  const customer = current(await getCustomer(call, { id: customer_id }));
  const isTypedForIt = and(
    eq(payments.customer_id, customer_id),
    sql`reference_key = ${scopeOfApp(payments.app_id)} || ' ' || ${foldReference(provider_id ?? id)}`,
  );
  const [[invoice], [saved], [typed]] = await call.db.batch([
    call.db
      .select()
      .from(invoices)
      .where(eq(invoices.id, invoice_id ?? "")),
    call.db.select().from(savedCards).where(eq(savedCards.customer_id, customer_id)),
    call.db.select().from(payments).where(isTypedForIt),
  ]);
  // What was typed in from the provider's dashboard has not come until it is captured.
  const owed = (invoice ?? customer).balance + (typed?.amount ?? 0);
  const amount = Math.min(charge.amount, roundUp(provider, owed, currency));
  if (amount === 0) return "Nothing was owed any more.";
  if (invoice && !saved) return "The card had been removed.";
  if (invoice && customer.slips_waiting > 0) return "A transfer slip was waiting for review.";
  return { amount, card: saved?.card, description: invoice ? `Invoice ${printedNumber(invoice)}` : "" };
}

async function close(
  { call, charge }: Omit<Step, "provider">,
  status: "failed" | "canceled",
  note: string,
): Promise<Next> {
  await bookClosed(call, charge, { status, note });
  call.log.info("card.not_charged", { charge_id: charge.id, customer_id: charge.customer_id, status, note });
  return "rest";
}

/** A refusal means that a rival has captured or cancelled it, which the next read shows. */
async function release(step: Step, id: string, status: "failed" | "canceled", note: string): Promise<Next> {
  return (await refusalOf(step.provider.cancel(id))) ? "again" : close(step, status, note);
}

async function prepare(step: Step): Promise<Next> {
  const { call, provider, charge } = step;
  const wanted = await stillWanted(step);
  if (typeof wanted === "string") return close(step, "canceled", wanted);
  const { currency, id: charge_id } = charge;
  const amount = roundUp(provider, wanted.amount, currency);
  try {
    const order = { charge_id, amount, currency, description: wanted.description };
    await change(call, charge, { amount, provider_id: await provider.prepare(order, found(wanted.card, "card")) });
    return "again";
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    return close(step, "failed", `The provider refused it: ${error.message}.`);
  }
}

async function authorise(step: Step, id: string): Promise<Next> {
  const wanted = await stillWanted(step);
  if (typeof wanted === "string") return release(step, id, "canceled", wanted);
  const code = await refusalOf(step.provider.authorise(id));
  const isStuck = code && (await step.provider.read(step.charge)).state === "prepared";
  return isStuck ? release(step, id, "failed", `The provider refused it: ${code}.`) : "again";
}

/** The debt is read only once no other charge can be taking it, and that lasts until the payment is booked. */
async function capture(step: Step, id: string): Promise<Next> {
  const { call, provider, charge } = step;
  if (charge.status !== "capturing") {
    const changes = { status: "capturing", provider_id: id } as const;
    await change(call, charge, changes);
    return capture({ ...step, charge: { ...charge, ...changes, version: charge.version + 1 } }, id);
  }
  const wanted = await stillWanted(step);
  if (typeof wanted === "string") return release(step, id, "canceled", wanted);
  const code = await refusalOf(provider.capture(id, { amount: wanted.amount, currency: charge.currency }));
  return code ? release(step, id, "failed", `The provider refused it: ${code}.`) : "again";
}

async function mirror({ call, provider, charge }: Step, captured: Captured): Promise<Next> {
  const { refunds: links, currency } = charge;
  const theirsFor = ({ refund_id, provider_id }: (typeof links)[number]) =>
    captured.refunds.find((refund) => (provider_id ? refund.id === provider_id : refund.refund_id === refund_id));
  const outside = captured.refunds.filter((refund) => !links.some((link) => theirsFor(link) === refund));
  const [unlinked] = outside;
  const unmatched = links.find((link) => !link.provider_id || !theirsFor(link));
  // Whoever saw no refund at the provider may have made it there, and then ours must not go as well.
  const inItsPlace = outside.find(({ amount }) => !unmatched?.provider_id && amount === unmatched?.amount);
  const theirs = unmatched && (theirsFor(unmatched) ?? inItsPlace);

  // A refund that did not go must leave the books before a dispute can take the money that it was drawn on.
  if (theirs) {
    await change(call, charge, {
      refunds: links.map((link) => (link === unmatched ? { ...link, provider_id: theirs.id } : link)),
    });
  } else if (unmatched && (unmatched.provider_id || captured.failed.includes(unmatched.refund_id))) {
    await bookFailedRefund(call, charge, unmatched, "The refund did not reach the card.");
  } else if (unmatched) {
    const code = await refusalOf(
      provider.refund(captured.id, { amount: unmatched.amount, currency }, unmatched.refund_id),
    );
    if (code) await bookFailedRefund(call, charge, unmatched, `The provider refused it: ${code}.`);
  } else if (
    charge.booked !== amountToBook(captured) ||
    charge.status !== (captured.disputed > 0 ? "disputed" : "paid")
  ) {
    await bookPayment(call, charge, captured);
  } else if (unlinked) {
    await bookOutsideRefund(call, charge, unlinked);
  } else {
    return "rest";
  }
  return "again";
}

async function takeStep(call: BillingCall, charge: ChargeRow): Promise<Next> {
  if (charge.status === "failed" || charge.status === "canceled") return "rest";
  const provider = providerFor(call, charge.test);
  const isBegun = charge.provider_id || charge.checkout_id;
  if (!provider && !isBegun) return close({ call, charge }, "canceled", "Cards were no longer taken.");
  if (!provider) throw new Problem(409, "cards_not_set_up", "The Stripe key that it needs is not set.");
  const step = { call, provider, charge };
  if (!isBegun) return prepare(step);
  const snapshot = await provider.read(charge);
  switch (snapshot.state) {
    case "waiting":
      return "later";
    case "canceled":
      return close(step, "canceled", "It was not completed.");
    case "declined":
      return close(step, "failed", `The card was declined: ${snapshot.code}.`);
    case "prepared":
      return authorise(step, snapshot.id);
    case "authorised":
      return capture(step, snapshot.id);
    case "captured":
      return mirror(step, snapshot);
  }
}

/** Takes a charge as far as it can go now. Whatever fails, the charge stays due. */
export async function syncCharge(deps: BillingDeps, id: string) {
  const { db, now } = deps;
  const call: BillingCall = { ...deps, actor: "cards", app: undefined, idempotency: undefined };
  const isIt = eq(cardCharges.id, id);
  const read = async () => found(await db.select().from(cardCharges).where(isIt).get(), "charge");
  try {
    for (let steps = 1; ; steps++) {
      const charge = await read();
      const next = await takeStep(call, charge).catch(async (error): Promise<Next> => {
        if (violates(error, "card_charges.customer_id")) return "later";
        // A rival that got there first can make this step fail in many ways.
        if ((await read()).version !== charge.version) return "again";
        throw error;
      });
      if (next === "again" && steps < MAX_STEPS) continue;
      const due_at = sql`iif(rings = ${charge.rings}, ${next === "rest" ? null : now() + LOOK_AGAIN_MS}, due_at)`;
      return void (await db.update(cardCharges).set({ due_at, failing_since: null }).where(isIt));
    }
  } catch (error) {
    deps.log.warn("card.retrying", { charge_id: id, error });
    // It waits as long as it has been failing, so that one which never mends crowds out no other.
    const since = sql`coalesce(failing_since, ${now()})`;
    const due_at = sql`${now()} + min(max(${now()} - ${since}, ${LOOK_AGAIN_MS}), ${MAX_RETRY_MS})`;
    await db.update(cardCharges).set({ due_at, failing_since: since }).where(isIt);
  }
}

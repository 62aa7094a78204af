import type { AppRow } from "../../identity/schema.ts";
import { found, Problem } from "../../platform/http/problem.ts";
import type { BillingEventData, BillingEventType } from "../../sdk/contract/accounts/billing-events.ts";
import type { MrrChange } from "../reports/schema.ts";
import type { Rules, Terms } from "../settings.ts";
import type { CreditNoteRow, InvoiceRow, NewMovement, PaymentRow, RefundRow, Share } from "../store/ledger-schema.ts";
import type { CustomerRow, PlanRow, SlipRow, SubscriptionRow, WaitingLine } from "../store/schema.ts";
import type { DayOfUsage, UsagePeriodRow } from "../usage/schema.ts";
import { dateAt } from "./calendar.ts";

/**
 * As much of one customer's books as a command can change, oldest first: see store/load.ts. An invoice always comes
 * with its fines, its shares and their payments.
 */
export interface Account {
  customer: CustomerRow;
  subscriptions: SubscriptionRow[];
  invoices: InvoiceRow[];
  creditNotes: CreditNoteRow[];
  payments: PaymentRow[];
  shares: Share[];
  refunds: RefundRow[];
  slips: SlipRow[];
  /** What no invoice has taken yet, and the periods that it lies in. */
  usage: DayOfUsage[];
  usagePeriods: UsagePeriodRow[];
}

/** All that the core reads besides the account. It changes none of it. */
export interface Context {
  rules: Rules;
  terms: Terms;
  earlierTerms: (Terms & { until: number })[];
  app: Pick<AppRow, "sandbox" | "fines_enabled" | "fines_switched_at" | "reminders_enabled">;
  plans: PlanRow[];
  /** Whether the customer has a saved card that new invoices are charged to. */
  chargesCard?: boolean;
  newId(prefix: string): string;
}

/** A private copy of an account that the rules write on. Its present moment is `customer.as_of`. */
export interface Books extends Account, Context {
  movements: NewMovement[];
  /** The codes of the coupons whose use the commit must count. */
  redeemed: string[];
  mrrChanges: MrrChange[];
  events: { type: BillingEventType; data: object }[];
}

/** Something that a person or an app asks for. It refuses by throwing a Problem. */
export interface Command<Result = void> {
  /** For the audit trail, as are the next two. */
  action: string;
  subject?: string;
  reason?: string;
  apply(books: Books): Result;
}

export function emptyAccount(customer: CustomerRow): Account {
  return {
    customer,
    subscriptions: [],
    invoices: [],
    creditNotes: [],
    payments: [],
    shares: [],
    refunds: [],
    slips: [],
    usage: [],
    usagePeriods: [],
  };
}

export function openBooks(account: Account, context: Context): Books {
  const { customer, subscriptions, usage, usagePeriods, invoices, creditNotes, payments, shares, refunds, slips } =
    account;
  const copy = structuredClone({
    customer,
    subscriptions,
    usage,
    usagePeriods,
    invoices,
    creditNotes,
    payments,
    shares,
    refunds,
    slips,
  });
  return { ...context, ...copy, movements: [], redeemed: [], mrrChanges: [], events: [] };
}

/** A copy to run forward as if nothing more were paid, by a saved card either. */
export function openForecast(books: Books): Books {
  let ids = 0;
  return openBooks(books, { ...books, chargesCard: false, newId: () => String(ids++) });
}

export function emit<Type extends BillingEventType>(books: Books, type: Type, data: BillingEventData<Type>) {
  books.events.push({ type, data });
}

export const today = ({ customer, rules }: Books) => dateAt(customer.as_of, rules.TIME_ZONE);

export const byId = <Row extends { id: string }>(rows: Row[], id: string, thing: string) =>
  found(
    rows.find((row) => row.id === id),
    thing,
  );

export const latestSubscription = ({ customer, subscriptions }: Account) =>
  subscriptions.find(({ id }) => id === customer.subscription_id);

export function liveSubscription(account: Account) {
  const latest = latestSubscription(account);
  return latest?.canceled_at === null ? latest : undefined;
}

/** The columns that every new row of an account starts with. */
export const newRow = ({ customer, newId }: Books, prefix: string) => ({
  id: newId(prefix),
  app_id: customer.app_id,
  customer_id: customer.id,
  created_at: customer.as_of,
});

export function putOnNextInvoice({ customer, newId }: Books, line: WaitingLine["line"]): WaitingLine {
  const waiting = { id: newId("wch"), line, created_at: customer.as_of };
  customer.waiting.push(waiting);
  return waiting;
}

export const LIVE = "live";

/** Live apps share one seller and one bank account, and so their numbers and references. Each sandbox has its own. */
export const scopeOf = ({ app, customer }: Books) => (app.sandbox ? customer.app_id : LIVE);

/** A customer has one currency, which the first thing that involves money fixes. */
export function fixCurrency({ customer, rules }: Books, currency?: string): string {
  customer.currency ??= currency ?? rules.DEFAULT_CURRENCY;
  if (!currency || currency === customer.currency) return customer.currency;
  throw new Problem(409, "currency_mismatch", `This customer pays in ${customer.currency}, and not in ${currency}.`);
}

/** Opens the choice again once nothing is left in the currency. It needs the account's whole history. */
export function freeCurrency({ customer, invoices, payments }: Books) {
  const hasMoney = customer.slips_waiting > 0 || payments.some(({ reversed_at }) => reversed_at === null);
  const isBilled = customer.subscription_id || invoices.length + customer.waiting.length > 0;
  if (!customer.currency_chosen && !isBilled && !hasMoney) customer.currency = null;
}

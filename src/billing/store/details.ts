import { changesTo } from "../../identity/changes.ts";
import type { Items } from "../../sdk/contract/accounts/customers.ts";
import { formatMoney } from "../../sdk/contract/money.ts";
import { sumOf } from "../core/arithmetic.ts";
import { type Account, type Books, latestSubscription } from "../core/books.ts";
import type { accountChanges } from "./schema.ts";

/** Years on a test clock are one commit, and the movements' own table has them all. */
const MAX_MOVED = 12;
/** The trail says that these changed and not to what, so that it holds nothing that would have to be erased. */
const PERSONAL = ["name", "email", "address", "tax_number", "tax_exempt_reason"];
const OF_CUSTOMER = ["terms_days", "tax_exempt", "waiting_charges"];
const OF_SUBSCRIPTION = ["plan", "quantity", "add_ons", "renews_with", "coupon", "trial_end"];

const pick = (row: object, fields: string[]) =>
  Object.fromEntries(Object.entries(row).filter(([field]) => fields.includes(field)));
const changed = (old: object | null | undefined, row: object | null | undefined, fields: string[]) =>
  old && row ? changesTo(old, pick(row, fields)) : [];

const listed = (items: Items["add_ons"]) =>
  items.map(({ code, quantity }) => (quantity > 1 ? `${code} × ${quantity}` : code)).join(" + ") || null;

function customerIn({ customer }: Account) {
  const total = sumOf(customer.waiting, ({ line }) => line.amount);
  return { ...customer, waiting_charges: total > 0 ? formatMoney(total, customer.currency ?? "") : null };
}

/** The latest subscription, with each field as one plain value. */
function subscriptionIn(account: Account) {
  const subscription = latestSubscription(account);
  if (!subscription) return undefined;
  const { add_ons, next, coupon } = subscription;
  const renews_with = next && listed([{ code: next.plan, quantity: next.quantity }, ...next.add_ons]);
  return { ...subscription, add_ons: listed(add_ons), renews_with, coupon: coupon?.code ?? null };
}

/** A first subscription is compared with the plainest on its plan, so that what it was made with is named. */
function subscriptionChanges(before: Account, books: Books) {
  const [was, is] = [subscriptionIn(before), subscriptionIn(books)];
  const plainest = is && { ...is, quantity: is.quantity > 1 ? null : 1, add_ons: null, coupon: null };
  return changed(was ?? plainest, is, OF_SUBSCRIPTION);
}

/** What a commit's row in the trail keeps of the money that it moved and the fields that it changed. */
export function detailsOf(before: Account, books: Books, subject?: string): typeof accountChanges.$inferInsert.details {
  const moved = books.movements
    .filter(({ kind }) => kind !== "allocation" && kind !== "release")
    .slice(0, MAX_MOVED)
    .map(({ kind, amount, invoice_id, refund_id, payment_id }) => {
      return { kind, amount, id: invoice_id ?? refund_id ?? payment_id ?? "" };
    });
  const invoiceIn = ({ invoices }: Account) => invoices.find(({ id }) => id === subject);
  const changes = [
    ...changed(before.customer, books.customer, PERSONAL).map(({ field }) => ({ field })),
    ...changed(customerIn(before), customerIn(books), OF_CUSTOMER),
    ...subscriptionChanges(before, books),
    ...changed(invoiceIn(before), invoiceIn(books), ["due_on"]),
  ];
  return moved.length + changes.length > 0 ? { moved, changes } : null;
}

import { type Client, DoorbellError } from "../../sdk/client/index.ts";
import type { Customer, Subscription } from "../../sdk/contract/accounts/customers.ts";
import type { Invoice } from "../../sdk/contract/books/invoices.ts";
import { shiftDate } from "./cells.ts";
import { type Newcomer, today } from "./check.ts";
import { CORRECTION, type Difference, type Run, retrying } from "./run.ts";

/** `made` is the subscription that came with the customer, if one did. */
export async function subscribe(app: Client, { customer, status, trial_end }: Newcomer, made?: Subscription | null) {
  const { external_ref, plan, quantity, coupon, anchor_day, trial_days, paid_through } = customer;
  if (!plan) return;
  const start = { plan, quantity, coupon, anchor_day, trial_days, paid_through };
  const subscription = made ?? (await app.subscriptions.create(external_ref, start, retrying()));
  // The days were counted from today in UTC, which may not be today in billing's time zone.
  if (trial_end && subscription.trial_end !== trial_end) {
    await app.subscriptions.moveTrialEnd(subscription.id, { trial_end }, retrying());
  }
  if (status === "leaving") await app.subscriptions.cancel(subscription.id, { at_period_end: true }, retrying());
}

function mismatch(subscription: Subscription, { customer, status, trial_end }: Newcomer, wasInvoiced: boolean) {
  const { plan, quantity, paid_through, coupon } = customer;
  const { period_end, canceled_at } = subscription;
  if (!plan) return canceled_at ? undefined : "it has a subscription, though its row says that has ended";
  if (canceled_at) return "its subscription is cancelled";
  if (subscription.plan !== plan) return `its plan is ${subscription.plan}`;
  if (quantity && subscription.quantity !== quantity) return `its quantity is ${subscription.quantity}`;
  if (paid_through) {
    // Once the row's day is past, a renewal moves the period's end.
    const isLate = period_end > shiftDate(paid_through, 1) && period_end > today();
    if (period_end <= paid_through || (isLate && (!wasInvoiced || paid_through > today()))) {
      return `it will be billed from ${period_end}, though paid through ${paid_through}`;
    }
  }
  if (trial_end && subscription.trial_end !== trial_end) return `it will be billed from ${period_end}`;
  if (status === "leaving" && !subscription.cancel_at_period_end) return "it will renew, though its row says not";
  if (coupon && !subscription.coupon && !wasInvoiced) return "it has no coupon";
}

/** A subscription is mended by starting it again, which is only right while billing has taken no money for it. */
export function compareSubscription(
  { app, admin }: Run,
  { subscription, currency }: Customer,
  newcomer: Newcomer,
  invoices: Invoice[],
): Difference | undefined {
  if (!subscription) return undefined;
  const { id, canceled_at } = subscription;
  const wasInvoiced = invoices.some(({ subscription_id }) => subscription_id === id);
  const says = mismatch(subscription, newcomer, wasInvoiced);
  if (!says) return undefined;

  const { plan, paid_through } = newcomer.customer;
  const [invoice, second] = invoices.filter(({ kind, status }) => kind === "subscription" && status !== "void");
  if (second || (invoice && invoice.balance < invoice.total)) return { says: `${says}, and it has been billed here` };
  if (plan && !canceled_at && subscription.add_ons.length > 0) return { says: `${says}, and it has add-ons` };
  if (plan && newcomer.currency !== currency) return { says: `${says}, and its currency is ${currency}` };
  const wantsTrial = plan && !paid_through;
  const trial_end = wantsTrial ? (newcomer.trial_end ?? subscription.trial_end ?? undefined) : undefined;
  // Billing gives days that were paid for back to whoever returns, in place of a trial.
  if (wantsTrial && !(subscription.trial_end && trial_end && trial_end > today() && !wasInvoiced)) {
    return { says: `${says}, and it is not on trial` };
  }
  async function mend() {
    if (invoice) await admin().invoices.void(invoice.id, CORRECTION, retrying());
    if (!canceled_at) await app.subscriptions.cancel(id, { at_period_end: false }, retrying());
    // Whoever returns gets a trial only by asking. Its end is moved to the right day.
    const customer = { ...newcomer.customer, ...(trial_end && { trial_days: 1 }) };
    await subscribe(app, { ...newcomer, customer, trial_end }).catch((error) => {
      if (error instanceof DoorbellError) error.message += " It is cancelled until a run with --correct gets through.";
      throw error;
    });
  }
  return { says: invoice ? `${says}, with invoice ${invoice.printed_number} unpaid` : says, mend };
}

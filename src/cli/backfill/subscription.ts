import { type Client, DoorbellError } from "../../sdk/client/index.ts";
import type { Customer, Subscription } from "../../sdk/contract/accounts/customers.ts";
import type { Invoice } from "../../sdk/contract/books/invoices.ts";
import { fallsOn } from "./anchor.ts";
import { openingCredits } from "./balance.ts";
import { shiftDate } from "./cells.ts";
import type { Newcomer } from "./check.ts";
import { CORRECTION, type Difference, type Run, retrying } from "./run.ts";

/** `made` is the subscription that came with the customer, if one did. */
export async function subscribe(app: Client, { customer, trial_end }: Newcomer, made?: Subscription | null) {
  const { external_ref, plan, quantity, coupon, anchor_day, trial_days, paid_through, cancel_at_period_end } = customer;
  if (!plan) return;
  const start = { plan, quantity, coupon, anchor_day, trial_days, paid_through, cancel_at_period_end };
  const subscription = made ?? (await app.subscriptions.create(external_ref, start, retrying()));
  // The days were counted from today in UTC, which may not be today in billing's time zone.
  if (trial_end && subscription.trial_end !== trial_end) {
    await app.subscriptions.moveTrialEnd(subscription.id, { trial_end }, retrying());
  }
}

const chosenAnchor = ({ period_end, anchor_day }: Subscription) =>
  fallsOn(period_end, anchor_day) ? undefined : anchor_day;

/** The row, with what the subscription has wherever the file has no column. An empty cell means the default. */
function completed({ columns }: Run, newcomer: Newcomer, held: Subscription): Newcomer {
  const { quantity = 1, coupon, anchor_day, cancel_at_period_end = false } = newcomer.customer;
  const tellsOfRenewal = columns.status ?? columns.cancel_at_period_end ?? columns.cancel_at ?? columns.auto_renew;
  const customer = {
    ...newcomer.customer,
    quantity: columns.quantity ? quantity : held.quantity,
    coupon: columns.coupon ? coupon : held.coupon?.code,
    anchor_day: columns.anchor_day ? anchor_day : (anchor_day ?? chosenAnchor(held)),
    cancel_at_period_end: tellsOfRenewal ? cancel_at_period_end : held.cancel_at_period_end,
  };
  return { ...newcomer, customer };
}

/** `first` is the subscription's first invoice for a period, after which renewals move its dates. */
function wrongDays(held: Subscription, { customer, trial_end }: Newcomer, first?: Invoice) {
  const { paid_through, anchor_day } = customer;
  const from = first?.period_start ?? held.period_end;
  if (paid_through) {
    // One that old debt holds back has a period of no days.
    const isLate = !first && from > shiftDate(paid_through, 1) && from > held.period_start;
    if (from <= paid_through || isLate) {
      return `it ${first ? "was" : "will be"} billed from ${from}, though paid through ${paid_through}`;
    }
  }
  if (trial_end && held.trial_end !== trial_end) return `it will be billed from ${held.period_end}`;
  if (first) return undefined;
  if (paid_through && held.trial_end) return "it is on trial";
  if (!paid_through && !held.trial_end) return `it will be billed from ${from}`;
  if (anchor_day ? anchor_day !== held.anchor_day : chosenAnchor(held)) return `its billing day is ${held.anchor_day}`;
}

const holds = (held: Subscription, coupon?: string) => held.coupon?.code.toLowerCase() === coupon?.toLowerCase();

/** What only a new subscription can mend. */
function mismatch(held: Subscription, wanted: Newcomer, first?: Invoice) {
  const { plan, quantity, coupon, cancel_at_period_end } = wanted.customer;
  if (!plan) return held.canceled_at ? undefined : "it has a subscription, though its row says that has ended";
  const hasRunOut = held.cancel_at_period_end && cancel_at_period_end;
  if (held.canceled_at && !hasRunOut) return "its subscription is cancelled";
  if (held.plan !== plan) return `its plan is ${held.plan}`;
  if (held.quantity !== quantity) return `its quantity is ${held.quantity}`;
  const isSpent = !held.coupon && first?.lines.some(({ kind }) => kind === "discount");
  const wrongCoupon = held.coupon ? `its coupon is ${held.coupon.code}` : "it has no coupon";
  return wrongDays(held, wanted, first) ?? (holds(held, coupon) || isSpent ? undefined : wrongCoupon);
}

function compareRenewal({ app }: Run, held: Subscription, { customer }: Newcomer): Difference | undefined {
  if (held.canceled_at || held.cancel_at_period_end === customer.cancel_at_period_end) return undefined;
  return held.cancel_at_period_end
    ? { says: "it will not renew", mend: () => app.subscriptions.undoCancel(held.id, retrying()) }
    : { says: "it will renew", mend: () => app.subscriptions.cancel(held.id, { at_period_end: true }, retrying()) };
}

/** Credit that an import brought does not count: a void gives it back. */
async function isPaidToward(run: Run, found: Customer, { payments, credited, written_off }: Invoice) {
  const brought = payments.length > 0 ? await openingCredits(run, found) : [];
  return credited + written_off > 0 || payments.some(({ payment_id }) => !brought.some(({ id }) => id === payment_id));
}

/** A subscription is mended by starting it again, which is only right while billing has taken no money for it. */
export async function compareSubscription(
  run: Run,
  found: Customer,
  newcomer: Newcomer,
  invoices: Invoice[],
): Promise<Difference | undefined> {
  const { subscription: held, currency } = found;
  if (!held) return undefined;
  const wanted = completed(run, newcomer, held);
  const forPeriods = invoices.filter(({ kind }) => kind === "subscription").sort((a, b) => a.number - b.number);
  const first = forPeriods.find(({ subscription_id }) => subscription_id === held.id);
  const says = mismatch(held, wanted, first);
  if (!says) return compareRenewal(run, held, wanted);

  const { plan, paid_through, coupon } = wanted.customer;
  const [invoice, second] = forPeriods.filter(({ status }) => status !== "void");
  if (second || (invoice && (await isPaidToward(run, found, invoice)))) {
    return { says: `${says}, and it has been billed here` };
  }
  if (plan && !held.canceled_at && held.add_ons.length > 0) return { says: `${says}, and it has add-ons` };
  if (plan && wanted.currency !== currency) return { says: `${says}, and its currency is ${currency}` };
  const wantsTrial = plan && !paid_through;
  const trial_end = wantsTrial ? (wanted.trial_end ?? held.trial_end ?? undefined) : undefined;
  // Billing gives days that were paid for back to whoever returns, in place of a trial.
  if (wantsTrial && !(held.trial_end && trial_end && trial_end > run.today && !first)) {
    return { says: `${says}, and it is not on trial` };
  }
  // A correction cancels first, so a real run must know beforehand too.
  if (run.correct && !holds(held, coupon)) run.countCoupon(coupon);
  const { app, admin } = run;
  const mend = async () => {
    if (invoice) await admin().invoices.void(invoice.id, CORRECTION, retrying());
    if (!held.canceled_at) await app.subscriptions.cancel(held.id, { at_period_end: false }, retrying());
    // Whoever returns gets a trial only by asking. Its end is moved to the right day.
    const customer = { ...wanted.customer, ...(trial_end && { trial_days: 1 }) };
    await subscribe(app, { ...wanted, customer, trial_end }).catch((error) => {
      if (error instanceof DoorbellError) error.message += " It is cancelled until a run with --correct gets through.";
      throw error;
    });
  };
  return { says: invoice ? `${says}, with invoice ${invoice.printed_number} to be voided` : says, mend };
}

import * as z from "zod";
import { InvoiceKind } from "../books/invoices.ts";
import { CalendarDate, Timestamp } from "../common.ts";
import { BillingStatus } from "../entitlement.ts";
import { builtInEvent } from "../events.ts";
import { Money } from "../money.ts";

const id = (prefix: string) => `${prefix}_01JGFJJZ00000000000000000A`;

const AboutCustomer = z.object({ customer_id: z.string() });
const customer = { customer_id: id("cus") };

const AboutPayment = z.object({ payment_id: z.string(), amount: Money, currency: z.string() });
const payment = { payment_id: id("pay"), amount: 54_000, currency: "MVR" };

const AboutRefund = z.object({ refund_id: z.string(), amount: Money, currency: z.string() });
const refund = { refund_id: id("ref"), amount: 6000, currency: "MVR" };

const AboutSubscription = z.object({
  subscription_id: z.string(),
  status: BillingStatus,
  plan: z.string(),
  period_end: CalendarDate,
});
const ofSubscription = (description: string, status: BillingStatus) =>
  builtInEvent(description, AboutSubscription, {
    subscription_id: id("sub"),
    status,
    plan: "standard",
    period_end: "2027-02-01",
  });

const AboutInvoice = z.object({
  invoice_id: z.string(),
  kind: InvoiceKind,
  total: Money,
  balance: Money,
  currency: z.string(),
  due_on: CalendarDate,
});
const invoice = (balance: number) => ({
  invoice_id: id("inv"),
  kind: "subscription" as const,
  total: 54_000,
  balance,
  currency: "MVR",
  due_on: "2027-01-08",
});

const AboutSlip = z.object({ slip_id: z.string(), amount: Money, currency: z.string() });
const slip = { slip_id: id("slip"), amount: 54_000, currency: "MVR" };

/** An event says that something happened. Read the entitlement or the invoice for how things stand now. */
export const BILLING_EVENTS = {
  "customer.created": builtInEvent("A customer was created.", AboutCustomer, customer),
  "customer.updated": builtInEvent("A customer's details or waiting charges changed.", AboutCustomer, customer),
  "customer.access_granted": builtInEvent("Temporary access was granted.", AboutCustomer.extend({ until: Timestamp }), {
    ...customer,
    until: "2027-01-20T19:00:00.000Z",
  }),
  "customer.access_ended": builtInEvent("Temporary access ran out, or was withdrawn.", AboutCustomer, customer),
  "customer.cap_reached": builtInEvent(
    "A meter's use in this period has reached its cap.",
    AboutCustomer.extend({ meter: z.string(), used: z.int(), cap: z.int() }),
    { ...customer, meter: "api_calls", used: 50_002, cap: 50_000 },
  ),
  "customer.payment_received": builtInEvent("A payment was recorded.", AboutPayment, payment),
  "customer.payment_reversed": builtInEvent(
    "A payment was reversed, and what it paid is owed again.",
    AboutPayment,
    payment,
  ),
  "customer.refund_sent": builtInEvent("Credit was paid back.", AboutRefund, refund),
  "customer.refund_reversed": builtInEvent("A refund was reversed, and is credit again.", AboutRefund, refund),

  "subscription.created": ofSubscription("A customer subscribed.", "trialing"),
  "subscription.trial_will_end": ofSubscription("A trial ends within three days.", "trialing"),
  "subscription.renewed": ofSubscription("A new period began.", "active"),
  "subscription.updated": ofSubscription(
    "The plan, a quantity, the coupon or the trial changed, or a change or cancellation was scheduled or undone.",
    "active",
  ),
  "subscription.activated": ofSubscription("A trial ended, or a past-due subscription caught up.", "active"),
  "subscription.past_due": ofSubscription("An invoice is late. Writes still pass.", "past_due"),
  "subscription.suspended": ofSubscription("An invoice is past grace.", "suspended"),
  "subscription.reactivated": ofSubscription("A suspension ended.", "active"),
  "subscription.canceled": ofSubscription("A subscription ended.", "canceled"),

  "invoice.created": builtInEvent("An invoice or a fine was issued.", AboutInvoice, invoice(54_000)),
  "invoice.reminder": builtInEvent(
    "An invoice is unpaid on a reminder's day.",
    AboutInvoice.extend({ days_from_due: z.int() }),
    { ...invoice(54_000), days_from_due: -3 },
  ),
  "invoice.fine_applied": builtInEvent(
    "This invoice was fined for being late. The fine is an invoice of its own.",
    AboutInvoice.extend({ fine_id: z.string(), amount: Money }),
    { ...invoice(54_000), fine_id: "inv_01JGFJJZ00000000000000000B", amount: 2700 },
  ),
  "invoice.payment_succeeded": builtInEvent(
    "Money was applied to an invoice. It is paid in full when `balance` is 0.",
    AboutInvoice.extend({ amount: Money }),
    { ...invoice(0), amount: 54_000 },
  ),
  "invoice.credited": builtInEvent("A credit note was issued.", AboutInvoice.extend({ amount: Money }), {
    ...invoice(44_000),
    amount: 10_000,
  }),
  "invoice.updated": builtInEvent(
    "The due date moved, or money came off the invoice and raised its balance.",
    AboutInvoice,
    invoice(54_000),
  ),
  "invoice.voided": builtInEvent("An invoice was voided, or a fine waived.", AboutInvoice, invoice(0)),
  "invoice.written_off": builtInEvent("An invoice was marked uncollectible.", AboutInvoice, invoice(0)),

  "slip.submitted": builtInEvent("A transfer slip was uploaded.", AboutSlip, slip),
  "slip.approved": builtInEvent("A slip was approved, for this amount.", AboutSlip.extend({ payment_id: z.string() }), {
    ...slip,
    payment_id: id("pay"),
  }),
  "slip.rejected": builtInEvent("A slip was rejected.", AboutSlip.extend({ reason: z.string() }), {
    ...slip,
    reason: "No such transfer is on the statement.",
  }),
};

export type BillingEventType = keyof typeof BILLING_EVENTS;
export type BillingEventData<Type extends BillingEventType> = z.output<(typeof BILLING_EVENTS)[Type]["data"]>;

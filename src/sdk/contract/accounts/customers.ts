import * as z from "zod";
import { CalendarDate, Email, ExternalRef, Mode, PageQuery, Text, Timestamp } from "../common.ts";
import { BillingStatus } from "../entitlement.ts";
import { Currency, Money } from "../money.ts";
import { CouponCode, Discount } from "../pricing/coupons.ts";
import { Code, MAX_QUANTITY, PlanCode, Quantity, uniqueCodes } from "../pricing/plans.ts";
import { changeDetails } from "../trail.ts";

export const Reason = Text(500).meta({ description: "Why. The audit trail keeps it." });
export const WithReason = z.strictObject({ reason: Reason });

const PaidThrough = CalendarDate.optional().meta({
  description: "For a backfill: the last day already paid for. There is no trial, and no past day is billed.",
});

export const MAX_ADD_ONS = 20;

const AddOnChoices = z
  .array(z.strictObject({ code: Code, quantity: z.int().min(0).max(MAX_QUANTITY).default(1) }))
  .max(MAX_ADD_ONS)
  .refine(uniqueCodes, "Each add-on must be named once")
  .meta({ description: "Those that are not named stay as they are, and a `quantity` of 0 drops one." });

export const PlanChange = z
  .strictObject({ plan: PlanCode, quantity: Quantity, add_ons: AddOnChoices })
  .partial()
  .refine((change) => Object.keys(change).length > 0, {
    path: ["plan"],
    error: "Give a plan, a quantity or add_ons",
  });
export type PlanChange = z.infer<typeof PlanChange>;

/** What a new subscription can have besides its plan. */
const start = {
  quantity: Quantity.optional().meta({ description: "1 by default." }),
  add_ons: AddOnChoices.optional(),
  coupon: CouponCode.optional(),
  trial_days: z.int().min(0).max(365).optional().meta({ description: "In place of the plan's. 0 is no trial." }),
  anchor_day: z.int().min(1).max(31).optional().meta({
    description: "The day of the month for periods to start on. The days until the first are billed pro rata.",
  }),
  paid_through: PaidThrough,
  cancel_at_period_end: z.boolean().optional().meta({ description: "It ends with its first period, or its trial." }),
};
const isNotBoth = ({ trial_days, paid_through }: z.infer<z.ZodObject<typeof start>>) => !(trial_days && paid_through);
const notBoth = { path: ["trial_days"], error: "Cannot go with paid_through" };

export const NewSubscription = z.strictObject({ plan: PlanCode, ...start }).refine(isNotBoth, notBoth);
export type NewSubscription = z.infer<typeof NewSubscription>;

export const TrialChange = z.strictObject({
  trial_end: CalendarDate.meta({ description: "The first day after the trial. Today ends it now." }),
});

export const Items = z.object({
  plan: z.string(),
  quantity: z.int(),
  add_ons: z.array(z.object({ code: z.string(), quantity: z.int() })),
});
export type Items = z.infer<typeof Items>;

export const Cancellation = z.strictObject({ at_period_end: z.boolean().default(true) });

export const Subscription = z
  .object({
    id: z.string(),
    customer_id: z.string(),
    status: BillingStatus,
    ...Items.shape,
    next: Items.nullable().meta({ description: "What it renews with, where a downgrade or a reduction waits." }),
    next_plan: z.string().nullable().meta({ description: "The plan of `next`, where that is another." }),
    coupon: Discount.extend({
      periods_left: z.int().nullable().meta({ description: "Still to be invoiced with it. Null is for ever." }),
    }).nullable(),
    previous_plan: z
      .string()
      .nullable()
      .meta({ description: "What undoing the last change of plan would bring back." }),
    trial_end: CalendarDate.nullable().meta({ description: "The first day after the trial." }),
    period_start: CalendarDate,
    period_end: CalendarDate.meta({
      description: "Exclusive. It equals `period_start` while old debt holds the first period back.",
    }),
    anchor_day: z.int().meta({ description: "The day of the month that periods start on, where the month has it." }),
    cancel_at_period_end: z.boolean(),
    canceled_at: Timestamp.nullable(),
    created_at: Timestamp,
  })
  .meta({ id: "Subscription" });
export type Subscription = z.infer<typeof Subscription>;

const details = {
  name: Text(200),
  email: Email.nullable(),
  address: Text(500).nullable(),
  tax_number: Text(50).nullable(),
  terms_days: z.int().min(0).max(365).nullable().meta({ description: "Days to pay. Null goes by `TERMS_DAYS`." }),
  tax_exempt: z.boolean().meta({ description: "Whether new invoices charge no tax." }),
  tax_exempt_reason: Text(200).nullable().meta({ description: "What they then say, such as `Reverse charge`." }),
};

export const CustomerChanges = z.strictObject(details).partial();
export const NewCustomer = CustomerChanges.extend({
  external_ref: ExternalRef,
  name: details.name,
  currency: Currency.optional().meta({ description: "By default, that of the first plan." }),
  plan: PlanCode.optional().meta({ description: "Subscribes the customer in the same commit." }),
  ...start,
})
  .refine(isNotBoth, notBoth)
  .superRefine((customer, context) => {
    const given = Object.keys(start).find((field) => field in customer);
    if (given && !customer.plan)
      context.addIssue({ code: "custom", path: ["plan"], message: `Is required with ${given}` });
  });

export const TemporaryAccess = z.strictObject({ until: Timestamp, reason: Reason });

export const Customer = z
  .object({
    id: z.string(),
    app_id: z.string(),
    external_ref: z.string(),
    name: z.string(),
    email: z.string().nullable(),
    address: z.string().nullable(),
    tax_number: z.string().nullable(),
    terms_days: details.terms_days,
    tax_exempt: details.tax_exempt,
    tax_exempt_reason: z.string().nullable(),
    currency: z.string().nullable().meta({ description: "Null until the first subscription, slip or payment." }),
    status: BillingStatus,
    allowed: z.boolean(),
    blocks_at: Timestamp.nullable().meta({ description: "When writes stopped, or will if nothing more is paid." }),
    balance: Money.meta({ description: "Owed on open invoices, in minor units." }),
    chased: Money.meta({
      description: "The part of `balance` that brings reminders: no fine, and no small shortfall.",
    }),
    credit: Money.meta({ description: "Received and not yet applied, in minor units." }),
    slips_waiting: z.int(),
    stale: z.boolean().meta({ description: "True where a fault kept the account from being brought up to date." }),
    subscription: Subscription.nullable().meta({ description: "The latest one." }),
    temporary_access: z.object(TemporaryAccess.shape).nullable(),
    clock: Timestamp.nullable().meta({ description: "Where the test clock stands, if it was stopped." }),
    created_at: Timestamp,
  })
  .meta({ id: "Customer" });
export type Customer = z.infer<typeof Customer>;

export const CustomerQuery = PageQuery.extend({
  search: Text(200).optional().meta({
    description:
      "An invoice's number or a bank or payment reference; or words, in any order, that each start a word of the name, the email address, its `@domain`, the `external_ref` or the id.",
  }),
  status: BillingStatus.optional(),
  app_id: z
    .string()
    .max(100)
    .optional()
    .meta({ description: "For an admin key, which otherwise sees every app of one mode." }),
  mode: Mode.optional().meta({ description: "By default `live`, wherever there is a live app." }),
});
export type CustomerQuery = z.infer<typeof CustomerQuery>;

export const BlockedQuery = PageQuery.omit({ order: true }).extend({
  days: z.coerce.number().int().min(0).max(365).default(14).meta({ description: "How far ahead to look." }),
});
export type BlockedQuery = z.infer<typeof BlockedQuery>;

export const ClockMove = z.strictObject({ now: Timestamp });

export const AccountChange = z
  .object({
    version: z.int(),
    at: Timestamp.meta({ description: "By the customer's clock." }),
    actor: z.string().meta({ description: "The key's kind and name, or `schedule` where time alone did it." }),
    action: z.string(),
    subject: z.string().nullable(),
    reason: z.string().nullable(),
    events: z.array(z.string()).meta({ description: "The types of event that it published." }),
    ...changeDetails,
  })
  .meta({ id: "AccountChange" });
export type AccountChange = z.infer<typeof AccountChange>;

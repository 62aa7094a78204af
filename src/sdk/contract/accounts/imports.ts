import * as z from "zod";
import { CalendarDate } from "../common.ts";
import { Currency, MAX_AMOUNT, Money } from "../money.ts";
import { CouponCode } from "../pricing/coupons.ts";
import { PlanCode, Quantity } from "../pricing/plans.ts";
import { CustomerChanges } from "./customers.ts";

const ImportedTerms = z
  .strictObject({
    plan: PlanCode,
    quantity: Quantity,
    coupon: CouponCode.nullable(),
    anchor_day: z.int().min(1).max(31).nullable().meta({ description: "Null goes by the first unpaid day." }),
    paid_through: CalendarDate.meta({ description: "The last day already paid for." }),
    trial_end: CalendarDate.meta({ description: "The first day after a trial." }),
  })
  .partial()
  .refine(({ paid_through, trial_end }) => !(paid_through && trial_end), {
    path: ["trial_end"],
    error: "Cannot go with paid_through",
  });
export type ImportedTerms = z.infer<typeof ImportedTerms>;

export const ImportCorrection = z
  .strictObject({
    details: CustomerChanges,
    subscription: ImportedTerms.nullable().meta({
      description: "How it should have started. One that has ended starts again, and null ends it.",
    }),
    cancel_at_period_end: z.boolean(),
    balance: z
      .strictObject({ amount: Money.min(-MAX_AMOUNT).max(MAX_AMOUNT), currency: Currency.optional() })
      .meta({ description: "Takes the place of the opening balance. Below 0 it is credit, and 0 is none." }),
  })
  .partial()
  .refine((correction) => Object.keys(correction).length > 0, {
    path: ["subscription"],
    error: "Give details, a subscription, cancel_at_period_end or a balance",
  });
export type ImportCorrection = z.infer<typeof ImportCorrection>;

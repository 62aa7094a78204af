import * as z from "zod";
import { Timestamp } from "../common.ts";
import { Amount, Currency, Money, Percent } from "../money.ts";
import { Code } from "./plans.ts";

export const CouponCode = Code.meta({ description: "A coupon's code, in any letter case." });

const editable = {
  expires_at: Timestamp.nullable().meta({ description: "It cannot be redeemed from then on. Who has it keeps it." }),
  max_uses: z.int().min(0).nullable().meta({ description: "How many times it can be redeemed, by all customers." }),
};

export const NewCoupon = z
  .strictObject({
    code: Code,
    percent_off: Percent.refine((percent) => percent > 0, "Must be more than 0").nullish(),
    amount_off: Amount.nullish().meta({ description: "Off each period, in minor units." }),
    currency: Currency.nullish(),
    periods: z
      .int()
      .min(1)
      .max(1200)
      .nullish()
      .meta({ description: "How many periods it lasts. For ever by default." }),
    expires_at: editable.expires_at.optional(),
    max_uses: editable.max_uses.optional(),
  })
  .refine(({ percent_off, amount_off }) => !percent_off !== !amount_off, {
    path: ["percent_off"],
    error: "Give either percent_off or amount_off",
  })
  .refine(({ amount_off, currency }) => !amount_off === !currency, {
    path: ["currency"],
    error: "Goes with amount_off, and only with it",
  });
export const CouponChanges = z.strictObject(editable).partial();

export const Discount = z.object({
  code: z.string(),
  percent_off: z.number().nullable(),
  amount_off: Money.nullable(),
});
export type Discount = z.infer<typeof Discount>;

export const Coupon = Discount.extend({
  currency: z.string().nullable(),
  periods: z.int().nullable(),
  ...editable,
  uses: z.int().meta({ description: "By customers of live apps or, for a sandbox app's key, of that app." }),
  created_at: Timestamp,
}).meta({ id: "Coupon" });
export type Coupon = z.infer<typeof Coupon>;

export const CouponChoice = z.strictObject({
  coupon: CouponCode.nullable().meta({ description: "It takes the place of any other. Null takes that one away." }),
});

import * as z from "zod";
import { Reason } from "../accounts/customers.ts";
import { Timestamp } from "../common.ts";
import { Amount, Money } from "../money.ts";
import { Refund } from "./payments.ts";

export const NewCheckout = z.strictObject({
  return_url: z
    .url({ protocol: /^https?$/ })
    .max(2000)
    .meta({ description: "Where the customer comes back to, paid or not. Stripe sees it." }),
  save_card: z.boolean().default(false).meta({
    description: "The card then pays each new invoice. Set it only where the customer has agreed to that.",
  }),
});

export const Checkout = z
  .object({ charge_id: z.string(), url: z.string(), amount: Money, currency: z.string(), expires_at: Timestamp })
  .meta({ id: "Checkout" });
export type Checkout = z.infer<typeof Checkout>;

export const SavedCard = z.object({ brand: z.string(), last4: z.string(), exp_month: z.int(), exp_year: z.int() });
export type SavedCard = z.infer<typeof SavedCard>;

export const CardOnFile = z
  .object({
    available: z.boolean().meta({ description: "Whether this customer can pay by card." }),
    card: SavedCard.nullable(),
  })
  .meta({ id: "CardOnFile" });
export type CardOnFile = z.infer<typeof CardOnFile>;

export const CardCharge = z
  .object({
    id: z.string(),
    customer_id: z.string(),
    invoice_id: z.string().nullable().meta({ description: "What a saved card is to pay. Null for a checkout." }),
    status: z.enum(["pending", "capturing", "paid", "disputed", "failed", "canceled"]),
    amount: Money.meta({ description: "What was asked for and, once paid, what was taken." }),
    refunded: Money,
    currency: z.string(),
    payment_id: z.string().nullable(),
    provider_id: z.string().nullable().meta({ description: "Stripe's PaymentIntent." }),
    note: z.string().nullable().meta({ description: "Why nothing was taken, or what is holding it up." }),
    created_at: Timestamp,
  })
  .meta({ id: "CardCharge" });
export type CardCharge = z.infer<typeof CardCharge>;

export const CardRefund = z.strictObject({ amount: Amount, reason: Reason });

export const RefundToCard = Refund.extend({
  pending: z.boolean().meta({
    description: "Stripe has not been seen to take it yet. It is sent again by itself, so do not refund it there.",
  }),
}).meta({ id: "RefundToCard" });
export type RefundToCard = z.infer<typeof RefundToCard>;

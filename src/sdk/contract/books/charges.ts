import * as z from "zod";
import { CalendarDate, Text, Timestamp } from "../common.ts";
import { Currency, MAX_AMOUNT, Money, Percent } from "../money.ts";
import { MAX_QUANTITY } from "../pricing/plans.ts";
import { InvoiceLine } from "./invoices.ts";

export const MAX_CHARGES = 100;

export const NewLine = z.strictObject({
  description: Text(200),
  quantity: z
    .number()
    .positive()
    .max(MAX_QUANTITY)
    .refine((quantity) => Number(quantity.toFixed(3)) === quantity, "Must have at most 3 decimals")
    .default(1),
  unit_amount: Money.min(-MAX_AMOUNT)
    .max(MAX_AMOUNT)
    .meta({ description: "Below 0, it is a discount on the other lines." }),
  tax_percent: Percent.default(0),
  tax_included: z.boolean().default(false).meta({ description: "Whether `unit_amount` has the tax in it." }),
});
export type NewLine = z.infer<typeof NewLine>;

const currency = Currency.optional().meta({ description: "By default the customer's, or else `DEFAULT_CURRENCY`." });

export const NewInvoice = z.strictObject({
  lines: z.array(NewLine).min(1).max(MAX_CHARGES),
  currency,
  due_on: CalendarDate.optional().meta({ description: "By default, after the customer's terms." }),
  blocks: z.boolean().default(false).meta({
    description:
      "Whether it is fined and suspends when late, as a subscription's is. Otherwise it is only reminded of.",
  }),
});
export type NewInvoice = z.infer<typeof NewInvoice>;

export const NewOpeningBalance = z.strictObject({
  amount: Money.min(-MAX_AMOUNT)
    .max(MAX_AMOUNT)
    .refine((amount) => amount !== 0, "Must not be 0")
    .meta({ description: "What the customer owed, tax included. Below 0 it is their credit, which takes an admin." }),
  currency,
  due_on: NewInvoice.shape.due_on,
});
export type NewOpeningBalance = z.infer<typeof NewOpeningBalance>;

export const OpeningBalance = z
  .object({
    amount: Money,
    currency: z.string(),
    invoice_id: z.string().nullable().meta({ description: "Of a debt, to collect or correct as any invoice." }),
    payment_id: z.string().nullable().meta({ description: "Of credit, to reverse as any payment." }),
  })
  .meta({ id: "OpeningBalance" });
export type OpeningBalance = z.infer<typeof OpeningBalance>;

export const NewCharge = NewLine.extend({ currency });
export type NewCharge = z.infer<typeof NewCharge>;

export const WaitingCharge = z
  .object({
    id: z.string(),
    description: z.string(),
    quantity: z.number(),
    amount: Money,
    currency: z.string(),
    tax_percent: z.number(),
    tax_included: z.boolean(),
    created_at: Timestamp,
  })
  .meta({ id: "WaitingCharge", description: "It goes on the next renewal's invoice, or on the last one." });
export type WaitingCharge = z.infer<typeof WaitingCharge>;

export const NextInvoice = z
  .object({
    issued_on: CalendarDate,
    due_on: CalendarDate,
    period_start: CalendarDate.nullable().meta({ description: "Null for a subscription's last invoice." }),
    period_end: CalendarDate.nullable(),
    currency: z.string(),
    lines: z.array(InvoiceLine),
    net: Money,
    tax: Money,
    total: Money,
  })
  .meta({ id: "NextInvoice", description: "With the usage and the charges so far. Nothing is saved." });
export type NextInvoice = z.infer<typeof NextInvoice>;

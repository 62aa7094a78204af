import * as z from "zod";
import { Subscription } from "../accounts/customers.ts";
import { CalendarDate, Timestamp } from "../common.ts";
import { BillingStatus } from "../entitlement.ts";
import { Money } from "../money.ts";
import { NextInvoice } from "./charges.ts";
import { InvoiceKind, InvoiceLine, InvoiceStatus } from "./invoices.ts";

/** What each kind of movement does to what a customer owes, and to their credit. */
export const MOVEMENT_SIGNS = {
  invoice: { owed: 1, credit: 0 },
  credit_note: { owed: -1, credit: 0 },
  void: { owed: -1, credit: 0 },
  write_off: { owed: -1, credit: 0 },
  write_back: { owed: 1, credit: 0 },
  payment: { owed: 0, credit: 1 },
  reversal: { owed: 0, credit: -1 },
  allocation: { owed: -1, credit: -1 },
  release: { owed: 1, credit: 1 },
  refund: { owed: 0, credit: -1 },
  refund_reversal: { owed: 0, credit: 1 },
  excess_refund: { owed: 1, credit: 1 },
  payment_moved: { owed: 0, credit: -1 },
  opening_debt: { owed: 1, credit: 0 },
  opening_debt_cancelled: { owed: -1, credit: 0 },
  opening_credit: { owed: 0, credit: 1 },
  opening_credit_reversal: { owed: 0, credit: -1 },
} as const;
export type MovementKind = keyof typeof MOVEMENT_SIGNS;

export const Movement = z
  .object({
    kind: z.enum(Object.keys(MOVEMENT_SIGNS) as MovementKind[]),
    dated: CalendarDate.meta({ description: "The day that it counts from, which may be before it was recorded." }),
    currency: z.string(),
    amount: Money.meta({ description: "Always more than 0, tax included." }),
    tax: Money,
    invoice_id: z.string().nullable(),
    payment_id: z.string().nullable(),
    credit_note_id: z.string().nullable(),
    refund_id: z.string().nullable(),
    created_at: Timestamp,
  })
  .meta({ id: "Movement" });
export type Movement = z.infer<typeof Movement>;

export const BalanceQuery = z.object({
  on: CalendarDate.optional().meta({ description: "By default, the customer's today." }),
});
export type BalanceQuery = z.infer<typeof BalanceQuery>;

export const Balance = z
  .object({ on: CalendarDate, currency: z.string().nullable(), balance: Money, credit: Money })
  .meta({ id: "Balance", description: "At the end of a day, with each transfer on the day that it reached the bank." });
export type Balance = z.infer<typeof Balance>;

const Position = z.object({ balance: Money, credit: Money, status: BillingStatus, allowed: z.boolean() });

export const Effect = z
  .object({
    currency: z.string().nullable(),
    issued: z
      .array(z.object({ kind: InvoiceKind, lines: z.array(InvoiceLine), total: Money, due_on: CalendarDate }))
      .meta({ description: "The invoices that it would issue." }),
    changed: z
      .array(
        z.object({
          invoice_id: z.string().nullable().meta({ description: "Null for one that has only just fallen due." }),
          printed_number: z.string().nullable(),
          kind: InvoiceKind,
          status: InvoiceStatus,
          balance: Money,
        }),
      )
      .meta({ description: "The invoices that it would change, as they would then be." }),
    subscription: Subscription.pick({
      plan: true,
      quantity: true,
      add_ons: true,
      next: true,
      next_plan: true,
      period_start: true,
      period_end: true,
    }).nullable(),
    next_invoice: NextInvoice.nullable().meta({ description: "As it would then be. Null where none is to come." }),
    before: Position,
    after: Position,
  })
  .meta({ id: "Effect", description: "What a change does to an account. A preview saves nothing." });
export type Effect = z.infer<typeof Effect>;

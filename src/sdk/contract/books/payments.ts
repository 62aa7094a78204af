import * as z from "zod";
import { Reason } from "../accounts/customers.ts";
import { CalendarDate, PageQuery, Text, Timestamp } from "../common.ts";
import { Amount, Currency, Money } from "../money.ts";
import { AdminFilters, Party } from "./invoices.ts";

const BankReference = Text(200).meta({
  description: "The bank's reference. It can be used once, whatever its letter case or spacing.",
});

const separate = z
  .boolean()
  .optional()
  .meta({ description: "Acts even though a statement or the books have what looks like this money." });

/** One line of the bank statement. */
export const Transfer = z.strictObject({
  amount: Amount,
  reference: BankReference,
  received_on: CalendarDate.optional().meta({
    description: "The day that it reached the bank. By default, the customer's today, or the day of a slip's upload.",
  }),
  currency: Currency.optional().meta({ description: "It must be the customer's, who takes it if they have none yet." }),
  invoice_id: z.string().max(100).optional().meta({ description: "An invoice that it pays before any other." }),
  separate,
});
export type Transfer = z.infer<typeof Transfer>;

export const NewPayment = Transfer.extend({ customer_id: z.string().max(100) });

export const Payment = z
  .object({
    id: z.string(),
    kind: z.enum(["received", "opening", "excess_refund"]).meta({
      description:
        "Only `received` is money that came in. `opening` is credit that was brought over, and `excess_refund`, which no list shows, covers a refund that went beyond the payments.",
    }),
    app_id: z.string(),
    customer_id: z.string(),
    external_ref: z.string(),
    amount: Money,
    currency: z.string(),
    reference: z.string(),
    received_on: CalendarDate,
    invoice_id: z.string().nullable().meta({ description: "The invoice that it named." }),
    slip_id: z.string().nullable(),
    duplicate_of: z
      .string()
      .nullable()
      .meta({ description: "An earlier payment whose reference differs only in spacing." }),
    reversed_at: Timestamp.nullable(),
    reversal_reason: z.string().nullable(),
    created_at: Timestamp,
  })
  .meta({ id: "Payment" });
export type Payment = z.infer<typeof Payment>;

export const PaymentQuery = PageQuery.extend(AdminFilters.shape).extend({
  duplicates: z.stringbool().optional().meta({ description: "`true` for only those with a `duplicate_of`." }),
});
export type PaymentQuery = z.infer<typeof PaymentQuery>;

export const RefundDetails = z.strictObject({
  amount: Amount,
  reference: BankReference,
  reason: Reason,
  sent_on: CalendarDate.optional().meta({
    description: "The day that it left the bank. By default, the customer's today.",
  }),
  separate,
});
export type RefundDetails = z.infer<typeof RefundDetails>;

export const NewRefund = RefundDetails.extend({ customer_id: z.string().max(100) });

export const RefundReversal = z.strictObject({ reason: Reason, separate });
export type RefundReversal = z.infer<typeof RefundReversal>;

export const Refund = Payment.omit({
  kind: true,
  received_on: true,
  invoice_id: true,
  slip_id: true,
  duplicate_of: true,
})
  .extend({ reason: z.string(), sent_on: CalendarDate })
  .meta({ id: "Refund" });
export type Refund = z.infer<typeof Refund>;

export const HowToPay = z.object({
  reference: z.string().meta({
    description: "The customer's own for life (ISO 11649). A transfer that quotes it is matched with nobody's help.",
  }),
  bank: z
    .object({ name: z.string(), account_name: z.string(), account_number: z.string() })
    .nullable()
    .meta({ description: "The account for this currency. Null until the BANK_ settings are set." }),
});
export type HowToPay = z.infer<typeof HowToPay>;

/** A payment reference as it is printed, in fours. */
export const formatReference = (reference: string) => reference.replaceAll(/.{4}(?=.)/g, "$& ");

export const PaymentInstructions = z
  .object({ amount_due: Money, currency: z.string(), seller: Party, ...HowToPay.shape })
  .meta({ id: "PaymentInstructions" });
export type PaymentInstructions = z.infer<typeof PaymentInstructions>;

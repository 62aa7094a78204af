import * as z from "zod";
import { Customer } from "../accounts/customers.ts";
import { PageQuery, Text, Timestamp } from "../common.ts";
import { BillingStatus } from "../entitlement.ts";
import { MAX_AMOUNT, Money } from "../money.ts";
import { InvoiceKind } from "./invoices.ts";

export const MAX_SLIP_BYTES = 10 * 1024 * 1024;
/** The file, and room for the form around it. */
export const MAX_SLIP_FORM_BYTES = MAX_SLIP_BYTES + 64 * 1024;

export const NewSlip = z.object({
  file: z
    .file("Must be a file")
    .meta({ type: "string", format: "binary", description: "JPEG, PNG, WebP, HEIC or PDF, up to 10 MiB." }),
  amount: z
    .string("Is required")
    .trim()
    .regex(/^\d+$/, "Must be a whole number of minor units, such as 54000 for 540.00")
    .transform(Number)
    .pipe(z.number().min(1).max(MAX_AMOUNT))
    .meta({ description: "What the customer says was sent, in minor units." }),
  reference: z
    .union([z.literal(""), Text(200)])
    .optional()
    .meta({
      description: "The bank's, as the slip shows it. A statement's line with it and this amount approves the slip.",
    }),
});

export const SlipStatus = z.enum(["pending", "approved", "rejected"]);

export const Slip = z
  .object({
    id: z.string(),
    customer_id: z.string(),
    status: SlipStatus,
    amount: Money.meta({ description: "As claimed. The payment holds what was received." }),
    currency: z.string(),
    reference: z.string().nullable().meta({ description: "The bank's, as claimed." }),
    content_type: z.string(),
    size: z.int(),
    payment_id: z.string().nullable(),
    reason: z.string().nullable().meta({ description: "Why it was rejected." }),
    reviewed_at: Timestamp.nullable(),
    created_at: Timestamp,
  })
  .meta({ id: "Slip" });
export type Slip = z.infer<typeof Slip>;

export const SlipForReview = Slip.extend({
  reviewed_by: z.string().nullable(),
  customer: Customer.pick({
    id: true,
    app_id: true,
    external_ref: true,
    name: true,
    status: true,
    allowed: true,
    balance: true,
    stale: true,
  }),
  duplicates: z
    .array(Slip.pick({ id: true, customer_id: true, status: true }))
    .meta({ description: "Up to 10 other slips with the very same file. Check the statement with extra care." }),
}).meta({ id: "SlipForReview" });
export type SlipForReview = z.infer<typeof SlipForReview>;

export const SlipQuery = PageQuery.extend({ status: SlipStatus.optional() });
export type SlipQuery = z.infer<typeof SlipQuery>;

export const ApprovalPreview = z
  .object({
    applied: z.array(
      z.object({
        invoice_id: z.string().nullable().meta({ description: "Null for an invoice that the approval would issue." }),
        number: z.int().nullable(),
        printed_number: z.string().nullable(),
        kind: InvoiceKind,
        amount: Money,
        balance: Money.meta({ description: "Left on the invoice afterwards." }),
      }),
    ),
    fines_removed: Money.meta({ description: "Fines that the transfer's date takes away." }),
    balance: Money,
    credit: Money,
    status: BillingStatus,
    allowed: z.boolean(),
    restores_access: z.boolean(),
  })
  .meta({ id: "ApprovalPreview" });
export type ApprovalPreview = z.infer<typeof ApprovalPreview>;

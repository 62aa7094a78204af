import * as z from "zod";
import { Reason } from "../accounts/customers.ts";
import { CalendarDate, Mode, PageQuery, Timestamp } from "../common.ts";
import { Amount, Money } from "../money.ts";

export const InvoiceKind = z.enum(["subscription", "one_off", "fine", "opening", "excess_refund"]);
export type InvoiceKind = z.infer<typeof InvoiceKind>;

export const INVOICE_NAMES: Record<InvoiceKind, string> = {
  subscription: "Invoice",
  one_off: "Invoice",
  fine: "Late fine",
  opening: "Opening balance",
  excess_refund: "Excess refund",
};

/** The other kinds state a debt, and are neither income nor a tax document. */
export const isSale = ({ kind }: { kind: InvoiceKind }) => kind !== "opening" && kind !== "excess_refund";

/** Only a seller who is registered for the tax may issue a tax invoice. */
export function invoiceHeading(invoice: Pick<Invoice, "kind" | "seller">): string {
  if (!isSale(invoice)) return INVOICE_NAMES[invoice.kind];
  return invoice.seller.tax_number ? "Tax invoice" : "Invoice";
}

export const InvoiceStatus = z.enum(["open", "paid", "credited", "void", "uncollectible"]);

export const Party = z
  .object({ name: z.string().nullable(), address: z.string().nullable(), tax_number: z.string().nullable() })
  .meta({ id: "Party" });
export type Party = z.infer<typeof Party>;

export const InvoiceLine = z.object({
  kind: z.enum(["plan", "add_on", "usage", "charge", "discount", "unused_time", "remaining_time", "fine", "tax"]),
  description: z.string(),
  amount: Money.meta({ description: "Net of tax, also where the price has the tax in it." }),
  quantity: z.number().optional().meta({ description: "1 where it is left out." }),
  unit_amount: z.number().optional().meta({ description: "`amount` where it is left out. It can have decimals." }),
  tax_percent: z.number().optional().meta({ description: "Left out on an untaxed fine, and on older invoices." }),
  exempt_from: z.number().optional().meta({ description: "The percentage that the customer's exemption took off." }),
});
export type InvoiceLine = z.infer<typeof InvoiceLine>;

const numbering = {
  number: z.int().meta({ description: "Without gaps. Live apps share one series, and each sandbox app has its own." }),
  printed_number: z.string().meta({ description: "The series' prefix, and then the number." }),
  test: z.boolean().meta({ description: "A sandbox app's document, on which nothing is really owed." }),
};

export const CreditNote = z
  .object({
    id: z.string(),
    ...numbering,
    app_id: z.string(),
    customer_id: z.string(),
    invoice_id: z.string(),
    invoice_number: z.string().meta({ description: "The `printed_number` of the invoice that it corrects." }),
    voids: z.boolean().meta({ description: "Whether a void issued it." }),
    currency: z.string(),
    net: Money,
    tax: Money,
    amount: Money.meta({ description: "Tax included." }),
    tax_note: z.string().nullable(),
    reason: z.string(),
    issued_on: CalendarDate,
    seller: Party,
    buyer: Party,
  })
  .meta({ id: "CreditNote" });
export type CreditNote = z.infer<typeof CreditNote>;

export const Invoice = z
  .object({
    id: z.string(),
    ...numbering,
    app_id: z.string(),
    customer_id: z.string(),
    external_ref: z.string(),
    subscription_id: z.string().nullable().meta({ description: "Null for a one-off invoice, and for its fine." }),
    kind: InvoiceKind,
    blocks: z.boolean().meta({ description: "Whether it is fined, and suspends the customer, when it is late." }),
    fine_for: z.string().nullable().meta({ description: "The invoice whose lateness this fine is for." }),
    recharge_for: z
      .string()
      .nullable()
      .meta({ description: "The upgrade's invoice whose unused time this charges again." }),
    replaces: z.string().nullable().meta({ description: "The voided invoice that this one issues again." }),
    status: InvoiceStatus.meta({ description: "`credited` where credit notes have taken all of it back." }),
    currency: z.string(),
    lines: z.array(InvoiceLine).meta({ description: "They add up to `total`, tax lines included." }),
    net: Money,
    tax: Money,
    tax_note: z.string().nullable().meta({ description: "Why it charges no tax, where the customer was exempt." }),
    total: Money,
    paid: Money,
    credited: Money,
    written_off: Money,
    balance: Money.meta({ description: "Still owed. It is 0 unless the invoice is open." }),
    brought_forward: Money.meta({ description: "Small shortfalls on earlier invoices, to be paid with this one." }),
    payments: z.array(z.object({ payment_id: z.string(), amount: Money })),
    credit_notes: z.array(CreditNote).meta({ description: "They add up to `credited`." }),
    voided_by: CreditNote.nullable().meta({ description: "The credit note that a void issued, for all the rest." }),
    period_start: CalendarDate.nullable().meta({ description: "Null where it bills no days in advance." }),
    period_end: CalendarDate.nullable().meta({ description: "Exclusive." }),
    issued_on: CalendarDate,
    due_on: CalendarDate,
    seller: Party,
    buyer: Party,
    created_at: Timestamp,
  })
  .meta({ id: "Invoice" });
export type Invoice = z.infer<typeof Invoice>;

export const InvoiceQuery = PageQuery.extend({ status: InvoiceStatus.optional() });
export type InvoiceQuery = z.infer<typeof InvoiceQuery>;

/** The filters of an admin's lists, which otherwise span every app of one mode. */
export const AdminFilters = z.object({
  mode: Mode.optional().meta({ description: "By default `live`, wherever there is a live app." }),
  app_id: z.string().max(100).optional(),
  customer_id: z.string().max(100).optional(),
});
export type AdminFilters = z.infer<typeof AdminFilters>;

export const NewCreditNote = z.strictObject({ amount: Amount, reason: Reason });
export const DueDateChange = z.strictObject({ due_on: CalendarDate, reason: Reason });

export const BillingSummary = z
  .object({
    outstanding: z.array(z.object({ currency: z.string(), sandbox: z.boolean(), amount: Money })),
    mode: Mode.meta({ description: "Of the two counts." }),
    slips_waiting: z.int(),
    duplicate_payments: z.int().meta({ description: "Payments with a `duplicate_of`, which wait for a person." }),
  })
  .meta({ id: "BillingSummary" });
export type BillingSummary = z.infer<typeof BillingSummary>;

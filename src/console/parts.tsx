import type { BillingCall } from "../billing/store/load.ts";
import { listApps } from "../identity/apps.ts";
import type { Customer } from "../sdk/contract/accounts/customers.ts";
import type { Invoice } from "../sdk/contract/books/invoices.ts";
import { MAX_PAGE_SIZE } from "../sdk/contract/common.ts";
import { inGoodStanding } from "../sdk/contract/entitlement.ts";
import { Currency } from "../sdk/contract/money.ts";
import { invoiceName } from "../ui/account/invoice.tsx";
import { Badge, type Link, Named } from "../ui/components.tsx";
import { checkbox, type Field, type Fields, moneyField, type Typed } from "../ui/forms/fields.tsx";
import type { Outcome } from "../ui/forms/form.tsx";
import type { Query } from "../ui/table.tsx";
import { at } from "./auth.ts";

// What several pages of the console share.

/** As much of a short list as a menu can offer. */
export const CHOICES = { limit: MAX_PAGE_SIZE, order: "oldest" } as const;

export const appChoices = async (call: BillingCall) =>
  (await listApps(call, CHOICES)).data.map(({ id, name }): [string, string] => [id, name]);

/** The filters that every list of documents takes. The visitor's call has the mode already. */
export const NARROWING = ["mode", "app_id", "customer_id"];
export const narrowing = ({ app_id, customer_id }: Query) => ({ app_id, customer_id });

export const toCustomer = ({ id, name }: Pick<Customer, "id" | "name">): Link => ({
  href: at("customers", id),
  label: name,
});

/** Access is shown only where it is not what the status would lead one to expect. */
export const StatusBadge = ({ status, allowed, stale }: Pick<Customer, "status" | "allowed"> & { stale?: boolean }) => (
  <>
    <Badge status={status}>{status === "none" ? "No subscription" : undefined}</Badge>
    {allowed && !inGoodStanding(status) && [" ", <Badge status="open">Temporary access</Badge>]}
    {stale && [" ", <Badge status="failing">Out of date</Badge>]}
  </>
);

export const separate = checkbox("It is other money", false, "Only where a statement has the same amount already.");

export const reason: Field = { label: "Reason", hint: "The audit trail keeps it." };

/** The currency of a form's amounts. A customer who has none yet gets a field to choose it in. */
export function currencyFor(
  call: BillingCall,
  customer: Customer,
  typed?: Typed,
): { currency: string; currencyField: Fields } {
  if (customer.currency) return { currency: customer.currency, currencyField: {} };
  const usual = call.settings.DEFAULT_CURRENCY;
  const field: Field = {
    label: "Currency",
    value: usual,
    hint: "The customer has none yet, and will pay in this one.",
  };
  const { data: currency = usual } = Currency.safeParse(String(typed?.currency).trim());
  return { currency, currencyField: { currency: field } };
}

export const transferFields = (currency: string, amount: number, blankDay = "today") =>
  ({
    amount: moneyField("Amount received", currency, amount),
    reference: { label: "Bank reference", hint: "From the statement. Each can be used once." },
    received_on: { label: "Received on", type: "date", optional: true, hint: `Leave it blank for ${blankDay}.` },
    separate,
  }) satisfies Fields;

export const invoiceIssued = (invoice: Invoice): Outcome => ({
  message: `${invoiceName(invoice)} is issued.`,
  to: at("invoices", invoice.id),
});

export const InvoiceLink = (invoice: Invoice) => (
  <Named href={at("invoices", invoice.id)} name={invoiceName(invoice)} />
);

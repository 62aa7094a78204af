import * as z from "zod";
import { addCharge, issueOneOff, listCharges, removeCharge, setOpeningBalance } from "../../billing/pricing/charges.ts";
import { findPrices } from "../../billing/pricing/plans.ts";
import type { BillingCall } from "../../billing/store/load.ts";
import { found } from "../../platform/http/problem.ts";
import type { Customer } from "../../sdk/contract/accounts/customers.ts";
import { MAX_CHARGES, NewCharge, NewInvoice, NewLine } from "../../sdk/contract/books/charges.ts";
import { Amount, formatMoney, Percent } from "../../sdk/contract/money.ts";
import {
  checkbox,
  type Field,
  type Fields,
  moneyField,
  numberField,
  readMoney,
  type Typed,
} from "../../ui/forms/fields.tsx";
import { parsePlainly } from "../../ui/forms/form.tsx";
import { accountAction, PREVIEW_LABEL } from "../effect.tsx";
import { currencyFor, invoiceIssued } from "../parts.tsx";
import { customerForm } from "./customer-forms.ts";

/** A line starts out taxed as the customer's plan is. */
async function defaultsFor(call: BillingCall, customer: Customer, typed?: Typed) {
  const { subscription } = customer;
  const [plan] = (await findPrices(call, subscription ? [subscription.plan] : [])).plans;
  return {
    ...currencyFor(call, customer, typed),
    tax_percent: plan?.tax_percent ?? 0,
    taxIncluded: checkbox("The prices have the tax in them", plan?.tax_included ?? false),
  };
}
type Defaults = Awaited<ReturnType<typeof defaultsFor>>;

const lineFields = ({ currency, tax_percent }: Defaults) =>
  ({
    description: { label: "Description" },
    quantity: numberField("Quantity", null, { optional: true, attributes: { inputmode: "decimal", placeholder: "1" } }),
    unit_amount: moneyField("Unit price", currency, undefined, { read: (text) => readMoney(text, currency) }),
    tax_percent: numberField("Tax", tax_percent, { unit: "%" }),
  }) satisfies Fields;

/** It asks a phone for no keypad of digits, which would lack the minus sign. */
const priceOrDiscount = (currency: string): Partial<Field> => ({
  hint: "Below 0, the line is a discount.",
  attributes: {},
  read: (text) => (/^[-−]/.test(text) ? -readMoney(text.slice(1).trim(), currency) : readMoney(text, currency)),
});

const PARTS = ["description", "quantity", "unit_amount", "tax_percent"] as const;

/** The lines that are typed, and a blank one after them. A field is named by its part and its line, as `quantity_2`. */
function invoiceLines(defaults: Defaults, typed: Typed = {}) {
  const numbers = Array.from({ length: MAX_CHARGES }, (_, i) => i + 1);
  const used = numbers.filter((n) => n === 1 || PARTS.some((part) => String(typed[`${part}_${n}`] ?? "").trim()));
  const fields: Fields = {};
  const shape: Record<string, z.ZodType> = {};
  for (const n of numbers.slice(0, Math.max(...used) + 1)) {
    for (const part of PARTS) {
      const { label, ...field } = lineFields(defaults)[part];
      const name = `${part}_${n}`;
      const follows = n > 1 && part === "tax_percent";
      fields[name] = {
        ...field,
        label: `Line ${n}: ${label.toLowerCase()}`,
        ...((follows || !used.includes(n)) && { optional: true, value: "" }),
        ...(n > 1 && part === "unit_amount" && priceOrDiscount(defaults.currency)),
        ...(follows && { hint: "Leave it blank for that of line 1." }),
      };
      if (used.includes(n)) shape[name] = follows ? Percent.optional() : NewLine.shape[part];
    }
  }
  const schema = z
    .looseObject({ ...shape, due_on: NewInvoice.shape.due_on, currency: NewInvoice.shape.currency })
    .transform((input) => {
      const { due_on, blocks, tax_included } = input;
      const lineAt = (n: number) => Object.fromEntries(PARTS.map((part) => [part, input[`${part}_${n}`]]));
      const lines = used
        .map(lineAt)
        .map((line) => ({ ...line, tax_percent: line.tax_percent ?? input.tax_percent_1, tax_included }));
      return parsePlainly(NewInvoice, { lines, due_on, blocks, currency: defaults.currency });
    });
  return { fields, schema };
}

export const chargeForms = [
  customerForm("invoice", async (call, customer, { typed }) => {
    const defaults = await defaultsFor(call, customer, typed);
    const { fields, schema } = invoiceLines(defaults, typed);
    return {
      title: "Issue a one-off invoice",
      lead: "Each preview adds a blank line. To drop a line, empty it and preview.",
      form: accountAction(call, {
        fields: {
          ...defaults.currencyField,
          ...fields,
          tax_included: defaults.taxIncluded,
          due_on: { label: "Due on", type: "date", optional: true, hint: "Leave it blank for the customer's terms." },
          blocks: checkbox("Fine and block when it is late", false, "Otherwise it is only reminded of."),
        },
        schema,
        submit: "Issue invoice",
        preview: PREVIEW_LABEL,
        run: (call, invoice) => issueOneOff(call, customer, invoice),
        done: invoiceIssued,
      }),
    };
  }),

  customerForm("charge", async (call, customer, { typed }) => {
    const defaults = await defaultsFor(call, customer, typed);
    return {
      title: "Add a charge to the next invoice",
      lead: "It waits for the subscription's next invoice. For a set-up fee on the first, add it before subscribing.",
      form: accountAction(call, {
        fields: { ...defaults.currencyField, ...lineFields(defaults), tax_included: defaults.taxIncluded },
        schema: NewCharge,
        submit: "Add charge",
        preview: PREVIEW_LABEL,
        run: (call, charge) => addCharge(call, customer, { ...charge, currency: defaults.currency }),
        done: ({ amount, currency }) => ({
          message: `A charge of ${formatMoney(amount, currency)} waits for the next invoice.`,
        }),
      }),
    };
  }),

  customerForm("opening-balance", (call, customer, { typed }) => {
    const { currency, currencyField } = currencyFor(call, customer, typed);
    const sides: [string, string][] = [
      ["debt", "The customer owed it"],
      ["credit", "The customer had it in credit"],
    ];
    return {
      title: "Bring over an opening balance",
      lead: "It is what stood in your earlier books, and counts as neither income, tax nor cash here.",
      form: accountAction(call, {
        fields: {
          ...currencyField,
          side: { label: "Owed or in credit", options: sides },
          amount: moneyField("Amount, with tax", currency),
          due_on: {
            label: "Due on",
            type: "date",
            optional: true,
            hint: "Of a debt. By default, the customer's terms.",
          },
        },
        schema: NewInvoice.pick({ currency: true, due_on: true }).extend({
          side: z.enum(["debt", "credit"]),
          amount: Amount,
        }),
        submit: "Bring over",
        preview: PREVIEW_LABEL,
        run: (call, { side, amount, due_on }) =>
          setOpeningBalance(call, customer, { amount: side === "debt" ? amount : -amount, currency, due_on }),
        done: "The opening balance is brought over.",
      }),
    };
  }),

  customerForm("charges/:charge/remove", async (call, customer, { c }) => {
    const charge = (await listCharges(call, customer)).data.find(({ id }) => id === c.req.param("charge"));
    const { id, description, amount, currency } = found(charge, "charge");
    return {
      title: `Remove the charge for ${description}`,
      lead: `Its ${formatMoney(amount, currency)} will not be invoiced.`,
      form: accountAction(call, {
        submit: "Remove charge",
        danger: true,
        run: (call) => removeCharge(call, customer, id),
        done: "The charge is removed.",
      }),
    };
  }),
];

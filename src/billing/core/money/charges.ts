import { invalidField, Problem } from "../../../platform/http/problem.ts";
import { MAX_CHARGES, type NewCharge, type NewInvoice, type NewLine } from "../../../sdk/contract/books/charges.ts";
import { formatMoney, MAX_AMOUNT } from "../../../sdk/contract/money.ts";
import type { InvoiceRow } from "../../store/ledger-schema.ts";
import type { WaitingLine } from "../../store/schema.ts";
import { share, sum, sumOf } from "../arithmetic.ts";
import { byId, type Command, emit, fixCurrency, freeCurrency, putOnNextInvoice } from "../books.ts";
import { asTaxedFor, netTotal, type PricedLine, withTax } from "../pricing/tax.ts";
import { owedFrom } from "./allocation.ts";
import { checkDueDate, issueInvoice } from "./documents.ts";

// What a person charges for, outside the price list: on an invoice of its own, or on the subscription's next.

function lineOf({ description, quantity, unit_amount, tax_percent, tax_included }: NewLine): PricedLine {
  const amount = share(unit_amount, Math.round(quantity * 1000), 1000);
  return {
    kind: amount < 0 ? "discount" : "charge",
    description,
    quantity,
    unit_amount,
    amount,
    tax_percent,
    tax_included,
  };
}

function checkTotal(lines: PricedLine[], field: string, currency: string) {
  if (
    lines.length > 1 &&
    [...Map.groupBy(lines, (line) => line.tax_percent).values()].some((atRate) => netTotal(atRate) < 0)
  ) {
    throw invalidField(field, "A discount must not be more than the other lines at its rate of tax");
  }
  if (sum(lines) > 0 && sumOf(lines, ({ amount }) => Math.abs(amount)) <= MAX_AMOUNT) return;
  throw invalidField(field, `Must come to more than 0, and at most ${formatMoney(MAX_AMOUNT, currency)}`);
}

export const issueOneOff = ({ lines, currency, due_on, blocks }: NewInvoice): Command<InvoiceRow> => ({
  action: "invoice.issued",
  apply(books) {
    const priced = lines.map(lineOf);
    checkTotal(priced, "lines", fixCurrency(books, currency));
    checkDueDate(books, due_on);
    return issueInvoice(books, {
      kind: "one_off",
      blocks,
      lines: withTax(asTaxedFor(books, priced)),
      owed_from: owedFrom(books),
      ...(due_on && { due_on }),
    });
  },
});

export const addCharge = ({ currency, ...charge }: NewCharge): Command<WaitingLine> => ({
  action: "charge.added",
  subject: charge.description,
  apply(books) {
    const line = lineOf(charge);
    checkTotal([line], "unit_amount", fixCurrency(books, currency));
    if (books.customer.waiting.length >= MAX_CHARGES) {
      throw new Problem(409, "too_many_charges", `${MAX_CHARGES} charges wait already. Issue a one-off invoice.`);
    }
    emit(books, "customer.updated", { customer_id: books.customer.id });
    return putOnNextInvoice(books, line);
  },
});

export const removeCharge = (id: string): Command<WaitingLine> => ({
  action: "charge.removed",
  subject: id,
  apply(books) {
    const { customer } = books;
    const charge = byId(customer.waiting, id, "charge");
    customer.waiting = customer.waiting.filter((other) => other !== charge);
    freeCurrency(books);
    emit(books, "customer.updated", { customer_id: customer.id });
    return charge;
  },
});

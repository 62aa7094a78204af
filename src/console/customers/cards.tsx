import { getCard, removeCard } from "../../billing/cards/cards.ts";
import { refundToCard } from "../../billing/cards/refunds.ts";
import { getCustomer } from "../../billing/customers.ts";
import { getPayment } from "../../billing/payments.ts";
import { found } from "../../platform/http/problem.ts";
import { CardRefund } from "../../sdk/contract/books/cards.ts";
import { formatMoney } from "../../sdk/contract/money.ts";
import { formatCard } from "../../ui/format.ts";
import { moneyField } from "../../ui/forms/fields.tsx";
import { action } from "../../ui/forms/form.tsx";
import { adminPage, at } from "../auth.ts";
import { accountAction } from "../effect.tsx";
import { reason, toCustomer } from "../parts.tsx";

export const cardPages = [
  adminPage("/payments/:id/refund", async (call, { params: { id } }) => {
    const payment = await getPayment(call, id);
    const customer = await getCustomer(call, { id: payment.customer_id });
    return {
      title: "Refund to the card",
      lead: "This sends money, out of the customer's credit. To refund a paid invoice, credit or void it first.",
      back: toCustomer(customer),
      form: accountAction(call, {
        fields: { amount: moneyField("Amount", payment.currency, Math.min(customer.credit, payment.amount)), reason },
        schema: CardRefund,
        submit: "Refund to the card",
        danger: true,
        run: (call, input) => refundToCard(call, id, input),
        done({ amount, currency, reversal_reason, pending }) {
          if (reversal_reason) return { tone: "warn", message: `Nothing was refunded. ${reversal_reason}` };
          const recorded = `A refund of ${formatMoney(amount, currency)} is recorded.`;
          return pending
            ? {
                tone: "warn",
                message: `${recorded} Stripe has not taken it yet. It is sent again by itself, so do not refund it there.`,
              }
            : { message: `${recorded} If it fails at Stripe, it will show as reversed.` };
        },
      }),
    };
  }),

  adminPage("/customers/:id/remove-card", async (call, { params }) => ({
    title: `Remove ${formatCard(found((await getCard(call, params)).card, "card"))}`,
    lead: "New invoices are no longer charged to it. Only the customer can save a card again.",
    back: { href: at("customers", params.id), label: "Customer" },
    form: action({
      submit: "Remove card",
      danger: true,
      run: () => removeCard(call, params),
      done: "The card is removed.",
    }),
  })),
];

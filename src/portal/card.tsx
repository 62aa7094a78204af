import { getCard, getCharge, openCheckout, removeCard } from "../billing/cards/cards.ts";
import { syncCharge } from "../billing/cards/sync.ts";
import { found } from "../platform/http/problem.ts";
import { newId } from "../platform/ids.ts";
import { SECOND, withDeadline } from "../platform/time.ts";
import type { Position } from "../sdk/contract/accounts/position.ts";
import { type CardOnFile, NewCheckout } from "../sdk/contract/books/cards.ts";
import { formatMoney } from "../sdk/contract/money.ts";
import { Button, Card, Notice } from "../ui/components.tsx";
import { formatCard } from "../ui/format.ts";
import { checkbox } from "../ui/forms/fields.tsx";
import { action } from "../ui/forms/form.tsx";
import { mayManage, type PortalCall, payingPage, portalPage, theirs } from "./visitor.ts";

const PATIENCE_MS = 8 * SECOND;

/** The overview's part. It is absent where there is neither anything to pay by card nor a saved card. */
export function cardPanel(call: PortalCall, { available, card: saved }: CardOnFile, position: Position) {
  const { customer, at } = call;
  const card = mayManage(call) && saved;
  const canPay = available && customer.balance > 0 && position.card !== "charging";
  if (!canPay && !card) return null;
  return (
    <Card title={canPay ? "Pay by card" : "Your card"}>
      <p>{card ? `Your ${formatCard(card)} pays each new invoice.` : "It counts at once, and needs no slip."}</p>
      <div class="actions">
        {canPay && (
          <Button href={at("card")} primary>
            Pay by card
          </Button>
        )}
        {card && <Button href={at("card", "remove")}>Remove card</Button>}
      </div>
    </Card>
  );
}

const overview = ({ at }: PortalCall) => ({ href: at(), label: "Overview" });

export const cardPages = [
  payingPage("/card", (call, { c }) => {
    const { customer, at, settings } = call;
    if (customer.balance === 0) return c.redirect(at(), 303);
    return {
      title: `Pay ${formatMoney(customer.balance, customer.currency ?? settings.DEFAULT_CURRENCY)} by card`,
      lead: [
        customer.slips_waiting > 0 && "Your transfer slip is waiting for review, and is not counted in this amount. ",
        "You enter your card on Stripe's page. We never see its number.",
      ],
      back: overview(call),
      form: action({
        fields: mayManage(call)
          ? {
              save_card: checkbox(
                "Save this card, and charge each new invoice to it",
                false,
                "It is charged on the day of the invoice. You can remove it here at any time.",
              ),
            }
          : {},
        schema: NewCheckout.pick({ save_card: true }),
        submit: "Continue to Stripe",
        run({ save_card }) {
          const id = newId("chg", call.now());
          const return_url = new URL(at("card", id, "result"), c.req.url).href;
          return openCheckout(call, { id: customer.id }, { save_card, return_url }, id);
        },
        done: ({ charge_id }) => ({ to: at("card", charge_id, "continue") }),
      }),
    };
  }),

  // The pages' policy lets no form lead to another site, even by a redirect. So a page of ours does.
  payingPage("/card/:id/continue", async (call, { c, params: { id } }) => {
    const checkout = theirs(call, await getCharge(call, id), "payment");
    if (checkout.status !== "pending" || !checkout.checkout_url) return c.redirect(call.at(), 303);
    c.header("refresh", `0; url=${checkout.checkout_url}`);
    return {
      title: "Taking you to Stripe",
      back: overview(call),
      body: <Button href={checkout.checkout_url}>Continue to Stripe</Button>,
    };
  }),

  // They should wait neither for the webhook nor for a Stripe that hangs.
  payingPage("/card/:id/result", async (call, { params: { id } }) => {
    if (theirs(call, await getCharge(call, id), "payment").due_at !== null) {
      const settling = syncCharge(call, id);
      call.defer(settling);
      await withDeadline(PATIENCE_MS, settling).catch(() => {});
    }
    const { status, amount, currency, note } = await getCharge(call, id);
    const next = { href: call.at(), label: "See your account" };
    const notices = {
      paid: <Notice tone="good" title={`Thank you. You paid ${formatMoney(amount, currency)}.`} action={next} />,
      disputed: <Notice tone="warn" title="This payment is disputed." action={next} />,
      failed: <Notice tone="bad" title={`Your card was not charged. ${note}`} action={next} />,
      canceled: <Notice tone="info" title={`Your card was not charged. ${note}`} action={next} />,
      capturing: <Notice tone="info" title="Your payment is being completed. Do not pay again." action={next} />,
      pending: (
        <Notice tone="info" title="We have no payment yet" action={next}>
          If you completed Stripe's page, do not pay again: it will show in a few minutes.
        </Notice>
      ),
    };
    return { title: "Card payment", body: notices[status] };
  }),

  portalPage("/card/remove", async (call) => {
    const key = { id: call.customer.id };
    return {
      title: `Remove your ${formatCard(found((await getCard(call, key)).card, "card"))}`,
      lead: "You will then need to pay each invoice yourself.",
      back: overview(call),
      form: action({
        submit: "Remove card",
        danger: true,
        run: () => removeCard(call, key),
        done: "Your card is removed.",
      }),
    };
  }),
];

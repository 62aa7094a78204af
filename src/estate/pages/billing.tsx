import { MAX_SLIP_FORM_BYTES } from "../../sdk/contract/books/slips.ts";
import {
  CreditLead,
  effectOfCancelling,
  InvoiceTable,
  PayingSteps,
  PositionBadge,
  PositionBanner,
  periodFacts,
  slipForm,
} from "../../ui/account/customer.tsx";
import { InvoiceSheet, invoiceName } from "../../ui/account/invoice.tsx";
import { holdings } from "../../ui/account/plan-choice.tsx";
import { Button, Card, Facts } from "../../ui/components.tsx";
import { formatDate } from "../../ui/format.ts";
import { action, Post, UNSEEN } from "../../ui/forms/form.tsx";
import { pageOf } from "../../ui/table.tsx";
import type { UserCall } from "../auth/sessions.ts";
import { type Choices, getChoices, isByProperty, keepSubscription } from "../subscription/choices.ts";
import {
  cancelSubscription,
  getBillingAccount,
  getInvoice,
  getInvoicePdf,
  getPaymentInstructions,
  getPosition,
  listInvoices,
  uploadSlip,
} from "../subscription/subscription.ts";
import { BILLING, landlordPage } from "./auth.ts";
import { orIfDone, toBilling } from "./parts.tsx";
import { hasChoice, PlansCard, planPages } from "./plans.tsx";
import { addOnce } from "./repeats.ts";

interface SubscriptionProps {
  choices: Choices;
  /** The day when an unpaid invoice will stop writes, which may be before the period's last. */
  pausesOn?: string | null;
}

function SubscriptionCard({ choices, pausesOn }: SubscriptionProps) {
  const { live, plans, addOns, owned } = choices;
  if (!live) return null;
  const plan = plans.find(({ code }) => code === live.plan);
  return (
    <Card title="Subscription">
      <Facts
        of={{
          ...holdings(live, [...plans, ...addOns], plan),
          "Properties in use": plan && isByProperty(plan) && owned,
          ...periodFacts(live),
          "If unpaid, paused on": pausesOn && formatDate(pausesOn),
        }}
      />
      <div class="actions">
        {hasChoice(choices) && (
          <Button href="/billing/plan">{plan && isByProperty(plan) ? "Change the number" : "Change plan"}</Button>
        )}
        {live.cancel_at_period_end ? (
          <Post to="/billing/undo-cancel">Keep my subscription</Post>
        ) : (
          <Button href="/billing/cancel">Cancel subscription</Button>
        )}
      </div>
    </Card>
  );
}

async function ifCancelled(call: UserCall) {
  const { subscription } = await getBillingAccount(call);
  return (subscription?.canceled_at || subscription?.cancel_at_period_end) && subscription;
}

export const billingPages = [
  landlordPage(
    BILLING,
    async (call, { query }) => {
      const [position, choices, instructions, invoices] = await Promise.all([
        getPosition(call),
        getChoices(call),
        getPaymentInstructions(call),
        listInvoices(call, pageOf(query)),
      ]);
      const { notice, credit, currency, pause, enforcement } = position;
      const pausesOn = enforcement === "enforce" && pause?.cause === "unpaid" ? pause.on : null;
      return {
        title: "Billing",
        badges: <PositionBadge {...position} />,
        lead: credit > 0 && <CreditLead amount={credit} currency={currency} />,
        form: action({
          ...slipForm(position),
          run: (slip) => addOnce(call, () => uploadSlip(call, { ...slip, file: slip.file as File })),
          done: "Your slip is uploaded. You will get a notification once it is reviewed.",
        }),
        body: (form) => [
          <PositionBanner notice={notice} />,
          !choices.live && <PlansCard plans={choices.plans} />,
          <PayingSteps instructions={instructions} position={position} form={form} />,
          <div class={choices.live ? "columns" : undefined}>
            <Card title="Invoices">
              <InvoiceTable invoices={invoices} hrefOf={({ id }) => `/billing/invoices/${id}`} />
            </Card>
            <SubscriptionCard choices={choices} pausesOn={pausesOn} />
          </div>,
        ],
      };
    },
    { maxBytes: MAX_SLIP_FORM_BYTES },
  ),

  landlordPage("/billing/invoices/:id", async (call, { params }) => {
    const [invoice, howToPay] = await Promise.all([getInvoice(call, params.id, "toPay"), getPaymentInstructions(call)]);
    return {
      title: invoiceName(invoice),
      actions: <Button href={`/billing/invoices/${invoice.id}/pdf`}>PDF</Button>,
      back: toBilling,
      body: <InvoiceSheet invoice={invoice} howToPay={howToPay} />,
    };
  }),

  landlordPage("/billing/invoices/:id/pdf", (call, { params }) => getInvoicePdf(call, params.id)),

  ...planPages,

  landlordPage("/billing/cancel", async (call) => {
    const position = await getPosition(call);
    const form = action({
      submit: "Cancel subscription",
      danger: true,
      effect: async () => effectOfCancelling(position, "Afterwards you can still read everything."),
      run: () => cancelSubscription(call, { at_period_end: true }),
      done: ({ canceled_at }) => ({
        message: canceled_at ? "Your subscription has ended." : "Your subscription will not renew.",
      }),
    });
    return {
      title: "Cancel your subscription",
      back: toBilling,
      form: orIfDone(form, ["subscription_canceled", UNSEEN], () => ifCancelled(call)),
    };
  }),

  landlordPage("/billing/undo-cancel", (call) => ({
    title: "Keep your subscription",
    back: toBilling,
    form: action({
      submit: "Keep my subscription",
      run: () => keepSubscription(call),
      done: "Your subscription will renew.",
    }),
  })),
];

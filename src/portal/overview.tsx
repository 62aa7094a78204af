import { getCard } from "../billing/cards/cards.ts";
import { listInvoices } from "../billing/documents/invoices.ts";
import { getPaymentInstructions } from "../billing/payments.ts";
import { getPosition } from "../billing/position/position.ts";
import { uploadSlip } from "../billing/slips.ts";
import { MAX_SLIP_FORM_BYTES } from "../sdk/contract/books/slips.ts";
import {
  CreditLead,
  InvoiceTable,
  PayingSteps,
  PositionBadge,
  PositionBanner,
  slipForm,
} from "../ui/account/customer.tsx";
import { Card } from "../ui/components.tsx";
import { action } from "../ui/forms/form.tsx";
import { pageOf } from "../ui/table.tsx";
import { cardPanel } from "./card.tsx";
import { mayManage, payingPage } from "./visitor.ts";

export const overviewPage = payingPage(
  "",
  async (call, { query }) => {
    const { customer, at } = call;
    const key = { id: customer.id };
    const [position, instructions, open, onFile] = await Promise.all([
      getPosition(call, key),
      getPaymentInstructions(call, key),
      listInvoices(call, { ...pageOf(query, "oldest"), customer_id: customer.id, status: "open" }),
      getCard(call, key),
    ]);
    const { notice, credit, currency, subscription } = position;
    const toPlans = subscription?.renews || !mayManage(call) ? undefined : { href: at("plan"), label: "See plans" };
    return {
      title: customer.name,
      badges: <PositionBadge {...position} />,
      lead: credit > 0 && <CreditLead amount={credit} currency={currency} />,
      form: action({
        ...slipForm(position),
        run: (slip) => uploadSlip(call, key, slip),
        done: "Your slip is uploaded. You can follow its review here.",
      }),
      body: (form) => [
        <PositionBanner notice={notice} action={toPlans} />,
        cardPanel(call, onFile, position),
        <PayingSteps instructions={instructions} position={position} form={form} />,
        open.data.length > 0 && (
          <Card title="What it is for">
            <InvoiceTable
              invoices={open}
              hrefOf={({ id }) => (mayManage(call) ? at("documents", "invoices", id) : undefined)}
            />
          </Card>
        ),
      ],
    };
  },
  { maxBytes: MAX_SLIP_FORM_BYTES },
);

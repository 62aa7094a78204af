import * as z from "zod";
import { savedCardOf } from "../../billing/cards/cards.ts";
import { getCustomer } from "../../billing/customers.ts";
import { isErased } from "../../billing/erase.ts";
import { getPosition } from "../../billing/position/position.ts";
import { getApp } from "../../identity/apps.ts";
import type { Customer, Subscription } from "../../sdk/contract/accounts/customers.ts";
import type { Position } from "../../sdk/contract/accounts/position.ts";
import { invoiceName } from "../../ui/account/invoice.tsx";
import { liveOf } from "../../ui/account/items.ts";
import { ActionLink, Badge, Button, Card, Facts, Filter, Menu, Money, Notice, Time } from "../../ui/components.tsx";
import { formatCard, formatDate, formatPeriod, lastDay, plural } from "../../ui/format.ts";
import { parsePlainly } from "../../ui/forms/form.tsx";
import { adminPage, at } from "../auth.ts";
import { StatusBadge } from "../parts.tsx";
import { customerListPage } from "./customer-list.tsx";
import { holdingFacts, pricingCards, termsFacts } from "./customer-prices.tsx";
import { readTimeline, TIMELINE_KINDS } from "./timeline.tsx";

function actionsOn(customer: Customer, isSandbox: boolean) {
  const { id, temporary_access, credit } = customer;
  const link = (path: string, label: string) => ({ href: at("customers", id, path), label });
  const live = liveOf(customer);
  return [
    link("edit", "Edit details"),
    credit > 0 && link("refund", "Record a refund"),
    live ? link("change-plan", "Change plan") : link("subscribe", "Subscribe"),
    Boolean(live?.previous_plan ?? live?.next) && link("undo-change", "Undo plan change"),
    live?.cancel_at_period_end && link("undo-cancel", "Keep subscription"),
    live && link("cancel", "Cancel subscription"),
    live && link("coupon", live.coupon ? "Change or remove the coupon" : "Apply a coupon"),
    live && live.trial_end === live.period_end && link("trial", "Extend or end the trial"),
    link("terms", "Terms and tax"),
    link("invoice", "Issue a one-off invoice"),
    link("charge", "Add a charge to the next invoice"),
    link("opening-balance", "Bring over an opening balance"),
    link("portal-link", "Make a portal link"),
    link("revoke-links", "Revoke portal links"),
    link("grant-access", "Grant temporary access"),
    temporary_access && link("end-access", "End temporary access"),
    isSandbox && link("clock", "Move test clock"),
    link("personal-data.zip", "Export personal data"),
    link("erase", "Erase personal data"),
  ];
}

const subscriptionFacts = ({ period_start, period_end, cancel_at_period_end, canceled_at }: Subscription) => ({
  Period: formatPeriod(period_start, period_end),
  Ends: cancel_at_period_end && !canceled_at && formatDate(lastDay(period_end)),
  Canceled: canceled_at && <Time at={canceled_at} />,
});

function WhyBlocked({ customer, position }: { customer: Customer; position: Position }) {
  const { pause, invoices, waiting, currency, today, enforcement } = position;
  if (!pause) return null;
  const money = (amount: number) => <Money amount={amount} currency={currency} />;
  const late = invoices.filter(({ kind, due_on }) => kind !== "fine" && due_on < today);
  const isUnpaid = pause.cause === "unpaid";
  const cause = isUnpaid
    ? "an invoice is overdue"
    : customer.subscription
      ? "the subscription has ended"
      : "there is no subscription";
  return (
    <Notice tone="warn" title={`Blocked, because ${cause}`}>
      {isUnpaid &&
        late.map((invoice) => (
          <span class="line">
            <a href={at("invoices", invoice.id)}>{invoiceName(invoice)}</a> was due on {formatDate(invoice.due_on)}, and{" "}
            {money(invoice.balance)} of it is unpaid.
          </span>
        ))}
      {isUnpaid
        ? ["Paying ", money(pause.to_pay), " ends it. "]
        : pause.to_pay > 0
          ? ["A new subscription ends it, once ", money(pause.to_pay), " is paid. "]
          : "A new subscription ends it. "}
      {pause.then_invoiced > 0 && ["A new period is then billed: ", money(pause.then_invoiced), ". "]}
      {waiting.slips > 0 && [
        <a href="?show=slips">{plural(waiting.slips, "slip")} to review</a>,
        ", for ",
        money(waiting.amount),
        ". ",
      ]}
      {enforcement === "observe" && "The app only observes, so its gate lets their writes pass."}
    </Notice>
  );
}

export const customerPages = [
  customerListPage,

  adminPage(
    "/customers/:id",
    async (call, { params, query }) => {
      parsePlainly(z.object({ show: z.enum(TIMELINE_KINDS).optional() }), query);
      const customer = await getCustomer(call, params);
      const { id, subscription, temporary_access, blocks_at, allowed, clock } = customer;
      const app = await getApp(call, customer.app_id);
      const money = (amount: number) => (
        <Money amount={amount} currency={customer.currency ?? call.settings.DEFAULT_CURRENCY} />
      );
      const position = !allowed && !customer.stale && !isErased(customer) && (await getPosition(call, { id }));
      const card = await savedCardOf(call, customer);
      const timeline = await readTimeline({ ...call, app }, customer, query);
      return {
        title: customer.name,
        badges: [<StatusBadge {...customer} />, app.sandbox && <Badge status="sandbox" />],
        back: { href: at("customers"), label: "Customers" },
        actions: [
          <Button href={at("customers", id, "pay")} primary>
            Record payment
          </Button>,
          <Button href={at("customers", id, "statement")}>Statement</Button>,
          !isErased(customer) && <Menu label="More" links={actionsOn(customer, app.sandbox)} />,
        ],
        body: (
          <>
            {position && <WhyBlocked customer={customer} position={position} />}
            <div class="columns">
              <Card title="Timeline">
                <Filter name="show" values={["", ...TIMELINE_KINDS]} current={query.show} />
                {timeline}
              </Card>
              <div class="stack leads">
                <Card title="Balance">
                  <strong class="due">{money(customer.balance)}</strong>
                  <Facts
                    of={{
                      Writes: allowed ? <Badge status="ok">Allowed</Badge> : <Badge status="blocked" />,
                      [allowed ? "Blocked from" : "Blocked since"]: blocks_at && <Time at={blocks_at} />,
                      "Access until": temporary_access && <Time at={temporary_access.until} />,
                      Because: temporary_access?.reason,
                      Credit: customer.credit > 0 && money(customer.credit),
                      "Slips waiting": customer.slips_waiting > 0 && <a href="?show=slips">{customer.slips_waiting}</a>,
                      ...(subscription && holdingFacts(subscription, customer.currency)),
                      ...(subscription && subscriptionFacts(subscription)),
                    }}
                  />
                </Card>
                {await pricingCards(call, customer)}
                <Card title="Details">
                  <Facts
                    of={{
                      Email: customer.email,
                      Address: customer.address,
                      "Tax number": customer.tax_number,
                      ...termsFacts(customer),
                      Card: card && [
                        formatCard(card),
                        ". ",
                        <ActionLink href={at("customers", id, "remove-card")}>Remove</ActionLink>,
                      ],
                      App: app.name,
                      Reference: <code class="copy">{customer.external_ref}</code>,
                      Id: <code class="copy">{id}</code>,
                      "Test clock": clock && <Time at={clock} />,
                    }}
                  />
                </Card>
              </div>
            </div>
          </>
        ),
      };
    },
    { filters: ["show"] },
  ),
];

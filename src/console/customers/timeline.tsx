import type { Child } from "hono/jsx";
import { listCardCharges } from "../../billing/cards/cards.ts";
import { listInvoices } from "../../billing/documents/invoices.ts";
import { listCustomerEmails } from "../../billing/notices/read.ts";
import { listPayments } from "../../billing/payments.ts";
import { listRefunds } from "../../billing/refunds.ts";
import { listCustomerSlips } from "../../billing/slips.ts";
import { listAccountChanges } from "../../billing/trail.ts";
import type { AppCall } from "../../identity/call.ts";
import { timestamp } from "../../platform/time.ts";
import type { Customer } from "../../sdk/contract/accounts/customers.ts";
import type { Page, PageQuery } from "../../sdk/contract/common.ts";
import { invoiceName } from "../../ui/account/invoice.tsx";
import { ActionLink, Badge, Empty, Money, Time, type Tone } from "../../ui/components.tsx";
import { formatDate } from "../../ui/format.ts";
import { Icon, type IconName } from "../../ui/icons.tsx";
import { Pager, pageOf, type Query } from "../../ui/table.tsx";
import { describeAttempts, stateOf } from "../../webhook-pages/delivery-list.tsx";
import { readEvents } from "../../webhook-pages/events.tsx";
import { listDeliveries } from "../../webhooks/delivery/deliveries.ts";
import { openWebhooks } from "../../webhooks/guard.ts";
import { at } from "../auth.ts";
import { Actor, describeChange } from "../changes.tsx";
import type { ConsoleDeps } from "../deps.ts";
import { emailName } from "./emails.tsx";

interface Entry {
  at: string;
  icon: IconName;
  tone: Tone;
  title: Child;
  href?: string;
  status?: string;
  detail?: Child;
}

type Source = (call: AppCall<ConsoleDeps>, customer: Customer, page: PageQuery) => Promise<Page<Entry>>;

const entries = <Item,>({ data, next_cursor }: Page<Item>, toEntry: (item: Item) => Entry) => ({
  data: data.map(toEntry),
  next_cursor,
});

const SOURCES: Record<string, Source> = {
  invoices: async (call, { id }, page) =>
    entries(await listInvoices(call, { ...page, customer_id: id }), (invoice) => ({
      at: invoice.created_at,
      icon: "document",
      tone: "info",
      status: invoice.status,
      title: invoiceName(invoice),
      href: at("invoices", invoice.id),
      detail: [<Money amount={invoice.total} currency={invoice.currency} />, `, due ${formatDate(invoice.due_on)}`],
    })),
  payments: async (call, { id }, page) =>
    entries(await listPayments(call, { ...page, customer_id: id }), (payment) => ({
      at: payment.created_at,
      icon: "money",
      tone: "good",
      status: payment.reversed_at ? "reversed" : undefined,
      title: [payment.kind === "opening" ? "Opening credit of " : "Payment of ", <Money {...payment} />],
      detail: [
        payment.kind === "opening" ? "Brought over" : [<bdi>{payment.reference}</bdi>, ", received"],
        ` ${formatDate(payment.received_on)}. `,
        !payment.reversed_at && <ActionLink href={at("payments", payment.id, "reverse")}>Reverse</ActionLink>,
      ],
    })),
  refunds: async (call, { id }, page) =>
    entries(await listRefunds(call, { ...page, customer_id: id }), (refund) => ({
      at: refund.created_at,
      icon: "money",
      tone: "info",
      status: refund.reversed_at ? "reversed" : undefined,
      title: ["Refund of ", <Money {...refund} />],
      detail: [
        <bdi>{refund.reference}</bdi>,
        `, sent ${formatDate(refund.sent_on)}. `,
        !refund.reversed_at && <ActionLink href={at("refunds", refund.id, "reverse")}>Reverse</ActionLink>,
      ],
    })),
  slips: async (call, { id }, page) =>
    entries(await listCustomerSlips(call, { id }, page), (slip) => ({
      at: slip.created_at,
      icon: "slip",
      tone: "warn",
      status: slip.status,
      title: ["Slip for ", <Money {...slip} />],
      href: at("slips", slip.id),
      detail: slip.reason && <bdi>{slip.reason}</bdi>,
    })),
  cards: async (call, { id }, page) =>
    entries(await listCardCharges(call, { id }, page), (charge) => ({
      at: charge.created_at,
      icon: "money",
      tone: charge.status === "failed" || charge.status === "disputed" ? "bad" : "plain",
      status: charge.status,
      title: [charge.invoice_id ? "Saved card, for " : "Card checkout, for ", <Money {...charge} />],
      detail: [
        charge.note,
        charge.status === "paid" &&
          charge.refunded < charge.amount && [
            " ",
            <ActionLink href={at("payments", charge.payment_id ?? "", "refund")}>Refund to the card</ActionLink>,
          ],
      ],
    })),
  emails: async (call, { id }, page) =>
    entries(await listCustomerEmails(call, { id }, page), (email) => ({
      at: email.finished_at ?? email.created_at,
      icon: "mail",
      tone: email.status === "failed" ? "bad" : "plain",
      status: email.status,
      title: `Email: ${emailName(email)}`,
      href: at("emails", email.id),
      detail: email.note ?? (email.to && <bdi>{email.to}</bdi>),
    })),
  deliveries: async (call, { external_ref }, page) =>
    entries(await listDeliveries(await openWebhooks(call), { ...page, external_ref }), (delivery) => ({
      at: delivery.attempts[0]?.attempted_at ?? timestamp(call.now()),
      icon: "bell",
      tone: delivery.failing ? "bad" : "plain",
      status: stateOf(delivery),
      title: `Delivery of ${delivery.event_type}`,
      href: at("webhooks", call.app.id, "deliveries", delivery.id),
      detail: describeAttempts(delivery),
    })),
  events: async (call, { external_ref }, page) =>
    entries(
      await readEvents(await openWebhooks(call), { ...page, external_ref }),
      ({ event_id, type, created_at }) => ({
        at: created_at,
        icon: "bolt",
        tone: "plain",
        title: `Event ${type}`,
        href: at("webhooks", call.app.id, "events", event_id),
      }),
    ),
  changes: async (call, { id }, page) =>
    entries(await listAccountChanges(call, { id }, page), (change) => {
      const { title, href, detail } = describeChange(change, id);
      return {
        at: change.at,
        icon: "clock",
        tone: "plain",
        title,
        href,
        detail: [detail, "By ", <Actor actor={change.actor} />],
      };
    }),
};
export const TIMELINE_KINDS = Object.keys(SOURCES);

/** In the mixed view, each kind shows only this many, so that a busy feed never buries the money. */
const LATEST_OF_EACH = 6;

const Item = ({ at, icon, tone, title, href, status, detail }: Entry) => (
  <li class={tone}>
    <Icon name={icon} />
    <div class="named">
      {href ? <a href={href}>{title}</a> : title} {status && <Badge status={status} />}
      {detail && <small>{detail}</small>}
    </div>
    <Time at={at} />
  </li>
);

/** The latest of every kind in one order, or all of the kind in `?show=`, a page at a time. */
export async function readTimeline(call: AppCall<ConsoleDeps>, customer: Customer, query: Query) {
  const only = Object.entries(SOURCES).find(([kind]) => kind === query.show)?.[1];
  const page = only ? pageOf(query) : ({ limit: LATEST_OF_EACH, order: "newest" } as const);
  // The money is shown even while the webhook database is down.
  const unread =
    (read: Source) =>
    (error: unknown): Page<Entry> => {
      if (only || (read !== SOURCES.events && read !== SOURCES.deliveries)) throw error;
      const title = `${read === SOURCES.events ? "Events" : "Deliveries"} cannot be read just now`;
      return {
        data: [{ at: timestamp(call.now()), icon: "bell", tone: "warn", title }],
        next_cursor: null,
      };
    };
  const pages = await Promise.all(
    (only ? [only] : Object.values(SOURCES)).map((read) => read(call, customer, page).catch(unread(read))),
  );
  const all = pages.flatMap(({ data }) => data).sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
  if (all.length === 0) {
    return (
      <Empty icon="clock" title="Nothing of this kind yet">
        Choose All to see what has happened so far.
      </Empty>
    );
  }
  const longer = TIMELINE_KINDS.filter((_, i) => pages[i]?.next_cursor);
  return [
    <ol class="timeline">{all.map(Item)}</ol>,
    only ? (
      <Pager next={pages[0]?.next_cursor ?? null} />
    ) : (
      longer.length > 0 && (
        <p class="pager">
          There are older{" "}
          {longer.map((kind) => (
            <a href={`?show=${kind}`}>{kind}</a>
          ))}
        </p>
      )
    ),
  ];
}

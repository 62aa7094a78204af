import type { Child } from "hono/jsx";
import type { AccountChange } from "../sdk/contract/accounts/customers.ts";
import { formatMoney } from "../sdk/contract/money.ts";
import type { Meter, Tier } from "../sdk/contract/pricing/plans.ts";
import type { FieldChange, Mention } from "../sdk/contract/trail.ts";
import { invoiceName } from "../ui/account/invoice.tsx";
import { meterPricesOf, tiersOf } from "../ui/account/prices.ts";
import { Money, Time } from "../ui/components.tsx";
import { formatDate, humanize } from "../ui/format.ts";
import { at } from "./auth.ts";

// The words for an entry of a trail.

/** A payment and a refund have no page of their own, and are on their customer's timeline. */
export function mentionAddress({ id, kind }: Mention, customerId: string) {
  if (kind === "payment" || kind === "refund") return `${at("customers", customerId)}?show=${kind}s`;
  return at({ invoice: "invoices", fine: "invoices", slip: "slips", transfer: "bank" }[kind], id);
}

export function mentionName({ kind, label, amount, currency }: Mention) {
  const name =
    kind === "invoice" || kind === "fine"
      ? invoiceName({ kind: kind === "fine" ? kind : "subscription", printed_number: label })
      : humanize(kind);
  return `${name} ${kind === "slip" ? "claiming" : "of"} ${formatMoney(amount, currency)}`;
}

export function Actor({ actor }: { actor: string }) {
  const [, kind, name] = /^(admin|app|portal):(.*)$/s.exec(actor) ?? [];
  if (kind === "portal") return <>the customer, in the portal</>;
  if (kind)
    return (
      <>
        <bdi>{name}</bdi> ({actor === "admin:root" ? "ADMIN_KEY" : `${kind} key`})
      </>
    );
  return <>{actor === "schedule" ? "the schedule" : actor}</>;
}

function Value({ value }: { value: unknown }) {
  if (value === null || value === undefined) return <>none</>;
  if (typeof value === "boolean") return <>{value ? "on" : "off"}</>;
  if (typeof value !== "string")
    return (
      <bdi>
        {Array.isArray(value) && value.every((it) => typeof it === "string")
          ? value.join(", ") || "none"
          : JSON.stringify(value)}
      </bdi>
    );
  if (!/^\d{4}-\d\d-\d\d(T[\d:.]+Z)?$/.test(value) || Number.isNaN(Date.parse(value))) return <bdi>{value}</bdi>;
  return value.includes("T") ? <Time at={value} /> : <time>{formatDate(value)}</time>;
}

/** A field of a plan or an add-on, in the price list's own words. */
function inPriceWords(field: string, value: unknown, currency: string): unknown {
  if (field === "amount") return formatMoney(value as number, currency);
  if (field === "tiers") return tiersOf(value as Tier[], currency);
  if (field === "meters") return meterPricesOf({ meters: value as Meter[], currency }).join("; ") || null;
  if (field === "limits") return Object.entries(value as object).map(([name, limit]) => `${name}: ${limit}`);
  return value;
}

/** With a currency, they are changes to the price list. */
export const Changes = ({ changes, currency }: { changes: FieldChange[]; currency?: string }) => (
  <>
    {changes.map(({ field, ...values }) => {
      const show = (value: unknown) => <Value value={currency ? inPriceWords(field, value, currency) : value} />;
      return (
        <span class="line">
          {field === "add_ons" ? "Add-ons" : humanize(field)}
          {"to" in values ? [": ", show(values.from), " → ", show(values.to)] : " changed"}
        </span>
      );
    })}
  </>
);

const MOVED: Record<string, string> = {
  invoice: "charged on",
  credit_note: "credited on",
  void: "cancelled on",
  write_off: "written off on",
  write_back: "owed again on",
  payment: "received as",
  reversal: "reversed from",
  refund: "refunded as",
  refund_reversal: "came back from",
  excess_refund: "owed back on",
  payment_moved: "moved from the earlier date of",
  opening_debt: "brought over as",
  opening_debt_cancelled: "cancelled on",
  opening_credit: "brought over as",
  opening_credit_reversal: "reversed from",
};

const TITLES: Record<string, string> = {
  "account.advanced": "Time passed",
  "customer.updated": "Details changed",
  "customer.balance_brought_over": "Opening balance brought over",
  "customer.import_corrected": "Import corrected",
  "card.not_charged": "Saved card not charged",
  "customer.erased": "Personal data erased",
  "customer.access_granted": "Temporary access granted",
  "customer.access_ended": "Temporary access ended",
  "customer.clock_moved": "Test clock moved",
  "subscription.cancel_scheduled": "Cancelled from the period's end",
  "subscription.cancel_undone": "Cancellation called off",
  "subscription.plan_changed": "Plan changed",
  "subscription.change_undone": "Change of plan undone",
  "subscription.coupon_applied": "Coupon applied",
  "subscription.coupon_removed": "Coupon removed",
  "subscription.trial_changed": "End of the trial moved",
  "charge.added": "Charge put on the next invoice",
  "charge.removed": "Charge taken off the next invoice",
  "usage.withdrawn": "Usage record withdrawn",
};

/** For a request that asked for what already held. */
const UNCHANGED: Record<string, string> = {
  "subscription.plan_changed": "Plan left as it was",
  "subscription.coupon_applied": "Coupon left as it was",
  "subscription.coupon_removed": "Coupon left as it was",
  "subscription.trial_changed": "Trial left as it was",
};

function titleOf({ action, subject, about, amounts, changes, events }: AccountChange): Child {
  if (action in UNCHANGED && amounts.length + changes.length + events.length === 0) return UNCHANGED[action];
  const [thing, verb = ""] = action.split(".");
  const [received] = amounts.filter(({ kind }) => kind === thing);
  const named = about ?? received?.on;
  if (named && (named.kind === thing || named.kind === "fine")) {
    return `${mentionName(named)} ${named.kind === "fine" && verb === "voided" ? "waived" : verb.replaceAll("_", " ")}`;
  }
  if (action === "account.advanced" && events.length > 0) return events.map(humanize).join(", ");
  if (subject && action === "customer.access_granted") return [TITLES[action], " until ", <Time at={subject} />];
  if (subject && action === "customer.clock_moved") return [TITLES[action], " to ", <Time at={subject} />];
  if (subject && ["created", "recorded"].includes(verb)) return [humanize(action), ": ", <bdi>{subject}</bdi>];
  if (subject && ["charge.added", "usage.withdrawn"].includes(action))
    return [TITLES[action], ": ", <bdi>{subject}</bdi>];
  return TITLES[action] ?? humanize(action);
}

/** An entry of a customer's trail: what it was, where that is shown, and each amount and field that it changed. */
export function describeChange(change: AccountChange, customerId: string) {
  const { about, amounts, changes, reason } = change;
  const label = ({ kind, label }: Mention) =>
    kind === "payment" || kind === "refund" ? `${kind} ${label}` : `${kind} #${label}`;
  return {
    title: titleOf(change),
    href: about ? mentionAddress(about, customerId) : undefined,
    detail: [
      amounts.map(({ kind, amount, on }) => (
        <span class="line">
          <Money amount={amount} currency={on.currency} /> {MOVED[kind] ?? kind}{" "}
          <a href={mentionAddress(on, customerId)}>
            <bdi>{label(on)}</bdi>
          </a>
        </span>
      )),
      <Changes changes={changes} />,
      reason && (
        <span class="line">
          Reason: <bdi>{reason}</bdi>
        </span>
      ),
    ],
  };
}

import type { Child } from "hono/jsx";
import type { Customer, Subscription } from "../../sdk/contract/accounts/customers.ts";
import type { Position, PositionNotice } from "../../sdk/contract/accounts/position.ts";
import type { Invoice } from "../../sdk/contract/books/invoices.ts";
import type { PaymentInstructions } from "../../sdk/contract/books/payments.ts";
import { NewSlip } from "../../sdk/contract/books/slips.ts";
import type { Page } from "../../sdk/contract/common.ts";
import { Amount, formatMoney } from "../../sdk/contract/money.ts";
import { Badge, Card, Empty, type Link, Money, Named, Notice, Time } from "../components.tsx";
import { formatDate, humanize, lastDay } from "../format.ts";
import { type Fields, moneyField } from "../forms/fields.tsx";
import { Table } from "../table.tsx";
import { INVOICE_COLUMNS, invoiceName, invoicePeriod, TransferDetails } from "./invoice.tsx";

// What a customer sees of their own account, in the portal and on the estate's Billing page.

/** The position in words, which stands above all else on a page. */
export const PositionBanner = ({ notice, action }: { notice: PositionNotice | null; action?: Link }) =>
  notice && (
    <Notice tone={notice.tone} title={notice.title} action={action}>
      {notice.text.split("\n").map((paragraph, i) => [i > 0 && <br />, paragraph])}
    </Notice>
  );

/** One who has temporary access, or whose app only observes, is not called suspended. */
export function PositionBadge({ status, allowed, enforcement }: Position) {
  const canWrite = allowed || enforcement === "observe";
  return status === "none" ? null : <Badge status={status === "suspended" && canWrite ? "past_due" : status} />;
}

/** The headings of the two steps, which must never urge someone to pay twice. */
const STEPS = {
  owing: ["1. Transfer what is owed", "2. Upload the slip"],
  waiting: ["Owed, before your slip is counted", "Made another transfer? Upload its slip"],
  charging: ["Owed, before your card is charged", "Made a transfer instead? Upload its slip"],
  clear: ["Nothing is owed", "Paid ahead? Upload the slip"],
} as const;

const TransferCard = ({
  title,
  amount_due,
  currency,
  bank,
  reference,
  seller,
}: PaymentInstructions & { title: string }) => (
  <Card title={title}>
    <strong class="due">
      <Money amount={amount_due} currency={currency} />
    </strong>
    <TransferDetails bank={bank} reference={reference} />
    {!bank && <p>Ask {seller.name ?? "us"} for the account to transfer to.</p>}
  </Card>
);

const SlipProgress = ({
  slip,
  slip: { status, amount, received },
  currency,
}: {
  slip: Position["slips"][number];
  currency: string;
}) => (
  <div>
    <Money amount={amount} currency={currency} />{" "}
    <small>
      uploaded <Time at={slip.created_at} />
    </small>
    <ol class="steps">
      <li class="good">Uploaded</li>
      {status === "pending" ? (
        <li class="warn" aria-current="step">
          In review
        </li>
      ) : (
        <li class="good">Reviewed</li>
      )}
      <li class={{ pending: undefined, approved: "good", rejected: "bad" }[status]}>
        {status === "pending" ? "Decision" : humanize(status)}
      </li>
    </ol>
    {slip.reason && <p dir="auto">{slip.reason}</p>}
    {received === 0 && <p>Its payment was reversed afterwards.</p>}
    {!!received && received !== amount && (
      <p>
        Approved for <Money amount={received} currency={currency} />, which is what reached the bank.
      </p>
    )}
  </div>
);

/** All of the upload's form but what it does. */
export const slipForm = ({ currency, owed, waiting }: Position) => ({
  fields: {
    file: {
      label: "Photo or PDF of the slip",
      type: "file",
      hint: "JPEG, PNG, WebP, HEIC or PDF, up to 10 MiB.",
      attributes: { accept: "image/*,.heic,application/pdf" },
    },
    amount: moneyField("Amount transferred", currency, waiting.slips > 0 ? undefined : owed),
    reference: {
      label: "The bank's reference",
      optional: true,
      hint: "As the slip shows it. It speeds up the review.",
    },
  } satisfies Fields,
  schema: NewSlip.extend({ amount: Amount }),
  submit: "Upload slip",
});

interface PayingProps {
  instructions: PaymentInstructions;
  position: Position;
  form: Child;
}

export function PayingSteps({ instructions, position, form }: PayingProps) {
  const { slips, currency, owed } = position;
  const isWaiting = position.waiting.slips > 0;
  const unpaid = position.card === "charging" ? "charging" : "owing";
  const [transferTitle, uploadTitle] = STEPS[owed === 0 ? "clear" : isWaiting ? "waiting" : unpaid];
  const progress = slips.length > 0 && (
    <Card title="Your slips">
      <div class="stack">
        {slips.map((slip) => (
          <SlipProgress slip={slip} currency={currency} />
        ))}
      </div>
    </Card>
  );
  return (
    <>
      {isWaiting && progress}
      <div class="halves even">
        <TransferCard title={transferTitle} {...instructions} amount_due={owed} />
        <Card title={uploadTitle}>{form}</Card>
      </div>
      {!isWaiting && progress}
    </>
  );
}

export const CreditLead = (credit: { amount: number; currency: string }) => (
  <>
    <Money {...credit} /> of credit goes to your next invoice.
  </>
);

export const InvoiceTable = ({
  invoices,
  hrefOf,
}: {
  invoices: Page<Invoice>;
  hrefOf(invoice: Invoice): string | undefined;
}) => (
  <Table
    rows={invoices}
    figures={["Total", "Balance"]}
    columns={{
      Invoice: (invoice) => (
        <Named href={hrefOf(invoice)} name={invoiceName(invoice)}>
          {invoicePeriod(invoice) || <bdi>{invoice.lines[0]?.description}</bdi>}
        </Named>
      ),
      ...INVOICE_COLUMNS,
    }}
    empty={
      <Empty icon="document" title="No invoices yet">
        The first comes with your first paid period. There is nothing to pay until then.
      </Empty>
    }
  />
);

export function periodFacts({ status, period_start, period_end, cancel_at_period_end }: Subscription) {
  if (period_start === period_end) return { Starts: "Once what is overdue is paid" };
  const label = cancel_at_period_end ? "Last day" : status === "trialing" ? "Last day of trial" : "Last day of period";
  return { [label]: formatDate(lastDay(period_end)) };
}

/** What cancelling at the period's end would leave, to be read beforehand. */
export function effectOfCancelling(position: Position, more: string | false) {
  const { subscription, allowed, pause, owed, currency, enforcement } = position;
  const last = allowed && subscription?.last_day;
  const stops = enforcement === "enforce" && pause?.cause === "unpaid" && pause.on;
  const unless = last && stops && stops <= last ? `, unless an unpaid invoice pauses it on ${formatDate(stops)}` : "";
  const running = last ? `You can use it through ${formatDate(last)}${unless}. ` : "";
  const debt = owed > 0 ? `, and the ${formatMoney(owed, currency)} that you owe is still to pay` : "";
  const text = `${running}It will not renew${debt}. ${more || ""}`.trim();
  return { facts: text, view: <p>{text}</p> };
}

export const detailFields = (customer?: Customer): Fields => ({
  name: { label: "Name", value: customer?.name },
  email: { label: "Email", type: "email", value: customer?.email, optional: "clearable" },
  address: { label: "Address", value: customer?.address, optional: "clearable" },
  tax_number: { label: "Tax number", value: customer?.tax_number, optional: "clearable" },
});

import { listInvoices } from "../../billing/documents/invoices.ts";
import { getPayment } from "../../billing/payments.ts";
import { approveSlip, getSlip, listSlips, rejectSlip } from "../../billing/review.ts";
import { getSlipFile } from "../../billing/slips.ts";
import type { BillingCall } from "../../billing/store/load.ts";
import { WithReason } from "../../sdk/contract/accounts/customers.ts";
import { type Payment, Transfer } from "../../sdk/contract/books/payments.ts";
import { type SlipForReview, SlipQuery, SlipStatus } from "../../sdk/contract/books/slips.ts";
import { Badge, Button, Card, Empty, Facts, Filter, Money, Named, Notice, Time } from "../../ui/components.tsx";
import { formatDate, plural } from "../../ui/format.ts";
import { parsePlainly } from "../../ui/forms/form.tsx";
import { pageOf, Table } from "../../ui/table.tsx";
import { adminPage, at } from "../auth.ts";
import { Actor } from "../changes.tsx";
import { accountAction } from "../effect.tsx";
import { CHOICES, InvoiceLink, NARROWING, narrowing, StatusBadge, transferFields } from "../parts.tsx";

const QUEUE = { href: at("slips"), label: "Slips" };

/** The file came from outside. Opened by itself, it may load nothing, run nothing, and act as no origin. */
const FILE_POLICY = "default-src 'none'; sandbox; frame-ancestors 'self'";

function Proof({ slip: { id, content_type, size } }: { slip: SlipForReview }) {
  if (size === 0) return <Empty icon="slip" title="The file was erased" />;
  const href = at("slips", id, "file");
  if (content_type === "application/pdf") return <iframe class="proof" src={href} title="The slip" />;
  if (!content_type.startsWith("image/hei")) return <img class="proof" src={href} alt="The slip" />;
  return (
    <Empty icon="slip" title="This slip is a HEIC photo" action={{ href, label: "Download it" }}>
      Most browsers cannot show one. Open it in a photo viewer.
    </Empty>
  );
}

const Duplicates = ({ slip: { duplicates, customer_id } }: { slip: SlipForReview }) => (
  <Notice tone="warn" title={`The very same file is on ${plural(duplicates.length, "other slip")}`}>
    Check that the statement has a transfer of its own for this one. See{" "}
    {duplicates.map((other, i) => [
      i > 0 && ", ",
      <a href={at("slips", other.id)}>
        {other.customer_id === customer_id ? "this" : "another"} customer's {other.status} slip
      </a>,
    ])}
    .
  </Notice>
);

/** What the books hold for an approved slip, which need not be what it claimed. */
const paymentOf = (call: BillingCall, { payment_id }: SlipForReview) =>
  payment_id ? getPayment(call, payment_id) : undefined;

const receivedFacts = (payment: Payment) => ({
  Received: <Money {...payment} />,
  "Bank reference": payment.reference,
  "Received on": formatDate(payment.received_on),
  Reversed: payment.reversed_at && <Time at={payment.reversed_at} />,
  "Reversed because": payment.reversal_reason,
});

export const slipPages = [
  adminPage(
    "/slips",
    async (call, { query }) => {
      const { status = "pending" } = parsePlainly(SlipQuery, query);
      const slips = await listSlips(call, {
        ...narrowing(query),
        ...pageOf(query, status === "pending" ? "oldest" : "newest"),
        status,
      });
      const payments = new Map(
        await Promise.all(slips.data.map(async (slip) => [slip, await paymentOf(call, slip)] as const)),
      );
      const received = (payment?: Payment) =>
        payment && [payment.reversed_at && [<Badge status="reversed" />, " "], <Money {...payment} />];
      return {
        title: "Slips",
        lead: "Check each against the bank statement. Customers who are blocked come first.",
        body: [
          <Filter name="status" values={SlipStatus.options} current={status} />,
          <Card>
            <Table
              rows={slips}
              figures={["Claimed", "Received", "Owed"]}
              columns={{
                Customer: ({ id, customer }) => <Named href={at("slips", id)} name={customer.name} />,
                Standing: ({ customer, duplicates }) => [
                  <StatusBadge {...customer} />,
                  duplicates.length > 0 && [" ", <Badge status="duplicate">Seen before</Badge>],
                ],
                Uploaded: (slip) => <Time at={slip.created_at} />,
                Claimed: (slip) => <Money {...slip} />,
                ...(status === "approved" && { Received: (slip: SlipForReview) => received(payments.get(slip)) }),
                Owed: ({ customer, currency }) => <Money amount={customer.balance} currency={currency} />,
              }}
              actions={({ id }) => <Button href={at("slips", id)}>{status === "pending" ? "Review" : "View"}</Button>}
              empty={
                <Empty icon="check" title={`No ${status} slips`}>
                  A slip joins the queue when a customer uploads proof of a transfer. For a transfer without one, record
                  a payment on the customer's page.
                </Empty>
              }
            />
          </Card>,
        ],
      };
    },
    { filters: ["status", ...NARROWING] },
  ),

  adminPage("/slips/:id", async (call, { params: { id } }) => {
    const slip = await getSlip(call, id);
    const { customer, currency, reviewed_at } = slip;
    const fields = transferFields(currency, slip.amount, "the day of the upload");
    const [invoices, payment] = await Promise.all([
      listInvoices(call, { ...CHOICES, customer_id: customer.id, status: "open" }),
      paymentOf(call, slip),
    ]);
    return {
      title: customer.name,
      badges: [
        <Badge status={slip.status}>Slip {slip.status}</Badge>,
        payment?.reversed_at && <Badge status="reversed">Payment reversed</Badge>,
      ],
      lead: [
        payment && ["Approved for ", <Money {...payment} />, ". "],
        "The customer claimed ",
        <Money {...slip} />,
        ", on ",
        <Time at={slip.created_at} />,
        ".",
      ],
      back: QUEUE,
      actions: [
        <Button href={at("customers", customer.id)}>View customer</Button>,
        !reviewed_at && <Button href={at("slips", id, "reject")}>Reject</Button>,
      ],
      form: accountAction(call, {
        fields: { ...fields, reference: { ...fields.reference, value: slip.reference } },
        schema: Transfer,
        preview: "Update preview",
        submit: "Approve",
        run: (call, transfer) => approveSlip(call, id, transfer),
        done: `The slip from ${customer.name} is approved.`,
      }),
      body: (form) => [
        slip.duplicates.length > 0 && <Duplicates slip={slip} />,
        <div class="halves">
          <Card title="Slip" aside={slip.size > 0 && <a href={at("slips", id, "file")}>Open the file</a>}>
            <Proof slip={slip} />
          </Card>
          <div class="stack">
            <Card title="Open invoices">
              <Table
                rows={invoices.data}
                figures={["Balance"]}
                columns={{
                  Invoice: InvoiceLink,
                  Due: ({ due_on }) => formatDate(due_on),
                  Balance: ({ balance }) => <Money amount={balance} currency={currency} />,
                }}
                empty={<p>Nothing is owed.</p>}
              />
            </Card>
            {reviewed_at ? (
              <Card title="Review">
                <Facts
                  of={{
                    ...(payment && receivedFacts(payment)),
                    By: slip.reviewed_by && <Actor actor={slip.reviewed_by} />,
                    At: <Time at={reviewed_at} />,
                    Reason: slip.reason,
                  }}
                />
              </Card>
            ) : (
              <Card title="From the bank statement">{form}</Card>
            )}
          </div>
        </div>,
      ],
    };
  }),

  adminPage("/slips/:id/reject", async (call, { params: { id } }) => ({
    title: "Reject this slip",
    back: { href: at("slips", id), label: (await getSlip(call, id)).customer.name },
    form: accountAction(call, {
      fields: { reason: { label: "Reason", hint: "The customer will read it, so say what to do next." } },
      schema: WithReason,
      submit: "Reject slip",
      danger: true,
      run: (call, { reason }) => rejectSlip(call, id, reason),
      done: () => ({ message: "The slip is rejected.", to: QUEUE.href }),
    }),
  })),

  adminPage("/slips/:id/file", async (call, { params }) => {
    const file = await getSlipFile(call, params.id);
    file.headers.set("content-security-policy", FILE_POLICY);
    return file;
  }),
];

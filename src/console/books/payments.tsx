import { withCustomerNames } from "../../billing/customers.ts";
import { receiptPdf } from "../../billing/documents/pdfs.ts";
import { getPayment, keepPayment, listPayments, reversePayment } from "../../billing/payments.ts";
import { getRefund, listRefunds, reverseRefund } from "../../billing/refunds.ts";
import { pdfResponse } from "../../platform/http/pdf.ts";
import { WithReason } from "../../sdk/contract/accounts/customers.ts";
import { PaymentQuery, RefundReversal } from "../../sdk/contract/books/payments.ts";
import { formatMoney } from "../../sdk/contract/money.ts";
import { Badge, Button, Card, Empty, Money, Named, Search } from "../../ui/components.tsx";
import { formatDate } from "../../ui/format.ts";
import { action, parsePlainly } from "../../ui/forms/form.tsx";
import { pageOf, Table } from "../../ui/table.tsx";
import { adminPage, at } from "../auth.ts";
import { accountAction } from "../effect.tsx";
import { NARROWING, narrowing, reason, separate } from "../parts.tsx";
import { ExportButton } from "../reports/parts.tsx";

export const paymentPages = [
  adminPage(
    "/payments",
    async (call, { query }) => {
      const { duplicates } = parsePlainly(PaymentQuery.pick({ duplicates: true }), query);
      return {
        title: "Payments",
        lead:
          duplicates &&
          "Each of these has an earlier payment's reference, but for its spacing. Reverse it if the statement shows one transfer, and keep it if it shows two.",
        actions: [
          <Button href={at("refunds")}>Refunds</Button>,
          <ExportButton name="payments" call={call} query={query} />,
        ],
        body: [
          <Search name="search" label="Bank reference" to={at("customers")} />,
          <Card>
            <Table
              rows={
                await withCustomerNames(
                  call,
                  await listPayments(call, {
                    ...narrowing(query),
                    ...pageOf(query),
                    duplicates,
                  }),
                )
              }
              figures={["Amount"]}
              columns={{
                Customer: ({ customer_id, customer_name }) => (
                  <Named href={at("customers", customer_id)} name={customer_name} />
                ),
                "Bank reference": ({ reference, duplicate_of }) => [
                  <code dir="auto">{reference}</code>,
                  duplicate_of && [" ", <Badge status="duplicate">Possible duplicate</Badge>],
                ],
                Received: ({ received_on }) => <time>{formatDate(received_on)}</time>,
                Source: ({ slip_id, kind }) =>
                  slip_id ? <a href={at("slips", slip_id)}>Slip</a> : kind === "opening" ? "Brought over" : "Recorded",
                Amount: (payment) => <Money {...payment} />,
              }}
              actions={({ id, kind, reversed_at, duplicate_of }) =>
                reversed_at ? (
                  <Badge status="reversed" />
                ) : (
                  [
                    kind === "received" && <Button href={at("payments", id, "pdf")}>Receipt</Button>,
                    duplicate_of && <Button href={at("payments", id, "keep")}>Keep</Button>,
                    <Button href={at("payments", id, "reverse")}>Reverse</Button>,
                  ]
                )
              }
              empty={
                <Empty icon="money" title="No payments yet" action={{ href: at("slips"), label: "Go to slips" }}>
                  Approve a slip, or record a payment on a customer's page.
                </Empty>
              }
            />
          </Card>,
        ],
      };
    },
    { filters: ["duplicates", ...NARROWING] },
  ),

  adminPage("/payments/:id/pdf", (call, { params }) => receiptPdf(call, params.id).then(pdfResponse)),

  adminPage("/payments/:id/reverse", async (call, { params: { id } }) => {
    const { kind, amount, currency, reference, customer_id } = await getPayment(call, id);
    return {
      title: `Reverse ${formatMoney(amount, currency)}`,
      lead:
        kind === "opening"
          ? "What this opening credit paid is owed again."
          : ["What it paid is owed again, and the reference ", <bdi>{reference}</bdi>, " can be used again."],
      back: { href: at("customers", customer_id), label: "Customer" },
      form: accountAction(call, {
        fields: { reason },
        schema: WithReason,
        submit: "Reverse payment",
        danger: true,
        run: (call, { reason }) => reversePayment(call, id, reason),
        done: "The payment is reversed.",
      }),
    };
  }),

  adminPage("/payments/:id/keep", async (call, { params: { id } }) => {
    const payment = await getPayment(call, id);
    const earlier = await getPayment(call, payment.duplicate_of ?? id);
    return {
      title: `Keep ${formatMoney(payment.amount, payment.currency)}`,
      lead: [
        "You are saying that it is another transfer than ",
        <bdi>{earlier.reference}</bdi>,
        ", of ",
        <Money {...earlier} />,
        ` on ${formatDate(earlier.received_on)}. No money moves.`,
      ],
      back: { href: `${at("payments")}?duplicates=true`, label: "Possible duplicates" },
      form: action({
        fields: { reason },
        schema: WithReason,
        submit: "Keep payment",
        run: ({ reason }) => keepPayment(call, id, reason),
        done: "The payment is kept.",
      }),
    };
  }),

  adminPage(
    "/refunds",
    async (call, { query }) => ({
      title: "Refunds",
      back: { href: at("payments"), label: "Payments" },
      body: (
        <Card>
          <Table
            rows={await withCustomerNames(call, await listRefunds(call, { ...narrowing(query), ...pageOf(query) }))}
            figures={["Amount"]}
            columns={{
              Customer: ({ customer_id, customer_name, reason }) => (
                <Named href={at("customers", customer_id)} name={customer_name}>
                  {reason}
                </Named>
              ),
              "Bank reference": ({ reference }) => <code dir="auto">{reference}</code>,
              Sent: ({ sent_on }) => <time>{formatDate(sent_on)}</time>,
              Amount: (refund) => <Money {...refund} />,
            }}
            actions={({ id, reversed_at }) =>
              reversed_at ? <Badge status="reversed" /> : <Button href={at("refunds", id, "reverse")}>Reverse</Button>
            }
            empty={
              <Empty icon="money" title="No refunds yet">
                Record one on the page of a customer who has credit.
              </Empty>
            }
          />
        </Card>
      ),
    }),
    { filters: NARROWING },
  ),

  adminPage("/refunds/:id/reverse", async (call, { params: { id } }) => {
    const { amount, currency, customer_id } = await getRefund(call, id);
    return {
      title: `Reverse the refund of ${formatMoney(amount, currency)}`,
      lead: "It is the customer's credit again.",
      back: { href: at("customers", customer_id), label: "Customer" },
      form: accountAction(call, {
        fields: { reason, separate },
        schema: RefundReversal,
        submit: "Reverse refund",
        danger: true,
        run: (call, input) => reverseRefund(call, id, input),
        done: "The refund is reversed.",
      }),
    };
  }),
];

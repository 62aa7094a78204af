import { ignoreTransfer, matchTransfer, unmatchTransfer } from "../../billing/bank/decisions.ts";
import { getTransfer } from "../../billing/bank/queue.ts";
import { listCustomers } from "../../billing/customer-list.ts";
import { getCustomer, withCustomerNames } from "../../billing/customers.ts";
import { reversePayment } from "../../billing/payments.ts";
import { effectBetween, effectOf, finesRemoved } from "../../billing/reports/effect.ts";
import { rehearse } from "../../billing/store/execute.ts";
import { validate } from "../../platform/http/problem.ts";
import { CustomerQuery } from "../../sdk/contract/accounts/customers.ts";
import {
  type BankTransfer,
  type Suggestion,
  TransferMatch,
  WAIT_REASONS,
} from "../../sdk/contract/books/statements.ts";
import { formatMoney } from "../../sdk/contract/money.ts";
import { EffectFacts } from "../../ui/account/effect.tsx";
import { Badge, Button, Card, Facts, Money, Named, Notice, Search } from "../../ui/components.tsx";
import { formatDate } from "../../ui/format.ts";
import { checkbox, type Fields, moneyField } from "../../ui/forms/fields.tsx";
import { action, Post } from "../../ui/forms/form.tsx";
import { Table } from "../../ui/table.tsx";
import { adminPage, at } from "../auth.ts";
import type { ConsoleCall } from "../deps.ts";
import { accountAction } from "../effect.tsx";
import { toQueue } from "./parts.tsx";

const nameOf = ({ amount, currency, received_on }: BankTransfer) =>
  `${formatMoney(amount, currency)} on ${formatDate(received_on)}`;
const backTo = (transfer: BankTransfer) => ({ href: at("bank", transfer.id), label: nameOf(transfer) });

const Details = ({ transfer }: { transfer: BankTransfer }) => (
  <Facts
    of={{
      Payer: transfer.payer,
      "Payer's account": transfer.payer_account,
      Description: transfer.text,
      References: transfer.references.join(", "),
      "Not yet matched": transfer.parts.length > 0 && transfer.remaining !== 0 && (
        <Money amount={transfer.remaining} currency={transfer.currency} />
      ),
    }}
  />
);

async function search(call: ConsoleCall, { app_id }: BankTransfer, text: string): Promise<Suggestion[]> {
  const { data } = await listCustomers(
    call,
    validate(CustomerQuery, { search: text, app_id: app_id ?? undefined, limit: 20 }),
  );
  return data.map(({ id, name, balance, currency, external_ref }) => ({
    customer_id: id,
    name,
    balance,
    currency,
    reason: external_ref,
  }));
}

const afterMatch = ({ id, app_id, status, parts }: BankTransfer, name: string) => {
  const { amount = 0, linked } = parts.at(-1) ?? {};
  const done =
    amount < 0
      ? `The payment of ${name} is reversed.`
      : linked
        ? `It is linked to the payment that ${name} had.`
        : `${name} is credited.`;
  return { message: done, to: status === "matched" ? toQueue(app_id).href : at("bank", id) };
};

export const transferPages = [
  adminPage("/bank/:id", async (call, { params: { id }, query }) => {
    const transfer = await getTransfer(call, id);
    const { status, reason, currency, amount } = transfer;
    const parts = await withCustomerNames(call, { data: transfer.parts, next_cursor: null });
    const choices = query.search ? await search(call, transfer, query.search) : transfer.suggestions;
    return {
      title: nameOf(transfer),
      badges: <Badge status={status} />,
      back: toQueue(transfer.app_id),
      actions: [
        status === "unmatched" && <Post to={at("bank", id, "ignore")}>Ignore</Post>,
        (status === "ignored" || (amount > 0 && parts.data.length > 0)) && (
          <Button href={at("bank", id, "unmatch")}>
            {parts.data.length > 0 ? "Unmatch" : "Put back in the queue"}
          </Button>
        ),
      ],
      body: [
        reason && <Notice tone={reason === "unknown_payer" ? "info" : "warn"} title={WAIT_REASONS[reason]} />,
        <Card title="From the statement">
          <Details transfer={transfer} />
        </Card>,
        parts.data.length > 0 && (
          <Card title="Matched to">
            <Table
              rows={parts.data}
              figures={["Amount"]}
              columns={{
                Customer: (part) => <Named href={at("customers", part.customer_id)} name={part.customer_name} />,
                By: ({ basis, linked }) => `${basis}${linked ? ", linked to a payment on record" : ""}`,
                Amount: (part) => <Money amount={part.amount} currency={currency} />,
              }}
            />
          </Card>
        ),
        status === "unmatched" && (
          <Card
            title={query.search ? "Customers" : "Suggestions"}
            aside={<Search name="search" label="Find a customer" value={query.search} />}
          >
            <Table
              rows={choices}
              figures={["Owes"]}
              columns={{
                Customer: (it) => (
                  <Named href={at("customers", it.customer_id)} name={it.name}>
                    <bdi>{it.reason}</bdi>
                  </Named>
                ),
                Owes: (it) => <Money amount={it.balance} currency={it.currency ?? currency} />,
              }}
              actions={(it) => (
                <Button href={at("bank", id, "match", it.customer_id)}>
                  {amount < 0 ? "Reverse their payment" : "Match or split"}
                </Button>
              )}
              empty={<p>Nobody was found. Search by name, or ignore this line if it is no customer's.</p>}
            />
          </Card>
        ),
      ],
    };
  }),

  adminPage("/bank/:id/match/:customer", async (call, { params: { id, customer: customer_id } }) => {
    const [transfer, { name }] = await Promise.all([getTransfer(call, id), getCustomer(call, { id: customer_id })]);
    const isReversal = transfer.amount < 0;
    const fields: Fields = {
      amount: moneyField("Their part", transfer.currency, Math.abs(transfer.remaining), {
        hint: "To split it, give less. The rest stays in the queue.",
      }),
      separate: checkbox("It is other money", false, "Credit it even if a payment on record looks the same."),
    };
    const anyway = checkbox(
      "It is other money",
      false,
      "Even if it looks like a refund, or undoes a line that was not credited.",
    );
    return {
      title: isReversal ? `Reverse the payment of ${name}` : `Match to ${name}`,
      back: backTo(transfer),
      form: accountAction(call, {
        fields: isReversal ? { separate: anyway } : fields,
        schema: TransferMatch.omit({ customer_id: true }),
        submit: isReversal ? "Reverse the payment" : "Match",
        danger: isReversal,
        run: (call, match) => matchTransfer(call, id, { ...match, customer_id }),
        done: (after) => afterMatch(after, name),
      }),
    };
  }),

  adminPage("/bank/:id/accept/:customer", async (call, { c, params: { id, customer: customer_id }, typed }) => {
    const [transfer, { name }] = await Promise.all([getTransfer(call, id), getCustomer(call, { id: customer_id })]);
    // The queue showed who gets how much. Whatever else would follow, such as a new period, has to be seen first.
    const doesMore = () =>
      rehearse(call, (call) => matchTransfer(call, id, { customer_id })).then(
        (rehearsal) => effectBetween(rehearsal).issued.length > 0 || finesRemoved(rehearsal) !== 0,
        () => false,
      );
    if (!typed || transfer.amount < 0 || (await doesMore()))
      return c.redirect(at("bank", id, "match", customer_id), 303);
    return {
      title: `Match to ${name}`,
      back: backTo(transfer),
      form: action({
        submit: "Match",
        run: () => matchTransfer(call, id, { customer_id }),
        done: (after) => afterMatch(after, name),
      }),
    };
  }),

  adminPage("/bank/:id/unmatch", async (call, { params: { id } }) => {
    const transfer = await getTransfer(call, id);
    return {
      title: "Put this transfer back in the queue",
      lead: "The payments that were made of it are reversed. One that was only linked stays.",
      back: backTo(transfer),
      form: action({
        submit: "Unmatch",
        danger: transfer.parts.length > 0,
        async effect() {
          const effects = [];
          for (const { payment_id } of transfer.parts.filter(({ linked }) => !linked)) {
            effects.push(await effectOf(call, (call) => reversePayment(call, payment_id, "Unmatched")));
          }
          return {
            facts: effects,
            view: effects.length > 0 ? effects.map((it) => <EffectFacts effect={it} />) : <p>No money moves.</p>,
          };
        },
        run: () => unmatchTransfer(call, id),
        done: "The transfer is back in the queue.",
      }),
    };
  }),

  adminPage("/bank/:id/ignore", async (call, { params: { id } }) => {
    const transfer = await getTransfer(call, id);
    return {
      title: "Ignore this transfer",
      back: backTo(transfer),
      form: action({
        submit: "Ignore",
        run: () => ignoreTransfer(call, id),
        done: () => ({ message: "The transfer is ignored.", to: toQueue(transfer.app_id).href }),
      }),
    };
  }),
];

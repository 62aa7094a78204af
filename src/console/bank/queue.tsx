import * as z from "zod";
import { ignoreThrough } from "../../billing/bank/decisions.ts";
import { getBankStates } from "../../billing/bank/freshness.ts";
import { countWaitingThrough, listTransfers } from "../../billing/bank/queue.ts";
import { scopeFor } from "../../billing/bank/scope.ts";
import { LIVE } from "../../billing/core/books.ts";
import { validate } from "../../platform/http/problem.ts";
import { type BankTransfer, TransferQuery, TransferStatus, WAIT_REASONS } from "../../sdk/contract/books/statements.ts";
import { CalendarDate } from "../../sdk/contract/common.ts";
import { Button, Card, Empty, FilterTabs, Money, Named, Tabs } from "../../ui/components.tsx";
import { formatDate, humanize, plural } from "../../ui/format.ts";
import { action, Post } from "../../ui/forms/form.tsx";
import { pageOf, Table } from "../../ui/table.tsx";
import { adminPage, at } from "../auth.ts";
import { describeReading, inScope, toQueue } from "./parts.tsx";

/** One click is offered only where the row says all that it will do: the whole amount goes to the customer named. */
const isPlain = ({ reason, currency, suggestions: [best] }: BankTransfer) =>
  reason === "unknown_payer" && best?.currency === currency;

function Likeliest({ transfer, transfer: { reason, suggestions, parts } }: { transfer: BankTransfer }) {
  const [best] = suggestions;
  if (transfer.status === "matched") {
    return (
      <>
        {parts.map(({ customer_id, basis }) => (
          <Named href={at("customers", customer_id)} name="View customer">
            By {basis}
          </Named>
        ))}
      </>
    );
  }
  const why = reason && reason !== "unknown_payer" ? `${WAIT_REASONS[reason]} ` : "";
  if (!best) return <small>{why || "No suggestion"}</small>;
  return (
    <Named href={at("customers", best.customer_id)} name={best.name}>
      {why}
      {best.reason} Owes <Money amount={best.balance} currency={best.currency ?? transfer.currency} />.
    </Named>
  );
}

export const queuePages = [
  adminPage(
    "/bank",
    async (call, { query }) => {
      const { status = "unmatched", app_id } = validate(TransferQuery.pick({ status: true, app_id: true }), query);
      const scope = await scopeFor(call, app_id);
      const [states, transfers] = await Promise.all([
        getBankStates(call),
        listTransfers(call, scope, { ...pageOf(query), status }),
      ]);
      const state = states.find((it) => it.scope === scope);
      const hrefOf = (status: string) =>
        `?${new URLSearchParams({ status, ...(scope !== LIVE && { app_id: scope }) })}`;
      const scopes = states.map(({ scope, name }) => ({
        href: toQueue(scope).href,
        label: name ? `Sandbox: ${name}` : "Real money",
      }));
      return {
        title: "Bank",
        lead: state && `${describeReading(state)}.`,
        actions: [
          Boolean(state?.waiting) && <Button href={inScope(at("bank", "ignore"), scope)}>Ignore old lines</Button>,
          <Button href={inScope(at("bank", "import"), scope)} primary>
            Import a statement
          </Button>,
        ],
        body: [
          scopes.length > 1 && <Tabs label="Whose money" links={scopes} current={toQueue(scope).href} />,
          <FilterTabs
            label="Filter by status"
            links={TransferStatus.options.map((it) => ({ href: hrefOf(it), label: humanize(it) }))}
            current={hrefOf(status)}
          />,
          <Card>
            <Table
              rows={transfers}
              figures={["Amount"]}
              columns={{
                Transfer: ({ id, payer, text }) => (
                  <Named href={at("bank", id)} name={payer ?? (text.slice(0, 80) || "No description")}>
                    {payer && <bdi>{text.slice(0, 80)}</bdi>}
                  </Named>
                ),
                Day: ({ received_on }) => <time>{formatDate(received_on)}</time>,
                Amount: ({ amount, remaining, currency }) => <Money amount={remaining || amount} currency={currency} />,
                [status === "unmatched" ? "Likeliest" : "Customer"]: (transfer) =>
                  status !== "ignored" && <Likeliest transfer={transfer} />,
              }}
              actions={(transfer) =>
                isPlain(transfer) ? (
                  <Post to={at("bank", transfer.id, "accept", transfer.suggestions[0]?.customer_id ?? "")}>Match</Post>
                ) : (
                  <Button href={at("bank", transfer.id)}>{status === "unmatched" ? "Review" : "View"}</Button>
                )
              }
              empty={
                <Empty icon="check" title={`No ${status} transfers`}>
                  A credit waits here when nothing in it says for certain whose it is.
                </Empty>
              }
            />
          </Card>,
        ],
      };
    },
    { filters: ["status", "app_id"] },
  ),

  adminPage("/bank/ignore", async (call, { query }) => {
    const scope = await scopeFor(call, query.app_id);
    return {
      title: "Ignore old lines",
      lead: "For the credits of a first import that were dealt with long ago. Any of them can still be matched later.",
      back: toQueue(scope),
      form: action({
        fields: { through: { label: "Up to and including", type: "date" } },
        schema: z.object({ through: CalendarDate }),
        submit: "Ignore them",
        async effect({ through }) {
          const count = await countWaitingThrough(call, scope, through);
          return { facts: count, view: <p>{plural(count, "transfer")} will leave the queue.</p> };
        },
        run: ({ through }) => ignoreThrough(call, scope, through),
        done: ({ ignored }) => ({ message: `${plural(ignored, "transfer")} ignored.` }),
      }),
    };
  }),
];

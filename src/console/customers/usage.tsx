import { getCustomer } from "../../billing/customers.ts";
import { getUsage, listUsageRecords, withdrawUsage } from "../../billing/usage/usage.ts";
import { UsageRecordKey, UsageRecordQuery } from "../../sdk/contract/pricing/usage.ts";
import { meterName } from "../../ui/account/prices.ts";
import { Button, Card, Empty, Tabs, Time } from "../../ui/components.tsx";
import { formatDate, formatNumber } from "../../ui/format.ts";
import { parsePlainly } from "../../ui/forms/form.tsx";
import { PAGE_SIZE, Table } from "../../ui/table.tsx";
import { adminPage, at } from "../auth.ts";
import { accountAction, PREVIEW_LABEL } from "../effect.tsx";
import { toCustomer } from "../parts.tsx";
import { customerForm } from "./customer-forms.ts";

export const usagePages = [
  adminPage(
    "/customers/:id/usage",
    async (call, { params, query }) => {
      const [customer, { meters }, records] = await Promise.all([
        getCustomer(call, params),
        getUsage(call, params),
        listUsageRecords(call, params, parsePlainly(UsageRecordQuery, { ...query, limit: PAGE_SIZE })),
      ]);
      const nameOf = (code: string) => meterName(meters.find((meter) => meter.code === code) ?? { code });
      const here = (meter?: string) => at("customers", customer.id, "usage") + (meter ? `?meter=${meter}` : "");
      const tabs = [
        { href: here(), label: "All" },
        ...meters.map(({ code }) => ({ href: here(code), label: nameOf(code) })),
      ];
      const withdraw = at("customers", customer.id, "withdraw-usage");
      return {
        title: "Usage records",
        lead: "By meter, and then by id. One can be withdrawn until it is charged.",
        back: toCustomer(customer),
        actions: meters.length > 0 && <Button href={withdraw}>Withdraw by id</Button>,
        body: [
          meters.length > 1 && <Tabs label="Meters" links={tabs} current={here(query.meter)} />,
          <Card>
            <Table
              rows={records}
              figures={["Quantity"]}
              columns={{
                Id: ({ id }) => <bdi>{id}</bdi>,
                Meter: ({ meter }) => <bdi>{nameOf(meter)}</bdi>,
                "Used on": ({ day }) => <time>{formatDate(day)}</time>,
                Recorded: ({ recorded_at }) => <Time at={recorded_at} />,
                Quantity: ({ quantity }) => formatNumber(quantity),
              }}
              actions={({ id, meter }) => (
                <Button href={`${withdraw}?${new URLSearchParams({ meter, id })}`}>Withdraw</Button>
              )}
              empty={
                <Empty icon="bolt" title="No records">
                  Your app sends them as the customer uses what is metered.
                </Empty>
              }
            />
          </Card>,
        ],
      };
    },
    { filters: ["meter"] },
  ),

  customerForm("withdraw-usage", async (call, customer, { c }) => {
    const { meters } = await getUsage(call, customer);
    const { meter, id } = c.req.query();
    return {
      title: "Withdraw a usage record",
      lead: "It no longer counts, and its id is free again. One that is invoiced needs a credit note instead.",
      form: accountAction(call, {
        fields: {
          meter: { label: "Meter", value: meter, options: meters.map((meter) => [meter.code, meterName(meter)]) },
          id: { label: "The record's id", value: id, hint: "As your app sent it.", read: (text) => text },
        },
        schema: UsageRecordKey,
        submit: "Withdraw record",
        preview: PREVIEW_LABEL,
        danger: true,
        facts: (record) => record,
        run: (call, record) => withdrawUsage(call, customer, record),
        done: ({ quantity }) => ({ message: `The record of ${formatNumber(quantity)} is withdrawn.` }),
      }),
    };
  }),
];

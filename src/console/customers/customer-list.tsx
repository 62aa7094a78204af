import { listCustomers } from "../../billing/customer-list.ts";
import { findRecords } from "../../billing/mentions.ts";
import { type Customer, CustomerQuery } from "../../sdk/contract/accounts/customers.ts";
import { BillingStatus } from "../../sdk/contract/entitlement.ts";
import { describeItems } from "../../ui/account/prices.ts";
import { Button, Card, Empty, Filter, Money, Named, Search, Time } from "../../ui/components.tsx";
import { parsePlainly } from "../../ui/forms/form.tsx";
import { pageOf, Table } from "../../ui/table.tsx";
import { adminPage, at } from "../auth.ts";
import { mentionAddress, mentionName } from "../changes.tsx";
import { StatusBadge } from "../parts.tsx";

export const customerListPage = adminPage(
  "/customers",
  async (call, { query }) => {
    const { search, status, app_id } = parsePlainly(CustomerQuery, {
      ...query,
      search: query.search?.trim() || undefined,
    });
    const [customers, records] = await Promise.all([
      listCustomers(call, { ...pageOf(query), search, status, app_id }),
      search ? findRecords(call, search, app_id) : [],
    ]);
    const foundBy = ({ id }: Customer) =>
      records
        .filter(({ customer_id }) => customer_id === id)
        .map((record) => (
          <a class="line" href={mentionAddress(record, id)}>
            {mentionName(record)}
          </a>
        ));
    return {
      title: "Customers",
      actions: (
        <Button href={at("customers", "new")} primary>
          New customer
        </Button>
      ),
      body: [
        <div class="toolbar">
          <Filter name="status" values={["", ...BillingStatus.options]} current={status} />
          <Search name="search" label="Name, email, invoice or reference" value={search} />
        </div>,
        <Card>
          <Table
            rows={customers}
            figures={["Balance"]}
            columns={{
              Customer: (customer) => (
                <Named href={at("customers", customer.id)} name={customer.name}>
                  {customer.email ?? customer.external_ref}
                  {foundBy(customer)}
                </Named>
              ),
              Status: (customer) => <StatusBadge {...customer} />,
              Plan: ({ subscription }) => subscription && <bdi>{describeItems(subscription)}</bdi>,
              Since: ({ created_at }) => <Time at={created_at} />,
              Balance: ({ balance, currency }) => currency && <Money amount={balance} currency={currency} />,
            }}
            empty={
              <Empty icon="people" title={search || status ? "Nobody matches" : "No customers yet"}>
                {search || status
                  ? "Search takes the start of any words of a name, an email address, a customer's reference or id, an invoice's number, or a bank reference."
                  : "Your app creates them through the API as people register. You can also add one here."}
              </Empty>
            }
          />
        </Card>,
      ],
    };
  },
  { filters: ["search", "status", "app_id", "mode"] },
);

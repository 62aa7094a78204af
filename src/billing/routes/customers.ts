import { getApp } from "../../identity/apps.ts";
import { adminKey, anyKey, appKey } from "../../identity/guards.ts";
import { routesBehind } from "../../platform/http/route.ts";
import {
  AccountChange,
  BlockedQuery,
  ClockMove,
  Customer,
  CustomerChanges,
  CustomerQuery,
  NewCustomer,
  TemporaryAccess,
} from "../../sdk/contract/accounts/customers.ts";
import { AppClock } from "../../sdk/contract/apps.ts";
import { Balance, BalanceQuery, Movement } from "../../sdk/contract/books/ledger.ts";
import { ModePage, Page, PageQuery } from "../../sdk/contract/common.ts";
import { Entitlement } from "../../sdk/contract/entitlement.ts";
import { moveAppClock } from "../app-clock.ts";
import { listCustomers } from "../customer-list.ts";
import { createCustomer, endAccess, getCustomer, grantAccess, moveClock, updateCustomer } from "../customers.ts";
import type { BillingDeps } from "../deps.ts";
import { getEntitlement } from "../entitlement.ts";
import { getBalance, listMovements } from "../reports/balances.ts";
import { listBlocked } from "../reports/reports.ts";
import { sayingMode } from "../store/mode.ts";
import { listAccountChanges } from "../trail.ts";

const own = routesBehind(appKey<BillingDeps>(), "Customers");
const admin = routesBehind(adminKey<BillingDeps>(), "Customers");
const either = routesBehind(anyKey<BillingDeps>(), "Customers");

const movingAppClock = {
  method: "post",
  description:
    "A customer who is ahead stays there, and a new one starts at this time. While any are `remaining`, send it again.",
  body: ClockMove,
  response: AppClock,
  refusals: { 403: "`sandbox_only`", 422: "`clock_backwards`" },
} as const;

export const customerRoutes = [
  own(
    {
      method: "get",
      path: "/v1/customers/{external_ref}/entitlement",
      summary: "Get whether a customer may write",
      response: Entitlement,
      refusals: { 404: "`customer_not_found`" },
    },
    (call, { params }) => getEntitlement(call, params),
  ),
  own(
    {
      method: "post",
      path: "/v1/customers",
      summary: "Create a customer",
      description: "Where the `external_ref` exists, this answers 200 with that customer and changes nothing.",
      body: NewCustomer,
      status: 201,
      response: Customer,
      refusals: { 404: "`plan_not_found`", 409: "`plan_archived`, `currency_mismatch`" },
    },
    async (call, { body }) => {
      const { customer, created } = await createCustomer(call, body);
      return created ? customer : Response.json(customer);
    },
  ),
  either(
    {
      method: "get",
      path: "/v1/customers",
      summary: "List or search customers",
      query: CustomerQuery,
      response: ModePage(Customer),
    },
    (call, { query }) => sayingMode(call, query, listCustomers),
  ),
  own(
    { method: "get", path: "/v1/customers/{external_ref}", summary: "Get a customer", response: Customer },
    (call, { params }) => getCustomer(call, params),
  ),
  own(
    {
      method: "patch",
      path: "/v1/customers/{external_ref}",
      summary: "Update a customer's details",
      body: CustomerChanges,
      response: Customer,
    },
    (call, { params, body }) => updateCustomer(call, params, body),
  ),
  own(
    {
      method: "post",
      path: "/v1/customers/{external_ref}/clock",
      summary: "Stop a customer's clock at a later time",
      description: "It answers once all that fell due has happened.",
      body: ClockMove,
      response: Customer,
      refusals: { 403: "`sandbox_only`", 422: "`clock_backwards`" },
    },
    (call, { params, body }) => moveClock(call, params, body.now),
  ),
  own(
    { ...movingAppClock, path: "/v1/app/clock", summary: "Stop every customer's clock at a later time" },
    (call, { body }) => moveAppClock(call, body.now),
  ),
  admin(
    { ...movingAppClock, path: "/v1/apps/{id}/clock", summary: "Stop the clock of any sandbox app's customers" },
    async (call, { params, body }) => moveAppClock({ ...call, app: await getApp(call, params.id) }, body.now),
  ),
  own(
    {
      method: "get",
      path: "/v1/reports/blocked",
      summary: "List who is blocked, or soon will be if nothing is paid",
      query: BlockedQuery,
      response: Page(Customer),
    },
    (call, { query }) => listBlocked(call, call.app, query),
  ),
  admin(
    { method: "get", path: "/v1/accounts/{id}", summary: "Get any app's customer by id", response: Customer },
    (call, { params }) => getCustomer(call, params),
  ),
  own(
    {
      method: "get",
      path: "/v1/customers/{external_ref}/balance",
      summary: "Get a customer's balance as of a day",
      query: BalanceQuery,
      response: Balance,
    },
    (call, { params, query }) => getBalance(call, params, query),
  ),
  admin(
    {
      method: "get",
      path: "/v1/accounts/{id}/balance",
      summary: "Get any app's customer's balance as of a day",
      query: BalanceQuery,
      response: Balance,
    },
    (call, { params, query }) => getBalance(call, params, query),
  ),
  admin(
    {
      method: "get",
      path: "/v1/accounts/{id}/movements",
      summary: "List each movement of a customer's money",
      query: PageQuery,
      response: Page(Movement),
    },
    (call, { params, query }) => listMovements(call, params, query),
  ),
  admin(
    {
      method: "get",
      path: "/v1/accounts/{id}/audit",
      summary: "List each change to a customer's account, and who made it",
      query: PageQuery,
      response: Page(AccountChange),
    },
    (call, { params, query }) => listAccountChanges(call, params, query),
  ),
  admin(
    {
      method: "post",
      path: "/v1/accounts/{id}/grant-access",
      summary: "Allow writes until a time, whatever the status",
      body: TemporaryAccess,
      response: Customer,
    },
    (call, { params, body }) => grantAccess(call, params, body),
  ),
  admin(
    { method: "post", path: "/v1/accounts/{id}/end-access", summary: "End temporary access now", response: Customer },
    (call, { params }) => endAccess(call, params),
  ),
];

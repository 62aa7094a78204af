import { appKey } from "../../identity/guards.ts";
import { routesBehind } from "../../platform/http/route.ts";
import { EmailRecord } from "../../sdk/contract/accounts/emails.ts";
import { Page, PageQuery } from "../../sdk/contract/common.ts";
import type { BillingDeps } from "../deps.ts";
import { listCustomerEmails } from "../notices/read.ts";

export const emailRoutes = [
  routesBehind(appKey<BillingDeps>(), "Customers")(
    {
      method: "get",
      path: "/v1/customers/{external_ref}/emails",
      summary: "List a customer's emails",
      query: PageQuery,
      response: Page(EmailRecord),
    },
    (call, { params, query }) => listCustomerEmails(call, params, query),
  ),
];

import { appKey } from "../../identity/guards.ts";
import { routesBehind } from "../../platform/http/route.ts";
import { Page } from "../../sdk/contract/common.ts";
import {
  NewUsage,
  Usage,
  UsageBatch,
  UsageRecord,
  UsageRecorded,
  UsageRecordKey,
  UsageRecordQuery,
} from "../../sdk/contract/pricing/usage.ts";
import type { BillingDeps } from "../deps.ts";
import { recordUsage, recordUsageBatch } from "../usage/record.ts";
import { getUsage, listUsageRecords, withdrawUsage } from "../usage/usage.ts";

const own = routesBehind(appKey<BillingDeps>(), "Usage");
const path = "/v1/customers/{external_ref}/usage";

export const usageRoutes = [
  own(
    {
      method: "post",
      path,
      summary: "Record usage",
      description: "It is billed on the next renewal, or on a last invoice. So is one that comes late, or past a cap.",
      body: NewUsage,
      response: UsageRecorded,
    },
    (call, { params, body }) => recordUsage(call, params.external_ref, body),
  ),
  own(
    {
      method: "post",
      path: "/v1/usage",
      summary: "Record usage in a batch, for any customers",
      description: "All are recorded, or none is and `errors` names those at fault.",
      body: UsageBatch,
      maxBytes: 1024 * 1024,
      response: UsageRecorded,
    },
    (call, { body }) => recordUsageBatch(call, body.records),
  ),
  own({ method: "get", path, summary: "Get the running period's usage", response: Usage }, (call, { params }) =>
    getUsage(call, params),
  ),
  own(
    {
      method: "get",
      path: `${path}/records`,
      summary: "List the records of the last 100 days, by meter and id",
      query: UsageRecordQuery,
      response: Page(UsageRecord),
    },
    (call, { params, query }) => listUsageRecords(call, params, query),
  ),
  own(
    {
      method: "post",
      path: `${path}/withdraw`,
      summary: "Withdraw a record that is not invoiced yet",
      description: "Its id can then be recorded again.",
      body: UsageRecordKey,
      response: UsageRecord,
      refusals: { 404: "`customer_not_found`, `usage_record_not_found`", 409: "`usage_billed`" },
    },
    (call, { params, body }) => withdrawUsage(call, params, body),
  ),
];

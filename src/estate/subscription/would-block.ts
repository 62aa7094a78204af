import { inArray } from "drizzle-orm";
import { listOf } from "../../platform/db/d1.ts";
import { timestamp } from "../../platform/time.ts";
import type { BlockedQuery } from "../../sdk/contract/accounts/customers.ts";
import type { WouldBlockReport } from "../../sdk/contract/estate.ts";
import type { EstateDeps } from "../deps.ts";
import { owners } from "../schema.ts";
import { askBilling } from "./ask-billing.ts";
import { getEnforcement } from "./enforcement.ts";
import { countUnknownOwners, presentOwner, selectOwners } from "./owners.ts";

/** Billing says who and when, so the report does not lean on the mirror. The estate adds how to reach them. */
export async function reportWouldBlock(deps: EstateDeps, query: BlockedQuery): Promise<WouldBlockReport> {
  const page = await askBilling(deps, (client, options) => client.reports.blocked(query, options));
  const rows = await selectOwners(deps, inArray(owners.id, listOf(page.data.map((customer) => customer.external_ref))));
  const data = page.data.flatMap(({ external_ref, status, allowed, blocks_at }) => {
    const row = rows.find(({ owner }) => owner.id === external_ref);
    if (!row) return [];
    const { observed_writes, last_observed_at } = row.owner;
    const observed = { observed_writes, last_observed_at: timestamp(last_observed_at) };
    return [{ ...presentOwner(row), billing_status: status, blocked_now: !allowed, blocks_at, ...observed }];
  });
  const { mode } = await getEnforcement(deps);
  return { data, next_cursor: page.next_cursor, mode, unknown_owners: await countUnknownOwners(deps) };
}

import { eq, type SQLWrapper, sql } from "drizzle-orm";
import { apps } from "../../identity/schema.ts";
import { invalidField } from "../../platform/http/problem.ts";
import type { AdminFilters } from "../../sdk/contract/books/invoices.ts";
import type { Mode } from "../../sdk/contract/common.ts";
import type { BooksReader } from "../deps.ts";
import { customers } from "./schema.ts";

// Live and sandbox money never share a list or a total. Live is the default wherever there is a live app.

export function inMode(appId: SQLWrapper, mode?: Mode) {
  const sandbox = mode ? Number(mode === "sandbox") : sql`(select min(sandbox) from ${apps})`;
  return sql`${appId} in (select id from ${apps} where sandbox = ${sandbox})`;
}

/** The mode that these filters show. An app, or a customer, has only one. */
export async function modeOf(call: BooksReader, { mode, app_id, customer_id }: AdminFilters): Promise<Mode> {
  const ofCustomer = customer_id && sql`(select app_id from ${customers} where id = ${customer_id})`;
  const named = call.app?.id ?? app_id ?? ofCustomer;
  const asked = named ? mode : (mode ?? call.mode);
  if (asked && !named) return asked;
  const lowest = call.db.select({ sandbox: sql<number | null>`min(sandbox)` }).from(apps);
  const first = call.app ?? (await lowest.where(named ? eq(apps.id, named) : undefined).get());
  const own = first?.sandbox ? "sandbox" : "live";
  if (asked && asked !== own) throw invalidField("mode", `Must be ${own}, as the app is, or be left out`);
  return own;
}

/** A page of a list, and the mode that it shows. */
export async function sayingMode<Call extends BooksReader, Query extends AdminFilters, Listed>(
  call: Call,
  query: Query,
  list: (call: Call, query: Query) => Promise<Listed>,
) {
  const mode = await modeOf(call, query);
  return { mode, ...(await list(call, { ...query, mode })) };
}

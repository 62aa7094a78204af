import { describeAccess, gatherEvidence, NO_EVIDENCE, verdictOn } from "../sdk/client/explain.ts";
import { type Client, paginate } from "../sdk/client/index.ts";
import type { Explanation, WouldBlockReport } from "../sdk/contract/estate.ts";
import { formatMoney } from "../sdk/contract/money.ts";
import { pageQuery } from "./api.ts";
import { type CommonOptions, findConnection } from "./connection.ts";
import { askEstate } from "./estate.ts";
import { asFailure, Failure } from "./failure.ts";
import { show, table } from "./output.ts";

const section = (title: string, rows: string[][]) =>
  rows.length === 0 ? [] : ["", title, ...table(rows).map((row) => `  ${row}`)];

async function explainFromBilling(app: Client, ref: string): Promise<Explanation> {
  const [{ name }, billing] = await Promise.all([app.customers.get(ref), app.entitlement(ref)]).catch(async (error) => {
    if (error.code !== "customer_not_found") throw error;
    const unknown = `The app ${(await app.app()).name} has no customer with the external_ref ${ref} (customer_not_found).`;
    throw new Failure(`${unknown} Its gate lets an unknown customer write.`);
  });
  let billing_error = null;
  const evidence = await gatherEvidence(app, ref).catch((error) => {
    billing_error = `Invoices, slips and deliveries could not be read. ${asFailure(error).message}`;
    return NO_EVIDENCE;
  });
  const verdict = verdictOn(billing, billing.enforcement, describeAccess(billing), evidence);
  return { owner_id: ref, name, ...verdict, billing, billing_error, cached: null };
}

export async function explain(ref: string, options: CommonOptions) {
  const connection = findConnection(options);
  const estate = await askEstate(connection, (ops) =>
    ops.get<Explanation>(`/ops/owners/${encodeURIComponent(ref)}/explain`),
  );
  const found = estate ?? (await explainFromBilling(connection.app(), ref));
  const { billing, cached } = found;
  const age = cached && `${cached.fresh ? "fresh" : "expired"}, read at ${cached.fetched_at}`;
  show(
    options,
    { external_ref: ref, ...found },
    `${found.name}. ${found.cause}`,
    "",
    ...table([
      ["Mode", found.mode],
      ["Billing says", billing?.status ?? found.billing_error ?? "no such customer"],
      ...(estate ? [["Cached", cached ? `${cached.entitlement.status} (${age})` : "nothing"]] : []),
      ...(billing && found.billing_error ? [["Missing", found.billing_error]] : []),
    ]),
    ...section(
      "Unpaid invoices",
      found.unpaid_invoices.map((it) => [
        `#${it.printed_number}`,
        it.kind,
        formatMoney(it.balance, it.currency),
        `due ${it.due_on}`,
      ]),
    ),
    ...section(
      "Slips waiting for review",
      found.pending_slips.map((slip) => [slip.id, `sent ${slip.created_at}`]),
    ),
    ...section(
      "Failed deliveries",
      found.failed_deliveries.map((it) => [
        it.event_id,
        it.status,
        `last answer ${it.response_code ?? "none"}`,
        it.held ? `held: ${it.held}` : "",
      ]),
    ),
  );
}

type Blocked = Pick<
  WouldBlockReport["data"][number],
  "owner_id" | "name" | "billing_status" | "blocked_now" | "blocks_at"
> & {
  email: string | null;
  /** Only the estate counts them. */
  observed_writes?: number;
};

async function blockedInBilling(app: Client, days: number) {
  const customers = await Array.fromAsync(paginate((page) => app.reports.blocked({ ...page, days })));
  const data = customers.map(({ external_ref, name, email, status, allowed, blocks_at }): Blocked => {
    return { owner_id: external_ref, name, email, billing_status: status, blocked_now: !allowed, blocks_at };
  });
  return { mode: (await app.app()).enforcement, data };
}

export async function wouldBlock(options: CommonOptions & { days: number }) {
  const connection = findConnection(options);
  const estate = await askEstate(connection, async (ops) => {
    const read = (page: object) =>
      ops.get<WouldBlockReport>(`/ops/would-block?days=${options.days}&${pageQuery(page)}`);
    return { ...(await read({ limit: 1 })), data: await Array.fromAsync(paginate(read)) };
  });
  const listed =
    estate && !connection.has("billing_url", "app_key")
      ? estate
      : await blockedInBilling(connection.app(), options.days);
  const landlords = new Map(estate?.data.map((owner) => [owner.owner_id, owner]));
  const data = listed.data.map((customer) => ({
    external_ref: customer.owner_id,
    ...customer,
    ...landlords.get(customer.owner_id),
  }));
  const { mode } = estate ?? listed;
  const blocked_now = data.filter((customer) => customer.blocked_now).length;
  const totals = { blocked_now, blocked_soon: data.length - blocked_now, unknown: estate?.unknown_owners ?? 0 };
  const heading = ["BLOCKED", "STATUS", ...(estate ? ["WRITES"] : []), "CUSTOMER", "EMAIL", "NAME"];
  const rows = data.map((customer) => [
    customer.blocked_now ? "now" : (customer.blocks_at ?? ""),
    customer.billing_status ?? "",
    ...(estate ? [String(customer.observed_writes ?? "")] : []),
    customer.external_ref,
    customer.email ?? "",
    customer.name,
  ]);
  show(
    options,
    { mode, totals, data },
    ...(rows.length > 0 ? [...table([heading, ...rows]), ""] : []),
    `With enforcement on, ${totals.blocked_now} would be blocked now, and ${totals.blocked_soon} more within ${options.days} days. The mode is ${mode}.`,
    ...(totals.unknown > 0 ? [`Billing has said nothing yet of ${totals.unknown} more: see doorbell backfill.`] : []),
  );
}

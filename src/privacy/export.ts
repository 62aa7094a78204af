import { makeZip } from "client-zip";
import { and } from "drizzle-orm";
import { presentTransfer } from "../billing/bank/queue.ts";
import { transfers } from "../billing/bank/schema.ts";
import { listCardCharges, savedCardOf } from "../billing/cards/cards.ts";
import { listCreditNotes } from "../billing/documents/credit-notes.ts";
import { listInvoices } from "../billing/documents/invoices.ts";
import { ownTransfers } from "../billing/erase.ts";
import { listCustomerEmails } from "../billing/notices/read.ts";
import { listPayments } from "../billing/payments.ts";
import { listRefunds } from "../billing/refunds.ts";
import { listMovements } from "../billing/reports/balances.ts";
import { getSlipFile, listCustomerSlips, slipFileName } from "../billing/slips.ts";
import type { CustomerKey } from "../billing/store/load.ts";
import { listAccountChanges } from "../billing/trail.ts";
import { listUsageRecords } from "../billing/usage/usage.ts";
import { commit } from "../identity/commit.ts";
import { paging, toPage } from "../platform/db/paging.ts";
import { asProblem } from "../platform/http/serve.ts";
import type { Customer } from "../sdk/contract/accounts/customers.ts";
import type { Slip } from "../sdk/contract/books/slips.ts";
import { MAX_PAGE_SIZE, type Page, type PageQuery } from "../sdk/contract/common.ts";
import type { WebhookCall } from "../webhooks/deps.ts";
import { listEndpoints } from "../webhooks/endpoints/endpoints.ts";
import { listEvents } from "../webhooks/events/feed.ts";
import { openCustomer, type PrivacyCall } from "./erase.ts";

/** A page is 100 records. These keep an export within an invocation's 1,000 D1 calls. */
const MAX_PAGES = 100;
const MAX_FILES = 300;

type List = (page: PageQuery) => Promise<Page<unknown>>;

async function listTransfers({ db }: PrivacyCall, id: string, query: PageQuery) {
  const { where, orderBy, limit } = paging(transfers.seq, query);
  const rows = await db
    .select()
    .from(transfers)
    .where(and(ownTransfers(id), where))
    .orderBy(orderBy)
    .limit(limit);
  return toPage(rows, query, (line) => {
    const { id, amount, currency, received_on, payer, payer_account, text, references } = presentTransfer(line, []);
    return { id, amount, currency, received_on, payer, payer_account, text, references };
  });
}

const listsOf = (call: PrivacyCall, webhooks: WebhookCall, { id, external_ref }: Customer): Record<string, List> => ({
  invoices: (page) => listInvoices(call, { ...page, customer_id: id }),
  "credit-notes": (page) => listCreditNotes(call, { ...page, customer_id: id }),
  payments: (page) => listPayments(call, { ...page, customer_id: id }),
  refunds: (page) => listRefunds(call, { ...page, customer_id: id }),
  movements: (page) => listMovements(call, { id }, page),
  slips: (page) => listCustomerSlips(call, { id }, page),
  "bank-transfers": (page) => listTransfers(call, id, page),
  "card-charges": (page) => listCardCharges(call, { id }, page),
  emails: (page) => listCustomerEmails(call, { id }, page),
  changes: (page) => listAccountChanges(call, { id }, page),
  endpoints: (page) => listEndpoints({ ...call, ...webhooks }, { ...page, external_ref }),
  usage: (page) => listUsageRecords(call, { id }, page),
  events: (page) => listEvents(webhooks, { ...page, external_ref }),
});

/** An event is JSON text already, and is kept to the byte. */
const jsonOf = (item: unknown) => (typeof item === "string" ? item : JSON.stringify(item, null, 2));

async function* filesOf(call: PrivacyCall, webhooks: WebhookCall, customer: Customer & { card: unknown }) {
  const lacking: string[] = [];
  const slips: Slip[] = [];
  /** The answer has begun, so a failure can be told only in the archive. Thrown, it would be logged with its query. */
  const lack = (what: string) => (error: unknown) => void lacking.push(`${what}: ${asProblem(error, call).message}`);

  async function* textsOf(kind: string, list: List) {
    let after: string | undefined;
    yield "[\n";
    for (let pages = 1; ; pages++) {
      const page = await list({ limit: MAX_PAGE_SIZE, order: "oldest", after }).catch(lack(`The rest of ${kind}.json`));
      if (!page?.data.length) break;
      yield (after ? ",\n" : "") + page.data.map(jsonOf).join(",\n");
      if (kind === "slips") slips.push(...(page.data as Slip[]).filter(({ size }) => size > 0));
      if (!page.next_cursor) break;
      after = page.next_cursor;
      if (pages < MAX_PAGES) continue;
      lacking.push(`The rest of ${kind}.json, after the cursor ${after}`);
      break;
    }
    yield "\n]\n";
  }

  yield { name: "customer.json", input: jsonOf(customer) };
  for (const [kind, list] of Object.entries(listsOf(call, webhooks, customer))) {
    yield { name: `${kind}.json`, input: textsOf(kind, list) };
  }
  for (const slip of slips.slice(0, MAX_FILES)) {
    const file = await getSlipFile(call, slip.id).catch(lack(`The file of ${slip.id}`));
    if (file) yield { name: `slips/${slipFileName(slip)}`, input: file };
  }
  for (const { id } of slips.slice(MAX_FILES)) lacking.push(`The file of ${id}, which is at /v1/slips/${id}/file`);
  if (lacking.length > 0) yield { name: "INCOMPLETE.txt", input: `This archive lacks:\n${lacking.join("\n")}\n` };
}

/** All that is held about a customer, as a ZIP archive that is written while it is sent. */
export async function exportCustomer(call: PrivacyCall, key: CustomerKey): Promise<Response> {
  const { customer, webhooks } = await openCustomer(call, key);
  const card = await savedCardOf(call, customer);
  await commit(call, { statements: [], audit: { action: "customer.exported", subject: customer.id } });
  return new Response(makeZip(filesOf(call, webhooks, { ...customer, card })), {
    headers: {
      "content-type": "application/zip",
      "content-disposition": `attachment; filename="${customer.id}.zip"`,
      "cache-control": "private, no-store",
    },
  });
}

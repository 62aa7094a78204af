import { and, eq, type SQL, sql } from "drizzle-orm";
import type { DbDeps } from "../platform/db/d1.ts";
import { paging, toPage } from "../platform/db/paging.ts";
import { found } from "../platform/http/problem.ts";
import type { AdminFilters } from "../sdk/contract/books/invoices.ts";
import type { Transfer } from "../sdk/contract/books/payments.ts";
import type { ApprovalPreview, SlipForReview, SlipQuery } from "../sdk/contract/books/slips.ts";
import { settleNow } from "./bank/matching/settle.ts";
import { findOnStatements, paymentProved, reconsider, refuseRepeat } from "./bank/typed.ts";
import { printedNumber } from "./core/money/ledger.ts";
import { approve, approveAsPaid, reject } from "./core/money/slips.ts";
import type { BooksReader } from "./deps.ts";
import { finesRemoved } from "./reports/effect.ts";
import { presentSlip } from "./slips.ts";
import { execute, rehearse } from "./store/execute.ts";
import { filtered, pageIn } from "./store/lists.ts";
import { type BillingCall, ownerOf, visibleTo } from "./store/load.ts";
import { readCurrent } from "./store/schedule.ts";
import { customers, slips } from "./store/schema.ts";

const duplicates = sql`(
  select json_group_array(json_object('id', id, 'customer_id', customer_id, 'status', status))
  from (select * from ${slips} other where other.hash = ${slips.hash} and other.seq <> ${slips.seq} limit 10)
)`.mapWith((text): SlipForReview["duplicates"] => JSON.parse(text));

/** One number that sorts blocked customers first and then by age, and so also serves as the cursor. */
const queuePosition = sql<number>`(${customers.allowed} * 100000000000000 + ${slips.seq})`;

const selectSlips = ({ db }: DbDeps, seq: SQL<number> = sql`${slips.seq}`) =>
  db
    .select({ seq, slip: slips, customer: customers, duplicates })
    .from(slips)
    .innerJoin(customers, eq(customers.id, slips.customer_id));

function present({
  slip,
  customer,
  duplicates,
  stale = false,
}: Awaited<ReturnType<typeof selectSlips>>[number] & { stale?: boolean }): SlipForReview {
  const { id, app_id, external_ref, name, status, allowed, balance } = customer;
  const about = { id, app_id, external_ref, name, status, allowed, balance, stale };
  return { ...presentSlip(slip), reviewed_by: slip.reviewed_by, customer: about, duplicates };
}

export async function getSlip(call: BillingCall, id: string) {
  const read = () => selectSlips(call).where(and(eq(slips.id, id), visibleTo(call, slips)));
  return present(found((await readCurrent(call, read, ({ customer }) => customer))[0], "slip"));
}

/** With `status: "pending"`, this is the review queue. */
export async function listSlips(call: BillingCall, query: SlipQuery & AdminFilters) {
  const position = query.status === "pending" ? queuePosition : undefined;
  const { where, orderBy, limit } = paging(position ?? slips.seq, query);
  const wanted = and(where, filtered(call, slips, query), query.status && eq(slips.status, query.status));
  const page = position ? wanted : pageIn(slips, wanted, orderBy, limit);
  const read = () => selectSlips(call, position).where(page).orderBy(orderBy).limit(limit);
  return toPage(await readCurrent(call, read, ({ customer }) => customer), query, present);
}

const subjectOf = (call: BooksReader, id: string) => ({ thing: "slip", customers: ownerOf(call, slips, id), slip: id });

/** Where a statement has credited this money under this reference, the slip is approved and nothing is paid again. */
export async function approveSlip(call: BillingCall, id: string, transfer: Transfer) {
  const subject = subjectOf(call, id);
  const seen = await findOnStatements(call, subject.customers, transfer);
  const paid = transfer.separate ? undefined : paymentProved(seen);
  if (paid) {
    return execute(
      call,
      { ...subject, since: paid.received_on },
      approveAsPaid(id, paid.payment_id, call.actor),
      presentSlip,
    );
  }
  refuseRepeat(seen, transfer);
  // The transfer's day may be the slip's, which is not known until the slip is read.
  const { received_on: since = "ever", invoice_id: invoice } = transfer;
  const also = reconsider(call, transfer);
  const slip = await execute(
    call,
    { ...subject, since, invoice, also },
    approve(id, transfer, call.actor),
    presentSlip,
  );
  await settleNow(call, seen.waiting);
  return slip;
}

export const rejectSlip = (call: BillingCall, id: string, reason: string) =>
  execute(call, { ...subjectOf(call, id), since: "ever" }, reject(id, reason, call.actor), presentSlip);

/** Runs the real approval and saves nothing. By default the amount is the one claimed. */
export async function previewApproval(
  call: BillingCall,
  id: string,
  transfer: Partial<Transfer> = {},
): Promise<ApprovalPreview> {
  const { amount = (await getSlip(call, id)).amount } = transfer;
  const { before, after } = await rehearse(call, (call) =>
    approveSlip(call, id, { ...transfer, amount, reference: transfer.reference ?? id }),
  );
  const { balance, credit, status, allowed } = after.customer;
  return {
    applied: after.invoices.flatMap((invoice) => {
      const { id, number, kind, balance, paid } = invoice;
      const amount = paid - (before.invoices.find((old) => old.id === id)?.paid ?? 0);
      const printed_number = number === null ? null : printedNumber(invoice);
      return amount > 0
        ? [{ invoice_id: number === null ? null : id, number, printed_number, kind, amount, balance }]
        : [];
    }),
    fines_removed: finesRemoved({ before, after }),
    balance,
    credit,
    status,
    allowed,
    restores_access: allowed && !before.customer.allowed,
  };
}

import { and, eq, ne, sql } from "drizzle-orm";
import { emails } from "../email/schema.ts";
import { forgetAnswersAbout } from "../identity/idempotency.ts";
import { auditEntries, portalLinks } from "../identity/schema.ts";
import type { DbDeps, Statement } from "../platform/db/d1.ts";
import { Problem } from "../platform/http/problem.ts";
import type { Customer } from "../sdk/contract/accounts/customers.ts";
import { ERASED, parts, transfers } from "./bank/schema.ts";
import { cardCharges, savedCards } from "./cards/schema.ts";
import type { Command } from "./core/books.ts";
import { presentAccount } from "./customers.ts";
import type { SlipFiles } from "./deps.ts";
import { outbox } from "./outbox/schema.ts";
import { fileKey } from "./slips.ts";
import { execute } from "./store/execute.ts";
import { invoices, payments, refunds } from "./store/ledger-schema.ts";
import type { BillingCall } from "./store/load.ts";
import { accountChanges, customers, searchTerms, slips } from "./store/schema.ts";
import { unbilledUsage, usageRecords } from "./usage/schema.ts";

// Invoices and credit notes stay as they were issued, with the buyer's name, address and tax number, since tax law
// requires it. Amounts, dates and bank references stay too, or the books would not add up. The rest goes.

const R2_KEYS_PER_DELETE = 1000;

type Identity = Pick<Customer, "id" | "app_id" | "external_ref">;

/** The app's own id may be an email address, and ties the books to a person in any case. This stands in for it. */
export const erasedRef = (id: string) => `erased-${id}`;
export const isErased = ({ id, external_ref }: Identity) => external_ref === erasedRef(id);
export const IS_ERASED = sql`${customers.external_ref} = 'erased-' || ${customers.id}`;

type Unfinished = Pick<Customer, "allowed" | "status" | "balance" | "credit" | "slips_waiting">;

function refuseWhileInUse({ allowed, status, balance, credit, slips_waiting }: Unfinished, waits: string[] = []) {
  const steps = [
    status !== "none" && status !== "canceled" && "cancel the subscription",
    allowed && (status === "none" || status === "canceled") && "end their temporary access",
    balance > 0 && "collect or write off what they owe",
    credit > 0 && "refund their credit",
    slips_waiting > 0 && "review their slips",
    ...waits,
  ].filter(Boolean);
  if (steps.length === 0) return;
  const detail = `This customer cannot be erased yet. First ${new Intl.ListFormat("en-GB").format(steps as string[])}.`;
  throw new Problem(409, "customer_in_use", detail);
}

export async function assertErasable({ db }: DbDeps, customer: Customer) {
  const waits = await db.values<[string]>(sql`
    select 'wait for their card payment or refund to finish' as step from ${cardCharges}
      where customer_id = ${customer.id} and +due_at is not null
    union select 'wait for their last usage to be invoiced' from ${unbilledUsage}
      where customer_id = ${customer.id} and (sum > 0 or peak > 0)
    union select 'remove the charges that wait for their next invoice' from ${customers}
      where id = ${customer.id} and json_array_length(waiting) > 0`);
  refuseWhileInUse(customer, waits.flat());
}

/** Files are named by their content, so one that another customer has sent too is theirs, and stays. */
export async function deleteSlipFiles({ db, slipFiles }: DbDeps & SlipFiles, { id }: Identity) {
  const isShared = sql`exists (select 1 from ${slips} other where other.hash = ${slips.hash} and other.customer_id <> ${id})`;
  const own = await db
    .selectDistinct({ hash: slips.hash })
    .from(slips)
    .where(and(eq(slips.customer_id, id), sql`not ${isShared}`));
  const keys = own.map(({ hash }) => fileKey(hash));
  while (keys.length > 0) await slipFiles.delete(keys.splice(0, R2_KEYS_PER_DELETE));
}

/** Their lines of a statement, and the bank's reversals of those. A line that others share is as much the others'. */
export const ownTransfers = (id: string) => {
  const whole = sql`(select transfer_id from ${parts} mine where customer_id = ${id} and not exists (
    select 1 from ${parts} other join ${customers} owner on owner.id = other.customer_id
    where other.transfer_id = mine.transfer_id and owner.id <> ${id} and owner.external_ref <> 'erased-' || owner.id))`;
  return sql`${transfers.id} in ${whole} and ${transfers.remaining} = 0`;
};

function scrubbing(deps: DbDeps, { id, app_id, external_ref: ref }: Identity): Statement[] {
  const { db } = deps;
  const external_ref = erasedRef(id);
  const blanked = (column: string) => sql.raw(`iif(${column} is null, null, '${ERASED}')`);
  return [
    db.update(customers).set({ external_ref }).where(eq(customers.id, id)),
    db.update(invoices).set({ external_ref }).where(eq(invoices.customer_id, id)),
    db
      .update(payments)
      .set({ external_ref, reversal_reason: blanked("reversal_reason") })
      .where(eq(payments.customer_id, id)),
    db
      .update(refunds)
      .set({ external_ref, reason: ERASED, reversal_reason: blanked("reversal_reason") })
      .where(eq(refunds.customer_id, id)),
    db
      .update(slips)
      .set({ hash: sql`'erased-' || id`, size: 0, reason: blanked("reason"), reference: null, reference_key: null })
      .where(eq(slips.customer_id, id)),
    db
      .update(accountChanges)
      .set({ reason: null, subject: sql`iif(action in ('charge.added', 'usage.withdrawn'), null, subject)` })
      .where(eq(accountChanges.customer_id, id)),
    db.delete(searchTerms).where(and(eq(searchTerms.customer_id, id), ne(searchTerms.term, id.toLowerCase()))),
    db.delete(emails).where(eq(emails.owner_id, id)),
    db.delete(usageRecords).where(eq(usageRecords.customer_id, id)),
    db.delete(savedCards).where(eq(savedCards.customer_id, id)),
    db
      .update(cardCharges)
      .set({ checkout_url: null, note: null, save_card: false })
      .where(eq(cardCharges.customer_id, id)),
    db
      .update(transfers)
      .set({ payer: null, payer_account: null, text: ERASED, refs: [], folded: "", version: sql`version + 1` })
      .where(ownTransfers(id)),
    db.update(parts).set({ payer_account: null }).where(eq(parts.customer_id, id)),
    db.delete(outbox).where(and(eq(outbox.app_id, app_id), eq(outbox.external_ref, ref))),
    db.delete(portalLinks).where(and(eq(portalLinks.app_id, app_id), eq(portalLinks.external_ref, ref))),
    db
      .update(auditEntries)
      .set({ subject: `${app_id} ${external_ref}` })
      .where(eq(auditEntries.subject, `${app_id} ${ref}`)),
    forgetAnswersAbout(deps, id),
  ];
}

const erase = (check: (customer: Unfinished) => void): Command => ({
  action: "customer.erased",
  apply({ customer }) {
    check(customer);
    const blank = { email: null, address: null, tax_number: null, tax_exempt_reason: null, temporary_access: null };
    Object.assign(customer, blank, { name: "Erased customer", external_ref: erasedRef(customer.id) });
  },
});

/** Everything in the books' database, in one commit. */
export const eraseAccount = (
  call: BillingCall,
  customer: Identity,
  check: (customer: Unfinished) => void = refuseWhileInUse,
) =>
  execute(
    call,
    { thing: "customer", customers: eq(customers.id, customer.id), also: () => scrubbing(call, customer) },
    erase(check),
    (_, books) => presentAccount(books),
  );

import { sql } from "drizzle-orm";
import { batchByName, listOf } from "../../../platform/db/d1.ts";
import { isByTransfer } from "../../cards/schema.ts";
import { addDays } from "../../core/calendar.ts";
import type { BillingDeps } from "../../deps.ts";
import { type PaymentRow, payments, type RefundRow, refunds } from "../../store/ledger-schema.ts";
import { type CustomerRow, customers, type SlipRow, slips } from "../../store/schema.ts";
import { quotedIn } from "../reference.ts";
import { parts, type TransferRow, transfers } from "../schema.ts";
import { scopeOfApp } from "../scope.ts";
import { bankKeysOf } from "./keys.ts";

/** A transfer may be booked a weekend after it was sent, and files differ in which of its days they give. */
export const DAYS_TO_BOOK = 3;
/** How far from a line's day a slip or a typed payment is taken for the same money. */
export const NEAR_DAYS = 7;
/** A payer may speak up only when blocked, two weeks on. Much later, and it would be next month's money. */
export const DAYS_TO_TELL = 21;

export type Claimant = Pick<CustomerRow, "id" | "currency" | "clock" | "created_at" | "version"> & { seq: number };
export type KnownPayment = Pick<
  PaymentRow,
  "id" | "customer_id" | "amount" | "currency" | "received_on" | "slip_id" | "created_at"
> & { key: string; transfer_id: string | null; source: string | null; maybe_repeat: number | null };
export type SentRefund = Pick<RefundRow, "id" | "customer_id" | "amount" | "sent_on" | "reference">;
export type WaitingSlip = Pick<SlipRow, "id" | "customer_id" | "amount" | "currency" | "reference" | "created_at"> & {
  key: string | null;
};

/** Whom an account has paid for: the first and last by id, and whether a person ever said so. */
interface PayerAccount {
  account: string;
  first: string;
  last: string;
  taught: number;
}

const by = <Row, Key>(rows: Row[], keyOf: (row: Row) => Key) => new Map(rows.map((row) => [keyOf(row), row]));

/**
 * All that the books say about some lines of one scope, in two D1 calls. The first finds who is concerned. The second is
 * one snapshot of them, which holds for as long as their versions do.
 */
export async function gatherEvidence({ db }: BillingDeps, scope: string, lines: TransferRow[], also: string[] = []) {
  const keys = new Map(lines.map((line) => [line.id, bankKeysOf(line)]));
  const scoped = sql`(select ${`${scope} `} || value from json_each(${JSON.stringify([...new Set([...keys.values()].flat())])}))`;
  const found = await batchByName<{ owners: { id: string; customer_id: string }; accounts: PayerAccount }>(db, {
    owners: [
      sql`select id, id as customer_id from ${customers} where seq in ${listOf(lines.flatMap(({ folded }) => quotedIn(folded)))}`,
      sql`select id, customer_id from ${payments} where reference_key in ${scoped}`,
      sql`select id, customer_id from ${slips} where reference_key in ${scoped} and +status = 'pending'`,
    ],
    accounts: [
      sql`select payer_account as account, min(customer_id) as first, max(customer_id) as last, max(basis = 'person') as taught
        from ${parts} where scope = ${scope} and payer_account in ${listOf(lines.flatMap((it) => it.payer_account ?? []))}
        group by payer_account`,
    ],
  });
  const ids = listOf([
    ...new Set([
      ...also,
      ...found.owners.map((it) => it.customer_id),
      ...found.accounts.flatMap((it) => [it.first, it.last]),
    ]),
  ]);
  const days = lines.map(({ received_on }) => received_on).sort();
  const key = sql`substr(reference_key, ${scope.length + 2}) as key`;
  const known = await batchByName<{
    claimants: Claimant;
    payments: KnownPayment;
    slips: WaitingSlip;
    refunds: SentRefund;
  }>(db, {
    claimants: [
      sql`select seq, id, currency, clock, created_at, version from ${customers}
        where id in ${ids} and ${scopeOfApp(customers.app_id)} = ${scope}`,
    ],
    payments: [
      sql`select payments.id, payments.customer_id, payments.amount, payments.currency, payments.received_on,
          slip_id, created_at, ${key}, transfer_id, source, maybe_repeat
        from ${payments} left join ${parts} on payment_id = payments.id left join ${transfers} line on line.id = transfer_id
        where reversed_at is null and ${isByTransfer} and payments.id in (
          select value from json_each(${JSON.stringify(found.owners.map(({ id }) => id))})
          union all select id from ${payments} where customer_id in ${ids}
            and received_on between ${addDays(days[0] ?? "", -NEAR_DAYS)} and ${addDays(days.at(-1) ?? "", DAYS_TO_TELL)})`,
    ],
    slips: [
      sql`select id, customer_id, amount, currency, reference, created_at, ${key} from ${slips}
        where customer_id in ${ids} and +status = 'pending' order by +seq`,
    ],
    refunds: [
      sql`select id, customer_id, amount, sent_on, reference from ${refunds} where customer_id in ${ids} and reversed_at is not null`,
    ],
  });
  return {
    keys,
    customers: by(known.claimants, ({ id }) => id),
    customersBySeq: by(known.claimants, ({ seq }) => seq),
    accounts: by(found.accounts, ({ account }) => account),
    paymentsByKey: by(known.payments, ({ key }) => key),
    paymentsOf: Map.groupBy(known.payments, ({ customer_id, amount }) => `${customer_id} ${amount}`),
    slipsByKey: Map.groupBy(known.slips, ({ key }) => key),
    slipsOf: Map.groupBy(known.slips, ({ customer_id }) => customer_id),
    reversedRefundsOf: Map.groupBy(known.refunds, ({ customer_id, amount }) => `${customer_id} ${amount}`),
    /** The payments, slips and references that earlier lines have been given. */
    taken: new Set<string>(),
  };
}
export type Evidence = Awaited<ReturnType<typeof gatherEvidence>>;

import type { TransferPart, WaitReason } from "../../../sdk/contract/books/statements.ts";
import { dateAt } from "../../core/calendar.ts";
import { foldReference, MAX_DAYS_BEFORE_CUSTOMER } from "../../core/money/references.ts";
import { nearlyQuotedIn, quotedIn } from "../reference.ts";
import type { TransferRow } from "../schema.ts";
import {
  claimingSlips,
  isBankId,
  isSameSum,
  lookalikes,
  namesOneLine,
  quotedCustomers,
  recordedUnder,
  referenceFor,
  slipFor,
} from "./claims.ts";
import type { Claimant, Evidence, KnownPayment, WaitingSlip } from "./evidence.ts";
import { daysFrom } from "./keys.ts";

interface Settled {
  customer: Claimant;
  basis: TransferPart["basis"];
  slip?: WaitingSlip;
}
export type Settlement =
  (Settled & { kind: "link"; payment: KnownPayment }) | (Settled & { kind: "pay"; reference: string });
export type Decision = Settlement | { kind: "wait"; reason: WaitReason; customer?: Claimant };

export interface Moment {
  now: number;
  timeZone: string;
}

const wait = (reason: WaitReason, customer?: Claimant): Decision => ({ kind: "wait", reason, customer });

/** An account speaks for a customer once a person has said so, and until it pays for anyone else. */
function accountHolder(line: TransferRow, evidence: Evidence): Claimant | undefined {
  const account = evidence.accounts.get(line.payer_account ?? "");
  const holder = account?.taught && account.first === account.last ? evidence.customers.get(account.first) : undefined;
  if (!holder) return undefined;
  const triesReference = /RF\d{9}/.test(line.folded) && quotedIn(line.folded).length === 0;
  return triesReference && !nearlyQuotedIn(line.folded).includes(holder.seq) ? undefined : holder;
}

function decideOne(line: TransferRow, evidence: Evidence, { now, timeZone }: Moment): Decision {
  if (line.amount < 0 || line.remaining !== line.amount || line.doubt === "reversed")
    return wait(line.doubt ?? "unknown_payer");
  const [quoted, slips] = [quotedCustomers(line, evidence), claimingSlips(line, evidence)];
  const claims = new Set([...quoted.map(({ id }) => id), ...slips.map(({ customer_id }) => customer_id)]);
  const [claim] = claims;
  const customer = claim ? evidence.customers.get(claim) : accountHolder(line, evidence);

  const isClaimants = ({ customer_id }: KnownPayment) => claims.has(customer_id) || customer_id === customer?.id;
  const recorded = recordedUnder(line, evidence).filter((it) => isClaimants(it) || namesOneLine(line, it.key));
  // Only the bank's own id outweighs another customer's claim. Without it, a person says whose the money is.
  const payment = recorded.find(
    (it) => isSameSum(line, it) && (claims.size === 0 || isClaimants(it) || isBankId(line, it.key)),
  );
  const payer = payment && evidence.customers.get(payment.customer_id);
  if (payment && payer) {
    const slip = payment.slip_id ? undefined : slips.find(({ customer_id }) => customer_id === payer.id);
    return { kind: "link", customer: payer, basis: "payment", payment, slip };
  }
  if (line.doubt) return wait(line.doubt);
  if (recorded.length > 0) return wait("maybe_recorded");
  if (claims.size > 1) return wait("several_claims");

  if (!customer) return wait("unknown_payer");
  const basis = quoted.length > 0 ? "reference" : claim ? "slip" : "account";
  if ((customer.currency ?? line.currency) !== line.currency) return wait("other_currency");
  if (line.received_on > dateAt(customer.clock ?? now, timeZone)) return wait("ahead_of_clock", customer);
  // What an account paid before its customer was entered is usually in their `paid_through`.
  const daysEarly = daysFrom(line.received_on, dateAt(customer.created_at, timeZone));
  if (daysEarly > (basis === "account" ? 0 : MAX_DAYS_BEFORE_CUSTOMER)) return wait("before_customer");
  const { typed, repeated, returned } = lookalikes(line, customer.id, line.amount, evidence, timeZone);
  if (typed || repeated || returned) return wait("maybe_recorded");
  const slip = slipFor(line, customer.id, line.amount, evidence, timeZone);
  return { kind: "pay", customer, basis, slip, reference: referenceFor(line, evidence, slip?.reference) };
}

/** What to do with each line. It settles one only where that is certain, and gives nothing to two lines. */
export function decide(lines: TransferRow[], evidence: Evidence, moment: Moment): Map<TransferRow, Decision> {
  for (const line of lines) {
    const account = evidence.accounts.get(line.payer_account ?? "");
    if (account && quotedCustomers(line, evidence).some(({ id }) => id !== account.first)) account.taught = 0;
  }
  const decisions = new Map<TransferRow, Decision>();
  // A slip or a payment goes to the line that it names before one that only looks like it can have it.
  const isNamed = (line: TransferRow) =>
    claimingSlips(line, evidence).length + recordedUnder(line, evidence).length > 0;
  const { named = [], others = [] } = Object.groupBy(lines, (line) => (isNamed(line) ? "named" : "others"));
  for (const line of [...named, ...others]) {
    const decision = decideOne(line, evidence, moment);
    decisions.set(line, decision);
    if (decision.kind === "wait") continue;
    decision.customer.currency ??= line.currency;
    evidence.taken.add(decision.kind === "link" ? decision.payment.id : foldReference(decision.reference));
    if (decision.slip) evidence.taken.add(decision.slip.id);
  }
  return decisions;
}

import { type Entitlement, inGoodStanding } from "../contract/entitlement.ts";
import type { BillingMode, Explanation } from "../contract/estate.ts";
import { faultOfEndpoint } from "../contract/holds.ts";
import { formatMoney } from "../contract/money.ts";
import type { Client, RequestOptions } from "./index.ts";

// Why a customer is or is not blocked, as far as billing knows. The command and the estate both build on it.

type Evidence = Pick<Explanation, "unpaid_invoices" | "pending_slips" | "failed_deliveries" | "canceled_from">;
export const NO_EVIDENCE: Evidence = {
  unpaid_invoices: [],
  pending_slips: [],
  failed_deliveries: [],
  canceled_from: null,
};

export async function gatherEvidence(
  { customers, deliveries }: Client,
  external_ref: string,
  options?: RequestOptions,
): Promise<Evidence> {
  const recent = { limit: 100, order: "newest" } as const;
  const [{ pause }, invoices, slips, exhausted, pending] = await Promise.all([
    customers.position(external_ref, options),
    customers.invoices(external_ref, { status: "open", limit: 100 }, options),
    customers.slips(external_ref, { status: "pending", limit: 100 }, options),
    deliveries.list({ external_ref, status: "exhausted", ...recent }, options),
    deliveries.list({ external_ref, status: "pending", ...recent }, options),
  ]);
  return {
    canceled_from: pause?.cause === "no_subscription" ? pause.on : null,
    unpaid_invoices: invoices.data.map(({ id, number, printed_number, kind, balance, currency, due_on }) => {
      return { id, number, printed_number, kind, balance, currency, due_on };
    }),
    pending_slips: slips.data.map(({ id, amount, created_at }) => ({ id, amount, created_at })),
    failed_deliveries: [...exhausted.data, ...pending.data]
      .filter(({ failing, held }) => failing || faultOfEndpoint(held))
      .map(({ id, event_id, status, held, attempts, next_retry_at }) => {
        const response_code = attempts.at(-1)?.response_code ?? null;
        return { id, event_id, status, held, attempts: attempts.length, response_code, next_retry_at };
      }),
  };
}

export function describeAccess({ status, allowed, suspends_at }: Entitlement): string {
  const subscription =
    status === "none" ? "there is no subscription" : `the subscription is ${status.replace("_", " ")}`;
  if (allowed && !inGoodStanding(status)) return `${subscription}, with temporary access`;
  return allowed && suspends_at
    ? `${subscription}, and will be suspended at ${suspends_at} unless it is paid`
    : subscription;
}

function describeEvidence({ unpaid_invoices, pending_slips, failed_deliveries, canceled_from }: Evidence): string[] {
  const debts = unpaid_invoices.map(({ printed_number, balance, currency, due_on }) => {
    return `invoice ${printed_number} is unpaid (${formatMoney(balance, currency)}, due ${due_on})`;
  });
  const counted = ({ length }: unknown[], one: string, many: string) =>
    length === 0 ? [] : [length === 1 ? one : `${length} ${many}`];
  const failed = failed_deliveries.filter(({ attempts }) => attempts > 0);
  const untried = failed_deliveries.filter(({ attempts }) => attempts === 0);
  return [
    ...(canceled_from ? [`it will not renew, so writes stop on ${canceled_from}`] : []),
    ...debts,
    ...counted(pending_slips, "a slip is waiting for review", "slips are waiting for review"),
    ...counted(failed, "a webhook delivery has failed", "webhook deliveries have failed"),
    ...counted(untried, "a webhook delivery is held", "webhook deliveries are held"),
  ];
}

/** `deciding` is the entitlement that the gate would go by, and `reason` says where it comes from. */
export function verdictOn(deciding: Entitlement | null, mode: BillingMode, reason: string, evidence: Evidence) {
  const denied = deciding?.allowed === false;
  const verdict = !denied ? "Not blocked" : mode === "enforce" ? "Blocked" : "Would be blocked if enforcement were on";
  const cause = `${verdict}: ${[reason, ...describeEvidence(evidence)].join("; ")}.`;
  return { mode, blocked: denied && mode === "enforce", cause, ...evidence };
}

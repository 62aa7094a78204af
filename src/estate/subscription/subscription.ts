import * as z from "zod";
import { pdfResponse } from "../../platform/http/pdf.ts";
import { found, Problem } from "../../platform/http/problem.ts";
import { sha256 } from "../../platform/ids.ts";
import type { Client, RequestOptions } from "../../sdk/client/index.ts";
import { Customer } from "../../sdk/contract/accounts/customers.ts";
import type { InvoiceQuery } from "../../sdk/contract/books/invoices.ts";
import type { PageQuery } from "../../sdk/contract/common.ts";
import { BillingStatus, Entitlement } from "../../sdk/contract/entitlement.ts";
import { BillingMode } from "../../sdk/contract/estate.ts";
import { landlordOf, type UserCall } from "../auth/sessions.ts";
import { askBilling, billingUnavailable } from "./ask-billing.ts";
import { withAppSwitch } from "./enforcement.ts";
import { provisionOwner } from "./owners.ts";
import { plansFor } from "./plans.ts";
import { inMode } from "./position.ts";

// What a landlord sees of billing. It all passes through: the estate stores no price, invoice or card.

/** An upload gets the gate's deadline, and then time for its bytes at this modest rate. */
const UPLOAD_BYTES_PER_MS = 400;

export const Access = z
  .object({
    status: BillingStatus.nullable(),
    allowed: z.boolean().meta({ description: "What billing says. Only the mode `enforce` acts on it." }),
    tier: z.enum(["memo", "cache", "live", "stale", "open", "off"]),
    mode: BillingMode,
    entitlement: Entitlement.nullable(),
  })
  .meta({ id: "Standing" });
export type Access = z.infer<typeof Access>;

export const BillingAccount = Customer.pick({
  status: true,
  allowed: true,
  blocks_at: true,
  currency: true,
  balance: true,
  chased: true,
  credit: true,
  slips_waiting: true,
  subscription: true,
}).meta({ id: "BillingAccount" });

/** As the caller's own customer, who is created first if billing has not heard of them yet. */
export async function asCustomer<Result>(
  call: UserCall,
  use: (client: Client, ref: string, options: RequestOptions) => Promise<Result>,
): Promise<Result> {
  const ref = landlordOf(call);
  // An outage stalls no landlord for longer than the gate would.
  const timeoutMs = call.settings.GATE_DEADLINE;
  const attempt = () => askBilling(call, (client, options) => use(client, ref, { ...options, timeoutMs }));
  return attempt().catch(async (error) => {
    const unknown = error instanceof Problem && error.code === "customer_not_found";
    const outcome = unknown && (await provisionOwner(call, ref));
    if (outcome === "landed") return attempt();
    if (outcome === "no_plan") {
      const detail = "Your billing is not set up yet, because the plan for new landlords is not available. Ask us.";
      throw new Problem(409, "default_plan_unavailable", detail);
    }
    throw outcome === "unreachable" ? billingUnavailable() : error;
  });
}

/** Billing may have made the change, and only its answer be lost. */
const changeAsCustomer: typeof asCustomer = (call, use) =>
  asCustomer(call, use).catch((error) => {
    if (!(error instanceof Problem && error.code === "billing_unavailable")) throw error;
    throw billingUnavailable(
      "Billing did not answer, so this may have gone through. Look under Billing before you try again.",
    );
  });

/** Rings the gate afterwards, so that the next request sees the change without waiting for its webhook. */
export const changeSubscription: typeof asCustomer = async (call, use) => {
  const result = await changeAsCustomer(call, use);
  const owner_id = landlordOf(call);
  await call.gate.ring(owner_id).catch((error) => call.log.warn("gate.store_failed", { owner_id, error }));
  return result;
};

export async function getAccess({ gate, session, request }: UserCall): Promise<Access> {
  const { owner_id, mode } = session;
  if (!owner_id || mode === "off") return { status: null, allowed: true, tier: "off", mode, entitlement: null };
  const { wouldBlock, allowed, ...decision } = await gate.check(owner_id, request);
  return { ...decision, allowed: allowed && !wouldBlock, mode: withAppSwitch(mode, decision.entitlement?.enforcement) };
}

export const getBillingAccount = (call: UserCall) =>
  asCustomer(call, async (client, ref, options) => BillingAccount.parse(await client.customers.get(ref, options)));

export const getPosition = async (call: UserCall) =>
  inMode(await asCustomer(call, (client, ref, options) => client.customers.position(ref, options)), call.session.mode);

export const getPaymentInstructions = (call: UserCall) =>
  asCustomer(call, (client, ref, options) => client.customers.paymentInstructions(ref, options));

export const listOpenPlans = (call: UserCall) =>
  asCustomer(call, async (client, ref, options) =>
    plansFor(await client.customers.get(ref, options), call.settings, client, options),
  );

export const listInvoices = (call: UserCall, query: InvoiceQuery) =>
  asCustomer(call, (client, ref, options) => client.customers.invoices(ref, query, options));

/** The estate's key can read every landlord's invoices, so whose it is has to be checked here. */
export async function getInvoice(call: UserCall, id: string, as: "get" | "toPay" = "get") {
  const invoice = await asCustomer(call, (client, _ref, options) => client.invoices[as](id, options));
  return found(invoice.external_ref === landlordOf(call) ? invoice : null, "invoice");
}

export async function getInvoicePdf(call: UserCall, id: string) {
  const { number } = await getInvoice(call, id);
  const bytes = await askBilling(call, (client, options) => client.invoices.pdf(id, options));
  return pdfResponse({ filename: `invoice-${number}.pdf`, bytes });
}

export const listSlips = (call: UserCall, query: PageQuery) =>
  asCustomer(call, (client, ref, options) => client.customers.slips(ref, query, options));

/** What commits in billing takes the call's idempotency key there too. */
const keyForBilling = async (call: UserCall) =>
  call.idempotency && `landlord:${landlordOf(call)}:${await sha256(call.idempotency.key)}`;

export async function uploadSlip(call: UserCall, slip: { file: Blob; amount: number; reference?: string }) {
  const timeoutMs = call.settings.GATE_DEADLINE + Math.ceil(slip.file.size / UPLOAD_BYTES_PER_MS);
  const idempotencyKey = await keyForBilling(call);
  return changeAsCustomer(call, (client, ref, options) =>
    client.slips.upload(ref, slip, { ...options, timeoutMs, idempotencyKey, retries: 0 }),
  );
}

const subscriptionId = async (client: Client, ref: string, options: RequestOptions) =>
  found((await client.customers.get(ref, options)).subscription, "subscription").id;

export const cancelSubscription = (call: UserCall, cancellation: { at_period_end: boolean }) =>
  changeSubscription(call, async (client, ref, options) =>
    client.subscriptions.cancel(await subscriptionId(client, ref, options), cancellation, {
      ...options,
      idempotencyKey: await keyForBilling(call),
    }),
  );

export const undoCancellation = (call: UserCall) =>
  changeSubscription(call, async (client, ref, options) =>
    client.subscriptions.undoCancel(await subscriptionId(client, ref, options), {
      ...options,
      idempotencyKey: await keyForBilling(call),
    }),
  );

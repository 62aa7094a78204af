import { Problem, type ProblemStatus } from "../../platform/http/problem.ts";
import { SECOND } from "../../platform/time.ts";
import { type Client, DoorbellError, type RequestOptions } from "../../sdk/client/index.ts";
import type { GateSettings } from "../../sdk/gate/index.ts";
import type { EstateDeps } from "../deps.ts";

/** Refusals that are about what was asked for. Any other is our trouble or billing's, and not the landlord's. */
const PASSED_ON = [404, 409, 413, 415, 422];
/** Whoever looks up ends the call by its signal, so the client's own deadline must come later. */
const LOOKUP_SLACK_MS = 2 * SECOND;

export const billingUnavailable = (detail = "Billing cannot be reached. Try again shortly.") =>
  new Problem(503, "billing_unavailable", detail, { retry_after: 30 });

/** Calls billing, and turns its failures into refusals that the caller can act on. */
export async function askBilling<Result>(
  { billing, log, requestId }: EstateDeps,
  use: (client: Client, options: RequestOptions) => Promise<Result>,
): Promise<Result> {
  if (!billing) throw new Problem(409, "billing_off", "Billing is switched off.");
  try {
    return await use(billing, { requestId });
  } catch (error) {
    if (!(error instanceof DoorbellError)) throw error;
    const { problem } = error;
    if (problem && PASSED_ON.includes(problem.status) && problem.code !== "route_not_found") {
      throw new Problem(problem.status as ProblemStatus, problem.code, problem.detail);
    }
    log.warn("billing.unavailable", { error });
    throw billingUnavailable();
  }
}

/** The gate's question to billing. */
export const lookUpEntitlement =
  ({ billing, settings, requestId }: Pick<EstateDeps, "billing" | "settings" | "requestId">): GateSettings["lookup"] =>
  async (ref, signal) =>
    billing?.entitlement(ref, {
      signal,
      requestId,
      retries: 0,
      timeoutMs: settings.GATE_DEADLINE + LOOKUP_SLACK_MS,
    });

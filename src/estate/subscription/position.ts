import { SECOND } from "../../platform/time.ts";
import { type Client, DoorbellError } from "../../sdk/client/index.ts";
import type { Position, PositionNotice } from "../../sdk/contract/accounts/position.ts";
import { describePosition } from "../../sdk/contract/accounts/position-words.ts";
import type { BillingMode } from "../../sdk/contract/estate.ts";
import type { EstateDeps } from "../deps.ts";
import { withAppSwitch } from "./enforcement.ts";

/** A glance is an extra, so it gets only this much of the gate's deadline. */
const GLANCE_SHARE = 0.5;
/** After one glance has timed out, this isolate takes none for this long. */
const REST_MS = 30 * SECOND;
const restingUntil = new WeakMap<Client, number>();

/** A page waits this much of the gate's deadline for its banner: 400 ms by default, and 50 ms once billing is slow. */
const BANNER_SHARE = { prompt: 0.2, slow: 0.025 };
const slowBillings = new WeakSet<Client>();

/** Billing does not know of the estate's own switch, and nobody is told of a pause that will not be enforced. */
export function inMode(position: Position, mode: BillingMode): Position {
  if (mode === "enforce") return position;
  const observed = { ...position, enforcement: "observe" as const };
  return { ...observed, notice: describePosition(observed) };
}

/** The position, for something that can do without it: null unless billing answers promptly. */
export async function glanceAtPosition(deps: EstateDeps, ownerId: string, mode: BillingMode) {
  const { billing, settings, requestId, now, log } = deps;
  if (!billing || now() < (restingUntil.get(billing) ?? 0)) return null;
  const timeoutMs = Math.ceil(settings.GATE_DEADLINE * GLANCE_SHARE);
  const deadline = now() + timeoutMs;
  try {
    return inMode(await billing.customers.position(ownerId, { requestId, retries: 0, timeoutMs }), mode);
  } catch (error) {
    if (!(error instanceof DoorbellError)) throw error;
    if (now() >= deadline) restingUntil.set(billing, now() + REST_MS);
    if (error.code !== "customer_not_found") log.warn("billing.unavailable", { error });
    return null;
  }
}

/** All that can be said of a pause from the gate's answer alone. */
export function pausedNotice(status: string | null): PositionNotice {
  const title = `Changes are paused: ${status === "suspended" ? "an invoice is overdue" : "you have no subscription"}`;
  const text = "You can still read everything.";
  return { tone: "bad", title, text, brief: `${title}. ${text}` };
}

/** The glance runs on after the page has gone, which is how billing is found to be prompt again. */
function glanceForPage(deps: EstateDeps, billing: Client, ownerId: string, mode: BillingMode) {
  const { now, settings } = deps;
  const promptUntil = now() + settings.GATE_DEADLINE * BANNER_SHARE.prompt;
  const glance = glanceAtPosition(deps, ownerId, mode).then((position) => {
    if (position && now() < promptUntil) slowBillings.delete(billing);
    return position;
  });
  deps.defer(glance);
  const { promise: late, resolve } = Promise.withResolvers<null>();
  const timer = setTimeout(
    () => {
      slowBillings.add(billing);
      resolve(null);
    },
    settings.GATE_DEADLINE * BANNER_SHARE[slowBillings.has(billing) ? "slow" : "prompt"],
  );
  return Promise.race([glance, late]).finally(() => clearTimeout(timer));
}

/** A landlord's banner. Without billing it tells only of a pause or an overdue invoice, which the gate's cache knows. */
export async function noticeFor(deps: EstateDeps, ownerId: string, mode: BillingMode): Promise<PositionNotice | null> {
  const position = deps.billing && (await glanceForPage(deps, deps.billing, ownerId, mode));
  if (position) return position.notice;
  const known = await deps.gate.peek(ownerId);
  if (!known) return null;
  if (!known.allowed && withAppSwitch(mode, known.enforcement) === "enforce") return pausedNotice(known.status);
  const title = "An invoice is overdue";
  return ["past_due", "suspended"].includes(known.status)
    ? { tone: "warn", title, text: "", brief: `${title}.` }
    : null;
}

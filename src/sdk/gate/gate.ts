import type { BillingStatus, Entitlement } from "../contract/entitlement.ts";
import { rootCause } from "../root-cause.ts";
import { ask, type Failure, LATE, type LookupResult, within } from "./ask.ts";
import { type Entry, type GateSettings, isFresh, isSame, newer, withDefaults } from "./entry.ts";
import type { Reading } from "./keeper.ts";
import { type GateStore, memoryGateStore } from "./store.ts";

/** A store that hangs is passed over after this much of the deadline, and billing gets the rest. */
const STORE_SHARE = 0.25;
/** The keeper is asked to answer this early, so that its stale copy arrives before the deadline. */
const KEEPER_SHARE = 0.9;

export type Tier = "memo" | "cache" | "live" | "stale" | "open";

/** A customer's `external_ref`. A number, as many apps' user ids are, stands for its digits. */
export type Ref = string | number;

/** Billing drops the spaces around a reference, and rings by what is left. */
const textOf = (ref: Ref) => (typeof ref === "number" ? String(ref) : ref?.trim());

export interface Decision {
  /** Whether to let the write pass. Always true while the app's `enforcement` is `observe`. */
  allowed: boolean;
  /** Set where the write passes only because the app is observing. */
  wouldBlock?: true;
  /** Null, as `entitlement` is, where nothing is known. */
  status: BillingStatus | null;
  tier: Tier;
  entitlement: Entitlement | null;
}

export interface GateOptions extends GateSettings {
  /** In this process's memory by default. */
  store?: GateStore;
  /** Called when billing has no such customer, who is allowed meanwhile. Create the customer here. */
  provision?(ref: string): Promise<unknown>;
  /** Keeps work alive after the answer: `waitUntil` on Workers. */
  defer?(work: Promise<unknown>): void;
}

export interface Gate {
  /** May this customer write? It never throws. Checks that pass the same `request` share one answer. */
  check(ref: Ref, request?: object): Promise<Decision>;
  /**
   * As `check`, for a write that also needs something of the plan: a feature, or room under a limit. A refusal by
   * `permits` is confirmed with billing like any other. It may be called more than once, and never with no entitlement.
   */
  checkPlan(ref: Ref, permits: (entitlement: Entitlement) => boolean, request?: object): Promise<Decision>;
  /**
   * As `check`, for `quantity` more of a meter: it is refused where that would pass the meter's cap. Billing says when a
   * cap is reached, and until that ring the count can be as old as the cache.
   */
  checkUsage(ref: Ref, meter: string, quantity?: number, request?: object): Promise<Decision>;
  /** What the cache knows, for display. It never waits on billing, and refreshes an old answer afterwards. */
  peek(ref: Ref): Promise<Entitlement | null>;
  /** Something has changed: go and look. It throws only if the ring could not be stored. */
  ring(ref: Ref): Promise<void>;
  /** For diagnosis: billing's answer just now, beside the kept one. It changes nothing. */
  inspect(ref: Ref): Promise<{ answer: LookupResult; entry: Entry | null; fresh: boolean; servesStale: boolean }>;
}

/** What one pass down the tiers found. */
interface Finding {
  tier: Tier;
  entitlement: Entitlement | null;
  /** Billing was asked after the request began, so asking again can tell no more. */
  confirmed?: boolean;
}

type Memo = Finding & { spentMs: number };
type Refuses = (entitlement: Entitlement | null | undefined) => boolean;

export function createGate(options: GateOptions): Gate {
  const { lookup, freshMs, staleMs, deadlineMs, now, log } = withDefaults(options);
  const { store = memoryGateStore(options) } = options;
  const memos = new WeakMap<object, Map<string, Promise<Memo | undefined>>>();
  const fresh = (entry: Entry | null) => isFresh(entry, now(), freshMs);
  const servesStale = (entry: Entry | null) => !!entry?.entitlement && now() - entry.fetchedAt <= staleMs;

  /** Null where the store fails, or takes longer than `ms`. */
  async function fromStore<Value>(ref: string, ms: number, use: () => Value | Promise<Value>): Promise<Value | null> {
    try {
      const using = use();
      const value = using instanceof Promise ? await within(ms, using, undefined) : using;
      if (value !== undefined) return value;
      log.warn("gate.store_failed", { owner_id: ref, error: LATE.detail });
    } catch (error) {
      log.warn("gate.store_failed", { owner_id: ref, error: rootCause(error) });
    }
    return null;
  }
  const cached = (ref: string) => fromStore(ref, deadlineMs * STORE_SHARE, () => store.cached(ref));
  const last = (ref: string, ms: number) => fromStore(ref, ms, () => store.keeper(ref).last());

  function afterwards(ref: string, work: () => Promise<unknown> | undefined) {
    const running = (async () => work())().catch((error) => {
      log.warn("gate.follow_up_failed", { owner_id: ref, error: rootCause(error) });
    });
    options.defer?.(running);
  }

  function live(ref: string, entitlement: Entitlement | null): Finding {
    if (!entitlement) {
      log.info("gate.unknown_customer", { owner_id: ref });
      afterwards(ref, () => options.provision?.(ref));
    }
    return { tier: "live", entitlement };
  }

  function fallBack(ref: string, entry: Entry | null, { failure, detail }: Failure): Finding {
    const fields = { owner_id: ref, error: detail };
    if (failure !== "outage") log.error("gate.misconfigured", { ...fields, fault: failure });
    if (!entry || !servesStale(entry)) {
      log.warn("gate.fail_open", fields);
      return { tier: "open", entitlement: null };
    }
    log.warn("gate.stale", { ...fields, age_seconds: Math.round((now() - entry.fetchedAt) / 1000) });
    return { tier: "stale", entitlement: entry.entitlement };
  }

  /** Asks billing itself, where the keeper cannot. Only a keeper can store an answer, so it is rung to catch up. */
  async function askDirectly(ref: string, entry: Entry | null, ms: number): Promise<Finding> {
    if (ms <= 0) return fallBack(ref, entry, LATE);
    const kept = last(ref, ms);
    const answer = await ask(lookup, ref, ms);
    if ("failure" in answer) return fallBack(ref, newer(entry, await kept), answer);
    const changed = !isSame(answer.entitlement, entry?.entitlement);
    afterwards(ref, () => (changed || !fresh(entry) ? store.keeper(ref).ring(ref) : kept));
    return live(ref, answer.entitlement);
  }

  /** Null where the keeper fails. One that is slow is waited for only if it shows that the slow one is billing. */
  async function askKeeper(ref: string, ms: number, doubted?: number): Promise<Reading | null> {
    const reading = fromStore(ref, ms, () => store.keeper(ref).refresh(ref, ms * KEEPER_SHARE, doubted));
    const prompt = await within(ms * STORE_SHARE, reading, undefined);
    if (prompt !== undefined) return prompt;
    const signOfLife = fromStore(ref, ms * STORE_SHARE, async () => [await store.keeper(ref).last()]);
    return Promise.race([reading, signOfLife.then((isAlive) => isAlive && reading)]);
  }

  async function find(ref: string, refuses: Refuses, deadline: number): Promise<Finding> {
    let entry = await fromStore(ref, (deadline - now()) * STORE_SHARE, () => store.cached(ref));
    if (entry && fresh(entry) && !refuses(entry.entitlement)) return { tier: "cache", entitlement: entry.entitlement };

    // The first reading may bring a refusal that was kept or shared. Only a question that began after this request
    // did can be sure to know of the latest payment, so the second doubts every version.
    for (const doubted of [refuses(entry?.entitlement) ? entry?.version : undefined, Infinity]) {
      const reading = now() < deadline && (await askKeeper(ref, deadline - now(), doubted));
      if (!reading) break;
      entry = newer(entry, reading.entry);
      const { from, tried } = reading;
      const confirmed = tried || from === "own";
      const entitlement = entry?.entitlement ?? null;
      if (refuses(entitlement) && !confirmed) continue;
      if (from === "kept") return { tier: "cache", entitlement };
      return { ...(typeof from === "object" ? fallBack(ref, entry, from) : live(ref, entitlement)), confirmed };
    }
    return { ...(await askDirectly(ref, entry, deadline - now())), confirmed: true };
  }

  /** The checks of one request share one finding, and one deadline. */
  const checkPlan: Gate["checkPlan"] = async (customer, permits, request = {}) => {
    const ref = textOf(customer);
    const refuses: Refuses = (entitlement) => !!entitlement && !(entitlement.allowed && permits(entitlement));
    const memo = memos.get(request) ?? new Map();
    const finding = Promise.resolve(memo.get(ref)).then(async (earlier?: Memo) => {
      if (earlier && (earlier.confirmed || !refuses(earlier.entitlement))) return { ...earlier, tier: "memo" as const };
      const start = now() - (earlier?.spentMs ?? 0);
      return { ...(await find(ref, refuses, start + deadlineMs)), spentMs: now() - start };
    });
    // Should `permits` throw, the request's other checks start afresh.
    memos.set(
      request,
      memo.set(
        ref,
        finding.catch(() => undefined),
      ),
    );
    const { tier, entitlement } = await finding;
    const decision = { allowed: !refuses(entitlement), status: entitlement?.status ?? null, tier, entitlement };
    // An observed refusal was confirmed like any other, so the switch takes hold at once in both directions.
    if (decision.allowed || entitlement?.enforcement !== "observe") return decision;
    log.warn("gate.would_block", { owner_id: ref, status: decision.status, tier });
    return { ...decision, allowed: true, wouldBlock: true };
  };

  return {
    check: (ref, request) => checkPlan(ref, () => true, request),
    checkPlan,
    checkUsage: (ref, meter, quantity = 1, request) =>
      checkPlan(ref, ({ usage }) => (usage[meter]?.used ?? 0) + quantity <= (usage[meter]?.cap ?? Infinity), request),
    async peek(customer) {
      const ref = textOf(customer);
      const copy = await cached(ref);
      if (!fresh(copy)) afterwards(ref, () => store.keeper(ref).refresh(ref, deadlineMs));
      return copy && servesStale(copy) ? copy.entitlement : null;
    },
    async ring(customer) {
      const ref = textOf(customer);
      await store.keeper(ref).ring(ref);
    },
    async inspect(customer) {
      const ref = textOf(customer);
      const [answer, copy, kept] = await Promise.all([
        ask(lookup, ref, deadlineMs),
        cached(ref),
        last(ref, deadlineMs),
      ]);
      const entry = newer(copy, kept);
      return { answer, entry, fresh: fresh(entry), servesStale: servesStale(entry) };
    },
  };
}

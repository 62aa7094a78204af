import { and, eq, gt, inArray, sql } from "drizzle-orm";
import type { Context } from "hono";
import { expandIPv6 } from "hono/utils/ipaddr";
import type { DbDeps } from "../../platform/db/d1.ts";
import { Problem } from "../../platform/http/problem.ts";
import { sha256 } from "../../platform/ids.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../platform/time.ts";
import type { EstateDeps } from "../deps.ts";
import { loginFailures as counters } from "../schema.ts";
import { inPunycode } from "./email.ts";

const LOGIN_WINDOW_MS = 15 * MINUTE;
/** One address cannot lock an account's owner out, and many addresses together still get few guesses. */
const MAX_FROM_ONE_ADDRESS = 10;
const MAX_FROM_ANYWHERE = 100;

/** A password's hash stops the isolate for some 50 ms, so an address has its turn counted before any is made. */
const ALLOWANCES = {
  logins: { max: 20, windowMs: LOGIN_WINDOW_MS, what: "failed logins from this network" },
  logins_at_once: { max: 20, windowMs: MINUTE, what: "logins at once" },
  registrations: { max: 20, windowMs: HOUR, what: "registrations from this network" },
  resets: { max: 20, windowMs: HOUR, what: "password resets from this network" },
  password_changes: { max: 10, windowMs: LOGIN_WINDOW_MS, what: "tries to change this password" },
  emails: { max: 5, windowMs: HOUR, what: "emails to this address" },
  offers: { max: 50, windowMs: DAY, what: "offers by email" },
};
type Allowance = keyof typeof ALLOWANCES;

/** The client's address, where Cloudflare gives one. An IPv6 user has a whole /64 to choose from. */
export function addressOf(c: Context): string | undefined {
  const address = c.req.header("cf-connecting-ip");
  return address && /^[\da-f]*:[\da-f:]+$/i.test(address) ? expandIPv6(address).slice(0, 19) : address;
}

function tooMany({ now, log }: EstateDeps, allowance: Allowance, what: string, until: number) {
  log.warn("login.limited", { allowance });
  const retry_after = Math.max(1, Math.ceil((until - now()) / SECOND));
  const minutes = Math.ceil(retry_after / 60);
  const detail = `Too many ${what}. Try again in ${minutes === 1 ? "a minute" : `${minutes} minutes`}.`;
  return new Problem(429, `too_many_${allowance === "logins_at_once" ? "logins" : allowance}`, detail, { retry_after });
}

const oneMore = (now: number) => ({
  failures: sql`iif(expires_at > ${now}, failures + 1, 1)`,
  expires_at: sql`iif(expires_at > ${now}, expires_at, excluded.expires_at)`,
});
const keyOf = (allowance: Allowance, who: string) => sha256(`${allowance}\n${who}`);

/** Takes one turn, and says whether there was one. It is one statement, so requests sent together cannot pass it. */
export async function takeTurn({ db, now }: DbDeps, allowance: Allowance, who: string): Promise<boolean> {
  const { max, windowMs } = ALLOWANCES[allowance];
  const taken = await db
    .insert(counters)
    .values({ key: await keyOf(allowance, who), failures: 1, expires_at: now() + windowMs })
    .onConflictDoUpdate({
      target: counters.key,
      set: oneMore(now()),
      setWhere: sql`failures < ${max} or expires_at <= ${now()}`,
    })
    .returning();
  return taken.length > 0;
}

/** As `takeTurn`, but it refuses with 429. A caller who cannot be told from others is not limited. */
export async function requireTurn(deps: EstateDeps, allowance: Allowance, who: string | undefined) {
  if (!who || (await takeTurn(deps, allowance, who))) return;
  const key = await keyOf(allowance, who);
  const spent = await deps.db.select().from(counters).where(eq(counters.key, key)).get();
  throw tooMany(deps, allowance, ALLOWANCES[allowance].what, spent?.expires_at ?? 0);
}

async function returnTurn({ db }: DbDeps, allowance: Allowance, who: string) {
  const key = await keyOf(allowance, who);
  await db.update(counters).set({ failures: sql`max(failures - 1, 0)` }).where(eq(counters.key, key));
}

/**
 * Runs a login on one of its address's turns, which it keeps only if it fails. Callers with no address, as in a local
 * run, share a number of turns at once instead, so that none of them can lock the others out.
 */
export async function onLoginTurn<Result>(deps: EstateDeps, address: string | undefined, logIn: () => Promise<Result>) {
  if (!address) {
    await requireTurn(deps, "logins_at_once", "anyone");
    return logIn().finally(() => returnTurn(deps, "logins_at_once", "anyone"));
  }
  await requireTurn(deps, "logins", address);
  const result = await logIn();
  await returnTurn(deps, "logins", address);
  return result;
}

/** The limit on failed logins to one account. */
export async function accountLimit(deps: EstateDeps, email: string, address = "") {
  const { db, now } = deps;
  const limits = new Map([
    [await sha256(`${inPunycode(email)} ${address}`), MAX_FROM_ONE_ADDRESS],
    [await sha256(inPunycode(email)), MAX_FROM_ANYWHERE],
  ]);
  const keys = [...limits.keys()];

  function refuseBeyond(rows: (typeof counters.$inferSelect)[], uncounted: number) {
    const spent = rows.find(({ key, failures }) => failures + uncounted > (limits.get(key) ?? 0));
    if (spent) throw tooMany(deps, "logins", "failed logins", spent.expires_at);
  }

  return {
    async check() {
      const current = and(inArray(counters.key, keys), gt(counters.expires_at, now()));
      refuseBeyond(await db.select().from(counters).where(current), 1);
    },
    async countFailure() {
      const rows = keys.map((key) => ({ key, failures: 1, expires_at: now() + LOGIN_WINDOW_MS }));
      const upsert = db
        .insert(counters)
        .values(rows)
        .onConflictDoUpdate({ target: counters.key, set: oneMore(now()) });
      refuseBeyond(await upsert.returning(), 0);
    },
    /** The statement that forgets the failures. */
    lift: () => db.delete(counters).where(inArray(counters.key, keys)),
  };
}

import { and, eq, getTableColumns, sql } from "drizzle-orm";
import type * as z from "zod";
import type { Call } from "../../identity/call.ts";
import { changesTo } from "../../identity/changes.ts";
import { commit } from "../../identity/commit.ts";
import type { AppRow } from "../../identity/schema.ts";
import { type DbDeps, violates } from "../../platform/db/d1.ts";
import { paging, toPage } from "../../platform/db/paging.ts";
import { found, invalidField, Problem } from "../../platform/http/problem.ts";
import { timestamp } from "../../platform/time.ts";
import type { PageQuery } from "../../sdk/contract/common.ts";
import type { Coupon, CouponChanges, NewCoupon } from "../../sdk/contract/pricing/coupons.ts";
import { LIVE } from "../core/books.ts";
import { type CouponRow, coupons, couponUses } from "./schema.ts";

type Reader = DbDeps & { app?: Pick<AppRow, "id" | "sandbox"> };

const present = ({ seq: _seq, ...coupon }: CouponRow & { seq?: number; uses: number | null }): Coupon => ({
  ...coupon,
  uses: coupon.uses ?? 0,
  expires_at: timestamp(coupon.expires_at),
  created_at: timestamp(coupon.created_at),
});

/** A sandbox app is shown its own count of uses, and anyone else the live one. */
const select = ({ db, app }: Reader) =>
  db
    .select({ ...getTableColumns(coupons), uses: couponUses.uses })
    .from(coupons)
    .leftJoin(couponUses, and(eq(couponUses.code, coupons.code), eq(couponUses.scope, app?.sandbox ? app.id : LIVE)));

const named = (code: string) => sql`lower(${coupons.code}) = ${code.toLowerCase()}`;
const instantOf = <Absent extends null | undefined>(time: string | Absent) =>
  typeof time === "string" ? Date.parse(time) : time;

export const findCoupon = async (deps: Reader, code: string) =>
  found(await select(deps).where(named(code)).get(), "coupon");

export const getCoupon = async (deps: Reader, code: string) => present(await findCoupon(deps, code));

export async function listCoupons(deps: DbDeps, query: PageQuery) {
  const { where, orderBy, limit } = paging(coupons.seq, query);
  return toPage(await select(deps).where(where).orderBy(orderBy).limit(limit), query, present);
}

export async function createCoupon(call: Call, input: z.output<typeof NewCoupon>) {
  const { code, percent_off = null, amount_off = null, currency = null, periods = null, max_uses = null } = input;
  const expires_at = instantOf(input.expires_at ?? null);
  if (expires_at !== null && expires_at <= call.now()) {
    throw invalidField("expires_at", "Has passed, so nobody could use the coupon");
  }
  const row = { code, percent_off, amount_off, currency, periods, expires_at, max_uses, created_at: call.now() };
  const answer = present({ ...row, uses: 0 });
  const audit = { action: "coupon.created", subject: code };
  await commit(call, { statements: [call.db.insert(coupons).values(row)], answer, audit }).catch((error) => {
    if (!violates(error, "index 'coupons_by_code'")) throw error;
    throw new Problem(409, "coupon_exists", "A coupon has this code already.");
  });
  return answer;
}

/** What a coupon gives never changes, since those who have redeemed it were promised that. */
export async function updateCoupon(call: Call, code: string, changes: z.output<typeof CouponChanges>) {
  const coupon = await findCoupon(call, code);
  const set = { code: coupon.code, ...changes, expires_at: instantOf(changes.expires_at) };
  const audit = { action: "coupon.updated", subject: coupon.code, changes: changesTo(present(coupon), changes) };
  await commit(call, { statements: [call.db.update(coupons).set(set).where(named(code))], audit });
  return getCoupon(call, code);
}

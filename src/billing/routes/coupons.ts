import { adminKey, anyKey } from "../../identity/guards.ts";
import { routesBehind } from "../../platform/http/route.ts";
import { Page, PageQuery } from "../../sdk/contract/common.ts";
import { Coupon, CouponChanges, NewCoupon } from "../../sdk/contract/pricing/coupons.ts";
import { createCoupon, getCoupon, listCoupons, updateCoupon } from "../pricing/coupons.ts";

const admin = routesBehind(adminKey(), "Coupons");
const either = routesBehind(anyKey(), "Coupons");

export const couponRoutes = [
  admin(
    {
      method: "post",
      path: "/v1/coupons",
      summary: "Create a coupon, which every app can use",
      body: NewCoupon,
      status: 201,
      response: Coupon,
      refusals: { 409: "`coupon_exists`" },
    },
    (call, { body }) => createCoupon(call, body),
  ),
  admin(
    { method: "get", path: "/v1/coupons", summary: "List coupons", query: PageQuery, response: Page(Coupon) },
    (call, { query }) => listCoupons(call, query),
  ),
  either({ method: "get", path: "/v1/coupons/{code}", summary: "Get a coupon", response: Coupon }, (call, { params }) =>
    getCoupon(call, params.code),
  ),
  admin(
    {
      method: "patch",
      path: "/v1/coupons/{code}",
      summary: "Change until when, or how often, a coupon can be redeemed",
      body: CouponChanges,
      response: Coupon,
    },
    (call, { params, body }) => updateCoupon(call, params.code, body),
  ),
];

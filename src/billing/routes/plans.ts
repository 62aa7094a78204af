import { adminKey, anyKey } from "../../identity/guards.ts";
import { routesBehind } from "../../platform/http/route.ts";
import { Page, PageQuery } from "../../sdk/contract/common.ts";
import { AddOn, AddOnChanges, NewAddOn, NewPlan, Plan, PlanChanges } from "../../sdk/contract/pricing/plans.ts";
import {
  createAddOn,
  createPlan,
  getAddOn,
  getPlan,
  listAddOns,
  listPlans,
  updateAddOn,
  updatePlan,
} from "../pricing/plans.ts";

const admin = routesBehind(adminKey(), "Plans");
const either = routesBehind(anyKey(), "Plans");

export const planRoutes = [
  admin(
    {
      method: "post",
      path: "/v1/plans",
      summary: "Create a plan, which every app can use",
      body: NewPlan,
      status: 201,
      response: Plan,
      refusals: { 409: "`plan_exists`" },
    },
    (call, { body }) => createPlan(call, body),
  ),
  either(
    { method: "get", path: "/v1/plans", summary: "List plans", query: PageQuery, response: Page(Plan) },
    (call, { query }) => listPlans(call, query),
  ),
  either({ method: "get", path: "/v1/plans/{code}", summary: "Get a plan", response: Plan }, (call, { params }) =>
    getPlan(call, params.code),
  ),
  admin(
    {
      method: "patch",
      path: "/v1/plans/{code}",
      summary: "Update a plan",
      description: "A new price is first billed at each subscriber's next renewal. Features and limits change at once.",
      body: PlanChanges,
      response: Plan,
    },
    (call, { params, body }) => updatePlan(call, params.code, body),
  ),
  admin(
    {
      method: "post",
      path: "/v1/add-ons",
      summary: "Create an add-on, which goes with any plan of its currency",
      body: NewAddOn,
      status: 201,
      response: AddOn,
      refusals: { 409: "`add_on_exists`" },
    },
    (call, { body }) => createAddOn(call, body),
  ),
  either(
    { method: "get", path: "/v1/add-ons", summary: "List add-ons", query: PageQuery, response: Page(AddOn) },
    (call, { query }) => listAddOns(call, query),
  ),
  either({ method: "get", path: "/v1/add-ons/{code}", summary: "Get an add-on", response: AddOn }, (call, { params }) =>
    getAddOn(call, params.code),
  ),
  admin(
    {
      method: "patch",
      path: "/v1/add-ons/{code}",
      summary: "Update an add-on",
      description: "A new price is first billed at each subscriber's next renewal. Features and limits change at once.",
      body: AddOnChanges,
      response: AddOn,
    },
    (call, { params, body }) => updateAddOn(call, params.code, body),
  ),
];

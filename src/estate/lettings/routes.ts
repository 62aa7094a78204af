import { routesBehind } from "../../platform/http/route.ts";
import { Page, PageQuery } from "../../sdk/contract/common.ts";
import { asLandlord, asUser } from "../auth/guards.ts";
import { getLease, Lease, LeaseChanges, LeaseQuery, listLeases, updateLease } from "./leases.ts";
import {
  getMaintenance,
  listMaintenance,
  MaintenanceChanges,
  MaintenanceQuery,
  MaintenanceRequest,
  NewMaintenanceRequest,
  requestMaintenance,
  updateMaintenance,
} from "./maintenance.ts";
import { acceptLease, declineLease, NewLease, offerLease, withdrawLease } from "./offers.ts";
import {
  archiveProperty,
  createProperty,
  deleteProperty,
  getProperty,
  listProperties,
  NewProperty,
  Property,
  PropertyChanges,
  updateProperty,
} from "./properties.ts";

const user = routesBehind(asUser, "Estate");
const landlord = routesBehind(asLandlord, "Estate");

const gated = { 402: "`subscription_required`, with `subscription_status` and `pay_url`" };
const refusals = { ...gated, 403: "`landlord_required`" };
const answer = {
  method: "post",
  response: Lease,
  refusals: { 403: "`tenant_required`", 409: "`lease_closed`" },
} as const;

export const appRoutes = [
  user(
    {
      method: "get",
      path: "/api/properties",
      summary: "List what you own, or lease",
      query: PageQuery,
      response: Page(Property),
    },
    (call, { query }) => listProperties(call, query),
  ),
  landlord(
    {
      method: "post",
      path: "/api/properties",
      summary: "Add a property",
      body: NewProperty,
      status: 201,
      response: Property,
      refusals: { ...refusals, 402: `${gated[402]}; \`plan_limit_reached\`` },
    },
    (call, { body }) => createProperty(call, body),
  ),
  user(
    { method: "get", path: "/api/properties/{id}", summary: "Get a property", response: Property },
    (call, { params }) => getProperty(call, params.id),
  ),
  landlord(
    {
      method: "patch",
      path: "/api/properties/{id}",
      summary: "Update a property",
      body: PropertyChanges,
      response: Property,
      refusals,
    },
    (call, { params, body }) => updateProperty(call, params.id, body),
  ),
  landlord(
    {
      method: "delete",
      path: "/api/properties/{id}",
      summary: "Delete a property",
      response: Property,
      refusals: { ...refusals, 409: "`property_leased`" },
    },
    (call, { params }) => deleteProperty(call, params.id),
  ),
  landlord(
    {
      method: "post",
      path: "/api/properties/{id}/archive",
      summary: "Archive a property, which then no longer counts towards your plan",
      response: Property,
      refusals: { ...refusals, 409: "`property_leased`" },
    },
    (call, { params }) => archiveProperty(call, params.id),
  ),

  user(
    { method: "get", path: "/api/leases", summary: "List your leases", query: LeaseQuery, response: Page(Lease) },
    (call, { query }) => listLeases(call, query),
  ),
  landlord(
    {
      method: "post",
      path: "/api/leases",
      summary: "Offer a lease",
      body: NewLease,
      status: 201,
      response: Lease,
      refusals: { ...refusals, 409: "`lease_overlaps`, `property_archived`", 422: "`invalid_dates`" },
    },
    (call, { body }) => offerLease(call, body),
  ),
  user({ method: "get", path: "/api/leases/{id}", summary: "Get a lease", response: Lease }, (call, { params }) =>
    getLease(call, params.id),
  ),
  landlord(
    {
      method: "patch",
      path: "/api/leases/{id}",
      summary: "End or extend a lease",
      body: LeaseChanges,
      response: Lease,
      refusals: { ...refusals, 409: "`lease_overlaps`, `property_archived`, `lease_closed`", 422: "`invalid_dates`" },
    },
    (call, { params, body }) => updateLease(call, params.id, body),
  ),
  user({ ...answer, path: "/api/leases/{id}/accept", summary: "Accept an offer" }, (call, { params }) =>
    acceptLease(call, params.id),
  ),
  user({ ...answer, path: "/api/leases/{id}/decline", summary: "Decline an offer" }, (call, { params }) =>
    declineLease(call, params.id),
  ),
  landlord(
    {
      method: "post",
      path: "/api/leases/{id}/withdraw",
      summary: "Withdraw an offer, or a lease that has not started",
      response: Lease,
      refusals: { ...refusals, 409: "`lease_started`, `lease_closed`" },
    },
    (call, { params }) => withdrawLease(call, params.id),
  ),

  user(
    {
      method: "get",
      path: "/api/maintenance",
      summary: "List maintenance requests",
      query: MaintenanceQuery,
      response: Page(MaintenanceRequest),
    },
    (call, { query }) => listMaintenance(call, query),
  ),
  user(
    {
      method: "post",
      path: "/api/maintenance",
      summary: "Request maintenance",
      description: "A tenant who does so on a lease that is still offered accepts it.",
      body: NewMaintenanceRequest,
      status: 201,
      response: MaintenanceRequest,
      refusals: { ...gated, 409: "`lease_ended`, `lease_closed`" },
    },
    (call, { body }) => requestMaintenance(call, body),
  ),
  user(
    {
      method: "get",
      path: "/api/maintenance/{id}",
      summary: "Get a maintenance request",
      response: MaintenanceRequest,
    },
    (call, { params }) => getMaintenance(call, params.id),
  ),
  landlord(
    {
      method: "patch",
      path: "/api/maintenance/{id}",
      summary: "Move a maintenance request on",
      body: MaintenanceChanges,
      response: MaintenanceRequest,
      refusals,
    },
    (call, { params, body }) => updateMaintenance(call, params.id, body),
  ),
];

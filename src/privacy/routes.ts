import { adminKey, appKey } from "../identity/guards.ts";
import { routesBehind } from "../platform/http/route.ts";
import { Customer } from "../sdk/contract/accounts/customers.ts";
import { Erasure } from "../sdk/contract/accounts/privacy.ts";
import { eraseCustomer, type PrivacyDeps } from "./erase.ts";
import { exportCustomer } from "./export.ts";

const own = routesBehind(appKey<PrivacyDeps>(), "Personal data");
const admin = routesBehind(adminKey<PrivacyDeps>(), "Personal data");

const exporting = {
  method: "get",
  description: "A ZIP archive, with a JSON file for each kind of record, and the slips' files.",
  response: "application/zip",
} as const;

const erasing = {
  method: "post",
  description:
    "It cannot be undone. Invoices and credit notes stay as they were issued, and so do amounts, dates and bank references. The `external_ref` is replaced, and is free again.",
  body: Erasure,
  response: Customer,
  refusals: { 409: "`customer_in_use`, `events_undelivered`", 503: "`erasure_unfinished`: send it again" },
} as const;

export const privacyRoutes = [
  own(
    { ...exporting, path: "/v1/customers/{external_ref}/personal-data", summary: "Export a customer's data" },
    (call, { params }) => exportCustomer(call, params),
  ),
  admin(
    { ...exporting, path: "/v1/accounts/{id}/personal-data", summary: "Export any app's customer's data" },
    (call, { params }) => exportCustomer(call, params),
  ),
  own(
    { ...erasing, path: "/v1/customers/{external_ref}/erase", summary: "Erase a customer's personal data" },
    (call, { params, body }) => eraseCustomer(call, params, body),
  ),
  admin(
    { ...erasing, path: "/v1/accounts/{id}/erase", summary: "Erase any app's customer's personal data" },
    (call, { params, body }) => eraseCustomer(call, params, body),
  ),
];

import { getCustomer } from "../billing/customers.ts";
import { findPrices } from "../billing/pricing/plans.ts";
import { appKey } from "../identity/guards.ts";
import { createPortalLink, revokePortalLink, revokePortalLinks } from "../identity/links.ts";
import { found } from "../platform/http/problem.ts";
import { routesBehind } from "../platform/http/route.ts";
import { LinkRevocation, NewPortalLink, PortalLink, RevokedLinks } from "../sdk/contract/accounts/portal.ts";
import type { PortalDeps } from "./visitor.ts";

const own = routesBehind(appKey<PortalDeps>(), "Portal");

export const portalRoutes = [
  own(
    {
      method: "post",
      path: "/v1/portal-links",
      summary: "Make a link to one customer's billing or webhook pages",
      body: NewPortalLink,
      status: 201,
      response: PortalLink,
      refusals: { 404: "`customer_not_found`, `plan_not_found`" },
    },
    async (call, { body, incoming }) => {
      const { external_ref, pages, plans } = body;
      // Whoever only has endpoints need not be a customer of billing.
      if (pages.includes("billing")) await getCustomer(call, { external_ref });
      const known = Object.values(await findPrices(call, plans)).flat();
      for (const wanted of plans)
        found(
          known.find(({ code }) => code === wanted),
          "plan",
        );
      return createPortalLink(call, call.app.id, body, incoming.c.req.url);
    },
  ),
  own(
    {
      method: "post",
      path: "/v1/portal-links/revoke",
      summary: "Revoke all of a customer's links",
      body: LinkRevocation,
      response: RevokedLinks,
    },
    (call, { body }) => revokePortalLinks(call, call.app.id, body.external_ref),
  ),
  own(
    { method: "post", path: "/v1/portal-links/{id}/revoke", summary: "Revoke a link", response: RevokedLinks },
    (call, { params }) => revokePortalLink(call, call.app.id, params.id),
  ),
];

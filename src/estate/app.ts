import { Hono } from "hono";
import * as z from "zod";
import { backupRoutes, dropLeftovers } from "../backup/routes.ts";
import { pruneIdempotencyKeys } from "../identity/idempotency.ts";
import type { Chore } from "../platform/cron.ts";
import { anyone, routesBehind } from "../platform/http/route.ts";
import { mountApi } from "../platform/http/serve.ts";
import { monitoring } from "../platform/monitoring/monitoring.ts";
import { mountReferenceAndAssets } from "../ui/site/reference.tsx";
import { apiPaywall, type EstateEnv, opsKey, withBearerSession } from "./auth/guards.ts";
import { authRoutes } from "./auth/routes.ts";
import { pruneSessions } from "./auth/sessions.ts";
import type { EstateDeps } from "./deps.ts";
import { appRoutes } from "./lettings/routes.ts";
import { sendLetters } from "./messages/emails.ts";
import { messageRoutes } from "./messages/routes.ts";
import { opsRoutes } from "./ops-routes.ts";
import { landlordSite, NO_PAGE } from "./pages/site.tsx";
import { estateGauges, estateProbes } from "./probes.ts";
import { reconcileBilling, reconcileMessages } from "./reconcile.ts";
import { provisionWaitingOwners } from "./subscription/owners.ts";
import { billingRoutes } from "./subscription/routes.ts";

export const estateHealth = monitoring({
  worker: "estate",
  probes: estateProbes,
  gauges: estateGauges,
  guard: opsKey,
  prefix: "/ops",
});

const webhookRoute = routesBehind(anyone<EstateDeps>(), "Webhooks")(
  {
    method: "post",
    path: "/webhooks/{source}",
    summary: "Receive a signed webhook",
    description: "The sources are `billing`, `sms`, `standard`, `stripe` and `github`, each where its secret is set.",
    accepts: "application/json",
    maxBytes: 1024 * 1024,
    example: {
      params: { source: "standard" },
      request: { type: "order.shipped", timestamp: "2027-01-02T09:00:00Z", data: { order_id: 1042 } },
    },
    response: z.object({ received: z.literal(true), duplicate: z.literal(true).optional() }),
    refusals: {
      400: "`https_required`",
      401: "`signature_missing`, `signature_malformed`, `timestamp_out_of_range`, `signature_mismatch`",
      404: "`source_not_found`",
    },
  },
  ({ receiver, log }, { params, incoming }) => receiver.receive(params.source, incoming.c.req.raw, log),
);

export const estateApp = new Hono<EstateEnv>();
estateApp.use("/api/*", withBearerSession, apiPaywall);
mountApi(estateApp, { title: "Doorbell estate", description: "A landlord app behind Doorbell's gate and receiver." }, [
  webhookRoute,
  ...authRoutes,
  ...appRoutes,
  ...messageRoutes,
  ...billingRoutes,
  ...opsRoutes,
  ...backupRoutes("/ops/backup", opsKey, opsKey),
  ...estateHealth.routes,
]);
mountReferenceAndAssets(estateApp);
estateApp.route("/", landlordSite);
// A person who mistypes an address gets a page. A program gets the API's problem document.
estateApp.get("*", (c, next) =>
  c.req.header("accept")?.includes("text/html")
    ? landlordSite.fetch(new Request(new URL(NO_PAGE, c.req.url), c.req.raw), c.env)
    : next(),
);

export const estateChores: Record<string, Chore<EstateDeps>> = {
  provisionWaitingOwners,
  reconcileBilling,
  reconcileMessages,
  sendLetters,
  // The inbox keeps its own alarms, but the platform gives up on one that fails six times.
  sweepInbox: ({ inbox }) => inbox.sweep(),
  pruneSessions,
  pruneIdempotencyKeys,
  dropLeftovers,
};

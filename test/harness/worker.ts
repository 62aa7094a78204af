import * as billing from "../../src/workers/billing.ts";
import * as estate from "../../src/workers/estate.ts";
import { trackAlarm } from "./clock.ts";
import { tracked } from "./deferred.ts";
import { envs } from "./env.ts";

// The two real Workers behind one entry point, each with its own `env`.

const workers = { billing: billing.default, estate: estate.default };

export default {
  async fetch(request, _env, realCtx) {
    const ctx = tracked(realCtx);
    const { hostname, pathname } = new URL(request.url);
    if (hostname === "cron.test") {
      await workers[pathname.slice(1)].scheduled({}, envs[pathname.slice(1)], ctx);
      return new Response();
    }
    const name = hostname === "billing.test" ? "billing" : "estate";
    return workers[name].fetch(request, envs[name], ctx);
  },
  queue: (batch, _env, ctx) => workers.billing.queue(batch, envs.billing, ctx),
};

const objectOf = (worker, binding, RealObject) =>
  class extends RealObject {
    constructor(ctx, env) {
      trackAlarm(ctx, env[binding]);
      super(ctx, envs[worker]);
    }
  };

export const PublisherObject = objectOf("billing", "PUBLISHER", billing.PublisherObject);
export const CourierObject = objectOf("billing", "COURIER", billing.CourierObject);
export const InboxObject = objectOf("estate", "INBOX", estate.InboxObject);
export const EntitlementObject = objectOf("estate", "ENTITLEMENT", estate.EntitlementObject);

// A Hono Worker with the gate in front of its writes, and a durable receiver for billing's webhooks.
import { waitUntil } from "cloudflare:workers";
import { createClient } from "doorbell/client";
import { WebhookEvent } from "doorbell/contract";
import { createGate } from "doorbell/gate";
import { DurableKeeper, durableGateStore } from "doorbell/gate/cloudflare";
import { paywall } from "doorbell/gate/hono";
import { createReceiver, type ReceivedEvent, sources } from "doorbell/receiver";
import { DurableInbox, durableInbox } from "doorbell/receiver/cloudflare";
import { webhooks } from "doorbell/receiver/hono";
import { Hono } from "hono";

interface Env {
  BILLING_URL: string;
  BILLING_API_KEY: string;
  WEBHOOK_SECRET_BILLING: string;
  ENTITLEMENTS: KVNamespace;
  KEEPER: DurableObjectNamespace<Keeper>;
  INBOX: DurableObjectNamespace<Inbox>;
}

function lookupOf(env: Env) {
  const billing = createClient({ url: env.BILLING_URL, key: env.BILLING_API_KEY });
  return (ref: string, signal: AbortSignal) => billing.entitlement(ref, { signal, retries: 0 });
}

const gateOf = (env: Env) =>
  createGate({ lookup: lookupOf(env), store: durableGateStore(env.ENTITLEMENTS, env.KEEPER), defer: waitUntil });

const receiverOf = (env: Env) =>
  createReceiver({
    sources: { billing: sources.billing(env.WEBHOOK_SECRET_BILLING) },
    inbox: durableInbox(env.INBOX, { sources: ["billing"] }),
  });

export class Keeper extends DurableKeeper<Env> {
  protected options() {
    return { kv: this.env.ENTITLEMENTS, lookup: lookupOf(this.env) };
  }
}

export class Inbox extends DurableInbox<Env> {
  protected options() {
    // An event only says whom to look up again. Nothing in it is believed.
    const ring = async ({ json }: ReceivedEvent) => {
      const { customer } = WebhookEvent.parse(json);
      if (customer) await gateOf(this.env).ring(customer.external_ref);
    };
    return { handlers: { billing: { "*": ring } } };
  }
}

type App = { Bindings: Env };
const app = new Hono<App>();

app.post(
  "/webhooks/:source",
  webhooks<App>((c) => receiverOf(c.env)),
);

// This header stands in for your own sign-in. A real app takes the customer from its session.
app.use(async (c, next) =>
  c.req.header("x-customer") ? next() : c.json({ error: "Send an X-Customer header." }, 401),
);

app.use(
  paywall<App>({
    gate: (c) => gateOf(c.env),
    customer: (c) => c.req.header("x-customer"),
    payUrl: "/billing",
    alwaysAllow: ["/billing"],
  }),
);

app.all("*", (c) => c.json({ customer: c.req.header("x-customer") }));

export default app;

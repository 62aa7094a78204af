// A plain Node server with the gate in front of its writes, and a receiver for billing's webhooks.
import { createServer } from "node:http";
import { createClient } from "doorbell/client";
import { createGate, isGated, subscriptionRequired } from "doorbell/gate";
import { createInbox, createReceiver, sources } from "doorbell/receiver";

const { BILLING_URL, BILLING_API_KEY, WEBHOOK_SECRET_BILLING, PORT = 3000 } = process.env;

const billing = createClient({ url: BILLING_URL, key: BILLING_API_KEY });
const gate = createGate({ lookup: (ref, signal) => billing.entitlement(ref, { signal, retries: 0 }) });

// An event only says whom to look up again. Nothing in it is believed.
const inbox = createInbox({
  handlers: { billing: { "*": ({ json }) => json.customer && gate.ring(json.customer.external_ref) } },
});
const receiver = createReceiver({ inbox, sources: { billing: sources.billing(WEBHOOK_SECRET_BILLING) } });

async function handle(request) {
  if (new URL(request.url).pathname === "/webhooks/billing") return receiver.receive("billing", request);

  // This header stands in for your own sign-in. A real app takes the customer from its session.
  const customer = request.headers.get("x-customer");
  if (!customer) return Response.json({ error: "Send an X-Customer header." }, { status: 401 });

  if (isGated(request, ["/billing"])) {
    const { allowed, status } = await gate.check(customer);
    if (!allowed) return subscriptionRequired(status, "https://example.com/billing");
  }
  return Response.json({ customer });
}

const server = createServer(async (incoming, outgoing) => {
  try {
    const { method, headers } = incoming;
    const body = method === "GET" || method === "HEAD" ? null : incoming;
    const response = await handle(
      new Request(`http://127.0.0.1${incoming.url}`, { method, headers, body, duplex: "half" }),
    );
    outgoing.writeHead(response.status, Object.fromEntries(response.headers)).end(await response.text());
  } catch (error) {
    console.error(error);
    outgoing.writeHead(500).end();
  }
});
server.listen(PORT, "127.0.0.1", () => console.log(`Listening on http://127.0.0.1:${server.address().port}`));

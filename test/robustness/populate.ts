import { act, bankOf, csv } from "../bank/bank.ts";
import { all, createAddOn, enrol, slipForm } from "../billing/shop.ts";
import { RETURN_URL } from "../cards/till.ts";
import { signedIn } from "../console/tab.ts";
import { admin, cron, newApp, ok } from "../harness/api.ts";
import { advance } from "../harness/clock.ts";
import { d1Fault, interceptD1 } from "../harness/d1.ts";
import { settled } from "../harness/deferred.ts";
import { configure, envs } from "../harness/env.ts";
import { caughtUp, inboxReaches, moveClock, newUser, postWebhook, visitor, wireEstate } from "../harness/estate.ts";
import { until } from "../harness/logs.ts";
import { standInMailer } from "../harness/mailer.ts";
import { newSink, publish } from "../harness/sink.ts";
import { standInStripe } from "../harness/stripe.ts";

export const SLIP = "%PDF-1.7\n% account 7730000012345\n%%EOF\n";
export const ENDPOINT_PASSWORD = "basic-auth-for-the-endpoint";

export function smsReceipt() {
  const data = { message_id: "message-1", status: "sent" };
  return { id: "receipt-1", type: "message.sent", timestamp: new Date(Date.now()).toISOString(), data };
}

export const USAGE = { id: "req_1042", meter: "sms", quantity: 3 };

/** Puts one of everything into both Workers, through their APIs. `ids` goes by the path that lists each thing. */
export async function populate() {
  const app = await wireEstate();
  const [landlord, tenant] = [await newUser(), await newUser("tenant")];
  const property = await ok(landlord.post("/api/properties", { name: "Sample House" }));
  const terms = { property_id: property.id, tenant_email: tenant.email, starts_on: "2020-01-01" };
  const lease = await ok(landlord.post("/api/leases", terms));
  const repair = await ok(tenant.post("/api/maintenance", { lease_id: lease.id, title: "The tap drips" }));
  await visitor.post("/auth/login", { email: tenant.email, password: "a wrong guess" });
  await ok(postWebhook("sms", smsReceipt()));
  await inboxReaches("sms", "receipt-1", "done");

  const customer = await moveClock(app, landlord, 15);
  const [invoice] = (await ok(landlord.get("/api/billing/invoices"))).data;
  const slip = await ok(landlord.post("/api/billing/slips", slipForm(SLIP)));
  const transfer = { customer_id: customer.id, amount: 20_000, reference: "FIRST" };
  const payment = await ok(admin.post("/v1/payments", transfer, { "idempotency-key": "first" }));
  const credited = await ok(admin.post(`/v1/invoices/${invoice.id}/credit-notes`, { amount: 1, reason: "Outage" }));
  const key = await ok(admin.post("/v1/keys", { name: "Reviewer" }));
  await signedIn(key.api_key);
  await caughtUp(app);

  const link = await ok(app.post("/v1/portal-links", { external_ref: landlord.owner_id }));
  const other = await ok(app.post("/v1/customers", { external_ref: "refunded", name: "Sample Flats" }));
  const money = { customer_id: other.id, amount: 100, reference: "SPARE" };
  await ok(admin.post("/v1/payments", money));
  const refund = await ok(admin.post("/v1/refunds", { ...money, reason: "Paid twice" }));

  const path = `/v1/customers/${landlord.owner_id}`;
  await ok(admin.patch("/v1/plans/standard", { meters: [{ code: USAGE.meter, unit_amount: 0.5 }] }));
  await createAddOn({ code: "extra" });
  await ok(admin.post("/v1/coupons", { code: "WELCOME", percent_off: 10 }));
  await ok(app.post(`/v1/subscriptions/${customer.subscription.id}/coupon`, { coupon: "WELCOME" }));
  await ok(app.post(`${path}/usage`, USAGE));
  const charge = await ok(app.post(`${path}/charges`, { description: "Set-up", unit_amount: 5000 }));

  const statement = await bankOf(app).import(csv({ day: new Date(Date.now()).toISOString().slice(0, 10) }));
  const [line] = await bankOf(app).transfers();

  await ok(app.put("/v1/event-types/order.shipped", { description: "An order has left." }));
  const headers = { authorization: ENDPOINT_PASSWORD };
  const sink = await newSink(app, () => 500, { event_types: ["order.*"], headers });
  const event_id = await publish(app);
  const delivery = await sink.attempted(1);
  // Requests are counted in memory, and saved by the first one after a pause.
  await settled();
  for (const someone of [admin, visitor]) {
    await advance(11_000);
    await someone.get("/openapi.json");
  }
  for (const worker of ["billing", "estate"]) await cron(worker);
  await settled();

  const ids = {
    ...{ apps: app.id, keys: key.id, plans: "standard", "event-types": "order.shipped" },
    ...{ events: event_id, endpoints: sink.id, deliveries: delivery.id },
    ...{ customers: landlord.owner_id, accounts: customer.id, subscriptions: customer.subscription.id },
    ...{ invoices: invoice.id, payments: payment.id, slips: slip.id },
    ...{ "add-ons": "extra", coupons: "WELCOME", charges: charge.id },
    refunds: refund.id,
    "portal-links": link.id,
    statements: statement.id,
    transfers: line.id,
    "credit-notes": credited.credit_notes[0].id,
    ...{ properties: property.id, leases: lease.id, maintenance: repair.id, owners: landlord.owner_id },
    ...{ webhooks: "sms", inbox: "sms", "{source}": "receipt-1", messages: "message-1" },
  };
  return { app, landlord, tenant, sink, ids };
}

/** Gives the path of a landlord who has paid in part by transfer, and the rest with a card that is now saved. */
async function payByTransferAndCard(app, stripe) {
  const payer = await newUser();
  const path = `/v1/customers/${payer.owner_id}`;
  const customer = await moveClock(app, payer, 15);
  const [line] = await bankOf(app).transfers();
  await ok(act(line, "match", { customer_id: customer.id, amount: 4000 }));
  stripe.pay((await ok(app.post(`${path}/checkout`, { return_url: RETURN_URL, save_card: true }))).url);
  for (const event of stripe.unsent.splice(0)) await ok(stripe.post(event));
  await settled();
  await cron("billing");
  for (const { event_id } of await all(app, `/v1/events?external_ref=${payer.owner_id}`)) {
    await inboxReaches("billing", event_id, "done");
  }
  return path;
}

/** Gives the token of the link that the estate mails to someone who has forgotten their password. */
async function forgetPassword({ email }, { accepted }) {
  await ok(visitor.post("/auth/forgot-password", { email }));
  const { text } = await until(() => accepted.find(({ to, subject }) => to === email && /password/i.test(subject)));
  return /token=(\w+)/.exec(text)[1];
}

/** As `populate`, and also fills the tables that take cards, email, or an outage that lasts until `endOutage`. */
export async function populateEveryTable() {
  const [stripe, mailer] = [await standInStripe(), await standInMailer()];
  await configure("estate", { EMAIL: envs.billing.EMAIL, EMAIL_FROM: "estate@seller.example" });
  let takesEvents = true;
  const refuseEvents = (send, { queries }) =>
    takesEvents || !queries.some(({ sql }) => /^insert into "events"/.test(sql)) ? send() : Promise.reject(d1Fault());
  await configure("billing", { WEBHOOK_DB: interceptD1(envs.billing.WEBHOOK_DB, refuseEvents) });

  const state = await populate();
  const { app, landlord, tenant } = state;
  const once = { "idempotency-key": "once" };
  await ok(landlord.post("/api/properties", { name: "Sample Annexe" }, once));
  await ok(app.post("/v1/endpoints", { url: "https://idle.example.com/hook", event_types: ["never.*"] }, once));
  const payerPath = await payByTransferAndCard(app, stripe);
  const resetToken = await forgetPassword(tenant, mailer);
  // An attempt is recorded a moment after its event has arrived.
  const isAtRest = ({ endpoint_id, status }) => endpoint_id === state.sink.id || status === "succeeded";
  await until(async () => (await all(app, "/v1/deliveries")).every(isAtRest));

  // An app with no endpoint, so that relaying its events later starts nothing else.
  const stranded = await newApp();
  takesEvents = false;
  await enrol(stranded);
  await settled();
  const endOutage = () => {
    takesEvents = true;
  };
  return { ...state, payerPath, resetToken, strandedKey: stranded.key, endOutage };
}

import { expect, test } from "vitest";
import { createSmsStandIn } from "../../src/cli/sms-stand-in.ts";
import { cron, ok } from "../harness/api.ts";
import { advance } from "../harness/clock.ts";
import { billingEvent, inboxReaches, newUser, ops, postWebhook, ring, SECRET, wireEstate } from "../harness/estate.ts";
import { logged, logsNamed, until } from "../harness/logs.ts";
import { ESTATE_URL, refuse, serveAt } from "../harness/network.ts";

const SMS_URL = "https://sms.test";
const statusOf = async (id) => (await ops.get(`/ops/messages/${id}`)).body.status;

async function withProvider(receipts) {
  await wireEstate({ webhooks: false, settings: { SMS_URL, SMS_API_KEY: "sms-key" } });
  const texts = [];
  const receiptUrl = `${ESTATE_URL}/webhooks/sms`;
  const provider = createSmsStandIn({
    apiKey: "sms-key",
    receiptUrl,
    secret: SECRET,
    receipts,
    onMessage: (text) => texts.push(text),
  });
  serveAt(SMS_URL, provider);
  return { texts, provider, landlord: await newUser("landlord", { phone: "+960 700-0000" }) };
}

test("a status only ever rises, in whatever order receipts come", async () => {
  await wireEstate();
  const ranks = ["queued", "sent", "failed", "delivered"];
  for (const first of ranks) {
    for (const second of ranks) {
      const message_id = `${first}-${second}`;
      for (const [i, status] of [first, second].entries()) {
        await ok(postWebhook("sms", { id: message_id + i, type: `message.${status}`, data: { message_id, status } }));
        await inboxReaches("sms", message_id + i, "done");
      }
      expect(await statusOf(message_id)).toBe(ranks[Math.max(ranks.indexOf(first), ranks.indexOf(second))]);
    }
  }
});

test("a reminder is texted, and its receipts may beat the provider's answer", async () => {
  const { texts, landlord } = await withProvider(["delivered", "sent"]);
  await ring(landlord, "invoice.created");
  await ring(await newUser(), "invoice.reminder");
  const { event_id } = await ring(landlord, "invoice.reminder");
  expect(texts).toMatchObject([{ to: "+9607000000" }]);
  await inboxReaches("sms", `${texts[0].id}_delivered`, "done");
  expect(await ok(ops.get(`/ops/messages/${texts[0].id}`))).toMatchObject({
    status: "delivered",
    event_id,
    owner_id: landlord.owner_id,
  });
});

test("a send whose answer is lost is tried again, and one text goes out", async () => {
  const { texts, provider, landlord } = await withProvider([]);
  serveAt(SMS_URL, (request) => provider(request).then(refuse));
  await ok(postWebhook("billing", billingEvent(landlord, "invoice.reminder")));
  await logged("webhook.handler_failed");
  serveAt(SMS_URL, provider);
  await advance(10_000);
  await logged("sms.sent");
  expect(texts).toHaveLength(1);
});

test("the reconciler asks about a message whose receipt was lost", async () => {
  const { texts, landlord } = await withProvider(["sent"]);
  await ring(landlord, "invoice.reminder");
  await cron("estate");
  await inboxReaches("sms", `${texts[0].id}_sent`, "done");
  expect(await statusOf(texts[0].id)).toBe("sent");
  await advance(11 * 60_000);
  await cron("estate");
  await until(async () => (await statusOf(texts[0].id)) === "delivered");
  expect(logsNamed("reconcile.healed", { source: "sms" })).toHaveLength(1);
});

test("a number that the provider refuses is not tried again", async () => {
  const { landlord } = await withProvider();
  serveAt(SMS_URL, () => new Response(null, { status: 422 }));
  await ring(landlord, "invoice.reminder");
  expect(logsNamed("sms.refused")).toHaveLength(1);
});

test("with no provider set, nothing is sent", async () => {
  await wireEstate({ webhooks: false });
  await ring(await newUser("landlord", { phone: "+9607000000" }), "invoice.reminder");
  expect(logsNamed("sms.sent")).toEqual([]);
});

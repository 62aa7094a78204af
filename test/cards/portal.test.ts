import { expect, test } from "vitest";
import { enrol } from "../billing/shop.ts";
import { newTab } from "../console/tab.ts";
import { ok } from "../harness/api.ts";
import { refuse } from "../harness/network.ts";
import { cronAfter, cronOn, openTill } from "./till.ts";

async function visit({ app }) {
  const [tab, { url }] = [newTab(), await ok(app.post("/v1/portal-links", { external_ref: "owner" }))];
  return { tab, token: new URL(url).searchParams.get("token"), overview: await tab.open(url) };
}

test("a customer pays from the portal without waiting for a webhook, saves the card, and removes it", async () => {
  const till = await openTill();
  const { stripe } = till;
  const { tab, token, overview } = await visit(till);
  expect(overview.text).toContain("Pay by card");
  const leaving = await tab.submit(`${overview.path}/card`, { save_card: "on" });
  const [{ url, form }] = stripe.sessions;
  expect(leaving.headers.get("refresh")).toBe(`0; url=${url}`);
  expect(JSON.stringify(form)).not.toContain(token);
  expect((await tab.open(form.cancel_url)).text).toContain("We have no payment yet");

  stripe.pay(url);
  expect((await tab.open(form.success_url)).text).toContain("You paid MVR 540.00");
  expect((await tab.open(overview.path)).text).toContain("Your Visa ending in 4242 pays each new invoice");
  expect((await tab.submit(`${overview.path}/card/remove`)).text).not.toContain("4242");
  expect(await till.card()).toBe(null);
});

test("the portal says so where the card was not needed after all", async () => {
  const till = await openTill();
  const { tab, overview } = await visit(till);
  await tab.submit(`${overview.path}/card`);
  await till.owner.pay(54_000);
  const [{ url, form }] = till.stripe.sessions;
  till.stripe.pay(url);
  expect((await tab.open(form.success_url)).text).toContain("Your card was not charged. Nothing was owed any more.");
});

test("without a key, the portal offers no card", async () => {
  expect((await visit(await openTill({ settings: {} }))).overview.text).not.toContain("by card");
});

test("the overview says when a saved card is being charged, and when it was declined", async () => {
  const till = await openTill();
  const { stripe, owner } = till;
  const says = async () => (await visit(till)).overview.text;
  await till.payByCard({ save_card: true });
  stripe.around = refuse;
  await cronOn("2027-02-01");
  expect(await says()).toContain("Your card is being charged");
  expect(await says()).not.toMatch(/Pay by card|Transfer what is owed/);
  Object.assign(stripe, { around: (answer) => answer(), declines: "expired_card" });
  await cronAfter(2);
  expect(await says()).toContain("We could not charge your saved card");
  await owner.pay(54_000);
  expect(await says()).not.toMatch(/being charged|could not charge/);
});

test("the card page warns of a slip that waits, and is gone once nothing is owed", async () => {
  const till = await openTill();
  const { tab, overview } = await visit(till);
  await till.owner.upload();
  expect((await tab.open(`${overview.path}/card`)).text).toContain("Your transfer slip is waiting");
  await till.owner.pay(54_000);
  expect((await tab.open(`${overview.path}/card`)).path).toBe(overview.path);
});

test.each(["continue", "result"])("another customer's charge has no %s page", async (page) => {
  const till = await openTill();
  const other = await enrol(till.app, { external_ref: "other" });
  const { charge_id } = await ok(till.app.post(`${other.path}/checkout`, { return_url: "https://example.com" }));
  const { tab, overview } = await visit(till);
  expect((await tab.open(`${overview.path}/card/${charge_id}/${page}`)).status).toBe(404);
});

import { expect, test } from "vitest";
import { PDF, slipForm } from "../billing/shop.ts";
import { newTab } from "../console/tab.ts";
import { admin, cron, ok } from "../harness/api.ts";
import { caughtUp, moveClock, newUser, PASSWORD, payInFull, ring, wireEstate } from "../harness/estate.ts";
import { BILLING_URL, ESTATE_URL, refuse, serveAt } from "../harness/network.ts";

async function landlordOnDay(day, options) {
  const app = await wireEstate(options);
  const landlord = await newUser();
  await moveClock(app, landlord, day);
  const upload = (bytes = PDF) => ok(landlord.post("/api/billing/slips", slipForm(bytes, "56700")));
  const position = () => ok(landlord.get("/api/billing/position"));
  const changes = async () => (await ok(landlord.get("/api/notifications?per=change"))).data;
  return { app, landlord, upload, position, changes };
}
const approve = ({ id }, amount) => ok(admin.post(`/v1/slips/${id}/approve`, { amount, reference: id }));

test("the banner, the Billing page, the 402 and the portal say the very same", async () => {
  const { app, landlord, upload, position } = await landlordOnDay(30);
  await approve(await upload(), 30_000);
  await caughtUp(app);
  const { notice, pause } = await position();
  expect([notice.title, pause.to_pay]).toEqual(["MVR 300.00 received, MVR 267.00 to go", 24_000]);

  const [tab, portal] = [newTab(ESTATE_URL), newTab()];
  await tab.submit("/sign-in", { email: landlord.email, password: PASSWORD });
  const { url } = await ok(app.post("/v1/portal-links", { external_ref: landlord.owner_id }));
  const { body } = await landlord.post("/api/properties", { name: "Sample House" });
  expect(body).toMatchObject({ status: 402, subscription_status: "suspended", position: { owed: 26_700 } });
  const pages = [await tab.open("/repairs"), await tab.open("/billing"), await portal.open(url)];
  for (const text of [body.detail, ...pages.map(({ text }) => text)]) {
    expect(text).toContain(notice.title);
    expect(text).toContain(notice.text.replaceAll("\n", " "));
  }
});

test("a review heads the notice until there is later news of the money", async () => {
  const { app, landlord, upload, position } = await landlordOnDay(30);
  const title = async () => (await position()).notice?.title;
  await approve(await upload(), 10_000);
  const second = await upload("%PDF-1.4 second");
  expect(await title()).toBe("Your slip for MVR 567.00 is waiting for review");
  await ok(admin.post(`/v1/slips/${second.id}/reject`, { reason: "Blurred" }));
  expect(await title()).toBe("Your slip for MVR 567.00 was not accepted");
  await payInFull(app, landlord);
  expect(await title()).toBeUndefined();
});

test("a slip's approval is one notification, which says how things then stand", async () => {
  const { app, upload, changes } = await landlordOnDay(30);
  await caughtUp(app);
  expect(await changes()).toMatchObject([{ read: false, text: expect.stringContaining("Changes are paused") }]);
  await approve(await upload(), 56_700);
  await caughtUp(app);
  expect((await changes()).slice(1).map(({ text }) => text)).toEqual([
    "Your transfer slip was approved. Your subscription became active again. You have nothing to pay.",
  ]);
});

test("a slip that was approved for less is news once, though it heads the banner for longer", async () => {
  const { app, landlord, upload, position, changes } = await landlordOnDay(30);
  // Webhooks come in any order, and notifications are listed as they came.
  await caughtUp(app);
  await approve(await upload(), 30_000);
  await caughtUp(app);
  await ring(landlord, "invoice.reminder");
  expect((await position()).notice.title).toContain("received");
  const paused = expect.stringMatching(/^Changes are paused: an invoice is overdue\..* You have MVR 267.00 to pay\.$/);
  expect((await changes()).slice(-2)).toMatchObject([
    { text: expect.stringMatching(/^MVR 300.00 received, MVR 267.00 to go\..* Changes are paused/) },
    { text: paused },
  ]);
});

test("news of a suspension that comes after it has ended tells of no pause", async () => {
  const { app, landlord, changes } = await landlordOnDay(30, { webhooks: false });
  await payInFull(app, landlord);
  await cron("estate");
  await caughtUp(app);
  const [suspension] = await changes();
  expect(suspension.text).toMatch(/went unpaid.*nothing to pay/);
  expect(suspension.text).not.toContain("paused");
});

test("while billing is down, a notification says only what happened", async () => {
  const { landlord, changes } = await landlordOnDay(30, { webhooks: false });
  serveAt(BILLING_URL, refuse);
  await ring(landlord, "invoice.fine_applied");
  expect(await changes()).toMatchObject([{ text: "A late fine was added." }]);
});

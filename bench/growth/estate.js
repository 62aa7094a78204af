// The estate's writes, by its API and by its forms, in an order in which each succeeds.
import { randomUUID } from "node:crypto";
import dayjs from "dayjs";
import { poll } from "../../src/cli/wait.ts";
import { createSigner } from "../../src/sdk/signature/index.ts";
import { call, receive, send } from "../load.js";
import { browserOf, formOf, newSlip, programOf } from "./callers.js";
import { mailedToken } from "./grow.js";

const termsFor = ({ email }) => ({ tenant_email: email, starts_on: dayjs().format("YYYY-MM-DD") });
const idIn = (address) => address.split("/").at(-1);

export async function writeEstate(time, site) {
  const { estate_url, ops_key, landlord, tenant } = site;
  const [owner, renter, ops] = [landlord.token, tenant.token, ops_key].map((key) => programOf(time, estate_url, key));
  const add = async () => (await owner.post("/api/properties", { name: "New" })).id;
  const property_id = await add();
  const offer = async () => (await owner.post("/api/leases", { property_id, ...termsFor(tenant) })).id;
  await owner.patch(`/api/properties/${property_id}`, { name: "Newer" });
  await owner.post(`/api/leases/${await offer()}/withdraw`);
  await renter.post(`/api/leases/${await offer()}/decline`);
  const { id: lease_id } = await renter.post(`/api/leases/${await offer()}/accept`);
  await owner.patch(`/api/leases/${lease_id}`, { ends_on: "2099-01-01" });
  const { id } = await renter.post("/api/maintenance", { lease_id, title: "A leak" });
  await owner.patch(`/api/maintenance/${id}`, { status: "resolved" });
  await owner.post(`/api/properties/${await add()}/archive`);
  await owner.delete(`/api/properties/${await add()}`);
  await owner.post("/api/notifications/read", {});

  const choice = { plan: "per-property", quantity: 5000 };
  for (const change of ["preview", "change-plan"]) await owner.post(`/api/billing/${change}`, choice);
  await owner.post("/api/billing/cancel", { at_period_end: true });
  await owner.post("/api/billing/undo-cancel");
  await owner.post("/api/billing/cancel", { at_period_end: false });
  await owner.post("/api/billing/subscribe", choice);
  await owner.post("/api/billing/slips", formOf({ file: newSlip(), amount: 100 }));

  await time("receive a webhook, until it is handled", () => receive(site, 1));
  const [received] = (await ops.get("/ops/inbox?source=billing")).data;
  const stored = `/ops/inbox/billing/${received.event_id}`;
  await ops.get(stored);
  await ops.get(`${stored}/raw`);
  await ops.post(`${stored}/replay`);
  await ops.put("/ops/enforcement", { mode: "enforce" });

  const receipt = JSON.stringify({ id: "1", type: "message.sent", data: { message_id: "text", status: "sent" } });
  const headers = await createSigner({ scheme: "hex", secrets: site.sources.sms })(receipt);
  await send("POST", `${estate_url}/webhooks/sms`, headers, receipt);
  await poll(() => call(`${estate_url}/ops/messages/text`, ops_key).catch(() => false), 20_000, 10);
  await ops.get("/ops/messages/text");
}

export async function sendEstateForms(time, { estate_url, landlord, tenant }) {
  const [owner, renter] = [browserOf(time, estate_url), browserOf(time, estate_url)];
  await renter.submit("/sign-in", { email: tenant.email, password: tenant.password });
  await owner.submit("/sign-in", { email: landlord.email, password: landlord.password });
  await owner.open("/");
  const add = async () => idIn(await owner.submit("/properties/new"));
  const property = await add();
  const offer = async () => idIn(await owner.submit(`/leases/new/${property}`, termsFor(tenant)));
  await owner.submit(`/properties/edit/${property}`);
  await owner.submit(`/leases/withdraw/${await offer()}`);
  await renter.submit(`/leases/decline/${await offer()}`);
  const lease = await offer();
  await renter.submit(`/leases/view/${lease}`);
  await owner.submit(`/leases/end/${lease}`, { ends_on: "2099-01-01" });
  await owner.submit(await renter.submit("/repairs/new"));
  for (const form of ["archive", "delete"]) await owner.submit(`/properties/${form}/${await add()}`);
  for (const form of ["/notifications", "/account/details", "/billing/cancel", "/billing/undo-cancel"]) {
    await owner.submit(form);
  }
  await owner.submit("/billing/plan", { quantity: 5001 });
  await call(`${estate_url}/api/billing/cancel`, landlord.token, { at_period_end: false });
  await owner.submit("/billing/subscribe");
  await owner.submit("/billing", { amount: "1.00" });
  for (const form of ["/role", "/sign-out"]) await owner.submit(form);
}

/** A new account's life, by the API and then by the forms. */
export async function keepAccounts(time, site) {
  const as = ({ token }) => programOf(time, site.estate_url, token);
  const newcomer = (email) => ({ email, password: randomUUID() });
  let { email, password } = newcomer("program@large.example");
  const user = as(await as({}).post("/auth/register", { email, password, name: "New", role: "landlord" }));
  await user.post("/auth/send-verification");
  await user.post("/auth/verify", { token: await mailedToken(site, email) });
  await user.patch("/auth/me", { name: "Newer" });
  await user.post("/auth/password", { current_password: password, password: randomUUID() });
  await as({}).post("/auth/forgot-password", { email });
  await as({}).post("/auth/reset-password", { token: await mailedToken(site, email), password });
  const signedIn = await as({}).post("/auth/login", { email: site.landlord.email, password: site.landlord.password });
  await as(await as(signedIn).post("/auth/role", { role: "tenant" })).post("/auth/logout");

  ({ email, password } = newcomer("browser@large.example"));
  const { submit } = browserOf(time, site.estate_url);
  await submit("/register", { email, password });
  await submit("/account/verify");
  await submit(`/verify-email?token=${await mailedToken(site, email)}`);
  await submit("/account/password", { current_password: password });
  await submit("/forgot-password", { email });
  await submit(`/reset-password?token=${await mailedToken(site, email)}`);
}

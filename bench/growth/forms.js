// The forms of the console and the portal, and cards, in an order in which each succeeds.
import { randomUUID } from "node:crypto";
import dayjs from "dayjs";
import { poll } from "../../src/cli/wait.ts";
import { send } from "../load.js";
import { consoleOf, newSlip, portalOf, programOf } from "./callers.js";
import { line, statementOf } from "./grow.js";

const amount = "1.00";

export async function sendCustomerForms(time, site, ref) {
  const { admin, app } = site;
  const { id, clock } = await app.customers.get(ref);
  const { open, submit } = await consoleOf(time, site);
  const onCustomer = (form, typed) => submit(`customers/${id}/${form}`, typed);
  const newest = async (things) => (await admin[things].list({ customer_id: id, order: "newest" })).data[0].id;
  const onNewest = async (things, form, typed) => submit(`${things}/${await newest(things)}/${form}`, typed);

  for (const form of ["edit", "terms", "grant-access", "end-access", "portal-link", "revoke-links"]) {
    await onCustomer(form);
  }
  await onCustomer("invoice", { unit_amount_1: "10.00" });
  await onNewest("invoices", "extend", {
    due_on: dayjs(clock ?? undefined)
      .add(60, "day")
      .format("YYYY-MM-DD"),
  });
  await onNewest("invoices", "reissue");
  await onNewest("invoices", "credit", { amount });
  await onNewest("invoices", "write-off");
  await onNewest("invoices", "void");
  await open(`credit-notes/${await newest("creditNotes")}/pdf`);
  await onCustomer("pay", { amount: ((await app.customers.get(ref)).balance / 100 + 5).toFixed(2) });
  await onNewest("payments", "keep");
  await onCustomer("refund", { amount });
  await onNewest("refunds", "reverse");
  await onNewest("payments", "reverse");
  await onCustomer("charge", { unit_amount: amount });
  await onCustomer(`charges/${(await app.charges.create(ref, line(100))).id}/remove`);
  const record = { id: randomUUID(), meter: "calls" };
  await app.usage.record(ref, { ...record, quantity: 1 });
  await onCustomer("withdraw-usage", record);
  await onCustomer("change-plan", { plan: "large" });
  await onCustomer("undo-change");
  await onCustomer("coupon", { coupon: "COUPON0" });
  await onCustomer("cancel");
  await onCustomer("undo-cancel");

  const portal = await portalOf(time, site, { external_ref: ref, plans: ["small", "large"] });
  for (const form of ["details", "plan/cancel", "plan/keep", "plan/choose/large"]) {
    await portal.submit(`${portal.home}/${form}`);
  }
  await portal.submit(portal.home, { amount });
  await onNewest("slips", "reject");
  const slip = await app.slips.upload(ref, { file: newSlip(), amount: 100 });
  await submit(`slips/${slip.id}`);
  await portal.open(await portal.submit("/portal/sign-out"));
}

/** Pays all that the customer owes, three times over, since a card can be removed in three places. */
export async function payByCard(time, site, ref) {
  const { billing_url, admin, app, stripe } = site;
  const { id: customer_id } = await app.customers.get(ref);
  const [asApp, asAdmin] = [site.app_key, site.admin_key].map((key) => programOf(time, billing_url, key));
  const [pages, portal] = [await consoleOf(time, site), await portalOf(time, site, { external_ref: ref })];
  const owe = () => app.invoices.create(ref, { lines: [line(1000)] });
  const pay = () => stripe.pay(stripe.sessions.at(-1).url);

  await asApp.post(`/v1/customers/${ref}/checkout`, { return_url: billing_url, save_card: true });
  pay();
  const { body, headers } = await stripe.webhook(stripe.unsent.findLast(({ type }) => type.startsWith("checkout")));
  await time("hear from Stripe, until the payment is booked", async () => {
    await send("POST", `${billing_url}/webhooks/stripe`, headers, body);
    await poll(async () => (await app.customers.cardCharges(ref)).data[0].status === "paid", 20_000, 10);
  });
  const [{ id }] = (await admin.payments.list({ customer_id, order: "newest" })).data;
  await admin.payments.create({ customer_id, amount: 200, reference: randomUUID() });
  await asAdmin.post(`/v1/payments/${id}/refund`, { amount: 100, reason: "Timing" });
  await pages.submit(`payments/${id}/refund`);
  await asApp.post(`/v1/customers/${ref}/remove-card`);

  for (const remove of [
    () => portal.submit(`${portal.home}/card/remove`),
    () => pages.submit(`customers/${customer_id}/remove-card`),
  ]) {
    await owe();
    const next = await portal.submit(`${portal.home}/card`, { save_card: "on" });
    await portal.open(next);
    pay();
    await portal.open(next.replace("continue", "result"));
    await remove();
  }
}

export async function sendBillingForms(time, site) {
  const { admin, app, app_id } = site;
  const { open, submit } = await consoleOf(time, site);
  await submit("plans/new", { code: "formed", amount });
  await submit("plans/formed/edit");
  await submit("plans/formed/add-meter", { code: "texts", unit_amount: amount });
  for (const form of ["edit", "remove"]) await submit(`plans/formed/meters/texts/${form}`);
  await submit("add-ons/new", { amount });
  await submit("add-ons/extra/edit");
  await submit("coupons/new", { code: "FORMED", off: "5" });
  await submit("coupons/COUPON0/edit");

  await submit("customers/new", { app_id, external_ref: "formed" });
  const { id } = await app.customers.get("formed");
  await submit(`customers/${id}/opening-balance`, { amount });
  await submit(`customers/${id}/subscribe`, { plan: "standard" });
  await submit(`customers/${id}/trial`, { trial_end: dayjs().add(20, "day").format("YYYY-MM-DD") });
  await submit(`customers/${id}/clock`);
  await submit(`customers/${(await app.customers.create({ external_ref: "gone", name: "Gone" })).id}/erase`, {
    drop_undelivered: "on",
  });

  const upload = await submit("bank/import", { app_id, file: new File([statementOf(20)], "statement.csv") });
  await submit(upload.replace("/console/", ""));
  const statement = await admin.statements.import({ app_id, file: new Blob([statementOf(20)]) });
  await submit(`bank/statements/${statement.id}`);
  const [transfer] = (await admin.transfers.list({ app_id, status: "unmatched" })).data;
  for (const form of [`match/${id}`, "unmatch", `accept/${id}`, "unmatch", "ignore"]) {
    await submit(`bank/${transfer.id}/${form}`);
  }
  await submit(`bank/ignore?app_id=${app_id}`, { through: dayjs().format("YYYY-MM-DD") });

  await submit("apps/new", { sandbox: "on" });
  await submit(`apps/${app_id}/edit`);
  await submit("keys/new");
  await submit("keys/new-for-app", { app_id });
  for (const form of ["rotate", "revoke"]) {
    await submit(`keys/${(await admin.keys.create({ name: randomUUID(), role: "support" })).id}/${form}`);
  }
  for (const page of ["", "invoices.csv", "payments.csv"]) await open(page);
  await submit("sign-out");
}

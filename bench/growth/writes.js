// The writes of billing's API and the commands, in an order in which each succeeds.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { promisify } from "node:util";
import dayjs from "dayjs";
import { consoleOf, newSlip, programOf, shapeOf } from "./callers.js";
import { payByCard } from "./forms.js";
import { line, statementOf, times } from "./grow.js";

const why = { reason: "Timing" };

export async function writeCustomer(time, { admin, app }, ref) {
  const customer = await time("change the name", () => app.customers.update(ref, { name: randomUUID() }));
  const { id: customer_id, subscription, clock, balance } = customer;
  const inDays = (days) => dayjs(clock ?? undefined).add(days, "day");
  const transfer = (amount) => ({ customer_id, amount, reference: randomUUID() });
  const issue = () => app.invoices.create(ref, { lines: [line(1000)] });

  const { id } = await time("issue an invoice", issue);
  await time("extend it", () => admin.invoices.extend(id, { ...why, due_on: inDays(60).format("YYYY-MM-DD") }));
  await time("credit it", () => admin.invoices.credit(id, { ...why, amount: 100 }));
  await time("write it off", () => admin.invoices.writeOff(id, why));
  const other = await issue();
  const again = await time("reissue an invoice", () => admin.invoices.reissue(other.id, why));
  await time("void an invoice", () => admin.invoices.void(again.id, why));

  const payment = await time("pay all, and more", () => admin.payments.create(transfer(balance + 500)));
  await time("keep the payment", () => admin.payments.keep(payment.id, why));
  const refund = await time("refund", () => admin.refunds.create({ ...transfer(100), ...why }));
  await time("reverse the refund", () => admin.refunds.reverse(refund.id, why));
  await time("reverse the payment", () => admin.payments.reverse(payment.id, why));
  const upload = () => time("upload a slip", () => app.slips.upload(ref, { file: newSlip(), amount: 100 }));
  const refused = await upload();
  await time("reject it", () => admin.slips.reject(refused.id, why));
  const slip = await upload();
  await time("preview its approval", () => admin.slips.preview(slip.id, {}));
  await time("approve it", () => admin.slips.approve(slip.id, { amount: 100, reference: randomUUID() }));

  const charge = await time("add a charge", () => app.charges.create(ref, line(100)));
  await time("delete it", () => app.charges.delete(ref, charge.id));
  const record = { id: randomUUID(), meter: "calls" };
  await time("record usage", () => app.usage.record(ref, { ...record, quantity: 1 }));
  await time("withdraw it", () => app.usage.withdraw(ref, record));
  await time("record a batch", () =>
    app.usage.recordBatch({ records: [{ ...record, external_ref: ref, quantity: 9 }] }),
  );
  await time("withdraw the day's highest", () => app.usage.withdraw(ref, record));

  await time("preview a change of plan", () => app.subscriptions.previewChange(subscription.id, { plan: "large" }));
  await time("change the plan", () => app.subscriptions.changePlan(subscription.id, { plan: "large" }));
  await time("undo that", () => app.subscriptions.undoChange(subscription.id));
  await time("cancel at the period's end", () => app.subscriptions.cancel(subscription.id, { at_period_end: true }));
  await time("undo the cancellation", () => app.subscriptions.undoCancel(subscription.id));
  await time("grant access", () => admin.accounts.grantAccess(customer_id, { ...why, until: inDays(1).toISOString() }));
  await time("end it", () => admin.accounts.endAccess(customer_id));
  await time("give a coupon", () => app.subscriptions.setCoupon(subscription.id, { coupon: "COUPON1" }));
  const link = await time("make a portal link", () => app.portalLinks.create({ external_ref: ref }));
  await time("revoke it", () => app.portalLinks.revoke(link.id));
  await time("revoke their links", () => app.portalLinks.revokeAll({ external_ref: ref }));
}

/** What can be done to a customer only once. */
export async function endCustomer(time, site, ref) {
  const { admin, app } = site;
  const { id: customer_id, subscription, clock } = await app.customers.get(ref);
  const first = (await app.customers.payments(ref)).data.find(({ reversed_at }) => !reversed_at);
  await time("reverse their first payment", () => admin.payments.reverse(first.id, why));
  const now = dayjs(clock ?? undefined).add(2, "month");
  await time("let two months pass", () => app.customers.setClock(ref, { now: now.toISOString() }));
  await time("cancel at once", () => app.subscriptions.cancel(subscription.id, { at_period_end: false }));
  const arrears = { customer_id, amount: (await app.customers.get(ref)).balance, reference: ref };
  const payment = await time("pay off the arrears", () => admin.payments.create(arrears));
  await time("reverse that", () => admin.payments.reverse(payment.id, why));
  await payByCard(time, site, ref);
  await time("erase them", () => app.customers.erase(ref, { drop_undelivered: true }));
}

export async function writeBilling(time, { admin, app, app_id }) {
  const external_ref = randomUUID();
  const enrol = () => app.customers.create({ external_ref, name: "New", plan: "small", coupon: "COUPON0" });
  const { id: customer_id } = await time("enrol a customer with a coupon", enrol);
  await time("change a price", () => admin.plans.update("large", { amount: 90_000 + (Date.now() % 1000) }));
  await time("make a coupon", () => admin.coupons.create({ code: `C${Date.now()}`, percent_off: 5 }));
  await time("change an app", () => admin.apps.update(app_id, { name: randomUUID() }));
  const file = new Blob([statementOf(20)]);
  const statement = await time("import a statement of 20 lines", () => admin.statements.import({ app_id, file }));
  await time("go on with it", () => admin.statements.continue(statement.id));
  const queue = () => admin.transfers.list({ app_id, status: "unmatched" });
  const [{ id }] = (await time("list unmatched transfers", queue)).data;
  await time("match a transfer", () => admin.transfers.match(id, { customer_id }));
  await time("unmatch it", () => admin.transfers.unmatch(id));
  await time("ignore it", () => admin.transfers.ignore(id));
}

/** Prices, apps and keys, and what is done to a customer who has no history yet. */
export async function writeSetUp(time, site) {
  const [admin, app] = [site.admin_key, site.app_key].map((key) => programOf(time, site.billing_url, key));
  const price = { name: "New", amount: 100, currency: "MVR", interval: "month" };
  await admin.post("/v1/plans", { ...price, code: "plain" });
  await admin.post("/v1/add-ons", { ...price, code: "more" });
  await admin.patch("/v1/add-ons/extra", { name: "More" });
  await admin.patch("/v1/coupons/COUPON0", { expires_at: null });
  await admin.post("/v1/apps", { name: "Another", sandbox: true });
  const { id: key } = await admin.post("/v1/keys", { name: "Another", role: "support" });
  for (const change of ["rotate", "revoke"]) await admin.post(`/v1/keys/${key}/${change}`, {});
  await admin.post("/v1/health/canary");

  const enrol = async (external_ref) => (await site.app.customers.create({ external_ref, name: "New" })).id;
  await admin.post(`/v1/accounts/${await enrol("left")}/erase`, { drop_undelivered: true });
  const owing = `/v1/accounts/${await enrol("owing")}`;
  await admin.post(`${owing}/opening-balance`, { amount: 100 });
  for (const action of ["preview-import-correction", "correct-import"]) {
    await admin.post(`${owing}/${action}`, { balance: { amount: 200 } });
  }
  await enrol("new");
  await app.post("/v1/customers/new/opening-balance", { amount: 100 });
  await app.post("/v1/customers/new/preview-subscription", { plan: "standard" });
  const { id } = await app.post("/v1/customers/new/subscriptions", { plan: "standard" });
  await app.post(`/v1/subscriptions/${id}/trial`, { trial_end: dayjs().add(20, "day").format("YYYY-MM-DD") });
}

/** Moves every customer of the app, by each of the three ways. */
export async function moveClocks(time, site) {
  const inHours = (hours) => ({ now: dayjs().add(hours, "hour").toISOString() });
  await programOf(time, site.billing_url, site.app_key).post("/v1/app/clock", inHours(1));
  await programOf(time, site.billing_url, site.admin_key).post(`/v1/apps/${site.app_id}/clock`, inHours(2));
  await (await consoleOf(time, site)).submit(`apps/${site.app_id}/clock`);
}

export async function runCommands(time, { folder, size, app_id, app }) {
  const run = (...args) =>
    time(
      `doorbell ${shapeOf(
        args
          .join(" ")
          .replaceAll(`${folder}/`, "")
          .replace(/ --header.*/s, ""),
      )}`,
      () =>
        promisify(execFile)(process.execPath, ["src/cli/main.ts", ...args], {
          env: { ...process.env, STATE_DIR: folder },
          maxBuffer: 1e8,
        }),
    );
  const paidThrough = dayjs().add(20, "day").format("YYYY-MM-DD");
  const rows = times(10 * size, (i) => `imported-${i},Imported ${i},small,${paidThrough}`);
  writeFileSync(`${folder}/customers.csv`, ["external_ref,name,plan,paid_through", ...rows].join("\n"));
  writeFileSync(`${folder}/statement.csv`, statementOf(10 * size));
  await run("--version");
  await run("explain", "veteran");
  await run("would-block");
  await run("enforcement");
  await run("nightly");
  await run("doctor");
  await run("resume");
  await run("replay", (await app.events.list()).data[0].event_id);
  const signed = [`${folder}/statement.csv`, "--source", "billing"];
  await run("verify", ...signed, "--header", (await run("sign", ...signed)).stdout.trim());
  await run("send", ...signed);
  await run("statement", `${folder}/statement.csv`, "--app", app_id);
  await run("backfill", `${folder}/customers.csv`, "--dry-run");
  await run("backfill", `${folder}/customers.csv`);
}

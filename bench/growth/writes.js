// The writes of both APIs and the commands, in an order in which each succeeds.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { promisify } from "node:util";
import dayjs from "dayjs";
import { send } from "../load.js";
import { line, statementOf, times } from "./grow.js";

const why = { reason: "Timing" };
const SLIP = readFileSync("src/cli/local/sample-slip.png");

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
  const refund = await time("refund", () => admin.refunds.create({ ...transfer(100), ...why }));
  await time("reverse the refund", () => admin.refunds.reverse(refund.id, why));
  await time("reverse the payment", () => admin.payments.reverse(payment.id, why));
  const file = new Blob([SLIP, randomUUID()]);
  const slip = await time("upload a slip", () => app.slips.upload(ref, { file, amount: 100 }));
  await time("preview its approval", () => admin.slips.preview(slip.id, {}));
  await time("approve it", () => admin.slips.approve(slip.id, { amount: 100, reference: randomUUID() }));

  const charge = await time("add a charge", () => app.charges.create(ref, line(100)));
  await time("delete it", () => app.charges.delete(ref, charge.id));
  const record = { id: randomUUID(), meter: "calls" };
  await time("record usage", () => app.usage.record(ref, { ...record, quantity: 1 }));
  await time("withdraw it", () => app.usage.withdraw(ref, record));

  await time("preview a change of plan", () => app.subscriptions.previewChange(subscription.id, { plan: "large" }));
  await time("change the plan", () => app.subscriptions.changePlan(subscription.id, { plan: "large" }));
  await time("undo that", () => app.subscriptions.undoChange(subscription.id));
  await time("cancel at the period's end", () => app.subscriptions.cancel(subscription.id, { at_period_end: true }));
  await time("undo the cancellation", () => app.subscriptions.undoCancel(subscription.id));
  await time("grant access", () => admin.accounts.grantAccess(customer_id, { ...why, until: inDays(1).toISOString() }));
  await time("end it", () => admin.accounts.endAccess(customer_id));
  await time("make a portal link", () => app.portalLinks.create({ external_ref: ref }));
  await time("revoke their links", () => app.portalLinks.revokeAll({ external_ref: ref }));
}

/** What can be done to a customer only once. */
export async function endCustomer(time, { admin, app }, ref) {
  const { id: customer_id, subscription, clock } = await app.customers.get(ref);
  const first = (await app.customers.payments(ref)).data.find(({ reversed_at }) => !reversed_at);
  await time("reverse their first payment", () => admin.payments.reverse(first.id, why));
  const now = dayjs(clock ?? undefined).add(2, "month");
  await time("let two months pass", () => app.customers.setClock(ref, { now: now.toISOString() }));
  const { balance } = await app.subscriptions
    .cancel(subscription.id, { at_period_end: false })
    .then(() => app.customers.get(ref));
  await time("pay off the arrears", () => admin.payments.create({ customer_id, amount: balance, reference: ref }));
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
  await time("import a statement of 20 lines", () => admin.statements.import({ app_id, file }));
  const queue = () => admin.transfers.list({ app_id, status: "unmatched" });
  const [{ id }] = (await time("list unmatched transfers", queue)).data;
  await time("match a transfer", () => admin.transfers.match(id, { customer_id }));
  await time("unmatch it", () => admin.transfers.unmatch(id));
  await time("ignore it", () => admin.transfers.ignore(id));
}

export async function writeEstate(time, { estate_url, landlord, tenant }) {
  const write = (name, { token }, method, path, body = {}) =>
    time(name, () => send(method, estate_url + path, { authorization: `Bearer ${token}` }, JSON.stringify(body))).then(
      (text) => text && JSON.parse(text),
    );
  const add = () => write("add a property", landlord, "POST", "/api/properties", { name: "New" });
  const { id: property_id } = await add();
  const starts_on = dayjs().format("YYYY-MM-DD");
  const terms = { property_id, tenant_email: "tenant@large.example", starts_on };
  const offer = () => write("offer a lease", landlord, "POST", "/api/leases", terms);
  await write("withdraw it", landlord, "POST", `/api/leases/${(await offer()).id}/withdraw`);
  await write("decline it", tenant, "POST", `/api/leases/${(await offer()).id}/decline`);
  const { id: lease_id } = await write("accept it", tenant, "POST", `/api/leases/${(await offer()).id}/accept`);
  await write("set its last day", landlord, "PATCH", `/api/leases/${lease_id}`, { ends_on: "2099-01-01" });
  const { id } = await write("ask for a repair", tenant, "POST", "/api/maintenance", { lease_id, title: "A leak" });
  await write("answer it", landlord, "PATCH", `/api/maintenance/${id}`, { status: "resolved" });
  await write("archive a property", landlord, "POST", `/api/properties/${(await add()).id}/archive`);
  await write("read the notifications", landlord, "POST", "/api/notifications/read");
  await write("preview a plan", landlord, "POST", "/api/billing/preview", { plan: "per-property", quantity: 5000 });
}

export async function runCommands(time, { folder, size, app_id }) {
  const run = (...args) =>
    time(`doorbell ${args.join(" ").replaceAll(`${folder}/`, "").replace(app_id, "{}")}`, () =>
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
  await run("statement", `${folder}/statement.csv`, "--app", app_id);
  await run("backfill", `${folder}/customers.csv`, "--dry-run");
  await run("backfill", `${folder}/customers.csv`);
}

import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { all, correct, enrol, openShop, PDF, pluck } from "../billing/shop.ts";
import { admin, cron, ok, refusal } from "../harness/api.ts";
import { configure } from "../harness/env.ts";
import { BILLING_URL, toWorker } from "../harness/network.ts";
import { newSink } from "../harness/sink.ts";
import { signedIn } from "./tab.ts";

/** Every personal value holds this word. Only those that an invoice prints also hold KEPT. */
const MARK = "zebrafish";
const PERSON = {
  external_ref: `${MARK}@ref.example`,
  name: `KEPT ${MARK}`,
  address: `KEPT 1 ${MARK} Street`,
  email: `${MARK}@example.com`,
};
const OWN_FILE = new TextEncoder().encode(`%PDF-1.7\n${MARK}\n%%EOF\n`);

function importLines(app, ...lines) {
  const form = new FormData();
  form.set("file", new File([["Date,Description,Payer,Amount", ...lines].join("\n")], "bank.csv"));
  form.set("app_id", app.id);
  return ok(admin.post("/v1/statements", form));
}

/** Someone who has left a trace in every store, and now owes nothing and has left. */
async function formerCustomer() {
  await configure("billing", { EMAIL_FROM: "billing@example.com" });
  const app = await openShop();
  const [sink, person] = [await newSink(app), await enrol(app, PERSON)];
  const other = await enrol(app, { external_ref: "other", email: "other@example.com" });
  const reason = `${MARK} asked`;
  await ok(
    app.post("/v1/endpoints", {
      url: `https://${MARK}.example.com/`,
      description: reason,
      external_ref: PERSON.external_ref,
      event_types: ["never.sent"],
    }),
  );
  await ok(app.post("/v1/events", { type: "order.shipped", external_ref: PERSON.external_ref, data: { to: MARK } }));
  await ok(app.patch(person.path, { tax_number: "T-1", tax_exempt_reason: MARK }));
  await ok(app.post("/v1/portal-links", { external_ref: PERSON.external_ref }));
  await ok(app.post("/v1/portal-links/revoke", { external_ref: PERSON.external_ref }));
  await other.upload(PDF);
  for (const file of [OWN_FILE, PDF])
    await ok(admin.post(`/v1/slips/${(await person.upload(file)).id}/reject`, { reason }));
  await ok(admin.post(`/v1/payments/${(await person.pay(100)).id}/reverse`, { reason }));
  const { reference } = await ok(app.get(`${person.path}/payment-instructions`));
  const line = `2027-01-01,${reference} from ${MARK},${MARK} Ltd,600.00`;
  await importLines(app, line);
  await ok(admin.post("/v1/refunds", { customer_id: person.id, amount: 6000, reference: "OUT", reason }));
  const grant = [
    `/v1/accounts/${person.id}/grant-access`,
    { until: "2027-01-05T00:00:00Z", reason },
    { "idempotency-key": "k" },
  ];
  await ok(admin.post(...grant));
  await ok(admin.post(`/v1/accounts/${person.id}/end-access`));
  await ok(app.post(`${person.subscription}/cancel`, { at_period_end: false }));
  await cron("billing");
  await sink.arrived((await all(app, "/v1/events")).length);
  await expect.poll(() => all(app, "/v1/deliveries?status=pending"), { timeout: 20_000 }).toEqual([]);
  return { app, person, other, line, grant };
}

/** Each column, of any table of either database, that holds the mark, and each file that does. */
async function traces() {
  const found = new Set();
  for (const db of [env.BILLING_DB, env.WEBHOOK_DB]) {
    const tables = await db
      .prepare("select name from sqlite_master where type = 'table' and name not glob '_cf*'")
      .raw();
    for (const [table] of tables) {
      for (const row of (await db.prepare(`select * from "${table}"`).all()).results) {
        for (const [column, value] of Object.entries(row))
          if (new RegExp(MARK, "i").test(value)) found.add(`${table}.${column}`);
      }
    }
  }
  for (const { key } of (await env.SLIPS.list({ prefix: "slips/" })).objects) {
    if ((await (await env.SLIPS.get(key)).text()).includes(MARK)) found.add("a slip's file");
  }
  return [...found].sort();
}

/** The files of a ZIP archive that is not compressed, by its central directory. */
function unzip(bytes) {
  const view = new DataView(bytes.buffer);
  const [short, long] = [(at) => view.getUint16(at, true), (at) => view.getUint32(at, true)];
  const text = (at, length) => new TextDecoder().decode(bytes.slice(at, at + length));
  const files = {};
  for (let at = long(bytes.length - 6); long(at) === 0x02014b50; at += 46 + short(at + 28) + short(at + 30)) {
    const header = long(at + 42);
    files[text(at + 46, short(at + 28))] = text(header + 30 + short(header + 26) + short(header + 28), long(at + 24));
  }
  return files;
}

test("an export has every kind of record and each slip's file, and nothing of anyone else", async () => {
  const { app, person, other } = await formerCustomer();
  const headers = { authorization: `Bearer ${app.key}` };
  const response = await toWorker(new Request(`${BILLING_URL}${person.path}/personal-data`, { headers }));
  const files = unzip(await response.bytes());
  expect(JSON.parse(files["customer.json"])).toMatchObject(PERSON);
  for (const kind of [
    "invoices",
    "payments",
    "refunds",
    "slips",
    "bank-transfers",
    "emails",
    "changes",
    "endpoints",
    "events",
  ]) {
    expect([kind, JSON.parse(files[`${kind}.json`]).length > 0]).toEqual([kind, true]);
  }
  const slips = Object.keys(files).filter((name) => name.startsWith("slips/"));
  expect(slips.map((name) => files[name])).toEqual([OWN_FILE, PDF].map((bytes) => new TextDecoder().decode(bytes)));
  expect(JSON.stringify(files)).not.toMatch(new RegExp(`${other.id}|other@|whsec_`));
  expect((await all(admin, "/v1/audit")).at(-1)).toMatchObject({ action: "customer.exported", subject: person.id });
});

test("an export that cannot read everything says what it lacks", async () => {
  const app = await openShop();
  const person = await enrol(app);
  const slip = await person.upload(OWN_FILE);
  await env.SLIPS.delete((await env.SLIPS.list()).objects.map(({ key }) => key));
  const response = await (await signedIn()).request(`/console/customers/${person.id}/personal-data.zip`);
  expect(unzip(await response.bytes())["INCOMPLETE.txt"]).toContain(`The file of ${slip.id}`);
});

test("an erasure leaves the person only on their invoices, and the books as they were", async () => {
  const { app, person, other, line, grant } = await formerCustomer();
  const books = async () => [
    await all(admin, `/v1/accounts/${person.id}/movements`),
    pluck(await all(admin, `/v1/invoices?customer_id=${person.id}`), "printed_number", "buyer", "total", "status"),
    await other.read(),
    await other.eventTypes(),
  ];
  const before = await books();
  expect(await traces()).toEqual(
    expect.arrayContaining([
      "a slip's file",
      "bank_transfers.text",
      "emails.recipient",
      "endpoints.url",
      "events.body",
    ]),
  );

  const erased = await ok(app.post(`${person.path}/erase`));
  expect(erased).toMatchObject({ name: "Erased customer", email: null, external_ref: `erased-${person.id}` });
  expect(await traces()).toEqual(["invoices.buyer"]);
  expect(await books()).toEqual(before);
  expect(await refusal(app.get(person.path))).toBe("404 customer_not_found");
  expect(await refusal(admin.post(...grant))).toBe("422 idempotency_key_reused");
  const [theirSlip] = await all(app, `${other.path}/slips`);
  expect((await admin.get(`/v1/slips/${theirSlip.id}/file`)).status).toBe(200);
  expect(await ok(admin.post(`/v1/accounts/${person.id}/erase`))).toMatchObject({ id: person.id });

  const tab = await signedIn();
  const [slip] = await all(admin, `/v1/slips?customer_id=${person.id}`);
  expect((await tab.open(`/console/customers/${person.id}`)).text).toContain("Personal data erased");
  expect((await tab.open(`/console/slips/${slip.id}`)).text).toContain("The file was erased");

  expect(await importLines(app, line)).toMatchObject({ imported: 0, duplicates: 1 });
  expect(await importLines(app, line, "2027-01-01,Something else,Other,1.00")).toMatchObject({ matched: 0 });
  expect((await ok(admin.get(`/v1/accounts/${person.id}`))).credit).toBe(0);
});

test("nobody is erased while money, a subscription or an event is outstanding", async () => {
  const app = await openShop();
  const [sink, person] = [await newSink(app, () => 500), await enrol(app, PERSON)];
  await person.upload();
  const tab = await signedIn();
  const path = `/console/customers/${person.id}/erase`;
  expect((await tab.submit(path)).text).toContain(
    "First cancel the subscription, collect or write off what they owe and review their slips.",
  );
  await ok(admin.post(`/v1/slips/${(await all(app, `${person.path}/slips`))[0].id}/reject`, { reason: "No" }));
  await ok(app.post(`${person.subscription}/cancel`, { at_period_end: false }));
  await ok(correct((await person.invoices())[0], "write-off"));
  await sink.attempted(1);
  expect(await refusal(app.post(`${person.path}/erase`))).toBe("409 events_undelivered");
  expect(await person.read()).toMatchObject(PERSON);
  expect((await tab.submit(path, { drop_undelivered: "on" })).text).toContain("personal data is erased");
  expect(await all(app, "/v1/events?type=invoice.*")).toEqual([]);
});

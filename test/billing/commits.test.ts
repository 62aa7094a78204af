import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { admin, cron, newApp, ok, refusal } from "../harness/api.ts";
import { advanceTo } from "../harness/clock.ts";
import { logsNamed } from "../harness/logs.ts";
import { all, enrol, instant, openShop, pluck, transfer } from "./shop.ts";
import { watchDb } from "./watched-db.ts";

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, i) => make(i)));
const oneTo = (last) => Array.from({ length: last }, (_, i) => i + 1);
const lost = () => new Error("D1_ERROR: Network connection lost.");

test("of 50 invoices issued at once with 5 rolled back, the numbers are 1 to 45", async () => {
  const app = await openShop();
  const doomed = new Set();
  const breaksAKey = env.BILLING_DB.prepare("insert into plans select * from plans");
  await watchDb((send, statements) => {
    doomed.add(statements);
    return send(doomed.size % 10 === 3 ? [...statements, breaksAKey] : statements);
  });
  const answers = await times(50, (i) =>
    app.post("/v1/customers", { external_ref: `o${i}`, name: "Sample", plan: "standard" }),
  );
  expect(answers.filter(({ status }) => status === 201)).toHaveLength(45);
  expect(pluck(await all(admin, "/v1/invoices"), "number")).toEqual(oneTo(45));
  expect(await all(app, "/v1/events?type=invoice.created")).toHaveLength(45);
});

test("50 payments at once to one customer all count", async () => {
  const owner = await enrol(await openShop());
  await times(50, () => owner.pay(2000));
  expect(await owner.read()).toMatchObject({ balance: 0, credit: 46_000 });
  expect(pluck(await all(admin, `/v1/accounts/${owner.id}/audit`), "version")).toEqual(oneTo(51));
});

test.each([
  ["commits but reports an error", 1, true],
  ["commits but reports an error every time", Infinity, true],
  ["fails before it commits", 1, false],
])("a batch that %s is applied once", async (_, faults, lands) => {
  const owner = await enrol(await openShop());
  let calls = 0;
  await watchDb(async (send, statements) => {
    if (++calls > faults) return send(statements);
    if (lands) await send(statements).catch(() => {});
    throw lost();
  });
  const pay = () =>
    admin.post("/v1/payments", { customer_id: owner.id, amount: 60_000, reference: "ONE" }, { "idempotency-key": "k" });
  const first = await pay();
  expect([first.status, (await pay()).text]).toEqual([201, first.text]);
  expect(await owner.read()).toMatchObject({ balance: 0, credit: 6000 });
  expect(await owner.events("customer.payment_received")).toMatchObject([{ payment_id: first.body.id }]);
});

test("a new customer whose batch commits but reports an error is made once", async () => {
  const app = await openShop();
  await watchDb(async (send, statements) => Promise.reject((await send(statements)) && lost()));
  expect((await app.post("/v1/customers", { external_ref: "o", name: "Sample", plan: "standard" })).status).toBe(201);
  expect(await all(admin, "/v1/invoices")).toHaveLength(1);
});

test("twins with one idempotency key make one change, and another request cannot borrow the key", async () => {
  const owner = await enrol(await openShop());
  const [invoice] = await owner.invoices();
  const credit = (amount) =>
    admin.post(`/v1/invoices/${invoice.id}/credit-notes`, { amount, reason: "Outage" }, { "idempotency-key": "k" });
  const answers = await times(10, () => credit(1000));
  expect(new Set(answers.map(({ status, text }) => status + text)).size).toBe(1);
  expect(await refusal(credit(2000))).toBe("422 idempotency_key_reused");
  expect((await owner.read()).balance).toBe(53_000);
});

test("20 creations of one customer at once make one customer and one subscription", async () => {
  const app = await openShop();
  const answers = await times(20, () =>
    app.post("/v1/customers", { external_ref: "o", name: "Sample", plan: "standard" }),
  );
  expect(pluck(answers, "status").sort()).toEqual([...Array(19).fill(200), 201]);
  expect(new Set(answers.map(({ body }) => body.subscription.id)).size).toBe(1);
  expect(await all(admin, "/v1/invoices")).toHaveLength(1);
});

test("overlapping cron runs renew everyone once, many to a batch, with each app's own numbers", async () => {
  const apps = [await openShop(), await newApp()];
  await times(130, (i) => enrol(apps[i % 2], { external_ref: `o${i}`, paid_through: "2027-01-01" }));
  await advanceTo(instant("2027-01-02"));
  let commits = 0;
  await watchDb(async (send, statements) => {
    const results = await send(statements);
    commits++;
    return results;
  });
  await times(3, () => cron("billing"));
  expect(commits).toBe(3);
  for (const { id } of apps) expect(pluck(await all(admin, `/v1/invoices?app_id=${id}`), "number")).toEqual(oneTo(65));
  expect((await ok(admin.get("/v1/reports/summary"))).outstanding).toMatchObject([{ amount: 130 * 54_000 }]);
});

test("an account that cannot be advanced holds up no other, and shows in health", async () => {
  const app = await openShop({ plan: { trial_days: 1 } });
  const [broken, sound] = [await enrol(app), await enrol(app, { external_ref: "sound" })];
  await env.BILLING_DB.prepare("update subscriptions set plan = 'gone' where customer_id = ?").bind(broken.id).run();
  await advanceTo(instant("2027-01-02"));
  await cron("billing");
  expect(await sound.events("subscription.renewed")).toHaveLength(1);
  expect(logsNamed("account.advance_failed")).toHaveLength(1);
  const { checks } = (await admin.get("/v1/health")).body;
  expect(checks.find(({ name }) => name === "overdue_account_age_seconds").ok).toBe(false);
});

test.each([
  ["that the rules cannot handle", "update invoices set due_on = 'soon' where customer_id = ?"],
  ["that cannot be read", "update invoices set lines = '{' where customer_id = ?"],
])("lists show everyone beside an account %s, and mark that one", async (_, damage) => {
  const app = await openShop();
  const owners = await times(5, (i) => enrol(app, { external_ref: `o${i}` }));
  for (const owner of owners) await owner.upload();
  const broken = owners[2];
  await env.BILLING_DB.prepare(damage).bind(broken.id).run();
  await advanceTo(instant("2027-01-20"));
  const slips = await all(admin, "/v1/slips?status=pending");
  for (const customers of [
    pluck(slips, "customer"),
    await all(app, "/v1/customers"),
    await all(app, "/v1/reports/blocked"),
  ]) {
    expect(
      pluck(
        customers.filter(({ stale }) => stale),
        "id",
      ),
    ).toEqual([broken.id]);
    expect(customers.filter(({ status }) => status === "suspended")).toHaveLength(4);
  }
  expect(await refusal(app.get(`${broken.path}/entitlement`))).toBe("503 account_stale");
});

test("the entitlement is one query, and no query of billing's scans a table that grows", async () => {
  const app = await openShop();
  const queries = await watchDb();
  const owner = await enrol(app);
  queries.length = 0;
  await owner.entitlement();
  // The relay may still be at work.
  expect(queries.filter(({ sql }) => !/"outbox"|sqlite_|moved_/.test(sql))).toHaveLength(1);

  await enrol(app, { external_ref: "second" });
  await advanceTo(instant("2027-01-20"));
  await owner.entitlement();
  await cron("billing");
  await ok(admin.post(`/v1/slips/${(await owner.upload()).id}/approve`, transfer(100)));
  await ok(admin.post(`/v1/payments/${(await owner.pay(100)).id}/reverse`, { reason: "Mistake" }));
  await ok(admin.post(`/v1/invoices/${(await owner.invoices())[0].id}/void`, { reason: "Mistake" }));
  await ok(app.post(`${owner.subscription}/cancel`));
  await ok(app.get("/v1/reports/blocked"));
  const filters = ["", `app_id=${app.id}`, `customer_id=${owner.id}`, `app_id=${app.id}&customer_id=${owner.id}`];
  for (const list of [
    "invoices?",
    "invoices?status=open&",
    "payments?",
    "refunds?",
    "credit-notes?",
    "slips?",
    "slips?status=approved&",
    "customers?",
    "customers?search=sam&",
  ]) {
    for (const filter of list.startsWith("customers") ? filters.slice(0, 2) : filters)
      await ok(admin.get(`/v1/${list}after=1&${filter}`));
  }

  const faults = [];
  for (const [sql, params] of new Map(pluck(queries, "sql", "params"))) {
    if (
      !/"(customers|subscriptions|invoices|payments|movements|credit_notes|refunds|slips|search_terms|account_changes)"/.test(
        sql,
      )
    )
      continue;
    const steps = pluck(
      (
        await env.BILLING_DB.prepare(`explain query plan ${sql}`)
          .bind(...params)
          .all()
      ).results,
      "detail",
    );
    const wide = steps.filter(
      (step) =>
        /^SCAN (?!json_each|tree|fresh|touched|spans|apps|\(subquery|CONSTANT)/.test(step) ||
        // A mode's list sorts one page from each of its apps.
        (step.includes("TEMP B-TREE FOR ORDER BY") && / limit \?$/.test(sql) && !sql.includes("sandbox = ?")) ||
        (step.includes("_by_status") && /"customer_id" (=|in)/.test(sql.split(" where ").slice(1).join())),
    );
    if (wide.length > 0) faults.push({ sql: sql.replace(/^select .*? from/, ""), wide });
  }
  expect(faults).toEqual([]);
});

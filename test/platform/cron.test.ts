import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { bankOf, csv } from "../bank/bank.ts";
import { enrol, openShop } from "../billing/shop.ts";
import { admin, cron, ok } from "../harness/api.ts";
import { advance } from "../harness/clock.ts";
import { d1Fault, interceptD1 } from "../harness/d1.ts";
import { configure, envs } from "../harness/env.ts";
import { ops, wireEstate } from "../harness/estate.ts";
import { logs, logsNamed } from "../harness/logs.ts";
import { standInMailer } from "../harness/mailer.ts";
import { serveAt } from "../harness/network.ts";
import { likeProduction } from "../harness/production.ts";
import { publishMany } from "../harness/sink.ts";

// One cron run with every backlog large at once.

const DAY = 86_400_000;
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, i) => make(i)));
const count = (db, rows) => db.prepare(`select count(*) as n from ${rows}`).first("n");
const troubles = ({ breaches }) => [...breaches, ...logsNamed("log.truncated"), ...logsNamed("cron.chore_failed")];

/** Every page that a chore prunes is reported as full, so each prunes for as long as it may. */
const PRUNING = /^\s*(delete from "(idempotency_keys|usage_records)" where (rowid|seq)|update deliveries set status)/;
const endless = (db) =>
  interceptD1(db, async (send, { queries, statements }) => {
    const result = await send();
    return !statements && PRUNING.test(queries[0].sql) ? { ...result, meta: { changes: 1e6 } } : result;
  });

test("billing matches, renews, mails and prunes within the limits, past accounts that D1 refuses", async () => {
  const app = await openShop({ app: { sandbox: false } });
  const enrolled = (name, paid_through) => (i) => enrol(app, { external_ref: name + i, paid_through });
  // A page of these takes some 600 calls, and they are the first that are due.
  await times(100, enrolled("refused-", "2027-01-30"));
  await times(200, enrolled("o", "2027-01-31"));
  await env.BILLING_DB.exec(
    "create trigger refuse before update on customers when new.external_ref like 'refused-%' begin select raise(abort, 'CHECK constraint failed'); end",
  );
  const lines = await times(200, async (i) => {
    const { reference } = await ok(app.get(`/v1/customers/o${i}/payment-instructions`));
    return { day: "2027-01-01", text: reference };
  });
  const { BILLING_DB, WEBHOOK_DB } = envs.billing;
  const isMatching = ({ sql }) => /^select .* from "\w*transfers" where .*due_at.* order by/.test(sql);
  const cutShort = (send, { queries }) => (queries.some(isMatching) ? Promise.reject(d1Fault()) : send());
  await configure("billing", { BILLING_DB: interceptD1(BILLING_DB, cutShort) });
  await bankOf().send(csv(...lines));
  expect(await count(BILLING_DB, "payments")).toBe(0);

  await standInMailer({ BILLING_DB: endless(BILLING_DB), WEBHOOK_DB: endless(WEBHOOK_DB) });
  const platform = await likeProduction();
  await advance(31 * DAY);
  await cron("billing");
  expect(troubles(platform)).toEqual([]);
  expect([await count(BILLING_DB, "payments"), await count(BILLING_DB, "invoices")]).toEqual([200, 200]);
  expect(logsNamed("account.advance_failed")).toHaveLength(100);
  const renewals = logsNamed("event.published", { type: "invoice.created" });
  expect(renewals).toHaveLength(200);
  expect(logs.indexOf(renewals.at(-1))).toBeLessThan(logs.indexOf(logsNamed("account.advance_failed")[50]));
  const { checks } = (await admin.get("/v1/health")).body;
  expect(checks.filter(({ name }) => name.endsWith("cron_age_seconds"))).toMatchObject([{ ok: true }, { ok: true }]);
}, 180_000);

test("the estate provisions, heals, asks about texts, mails and prunes within the limits", async () => {
  const SMS_URL = "https://sms.test";
  const app = await wireEstate({ webhooks: false, settings: { SMS_URL, SMS_API_KEY: "sms-key" } });
  serveAt(SMS_URL, ({ url }) => Response.json({ id: url.split("/").at(-1), status: "delivered" }));
  await publishMany(app, 500, { external_ref: "o1" });
  await env.WEBHOOK_DB.exec(
    "update events set type = 'subscription.updated', body = replace(body, type, 'subscription.updated')",
  );
  const rows = "(with recursive n(i) as (select 1 union all select i + 1 from n where i < 200) select i from n)";
  const now = Date.now();
  const db = env.ESTATE_DB;
  await db.batch(
    [
      `users (id, email, name, password_hash, role, created_at) select 'u' || i, i || '@example.com', 'A', '', 'landlord', ${now}`,
      `owners (id, user_id, created_at, provision_at) select 'o' || i, 'u' || i, ${now}, 0`,
      `messages (message_id, status, check_at, created_at, updated_at) select 'm' || i, 'sent', 0, ${now}, ${now}`,
      `emails (id, owner_id, kind, topic, about, status, due_at, created_at)
        select 'e' || i, 'u' || i, 'verify', 'verify', '["https://estate.test"]', 'waiting', 0, ${now}`,
    ].map((insert) => db.prepare(`insert into ${insert} from ${rows}`)),
  );
  const EMAIL = { send: async () => ({ messageId: crypto.randomUUID() }) };
  await configure("estate", { EMAIL, EMAIL_FROM: "estate@example.com", ESTATE_DB: endless(db) });
  const platform = await likeProduction();
  await cron("estate");
  expect(troubles(platform)).toEqual([]);
  const done = [
    await count(db, "owners where provision_at is null"),
    logsNamed("reconcile.healed", { source: "billing" }).length,
    logsNamed("reconcile.healed", { source: "sms" }).length,
    await count(db, "emails where status = 'sent'"),
  ];
  expect(done).toEqual([100, 500, 50, 150]);
  expect((await ops.get("/ops/health")).body.checks.find(({ name }) => name === "cron_age_seconds").ok).toBe(true);
}, 180_000);

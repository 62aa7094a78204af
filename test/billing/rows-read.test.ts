import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { admin, ok } from "../harness/api.ts";
import { correct, enrol, openShop, PDF } from "./shop.ts";
import { watchDb } from "./watched-db.ts";

/** The rows that one of a request's queries reads, when it is run again. */
async function rowsRead({ sql, params }) {
  const { meta } = await env.BILLING_DB.prepare(sql)
    .bind(...params)
    .all();
  return meta.rows_read;
}

test("a page of a mode's list reads no more rows when the list has grown", async () => {
  const app = await openShop();
  async function enrolSome(from) {
    for (let i = from; i < from + 4; i++) {
      const owner = await enrol(app, { external_ref: `owner-${i}` });
      await owner.upload(new Uint8Array([...PDF, i]));
      await ok(correct((await owner.invoices())[0], "credit-notes", { amount: 100 }));
    }
  }
  await enrolSome(0);
  const seen = await watchDb();
  for (const list of ["customers", "slips", "credit-notes"]) await ok(admin.get(`/v1/${list}?limit=1`));
  const pages = seen.filter(({ sql }) => sql.includes(" join "));
  expect(pages).toHaveLength(3);
  const before = await Promise.all(pages.map(rowsRead));
  await enrolSome(4);
  expect(await Promise.all(pages.map(rowsRead))).toEqual(before);
});

test("a page of an export reads no more rows when more pages follow", async () => {
  const owner = await enrol(await openShop());
  const addChanges = () =>
    env.BILLING_DB.prepare(
      `insert into mrr_changes (app_id, customer_id, kind, dated, currency, amount)
      select app_id, customers.id, 'expansion', '2027-01-02', 'MVR', 1 from customers, json_each(?) where customers.id = ?`,
    )
      .bind(JSON.stringify(Array(2100).fill(0)), owner.id)
      .run();
  await addChanges();
  const seen = await watchDb();
  await admin.get("/v1/exports/mrr-changes.csv");
  const page = seen.find(({ sql }) => sql.includes('from "mrr_changes"'));
  const before = await rowsRead(page);
  await addChanges();
  expect(await rowsRead(page)).toBe(before);
});

test("withdrawing a record leaves the day's peak at the highest of the others", async () => {
  const app = await openShop({ plan: { meters: [{ code: "seats", unit_amount: 1, aggregation: "peak" }] } });
  const owner = await enrol(app);
  const quantities = { low: 2, middle: 5, high: 9, same: 9 };
  for (const [id, quantity] of Object.entries(quantities)) {
    await ok(app.post(`${owner.path}/usage`, { id, meter: "seats", quantity }));
  }
  const peaks = [];
  for (const id of ["low", "high", "same", "middle"]) {
    await ok(app.post(`${owner.path}/usage/withdraw`, { id, meter: "seats" }));
    peaks.push((await owner.entitlement()).usage.seats.used);
  }
  expect(peaks).toEqual([9, 9, 5, 0]);
});

test("moving an app's clock loads each batch of accounts without reading its other customers", async () => {
  const app = await openShop();
  await enrol(app);
  const seen = await watchDb();
  await ok(app.post("/v1/app/clock", { now: "2027-01-03T00:00:00Z" }));
  const load = seen.find(({ sql }) => /from "customers" where .*json_each/.test(sql));
  const before = await rowsRead(load);
  for (const external_ref of ["second", "third"]) await enrol(app, { external_ref });
  expect(await rowsRead(load)).toBe(before);
});

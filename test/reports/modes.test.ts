import { expect, test } from "vitest";
import { EXPORTS } from "../../src/sdk/contract/books/reports.ts";
import { correct, enrol, openShop, pluck, transfer } from "../billing/shop.ts";
import { signedIn } from "../console/tab.ts";
import { admin, newApp, ok } from "../harness/api.ts";
import { report, rowsOf } from "./read.ts";

const LISTS = ["customers", "invoices", "credit-notes", "payments", "refunds", "slips"];

/** A customer with a row in every list. */
async function busy(app, name, paid) {
  const customer = await enrol(app, { name });
  await customer.upload();
  await customer.pay(paid);
  await ok(correct((await customer.invoices())[0], "credit-notes", { amount: 100 }));
  await ok(admin.post("/v1/refunds", { customer_id: customer.id, ...transfer(100), reason: "Asked" }));
  return customer;
}

async function bothKinds() {
  const sandbox = await openShop();
  await busy(sandbox, "Pretend Lettings", 70_000);
  expect(await report("cash")).toMatchObject({ mode: "sandbox", totals: [{ received: 70_000 }] });
  const live = await newApp({ sandbox: false });
  await busy(live, "Real Lettings", 60_000);
  return { live, sandbox };
}

test("once there is a live app, each list, total and export is live unless it is asked otherwise, and says so", async () => {
  const { live, sandbox } = await bothKinds();
  for (const [query, mode, { id }, received] of [
    ["", "live", live, 60_000],
    ["mode=sandbox", "sandbox", sandbox, 70_000],
    [`app_id=${sandbox.id}`, "sandbox", sandbox, 70_000],
  ]) {
    for (const list of LISTS) {
      const page = await ok(admin.get(`/v1/${list}?${query}`));
      expect([list, page.mode, page.data.map((row) => row.app_id ?? row.customer.app_id)]).toEqual([list, mode, [id]]);
    }
    for (const name of EXPORTS) {
      const rows = rowsOf(await admin.get(`/v1/exports/${name}.csv?${query}`));
      expect([name, ...new Set(pluck(rows, "app_id", "mode").flat())]).toEqual([name, id, mode]);
    }
    expect(await report(`cash?${query}`)).toMatchObject({ mode, totals: [{ received }] });
    expect(await report(`mrr?${query}`)).toMatchObject({ mode, totals: [{ closing: 50_000 }] });
    expect(await report(`tax?${query}`)).toMatchObject({ mode, totals: [{ invoiced_tax: 4000 }] });
    expect(await report(`aged-debt?${query}`)).toMatchObject({ mode, totals: [{ credit: received - 54_000 }] });
    const { text } = await admin.get(`/v1/reports/journal?${query}`);
    expect(text).toMatch(new RegExp(`^; The ${mode} books.*assets:bank +${received / 100}.00 MVR`, "s"));
  }
  expect(await report("summary")).toMatchObject({ mode: "live", slips_waiting: 1 });
  expect(pluck((await ok(admin.get("/v1/customers?search=lettings"))).data, "name")).toEqual(["Real Lettings"]);
});

test("the console says which it shows, and keeps the choice from page to page", async () => {
  await bothKinds();
  const tab = await signedIn();
  for (const [query, says, shown, hidden, cash] of [
    ["", "Real money only. Show sandbox", "Real Lettings", "Pretend", "MVR 599.00"],
    ["?mode=sandbox", "Nobody owes this. Show live", "Pretend Lettings", "Real Lettings", "MVR 699.00"],
  ]) {
    const { text } = await tab.open(`/console${query}`);
    for (const words of [says, `Cash collected ${cash}`, "MRR MVR 500.00", "1 slip waits"])
      expect(text).toContain(words);
    for (const list of LISTS) {
      const { text } = await tab.open(`/console/${list}`);
      expect([list, text.includes(says), text.includes(shown), text.includes(hidden)]).toEqual([
        list,
        true,
        true,
        false,
      ]);
    }
    expect(pluck(rowsOf({ text: (await tab.open("/console/payments.csv")).html }), "customer")).toEqual([shown]);
  }
});

test.each(["invoices", "payments"])(
  "%s of a sandbox's app or customer are listed and exported beside a live app",
  async (list) => {
    const { sandbox } = await bothKinds();
    const other = await busy(await newApp(), "Other Lettings", 70_000);
    const tab = await signedIn();
    for (const [filter, name] of [
      [`app_id=${sandbox.id}`, "Pretend Lettings"],
      [`customer_id=${other.id}`, "Other Lettings"],
    ]) {
      expect(await ok(admin.get(`/v1/${list}?${filter}`))).toMatchObject({ mode: "sandbox", data: [{}] });
      const { text, html } = await tab.open(`/console/${list}?${filter}`);
      expect(text).toContain(name);
      const file = await tab.open(/href="([^"]+\.csv[^"]*)"/.exec(html)[1]);
      expect(pluck(rowsOf({ text: file.html }), "customer")).toEqual([name]);
    }
  },
);

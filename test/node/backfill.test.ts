import { expect, test } from "vitest";
import { register } from "../../src/cli/demo/landlord.ts";
import { paginate } from "../../src/sdk/client/index.ts";
import { eventually, inDays, runningPair } from "./processes.ts";

const dateIn = (days) => inDays(days).slice(0, 10);
const all = (list) => Array.fromAsync(paginate(list));

test("killed on the way and run again, it makes each customer once, with no fine and no reminder", async () => {
  const { app, doorbell, cron } = await runningPair();
  const LANDLORDS = 400;
  const rows = Array.from({ length: LANDLORDS }, (_, i) => `o${i},Sample ${i},standard,${dateIn(i % 2 ? 20 : -90)}`);
  const input = ["owner_id,name,plan,paid_through", ...rows, rows[0], "bad,Sample,gold,trial"].join("\n");
  const backfill = (...flags) => doorbell(["backfill", "-", "--json", ...flags], { input });

  const dry = (await backfill("--dry-run").ended).json();
  expect(dry.totals).toEqual({ rows: LANDLORDS + 2, created: LANDLORDS, existing: 0, duplicate: 1, failed: 1 });
  expect(dry.errors).toMatchObject([{ row: LANDLORDS + 3, external_ref: "bad" }]);
  expect(dry.warnings).toHaveLength(LANDLORDS / 2);
  expect(await all(app.customers.list)).toEqual([]);

  const first = backfill();
  await eventually(() => app.customers.get("o0"));
  await first.kill();
  const second = await backfill().ended;
  const { created, existing } = second.json().totals;
  expect({ status: second.status, sum: created + existing }).toEqual({ status: 1, sum: LANDLORDS });
  expect(existing).toBeGreaterThan(0);

  await cron("billing");
  expect((await all(app.customers.list)).map(({ status }) => status)).toEqual(Array(LANDLORDS).fill("active"));
  const types = new Set((await all(app.events.list)).map(({ type }) => type));
  expect([...types].sort()).toEqual(["customer.created", "invoice.created", "subscription.created"]);
});

let observing;
const observingPair = () => (observing ??= runningPair({ DEFAULT_PLAN: "", BILLING_MODE: "observe" }));

test("seats, terms, trials, notices and open balances arrive once, as the dry run showed", async () => {
  const { app, doorbell } = await observingPair();
  await app.customers.create({ external_ref: "bare", name: "Their own name" });
  const input = `Customer ID,Name,Address,Plan,Seats,Terms,Balance,Status,Paid until,Notes
owing,Coral,12 Orchid Magu,standard,3,Net 30,"1,080.00",past due,${dateIn(10)},x
bare,Bare,4 Majeedhee Magu,standard,2,14,,non-renewing,${dateIn(10)},
trying,Trying,,standard,,,,trial,${dateIn(5)},
left,Left,,standard,,,540,cancelled,,
gone,Gone,,standard,,,,cancelled,,`;
  const backfill = (...flags) => doorbell(["backfill", "-", ...flags], { input }).ended;

  const { stdout } = await backfill("--dry-run");
  for (const words of [
    'quantity from "Seats"',
    'Columns ignored: "Notes"',
    "MVR 1,080.00",
    "MVR 1,620.00",
    "4 to create",
  ]) {
    expect(stdout).toContain(words);
  }
  const runs = [(await backfill("--json")).json(), (await backfill("--json")).json()];
  expect(runs).toMatchObject([
    { totals: { created: 4, skipped: 1 }, errors: [], warnings: [] },
    { totals: { existing: 4, skipped: 1 }, errors: [], warnings: [] },
  ]);
  expect(await Promise.all(["owing", "bare", "trying", "left"].map((ref) => app.customers.get(ref)))).toMatchObject([
    { address: "12 Orchid Magu", terms_days: 30, balance: 108_000, allowed: true, subscription: { quantity: 3 } },
    {
      name: "Their own name",
      address: "4 Majeedhee Magu",
      terms_days: 14,
      subscription: { quantity: 2, cancel_at_period_end: true },
    },
    { status: "trialing", subscription: { trial_end: dateIn(6) } },
    { balance: 54_000, subscription: null },
  ]);
  expect((await app.customers.invoices("owing")).data).toMatchObject([{ kind: "opening", total: 108_000 }]);
  await expect(app.customers.get("gone")).rejects.toMatchObject({ code: "customer_not_found" });
});

test("an app's key brings a coupon over, and the run names that app", async () => {
  const { app, admin, doorbell } = await observingPair();
  await admin.coupons.create({ code: "LOYAL", percent_off: 20 });
  await admin.coupons.create({ code: "SPENT", percent_off: 20, max_uses: 0 });
  const input = "owner_id,name,Coupon\nloyal,A,loyal\nlost,B,GONE\nodd,C,20% off\nplain,D,\nspent,E,SPENT";
  const dryRun = ["backfill", "-", "--plan", "standard", "--paid-through", dateIn(9), "--dry-run"];
  expect((await doorbell(dryRun, { input }).ended).stdout).toMatch(/"SPENT" has no uses left.*2 to create/s);
  const { stdout } = await doorbell(["backfill", "-", "--plan", "standard", "--paid-through", dateIn(9)], { input })
    .ended;
  expect(stdout).toMatch(/^App: Estate \(sandbox\).*no coupon "GONE".*no coupon "20% off".*2 created/s);
  expect((await app.customers.get("loyal")).subscription.coupon).toMatchObject({ code: "LOYAL" });
});

test("a coupon that runs out goes to the first rows, as the dry run said", async () => {
  const { app, admin, doorbell } = await observingPair();
  await admin.coupons.create({ code: "FEW", percent_off: 20, max_uses: 4 });
  await app.customers.create({ external_ref: "earlier", name: "Earlier", plan: "standard", coupon: "FEW" });
  // These take more calls than a new customer does, so later rows would overtake them.
  for (const n of [0, 1, 2]) await app.customers.create({ external_ref: `o${n}`, name: "Known" });
  const input = ["owner_id,name,coupon", ...Array.from({ length: 8 }, (_, n) => `o${n},Name,few`)].join("\n");
  for (const flags of [["--dry-run"], []]) {
    const args = ["backfill", "-", "--plan", "standard", "--paid-through", dateIn(9), "--json", ...flags];
    const { errors } = (await doorbell(args, { input }).ended).json();
    expect(errors.map(({ external_ref }) => external_ref)).toEqual(["o3", "o4", "o5", "o6", "o7"]);
  }
});

test("a wrong run is named by the next, and --correct makes it as the rows say, once", async () => {
  const { app, admin, doorbell } = await observingPair();
  // Each is seats, terms, balance, status and the days paid for: first wrong, and then right.
  const rows = {
    late: [
      [1, 7, 1000, "", 90],
      [2, 30, 100, "", 20],
    ],
    early: [
      [1, 7, "", "", -40],
      [1, 7, "", "", 20],
    ],
    lapsed: [
      [1, 7, "", "", 20],
      [1, 7, "", "", -40],
    ],
    sign: [
      [1, 7, 50, "", 20],
      [1, 7, -50, "", 20],
    ],
    credit: [
      [1, 7, -50, "", 20],
      [1, 7, "", "", 20],
    ],
    quit: [
      [1, 7, 50, "", 20],
      [1, 7, "", "cancelled", 20],
    ],
    tries: [
      [1, 7, "", "trial", 5],
      [3, 7, "", "trial", 9],
    ],
    paid: [
      [1, 7, -540, "", -40],
      [2, 7, -540, "", -40],
    ],
  };
  async function backfill(which, ...flags) {
    const lines = Object.entries(rows).map(([ref, both]) => [ref, "A", ...both[which].with(4, dateIn(both[which][4]))]);
    const input = ["owner_id,name,seats,terms,balance,status,paid_through", ...lines].join("\n");
    return (await doorbell(["backfill", "-", "--plan", "standard", "--json", ...flags], { input }).ended).json();
  }
  const customers = () => Promise.all(Object.keys(rows).map((ref) => app.customers.get(ref)));
  expect((await backfill(0)).totals).toMatchObject({ created: 8 });
  const wrong = await customers();
  expect((await backfill(0)).warnings).toEqual([]);
  expect((await backfill(1)).warnings).toHaveLength(8);
  expect((await backfill(1, "--correct", "--dry-run")).totals).toMatchObject({ corrected: 7, existing: 1 });
  expect(await customers()).toEqual(wrong);

  expect(await backfill(1, "--correct")).toMatchObject({ errors: [], totals: { corrected: 7, existing: 1 } });
  const right = await customers();
  expect(right).toMatchObject([
    { balance: 10_000, terms_days: 30, subscription: { quantity: 2, period_end: dateIn(21) } },
    { balance: 0, subscription: { period_end: dateIn(21) } },
    { balance: 54_000 },
    { balance: 0, credit: 5000 },
    { balance: 0, credit: 0 },
    { balance: 0, status: "canceled" },
    { balance: 0, status: "trialing", subscription: { quantity: 3, trial_end: dateIn(10) } },
    { balance: 0, credit: 0, subscription: { quantity: 1 } },
  ]);
  expect((await backfill(1, "--correct")).warnings).toMatchObject([
    { external_ref: "paid", message: expect.stringContaining("has been billed here") },
  ]);
  expect(await customers()).toEqual(right);

  const [forgiven] = (await app.customers.invoices("late", { status: "open" })).data;
  await admin.invoices.void(forgiven.id, { reason: "Forgiven" });
  expect((await backfill(1)).warnings[0].message).toContain("taken back");
  expect((await app.customers.get("late")).balance).toBe(0);

  await admin.addOns.create({ code: "extra", name: "Extra", amount: 100, currency: "MVR", interval: "month" });
  await app.subscriptions.changePlan(right[0].subscription.id, { add_ons: [{ code: "extra", quantity: 1 }] });
  expect((await backfill(0, "--correct", "--dry-run")).warnings).toContainEqual(
    expect.objectContaining({ external_ref: "late", message: expect.stringMatching(/left as it is.*has add-ons/) }),
  );
});

test("from the estate, it subscribes a customer that has no plan, and warns of one that it leaves", async () => {
  const { app, doorbell, local } = await observingPair();
  const landlord = async (name) => (await register(local.estate_url, { name, email: `${name}@example.com` })).ownerId;
  const [bare, onTrial] = [await landlord("bare"), await landlord("trial")];
  await app.subscriptions.create(onTrial, { plan: "standard" });

  const flags = ["--from-estate", "--plan", "standard", "--paid-through", dateIn(40), "--json"];
  expect((await doorbell(["backfill", ...flags]).ended).json()).toMatchObject({
    totals: { rows: 2, created: 1, existing: 1, failed: 0 },
    warnings: [{ external_ref: onTrial, message: expect.stringContaining("will be billed from") }],
  });
  expect(await app.customers.get(bare)).toMatchObject({
    status: "active",
    balance: 0,
    subscription: { period_end: dateIn(41) },
  });
});

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { register } from "../../src/cli/demo/landlord.ts";
import { paginate } from "../../src/sdk/client/index.ts";
import { eventually, inDays, runningPair, scratchFolder } from "./processes.ts";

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
      [1, 7, 0, "", 20],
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
      [1, 7, "", "", -40],
      [2, 7, "", "", -40],
    ],
    spent: [
      [1, 7, -800, "", -40],
      [1, 7, -800, "", 20],
    ],
  };
  async function backfill(which, ...flags) {
    const lines = Object.entries(rows).map(([ref, both]) => [ref, "A", ...both[which].with(4, dateIn(both[which][4]))]);
    const input = ["owner_id,name,seats,terms,balance,status,paid_through", ...lines].join("\n");
    return (await doorbell(["backfill", "-", "--plan", "standard", "--json", ...flags], { input }).ended).json();
  }
  const customers = () => Promise.all(Object.keys(rows).map((ref) => app.customers.get(ref)));
  expect((await backfill(0)).totals).toMatchObject({ created: 9 });
  const customer_id = (await app.customers.get("paid")).id;
  await admin.payments.create({ customer_id, amount: 54_000, reference: "TRANSFER-1", received_on: dateIn(0) });
  const wrong = await customers();
  expect((await backfill(0)).warnings).toEqual([]);
  expect((await backfill(1)).warnings).toHaveLength(9);
  const dry = await backfill(1, "--correct", "--dry-run");
  expect(dry.totals).toMatchObject({ corrected: 8, existing: 1 });
  expect(dry.warnings[1].message).toMatch(/Invoice \S+ is voided. Its next invoice is MVR 540.00, on /);
  expect(dry.warnings[2].message).toContain("An invoice of MVR 540.00 is issued");
  expect(await customers()).toEqual(wrong);

  expect(await backfill(1, "--correct")).toMatchObject({ errors: [], totals: { corrected: 8, existing: 1 } });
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
    { balance: 0, credit: 80_000 },
  ]);
  expect((await backfill(1, "--correct")).warnings).toMatchObject([
    { external_ref: "paid", message: expect.stringContaining("has paid toward its invoice") },
  ]);
  expect(await customers()).toEqual(right);

  const [forgiven] = (await app.customers.invoices("late", { status: "open" })).data;
  await admin.invoices.void(forgiven.id, { reason: "Forgiven" });
  expect((await backfill(1)).warnings[0].message).toContain("taken back");
  expect((await app.customers.get("late")).balance).toBe(0);
});

/** Runs a file, given as its lines, and gives the report. */
const backfiller =
  (doorbell) =>
  async (lines, ...flags) =>
    (
      await doorbell(["backfill", "-", "--plan", "standard", "--json", ...flags], { input: lines.join("\n") }).ended
    ).json();

test("--correct goes by every column that the file has, and keeps what it has none for", async () => {
  const { app, admin, doorbell } = await observingPair();
  const backfill = backfiller(doorbell);
  await admin.coupons.create({ code: "ONCE", percent_off: 50, max_uses: 1 });
  await admin.coupons.create({ code: "ANY", percent_off: 10 });
  await admin.coupons.create({ code: "FIRST", percent_off: 50, periods: 1 });
  const subscriptionOf = async (ref) => (await app.customers.get(ref)).subscription;
  const header = "owner_id,name,paid_through,seats,coupon,status,anchor_day";
  const day = "2035-01-31";
  await backfill([
    header,
    `kept,A,${day},5,ONCE,non-renewing,15`,
    `stays,A,${day},,,non-renewing,`,
    `coupon,A,${day},,ANY,,`,
    `anchor,A,${day},2,,,15`,
    `tries,A,${dateIn(9)},,,trial,`,
    `pays,A,${day},,,,`,
    `swaps,A,${dateIn(-9)},,FIRST,,`,
    "moves,A,2035-01-30,,,,31",
  ]);

  expect(await backfill(["owner_id,name,paid_through", "kept,A,2035-02-28"], "--correct")).toMatchObject({
    errors: [],
    totals: { corrected: 1 },
  });
  expect(await subscriptionOf("kept")).toMatchObject({
    period_end: "2035-03-01",
    quantity: 5,
    coupon: { code: "ONCE" },
    cancel_at_period_end: true,
    anchor_day: 15,
  });
  expect(await app.coupons.get("ONCE")).toMatchObject({ uses: 1 });

  const right = [
    header,
    `stays,A,${day},,,active,`,
    `coupon,A,${day},,,,`,
    `anchor,A,${day},,,,20`,
    `tries,A,${dateIn(9)},,,active,`,
    "pays,A,trial,,,,",
    `swaps,A,${dateIn(-9)},,ANY,,`,
    `moves,A,${day},,,,31`,
  ];
  expect((await backfill(right, "--correct")).totals).toMatchObject({ corrected: 7 });
  expect(await Promise.all(["stays", "coupon", "anchor", "tries", "pays"].map(subscriptionOf))).toMatchObject([
    { cancel_at_period_end: false },
    { coupon: null },
    { anchor_day: 20, quantity: 1 },
    { status: "active", period_end: dateIn(10) },
    { status: "trialing" },
  ]);
  expect((await backfill(right, "--correct")).warnings).toEqual([]);
});

test("--correct needs only the id, and a part of a file or of its columns takes nothing away", async () => {
  const { app, doorbell } = await observingPair();
  const backfill = backfiller(doorbell);
  const correct = async (lines, ...flags) =>
    (await doorbell(["backfill", "-", "--correct", "--json", ...flags], { input: lines.join("\n") }).ended).json();
  await backfill([
    "owner_id,name,paid_through,status,balance,credit",
    `owes,A,${dateIn(9)},,100,30`,
    `holds,A,${dateIn(9)},trial,,30`,
  ]);
  const both = () => Promise.all(["owes", "holds"].map((ref) => app.customers.get(ref)));
  const before = await both();

  const customers = join(scratchFolder(), "customers.csv");
  writeFileSync(customers, "id,owner_id\ncus_00000001,owes\ncus_00000002,holds\ncus_00000003,quit");
  const subscriptions = ["id,Customer ID,Status", "sub_00000003,cus_00000003,canceled"];
  const reports = await Promise.all([
    correct(subscriptions, "--customers", customers),
    correct(["owner_id,credit", "owes,30", "holds,30"]),
    correct(["owner_id,paid_through,balance", `holds,${dateIn(9)},`]),
    correct(["owner_id,balance,currency", "owes,45,EUR", "stranger,45,MVR"]),
  ]);
  expect(await both()).toEqual(before);
  expect(reports).toMatchObject([
    { errors: [], warnings: [] },
    { warnings: [{ external_ref: "owes", message: expect.stringContaining("no column for the balance") }] },
    { errors: [], warnings: [] },
    {
      errors: [
        { message: expect.stringContaining("pays in MVR") },
        { message: expect.stringContaining("not in billing") },
      ],
    },
  ]);

  await correct(["owner_id,name,balance", "owes,B,45"]);
  expect((await both())[0]).toMatchObject({ name: "B", balance: 4500, subscription: before[0].subscription });
  expect((await correct(["owner_id,last_name", "owes,C"])).error).toContain("the whole name");

  const ends = ["owner_id,cancel_at", `owes,${dateIn(10)}`];
  expect([await correct(ends), await correct(ends)]).toMatchObject([{ totals: { corrected: 1 } }, { warnings: [] }]);
  await correct(["owner_id,status", "owes,cancelled"]);
  expect((await correct(["owner_id,seats", "owes,2"])).warnings[0].message).toContain("no column for its status");
  await correct(["owner_id,status", "owes,non-renewing"]);
  expect((await both())[0].subscription).toMatchObject({
    status: "active",
    period_end: dateIn(10),
    cancel_at_period_end: true,
  });
});

test("an archived plan keeps its customers and takes no more, and a trial or a day that is not given is named", async () => {
  const { app, admin, doorbell } = await observingPair();
  const backfill = backfiller(doorbell);
  const said = (remarks) => remarks.map(({ external_ref, message }) => `${external_ref}: ${message}`);
  await admin.plans.create({
    code: "legacy",
    name: "Legacy",
    amount: 100,
    currency: "MVR",
    interval: "month",
    trial_days: 0,
  });
  const file = (days, ...more) => ["owner_id,name,plan,paid_through", `old,Old,legacy,${dateIn(days)}`, ...more];
  expect(said((await backfill(file(30, "untried,U,legacy,trial"))).warnings)).toEqual([
    expect.stringMatching(/^untried: Its plan has no trial/),
  ]);
  await admin.plans.update("legacy", { archived: true });
  await app.customers.setClock("old", { now: inDays(10) });

  const mended = await backfill(file(2, `tardy,T,legacy,${dateIn(2)}`), "--correct");
  expect(said([...mended.warnings, ...mended.errors])).toEqual([
    expect.stringMatching(/^old: It was corrected.*No day before .* is billed/),
    expect.stringMatching(/^tardy: .*archived/),
  ]);
  const again = await backfill(file(2), "--correct");
  expect([again.totals.existing, said(again.warnings)]).toEqual([
    1,
    [expect.stringContaining("no earlier day is billed")],
  ]);
});

test("time that has passed, on any clock, is no difference to correct, and nor is a name that the file lacks", async () => {
  const { app, doorbell } = await observingPair();
  const backfill = backfiller(doorbell);
  await app.customers.create({ external_ref: "renews", name: "Their own name" });
  const lines = [
    "id,owner_id,email,paid_through,status",
    `sub_00000001,renews,a@example.com,${dateIn(5)},active`,
    `sub_00000002,leaves,b@example.com,${dateIn(5)},non-renewing`,
  ];
  await backfill(lines);
  for (const ref of ["renews", "leaves"]) await app.customers.setClock(ref, { now: inDays(8) });
  expect((await backfill(lines, "--correct")).totals).toMatchObject({ existing: 2 });
  expect(await app.customers.get("renews")).toMatchObject({ name: "Their own name", balance: 54_000 });
  expect(await app.customers.get("leaves")).toMatchObject({ status: "canceled", balance: 0 });

  await app.customers.setAllClocks({ now: inDays(20) });
  expect((await backfill([lines[0], lines[2].replace("leaves", "left")])).totals).toMatchObject({ skipped: 1 });
});

test("from the estate, it subscribes a customer that has no plan, and warns of one that it leaves", async () => {
  const { app, doorbell, local } = await observingPair();
  const landlord = async (name) => (await register(local.estate_url, { name, email: `${name}@example.com` })).ownerId;
  const [bare, onTrial] = [await landlord("bare"), await landlord("trial")];
  await app.subscriptions.create(onTrial, { plan: "standard" });

  const flags = ["--from-estate", "--plan", "standard", "--paid-through", dateIn(40), "--json"];
  expect((await doorbell(["backfill", ...flags]).ended).json()).toMatchObject({
    totals: { rows: 2, created: 1, existing: 1, failed: 0 },
    warnings: [{ external_ref: onTrial, message: expect.stringContaining("on trial through") }],
  });
  expect(await app.customers.get(bare)).toMatchObject({
    status: "active",
    balance: 0,
    subscription: { period_end: dateIn(41) },
  });
});

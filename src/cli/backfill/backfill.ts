import { type Client, DoorbellError, paginate } from "../../sdk/client/index.ts";
import { ExternalRef, type Page } from "../../sdk/contract/common.ts";
import type { Owner } from "../../sdk/contract/estate.ts";
import { formatMoney } from "../../sdk/contract/money.ts";
import { CouponCode } from "../../sdk/contract/pricing/coupons.ts";
import type { Plan } from "../../sdk/contract/pricing/plans.ts";
import { pageQuery } from "../api.ts";
import { type CommonOptions, type Connection, findConnection } from "../connection.ts";
import { asFailure, EXIT, Failure, misuse } from "../failure.ts";
import { readInput } from "../files.ts";
import { progress, show, table } from "../output.ts";
import { bringOver, leaveOut, type Result } from "./bring-over.ts";
import { RowFault, spellId } from "./cells.ts";
import { type Checked, checkRows, type Defaults } from "./check.ts";
import { type Choices, quoted } from "./columns.ts";
import { competingRows, couponCounter } from "./coupons.ts";
import { readTable } from "./csv.ts";
import { findCustomer, type Run } from "./run.ts";
import { type Row, type Sheet, toSheet } from "./sheet.ts";

/** Enough to hide the round trip, and well under what one D1 database can take. */
const LANES = 8;
const SAMPLE_ROWS = 5;

interface BackfillOptions extends CommonOptions, Defaults, Choices {
  customers?: string;
  fromEstate?: boolean;
  dryRun?: boolean;
  correct?: boolean;
  encoding: string;
}

async function readOwners(connection: Connection): Promise<Sheet> {
  const owners = paginate((page) => connection.ops().get<Page<Owner>>(`/ops/owners?${pageQuery(page)}`));
  const rows = await Array.fromAsync(owners, ({ owner_id, name, email }, i) => ({
    row: i + 1,
    external_ref: owner_id,
    name,
    email,
  }));
  return { rows, columns: {}, ignored: [], lacks: [] };
}

async function readFiles(file: string, options: BackfillOptions, plans: Plan[], today: string): Promise<Sheet> {
  const read = async (path: string) => readTable(await readInput(path), options.encoding, options);
  const planWords = plans.flatMap(({ code, name }) => [code, name]);
  return toSheet(
    await read(file),
    { ...options, planWords, today },
    options.customers ? await read(options.customers) : undefined,
  );
}

/** Those that the rows name. An app's key may read a coupon by its code, but may not list them. */
async function findCoupons(app: Client, { rows }: Sheet) {
  const coupons = await Array.fromAsync(
    new Set(rows.flatMap(({ coupon }) => CouponCode.safeParse(coupon).data ?? [])),
    (code) => app.coupons.get(code).catch((error) => (error.code === "coupon_not_found" ? [] : Promise.reject(error))),
  );
  return coupons.flat();
}

/** A correction that names no plan or currency has its balances in the currency that each customer pays in. */
async function addCurrencies(app: Client, { rows, lacks }: Sheet) {
  const waiting = lacks.includes("plan") ? rows.filter((row) => (row.balance || row.credit) && !row.currency) : [];
  async function add(row: Row) {
    const { data: ref } = ExternalRef.safeParse(spellId(row.external_ref ?? ""));
    row.currency = (ref && (await findCustomer(app, ref))?.currency) ?? undefined;
  }
  while (waiting.length > 0) await Promise.all(waiting.splice(-LANES).map(add));
}

async function settle(run: Run, checked: Checked): Promise<Result> {
  if ("error" in checked) return { outcome: "failed", message: checked.error };
  if ("duplicate" in checked) return { outcome: "duplicate" };
  try {
    if ("customer" in checked) return await bringOver(run, checked);
    return checked.isLast && checked.external_ref
      ? await leaveOut(run, checked.external_ref, checked)
      : { outcome: "skipped" };
  } catch (error) {
    if (error instanceof RowFault) return { outcome: "failed", message: error.message };
    if (!(error instanceof DoorbellError)) throw error;
    if (error.problem && [400, 404, 409, 422].includes(error.status ?? 0))
      return { outcome: "failed", message: error.message };
    const { message, exitCode } = asFailure(error);
    throw new Failure(`Stopped at row ${checked.row}. ${message} Run the same command again to carry on.`, exitCode);
  }
}

/** The `competing` rows go one by one, so that the same ones win in a dry run and a real one: the first. */
async function settleAll(run: Run, rows: Checked[], competing: Set<Checked>) {
  const results: (Result & Pick<Checked, "row" | "external_ref">)[] = [];
  const report = progress();
  const inOrder = rows.filter((row) => competing.has(row)).reverse();
  const others = rows.filter((row) => !competing.has(row)).reverse();
  async function lane(waiting: Checked[]) {
    for (let next = waiting.pop(); next; next = waiting.pop()) {
      results.push({ row: next.row, external_ref: next.external_ref, ...(await settle(run, next)) });
      report(`${results.length} of ${rows.length} rows`);
    }
  }
  const lanes = [inOrder, ...Array<Checked[]>(LANES).fill(others)];
  await Promise.all(lanes.map(lane)).finally(() => {
    for (const waiting of lanes) waiting.splice(0);
  });
  return results.sort((a, b) => a.row - b.row);
}

/** The rows that can be brought over, as they were understood. */
function understood(checked: Checked[], { lacks }: Sheet) {
  return checked.flatMap((each) => {
    if (!("customer" in each)) return [];
    const { row, customer, status, trial_end, balance, currency = "" } = each;
    const { trial_days: _, ...fields } = customer;
    return [
      { row, ...fields, ...(lacks.includes("name") && { name: undefined }), trial_end, status, balance, currency },
    ];
  });
}
type Understood = ReturnType<typeof understood>;

function describeReading({ columns, ignored }: Sheet, sample: Understood): string[] {
  const used = Object.entries(columns).map(([field, heading]) =>
    field === heading ? field : `${field} from "${heading}"`,
  );
  const shown = sample.map(({ balance, currency, ...fields }) => ({
    ...fields,
    balance: balance && formatMoney(balance, currency),
  }));
  const cells = shown.map((fields) => new Map(Object.entries(fields).filter(([, value]) => value !== undefined)));
  const fields = [...new Set(cells.flatMap((each) => [...each.keys()]))];
  const rows = cells.map((each) => fields.map((field) => String(each.get(field) ?? "")));
  return [
    ...(used.length > 0 ? [`Columns used: ${used.join(", ")}.`, `Columns ignored: ${quoted(ignored) || "none"}.`] : []),
    ...(rows.length > 0 ? ["", ...table([fields, ...rows]), ""] : []),
  ];
}

/** Debt and credit are summed apart, as the old system's reports have them. */
function sumBalances(rows: Understood) {
  const groups = Map.groupBy(
    rows.filter(({ balance }) => balance),
    ({ currency, balance = 0 }) => `${currency} ${Math.sign(balance)}`,
  );
  return [...groups.values()].map((each) => ({
    currency: each[0]?.currency ?? "",
    amount: each.reduce((sum, { balance = 0 }) => sum + balance, 0),
  }));
}

export async function backfill(file: string | undefined, options: BackfillOptions) {
  const { dryRun = false, correct = false, fromEstate } = options;
  if (!file === !fromEstate) throw misuse("Give either a CSV file or --from-estate.");
  if (fromEstate && !(options.plan && options.paidThrough))
    throw misuse("--from-estate needs --plan and --paid-through.");
  const connection = findConnection(options);
  const app = connection.app();
  const { id: app_id, name, sandbox, clock } = await app.app();
  const now = new Date(clock ?? Date.now());
  const today = now.toISOString().slice(0, 10);
  const plans = await Array.fromAsync(paginate(app.plans.list));
  const sheet = file ? await readFiles(file, options, plans, today) : await readOwners(connection);
  const coupons = await findCoupons(app, sheet);
  await addCurrencies(app, sheet);
  const checked = checkRows(sheet.rows, { plans, coupons, today }, { ...options, lacks: sheet.lacks });
  // A missing admin key stops it here, and not half way.
  if (correct || understood(checked, sheet).some(({ balance = 0 }) => balance < 0)) connection.admin();
  const run = {
    app,
    admin: connection.admin,
    dryRun,
    correct,
    columns: sheet.columns,
    lacks: sheet.lacks,
    plans,
    today,
    countCoupon: couponCounter(coupons, now.getTime()),
  };
  const results = await settleAll(run, checked, competingRows(coupons, checked));

  const counts = { created: 0, existing: 0, corrected: 0, duplicate: 0, skipped: 0, failed: 0 };
  for (const { outcome } of results) counts[outcome]++;
  // A program that adds up the other four still gets the rows, from any file that has no status.
  const totals = {
    rows: results.length,
    ...counts,
    corrected: counts.corrected || undefined,
    skipped: counts.skipped || undefined,
  };
  const remarks = results.filter(({ message }) => message);
  const [errors = [], warnings] = [true, false].map((failed) =>
    remarks.filter((it) => (it.outcome === "failed") === failed),
  );
  const failedRows = new Set(errors.map(({ row }) => row));
  const good = understood(checked, sheet).filter(({ row }) => !failedRows.has(row));
  const [sample, balances] = [dryRun ? good.slice(0, SAMPLE_ROWS) : [], sumBalances(good)];
  show(
    options,
    {
      dry_run: dryRun,
      app_id,
      totals,
      errors,
      warnings,
      columns: sheet.columns,
      ignored: sheet.ignored,
      sample,
      balances,
    },
    `App: ${name} (${sandbox ? "sandbox" : "live"}).`,
    ...describeReading(sheet, sample),
    ...remarks.map(
      (it) =>
        `${it.outcome === "failed" ? "Error" : "Warning"} in row ${it.row} (${it.external_ref ?? "no id"}): ${it.message}`,
    ),
    ...balances.map(
      ({ amount, currency }) =>
        `The file's ${amount > 0 ? "open balances" : "credits"} come to ${formatMoney(Math.abs(amount), currency)}.`,
    ),
    ...(totals.skipped
      ? [
          "The gate lets a customer who is not in billing write. To block one who was skipped, create them with no plan.",
        ]
      : []),
    `${totals.rows} ${totals.rows === 1 ? "row" : "rows"}: ${totals.created} ${dryRun ? "to create" : "created"}, ${totals.existing} already there, ` +
      (totals.corrected ? `${totals.corrected} ${dryRun ? "to correct" : "corrected"}, ` : "") +
      `${totals.duplicate} repeated, ${totals.skipped ? `${totals.skipped} skipped as ended, ` : ""}${totals.failed} failed.` +
      (dryRun ? " This was a dry run: nothing changed." : ""),
  );
  if (totals.failed > 0) process.exitCode = EXIT.failed;
}

import { and, eq, gt, inArray, type SQL, sql } from "drizzle-orm";
import { batch, type DbDeps, failedOnlyIf, insertRows, onlyIf } from "../../platform/db/d1.ts";
import { checkpoints } from "../../platform/db/schema.ts";
import { Problem } from "../../platform/http/problem.ts";
import { SECOND } from "../../platform/time.ts";
import type { MovementKind } from "../../sdk/contract/books/ledger.ts";
import { invoices, movements } from "../store/ledger-schema.ts";
import { respan } from "./debt-spans.ts";
import { daySums, mrrChanges } from "./schema.ts";
import { creditedBefore, type TaxedInvoice, taxColumns, taxedParts } from "./taxed.ts";

// Reports read sums by day, and never the whole of the books. What is summed is only ever added to, so a checkpoint
// says how far each table has been read, and the same steps take in a new payment or years of stored history.

const CHECKPOINT = "day_sums";
const ROWS_A_STEP = { invoices: 1000, movements: 3000, mrr_changes: 3000 };
/** A step is 2 D1 calls, and an invocation may make 1,000. */
const MAX_STEPS = { report: 25, cron: 450 };
const MAX_RUN_MS = 45 * SECOND;

type Source = keyof typeof ROWS_A_STEP;
const SOURCES = Object.keys(ROWS_A_STEP) as Source[];
type LastRows = Record<Source, number>;

const stored = sql`coalesce((select value from ${checkpoints} where name = ${CHECKPOINT}), '{}')`;
const summedTo = (source: Source) => sql`coalesce(${stored}->>${source}, 0)`;
const nextRows = (source: Source) =>
  sql`(select seq from ${sql.identifier(source)} where seq > ${summedTo(source)} order by seq limit ${ROWS_A_STEP[source]})`;

/** One snapshot: where summing stands, where this step ends, and the tax documents in between. */
async function readStep({ db }: DbDeps) {
  const byName = (seq: (source: Source) => SQL) =>
    sql<string>`json_object(${sql.join(
      SOURCES.map((source) => sql`${source}, ${seq(source)}`),
      sql`, `,
    )})`;
  const end = (source: Source) => sql`coalesce((select max(seq) from ${nextRows(source)}), ${summedTo(source)})`;
  const newest = (source: Source) => sql`coalesce((select max(seq) from ${sql.identifier(source)}), 0)`;
  const about = { app_id: invoices.app_id, currency: invoices.currency, invoice: taxColumns };
  const [[bounds], issued, credited] = await db.batch([
    db
      .select({ from: byName(summedTo).as("start"), to: byName(end).as("stop"), newest: byName(newest).as("newest") })
      .from(sql`(select 1)`),
    // From the invoices themselves, since one that comes to nothing has no movement and can still move tax.
    db
      .select({ ...about, dated: invoices.issued_on })
      .from(invoices)
      .where(gt(invoices.seq, summedTo("invoices")))
      .orderBy(invoices.seq)
      .limit(ROWS_A_STEP.invoices),
    db
      .select({
        ...about,
        dated: movements.dated,
        note: {
          kind: sql<MovementKind>`${movements.kind}`.as("note_kind"),
          amount: movements.amount,
          tax: movements.tax,
          credited_before: creditedBefore.as("credited_before"),
        },
      })
      .from(movements)
      .innerJoin(invoices, eq(invoices.id, movements.invoice_id))
      .where(and(inArray(movements.seq, nextRows("movements")), inArray(movements.kind, ["credit_note", "void"]))),
  ]);
  const { from = "", to = "", newest: last } = bounds ?? {};
  const documents = [
    ...issued.map((row) => ({ ...row, note: { kind: "invoice" as const, amount: 0, tax: 0, credited_before: 0 } })),
    ...credited,
  ];
  return { from, to, isLast: to === last, documents };
}

interface TaxDocument {
  app_id: string;
  currency: string;
  dated: string;
  invoice: TaxedInvoice;
  note: Parameters<typeof taxedParts>[1];
}

/** The kind of a tax sum is its movement's and its category, as in `void fines`. */
function taxSums(documents: TaxDocument[]) {
  const sums = new Map<string, typeof daySums.$inferInsert>();
  for (const { app_id, currency, dated, invoice, note } of documents) {
    for (const { category, percent, net, tax } of taxedParts(invoice, note)) {
      const key = { app_id, dated, currency, kind: `${note.kind} ${category}`, tax_percent: percent };
      const name = Object.values(key).join();
      const sum = sums.get(name) ?? { ...key, topic: "tax", amount: 0, tax: 0, count: 0 };
      sums.set(name, { ...sum, amount: sum.amount + net + tax, tax: sum.tax + tax, count: sum.count + 1 });
    }
  }
  return [...sums.values()];
}

const addTo = (insert: SQL) => sql`${insert} on conflict do update set
  amount = amount + excluded.amount, tax = tax + excluded.tax, count = count + excluded.count`;

/** Sums the next rows, and says whether they were the last. Of two steps from one checkpoint, only one commits. */
async function step(deps: DbDeps): Promise<boolean> {
  const { from, to, isLast, documents } = await readStep(deps);
  if (from === to) return true;
  const [start, stop] = [JSON.parse(from), JSON.parse(to)] as [LastRows, LastRows];
  const isNew = (source: Source) => sql`seq > ${start[source]} and seq <= ${stop[source]}`;
  const sumByKind = (topic: string, table: typeof movements | typeof mrrChanges, source: Source) =>
    sql`insert into ${daySums} (app_id, topic, dated, currency, kind, tax_percent, amount, tax, count)
      select app_id, ${topic}, dated, currency, kind, 0, sum(amount), 0, count(*) from ${table} not indexed
      where ${isNew(source)} group by app_id, dated, currency, kind`;
  try {
    await batch(deps.db, [
      sql`insert into ${checkpoints} (name, value, updated_at)
        values (${CHECKPOINT}, ${onlyIf(sql`${stored} in ('{}', ${from})`, to)}, ${deps.now()})
        on conflict do update set value = excluded.value, updated_at = excluded.updated_at`,
      addTo(sumByKind("movements", movements, "movements")),
      addTo(sumByKind("mrr", mrrChanges, "mrr_changes")),
      ...insertRows(daySums, taxSums(documents)).map(addTo),
      ...respan(start.movements, stop.movements),
    ]);
  } catch (error) {
    if (failedOnlyIf(error, "marks.value")) return false;
    throw error;
  }
  return isLast;
}

async function sumWithin(deps: DbDeps, maxSteps: number): Promise<boolean> {
  const stopAt = deps.now() + MAX_RUN_MS;
  for (let steps = 0; steps < maxSteps && deps.now() < stopAt; steps++) if (await step(deps)) return true;
  return false;
}

/** Cron's errand, which leaves a report little to catch up on. */
export const sumBooks = (deps: DbDeps) => sumWithin(deps, MAX_STEPS.cron);

/** Every report starts here, so it has all that was committed before it was asked for, or it is refused. */
export async function catchUp(deps: DbDeps) {
  if (await sumWithin(deps, MAX_STEPS.report)) return;
  const detail = "The books are still being summed for the reports. Try again in a minute.";
  throw new Problem(503, "reports_not_ready", detail, { retry_after: 60 });
}

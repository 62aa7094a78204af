import { eq, sql } from "drizzle-orm";
import { commit } from "../../../identity/commit.ts";
import { insertRows } from "../../../platform/db/d1.ts";
import { newId, sha256 } from "../../../platform/ids.ts";
import type { StatementProgress, StatementReport } from "../../../sdk/contract/books/statements.ts";
import { foldReference } from "../../core/money/references.ts";
import type { BillingCall } from "../../store/load.ts";
import { readStatement } from "../formats/read.ts";
import type { StatementFile, StatementOptions } from "../formats/types.ts";
import { countCertain, settleDue } from "../matching/settle.ts";
import { layouts, type TransferRow, transfers } from "../schema.ts";
import { scopeFor } from "../scope.ts";
import { storeLines } from "./lines.ts";
import { undoneAlready } from "./marks.ts";
import { checkPeriods } from "./periods.ts";
import { describeFile } from "./report.ts";
import { doubtReversed, findReversals } from "./reversals.ts";

export interface ImportOptions extends StatementOptions {
  app_id?: string;
  dry_run?: boolean;
}

/** Reads a file with the layouts that are remembered. With accounts in several currencies, none is assumed. */
export async function readUpload(call: BillingCall, bytes: Uint8Array, options: ImportOptions) {
  const scope = await scopeFor(call, options.app_id);
  const known = await call.db.select().from(layouts).where(eq(layouts.scope, scope));
  const { BANK_ACCOUNTS, DEFAULT_CURRENCY } = call.settings;
  const file = readStatement(bytes, {
    ...options,
    layouts: new Map(known.map(({ signature, layout }) => [signature, layout])),
    fallbackCurrency: Object.keys(BANK_ACCOUNTS).every((it) => it === DEFAULT_CURRENCY) ? DEFAULT_CURRENCY : undefined,
  });
  return { scope, file, hash: await sha256(bytes) };
}
export type Upload = Awaited<ReturnType<typeof readUpload>>;

const sourceOf = async ({ format, csv }: StatementFile) =>
  csv ? (await sha256(csv.signature + JSON.stringify(Object.entries(csv.columns).sort()))).slice(0, 12) : format;

/** A line that two statements of the file both hold, under one id, is given once. */
function rowsOf({ scope, file, hash }: Upload, statement_id: string, source: string, now: number): TransferRow[] {
  const seen = new Set<string>();
  const rows: TransferRow[] = [];
  for (const { account, lines } of file.statements) {
    for (const line of lines) {
      const { row, day, amount, currency, id, references, payer, payerAccount, text, reversal, batch } = line;
      const key = id && `${account} ${id}`;
      if (key && seen.has(key)) continue;
      if (key) seen.add(key);
      rows.push({
        id: newId("trf", now),
        scope,
        statement_id,
        origin: `${hash.slice(0, 16)} ${row}`,
        source,
        account,
        received_on: day,
        amount,
        currency,
        ordinal: 0,
        bank_id: id,
        refs: references,
        payer,
        payer_account: payerAccount,
        text,
        folded: foldReference([...references, text].join("|")),
        maybe_repeat: false,
        undoes: null,
        doubt: reversal ? "reversal" : batch ? "batch" : (line.doubt ?? null),
        status: "unmatched",
        remaining: amount,
        reason: null,
        held_for: null,
        due_at: now,
        version: 0,
      });
    }
  }
  return rows;
}

async function progressOf({ db }: BillingCall, id: string): Promise<StatementProgress> {
  return db.get(sql`select count(*) filter (where status = 'matched') as matched,
      count(*) filter (where status = 'unmatched' and reason is null) as pending
    from ${transfers} where statement_id = ${id} and doubt is not 'reversal'`);
}

/** Matches as many of the lines that are due as one request may, and says how far one import has come. */
export async function continueImport(call: BillingCall, id: string): Promise<StatementProgress> {
  await settleDue(call);
  return progressOf(call, id);
}

/** Every line is stored before any is matched, so whatever interrupts it, cron or a second try does the rest. */
export async function importUpload(call: BillingCall, upload: Upload, dryRun: boolean): Promise<StatementReport> {
  const { scope, file, hash } = upload;
  const id = newId("stm", call.now());
  const about = describeFile(file);
  const { writes, warnings, isReread, endsAsBefore } = await checkPeriods(call, scope, hash, file.statements);
  if (file.currencyAssumed) {
    const detail = `The file names no currency, so it was read as ${call.settings.DEFAULT_CURRENCY}.`;
    warnings.push({ code: "currency_assumed", detail });
  }
  const rows = rowsOf(upload, id, await sourceOf(file), call.now());
  const storing = { scope, dryRun, isReread, hasWholeDays: about.first_day !== about.last_day || endsAsBefore };
  const { incoming = [], debits = [] } = Object.groupBy(rows, ({ amount }) => (amount > 0 ? "incoming" : "debits"));
  const fresh = await storeLines(call, incoming, storing);
  const credits = fresh.filter(({ doubt }) => doubt !== "reversal");
  const bounced = await undoneAlready(call, scope, credits);
  const reversals = await findReversals(call, storing, debits, credits);
  const freshReversals = await storeLines(call, reversals, storing);
  const undone = new Set([...reversals.flatMap(({ undoes }) => undoes ?? []), ...bounced.map(({ id }) => id)]);
  const report = {
    ...about,
    imported: credits.length,
    duplicates: about.credits - credits.length,
    reversals: fresh.length - credits.length + freshReversals.length,
    warnings,
  };
  if (dryRun) {
    for (const credit of credits) if (undone.has(credit.id)) credit.doubt = "reversed";
    return { id: null, ...report, matched: await countCertain(call, credits), pending: 0 };
  }
  const layout = file.csv ? [{ scope, signature: file.csv.signature, layout: file.csv.layout }] : [];
  await commit(call, {
    statements: [
      doubtReversed(call, [...undone]),
      ...writes,
      ...insertRows(layouts, layout).map((insert) => sql`${insert} on conflict do update set layout = excluded.layout`),
    ],
    audit: { action: "statement.imported", subject: id },
  });
  return { id, ...report, ...(await continueImport(call, id)) };
}

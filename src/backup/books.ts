import { LIVE } from "../billing/core/books.ts";
import type { Rules } from "../billing/settings.ts";
import { CUSTOMER_FLOOR, IS_GAP, listGaps, RESTORE_HOLD } from "../billing/store/floors.ts";
import type { AppsDeps } from "../identity/call.ts";
import { createVault } from "../identity/vault.ts";
import { SECOND } from "../platform/time.ts";
import { BOOKS, type RestoredBooks, type RestoreEnd, type Survey } from "../sdk/contract/backup.ts";
import { CANARY_CHECKPOINT } from "../webhooks/delivery/queue.ts";
import { SPARED, spareTheBlocked, startHold } from "./hold.ts";
import { NIGHTLY_CHECKPOINT } from "./nightly.ts";
import { forget } from "./restore.ts";
import { onD1, type Query, query, select, selectIfThere } from "./sql.ts";
import type { Stores } from "./stores.ts";
import { OF_BOOKS, OF_WEBHOOKS } from "./withdrawn.ts";

// Billing's stores. Whatever was numbered after the backup is gone from it, but has been printed, quoted to a bank or
// kept as a cursor. So each count resumes above it: exactly where the replaced books can tell, and otherwise by a gap.

const DOCUMENTS = ["invoices", "credit_notes"] as const;
type Documents = (typeof DOCUMENTS)[number];
const TERM = { invoices: "invoice_prefix", credit_notes: "credit_note_prefix" };

/** A dispatcher commits fewer events than this in a second. */
const EVENTS_A_SECOND = 10_000;

const floorName = (table: Documents) => `'floor ${table} ' || scope || ' ' || prefix`;

const gapsUpTo = (field: "last" | "known") =>
  `select 'floor ' || (value->>'kind') || ' ${LIVE} ' || (value->>'prefix') as name, max(value->>'${field}') as last
    from marks where ${IS_GAP} and value->>'last' > value->>'known' group by 1`;
/** The floors that rest on a guess, or on an operator's count. */
const GUESSES = gapsUpTo("last");

/** How many changes the books had before a restore took them back. They still know every number of that time. */
const CHANGES_SEEN = "changes seen";

/** The last number of each count, known or guessed, and enough to tell whether these books came from the backup's. */
const NOTE = `select json_object(
  'apps', (select json_group_array(id) from apps),
  'changes', max((select count(*) from account_changes), ifnull((select cast(value as integer) from marks where name = '${CHANGES_SEEN}'), 0)),
  'guesses', (select json_group_object(name, last) from (${GUESSES})),
  'floors', (select json_group_object(name, last) from (select name, max(last) as last from (
    ${DOCUMENTS.map((table) => `select ${floorName(table)} as name, max(number) as last from ${table} group by scope, prefix`).join(" union all ")}
    union all select '${CUSTOMER_FLOOR}', ifnull(max(seq), 0) from customers
    union all select * from (${gapsUpTo("known")})
    union all select name, cast(value as integer) from marks
      where name glob 'floor *' and (name, cast(value as integer)) not in (${GUESSES})
  ) group by name)))`;
const NOTED_TABLES = [...DOCUMENTS, "apps", "account_changes", "customers", "marks"];

const REPLACED = "(select replaced from _restore)";
const noted = (field: string) => `select key as name, value as last from json_each(${REPLACED}, '$.${field}')`;
const IS_LAST_KNOWN = `(exists (select 1 from json_each(${REPLACED}, '$.apps') where value in (select id from apps))
  and ${REPLACED}->>'changes' >= (select count(*) from account_changes))`;

const raiseFloors = (now: number, floors: string, ...params: unknown[]) =>
  query(
    `insert into marks (name, value, updated_at) select name, cast(last as integer), ${now} from (${floors}) where last > 0
      on conflict do update set value = max(cast(value as integer), cast(excluded.value as integer))`,
    ...params,
  );

type SeriesSettings = Pick<Rules, `${"INVOICE" | "CREDIT_NOTE"}_${"PREFIX" | "FIRST_NUMBER"}`>;

/** The gap grows with time, so that a second restore of one backup also clears what was issued after the first. */
function skipNumbers(table: Documents, settings: SeriesSettings, end: RestoreEnd, seconds: number, now: number) {
  const kind = table === "invoices" ? "INVOICE" : "CREDIT_NOTE";
  const params = [settings[`${kind}_PREFIX`], settings[`${kind}_FIRST_NUMBER`], end.skips[table] ?? null];
  const inSeries = `from ${table} d where d.scope = s.scope and d.prefix = s.prefix`;
  // A series with no document yet may have had its first one since.
  const series = `select scope, prefix from ${table} group by scope, prefix
    union select iif(sandbox, id, '${LIVE}'), prefix from apps, (
      select ?1 as prefix union select * from (select terms->>'${TERM[table]}' from billing_terms order by version desc limit 1))`;
  const issued = `max(ifnull((select max(number) ${inSeries}), 0), iif(prefix = ?1, ?2 - 1, 0))`;
  const last = `max(${issued}, ifnull((select cast(value as integer) from marks where name = ${floorName(table)}), 0))`;
  // The operator has counted the live series. A sandbox's takes that count only in place of a guess.
  const gap = `iif(${IS_LAST_KNOWN}, iif(scope = '${LIVE}', ifnull(?3, 0), 0),
    ifnull(?3, 1000 + (select count(*) ${inSeries}) + ${seconds}))`;
  const floors = `select ${floorName(table)} as name, ${last} + ${gap} as last from (${series}) s where prefix is not null and ${gap} > 0`;
  // The operator's count takes the place of an earlier restore's guess or count.
  const guesses = `${noted("guesses")} where ?1 is null and name glob 'floor ${table} *'`;
  const live = `floor ${table} ${LIVE} `;
  const raised = `select '${LIVE}' as scope, substr(name, ${live.length + 1}) as prefix, cast(value as integer) as floor,
    (select last from (${noted("floors")}) known where known.name = marks.name) as known from marks where name glob '${live}*'`;
  // A gap that the backup had already keeps its date.
  const record = `insert into marks (name, value, updated_at)
    select 'gap ${table} ' || prefix || first, json_object('kind', '${table}', 'prefix', prefix, 'first', first, 'last', floor,
      'guessed', json(iif(?3 is null and floor > ifnull(known, 0), 'true', 'false')), 'known', ifnull(known, 0),
      'backup_at', ${end.taken_at}, 'restore_id', ?4), ${now}
    from (select *, ${issued} + 1 as first from (${raised}) s) where floor >= first
    on conflict do update set value = json_set(excluded.value, '$.backup_at', value->>'backup_at')`;
  return [
    raiseFloors(now, floors, ...params),
    raiseFloors(now, guesses, params[2]),
    raiseFloors(now, `${noted("floors")} where name glob 'floor ${table} *'`),
    query(record, ...params, end.id),
  ];
}

function prepareBooks(settings: SeriesSettings, end: RestoreEnd, seconds: number, now: number): Query[] {
  const customers = `max(ifnull(max(seq), 0), ifnull((select cast(value as integer) from marks where name = '${CUSTOMER_FLOOR}'), 0))`;
  return [
    ...DOCUMENTS.flatMap((table) => skipNumbers(table, settings, end, seconds, now)),
    // By the minute, since there are only 100 million payment references.
    raiseFloors(
      now,
      `select '${CUSTOMER_FLOOR}' as name, iif(${IS_LAST_KNOWN}, 0, ${customers} + 1000 + count(*) + ${seconds} / 60) as last from customers`,
    ),
    raiseFloors(now, `${noted("floors")} where name = '${CUSTOMER_FLOOR}'`),
    forget(CHANGES_SEEN),
    raiseFloors(now, `select '${CHANGES_SEEN}' as name, iif(${IS_LAST_KNOWN}, ${REPLACED}->>'changes', 0) as last`),
  ];
}

interface Bindings {
  BILLING_DB: D1Database;
  SLIPS: R2Bucket;
}

interface Options {
  settings: SeriesSettings & Partial<AppsDeps["settings"]>;
  now(): number;
  /** Whether this Worker has a sender and a binding for email. */
  mails?: boolean;
  /** Makes a webhook database's dispatcher forget the rows that it holds. */
  resetDispatcher?(database: string): Promise<unknown>;
}

export function billingStores(env: Bindings, { settings, now, mails = false, resetDispatcher }: Options): Stores {
  const books = env.BILLING_DB;
  const webhooks = Object.entries(env).filter(([name]) => /^WEBHOOK_DB(_\d+)?$/.test(name));
  const keys = [settings.ENCRYPTION_KEY, settings.PREVIOUS_ENCRYPTION_KEY].flatMap((key) => key || []);
  return {
    databases: new Map([...webhooks, [BOOKS, books] as const].map(([name, db]) => [name, onD1(db)])),
    files: env.SLIPS,
    keyIds: () => Promise.all(keys.map((key) => createVault(key).keyId())),
    identity: () => identityOf(books),
    note: (tables) => (NOTED_TABLES.every((table) => tables.includes(table)) ? NOTE : undefined),
    carryovers: (name) => (name === BOOKS ? OF_BOOKS : OF_WEBHOOKS),
    async prepare(end) {
      const { name } = end.database;
      const seconds = Math.max(0, Math.ceil((now() - end.taken_at) / SECOND));
      if (name !== BOOKS) await resetDispatcher?.(name);
      // A reader whose cursor is ahead of the feed would miss what comes next. Version 0.1 has these in the books.
      const cursors = `update sqlite_sequence set seq = seq + ${(seconds + 60) * EVENTS_A_SECOND} where name in ('events', 'deliveries')`;
      // The backup's canary is on no queue here, and its nightly copy may be in no bucket here.
      return [
        cursors,
        forget(CANARY_CHECKPOINT),
        forget(NIGHTLY_CHECKPOINT),
        ...(name === BOOKS
          ? [...prepareBooks(settings, end, seconds, now()), startHold(now(), mails), spareTheBlocked(now())]
          : []),
      ];
    },
    report: async ({ id, database }) => (database.name === BOOKS ? reportOnBooks(books, id) : undefined),
  };
}

/** Of books that are half restored, that of the data which they had. */
async function identityOf(books: D1Database): Promise<Survey["identity"]> {
  for (const from of [
    "select json_group_array(id) as ids, exists (select 1 from customers) as customers from apps",
    `select replaced->'apps' as ids, replaced->>'$.floors."${CUSTOMER_FLOOR}"' as customers from _restore where replaced not null`,
  ]) {
    const [row] = await selectIfThere<{ ids: string; customers: number }>(onD1(books), from);
    if (row) return { ids: JSON.parse(row.ids), is_used: row.customers > 0 };
  }
}

async function reportOnBooks(books: D1Database, id: string): Promise<RestoredBooks> {
  const held = await select(onD1(books), `select 1 from marks where name = '${RESTORE_HOLD}'`);
  const [spared] = await select<{ count: number }>(onD1(books), SPARED);
  const gaps = (await listGaps(books)).filter(({ restore_id }) => restore_id === id);
  return { gaps, held: held.length > 0, spared: spared?.count ?? 0 };
}

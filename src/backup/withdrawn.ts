import { TO_ERASE } from "../billing/store/floors.ts";
import { DAY } from "../platform/time.ts";
import type { Carryover } from "./stores.ts";

// A restore often follows a leak, and must not bring back what was taken away since its backup.

/**
 * `found` selects the `id` and `at` of each thing that is gone. They are left as marks, which `apply` reads, so that
 * they also outlast the restore of a backup that is too old to have the thing.
 */
const marked = (name: string, prefix: string, found: string, apply: Carryover["apply"] = () => []): Carryover => ({
  name,
  isMark: true,
  note: `select '${prefix}' || id as name, at from (${found})
    union all select name, updated_at from marks where name glob '${prefix}*'`,
  apply: (noted, takenAt, now) => [
    `replace into marks select name, '', max(at) from ${noted} group by name`,
    ...apply(`(select substr(name, ${prefix.length + 1}) as id, at from ${noted})`, takenAt, now),
  ],
});

/** Long enough to notice that the wrong backup was restored. */
const REMEMBERED_MS = 30 * DAY;

export const forgetOldNotes = (now: number) =>
  `delete from marks where name glob 'noted *' and updated_at < ${now - REMEMBERED_MS}`;

/**
 * `found` selects an `id`, one of `ids`, and the `columns`. Where the backup is too old to have the id, its rows are
 * left as marks for a while, so that they hold against a newer backup that is restored next.
 */
function remembered(name: string, found: string, ids: string, columns: string[], apply: (noted: string) => string) {
  const fields = ["id", ...columns];
  const isOurs = `name glob 'noted ${name} *'`;
  return {
    name,
    note: `${found} union all select ${fields.map((it) => `value->>'${it}'`)} from marks
      where ${isOurs} and value->>'id' not in (${ids})`,
    apply: (noted, _takenAt, now) => [
      apply(noted),
      `delete from marks where ${isOurs}`,
      `insert into marks select 'noted ${name} ' || rowid, json_object(${fields.map((it) => `'${it}', ${it}`)}), ${now}
        from ${noted} where id not in (${ids})`,
    ],
  } satisfies Carryover;
}

/** Of the owners that the replaced database knew, only the rows that were live there stay. */
const stillLive = (table: string, key: string, owner: string, owners: string, isLive = "true") =>
  remembered(
    table,
    `select o.id, t.${key} as key from ${owners} o left join ${table} t on t.${owner} = o.id and ${isLive}`,
    `select id from ${owners}`,
    ["key"],
    (noted) => `delete from ${table} where ${owner} in (select id from ${noted})
      and ${key} not in (select key from ${noted} where key is not null)`,
  );

/** These columns stay as they were in the replaced database. */
const unchanged = (table: string, columns: string[], key = "id") =>
  remembered(
    table,
    `select ${key} as id, ${columns} from ${table}`,
    `select ${key} from ${table}`,
    columns,
    (noted) =>
      `update ${table} set ${columns.map((it) => `${it} = n.${it}`)} from ${noted} n where n.id = ${table}.${key}`,
  );

export const OF_BOOKS: Carryover[] = [
  marked("api_keys", "revoked ", "select id, revoked_at as at from api_keys where revoked_at is not null", (gone) => [
    `update api_keys set revoked_at = gone.at from ${gone} gone where gone.id = api_keys.id`,
    "delete from marks where name in (select 'revoked ' || id from api_keys)",
  ]),
  // Erasing takes every database, so it is a step of its own: see privacy/erase.ts.
  marked("customers", TO_ERASE, "select id, 0 as at from customers where external_ref = 'erased-' || id", () => [
    `delete from marks where name in (select '${TO_ERASE}' || id from customers where external_ref = 'erased-' || id)`,
  ]),
  marked(
    "removed_cards",
    "card removed ",
    `select customer_id as id, at from account_changes
      where action in ('card.removed', 'card.disputed') and customer_id not in (select customer_id from saved_cards)`,
    (gone, takenAt) => [`delete from saved_cards where customer_id in (select id from ${gone} where at >= ${takenAt})`],
  ),
  unchanged("saved_cards", ["card"], "customer_id"),
  stillLive("portal_links", "id", "app_id", "apps", "expires_at > 0"),
  {
    name: "console_sessions",
    note: "select id from console_sessions",
    apply: (noted) => [`delete from console_sessions where id not in (select id from ${noted})`],
  },
];

export const OF_WEBHOOKS: Carryover[] = [
  unchanged("endpoints", ["url", "scheme", "secrets", "headers", "header_names", "disabled_reason", "deleted_at"]),
];

export const OF_ESTATE: Carryover[] = [
  unchanged("users", ["password_hash"]),
  stillLive("sessions", "token_hash", "user_id", "users"),
  stillLive("email_links", "token_hash", "user_id", "users", "used_at is null"),
];

import { type SqlDatabase, sqlInboxStore } from "../sdk/receiver/inbox/sql-store.ts";
import { noted } from "./restore.ts";
import { onD1, type Query, runInObject, type Sql, selectIfThere } from "./sql.ts";
import type { Stores } from "./stores.ts";
import { OF_ESTATE } from "./withdrawn.ts";

/** For an inbox's object to run. Before a write its table is made or brought up to date, and a read changes nothing. */
export function runInInbox(storage: DurableObjectStorage, queries: Query[], intent: "read" | "write") {
  const database: SqlDatabase = {
    holds: "one source",
    all: (sql, params) => runInObject(storage, [{ sql, params }]).flat(),
    transaction: (work) => storage.transactionSync(work),
    marks: storage.kv,
  };
  if (intent === "write") sqlInboxStore(database);
  return runInObject(storage, queries);
}

interface Inboxes {
  getByName(name: string): { query(queries: Query[], intent: "read" | "write"): unknown };
}

/** Cached entitlements are left out: every refusal is confirmed with billing, and an allow lasts ten minutes. */
export function estateStores(db: D1Database, inboxes: Inboxes, sources: readonly string[]): Stores {
  const to = (intent: "read" | "write", source: string) =>
    ((queries) => inboxes.getByName(`${source}/0`).query(queries, intent)) as Sql;
  return {
    databases: new Map([["ESTATE_DB", onD1(db)]]),
    carryovers: () => OF_ESTATE,
    async identity() {
      for (const table of ["users", noted("users")]) {
        const users = await selectIfThere<{ id: string }>(onD1(db), `select id from ${table} order by rowid limit 100`);
        if (users.length > 0) return { ids: users.map(({ id }) => id), is_used: true };
      }
    },
    inboxes: new Map(
      sources.map((source) => [`INBOX ${source}`, { read: to("read", source), write: to("write", source) }]),
    ),
  };
}

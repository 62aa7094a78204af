import { DatabaseSync } from "node:sqlite";
import { sqlInboxStore } from "./inbox/sql-store.ts";
import type { InboxStore } from "./inbox/store.ts";

/** `synchronous = full` puts each commit on the disk before its 200. */
const SET_UP = `
  pragma journal_mode = wal; pragma synchronous = full;
  create table if not exists inbox_marks (name text primary key, value text not null);`;

function open(path: string) {
  try {
    const db = new DatabaseSync(path);
    // Another process may be writing to the same file.
    db.exec("pragma busy_timeout = 5000");
    const tables = db.prepare("select name from sqlite_schema where type = 'table'").all();
    return { db, names: tables.map(({ name }) => name) };
  } catch (cause) {
    throw new Error(`The inbox cannot use ${path}: ${Object(cause).message}.`, { cause });
  }
}

/** A durable inbox in a SQLite file of its own, which is made if it is missing. */
export function sqliteInboxStore(path: string): InboxStore & { close(): void } {
  // SQLite takes an empty path for a temporary file, which would lose everything in silence.
  if (!path) throw new TypeError("sqliteInboxStore needs the path of a file.");
  const { db, names } = open(path);
  if (names.length > 0 && !names.includes("inbox_marks")) {
    db.close();
    throw new TypeError(`${path} is another program's database. Give the inbox a file of its own.`);
  }
  db.exec(SET_UP);

  const statements = new Map<string, ReturnType<DatabaseSync["prepare"]>>();
  function all(query: string, values: unknown[]) {
    const statement = statements.get(query) ?? db.prepare(query);
    statements.set(query, statement);
    return statement.all(...values);
  }

  const store = sqlInboxStore({
    holds: "every source",
    all,
    transaction(work) {
      db.exec("begin immediate");
      try {
        const result = work();
        db.exec("commit");
        return result;
      } finally {
        if (db.isTransaction) db.exec("rollback");
      }
    },
    marks: {
      get: (name) =>
        all("select value from inbox_marks where name = ?", [name]).map(({ value }) => JSON.parse(String(value)))[0],
      put: (name, value) => all("replace into inbox_marks values (?, ?)", [name, JSON.stringify(value)]),
    },
  });
  return { ...store, sweepAtStart: true, close: () => db.close() };
}

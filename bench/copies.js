// Makes a stopped state larger by copying its rows, which is thousands of times quicker than the API.
import { globSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";

const UNIQUE_TEXT =
  /^(id|external_ref|email|hash|(reference|change)_key|fine_for|replaces|(customer|subscription|period|invoice|credit_note|command|payment|refund|slip|user|event|property|lease)_id)$/;
const SEQUENCE =
  /\.(seq|event_seq|delivery_seq)$|^(invoices|credit_notes)\.number$|^account_changes\.version$|^bank_transfers\.ordinal$/;
const GROWING = {
  billing:
    "customers search_terms account_changes subscriptions invoices payments movements mrr_changes slips events deliveries attempts",
  estate: "users owners",
};

/** Runs `work` on each of a Worker's databases that has the table. */
export function inDatabasesWith(stateDir, worker, table, work) {
  return globSync(`${stateDir}/${worker}/d1/**/${"?".repeat(64)}.sqlite`).flatMap((file) => {
    using db = new DatabaseSync(file);
    return db.prepare("select 1 from sqlite_master where name = ?").get(table) ? work(db) : [];
  });
}

/**
 * Makes each row of the tables `times` rows, which refer to each other as the originals do. The columns in `shared` are
 * left alone, so that the copies can belong to the same customer. With `byDate` the rows lie in order of that column,
 * as those of real books do, and otherwise one whole copy follows another.
 */
export function multiply(stateDir, worker, times, { tables = GROWING[worker], shared = [], byDate } = {}) {
  for (const table of tables.split(/\s+/)) {
    inDatabasesWith(stateDir, worker, table, (db) => multiplyTable(db, table, times, shared, byDate));
  }
}

function multiplyTable(db, table, times, shared, byDate) {
  function copyOf({ name }) {
    if (byDate && name === "seq") return "null";
    if (shared.includes(name)) return name;
    if (SEQUENCE.test(`${table}.${name}`)) return `${name} + copy * ${times * 100_000}`;
    return UNIQUE_TEXT.test(name) ? `${name} || iif(copy, '-${times}-' || copy, '')` : `"${name}"`;
  }
  const values = db.prepare("select name from pragma_table_info(?)").all(table).map(copyOf);
  const indexes = db
    .prepare("select name, sql from sqlite_master where type = 'index' and sql is not null and tbl_name = ?")
    .all(table);
  // A write-ahead log would hold a second copy of every new row. An index is far quicker to build at the end.
  db.exec(`pragma journal_mode = off; pragma foreign_keys = off; pragma synchronous = off; pragma cache_size = -500000;
    begin;
    create temp table originals as select * from ${table} order by ${byDate ? `${byDate}, ` : ""} rowid;
    create temp table copies as select key as copy from json_each('[${Array(times).fill(0)}]');
    ${indexes.map(({ name }) => `drop index ${name};`).join("")}
    delete from ${table};
    insert into ${table} select ${values} from ${byDate ? "originals cross join copies" : "copies cross join originals"};
    ${indexes.map(({ sql }) => `${sql};`).join("")}
    commit; pragma journal_mode = wal`);
}

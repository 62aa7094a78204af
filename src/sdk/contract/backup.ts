import * as z from "zod";

// What the `doorbell` command and a Worker of the same version say to each other, under /v1/backup and /ops/backup.
// It is no part of the published API.

const Name = z.string().min(1).max(200);
const Count = z.int().min(0);

/** A value of a row. Bytes travel as base64. */
const Cell = z.union([z.null(), z.number(), z.string(), z.strictObject({ base64: z.string() })]);
export type Cell = z.infer<typeof Cell>;
/** Its rowid, and then its table's columns. */
export type Row = Cell[];

export const Table = z.object({ name: Name, columns: z.array(Name) });
export type Table = z.infer<typeof Table>;

export const Database = z.object({
  /** Its binding. */
  name: Name,
  /** The statements that make its tables and indexes. */
  schema: z.array(z.string()),
  /** Each comes after those that it refers to. */
  tables: z.array(Table),
  /** The highest number that each AUTOINCREMENT table has given. */
  sequences: z.record(z.string(), z.number()),
  migrations: z.array(Name),
});
export type Database = z.infer<typeof Database>;

export const Migration = z.object({ name: Name, statements: z.array(z.string()) });
export type Migration = z.infer<typeof Migration>;

/** The mark of a database's last restore. Each backup that it gives from then on has it too. */
export const RESTORED = "restored";

export interface LastRestore {
  /** 0 where there was none. */
  at: number;
  /** From a backup's time to that of a restore which kept nothing: the database knows of no change in between. */
  unseen?: [number, number];
}

/** Of what was withdrawn in a database: `marks` are its erasures, revoked keys and removed cards. */
export type Kept = "all" | "marks" | "nothing";

/** What outlasts the restore of a backup. A database must not overrule a backup that knows better. */
export function keptThrough({ at, unseen }: LastRestore, backup: { taken_at: number; restored_at: number }): Kept {
  if (backup.restored_at === at) return "all";
  // Another deployment's, as after a rehearsed move.
  if (backup.taken_at > at) return "nothing";
  return unseen && unseen[0] < backup.taken_at && backup.taken_at <= unseen[1] ? "marks" : "all";
}

/** A Worker's stores as they stand. One that was never migrated has no `last_restore` or `identity`. */
export interface Survey {
  databases: { name: string; migrations: string[]; is_unfinished: boolean; last_restore?: LastRestore }[];
  /** The books' apps, or the estate's first users. A backup that has none of them is another deployment's. */
  identity?: { ids: string[]; is_used: boolean };
  inboxes: { name: string; tables: Table[] }[];
  /** The ids of the encryption keys that it has. */
  key_ids: string[];
}

export interface Snapshot {
  /** Null where nothing else runs on the stores, so that none was needed. */
  id: string | null;
  taken_at: number;
  databases: Database[];
}

export const PageRequest = z.object({
  snapshot: Name.nullable(),
  store: Name,
  table: Table,
  /** A rowid, or null for the first page. */
  after: z.number().nullable(),
});
export interface RowPage {
  rows: Row[];
  next: number | null;
}

export const Rows = z.object({ store: Name, table: Table, rows: z.array(z.array(Cell)) });
export type Rows = z.infer<typeof Rows>;

/** How many numbers of each series to leave unused, where the operator knows. */
export const Skips = z.object({ invoices: Count.optional(), credit_notes: Count.optional() });
export type Skips = z.infer<typeof Skips>;

export const RestoreEnd = z.object({
  id: Name,
  database: Database,
  /** The rows that each table must have by now. */
  counts: z.record(z.string(), Count),
  /** Those that the backup is too old to have. */
  migrations: z.array(Migration),
  taken_at: Count,
  skips: Skips,
  /** Brings back what was revoked, erased or changed since, too. */
  exact: z.boolean().default(false),
});
export type RestoreEnd = z.infer<typeof RestoreEnd>;

/** Numbers of a live series that a restore passed over, since they may have been issued after its backup. */
export interface Gap {
  kind: keyof Skips;
  prefix: string;
  first: number;
  last: number;
  /** Nothing could tell how many were issued, so it is wide enough for any. */
  guessed: boolean;
  /** The last number that is known to have been issued. A later restore's count can close the gap down to it. */
  known: number;
  backup_at: number;
  restore_id: string;
}

export interface RestoredBooks {
  gaps: Gap[];
  held: boolean;
  /** How many customers have temporary access by a restore. */
  spared: number;
}

/** Without a customer, none was left to erase. */
export interface ErasedAgain {
  customer?: { id: string; settled: boolean };
}

/** A finished copy of the books in R2. Its pages are the files `backups/<id>/<n>`, each gzipped `Rows`. */
export interface NightlyCopy {
  id: string;
  taken_at: number;
  database: Database;
  pages: number;
  rows: number;
}

export const NIGHTLY_FOLDER = "backups/";
export const nightlyPageKey = (id: string, page: number) => `${NIGHTLY_FOLDER}${id}/${page}`;

export const BOOKS = "BILLING_DB";

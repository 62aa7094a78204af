import type { Platform } from "../platform/platform.ts";
import type { RestoreEnd, Survey } from "../sdk/contract/backup.ts";
import type { Query, Sql } from "./sql.ts";

/** What a restored table takes from the database that it replaces. */
export interface Carryover {
  /** Unique in its database. */
  name: string;
  /** It lists what is gone, and so holds against any backup. The others copy how rows stand. */
  isMark?: boolean;
  /** A select, on the data as it goes. */
  note: string;
  /** Statements on the restored data, given the table that holds what was noted, and the time of the backup. */
  apply(noted: string, takenAt: number, now: number): string[];
}

/** What a Worker keeps, and what a restore must do there beyond copying. */
export interface Stores {
  /** By binding, in the order of their snapshots. */
  databases: Map<string, Sql>;
  /** Durable Objects that hold received events. A restore adds to them, since each event was promised to its sender. */
  inboxes?: Map<string, { read: Sql; write: Sql }>;
  files?: R2Bucket;
  /** Nothing else runs on them, so a backup needs no snapshot, and writes nothing. */
  still?: boolean;
  keyIds?(): Promise<string[]>;
  identity(): Promise<Survey["identity"]>;
  /** A select of what must outlive a database's data, given its tables. It is kept as `_restore.replaced`. */
  note?(tables: string[]): string | undefined;
  carryovers(database: string): Carryover[];
  /** Called just before a database is back in service. Its queries commit with that. */
  prepare?(end: RestoreEnd): Promise<Query[]>;
  /** What the operator should know of a database that is back in service. */
  report?(end: RestoreEnd): Promise<object | undefined>;
}

export interface BackupDeps extends Pick<Platform, "now" | "log"> {
  stores: Stores;
}

import * as z from "zod";
import type { Db } from "../platform/db/d1.ts";
import type { Platform } from "../platform/platform.ts";
import { Secret } from "../platform/settings.ts";
import type { AppRow } from "./schema.ts";
import type { Vault } from "./vault.ts";

export const AppsSettings = z.object({
  ADMIN_KEY: Secret,
  ENCRYPTION_KEY: Secret,
  PREVIOUS_ENCRYPTION_KEY: Secret.optional(),
});

/** What committing a change takes. The vault seals the answer that is kept with an idempotency key. */
export interface CommitDeps extends Pick<Platform, "db" | "now" | "log"> {
  vault: Vault;
}

/** What checking a key takes. */
export interface AppsDeps extends Platform, CommitDeps {
  settings: z.output<typeof AppsSettings>;
}

export interface Databases {
  /** By the name of its binding, first to last. */
  webhookDatabases: ReadonlyMap<string, Db>;
}

/** A request's Idempotency-Key, waiting to be committed with the change. */
export interface PendingKey {
  scope: string;
  key: string;
  fingerprint: string;
  status: number;
  committed: boolean;
}

/** What an operation is handed: the dependencies, and who is asking. The API, the console and cron each make one. */
export type Call<Deps extends CommitDeps = CommitDeps> = Deps & {
  /** Such as `admin:root`, `app:estate` or `schedule`. */
  actor: string;
  idempotency?: PendingKey;
};

/** A call that acts for one app, and may see only that app's rows. */
export type AppCall<Deps extends CommitDeps = CommitDeps> = Call<Deps> & { app: AppRow };

import { eq } from "drizzle-orm";
import type { Platform } from "../platform.ts";
import type { DbDeps } from "./d1.ts";
import { checkpoints } from "./schema.ts";

export const readCheckpoint = ({ db }: Pick<Platform, "db">, name: string) =>
  db.select().from(checkpoints).where(eq(checkpoints.name, name)).get();

/** Await it, or put it in a batch. */
export function setCheckpoint({ db, now }: DbDeps, name: string, value = "") {
  const set = { value, updated_at: now() };
  return db
    .insert(checkpoints)
    .values({ name, ...set })
    .onConflictDoUpdate({ target: checkpoints.name, set });
}

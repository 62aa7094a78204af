import type { DbDeps } from "../../platform/db/d1.ts";
import type { Context } from "../core/books.ts";
import type { BooksReader } from "../deps.ts";
import { termsOf } from "../settings.ts";
import { terms } from "./schema.ts";

export type DatedTerms = Pick<Context, "terms" | "earlierTerms">;

/** There is a row for each change of settings, so they are few. */
export const selectTerms = ({ db }: DbDeps) => db.select().from(terms).orderBy(terms.version);

/** Settings carry no date, so a change counts from when it is first seen here. */
export async function currentTerms(deps: BooksReader, rows: (typeof terms.$inferSelect)[]): Promise<DatedTerms> {
  const current = termsOf(deps.settings);
  const isNew = JSON.stringify(rows.at(-1)?.terms) !== JSON.stringify(current);
  const added = { version: rows.length + 1, since: deps.now(), terms: current };
  if (isNew) await deps.db.insert(terms).values(added).onConflictDoNothing();
  const earlier = isNew ? rows : rows.slice(0, -1);
  const earlierTerms = earlier.map((row, i) => ({ ...row.terms, until: (rows[i + 1] ?? added).since }));
  return { terms: current, earlierTerms };
}

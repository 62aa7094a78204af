import { and, asc, eq, or, type SQLWrapper, sql } from "drizzle-orm";
import { type DbDeps, insertRows, type Statement } from "../../platform/db/d1.ts";
import { type CustomerRow, searchTerms } from "./schema.ts";

// A customer is filed under its id, its reference, its email address and that address's @domain, and its name from each word on: "Sample Lettings Ltd" is also
// under "lettings ltd" and "ltd". A search is then one range of an index, however many customers there are.

const MAX_WORDS = 12;
const MARKS_AT_START = /^[^\p{L}\p{N}@]+/u;
const MARKS_AT_END = /[^\p{L}\p{M}\p{N}]+$/u;

/** Case, Latin accents and spacing make no difference. */
export const fold = (text: string) =>
  text
    .normalize("NFKD")
    .replaceAll(/[\u0300-\u036f]/g, "")
    .toLowerCase()
    .replaceAll(/\s+/g, " ");

export function searchStatements({ db }: DbDeps, { id, app_id, external_ref, name, email }: CustomerRow): Statement[] {
  const folded = fold(name);
  const tails = [...folded.matchAll(/[\p{L}\p{M}\p{N}]+/gu)]
    .slice(0, MAX_WORDS)
    .map(({ index }) => folded.slice(index));
  const address = email ? [email, email.slice(email.indexOf("@"))].map(termOf) : [];
  const terms = [...new Set([fold(id), fold(external_ref), termOf(external_ref), folded, ...tails, ...address])];
  return [
    db.delete(searchTerms).where(eq(searchTerms.customer_id, id)),
    ...insertRows(
      searchTerms,
      terms.map((term) => ({ app_id, customer_id: id, term })),
    ),
  ];
}

/** An address keeps its accents, as SQL left them in the terms of customers who are older than this search. */
const termOf = (word: string) => (word.includes("@") ? word.toLowerCase() : fold(word));
const startsWith = (term: SQLWrapper, prefix: string) =>
  sql`${term} >= ${prefix} and ${term} < ${`${prefix}\u{10ffff}`}`;

/**
 * The clauses that read the terms which start with the first word, in order, with each customer's first match only.
 * The customer must have a term for each other word too, unless one term starts with the whole text.
 */
export function matching(search: string, appId: string | undefined, cursor: number | undefined) {
  const { term, seq, customer_id, app_id } = searchTerms;
  const whole = search.split(/\s+/).map(termOf).join(" ");
  const [first = "", ...rest] = whole.split(" ").slice(0, MAX_WORDS);
  const prefix = (rest.length > 0 && first.replace(MARKS_AT_END, "")) || first;
  const others = rest.map((word) => word.replace(MARKS_AT_START, "").replace(MARKS_AT_END, "")).filter(Boolean);
  const has = (start: string) =>
    sql`exists (select 1 from ${searchTerms} other where other.customer_id = ${customer_id} and ${startsWith(sql`other.term`, start)})`;
  const last = sql`(select term from ${searchTerms} last where last.seq = ${cursor})`;
  const where = and(
    appId ? eq(app_id, appId) : undefined,
    cursor === undefined
      ? sql`${term} >= ${prefix}`
      : sql`${term} >= max(${prefix}, ${last}) and (${term} > ${last} or ${seq} > ${cursor})`,
    sql`${term} < ${`${prefix}\u{10ffff}`}`,
    sql`not exists (select 1 from ${searchTerms} earlier
      where earlier.customer_id = ${customer_id} and earlier.term >= ${prefix} and earlier.term < ${term})`,
    others.length > 0 ? or(and(...others.map(has)), has(whole)) : undefined,
  );
  return { where, orderBy: [asc(term), asc(seq)] };
}

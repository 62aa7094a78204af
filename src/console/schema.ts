import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** A row is what keeps a cookie alive. It holds nothing of the key, and is of no use without the cookie. */
export const consoleSessions = sqliteTable(
  "console_sessions",
  { id: text().primaryKey(), expires_at: integer().notNull() },
  (table) => [index("console_sessions_by_expiry").on(table.expires_at)],
);

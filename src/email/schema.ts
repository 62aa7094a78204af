import { sql } from "drizzle-orm";
import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { EmailStatus } from "../sdk/contract/accounts/emails.ts";

/** A row is committed with the change that it tells of. Its words are written only when it is about to go. */
export const emails = sqliteTable(
  "emails",
  {
    seq: integer().primaryKey(),
    id: text().notNull().unique(),
    /** Whom it is for. This, `kind` and `about` mean something only to the Worker that queued it. */
    owner_id: text().notNull(),
    kind: text().notNull(),
    about: text({ mode: "json" }).$type<string[]>().notNull(),
    /** Of one owner's emails on a topic, a newer one replaces any that still waits. */
    topic: text(),
    status: text().$type<EmailStatus>().notNull(),
    /** Null once it is finished. While a try is under way, when that try counts as lost. */
    due_at: integer(),
    attempts: integer().notNull().default(0),
    recipient: text(),
    subject: text(),
    body: text(),
    attachments: text({ mode: "json" }).$type<string[]>().notNull().default([]),
    note: text(),
    created_at: integer().notNull(),
    finished_at: integer(),
  },
  (table) => [
    index("emails_by_owner").on(table.owner_id),
    index("emails_due").on(table.due_at).where(sql`due_at is not null`),
    index("emails_finished").on(table.status, table.finished_at),
  ],
);
export type EmailRow = typeof emails.$inferSelect;

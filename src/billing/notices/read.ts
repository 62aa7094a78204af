import { and, eq, type SQL, sql } from "drizzle-orm";
import { type EmailRow, emails } from "../../email/schema.ts";
import { wordsOf } from "../../email/send.ts";
import { paging, toPage } from "../../platform/db/paging.ts";
import { found } from "../../platform/http/problem.ts";
import { timestamp } from "../../platform/time.ts";
import type { EmailRecord } from "../../sdk/contract/accounts/emails.ts";
import type { PageQuery } from "../../sdk/contract/common.ts";
import type { BooksReader } from "../deps.ts";
import { type BillingCall, type CustomerKey, customerIdOf } from "../store/load.ts";
import { inMode } from "../store/mode.ts";
import { customers } from "../store/schema.ts";
import { noticeWriter } from "./write.ts";

function present(row: EmailRow): EmailRecord {
  const { id, kind, status, subject, attachments, note, attempts } = row;
  return {
    id,
    customer_id: row.owner_id,
    kind,
    status,
    to: row.recipient,
    subject,
    text: row.body,
    attachments,
    note,
    attempts,
    created_at: timestamp(row.created_at),
    next_try_at: timestamp(row.due_at),
    finished_at: timestamp(row.finished_at),
  };
}

async function list({ db }: BooksReader, wanted: SQL | undefined, query: PageQuery) {
  const { where, orderBy, limit } = paging(emails.seq, query);
  return toPage(await db.select().from(emails).where(and(where, wanted)).orderBy(orderBy).limit(limit), query, present);
}

/** Every app's, of one mode. */
export function listEmails(call: BooksReader, query: PageQuery) {
  const owner = and(eq(customers.id, emails.owner_id), inMode(customers.app_id, call.mode));
  return list(call, sql`exists (select 1 from ${customers} where ${owner})`, query);
}

export async function listCustomerEmails(call: BooksReader, key: CustomerKey, query: PageQuery) {
  return list(call, eq(emails.owner_id, await customerIdOf(call, key)), query);
}

/** Any app's. One that waits has the words that it would have if it went now. */
export async function getEmail(call: BillingCall, id: string): Promise<EmailRecord> {
  const row = found(await call.db.select().from(emails).where(eq(emails.id, id)).get(), "email");
  if (row.status !== "waiting") return present(row);
  const draft = await (await noticeWriter(call)([row]))(row);
  return present("letter" in draft ? { ...row, ...wordsOf(draft.to, draft.letter) } : row);
}

import type { Statement } from "../platform/db/d1.ts";
import type { FieldChange } from "../sdk/contract/trail.ts";
import type { Call } from "./call.ts";
import { commitWithKey } from "./idempotency.ts";
import { auditEntries } from "./schema.ts";

export interface Change {
  statements: Statement[];
  /**
   * The API's answer to this request, which is stored with its Idempotency-Key in the same transaction.
   * An operation that commits several times passes it with the last commit only.
   */
  answer?: object;
  /** Adds an audit entry, and a log line named after the action. */
  audit?: { action: string; subject: string; changes?: FieldChange[] };
}

/** Commits a change in one transaction, and gives the result of each of its statements. */
export async function commit(call: Call, { statements, answer, audit }: Change): Promise<D1Result[]> {
  const { db, actor } = call;
  const entries = audit ? [db.insert(auditEntries).values({ ...audit, actor, at: call.now() })] : [];
  const results = await commitWithKey(call, [...statements, ...entries], answer);
  if (audit) call.log.info(audit.action, { subject: audit.subject, actor });
  return results;
}

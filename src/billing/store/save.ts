import { eq } from "drizzle-orm";
import { queueEmails } from "../../email/queue.ts";
import { commit } from "../../identity/commit.ts";
import { type DbDeps, failedOnlyIf, type Statement, violates } from "../../platform/db/d1.ts";
import { logPublished, mintEvent } from "../../platform/events.ts";
import { newId } from "../../platform/ids.ts";
import { queueCharges } from "../cards/rows.ts";
import { noticesFor } from "../notices/choose.ts";
import { outboxStatements, wakeReaders } from "../outbox/outbox.ts";
import { refuseIfUsedUp } from "../pricing/redemptions.ts";
import type { BillingCall } from "./load.ts";
import { accountChanges } from "./schema.ts";
import { type Revision, statementsFor } from "./statements.ts";

/** D1's passing faults are routine, and most are gone by the next call. */
const TRIES_AFTER_FAULT = 3;

const hasLanded = async ({ db }: DbDeps, commandId: string) =>
  Boolean(await db.select().from(accountChanges).where(eq(accountChanges.command_id, commandId)).get());

/**
 * Commits revisions, their events, emails and card charges, and `also` in one batch. It gives false, with nothing
 * written, where another commit reached one of the accounts first.
 *
 * A batch that reports a fault may have landed, or may land yet. So the very same batch is sent again: its
 * version lets at most one copy in, and its command id tells our copy from someone else's commit.
 */
export async function save(
  call: BillingCall,
  revisions: Revision[],
  answer?: object,
  also: Statement[] = [],
): Promise<boolean> {
  const commandId = newId("cmd", call.now());
  const changed = revisions.map(({ books }) => books);
  const notices = call.settings.EMAIL_FROM ? changed.flatMap(noticesFor) : [];
  const statements = [
    ...statementsFor(call, revisions, commandId),
    ...queueEmails(call, notices),
    ...also,
    ...queueCharges(call, changed),
  ];
  // One time for them all, by which a receiver knows the events of one change.
  const at = call.now();
  const events = revisions.flatMap(({ books: { customer, events } }) =>
    events.map(({ type, data }) =>
      mintEvent(
        { now: () => at },
        {
          app_id: customer.app_id,
          external_ref: customer.external_ref,
          type,
          data: JSON.stringify(data),
        },
      ),
    ),
  );
  const announcing = outboxStatements(events);
  let written: D1Result[] | undefined;
  for (let tries = 1; ; tries++) {
    try {
      const results = await commit(call, { statements: [...statements, ...announcing], answer });
      written = results.slice(statements.length, statements.length + announcing.length);
      break;
    } catch (error) {
      refuseIfUsedUp(error);
      const stale = violates(error, "account_changes");
      // Any other key, such as a payment's reference or an idempotency key, is for the caller to explain.
      if (!stale && (violates(error, "") || failedOnlyIf(error, ""))) throw error;
      if (!stale && tries < TRIES_AFTER_FAULT) {
        call.log.warn("account.commit_retried", { error });
        continue;
      }
      if (await hasLanded(call, commandId)) {
        if (answer && call.idempotency) call.idempotency.committed = true;
        call.log.warn("account.commit_recognised", { command_id: commandId });
        break;
      }
      if (stale) return false;
      throw error;
    }
  }
  logPublished(call, events);
  if (events.length > 0) await wakeReaders(call, written);
  for (const { books, command } of revisions) {
    const { external_ref, id, status } = books.customer;
    call.log.info("account.changed", {
      action: command.action,
      actor: call.actor,
      external_ref,
      customer_id: id,
      status,
    });
  }
  return true;
}

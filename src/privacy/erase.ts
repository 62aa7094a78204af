import { eq, sql } from "drizzle-orm";
import { getCustomer } from "../billing/customers.ts";
import type { BillingDeps, SlipFiles } from "../billing/deps.ts";
import { assertErasable, deleteSlipFiles, eraseAccount, erasedRef } from "../billing/erase.ts";
import { AWAITING_ERASURE, TO_ERASE } from "../billing/store/floors.ts";
import type { CustomerKey } from "../billing/store/load.ts";
import { cancelSubscription } from "../billing/subscriptions.ts";
import { getApp } from "../identity/apps.ts";
import type { Call } from "../identity/call.ts";
import type { AppRow } from "../identity/schema.ts";
import { checkpoints } from "../platform/db/schema.ts";
import { Problem } from "../platform/http/problem.ts";
import type { Customer } from "../sdk/contract/accounts/customers.ts";
import type { Erasure } from "../sdk/contract/accounts/privacy.ts";
import type { ErasedAgain } from "../sdk/contract/backup.ts";
import type { WebhookCall, WebhookDeps } from "../webhooks/deps.ts";
import { countUndelivered, eraseWebhooks } from "../webhooks/erase.ts";
import { openWebhooks } from "../webhooks/guard.ts";

export type PrivacyDeps = BillingDeps & SlipFiles & WebhookDeps;
export type PrivacyCall = Call<PrivacyDeps> & { app?: AppRow };

/** A customer, and their app's webhooks with every event that the books have committed. */
export async function openCustomer(call: PrivacyCall, key: CustomerKey) {
  const customer = await getCustomer(call, key);
  const app = await getApp(call, customer.app_id);
  // The request's idempotency key belongs in the books' database, with the last commit.
  return { customer, webhooks: await openWebhooks({ ...call, app, idempotency: undefined }, { strict: true }) };
}

type Opened = { customer: Customer; webhooks?: WebhookCall };

/** Refuses an erasure that cannot be made yet. */
export async function planErasure(call: PrivacyCall, key: CustomerKey, { drop_undelivered }: Erasure) {
  const { customer, webhooks } = await openCustomer(call, key);
  await assertErasable(call, customer);
  const undelivered = await countUndelivered(webhooks, customer.external_ref);
  if (undelivered === 0 || drop_undelivered) return { customer, webhooks, undelivered };
  const detail = `The app has yet to receive ${undelivered} of the events about this customer. Wait for them, or say to drop them.`;
  throw new Problem(409, "events_undelivered", detail, { undelivered });
}

/**
 * The books go last, since they hold the reference and the file names by which the rest is found. So an erasure that
 * fails on the way is finished by asking again.
 */
async function eraseAll(call: PrivacyCall, { customer, webhooks }: Opened, check?: () => void) {
  if (webhooks) await eraseWebhooks(webhooks, customer.external_ref, erasedRef(customer.id));
  await deleteSlipFiles(call, customer);
  return eraseAccount(call, customer, check);
}

export const eraseCustomer = async (call: PrivacyCall, key: CustomerKey, erasure: Erasure) =>
  eraseAll(call, await planErasure(call, key, erasure));

/**
 * Erases one customer whom a restore has brought back, if any is left. Their account was closed after the backup, so
 * whatever is open in it refuses nothing: the subscription ends, and the money is the operator's to record again.
 * Webhooks that were not restored are erased already, and what they hold under that reference is a newer customer's.
 */
export async function eraseAgain(call: PrivacyCall, restored: { webhooks: boolean }): Promise<ErasedAgain> {
  const [[id] = []] = await call.db.values<[string]>(sql`select c.id ${AWAITING_ERASURE} limit 1`);
  if (!id) return {};
  const { customer, webhooks } = await openCustomer(call, { id });
  const { subscription } = await eraseAll(
    call,
    { customer, webhooks: restored.webhooks ? webhooks : undefined },
    () => {},
  );
  // After the erasure, so that its event does not name the old reference.
  if (subscription && !subscription.canceled_at) await cancelSubscription(call, subscription.id, false);
  const { balance, credit } = await getCustomer(call, { id });
  await call.db.delete(checkpoints).where(eq(checkpoints.name, TO_ERASE + id));
  return { customer: { id, settled: balance === 0 && credit === 0 } };
}

import { type Client, DoorbellError } from "../../sdk/client/index.ts";
import type { ImportCorrection } from "../../sdk/contract/accounts/imports.ts";
import type { Plan } from "../../sdk/contract/pricing/plans.ts";
import type { Sheet } from "./sheet.ts";

/** What every row of one backfill is brought over with. */
export interface Run {
  app: Client;
  /** Asked for only to give credit, or to correct what an earlier run did. */
  admin: () => Client;
  dryRun: boolean;
  /** Whether what is in billing already is made as its row says. */
  correct: boolean;
  /** The file says nothing of a field that has no column. */
  columns: Sheet["columns"];
  lacks: Sheet["lacks"];
  plans: Plan[];
  /** In UTC, by a sandbox's clock where that was moved. */
  today: string;
  /** Throws a `RowFault` where billing would refuse one more use of the coupon. */
  countCoupon(code?: string): void;
}

/** For a call that cannot take effect twice. The key only tells the client that it may retry. */
export const retrying = () => ({ idempotencyKey: crypto.randomUUID() });

/** Where billing is not as a row says. */
export interface Difference {
  says: string;
  /** Makes it as the row says. Without this, it is a person's to settle. */
  mend?: ImportCorrection;
  /** A coupon that mending it takes a use of. */
  redeems?: string;
}

export const contrast = (field: string, here: unknown, inRow: unknown) =>
  `its ${field} is ${here ?? "none"}, and by its row ${inRow ?? "none"}`;

export async function findCustomer(app: Client, external_ref: string) {
  try {
    return { ...(await app.customers.get(external_ref)), created: false };
  } catch (error) {
    if (error instanceof DoorbellError && error.code === "customer_not_found") return undefined;
    throw error;
  }
}

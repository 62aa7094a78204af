import type { EmailDeps } from "../email/provider.ts";
import type { CommitDeps } from "../identity/call.ts";
import type { AppRow } from "../identity/schema.ts";
import type { DbDeps } from "../platform/db/d1.ts";
import type { Mode } from "../sdk/contract/common.ts";
import type { CardDeps } from "./cards/settings.ts";
import type { OutboxDeps } from "./outbox/outbox.ts";
import type { Rules } from "./settings.ts";

/** What reading the books takes. With `app`, it sees only that app's rows. Without, it is an admin's and sees them all. */
export interface BooksReader extends DbDeps {
  settings: Rules & CardDeps["settings"];
  app?: AppRow;
  /** What a list or a report shows, where it is not told. */
  mode?: Mode;
}

/** What changing an account takes: its commit also queues its events, emails and card charges. */
export interface BillingDeps extends CommitDeps, OutboxDeps, CardDeps {
  settings: BooksReader["settings"] & Pick<EmailDeps["settings"], "EMAIL_FROM">;
}

export interface SlipFiles {
  slipFiles: R2Bucket;
}

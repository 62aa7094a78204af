import * as z from "zod";
import type { DbDeps } from "../platform/db/d1.ts";
import { MessageStatus } from "../sdk/contract/estate.ts";
import type { Handlers, ReceivedEvent } from "../sdk/receiver/index.ts";
import { type EstateDeps, TEXT_QUEUE } from "./deps.ts";
import { recordStatus } from "./messages/messages.ts";
import { textReminder } from "./messages/reminders.ts";
import { MessageId } from "./messages/sms-provider.ts";
import { doorbellHandler } from "./subscription/doorbell.ts";

const Receipt = z.object({ data: z.object({ message_id: MessageId, status: MessageStatus }) });

async function takeReceipt(deps: DbDeps, { json }: ReceivedEvent) {
  const receipt = Receipt.safeParse(json).data;
  return receipt ? recordStatus(deps, receipt.data) : { ignored: "not_a_receipt" };
}

export function estateHandlers(deps: EstateDeps): Handlers {
  const doorbell = doorbellHandler(deps);
  return {
    billing: { "customer.*": doorbell, "subscription.*": doorbell, "invoice.*": doorbell, "slip.*": doorbell },
    sms: { "message.*": (event) => takeReceipt(deps, event) },
    [TEXT_QUEUE]: { reminder: (event) => textReminder(deps, event) },
  };
}

import { fingerprintOfForm, firstUseOfKey, onceForForm } from "../../identity/idempotency.ts";
import { BACK } from "../../ui/forms/form.tsx";
import type { Sending } from "../../ui/site/site.tsx";
import { keyScopeOf, type UserCall } from "../auth/sessions.ts";

/** `sending` is set while a form runs. */
export type PageCall = UserCall & { sending?: Sending };

/** Of the form's hidden value and its fields. Where it leads back to may differ once it has been shown again. */
async function keyOf({ sending }: PageCall) {
  if (!sending) throw new Error("No form is being sent.");
  const { [BACK]: _, ...typed } = sending.typed;
  return fingerprintOfForm({ ...sending, typed });
}

/** For a form that adds something. Sent again it adds nothing, and sent with other values it adds another. */
export async function addOnce<Answer>(call: PageCall, add: () => Promise<Answer>) {
  const key = await keyOf(call);
  return (await onceForForm(call, { scope: keyScopeOf(call), key, fingerprint: key }, add)) as Answer;
}

export const wasAdded = async (call: PageCall) =>
  Boolean(await firstUseOfKey(call, keyScopeOf(call), await keyOf(call)));

import type { Context } from "hono";
import { routePath } from "hono/route";
import { type Intent, may, permit } from "../identity/access.ts";
import { fingerprintOfForm, onceForForm } from "../identity/idempotency.ts";
import { Problem } from "../platform/http/problem.ts";
import type { Allows } from "../ui/components.tsx";
import { addressUnder, type PageGuard, pagesBehind } from "../ui/site/site.tsx";
import type { ConsoleCall } from "./deps.ts";
import type { Visitor } from "./sessions.ts";

export const HOME = "/console";

/** The address of a console page. */
export const at = (...segments: string[]) => addressUnder(HOME, segments);

/** A list, one of its items, an item's file or usage, or a report. Any other page is there to change something. */
const SHOWS =
  /^\/console((\/webhooks\/[^/]+)?(\/[^/]+){0,2}(?<!\/new)(\/(pdf|file|usage|statement[^/]*))?|\/(reports|exports)\/.*)$/;
const intentOf = (path: string): Intent => (SHOWS.test(path) ? "read" : "write");

/** Whether a visitor may open an address, or send a form to it. A link or a form that would be refused is not drawn. */
export const allows =
  ({ session }: Visitor): Allows =>
  (href, method) => {
    const [path = ""] = href.split("?");
    if (!session || !path.startsWith(`${HOME}/`) || /\/sign-(in|out)$/.test(path)) return true;
    return may(session.powers, method === "post" ? "write" : intentOf(path), path);
  };

export function callOf({ session, ...deps }: Visitor, c: Context): ConsoleCall {
  if (!session) throw new Problem(401, "key_missing", "Sign in first.");
  const path = routePath(c);
  permit(session.powers, c.req.method === "POST" ? "write" : intentOf(path), path);
  return { ...deps, actor: session.actor, app: session.app ?? undefined };
}

export const formScopeOf = ({ app, actor }: ConsoleCall) => `console ${app?.id ?? actor}`;

const perform: PageGuard<Visitor, ConsoleCall>["perform"] = async (call, sending, run) =>
  onceForForm(call, { scope: formScopeOf(call), key: sending.key, fingerprint: await fingerprintOfForm(sending) }, run);

export const openPage = pagesBehind({ admit: (visitor: Visitor) => visitor }, HOME);

/** For either kind of key. The call has `app` only where the key is an app's. */
export const keyPage = pagesBehind({ admit: callOf, perform }, HOME);

export const adminPage = pagesBehind<Visitor, ConsoleCall>(
  {
    perform,
    admit(visitor, c) {
      const call = callOf(visitor, c);
      if (call.app) throw new Problem(403, "admin_key_required", "An app's key sees only that app's webhooks.");
      return call;
    },
  },
  HOME,
);

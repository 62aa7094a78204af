import type { Context } from "hono";
import { modeOf } from "../billing/store/mode.ts";
import { apps } from "../identity/schema.ts";
import { validate } from "../platform/http/problem.ts";
import { HOUR } from "../platform/time.ts";
import { AdminFilters } from "../sdk/contract/books/invoices.ts";
import { Mode } from "../sdk/contract/common.ts";
import { Badge } from "../ui/components.tsx";
import { privateCookie } from "../ui/site/cookies.ts";
import { queryOf } from "../ui/table.tsx";
import type { ConsoleCall } from "./deps.ts";

// Lists and reports show live apps or sandboxes. `?mode=` chooses, and a cookie keeps the choice from page to page.

const cookie = privateCookie("console_mode");
const REMEMBERED_MS = 12 * HOUR;

/** The pages that span apps. One customer's or one document's page says for itself whether it is a sandbox's. */
const SPANS_APPS =
  /^\/console(\/(slips|customers|invoices|credit-notes|payments|refunds|emails|audit\/customers|reports\/[a-z-]+))?$/;

export function chosenMode(c: Context): Mode | undefined {
  // A list's export follows the list.
  if (!SPANS_APPS.test(c.req.path.replace(/\.csv$/, ""))) return undefined;
  const { mode } = validate(AdminFilters.pick({ mode: true }), queryOf(c.req.url));
  if (mode) cookie.set(c, mode, REMEMBERED_MS);
  return mode ?? Mode.safeParse(cookie.get(c)).data;
}

/** Says which the page shows, and leads to the other where there is one. */
export async function modeBanner(call: ConsoleCall, c: Context) {
  if (!SPANS_APPS.test(c.req.path)) return undefined;
  const { app_id, customer_id, after: _after, ...kept } = queryOf(c.req.url);
  const mode = await modeOf(call, { app_id, customer_id });
  const other = mode === "live" ? "sandbox" : "live";
  const kinds = await call.db.selectDistinct({ sandbox: apps.sandbox }).from(apps);
  return (
    <p class="mode">
      <Badge status={mode === "live" ? "ok" : "sandbox"}>{mode === "live" ? "Live" : "Sandbox"}</Badge>
      {mode === "live" ? "Real money only." : "Test data only. Nobody owes this."}
      {kinds.some(({ sandbox }) => sandbox === (other === "sandbox")) && (
        <a href={`${c.req.path}?${new URLSearchParams({ ...kept, mode: other })}`}>Show {other}</a>
      )}
    </p>
  );
}

import type { Context, MiddlewareHandler } from "hono";
import * as z from "zod";
import { getCustomer } from "../billing/customers.ts";
import type { BillingDeps, SlipFiles } from "../billing/deps.ts";
import type { AppCall } from "../identity/call.ts";
import { fingerprintOfForm, onceForForm } from "../identity/idempotency.ts";
import { findPortalLink, portalHome } from "../identity/links.ts";
import type { PortalLinkRow } from "../identity/schema.ts";
import { found, Problem } from "../platform/http/problem.ts";
import { HttpUrl } from "../platform/settings.ts";
import { HOUR } from "../platform/time.ts";
import type { Customer } from "../sdk/contract/accounts/customers.ts";
import { privateCookie } from "../ui/site/cookies.ts";
import { addressUnder, noSuchPage, pagesBehind } from "../ui/site/site.tsx";
import type { WebhookDeps } from "../webhooks/deps.ts";

/** After this, the link has to be opened again. It bounds what a shared computer remembers. */
const VISIT_MS = 12 * HOUR;

export const PortalSettings = z.object({ SELLER_LOGO_URL: HttpUrl.optional() });
export type PortalDeps = BillingDeps & SlipFiles & WebhookDeps & { settings: z.output<typeof PortalSettings> };

/** It acts as the link's app, which sees all of its customers. So whatever is read by id goes through `theirs`. */
export type Visit = AppCall<PortalDeps> & {
  link: PortalLinkRow;
  /** The address of one of this customer's pages. */
  at(...segments: string[]): string;
};
export type PortalCall = Visit & { customer: Customer };
/** It has `call` only where its link opens the billing pages, or those for paying. */
export type Visitor = PortalDeps & { visit?: Visit; call?: PortalCall };

export const linkCookie = privateCookie("portal_link");

/** Moves the token into a cookie before anything can fail, so that no page is ever drawn at an address that holds it. */
export const takeToken: MiddlewareHandler = async (c, next) => {
  const token = c.req.query("token");
  if (token === undefined) return next();
  linkCookie.set(c, token.slice(0, 100), VISIT_MS);
  c.header("referrer-policy", "no-referrer");
  c.header("cache-control", "no-store");
  return c.redirect(new URL(c.req.url).pathname, 303);
};

/** False for a link that may only see the debt and pay it, which anyone may have been forwarded. */
export const mayManage = ({ link }: Visit) => link.pages.includes("billing");

export async function identify(deps: PortalDeps, c: Context): Promise<Visitor> {
  const token = linkCookie.get(c);
  const opened = token && (await findPortalLink(deps, token));
  if (!opened) return deps;
  const { link, app } = opened;
  const home = await portalHome(link);
  if (!`${c.req.path}/`.startsWith(`${home}/`)) return deps;
  const at = (...segments: string[]) => addressUnder(home, segments);
  const visit = { ...deps, app, actor: `portal:${link.id}`, link, at };
  if (!mayManage(visit) && !link.pages.includes("pay")) return { ...deps, visit };
  const customer = await getCustomer(visit, { external_ref: link.external_ref });
  return { ...deps, visit, call: { ...visit, customer } };
}

export function visitOf({ visit }: Visitor): Visit {
  if (visit) return visit;
  throw new Problem(410, "link_expired", "Open this page again from the app.");
}

const pagesFor = (admits: (call: PortalCall) => boolean) =>
  pagesBehind<Visitor, PortalCall>(
    {
      admit(visitor) {
        visitOf(visitor);
        if (visitor.call && admits(visitor.call)) return visitor.call;
        throw noSuchPage();
      },
      perform: async (call, sending, run) =>
        onceForForm(
          call,
          { scope: `portal ${call.customer.id}`, key: sending.key, fingerprint: await fingerprintOfForm(sending) },
          run,
        ),
    },
    "/portal/:home",
  );

export const portalPage = pagesFor(mayManage);
export const payingPage = pagesFor(() => true);

/** Another customer's document is as missing as one that never was. */
export const theirs = <Row extends { customer_id: string }>({ customer }: PortalCall, row: Row, thing: string) =>
  found(row.customer_id === customer.id ? row : null, thing);

import type { Context } from "hono";
import * as z from "zod";
import { Card } from "../ui/components.tsx";
import { humanize } from "../ui/format.ts";
import { action } from "../ui/forms/form.tsx";
import type { Frame, NavLink } from "../ui/site/layout.tsx";
import { createSite } from "../ui/site/serve.tsx";
import { afterSignIn, noSuchPage } from "../ui/site/site.tsx";
import { appPages } from "./apps.tsx";
import { auditPages } from "./audit.tsx";
import { allows, at, HOME, openPage } from "./auth.ts";
import { importPages } from "./bank/import.tsx";
import { queuePages } from "./bank/queue.tsx";
import { transferPages } from "./bank/transfer.tsx";
import { creditNotePages } from "./books/credit-notes.tsx";
import { invoicePages } from "./books/invoices.tsx";
import { paymentPages } from "./books/payments.tsx";
import { slipPages } from "./books/slips.tsx";
import { cardPages } from "./customers/cards.tsx";
import { chargeForms } from "./customers/charge-forms.ts";
import { customerForms } from "./customers/customer-forms.ts";
import { customerPages } from "./customers/customers.tsx";
import { emailPages } from "./customers/emails.tsx";
import { portalLinkPages } from "./customers/portal-links.ts";
import { privacyPages } from "./customers/privacy.tsx";
import { subscriptionForms } from "./customers/subscription-forms.ts";
import { usagePages } from "./customers/usage.tsx";
import type { ConsoleDeps } from "./deps.ts";
import { keyPages } from "./keys.tsx";
import { chosenMode, modeBanner } from "./mode.tsx";
import { type CheckHealth, overviewPage } from "./overview.tsx";
import { addOnPages } from "./pricing/add-ons.tsx";
import { couponPages } from "./pricing/coupons.tsx";
import { meterPages } from "./pricing/meters.tsx";
import { planPages } from "./pricing/plans.tsx";
import { reportPages } from "./reports/pages.tsx";
import { cookieVault, identify, signIn, signOut, type Visitor } from "./sessions.ts";
import { webhookPages } from "./webhooks/pages.tsx";

const overview: NavLink = { href: HOME, label: "Overview", icon: "chart" };
const webhooks: NavLink = { href: at("webhooks"), label: "Webhooks", icon: "bolt" };
const reference: NavLink = { href: "/docs", label: "API reference", icon: "code" };

const ADMIN_NAV: NavLink[] = [
  overview,
  { href: at("bank"), label: "Bank", icon: "bank", group: "Billing" },
  { href: at("slips"), label: "Slips", icon: "slip" },
  { href: at("customers"), label: "Customers", icon: "people" },
  { href: at("invoices"), label: "Invoices", icon: "document" },
  { href: at("payments"), label: "Payments", icon: "money" },
  { href: at("reports"), label: "Reports", icon: "chart" },
  { href: at("emails"), label: "Emails", icon: "mail" },
  { href: at("plans"), label: "Plans", icon: "layers", also: [at("add-ons"), at("coupons")] },
  { ...webhooks, group: "Platform" },
  { href: at("deliveries"), label: "Deliveries", icon: "bell" },
  { href: at("apps"), label: "Apps", icon: "grid" },
  { href: at("keys"), label: "Keys", icon: "key" },
  { href: at("audit"), label: "Audit trail", icon: "clock" },
  reference,
];

async function frame(visitor: Visitor, c: Context): Promise<Frame> {
  const { session, settings } = visitor;
  const bare = { product: "Console", home: HOME, timeZone: settings.TIME_ZONE };
  if (!session) return bare;
  const { actor, app, powers } = session;
  return {
    ...bare,
    nav: app ? [overview, webhooks, reference] : ADMIN_NAV,
    account: {
      name: actor.replace(/^\w+:/, ""),
      detail: "role" in powers ? humanize(powers.role) : "App key",
      signOut: at("sign-out"),
    },
    allows: allows(visitor),
    // The page that tells of a database's failure has this frame too.
    banner: !app && (await modeBanner({ ...visitor, actor }, c).catch(() => undefined)),
  };
}

const visitorOf = async (deps: ConsoleDeps, c: Context) => ({ ...(await identify(deps, c)), mode: chosenMode(c) });

const signInPages = [
  openPage("/sign-in", (visitor, { c, query }) => ({
    title: "Sign in",
    form: action({
      fields: { key: { label: "Key", type: "password", attributes: { autocomplete: "current-password" } } },
      schema: z.object({ key: z.string().trim().max(1024) }),
      submit: "Sign in",
      run: ({ key }) => signIn(visitor, c, key),
      done: () => ({ to: afterSignIn(query, HOME) }),
    }),
    body: (form) => [
      <Card>{form}</Card>,
      <p class="aside">An admin key opens what its role allows. An app's key opens that app's webhooks.</p>,
    ],
  })),
  openPage("/sign-out", (visitor, { c }) => ({
    title: "Sign out",
    form: action({
      submit: "Sign out",
      run: () => signOut(visitor, c),
      done: () => ({ message: "You are signed out.", to: at("sign-in") }),
    }),
  })),
];

export const createConsole = (checkHealth: CheckHealth) =>
  createSite<ConsoleDeps, Visitor>(
    { name: "console", signIn: at("sign-in"), identify: visitorOf, frame, vault: cookieVault },
    [
      ...signInPages,
      overviewPage(checkHealth),
      ...importPages,
      ...queuePages,
      ...transferPages,
      ...slipPages,
      ...customerForms,
      ...subscriptionForms,
      ...chargeForms,
      ...usagePages,
      ...portalLinkPages,
      ...privacyPages,
      ...customerPages,
      ...invoicePages,
      ...creditNotePages,
      ...paymentPages,
      ...emailPages,
      ...cardPages,
      ...reportPages,
      ...planPages,
      ...meterPages,
      ...addOnPages,
      ...couponPages,
      ...appPages,
      ...keyPages,
      ...auditPages,
      ...webhookPages,
      openPage("/", (_visitor, { c }) => c.redirect(HOME)),
      openPage("/*", () => {
        throw noSuchPage();
      }),
    ],
  );

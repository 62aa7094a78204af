import { Hono } from "hono";
import { updateCustomer } from "../billing/customers.ts";
import { createVault } from "../identity/vault.ts";
import { CustomerChanges } from "../sdk/contract/accounts/customers.ts";
import { detailFields } from "../ui/account/customer.tsx";
import { Notice } from "../ui/components.tsx";
import { action } from "../ui/forms/form.tsx";
import { Icon } from "../ui/icons.tsx";
import type { Frame, NavLink } from "../ui/site/layout.tsx";
import { createSite } from "../ui/site/serve.tsx";
import { noSuchPage, pagesBehind } from "../ui/site/site.tsx";
import { cardPages } from "./card.tsx";
import { documentPages } from "./documents.tsx";
import { overviewPage } from "./overview.tsx";
import { subscriptionPages } from "./subscription.tsx";
import {
  identify,
  linkCookie,
  mayManage,
  type PortalDeps,
  portalPage,
  takeToken,
  type Visit,
  type Visitor,
} from "./visitor.ts";
import { orWebhooks, webhookNav, webhookPages } from "./webhook-section.ts";

const SIGN_OUT = "/portal/sign-out";

const billingNav = ({ at }: Visit): NavLink[] => [
  { href: at(), label: "Overview", icon: "money" },
  { href: at("documents"), label: "Documents", icon: "document" },
  { href: at("plan"), label: "Plan", icon: "layers" },
  { href: at("details"), label: "Details", icon: "people" },
];

function frame({ visit, call, settings }: Visitor): Frame {
  const seller = { name: settings.SELLER_NAME ?? visit?.app.name ?? "Billing", logo: settings.SELLER_LOGO_URL };
  const bare = { product: "Billing", brand: seller, timeZone: settings.TIME_ZONE };
  if (!visit) return bare;
  const { at, app, link } = visit;
  return {
    ...bare,
    brand: call ? seller : { name: app.name },
    home: at(),
    nav: [...(call ? billingNav(visit).slice(0, mayManage(visit) ? undefined : 1) : []), ...webhookNav(visit)],
    account: { name: call?.customer.name ?? link.external_ref, detail: call?.customer.email ?? "", signOut: SIGN_OUT },
    banner: [
      link.return_url && (
        <a class="back" href={link.return_url}>
          <Icon name="back" />
          <span>
            Back to <bdi>{app.name}</bdi>
          </span>
        </a>
      ),
      app.sandbox && call && <Notice tone="info" title="This is a test account. Send no money." />,
    ],
  };
}

const detailsPage = portalPage("/details", (call) => ({
  title: "Billing details",
  lead: "New invoices carry these. To have an earlier one corrected, ask us.",
  form: action({
    fields: detailFields(call.customer),
    schema: CustomerChanges,
    edits: true,
    submit: "Save",
    run: (changes) => updateCustomer(call, { id: call.customer.id }, changes),
    done: "Your details are saved.",
  }),
}));

const openPage = pagesBehind({ admit: (visitor: Visitor) => visitor });

/** A key of its own, so that nothing sealed elsewhere can be opened by sending it as the portal's cookie. */
const vault = ({ settings }: PortalDeps) => createVault(`portal cookies ${settings.ENCRYPTION_KEY}`);

const site = createSite<PortalDeps, Visitor>({ name: "portal", identify, frame, vault }, [
  openPage(SIGN_OUT, (_visitor, { c }) => ({
    title: "Sign out",
    form: action({
      submit: "Sign out",
      run: async () => linkCookie.clear(c),
      done: () => ({ to: "/portal/signed-out" }),
    }),
  })),
  openPage("/portal/signed-out", () => ({
    title: "You are signed out",
    body: <p class="aside">You can close this page.</p>,
  })),
  orWebhooks(overviewPage),
  ...documentPages,
  ...cardPages,
  ...subscriptionPages,
  detailsPage,
  ...webhookPages,
  openPage("/portal/*", () => {
    throw noSuchPage();
  }),
]);

export const portal = new Hono<{ Bindings: PortalDeps }>().use(takeToken).route("/", site);

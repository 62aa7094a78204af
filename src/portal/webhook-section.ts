import type { NavLink } from "../ui/site/layout.tsx";
import { noSuchPage, type PageRoute } from "../ui/site/site.tsx";
import { customersPages } from "../webhook-pages/pages.ts";
import { mountSection, type PagesCall, TABS } from "../webhook-pages/section.tsx";
import { openWebhooks } from "../webhooks/guard.ts";
import { type Visit, type Visitor, visitOf } from "./visitor.ts";

const ICONS = { endpoints: "bolt", deliveries: "bell", catalogue: "layers" } as const;
const OWN_TABS = ["endpoints", "deliveries", "catalogue"] as const;

const hasBilling = ({ link }: Visit) => link.pages.some((page) => page !== "webhooks");

/** Beside billing's pages the section is one link, with tabs of its own. */
export function webhookNav(visit: Visit): NavLink[] {
  if (!visit.link.pages.includes("webhooks")) return [];
  if (hasBilling(visit)) return [{ href: visit.at("webhooks"), label: "Webhooks", icon: "bolt" }];
  return OWN_TABS.map((tab) => ({ href: visit.at("webhooks", tab), label: TABS[tab], icon: ICONS[tab] }));
}

async function admit(visitor: Visitor): Promise<PagesCall> {
  const visit = visitOf(visitor);
  const { app, link, at } = visit;
  if (!link.pages.includes("webhooks")) throw noSuchPage();
  return {
    ...(await openWebhooks({ ...visit, owner: link.external_ref })),
    section: {
      home: at("webhooks"),
      formScope: `portal ${app.id} ${link.external_ref}`,
      tabs: hasBilling(visit) ? [...OWN_TABS] : [],
    },
  };
}

export const webhookPages = mountSection("/portal/:home/webhooks", admit, customersPages);

/** A link that opens no billing pages leads on from the portal's first page. */
export const orWebhooks = ({ path, serve }: PageRoute<Visitor>): PageRoute<Visitor> => ({
  path,
  serve: async (visitor, c, draft) =>
    visitor.visit && !visitor.call ? c.redirect(visitor.visit.at("webhooks", "endpoints")) : serve(visitor, c, draft),
});

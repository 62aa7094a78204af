import type { Context } from "hono";
import type { Child } from "hono/jsx";
import { fingerprintOfForm, onceForForm } from "../identity/idempotency.ts";
import { type Link, Tabs } from "../ui/components.tsx";
import { addressUnder, type PageRoute, pagesBehind, type View } from "../ui/site/site.tsx";
import type { WebhookCall } from "../webhooks/deps.ts";

// The console and the portal each mount these pages. With `owner`, the operations see only that customer's part.

export const TABS = { endpoints: "Endpoints", events: "Events", deliveries: "Deliveries", catalogue: "Catalogue" };
export type Tab = keyof typeof TABS;

/** How a site shows one app's webhooks. */
export interface Section {
  home: string;
  /** Whose forms these are, so that one which is sent twice acts once. */
  formScope: string;
  /** Empty where the site's own navigation offers them. */
  tabs: Tab[];
  /** Says on every page whose webhooks these are. */
  whose?: Child;
  /** The site's own actions on a tab. */
  actions?(tab: Tab): Promise<Child>;
}

export type PagesCall = WebhookCall & { settings: { TIME_ZONE: string }; section: Section };

/** The address of a page in the section. */
export const within = ({ section }: Pick<PagesCall, "section">, ...segments: string[]) =>
  addressUnder(section.home, segments);

export const toTab = (call: PagesCall, tab: Tab): Link => ({ href: within(call, tab), label: TABS[tab] });

export const endpointLinks =
  (call: PagesCall, id: string) =>
  (path: string, label: string): Link => ({ href: within(call, "endpoints", id, path), label });

export async function tabView(call: PagesCall, tab: Tab, body: Child, action?: Child): Promise<View> {
  const links = call.section.tabs.map((name) => toTab(call, name));
  return {
    title: links.length > 0 ? "Webhooks" : TABS[tab],
    actions: [await call.section.actions?.(tab), action],
    body: [links.length > 0 && <Tabs label="Webhooks" links={links} current={within(call, tab)} />, body],
  };
}

export const sectionPage = pagesBehind<PagesCall, PagesCall>({
  admit: (call) => call,
  perform: async (call, sending, run) =>
    onceForForm(
      call,
      { scope: call.section.formScope, key: sending.key, fingerprint: await fingerprintOfForm(sending) },
      run,
    ),
});

/** Puts pages of the section under `prefix`, behind a site's own check of its visitor. */
export const mountSection = <Visitor,>(
  prefix: string,
  admit: (visitor: Visitor, c: Context) => Promise<PagesCall>,
  pages: PageRoute<PagesCall>[],
) =>
  pages.map(
    ({ path, serve }): PageRoute<Visitor> => ({
      path: prefix + path,
      async serve(visitor, c, draft) {
        const call = await admit(visitor, c);
        const result = await serve(call, c, draft);
        const { whose } = call.section;
        if (!whose || !("view" in result)) return result;
        return { ...result, view: { ...result.view, lead: [whose, result.view.lead && [<br />, result.view.lead]] } };
      },
    }),
  );

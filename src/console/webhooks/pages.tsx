import type { Context } from "hono";
import { getApp } from "../../identity/apps.ts";
import { found } from "../../platform/http/problem.ts";
import { Badge, Button, Card, Menu, Named } from "../../ui/components.tsx";
import {
  CUSTOMER_COLUMN,
  DELIVERY_FILTERS,
  Deliveries,
  DeliveryFilters,
  searchFor,
} from "../../webhook-pages/delivery-list.tsx";
import { appsPages } from "../../webhook-pages/pages.ts";
import { mountSection, type PagesCall, type Tab } from "../../webhook-pages/section.tsx";
import { searchDeliveries } from "../../webhooks/delivery/search.ts";
import { openWebhooks } from "../../webhooks/guard.ts";
import { adminPage, at, callOf, formScopeOf, HOME, keyPage } from "../auth.ts";
import type { ConsoleCall } from "../deps.ts";
import { appChoices } from "../parts.tsx";
import type { Visitor } from "../sessions.ts";

async function acrossApps(admin: ConsoleCall, tab: Tab) {
  const links = (await appChoices(admin)).map(([id, label]) => ({ href: at("webhooks", id, tab), label }));
  return [
    tab === "deliveries" && <Button href={at("deliveries")}>Search all apps</Button>,
    links.length > 1 && <Menu label="Switch app" links={links} />,
  ];
}

/** One app's webhooks, for that app's key or for an admin. */
async function admit(visitor: Visitor, c: Context): Promise<PagesCall> {
  const call = callOf(visitor, c);
  const id = c.req.param("app") ?? "";
  const app = call.app ? found(call.app.id === id ? call.app : null, "app") : await getApp(call, id);
  return {
    ...(await openWebhooks({ ...call, app })),
    section: {
      home: at("webhooks", app.id),
      formScope: formScopeOf({ ...call, app }),
      tabs: ["endpoints", "events", "deliveries", "catalogue"],
      whose: ["App: ", <bdi>{app.name}</bdi>, app.sandbox && [" ", <Badge status="sandbox" />]],
      actions: call.app ? undefined : (tab) => acrossApps(call, tab),
    },
  };
}

const home = keyPage("/webhooks", async (call, { c }) => {
  const id = call.app?.id ?? (await appChoices(call))[0]?.[0];
  return c.redirect(id ? at("webhooks", id, "endpoints") : at("apps"));
});

const everyDelivery = adminPage(
  "/deliveries",
  async (call, { query }) => {
    const rows = await searchFor(query, (wanted) => searchDeliveries(call, wanted));
    const ids = new Set(rows.data.map(({ app_id }) => app_id));
    const apps = await Promise.all([...ids].map((id) => getApp(call, id)));
    return {
      title: "Deliveries",
      lead: "Of every app.",
      body: [
        <DeliveryFilters byCustomer />,
        <Card>
          <Deliveries
            rows={rows}
            hrefOf={({ app_id, id }) => at("webhooks", app_id, "deliveries", id)}
            more={{
              "App and endpoint": ({ app_id, endpoint_url }) => (
                <Named name={apps.find(({ id }) => id === app_id)?.name ?? app_id}>
                  {endpoint_url ?? "A deleted endpoint"}
                </Named>
              ),
              ...CUSTOMER_COLUMN,
            }}
            hint="Try another filter, or a prefix such as order.*."
          />
        </Card>,
      ],
    };
  },
  { filters: DELIVERY_FILTERS },
);

export const webhookPages = [home, everyDelivery, ...mountSection(`${HOME}/webhooks/:app`, admit, appsPages)];

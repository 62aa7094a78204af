import * as z from "zod";
import { timestamp } from "../platform/time.ts";
import type { Page } from "../sdk/contract/common.ts";
import { type Delivery, type Endpoint, MAX_ENDPOINTS } from "../sdk/contract/endpoints.ts";
import { EventQuery, type WebhookEvent } from "../sdk/contract/events.ts";
import { Card, Empty, Named, Time } from "../ui/components.tsx";
import type { Field } from "../ui/forms/fields.tsx";
import { action } from "../ui/forms/form.tsx";
import { pageOf, Table } from "../ui/table.tsx";
import { listDeliveries } from "../webhooks/delivery/deliveries.ts";
import { replayEvent } from "../webhooks/delivery/resend.ts";
import type { WebhookCall } from "../webhooks/deps.ts";
import { listEndpoints } from "../webhooks/endpoints/endpoints.ts";
import { findEvent, listEvents } from "../webhooks/events/feed.ts";
import { DESTINATION_COLUMN, Deliveries } from "./delivery-list.tsx";
import { Filters, isFound, NOTHING, searched } from "./filters.tsx";
import { sentUnless } from "./holds.tsx";
import { type PagesCall, sectionPage, tabView, toTab, within } from "./section.tsx";

export async function readEvents(call: WebhookCall, query: EventQuery): Promise<Page<WebhookEvent>> {
  const { data, next_cursor } = await listEvents(call, query);
  return { data: data.map((body) => JSON.parse(body)), next_cursor };
}

/** The app's own endpoints, and those of the customer whom it published the event for. */
async function replayTargets(call: PagesCall, event: Awaited<ReturnType<typeof findEvent>>) {
  const all = { limit: MAX_ENDPOINTS, order: "oldest" } as const;
  const { external_ref, built_in, type } = event;
  const pages = await Promise.all([
    listEndpoints(call, { ...all, owner: "app" }),
    external_ref && (!built_in || type === "doorbell.test") ? listEndpoints(call, { ...all, external_ref }) : NOTHING,
  ]);
  return pages.flatMap(({ data }) => data);
}

/** It starts on the endpoint that the visitor came from, or else one that the event failed to reach, or went to. */
function targetField(targets: Endpoint[], deliveries: Delivery[], asked?: string): Field {
  const own = [...deliveries.filter(({ failing }) => failing), ...deliveries].map(({ endpoint_id }) => endpoint_id);
  const value = [asked, ...own].find((id) => targets.some((target) => target.id === id));
  const options = targets.map(({ id, url, description, status }): [string, string] => [
    id,
    [url, description, status === "disabled" && "disabled"].filter(Boolean).join(" · "),
  ]);
  return {
    label: "Endpoint",
    value,
    options: value ? options : [["", "Choose one"], ...options],
    hint: "It need not subscribe to this type.",
  };
}

export const eventPages = [
  sectionPage(
    "/events",
    async (call, { query, c }) => {
      const [type, external_ref] = [searched(query.search), searched(query.external_ref)];
      if (type?.startsWith("evt_") && (await isFound(findEvent(call, type))))
        return c.redirect(within(call, "events", type));
      const wanted = EventQuery.safeParse({ type, external_ref }).data;
      return tabView(call, "events", [
        <Filters boxes={{ search: "Type or id", external_ref: "Customer ref" }} />,
        <Card>
          <Table
            rows={wanted ? await readEvents(call, { ...wanted, ...pageOf(query) }) : NOTHING}
            columns={{
              Event: ({ event_id, type }) => (
                <Named href={within(call, "events", event_id)} name={type}>
                  {event_id}
                </Named>
              ),
              Customer: ({ customer }) => customer && <code>{customer.external_ref}</code>,
              Published: ({ created_at }) => <Time at={created_at} />,
            }}
            empty={
              <Empty
                icon="bolt"
                title={type || external_ref ? "No event matches" : "No events here"}
                action={{ href: within(call, "catalogue"), label: "See the catalogue" }}
              >
                {type || external_ref
                  ? "Search for a whole type, a prefix such as order.*, or the id of an event."
                  : "Billing publishes its own, and your app can publish any with POST /v1/events."}
              </Empty>
            }
          />
        </Card>,
      ]);
    },
    { filters: ["search", "external_ref"] },
  ),

  sectionPage("/events/:id", async (call, { params: { id }, query }) => {
    const event = await findEvent(call, id);
    const [rows, targets] = await Promise.all([
      listDeliveries(call, { ...pageOf(query), event_id: id }),
      replayTargets(call, event),
    ]);
    return {
      title: event.type,
      lead: [<code class="copy">{id}</code>, ", published ", <Time at={timestamp(event.created_at)} />],
      back: toTab(call, "events"),
      form: action({
        fields: { endpoint_id: targetField(targets, rows.data, query.endpoint_id) },
        schema: z.object({ endpoint_id: z.string() }),
        submit: "Replay",
        run: ({ endpoint_id }) => replayEvent(call, id, endpoint_id),
        done: ({ held, endpoint_id }) => ({
          ...sentUnless(held, "The event is on its way again.", "The event"),
          to: held ? within(call, "endpoints", endpoint_id) : within(call, "events", id),
        }),
      }),
      body: (form) => [
        <div class="columns">
          <Card title="Body" aside={<small>The exact text of its envelope</small>}>
            <pre>{event.body}</pre>
          </Card>
          {targets.length > 0 && <Card title="Send it again">{form}</Card>}
        </div>,
        <Card title="Deliveries">
          <Deliveries
            rows={rows}
            hrefOf={(delivery) => within(call, "deliveries", delivery.id)}
            more={DESTINATION_COLUMN}
            hint="No endpoint subscribed to it. You can still replay it to one."
          />
        </Card>,
      ],
    };
  }),
];

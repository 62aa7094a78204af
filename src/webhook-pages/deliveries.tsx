import type { Attempt, Delivery } from "../sdk/contract/endpoints.ts";
import { Badge, Button, Card, Facts, Named, Notice, Time } from "../ui/components.tsx";
import { formatNumber, plural } from "../ui/format.ts";
import { action, Post } from "../ui/forms/form.tsx";
import { Icon } from "../ui/icons.tsx";
import { getDelivery, listDeliveries } from "../webhooks/delivery/deliveries.ts";
import { succeeded } from "../webhooks/delivery/ladder.ts";
import { retryDelivery, skipDelivery } from "../webhooks/delivery/resend.ts";
import { dataOf } from "../webhooks/endpoints/destination.ts";
import { getEndpoint } from "../webhooks/endpoints/endpoints.ts";
import { findEvent } from "../webhooks/events/feed.ts";
import {
  answerOf,
  CUSTOMER_COLUMN,
  DELIVERY_FILTERS,
  DESTINATION_COLUMN,
  Deliveries,
  DeliveryFilters,
  searchFor,
  stateOf,
} from "./delivery-list.tsx";
import { isFound, searched } from "./filters.tsx";
import { EndpointHolds, isStuckHead, StuckHead, sentUnless } from "./holds.tsx";
import { type PagesCall, sectionPage, tabView, toTab, within } from "./section.tsx";

function AttemptItem({ attempt }: { attempt: Attempt }) {
  const worked = succeeded(attempt);
  const said = attempt.response_body ?? attempt.error_detail;
  return (
    <li class={worked ? "good" : "bad"}>
      <Icon name={worked ? "check" : "alert"} />
      <div>
        <Named name={answerOf(attempt)}>{formatNumber(attempt.latency_ms)} ms</Named>
        {said && <pre>{said}</pre>}
      </div>
      <Time at={attempt.attempted_at} />
    </li>
  );
}

/** How it stands with the other deliveries of its event, or of its order. */
function Relations({ call, delivery }: { call: PagesCall; delivery: Delivery }) {
  const { recovered_by, blocked_by } = delivery;
  const link = (id: string, label: string) => ({ href: within(call, "deliveries", id), label });
  return (
    <>
      {recovered_by && (
        <Notice tone="good" title="The event has arrived since" action={link(recovered_by, "See that delivery")}>
          A later delivery got it to this endpoint.
        </Notice>
      )}
      {blocked_by && (
        <Notice tone="info" title="It waits for an earlier event" action={link(blocked_by, "See the earlier one")}>
          This endpoint takes events in order.
        </Notice>
      )}
      {isStuckHead(delivery) && <StuckHead call={call} head={delivery} />}
    </>
  );
}

const toDelivery = (call: PagesCall, { id, event_type }: Delivery) => ({
  href: within(call, "deliveries", id),
  label: `Delivery of ${event_type}`,
});

export const deliveryPages = [
  sectionPage(
    "/deliveries",
    async (call, { query, c }) => {
      const id = searched(query.type);
      if (id?.startsWith("dlv_") && (await isFound(getDelivery(call, id))))
        return c.redirect(within(call, "deliveries", id));
      return tabView(call, "deliveries", [
        <DeliveryFilters byCustomer={!call.owner} />,
        <Card>
          <Deliveries
            rows={await searchFor(query, (wanted) => listDeliveries(call, wanted))}
            hrefOf={({ id }) => within(call, "deliveries", id)}
            more={{ ...DESTINATION_COLUMN, ...(!call.owner && CUSTOMER_COLUMN) }}
            hint="Each event is delivered to every endpoint that subscribes to it. Try another filter, or a prefix such as order.*."
          />
        </Card>,
      ]);
    },
    { filters: DELIVERY_FILTERS },
  ),

  sectionPage("/deliveries/:id", async (call, { params: { id } }) => {
    const delivery = await getDelivery(call, id);
    const { event_id, endpoint_id, endpoint_url, attempts, next_retry_at, held } = delivery;
    const [event, endpoint] = await Promise.all([
      findEvent(call, event_id),
      endpoint_url ? getEndpoint(call, endpoint_id) : undefined,
    ]);
    const isBare = endpoint?.envelope === false;
    const eventPage = !call.owner && `${within(call, "events", event_id)}?${new URLSearchParams({ endpoint_id })}`;
    return {
      title: `Delivery of ${delivery.event_type}`,
      badges: <Badge status={stateOf(delivery)} />,
      back: toTab(call, "deliveries"),
      actions: [
        endpoint && !delivery.blocked_by && <Post to={within(call, "deliveries", id, "retry")}>Retry now</Post>,
        delivery.blocked_by && <Button href={within(call, "deliveries", id, "skip")}>Skip</Button>,
        eventPage && <Button href={eventPage}>See the event</Button>,
      ],
      body: [
        endpoint && <EndpointHolds call={call} endpoint={endpoint} />,
        <Relations call={call} delivery={delivery} />,
        <div class="columns">
          <div class="stack">
            <Card title="Attempts">
              {attempts.length === 0 && <p>It has not been tried.</p>}
              <ol class="timeline">
                {attempts.toReversed().map((attempt) => (
                  <AttemptItem attempt={attempt} />
                ))}
              </ol>
            </Card>
            <Card title="Event" aside={isBare && <small>Its data alone, as the endpoint takes it</small>}>
              <pre>{isBare ? dataOf(event.body) : event.body}</pre>
            </Card>
          </div>
          <Card title="Details">
            <Facts
              of={{
                "Next attempt": next_retry_at && !held && <Time at={next_retry_at} />,
                To: endpoint ? (
                  <a href={within(call, "endpoints", endpoint_id)}>{endpoint.url}</a>
                ) : (
                  "A deleted endpoint"
                ),
                Customer: !call.owner && delivery.external_ref && <code class="copy">{delivery.external_ref}</code>,
                "Event id": <code class="copy">{event_id}</code>,
                Id: <code class="copy">{id}</code>,
              }}
            />
          </Card>
        </div>,
      ],
    };
  }),

  sectionPage("/deliveries/:id/retry", async (call, { params: { id } }) => ({
    title: "Retry this delivery",
    back: toDelivery(call, await getDelivery(call, id)),
    form: action({
      submit: "Retry now",
      run: () => retryDelivery(call, id),
      done: ({ held }) => sentUnless(held, "One more attempt is on its way. Reload to see the answer.", "The retry"),
    }),
  })),

  sectionPage("/deliveries/:id/skip", async (call, { params: { id } }) => {
    const delivery = await getDelivery(call, id);
    const freed = delivery.holds_back > 0 ? `, and ${plural(delivery.holds_back, "later one")} can go on` : "";
    return {
      title: "Skip this delivery",
      lead: `The endpoint goes without this event${freed}. You can still retry it afterwards, out of order.`,
      back: toDelivery(call, delivery),
      form: action({
        submit: "Skip delivery",
        danger: true,
        run: () => skipDelivery(call, id),
        done: "The delivery is skipped, and holds nothing back.",
      }),
    };
  }),
];

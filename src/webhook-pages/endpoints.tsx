import { validate } from "../platform/http/problem.ts";
import { ExternalRef } from "../sdk/contract/common.ts";
import { type Endpoint, EndpointQuery } from "../sdk/contract/endpoints.ts";
import { Badge, Button, Card, Empty, Facts, Menu, Named, Time } from "../ui/components.tsx";
import { formatNumber } from "../ui/format.ts";
import { Post } from "../ui/forms/form.tsx";
import { pageOf, type Query, Table } from "../ui/table.tsx";
import { listDeliveries } from "../webhooks/delivery/deliveries.ts";
import { getEndpoint, listEndpoints } from "../webhooks/endpoints/endpoints.ts";
import { Deliveries, STATUSES, searchFor } from "./delivery-list.tsx";
import { filterLines, SCHEMES } from "./endpoint-fields.ts";
import { Filters, NOTHING, searched } from "./filters.tsx";
import { EndpointHolds, isStuckHead, StuckHead } from "./holds.tsx";
import { endpointLinks, type PagesCall, sectionPage, tabView, toTab, within } from "./section.tsx";

/** The rest are found under Failing. */
const STUCK_HEADS_SHOWN = 3;

function healthOf({ status, failing_since, paused_until, secrets_readable }: Endpoint) {
  if (status === "disabled") return status;
  return failing_since || !secrets_readable ? "failing" : paused_until ? "paused" : status;
}

const typesOf = ({ event_types, external_ref }: Endpoint) =>
  event_types?.join(", ") ?? (external_ref ? "All" : "All but doorbell.*");

async function findEndpoints(call: PagesCall, query: Query) {
  const external_ref = searched(query.external_ref);
  const { status } = validate(EndpointQuery, { status: query.status });
  if (!ExternalRef.optional().safeParse(external_ref).success) return NOTHING;
  return listEndpoints(call, { ...pageOf(query, "oldest"), status, external_ref });
}

/** Oldest first, since a batch fails those behind its head too. An order outlasts the turning off of `ordered`. */
async function stuckHeads(call: PagesCall, { id }: Endpoint) {
  const { data } = await listDeliveries(call, { ...pageOf({}, "oldest"), endpoint_id: id, status: "failing" });
  return data.filter(isStuckHead).slice(0, STUCK_HEADS_SHOWN);
}

function Settings({ call, endpoint }: { call: PagesCall; endpoint: Endpoint }) {
  const { failing_since, previous_secret_expires_at: overlap, external_ref, batch, rate_limit } = endpoint;
  return (
    <Facts
      of={{
        "Failing since": failing_since && <Time at={failing_since} />,
        "Old secret signs until": overlap && <Time at={overlap} />,
        Customer: !call.owner && external_ref && <code class="copy">{external_ref}</code>,
        Events: typesOf(endpoint),
        "Only where": endpoint.filter && filterLines(endpoint).map((line) => [<bdi>{line}</bdi>, <br />]),
        Scheme: SCHEMES[endpoint.scheme],
        Body: batch
          ? `Batches of up to ${formatNumber(batch.max_events)}`
          : endpoint.envelope
            ? "One event"
            : "An event's data alone",
        Order: endpoint.ordered ? (external_ref ? "In order" : "In order for each customer") : "Any",
        Concurrency: endpoint.concurrency ? `At most ${endpoint.concurrency}` : "Automatic",
        "Rate limit": rate_limit ? `${rate_limit} a second` : "None",
        Headers: endpoint.header_names.join(", "),
        Id: <code class="copy">{endpoint.id}</code>,
      }}
    />
  );
}

export const endpointPages = [
  sectionPage(
    "/endpoints",
    async (call, { query }) => {
      const rows = await findEndpoints(call, query);
      const isFiltered = query.status || searched(query.external_ref);
      const showsOwners = !call.owner && rows.data.some(({ external_ref }) => external_ref);
      const list = (
        <Card>
          <Table
            rows={rows}
            columns={{
              Endpoint: ({ id, url, description }) => (
                <Named href={within(call, "endpoints", id)} name={url}>
                  {description && <bdi>{description}</bdi>}
                </Named>
              ),
              ...(showsOwners && {
                Customer: ({ external_ref }: Endpoint) => <bdi>{external_ref ?? "The app's own"}</bdi>,
              }),
              Status: (endpoint) => <Badge status={healthOf(endpoint)} />,
              Events: (endpoint) => <bdi>{typesOf(endpoint)}</bdi>,
              Scheme: ({ scheme }) => SCHEMES[scheme],
            }}
            empty={
              <Empty icon="bolt" title={isFiltered ? "No endpoint matches" : "No endpoints yet"}>
                {isFiltered
                  ? "Try another filter."
                  : "Add the URL that should hear of events. You get its signing secret at once."}
              </Empty>
            }
          />
        </Card>
      );
      return tabView(
        call,
        "endpoints",
        [
          !call.owner && (
            <Filters statuses={["failing", "disabled"]} boxes={{ external_ref: "Customer's reference" }} />
          ),
          list,
        ],
        <Button href={within(call, "endpoints", "new")} primary>
          Add endpoint
        </Button>,
      );
    },
    { filters: ["status", "external_ref"] },
  ),

  sectionPage("/endpoints/:id", async (call, { params: { id }, query }) => {
    const endpoint = await getEndpoint(call, id);
    const [deliveries, heads] = await Promise.all([
      searchFor({ ...query, endpoint_id: id }, (wanted) => listDeliveries(call, wanted)),
      stuckHeads(call, endpoint),
    ]);
    const link = endpointLinks(call, id);
    const links = [
      link("edit", "Edit"),
      link("recover", "Recover missed events"),
      link("reveal", "Reveal secret"),
      link("rotate", "Rotate secret"),
      !endpoint.disabled_reason && link("disable", "Disable"),
      link("delete", "Delete"),
    ];
    return {
      title: endpoint.description ?? new URL(endpoint.url).host,
      badges: <Badge status={healthOf(endpoint)} />,
      lead: <code class="copy">{endpoint.url}</code>,
      back: toTab(call, "endpoints"),
      actions: [
        <Post to={within(call, "endpoints", id, "test")}>Send test event</Post>,
        <Menu label="More" links={links} />,
      ],
      body: [
        <EndpointHolds call={call} endpoint={endpoint} />,
        heads.map((head) => <StuckHead call={call} head={head} />),
        <div class="columns">
          <div class="stack">
            <Filters statuses={STATUSES} boxes={{}} />
            <Card title="Deliveries">
              <Deliveries
                rows={deliveries}
                hrefOf={(delivery) => within(call, "deliveries", delivery.id)}
                hint={query.status ? "Try another filter." : "Send a test event to see the first one arrive."}
              />
            </Card>
          </div>
          <div class="leads">
            <Card title="Settings">
              <Settings call={call} endpoint={endpoint} />
            </Card>
          </div>
        </div>,
      ],
    };
  }),
];

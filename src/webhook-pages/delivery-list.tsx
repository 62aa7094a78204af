import type { Child } from "hono/jsx";
import { validate } from "../platform/http/problem.ts";
import type { Page } from "../sdk/contract/common.ts";
import { type Attempt, type Delivery, DeliveryQuery } from "../sdk/contract/endpoints.ts";
import { Badge, Empty, Named, Time } from "../ui/components.tsx";
import { formatNumber, plural } from "../ui/format.ts";
import { pageOf, type Query, Table } from "../ui/table.tsx";
import { Filters, NOTHING, searched } from "./filters.tsx";

export const STATUSES = ["failing", "pending", "succeeded", "exhausted"];
export const DELIVERY_FILTERS = ["status", "type", "external_ref", "endpoint_id", "event_id"];

const SILENCES = { timeout: "Timed out", network: "No connection", url_not_allowed: "URL not allowed" };

/** Deployed, Cloudflare answers with these in place of a server that it could not reach safely. */
const TLS_STATUSES = [525, 526];

export function answerOf({ response_code, error, error_detail }: Attempt) {
  if (error) return /TLS|certificate/.test(error_detail ?? "") ? "TLS failed" : SILENCES[error];
  return `HTTP ${response_code}${TLS_STATUSES.includes(response_code ?? 0) ? " (TLS failed)" : ""}`;
}

export function describeAttempts({ attempts }: Delivery) {
  const last = attempts.at(-1);
  if (!last) return "Not tried yet";
  return `${answerOf(last)} in ${formatNumber(last.latency_ms)} ms, ${plural(attempts.length, "attempt")}`;
}

/** What became of it, which its status alone does not say. */
export function stateOf({ status, failing, recovered_by, held }: Delivery) {
  if (recovered_by && !failing) return "recovered";
  if (status !== "pending") return status;
  return held === "order" ? "waiting_its_turn" : failing ? "failing" : held ? "held" : status;
}

/** Runs a list's search. Text that could be no type or reference finds nothing, and is no error. */
export async function searchFor(query: Query, list: (wanted: DeliveryQuery) => Promise<Page<Delivery>>) {
  const { status, endpoint_id, event_id } = query;
  const chosen = validate(DeliveryQuery, { status, endpoint_id, event_id });
  const type = searched(query.type);
  const ofEvent = type && /^evt_[0-9A-Z]{26}$/.test(type) ? { event_id: type } : { type };
  const wanted = DeliveryQuery.safeParse({ ...chosen, ...ofEvent, external_ref: searched(query.external_ref) }).data;
  return wanted ? list({ ...wanted, ...pageOf(query) }) : NOTHING;
}

export const DeliveryFilters = ({ byCustomer }: { byCustomer: boolean }) => (
  <Filters
    statuses={[...STATUSES, "skipped", "canceled"]}
    boxes={{ type: "Type or id", external_ref: byCustomer && "Customer ref" }}
  />
);

/** A deleted endpoint's deliveries outlive it. */
export const DESTINATION_COLUMN = {
  To: ({ endpoint_url }: Delivery) => <small class="named">{endpoint_url ?? "A deleted endpoint"}</small>,
};
export const CUSTOMER_COLUMN = { Customer: ({ external_ref }: Delivery) => <bdi>{external_ref}</bdi> };

interface DeliveriesProps {
  rows: Page<Delivery>;
  hrefOf(delivery: Delivery): string;
  /** Columns to show after the first. */
  more?: Record<string, (delivery: Delivery) => Child>;
  hint: string;
}

export const Deliveries = ({ rows, hrefOf, more, hint }: DeliveriesProps) => (
  <Table
    rows={rows}
    columns={{
      Delivery: (delivery) => (
        <Named href={hrefOf(delivery)} name={delivery.event_type}>
          {describeAttempts(delivery)}
        </Named>
      ),
      ...more,
      Status: (delivery) => <Badge status={stateOf(delivery)} />,
      "Last tried": ({ attempts }) => attempts.slice(-1).map(({ attempted_at }) => <Time at={attempted_at} />),
    }}
    empty={
      <Empty icon="bell" title="No deliveries here">
        {hint}
      </Empty>
    }
  />
);

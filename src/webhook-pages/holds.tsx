import { DAY } from "../platform/time.ts";
import type { Delivery, Endpoint } from "../sdk/contract/endpoints.ts";
import { faultOfEndpoint } from "../sdk/contract/holds.ts";
import { Notice, Time } from "../ui/components.tsx";
import { plural } from "../ui/format.ts";
import type { Outcome } from "../ui/forms/form.tsx";
import { endpointLinks, type PagesCall, within } from "./section.tsx";

// Whatever keeps a delivery from being sent, and the way out of each.

const WHY_DISABLED = {
  manual: "Someone disabled it.",
  gone: "It answered 410 Gone, which disabled it.",
  failing: "It failed for too long, and was disabled.",
};

/** The outcome of sending by hand. The page that follows offers to end a hold. */
export function sentUnless(held: Delivery["held"], sent: string, what: string): Outcome {
  const fault = faultOfEndpoint(held);
  if (!fault) return { message: sent };
  return {
    tone: "warn",
    message: `Nothing is sent yet: the endpoint ${fault}.`,
    detail: `${what} will go out once that is mended.`,
  };
}

export function EndpointHolds({ call, endpoint }: { call: PagesCall; endpoint: Endpoint }) {
  const { id, disabled_reason, paused_until, secrets_readable } = endpoint;
  const link = endpointLinks(call, id);
  return (
    <>
      {disabled_reason && (
        <Notice tone="warn" title="Deliveries are held" action={link("enable", "Enable")}>
          {WHY_DISABLED[disabled_reason]} They go out as soon as it is enabled.
          {endpoint.external_ref !== null &&
            ` Those that have waited over ${Math.floor(call.settings.RETENTION / DAY)} days may be dropped for room.`}
        </Notice>
      )}
      {paused_until && !disabled_reason && (
        <Notice tone="warn" title="The endpoint asked for a pause" action={link("recover", "Resume and recover")}>
          Nothing is sent to it until <Time at={paused_until} />. A test event, a retry or a recovery ends the pause.
        </Notice>
      )}
      {!secrets_readable && (
        <Notice tone="bad" title="Its secrets cannot be read" action={link("rotate", "Rotate secret")}>
          {call.owner
            ? "Deliveries are held. Tell us, or"
            : "Another ENCRYPTION_KEY sealed them, so deliveries are held. Set PREVIOUS_ENCRYPTION_KEY to that key, or"}{" "}
          rotate the secret with no overlap and enter any headers again.
        </Notice>
      )}
    </>
  );
}

export const isStuckHead = ({ failing, holds_back }: Delivery) => failing && holds_back > 0;

export const StuckHead = ({ call, head }: { call: PagesCall; head: Delivery }) => (
  <Notice
    tone="warn"
    title={`A failing delivery holds back ${plural(head.holds_back, "later one")}`}
    action={{ href: within(call, "deliveries", head.id, "skip"), label: "Skip it" }}
  >
    This endpoint takes events in order. Those after <a href={within(call, "deliveries", head.id)}>{head.event_type}</a>
    {head.external_ref && !call.owner && [" for ", <bdi>{head.external_ref}</bdi>]} wait until it arrives or is skipped.
    {head.status === "exhausted" && " It is not tried again by itself."}
  </Notice>
);

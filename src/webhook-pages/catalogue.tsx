import { Card, Empty } from "../ui/components.tsx";
import { listEventTypes } from "../webhooks/events/catalogue.ts";
import { sectionPage, tabView, within } from "./section.tsx";

export const cataloguePage = sectionPage(
  "/catalogue",
  async (call) => {
    const types = await listEventTypes(call);
    return tabView(
      call,
      "catalogue",
      <Card title="Event types">
        {types.length === 0 && (
          <Empty icon="bolt" title="No event type is described yet">
            An endpoint that names no type gets them all.
          </Empty>
        )}
        {types.map(({ type, description, example }) => (
          <details class="fold">
            <summary>
              <code>{type}</code>
              <bdi>{description.replaceAll("`", "")}</bdi>
            </summary>
            <div>
              <pre>{JSON.stringify({ type, data: example }, null, 2)}</pre>
              {call.owner ? (
                <a href={`${within(call, "deliveries")}?${new URLSearchParams({ type })}`}>
                  Find deliveries of this type
                </a>
              ) : (
                <a href={`${within(call, "events")}?${new URLSearchParams({ search: type })}`}>
                  Find events of this type
                </a>
              )}
            </div>
          </details>
        ))}
      </Card>,
    );
  },
  { filters: [] },
);

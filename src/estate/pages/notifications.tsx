import * as z from "zod";
import { Badge, Card, Empty, Time, type Tone } from "../../ui/components.tsx";
import { numberField } from "../../ui/forms/fields.tsx";
import { action, Post } from "../../ui/forms/form.tsx";
import { Icon, type IconName } from "../../ui/icons.tsx";
import { Pager, pageOf } from "../../ui/table.tsx";
import {
  listNotifications,
  markNotificationsRead,
  type Notification,
  openNotification,
} from "../messages/notifications.ts";
import { userPage } from "./auth.ts";

function lookOf(type: string): [Tone, IconName] {
  if (/suspended|rejected|reversed|declined|withdrawn/.test(type)) return ["bad", "alert"];
  if (/past_due|fine|reminder|will_end|reported/.test(type)) return ["warn", "clock"];
  return /succeeded|approved|reactivated|granted|accepted|resolved/.test(type)
    ? ["good", "check"]
    : ["info", "document"];
}

function Item({ event_id, type, text, read, created_at }: Notification) {
  const [tone, icon] = lookOf(type);
  return (
    <li class={tone}>
      <Icon name={icon} />
      <p class="told">
        {!read && [<Badge status="new">Unread</Badge>, " "]}
        {text} <a href={`/notifications/open/${encodeURIComponent(event_id)}`}>Open</a>
      </p>
      <Time at={created_at} />
    </li>
  );
}

export const notificationPages = [
  userPage(
    "/notifications",
    async (call, { query }) => {
      const values = { shown_at: String(call.now()) };
      const { data, next_cursor } = await listNotifications(call, { ...pageOf(query), per: "change" });
      const [hasUnread, isLandlord] = [data.some(({ read }) => !read), call.session.role === "landlord"];
      return {
        title: "Notifications",
        actions: (hasUnread || next_cursor) && (
          <Post to="/notifications" values={values}>
            Mark all as read
          </Post>
        ),
        form: action({
          fields: { shown_at: numberField("Shown at", null, { type: "hidden", optional: true }) },
          schema: z.object({ shown_at: z.number().optional() }),
          submit: "Mark all as read",
          run: ({ shown_at }) => markNotificationsRead(call, shown_at),
          done: () => ({}),
        }),
        body: (
          <Card>
            {data.length > 0 ? (
              <ol class="timeline">{data.map(Item)}</ol>
            ) : (
              <Empty icon="bell" title="Nothing yet">
                {isLandlord ? "Your tenants' answers, repairs and invoices" : "Offers of a lease, and news of repairs,"}{" "}
                will show up here.
              </Empty>
            )}
            <Pager next={next_cursor} />
          </Card>
        ),
      };
    },
    { filters: [] },
  ),

  userPage("/notifications/open/:id", async (call, { c, params }) =>
    c.redirect(await openNotification(call, params.id), 303),
  ),
];

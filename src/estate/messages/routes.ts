import * as z from "zod";
import { routesBehind } from "../../platform/http/route.ts";
import { Page } from "../../sdk/contract/common.ts";
import { asUser, opsKey } from "../auth/guards.ts";
import { EmailQuery, listEmails, SentEmail } from "./emails.ts";
import { listNotifications, markNotificationsRead, Notification, NotificationQuery } from "./notifications.ts";

const user = routesBehind(asUser, "Estate");
const ops = routesBehind(opsKey, "Operations");

export const messageRoutes = [
  user(
    {
      method: "get",
      path: "/api/notifications",
      summary: "List notifications",
      query: NotificationQuery,
      response: Page(Notification),
    },
    (call, { query }) => listNotifications(call, query),
  ),
  user(
    {
      method: "post",
      path: "/api/notifications/read",
      summary: "Mark every notification as read",
      response: z.object({ marked: z.int() }),
    },
    (call) => markNotificationsRead(call),
  ),
  ops(
    {
      method: "get",
      path: "/ops/emails",
      summary: "List emails",
      description: "One that was sent is kept without its link's token. One that was only previewed has it.",
      query: EmailQuery,
      response: Page(SentEmail),
    },
    (deps, { query }) => listEmails(deps, query),
  ),
];

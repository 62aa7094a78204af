import { sql } from "drizzle-orm";
import { invalidField, Problem } from "../../platform/http/problem.ts";
import { isReservedType } from "../../sdk/contract/events.ts";
import type { WebhookReader } from "../deps.ts";

// Event types: which an app may use, and how events are found by them.

type OfApp = Pick<WebhookReader, "app">;

export const isReservedFor = (call: OfApp, type: string) => isReservedType(type, call.app.billing);

/** `order.` or `order..shipped` is most likely a slip. An app that only sends may have brought such names with it. */
export function checkSpelling(call: OfApp, field: string, type: string) {
  if (call.app.billing && /(^|[.:/])([.:/]|$)/.test(type)) {
    throw invalidField(field, "Must be words joined by dots, such as order.shipped");
  }
}

/** Refuses a type that this app may not publish. */
export function checkOwnType(call: OfApp, type: string) {
  checkSpelling(call, "type", type);
  if (!isReservedFor(call, type)) return;
  const remedy = isReservedType(type, false) ? "" : " An app that is made with billing: false may use these names.";
  throw new Problem(422, "event_type_reserved", `Only Doorbell publishes ${type.split(".")[0]}.* events.${remedy}`);
}

/** The first and last type that a type, a prefix such as `order.*`, or `*` stands for. No type has a tilde. */
const rangeOf = (filter: string) => [filter.replace("*", ""), filter.replace("*", "~")];

/** Whether an event `e` is of such a type. */
export function isOfType(filter: string) {
  const [first, last] = rangeOf(filter);
  return sql`e.type between ${first} and ${last}`;
}

/** The `name` of each such type that an app has events of, found by one step through the index for each. */
export function typesMatching(appId: string, filter: string) {
  const [first, last] = rangeOf(filter);
  const least = sql`select min(type) from events indexed by events_by_type where app_id = ${appId} and type <= ${last}`;
  return sql`with recursive types(name) as (
      ${least} and type >= ${first}
      union all select (${least} and type > name) from types where name is not null
    ) select name from types where name is not null`;
}

// The billing Worker, with a count of all that Cloudflare bills for. GET /meter gives the counts and resets them.
import { env } from "cloudflare:workers";
import billing, * as objects from "./billing.js";

let counts = {};
const count = (name, by = 1) => {
  counts[name] = (counts[name] ?? 0) + by;
};

/** Counts each call of a method under `name`, and the rows in any D1 result. */
function meter(object, method, name) {
  const original = object[method];
  object[method] = function (...args) {
    count(name);
    const result = original.apply(this, args);
    if (name !== "d1_calls") return result;
    return result.then((answer) => {
      for (const one of [answer].flat()) count("rows_written", one?.meta?.rows_written ?? 0);
      for (const one of [answer].flat()) count("rows_read", one?.meta?.rows_read ?? 0);
      return answer;
    });
  };
}

const statement = Object.getPrototypeOf(env.BILLING_DB.prepare("select 1"));
for (const method of ["all", "run", "raw", "first"]) meter(statement, method, "d1_calls");
meter(env.BILLING_DB, "batch", "d1_calls");
meter(env.WEBHOOKS, "send", "queue_messages");
meter(objects.PublisherObject.prototype, "publish", "object_requests");
meter(objects.CourierObject.prototype, "ring", "object_requests");
meter(objects.CourierObject.prototype, "alarm", "object_requests");
meter(objects.CourierObject.prototype, "alarm", "alarms");
meter(console, "info", "log_lines");

export const { PublisherObject, CourierObject } = objects;

export default {
  ...billing,
  fetch(request, ...rest) {
    if (!request.url.endsWith("/meter")) return billing.fetch(request, ...rest);
    const response = Response.json(counts);
    counts = {};
    return response;
  },
};

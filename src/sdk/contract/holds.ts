import type { Delivery } from "./endpoints.ts";

/** What is wrong with an endpoint whose deliveries wait for a person. A pause or an order ends by itself. */
export function faultOfEndpoint(held: Delivery["held"]) {
  if (held === "disabled") return "is disabled";
  return held === "unreadable" ? "has secrets that cannot be read" : undefined;
}

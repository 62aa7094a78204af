// Changes to events, endpoints and deliveries: by the API on the estate's endpoint, which has all the history.
import { createServer } from "node:http";
import dayjs from "dayjs";
import { listen } from "../load.js";
import { consoleOf, portalOf, programOf } from "./callers.js";
import { times } from "./grow.js";

const event = { type: "order.shipped", external_ref: "0", data: {} };

export async function changeWebhooks(time, site) {
  const { app, app_id } = site;
  const api = programOf(time, site.billing_url, site.app_key);
  // It refuses everything, so that a delivery is there to be retried and skipped.
  await using sink = createServer((_, response) => response.writeHead(500, { connection: "close" }).end());
  const fields = { url: `http://127.0.0.1:${await listen(sink)}`, external_ref: "0", ordered: true };
  async function held() {
    const { id } = await api.post("/v1/endpoints", fields);
    await api.post("/v1/events", event);
    return { endpoint: id, delivery: (await app.deliveries.list({ endpoint_id: id })).data[0].id };
  }

  const [{ id }] = (await app.endpoints.list()).data;
  const [{ event_id }] = (await app.events.list()).data;
  await api.put(`/v1/event-types/${event.type}`, { description: "An order has left." });
  await api.post("/v1/events/batch", { events: times(100, () => event) });
  await api.post(`/v1/events/${event_id}/replay`, { endpoint_id: id });
  await api.patch(`/v1/endpoints/${id}`, { description: "The estate" });
  for (const change of ["test", "disable", "enable", "rotate-secret"])
    await api.post(`/v1/endpoints/${id}/${change}`, {});
  const { delivery } = await held();
  for (const change of ["skip", "retry"]) await api.post(`/v1/deliveries/${delivery}/${change}`);

  const pages = await consoleOf(time, site);
  const portal = await portalOf(time, site, { external_ref: "0", pages: ["webhooks"] });
  await pages.submit(`webhooks/${app_id}/events/${event_id}`, { endpoint_id: id });
  for (const [{ open, submit }, home] of [
    [pages, `webhooks/${app_id}`],
    [portal, `${portal.home}/webhooks`],
  ]) {
    await submit(`${home}/endpoints/new`, { url: fields.url });
    const { endpoint, delivery } = await held();
    for (const page of [
      "",
      "/catalogue",
      "/endpoints",
      `/endpoints/${endpoint}`,
      "/deliveries",
      `/deliveries/${delivery}`,
    ]) {
      await open(home + page);
    }
    for (const form of ["skip", "retry"]) await submit(`${home}/deliveries/${delivery}/${form}`);
    for (const form of ["edit", "test", "recover", "reveal", "rotate", "disable", "enable", "delete"]) {
      await submit(`${home}/endpoints/${endpoint}/${form}`);
    }
  }

  await api.delete(`/v1/event-types/${event.type}`);
  await api.post(`/v1/endpoints/${id}/recover`, { since: dayjs().subtract(1, "day").toISOString() });
  await api.delete(`/v1/endpoints/${id}`);
}

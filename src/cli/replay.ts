import { type Client, paginate } from "../sdk/client/index.ts";
import type { Attempt, Endpoint } from "../sdk/contract/endpoints.ts";
import { faultOfEndpoint } from "../sdk/contract/holds.ts";
import { type CommonOptions, findConnection } from "./connection.ts";
import { EXIT, Failure, misuse } from "./failure.ts";
import { progress, show } from "./output.ts";
import { poll } from "./wait.ts";

/** Longer than the default DELIVERY_TIMEOUT, so that a hung endpoint shows as a timeout. */
const ATTEMPT_WAIT_MS = 20_000;

interface ReplayOptions extends CommonOptions {
  endpoint?: string;
  since?: number;
  inbox?: string;
}

export const isAccepted = ({ response_code: code }: Attempt) => code !== null && code >= 200 && code < 300;

/** The first attempt of the newest delivery of an event to an endpoint, once it has been made. */
export const firstAttempt = (app: Client, event_id: string, endpoint_id: string, withinMs: number) =>
  poll(async () => {
    const { data } = await app.deliveries.list({ event_id, endpoint_id, order: "newest", limit: 1 });
    return data[0]?.attempts[0];
  }, withinMs);

async function chooseEndpoint(app: Client, id: string | undefined): Promise<Endpoint> {
  if (id) return app.endpoints.get(id);
  const [only, ...others] = await Array.fromAsync(paginate((page) => app.endpoints.list({ ...page, owner: "app" })));
  if (!only) throw new Failure("This app has no endpoint of its own. Name a customer's with --endpoint.");
  if (others.length === 0) return only;
  const choices = [only, ...others].map((endpoint) => `  ${endpoint.id}  ${endpoint.url}`);
  throw misuse(["Choose an endpoint with --endpoint:", ...choices].join("\n"));
}

async function recover(app: Client, endpoint: Endpoint, since: string, options: ReplayOptions) {
  const report = progress();
  let page = await app.endpoints.recover(endpoint.id, { since });
  let { recovered, queued } = page;
  while (page.next_cursor) {
    page = await app.endpoints.recover(endpoint.id, { since, after: page.next_cursor });
    recovered += page.recovered;
    queued += page.queued;
    report(`${recovered} queued so far`);
  }
  const hold = faultOfEndpoint(page.held);
  show(
    options,
    { endpoint_id: endpoint.id, recovered, queued, held: page.held },
    `Missed events queued for ${endpoint.url}: ${recovered}`,
    ...(queued > recovered ? [`Deliveries that were waiting already: ${queued - recovered}`] : []),
    ...(hold ? [`Nothing is sent yet: the endpoint ${hold}.`] : []),
  );
  if (hold) process.exitCode = EXIT.failed;
}

async function resend(app: Client, endpoint: Endpoint, eventId: string, options: ReplayOptions) {
  const queued = await app.events.replay(eventId, { endpoint_id: endpoint.id });
  const hold = faultOfEndpoint(queued.held);
  const attempt = hold ? undefined : await firstAttempt(app, eventId, endpoint.id, ATTEMPT_WAIT_MS);
  const waiting = hold ? `${hold}, so the delivery is held` : "has not been tried yet; the delivery is queued";
  const outcome = attempt ? `answered ${attempt.response_code ?? `nothing (${attempt.error})`}` : waiting;
  show(options, { ...queued, attempt: attempt ?? null }, `${endpoint.url} ${outcome}.`);
  if (!attempt || !isAccepted(attempt)) process.exitCode = EXIT.failed;
}

export async function replay(eventId: string | undefined, options: ReplayOptions) {
  const { since, inbox } = options;
  if (!eventId === (since === undefined)) throw misuse("Give either an event id or --since.");
  if (since && since > Date.now()) throw misuse(`--since is ${new Date(since).toISOString()}, which is still to come.`);
  const connection = findConnection(options);
  if (inbox && eventId) {
    const path = `/ops/inbox/${encodeURIComponent(inbox)}/${encodeURIComponent(eventId)}/replay`;
    return show(options, await connection.ops().post(path), `The estate will process ${eventId} again.`);
  }
  const app = connection.app();
  const endpoint = await chooseEndpoint(app, options.endpoint);
  if (eventId) return resend(app, endpoint, eventId, options);
  return recover(app, endpoint, new Date(since ?? 0).toISOString(), options);
}

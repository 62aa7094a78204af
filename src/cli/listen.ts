import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../sdk/client/index.ts";
import { MAX_PAGE_SIZE } from "../sdk/contract/common.ts";
import { createSigner, generateSecret, publicKeyOf } from "../sdk/signature/index.ts";
import { reach } from "./api.ts";
import { findConnection, httpUrl } from "./connection.ts";
import { asFailure, EXIT } from "./failure.ts";
import { note, show } from "./output.ts";
import { type SigningOptions, setUp } from "./signing.ts";

const POLL_MS = 500;

interface ListenOptions extends SigningOptions {
  forwardTo: string;
  types?: string;
  after?: string;
  all?: boolean;
}

/** Waits for whichever side is restarting, so that no event is skipped. */
async function patiently<Result>(work: () => Promise<Result>): Promise<Result> {
  for (let tries = 0; ; tries++) {
    try {
      return await work();
    } catch (error) {
      const failure = asFailure(error);
      const status = (error as { status?: number }).status ?? 0;
      if (failure.exitCode !== EXIT.unreachable && status < 500 && status !== 429) throw error;
      if (tries === 0) note(`${failure.message} Waiting for it.`);
      await sleep(POLL_MS);
    }
  }
}

async function* follow(app: Client, start: string | undefined) {
  const read = (after?: string) => patiently(() => app.events.list({ after, limit: MAX_PAGE_SIZE }));
  let [after, lost] = [start, ""];
  for (let isFirst = true; ; isFirst = false) {
    const page = await read(after).catch((error) => {
      if (isFirst || !after || error.code !== "invalid_cursor") throw error;
      // A restore has taken that event away. Ids begin with their time, so the later ones are new.
      [after, lost] = [undefined, after];
      return read();
    });
    yield* page.data.filter(({ event_id }) => event_id > lost);
    after = page.next_cursor ?? page.data.at(-1)?.event_id ?? after;
    if (!page.next_cursor) await sleep(POLL_MS);
  }
}

const matches = (type: string) => (filter: string) =>
  filter.endsWith("*") ? type.startsWith(filter.slice(0, -1)) : type === filter;

export async function listen(options: ListenOptions) {
  const { scheme = "tm", endpointId = "listen" } = options;
  const url = httpUrl(options.forwardTo, "--forward-to");
  const connection = findConnection(options);
  const app = connection.app();
  const newest = async () => (await app.events.list({ order: "newest", limit: 1 })).data[0]?.event_id;
  const start = options.after ?? (options.all ? undefined : await newest());
  const filters = (options.types ?? "*").split(",").map((filter) => filter.trim());

  const local = scheme === "standard-ed25519" ? undefined : connection.sources.billing;
  const secret = options.secret ?? local ?? generateSecret(scheme);
  const signer = setUp(createSigner, { scheme, secrets: secret, endpointId });
  if (scheme === "standard-ed25519") note(`Verify with ${await publicKeyOf(secret)} and the endpoint id ${endpointId}`);
  else if (!options.secret) note(local ? "Signing with sources.billing of local.json." : `Signing with ${secret}`);
  note(`Forwarding events to ${url}. Ctrl+C stops it.`);

  for await (const { event_id, type } of follow(app, start)) {
    if (!filters.some(matches(type))) continue;
    const body = await patiently(() => app.events.text(event_id));
    const { status } = await patiently(async () => {
      const headers = { "content-type": "application/json", ...(await signer(body, event_id)) };
      return reach(url, { method: "POST", headers, body });
    });
    show(options, { event_id, type, status }, `${status}  ${type}  ${event_id}`);
  }
}

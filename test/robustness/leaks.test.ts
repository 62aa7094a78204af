import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { cron } from "../harness/api.ts";
import { d1Fault, interceptD1 } from "../harness/d1.ts";
import { settled } from "../harness/deferred.ts";
import { configure, restart } from "../harness/env.ts";
import { leaksIn } from "../harness/leaks.ts";
import { logs, logsNamed } from "../harness/logs.ts";
import { hurried } from "../harness/timers.ts";
import { ENDPOINT_PASSWORD, populate } from "./populate.ts";
import { everyRoute } from "./routes.ts";

const MOST_CALLS = 6;
/** The longest that the estate waits before it asks billing again. */
const RETRY_PAUSE_MS = 1000;

test("whichever query of a route or of cron fails, no log line or error holds a secret or a bound value", async () => {
  const state = await populate();
  const routes = await everyRoute(state);
  let callsLeft = Infinity;
  const failing = (db) => interceptD1(db, (send) => (callsLeft-- > 0 ? send() : Promise.reject(d1Fault())));
  // The runtime itself logs what a Durable Object throws, so that counts too.
  const errors = [];
  const dispatcher = (name) => ({
    wake: (wake) => env.DISPATCHER.getByName(name).wake(wake),
    sync: async () => "complete",
    async publish(publication) {
      // A fresh dispatcher that has read its database, since one that is backing off makes each publish wait.
      const calls = callsLeft;
      callsLeft = Infinity;
      await restart();
      await env.DISPATCHER.getByName(name).sync();
      callsLeft = calls;
      return env.DISPATCHER.getByName(name)
        .publish(publication)
        .catch((error) => {
          errors.push(error.message);
          throw error;
        });
    },
  });
  await configure("billing", {
    BILLING_DB: failing(env.BILLING_DB),
    WEBHOOK_DB: failing(env.WEBHOOK_DB),
    DISPATCHER: { getByName: dispatcher },
  });
  await configure("estate", { ESTATE_DB: failing(env.ESTATE_DB) });

  const secrets = [state.app.key, state.landlord.key, state.tenant.key, state.sink.secret, ENDPOINT_PASSWORD];
  for (const worker of ["billing", "estate"]) {
    // From the first call on, until a run ends with calls to spare.
    for (let calls = 0; calls === 0 || callsLeft < 0; calls++) {
      callsLeft = calls;
      await cron(worker).catch((error) => errors.push(error.message));
    }
  }
  for (const { name, send } of routes) {
    for (let calls = 0; calls <= MOST_CALLS; calls++) {
      callsLeft = calls;
      const headers = { "idempotency-key": `${name} ${calls}` };
      // A download that has started can only break off.
      const { status, body } = await hurried(() => send({ headers }), RETRY_PAUSE_MS).catch((error) => ({
        status: 500,
        body: [error.message, String(error.cause)],
      }));
      if (status > 299) errors.push(body);
      else secrets.push(...["secret", "api_key", "token"].flatMap((field) => body?.[field] ?? []));
      if (status < 500) break;
    }
  }
  callsLeft = Infinity;
  await settled();
  expect(logsNamed("request.failed").length).toBeGreaterThan(routes.length);
  expect(leaksIn([...logs, ...errors], secrets)).toEqual([]);
});

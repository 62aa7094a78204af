import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { enrol, openShop } from "../billing/shop.ts";
import { refusal } from "../harness/api.ts";
import { d1Fault, interceptD1 } from "../harness/d1.ts";
import { configure } from "../harness/env.ts";
import { newUser, wireEstate } from "../harness/estate.ts";
import { BILLING_URL, refuse, serveAt, toWorker } from "../harness/network.ts";
import { newSink, publish } from "../harness/sink.ts";

test.for([
  ["a publish", publish],
  ["a change to an account", enrol],
])("%s whose commit lands but reports failure is delivered without the sweep", async ([, change]) => {
  const app = await openShop();
  const sink = await newSink(app);
  await configure("billing", {
    BILLING_DB: interceptD1(env.BILLING_DB, async (send, { queries }) => {
      const results = await send();
      if (queries.some(({ sql }) => sql.startsWith('insert into "events"'))) throw d1Fault();
      return results;
    }),
  });
  await change(app);
  expect(await sink.attempted(1)).toMatchObject({ status: "succeeded" });
});

test("a landlord whose customer cannot be made just now is told to try again, and not that there is none", async () => {
  await wireEstate();
  serveAt(BILLING_URL, (request) => (request.method === "POST" ? refuse() : toWorker(request)));
  const landlord = await newUser();
  expect(await refusal(landlord.get("/api/billing/account"))).toBe("503 billing_unavailable");
});

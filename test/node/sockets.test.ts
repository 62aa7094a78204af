import { expect, test } from "vitest";
import { runningPair } from "./processes.ts";

test("a client that sends a large body gets its refusal, and not a broken pipe", async () => {
  const { billing_url, estate_url, app_key } = (await runningPair()).local;
  const body = new FormData();
  body.set("file", new Blob([new Uint8Array(15 * 1024 * 1024)]));
  const post = async (url, key) =>
    (await fetch(url, { method: "POST", headers: { authorization: `Bearer ${key}` }, body })).status;
  for (let round = 0; round < 3; round++) {
    expect(await post(`${billing_url}/v1/customers/any/slips`, app_key)).toBe(413);
    expect(await post(`${billing_url}/v1/customers/any/slips`, "wrong")).toBe(401);
    expect(await post(`${estate_url}/webhooks/billing`)).toBe(413);
  }
});

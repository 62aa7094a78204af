import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { admin, cron, ok, refusal } from "../harness/api.ts";
import { advance } from "../harness/clock.ts";
import { configure } from "../harness/env.ts";

const create = (name, key = "k") => admin.post("/v1/apps", { name }, { "idempotency-key": key });

test("concurrent twins make one change and all get its answer", async () => {
  const answers = await Promise.all(Array.from({ length: 20 }, () => create("Shop")));
  expect(new Set(answers.map(({ status, text }) => status + text)).size).toBe(1);
  expect(answers[0].status).toBe(201);
  expect((await ok(admin.get("/v1/apps"))).data).toHaveLength(1);
});

test("a key cannot be used for another request until 24 h have passed", async () => {
  await ok(create("Shop"));
  expect(await refusal(create("Other"))).toBe("422 idempotency_key_reused");
  await advance(24 * 3600_000);
  expect((await ok(create("Other"))).name).toBe("Other");
});

test("a repeat whose answer another ENCRYPTION_KEY sealed names that, and does nothing", async () => {
  await ok(create("Shop"));
  await configure("billing", { ENCRYPTION_KEY: "another key, of at least thirty-two characters" });
  expect(await refusal(create("Shop"))).toBe("409 answer_unreadable");
  expect((await ok(admin.get("/v1/apps"))).data).toHaveLength(1);
});

test("a refusal does not use up the key", async () => {
  expect(await refusal(create(""))).toBe("422 invalid_request");
  expect((await create("Shop")).status).toBe(201);
});

test("cron deletes only expired keys", async () => {
  await ok(create("Old", "old"));
  await advance(24 * 3600_000);
  await ok(create("New", "new"));
  await cron("billing");
  expect(await env.BILLING_DB.prepare("select key from idempotency_keys").raw()).toEqual([["new"]]);
});

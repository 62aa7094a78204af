import { expect, test, vi } from "vitest";
import { MAX_SLIP_BYTES, MAX_SLIP_FORM_BYTES } from "../../src/sdk/contract/books/slips.ts";
import { slipForm } from "../billing/shop.ts";
import { newApp, ok, refusal } from "../harness/api.ts";
import { configure } from "../harness/env.ts";

const slipOf = (size) => slipForm("%PDF-1.7\n".padEnd(size));

async function customers(count) {
  const app = await newApp();
  const refs = Array.from({ length: count }, (_, i) => `payer-${i}`);
  for (const external_ref of refs)
    await ok(app.post("/v1/customers", { external_ref, name: "Payer", currency: "MVR" }));
  return { app, refs };
}

test("of eight 10 MiB slips, three are in memory at a time, and all arrive", async () => {
  const { promise: gate, resolve: open } = Promise.withResolvers();
  const put = vi.fn(() => gate);
  await configure("billing", { SLIPS: { put } });
  const { app, refs } = await customers(8);
  const answers = refs.map((ref) => app.post(`/v1/customers/${ref}/slips`, slipOf(MAX_SLIP_BYTES)));
  await vi.waitUntil(() => put.mock.calls.length >= 3, 60_000);
  // Each of these is more work than an upload has before it stores its file.
  await customers(8);
  const held = put.mock.calls.length;
  open();
  expect((await Promise.all(answers)).map(({ status }) => status)).toEqual(Array(8).fill(201));
  expect(held).toBe(3);
});

test("a form of no declared length is taken up to the limit, and refused as it passes it", async () => {
  const { app, refs } = await customers(1);
  function stream(size) {
    const { body, headers } = new Response(slipOf(size));
    return app.post(
      `/v1/customers/${refs[0]}/slips`,
      body.pipeThrough(new TransformStream()),
      Object.fromEntries(headers),
    );
  }
  expect(await ok(stream(100_000))).toMatchObject({ size: 100_000 });
  expect(await refusal(stream(MAX_SLIP_FORM_BYTES))).toBe("413 body_too_large");
});

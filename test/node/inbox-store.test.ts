import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { describe, expect, test } from "vitest";
import { createInbox, memoryInboxStore } from "../../src/sdk/receiver/index.ts";
import { sqliteInboxStore } from "../../src/sdk/receiver/sqlite.ts";
import { eventually, launch, scratchFolder } from "./processes.ts";

const DAY = 86_400_000;
const log = { debug() {}, info() {}, warn() {}, error() {} };
const newFile = () => join(scratchFolder(), "inbox.db");
const arrival = (source, id, more = {}) => ({ source, id, type: "t", body: Buffer.from(`"${source}"`), ...more });

describe.each([
  ["memory", memoryInboxStore],
  ["sqlite", () => sqliteInboxStore(newFile())],
])("the %s store", (_, open) => {
  function inboxOf(handlers) {
    const clock = { now: Date.now() };
    return { clock, inbox: createInbox({ handlers, store: open(), log, now: () => clock.now, wakeAt() {} }) };
  }

  test("keeps sources apart, each for its own time", async () => {
    const seen = [];
    const note = { t: ({ json, headers }) => seen.push([json, headers]) };
    const { inbox, clock } = inboxOf({ a: note, b: note });
    const all = [arrival("a", "1", { keepIdsDays: 7, headers: { shop: "x" } }), arrival("b", "1"), arrival("b", "1")];
    expect(await inbox.acceptAll(all)).toEqual(["pending", "pending", "duplicate"]);
    await inbox.sweep();
    expect(seen.sort()).toEqual([
      ["a", { shop: "x" }],
      ["b", {}],
    ]);
    expect((await inbox.list({ source: "b", status: "done", limit: 5 })).records).toMatchObject([{ source: "b" }]);
    for (const [days, left] of [
      [6, ["a", "b"]],
      [2, ["b"]],
      [23, []],
    ]) {
      clock.now += days * DAY;
      await inbox.sweep();
      const { records } = await inbox.list({ limit: 5 });
      expect(records).toMatchObject(left.map((source) => ({ source, hasBody: false })));
    }
  });

  test("takes a reconciler's text and numeric id, refuses what it could not hand on, and lists unasked", async () => {
    const seen = [];
    const { inbox } = inboxOf({ a: { t: ({ id, json }) => seen.push([id, json]) } });
    expect(await inbox.acceptAll([arrival("a", 5, { body: '{"é":1}' }), arrival("a", "5")])).toEqual([
      "pending",
      "duplicate",
    ]);
    for (const wrong of [{ body: { n: 1 } }, { id: undefined }, { id: 2 ** 60 }, { type: 7 }]) {
      await expect(inbox.acceptAll([arrival("a", "6"), arrival("a", "7", wrong)])).rejects.toThrow("An event needs");
    }
    await inbox.sweep();
    expect(seen).toEqual([["5", { é: 1 }]]);
    expect(await inbox.list()).toMatchObject({ records: [{ id: "5" }], cursor: null });
  });

  test.each([
    ["fails", new Error("old"), undefined, { status: "done", reason: null }],
    ["succeeds", undefined, new Error("new"), { status: "pending", reason: "Error: new" }],
  ])("keeps a replay's result when the attempt that it overtook then %s", async (_, old, replayed, record) => {
    const [started, finish] = [Promise.withResolvers(), Promise.withResolvers()];
    const end = (error) => error && Promise.reject(error);
    const handlers = { a: { t: () => started.resolve() ?? finish.promise.then(() => end(old)) } };
    const { inbox, clock } = inboxOf(handlers);
    const event = arrival("a", "1");
    await inbox.accept(event);
    await started.promise;
    clock.now += 1;
    handlers.a.t = () => end(replayed);
    await inbox.replay(event);
    await eventually(async () => expect(await inbox.get(event)).toMatchObject(record));
    finish.resolve();
    await inbox.sweep();
    expect(await inbox.get(event)).toMatchObject(record);
  });

  test("takes an event again that no handler had seen, even an empty one", async () => {
    const handlers = { a: {} };
    const { inbox, clock } = inboxOf(handlers);
    const event = arrival("a", "1", { body: new Uint8Array() });
    expect([await inbox.accept(event), await inbox.accept(event)]).toEqual(["ignored", "duplicate"]);
    clock.now += 5 * DAY;
    await inbox.sweep();
    handlers.a.t = () => ({ ignored: "seen" });
    expect(await inbox.accept(event)).toBe("pending");
    await inbox.sweep();
    expect(await inbox.get(event)).toMatchObject({ status: "ignored", reason: "seen" });
    expect(await inbox.accept(event)).toBe("duplicate");
  });
});

test("what a killed process had accepted is handled by the next, unasked", async () => {
  const file = newFile();
  const input = `
    import { createInbox } from "doorbell/receiver";
    import { sqliteInboxStore } from "doorbell/receiver/sqlite";
    const inbox = createInbox({ store: sqliteInboxStore(process.env.FILE), handlers: { a: { t: () => new Promise(() => {}) } } });
    await inbox.acceptAll(Array.from({ length: 20 }, (_, i) => ({ source: "a", id: "e" + i, type: "t", body: Buffer.from("1") })));
    process.kill(process.pid, "SIGKILL");`;
  await launch([process.execPath, "--input-type=module"], { env: { FILE: file }, input }).ended;
  const seen = [];
  const handlers = { a: { t: ({ id }) => seen.push(id) } };
  // Two inboxes share the file, as two processes would.
  const [inbox] = [1, 2].map(() =>
    createInbox({ store: sqliteInboxStore(file), handlers, log, now: () => Date.now() + 31_000 }),
  );
  await eventually(async () => expect((await inbox.stats()).pending).toBe(0));
  expect([seen.length, new Set(seen).size]).toEqual([20, 20]);
  expect(await inbox.accept(arrival("a", "e7"))).toBe("duplicate");
});

test("another program's database, or no path, is refused", () => {
  const file = newFile();
  new DatabaseSync(file).exec("create table events (name text)");
  expect(() => sqliteInboxStore(file)).toThrow("a file of its own");
  expect(() => sqliteInboxStore(join(file, "below.db"))).toThrow("below.db: unable to open");
  expect(() => sqliteInboxStore(undefined)).toThrow("needs the path");
});

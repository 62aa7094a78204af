import { applyD1Migrations, reset, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { envs } from "../harness/env.ts";
import { DATABASES, dumpAll, dumpTables } from "../harness/stores.ts";

// Copies what both Workers have stored to plain data, and back. Dispatchers and senders store nothing but an alarm.

const mapValues = async (keys, make) =>
  Object.fromEntries(await Promise.all(keys.map(async (key) => [key, await make(key)])));

function objectAt(address) {
  const [binding, name] = address.split(" ");
  return envs.estate[binding].getByName(name);
}

const dumpObject = (address) =>
  runInDurableObject(objectAt(address), async (_, { storage }) => {
    const query = (sql) => [...storage.sql.exec(sql).raw()];
    return { statements: await dumpAll(query), values: Object.fromEntries(storage.kv.list()) };
  });

/** `objects` names Durable Objects as `BINDING name`. */
export async function dumpStores(objects) {
  const { ENTITLEMENT_CACHE: kv, SLIPS: r2 } = env;
  return {
    databases: await mapValues(Object.keys(DATABASES), async (worker) => {
      const { d1_migrations, ...tables } = await dumpTables((sql) => env[DATABASES[worker]].prepare(sql).raw());
      return { migrations: env.MIGRATIONS[worker].map(({ name }) => name), tables };
    }),
    objects: await mapValues(objects, dumpObject),
    kv: await mapValues(
      (await kv.list()).keys.map(({ name }) => name),
      (key) => kv.get(key),
    ),
    r2: await mapValues(
      (await r2.list()).objects.map(({ key }) => key),
      async (key) => (await r2.get(key)).text(),
    ),
  };
}

/** Loads the rows under the migrations that they were stored with, and then applies every later one to them. */
export async function restoreStores({ databases, objects, kv, r2 }) {
  await reset();
  for (const [worker, { migrations, tables }] of Object.entries(databases)) {
    const db = env[DATABASES[worker]];
    await applyD1Migrations(
      db,
      env.MIGRATIONS[worker].filter(({ name }) => migrations.includes(name)),
    );
    await db.batch(["pragma defer_foreign_keys = true", ...Object.values(tables).flat()].map((sql) => db.prepare(sql)));
    await applyD1Migrations(db, env.MIGRATIONS[worker]);
  }
  await applyD1Migrations(env.WEBHOOK_DB, env.MIGRATIONS.webhooks);
  for (const [address, { statements, values }] of Object.entries(objects)) {
    await runInDurableObject(objectAt(address), (_, { storage }) => {
      for (const statement of statements) storage.sql.exec(statement);
      for (const [key, value] of Object.entries(values)) storage.kv.put(key, value);
    });
  }
  for (const [key, value] of Object.entries(kv)) await env.ENTITLEMENT_CACHE.put(key, value);
  for (const [key, value] of Object.entries(r2)) await env.SLIPS.put(key, value);
}

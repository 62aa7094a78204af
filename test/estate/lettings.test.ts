import { applyD1Migrations, reset } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { pluck } from "../billing/shop.ts";
import { ok, refusal } from "../harness/api.ts";
import { newUser } from "../harness/estate.ts";

async function withProperty() {
  const [landlord, tenant] = [await newUser(), await newUser("tenant", { name: "Sample Tenant" })];
  const { id: property_id } = await ok(landlord.post("/api/properties", { name: "Sample House" }));
  const offer = (starts_on = "2020-01-01", ends_on = null, tenant_email = tenant.email) =>
    landlord.post("/api/leases", { property_id, tenant_email, starts_on, ends_on });
  return { landlord, tenant, property_id, offer };
}
const told = async (user) => pluck((await ok(user.get("/api/notifications"))).data, "type");

test("an offer looks the same to the landlord whether or not its address has an account", async () => {
  const { landlord, tenant, offer } = await withProperty();
  const known = await ok(offer("2030-01-01", "2030-12-31"));
  const unknown = await ok(offer("2031-01-01", null, "nobody@example.com"));
  const shape = ({ id, tenant_email, starts_on, ends_on, created_at, ...rest }) => rest;
  expect(shape(known)).toEqual(shape(unknown));
  for (const { id } of [known, unknown]) await ok(landlord.post("/api/maintenance", { lease_id: id, title: "Paint" }));
  expect((await landlord.get("/api/leases")).text).not.toContain("Sample Tenant");

  const taps = await Promise.all([1, 2].map(() => ok(tenant.post(`/api/leases/${known.id}/accept`))));
  expect(pluck(taps, "status")).toEqual(["accepted", "accepted"]);
  expect(await ok(landlord.get(`/api/leases/${known.id}`))).toMatchObject({ tenant_name: "Sample Tenant" });
  expect(await told(landlord)).toEqual(["lease.accepted"]);
  expect(await refusal(landlord.post(`/api/leases/${unknown.id}/accept`))).toBe("403 tenant_required");
  expect(await refusal(tenant.post(`/api/leases/${unknown.id}/accept`))).toBe("404 lease_not_found");

  const newcomer = await newUser("tenant", { email: "Nobody@example.com" });
  await ok(newcomer.post(`/api/leases/${unknown.id}/accept`));
  expect((await ok(newcomer.get("/api/maintenance"))).data).toMatchObject([{ lease_id: unknown.id }]);
});

test("whoever only registers a tenant's address sees nothing of an offer, until they are given its id", async () => {
  const { landlord, tenant: earlier, property_id, offer } = await withProperty();
  const terms = { property_id, tenant_email: earlier.email, starts_on: "2031-01-01", needs_proof: true };
  const offers = [
    await ok(landlord.post("/api/leases", terms)),
    await ok(offer("2030-01-01", "2030-12-31", "later@example.com")),
  ];
  for (const { id } of offers)
    await ok(landlord.post("/api/maintenance", { lease_id: id, title: "The lock is broken" }));
  const later = await newUser("tenant", { email: "later@example.com" });
  for (const [user, own, other] of [
    [earlier, ...offers],
    [later, ...offers.toReversed()],
  ]) {
    for (const list of ["leases", "properties", "maintenance", "notifications"]) {
      expect((await ok(user.get(`/api/${list}`))).data).toEqual([]);
    }
    expect(await refusal(user.get(`/api/leases/${other.id}`))).toBe("404 lease_not_found");
    await ok(user.post("/api/maintenance", { lease_id: own.id, title: "The tap drips" }));
    expect((await ok(user.get("/api/leases"))).data).toMatchObject([{ id: own.id, status: "accepted" }]);
    expect((await ok(user.get("/api/maintenance"))).data).toHaveLength(2);
  }
});

test("a property takes no two leases for one day, even when they are offered together", async () => {
  const { landlord, offer } = await withProperty();
  const statuses = pluck(await Promise.all([1, 2, 3].map(() => offer("2030-03-01", "2030-05-31"))), "status");
  expect(statuses.toSorted()).toEqual([201, 409, 409]);
  for (const days of [["2030-05-31"], ["2030-01-01", "2030-03-01"], ["2030-04-01", "2030-04-02"], ["2029-01-01"]]) {
    expect(await refusal(offer(...days))).toBe("409 lease_overlaps");
  }
  await ok(offer("2030-06-01"));
  const earlier = await ok(offer("2030-01-01", "2030-01-31"));
  const endOn = (ends_on) => landlord.patch(`/api/leases/${earlier.id}`, { ends_on });
  for (const day of ["2030-03-01", null]) expect(await refusal(endOn(day))).toBe("409 lease_overlaps");
  await ok(endOn("2030-02-28"));
});

test("an offer that is declined or withdrawn frees its days, names nobody, and keeps no property", async () => {
  const { landlord, tenant, property_id, offer } = await withProperty();
  const declined = await ok(offer());
  await ok(tenant.post(`/api/leases/${declined.id}/decline`));
  const withdrawn = await ok(offer());
  expect(await refusal(landlord.delete(`/api/properties/${property_id}`))).toBe("409 property_leased");
  await ok(landlord.post(`/api/leases/${withdrawn.id}/withdraw`));
  for (const { id } of [declined, withdrawn]) {
    expect(await refusal(tenant.post(`/api/leases/${id}/accept`))).toBe("409 lease_closed");
    expect(await refusal(tenant.post("/api/maintenance", { lease_id: id, title: "Tap" }))).toBe("409 lease_closed");
  }
  expect((await landlord.get("/api/notifications")).text).not.toContain("Sample Tenant");
  expect(await told(tenant)).toEqual(["lease.offered", "lease.offered", "lease.withdrawn"]);
  expect((await ok(tenant.get("/api/properties"))).data).toEqual([]);
  await ok(landlord.patch(`/api/properties/${property_id}`, { address: "1 Sample Street" }));
  expect((await tenant.get("/api/leases")).text).not.toContain("Sample Street");
  expect(await refusal(offer("0027-01-01"))).toBe("422 invalid_request");
  await ok(landlord.delete(`/api/properties/${property_id}`));
});

test("each side hears once of what the other does to a repair, and reporting one accepts an offer", async () => {
  const { landlord, tenant, offer } = await withProperty();
  const { id: lease_id } = await ok(offer());
  const { id } = await ok(tenant.post("/api/maintenance", { lease_id, title: "Tap" }));
  const update = (changes) => ok(landlord.patch(`/api/maintenance/${id}`, changes));
  await Promise.all([1, 2].map(() => update({ status: "in_progress", reply: "Tomorrow" })));
  expect(await update({ status: "resolved" })).toMatchObject({ reply: "Tomorrow" });
  expect(await told(landlord)).toEqual(["lease.accepted", "repair.reported"]);
  expect(await told(tenant)).toEqual(["lease.offered", "repair.in_progress", "repair.resolved"]);
  expect(await refusal(landlord.post(`/api/leases/${lease_id}/withdraw`))).toBe("409 lease_started");
});

test("leases from before offers count as accepted, and those that overlap can still be shortened", async () => {
  const { landlord, tenant, property_id } = await withProperty();
  const db = env.ESTATE_DB;
  const read = async (query) => (await db.prepare(query).all()).results;
  const kept = {
    users: await read("select id, email, name, password_hash, role, created_at from users"),
    owners: await read("select id, user_id, created_at from owners"),
    sessions: await read("select * from sessions"),
    properties: await read("select id, owner_id, name, created_at from properties"),
  };
  const tenant_id = kept.users.find(({ role }) => role === "tenant").id;
  const shared = { created_at: 1, owner_id: landlord.owner_id, tenant_id, property_id };
  kept.leases = ["one", "two"].map((id) => ({ ...shared, id, starts_on: "2020-01-01" }));
  kept.maintenance_requests = [{ ...shared, id: "tap", lease_id: "two", title: "Tap", status: "open" }];
  await reset();
  await applyD1Migrations(db, env.MIGRATIONS.estate.slice(0, 1));
  for (const [table, rows] of Object.entries(kept)) {
    for (const row of rows) {
      const [names, values] = [Object.keys(row), Object.values(row)];
      await db
        .prepare(`insert into ${table} (${names}) values (${names.map(() => "?")})`)
        .bind(...values)
        .run();
    }
  }
  await applyD1Migrations(db, env.MIGRATIONS.estate);

  const lease = { status: "accepted", tenant_email: tenant.email, tenant_name: null };
  expect((await ok(tenant.get("/api/leases"))).data).toMatchObject([lease, lease]);
  expect((await ok(tenant.get("/api/maintenance"))).data).toMatchObject([{ id: "tap", lease_id: "two" }]);
  await ok(tenant.post("/api/maintenance", { lease_id: "one", title: "Door" }));
  await ok(landlord.patch("/api/leases/one", { ends_on: "2021-01-01" }));
  expect(await read("pragma foreign_key_check")).toEqual([]);
});

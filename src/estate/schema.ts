import { isNotNull, isNull } from "drizzle-orm";
import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { BillingStatus } from "../sdk/contract/entitlement.ts";
import type { MessageStatus } from "../sdk/contract/estate.ts";

/** @public drizzle-kit finds the table here. */
export { idempotencyKeys } from "../identity/idempotency.ts";

export type Role = "landlord" | "tenant";

// An index on a column also orders by `seq`, which is the rowid, so each list below pages along one.
const listed = () => ({ seq: integer().primaryKey({ autoIncrement: true }), created_at: integer().notNull() });

export const users = sqliteTable("users", {
  id: text().primaryKey(),
  email: text().notNull().unique(),
  name: text().notNull(),
  phone: text(),
  password_hash: text().notNull(),
  /** As registered. */
  role: text().$type<Role>().notNull(),
  /** Null until the first switch. */
  last_role: text().$type<Role>(),
  verified_at: integer(),
  created_at: integer().notNull(),
});

/** A landlord's business. Its id is all that the estate shares with billing. */
export const owners = sqliteTable(
  "owners",
  {
    ...listed(),
    id: text().notNull().unique(),
    user_id: text()
      .notNull()
      .unique()
      .references(() => users.id),
    /** A mirror for reports. Nothing gates on it. */
    billing_status: text().$type<BillingStatus>(),
    /** When to try creating the customer again. Null once that has landed. */
    provision_at: integer(),
    /** The limit on properties that a waiting change of plan will bring. It is confirmed before it refuses. */
    next_limit: integer(),
    observed_writes: integer().notNull().default(0),
    last_observed_at: integer(),
  },
  (table) => [
    index("owners_to_provision").on(table.provision_at).where(isNotNull(table.provision_at)),
    index("owners_by_status").on(table.billing_status),
  ],
);

export const sessions = sqliteTable(
  "sessions",
  {
    token_hash: text().primaryKey(),
    /** Shared by the tokens that one login has led to, which end together. */
    login_id: text().notNull(),
    user_id: text()
      .notNull()
      .references(() => users.id),
    role: text().$type<Role>().notNull(),
    expires_at: integer().notNull(),
  },
  (table) => [
    index("sessions_by_login").on(table.login_id),
    index("sessions_by_user").on(table.user_id),
    index("sessions_by_expiry").on(table.expires_at),
  ],
);

/** The token of a link in an email. */
export const emailLinks = sqliteTable(
  "email_links",
  {
    token_hash: text().primaryKey(),
    user_id: text()
      .notNull()
      .references(() => users.id),
    purpose: text().$type<"verify" | "reset">().notNull(),
    used_at: integer(),
    expires_at: integer().notNull(),
  },
  (table) => [index("email_links_by_user").on(table.user_id), index("email_links_by_expiry").on(table.expires_at)],
);

/** Counts failed logins, and whatever else auth/limits.ts limits. */
export const loginFailures = sqliteTable(
  "login_failures",
  { key: text().primaryKey(), failures: integer().notNull(), expires_at: integer().notNull() },
  (table) => [index("login_failures_by_expiry").on(table.expires_at)],
);

const ownerId = () =>
  text()
    .notNull()
    .references(() => owners.id);

export const properties = sqliteTable(
  "properties",
  {
    ...listed(),
    id: text().notNull().unique(),
    owner_id: ownerId(),
    name: text().notNull(),
    address: text(),
    archived_at: integer(),
  },
  (table) => [index("properties_by_owner").on(table.owner_id)],
);

/** What both a landlord and one tenant may see. */
const shared = () => ({
  ...listed(),
  id: text().notNull().unique(),
  owner_id: ownerId(),
  /** Null while the address that a lease is offered to has no account. A landlord is never shown it. */
  tenant_id: text().references(() => users.id),
  property_id: text()
    .notNull()
    .references(() => properties.id),
});

export const LEASE_STATUSES = ["offered", "accepted", "declined", "withdrawn"] as const;

export const leases = sqliteTable(
  "leases",
  {
    ...shared(),
    status: text({ enum: LEASE_STATUSES }).notNull(),
    tenant_email: text().notNull(),
    tenant_name: text(),
    starts_on: text().notNull(),
    ends_on: text(),
  },
  (table) => [
    index("leases_unclaimed").on(table.tenant_email).where(isNull(table.tenant_id)),
    index("leases_by_owner").on(table.owner_id),
    index("leases_by_tenant").on(table.tenant_id),
    index("leases_by_property").on(table.property_id),
  ],
);

export const maintenanceRequests = sqliteTable(
  "maintenance_requests",
  {
    ...shared(),
    lease_id: text()
      .notNull()
      .references(() => leases.id),
    title: text().notNull(),
    description: text(),
    status: text().$type<"open" | "in_progress" | "resolved">().notNull(),
    reply: text(),
  },
  (table) => [
    index("maintenance_by_owner").on(table.owner_id),
    index("maintenance_by_tenant").on(table.tenant_id),
    index("maintenance_by_lease").on(table.lease_id),
    index("maintenance_by_property").on(table.property_id),
  ],
);

/** For a landlord or for a tenant. */
export const notifications = sqliteTable(
  "notifications",
  {
    ...listed(),
    event_id: text().notNull().unique(),
    owner_id: text().references(() => owners.id),
    tenant_id: text().references(() => users.id),
    /** Shared by the events of one change in billing. */
    change_key: text().notNull(),
    type: text().notNull(),
    /** What happened, unless `standing` says it. */
    text: text().notNull(),
    /** How the landlord stood with billing then. */
    standing: text(),
    link: text().notNull(),
    read_at: integer(),
  },
  (table) => [
    index("notifications_by_owner").on(table.owner_id),
    index("notifications_by_tenant").on(table.tenant_id),
    // Every page counts the unread, which are few beside the years of those that are read.
    index("notifications_unread_by_owner")
      .on(table.owner_id, table.link, table.change_key)
      .where(isNull(table.read_at)),
    index("notifications_unread_by_tenant")
      .on(table.tenant_id, table.link, table.change_key)
      .where(isNull(table.read_at)),
    index("notifications_by_change").on(table.change_key),
  ],
);

export const messages = sqliteTable(
  "messages",
  {
    message_id: text().primaryKey(),
    status: text().$type<MessageStatus>().notNull(),
    owner_id: text(),
    event_id: text().unique(),
    /** When to ask the provider about it. Null once it is resolved, or given up on. */
    check_at: integer(),
    created_at: integer().notNull(),
    updated_at: integer().notNull(),
  },
  (table) => [index("messages_to_check").on(table.check_at).where(isNotNull(table.check_at))],
);

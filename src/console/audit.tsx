import { sql } from "drizzle-orm";
import type { Child } from "hono/jsx";
import { mentionsOf } from "../billing/mentions.ts";
import { listStaffChanges } from "../billing/trail.ts";
import { listAuditEntries } from "../identity/audit.ts";
import { listOf } from "../platform/db/d1.ts";
import type { AuditEntry } from "../sdk/contract/apps.ts";
import { Card, Empty, Named, Tabs, Time } from "../ui/components.tsx";
import { humanize } from "../ui/format.ts";
import type { View } from "../ui/site/site.tsx";
import { pageOf, Table } from "../ui/table.tsx";
import { adminPage, at } from "./auth.ts";
import { Actor, Changes, describeChange, mentionAddress, mentionName } from "./changes.tsx";
import type { ConsoleCall } from "./deps.ts";

interface Subject {
  name: string;
  href?: string;
  currency?: string;
}

/** What a page of entries is about, by subject. A plan's code is told from an id by the entry's action. */
async function subjectsOf(call: ConsoleCall, entries: AuditEntry[]) {
  const { db, webhookDatabases } = call;
  const wanted = entries.map(({ subject }) => subject);
  const ids = listOf(wanted);
  const pairs = sql`(select substr(value, 1, instr(value, ' ') - 1), substr(value, instr(value, ' ') + 1) from ${ids})`;
  const subjects = new Map<string, Subject>();
  const plans = await db.values<[string, string, string, number]>(
    sql`select code, name, currency, add_on from plans where code in ${ids}`,
  );
  for (const [code, name, currency, isAddOn] of plans)
    subjects.set(`plan ${code}`, { name, currency, href: at(isAddOn ? "add-ons" : "plans", code, "edit") });
  const customers = await db.values<
    [string, string, string]
  >(sql`select id as subject, id, name from customers where id in ${ids}
    union all select app_id || ' ' || external_ref, id, name from customers where (app_id, external_ref) in ${pairs}`);
  for (const [subject, id, name] of customers) subjects.set(subject, { name, href: at("customers", id) });
  for (const [id, it] of await mentionsOf(call, wanted))
    subjects.set(id, { name: mentionName(it), href: mentionAddress(it, "") });
  for (const each of webhookDatabases.values()) {
    const endpoints = await each.values<[string, string, string, number | null]>(
      sql`select id, url, app_id, deleted_at from endpoints where id in ${ids}`,
    );
    for (const [id, url, app_id, deleted_at] of endpoints) {
      subjects.set(id, { name: url || id, href: deleted_at ? undefined : at("webhooks", app_id, "endpoints", id) });
    }
  }
  return ({ action, subject, name }: AuditEntry): Subject => {
    if (name) return { name, href: action.startsWith("key.") ? at("keys") : at("apps", subject, "edit") };
    if (action.startsWith("coupon.")) return { name: subject, href: at("coupons", subject, "edit") };
    return subjects.get(/^(plan|add_on)\./.test(action) ? `plan ${subject}` : subject) ?? { name: subject };
  };
}

const TABS = [
  { href: at("audit"), label: "Setup" },
  { href: at("audit", "customers"), label: "Customers' accounts" },
];

const trail = (current: string, lead: string, table: Child): View => ({
  title: "Audit trail",
  lead,
  body: [<Tabs label="Trails" links={TABS} current={current} />, <Card>{table}</Card>],
});

const WHO_AND_WHEN = {
  By: ({ actor }: { actor: string }) => <Actor actor={actor} />,
  When: ({ at }: { at: string }) => <Time at={at} />,
};

export const auditPages = [
  adminPage(
    "/audit",
    async (call, { query }) => {
      const entries = await listAuditEntries(call, pageOf(query));
      const subjectOf = await subjectsOf(call, entries.data);
      return trail(
        at("audit"),
        "Who changed what, in live and sandbox apps alike.",
        <Table
          rows={entries}
          columns={{
            Change: (entry) => (
              <Named name={humanize(entry.action.replace("add_on", "add-on"))}>
                <Changes changes={entry.changes} currency={subjectOf(entry).currency} />
              </Named>
            ),
            Of: (entry) => <Named {...subjectOf(entry)} />,
            ...WHO_AND_WHEN,
          }}
          empty={
            <Empty icon="clock" title="Nothing has changed yet">
              Create an app or a plan, and it is recorded here.
            </Empty>
          }
        />,
      );
    },
    { filters: [] },
  ),

  adminPage(
    "/audit/customers",
    async (call, { query }) =>
      trail(
        at("audit", "customers"),
        "What admin keys did. A customer's timeline also has what their app, they themselves and time did.",
        <Table
          rows={await listStaffChanges(call, pageOf(query))}
          columns={{
            Change(change) {
              const { title, href, detail } = describeChange(change, change.customer.id);
              return (
                <div class="named">
                  {href ? <a href={href}>{title}</a> : title}
                  <small>{detail}</small>
                </div>
              );
            },
            Customer: ({ customer }) => <Named name={customer.name} href={at("customers", customer.id)} />,
            ...WHO_AND_WHEN,
          }}
          empty={
            <Empty icon="clock" title="Nothing has changed yet">
              Record a payment or correct an invoice, and it is recorded here.
            </Empty>
          }
        />,
      ),
    { filters: ["mode"] },
  ),
];

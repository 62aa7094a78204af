import { and, eq } from "drizzle-orm";
import { moveAppClock, planAppClock } from "../billing/app-clock.ts";
import { customers } from "../billing/store/schema.ts";
import { createApp, getApp, listApps, updateApp } from "../identity/apps.ts";
import { DAY } from "../platform/time.ts";
import { ClockMove } from "../sdk/contract/accounts/customers.ts";
import { type App, AppChanges, NewApp } from "../sdk/contract/apps.ts";
import { Badge, Button, Card, Empty, Named, Time } from "../ui/components.tsx";
import { formatNumber, formatTime, plural } from "../ui/format.ts";
import { checkbox, type Fields, numberField, timeField } from "../ui/forms/fields.tsx";
import { action } from "../ui/forms/form.tsx";
import { pageOf, Table } from "../ui/table.tsx";
import { adminPage, at } from "./auth.ts";
import { showKey } from "./keys.tsx";

const APPS = { href: at("apps"), label: "Apps" };

const appFields = (app?: Omit<App, "created_at" | "clock">): Fields => ({
  name: { label: "Name", value: app?.name },
  fines_enabled: checkbox("Fine late invoices", app?.fines_enabled ?? true),
  reminders_enabled: checkbox("Send payment reminders", app?.reminders_enabled ?? true),
  enforcement: {
    label: "Customers who have not paid",
    value: app?.enforcement ?? "enforce",
    options: [
      ["enforce", "Enforce: refuse their writes"],
      ["observe", "Observe: refuse nobody, and log who would be"],
    ],
    hint: "The app's gate follows this from the next write on. Invoices, reminders and fines go on either way.",
  },
  storage_quota_bytes: numberField("Storage quota, in bytes", app?.storage_quota_bytes, {
    optional: true,
    hint: "For its events and deliveries. A new app gets 5 GB, or 1 GB as a sandbox.",
  }),
});

export const appPages = [
  adminPage(
    "/apps",
    async (call, { query }) => ({
      title: "Apps",
      lead: "Each app has its own customers, webhooks and keys.",
      actions: (
        <Button href={at("apps", "new")} primary>
          New app
        </Button>
      ),
      body: (
        <Card>
          <Table
            rows={await listApps(call, pageOf(query, "oldest"))}
            columns={{
              App: ({ id, name, clock }) => (
                <Named name={name}>
                  {id}
                  {clock && (
                    <span class="line">
                      Clock at <Time at={clock} />
                    </span>
                  )}
                </Named>
              ),
              Kind: ({ sandbox }) => (sandbox ? <Badge status="sandbox" /> : <Badge status="active">Live</Badge>),
              Gate: ({ enforcement }) => (enforcement === "observe" ? "Observing" : "Enforcing"),
              Fines: ({ fines_enabled }) => (fines_enabled ? "On" : "Off"),
              Reminders: ({ reminders_enabled }) => (reminders_enabled ? "On" : "Off"),
            }}
            actions={({ id, sandbox, billing }) => [
              sandbox && billing && <Button href={at("apps", id, "clock")}>Move clock</Button>,
              <Button href={at("webhooks", id, "endpoints")}>Webhooks</Button>,
              <Button href={at("apps", id, "edit")}>Edit</Button>,
            ]}
            empty={
              <Empty icon="grid" title="No apps yet">
                Create one for each product that bills customers or sends webhooks. You get its first key at once.
              </Empty>
            }
          />
        </Card>
      ),
    }),
    { filters: [] },
  ),

  adminPage("/apps/new", (call) => ({
    title: "New app",
    back: APPS,
    form: action({
      fields: {
        ...appFields(),
        sandbox: checkbox("Sandbox", false, "Its customers' clocks can be moved. This cannot change."),
        billing: checkbox(
          "Bills customers",
          true,
          "Otherwise it only sends webhooks, of any type. This cannot change.",
        ),
      },
      schema: NewApp,
      submit: "Create app",
      run: (app) => createApp(call, app),
      done: showKey,
    }),
  })),

  adminPage("/apps/:id/edit", async (call, { params: { id } }) => {
    const app = await getApp(call, id);
    return {
      title: "Edit app",
      back: APPS,
      form: action({
        fields: appFields(app),
        schema: AppChanges,
        edits: true,
        submit: "Save",
        async effect({ enforcement = app.enforcement }) {
          if (enforcement === app.enforcement) return { facts: null, view: <p>Nobody's access changes.</p> };
          const blocked = await call.db.$count(customers, and(eq(customers.app_id, id), eq(customers.allowed, false)));
          const summary = `The gate ${enforcement === "enforce" ? "refuses" : "lets pass"} the writes of ${plural(blocked, "blocked customer")}.`;
          return { facts: summary, summary, view: <p>{summary}</p> };
        },
        run: (changes) => updateApp(call, id, changes),
        done: "The app is saved.",
      }),
    };
  }),

  adminPage("/apps/:id/clock", async (call, { params: { id } }) => {
    const app = await getApp(call, id);
    const from = Math.max(app.clock ?? 0, call.now());
    return {
      title: "Move the app's clock",
      lead: [
        "Every customer of ",
        <bdi>{app.name}</bdi>,
        " stops at this time, and all that falls due by then happens. It cannot go back.",
      ],
      back: APPS,
      form: action({
        fields: { now: timeField("Move to", call.settings.TIME_ZONE, from + 7 * DAY) },
        schema: ClockMove,
        submit: "Move clock",
        async effect({ now }) {
          const { behind } = await planAppClock({ ...call, app }, now);
          return {
            facts: behind,
            view: (
              <p>
                It moves {plural(behind, "customer")}. One who is further ahead stays there, and a new one starts at
                this time.
              </p>
            ),
          };
        },
        run: ({ now }) => moveAppClock({ ...call, app }, now),
        done: ({ now, moved, remaining }) => ({
          message: `The clock is at ${formatTime(now, call.settings.TIME_ZONE)}, and ${plural(moved, "customer")} moved.`,
          ...(remaining > 0 && {
            tone: "warn",
            detail: `${formatNumber(remaining)} more are still behind. Move the clock to the same time again.`,
          }),
        }),
      }),
    };
  }),
];

import { and, eq, not } from "drizzle-orm";
import { isolate } from "../../sdk/contract/accounts/position-words.ts";
import { Badge, Button, Card, Empty, Facts, Filter, Named, Time } from "../../ui/components.tsx";
import { humanize } from "../../ui/format.ts";
import type { Field } from "../../ui/forms/fields.tsx";
import { action, parsePlainly } from "../../ui/forms/form.tsx";
import { pageOf, Table } from "../../ui/table.tsx";
import type { UserCall } from "../auth/sessions.ts";
import { isOverAt, type Lease, leaseLink, listLeases } from "../lettings/leases.ts";
import {
  getMaintenance,
  listMaintenance,
  MaintenanceChanges,
  MaintenanceQuery,
  type MaintenanceRequest,
  NewMaintenanceRequest,
  RepairStatus,
  repairLink,
  requestMaintenance,
  updateMaintenance,
} from "../lettings/maintenance.ts";
import { leases } from "../schema.ts";
import { userPage } from "./auth.ts";
import { Lines } from "./parts.tsx";
import { addOnce } from "./repeats.ts";

const back = { href: "/repairs", label: "Repairs" };
const paragraphs = { type: "textarea", attributes: { dir: "auto" } } satisfies Partial<Field>;

const LOOKS = { open: "open", in_progress: "pending", resolved: "ok" };
const RepairBadge = ({ status }: MaintenanceRequest) => <Badge status={LOOKS[status]}>{humanize(status)}</Badge>;

const MAX_CHOICES = 100;

/** The latest leases that are accepted and have not ended, and the `named` one however old it is. */
async function runningLeases(call: UserCall, named = "") {
  const isRunning = and(eq(leases.status, "accepted"), not(isOverAt(call.now())));
  const { data, next_cursor } = await listLeases(call, { order: "newest", limit: MAX_CHOICES }, isRunning);
  if (!next_cursor) return { running: data };
  const own = await listLeases(call, { order: "newest", limit: 1 }, and(isRunning, eq(leases.id, named)));
  return {
    running: [...own.data, ...data.filter(({ id }) => id !== named)],
    hint: `The latest ${MAX_CHOICES} leases are listed. For another, report the repair from its own page.`,
  };
}

export const repairPages = [
  userPage(
    "/repairs",
    async (call, { query }) => {
      const { status } = parsePlainly(MaintenanceQuery.pick({ status: true }), query);
      return {
        title: "Repairs",
        actions: (
          <Button href="/repairs/new" primary={call.session.role === "tenant"}>
            Report a repair
          </Button>
        ),
        body: [
          <Filter name="status" values={["", ...RepairStatus.options]} current={status} />,
          <Card>
            <Table
              rows={await listMaintenance(call, { ...pageOf(query), status })}
              columns={{
                Repair: ({ id, title, property_name }) => (
                  <Named href={repairLink(id)} name={title}>
                    <bdi>{property_name}</bdi>
                  </Named>
                ),
                Status: RepairBadge,
                Reported: ({ created_at }) => <Time at={created_at} />,
              }}
              empty={<Empty icon="bolt" title={status ? "None with this status" : "No repairs have been reported"} />}
            />
          </Card>,
        ],
      };
    },
    { filters: ["status"] },
  ),

  userPage("/repairs/new", async (call, { query }) => {
    const { running, hint } = await runningLeases(call, query.lease);
    const isLandlord = call.session.role === "landlord";
    const title = "Report a repair";
    if (running.length === 0) {
      const why = `A repair belongs to a lease that ${isLandlord ? "a tenant has" : "you have"} accepted, and that has not ended.`;
      return {
        title,
        back,
        body: (
          <Card>
            <Empty icon="key" title="You have no running lease" action={{ href: "/leases", label: "See leases" }}>
              {why}
            </Empty>
          </Card>
        ),
      };
    }
    const nameOf = ({ property_name, tenant_name, tenant_email }: Lease) =>
      isLandlord ? `${isolate(property_name)}: ${isolate(tenant_name ?? tenant_email)}` : property_name;
    return {
      title,
      back,
      form: action({
        fields: {
          lease_id: {
            label: "Property",
            hint,
            options: running.map((lease) => [lease.id, nameOf(lease)]),
            value: running.find(({ id }) => id === query.lease)?.id,
          },
          title: { label: "What is wrong" },
          description: { label: "Details", optional: true, ...paragraphs },
        },
        schema: NewMaintenanceRequest,
        submit: "Report repair",
        run: (details) => addOnce(call, () => requestMaintenance(call, details)),
        done: ({ id }) => ({
          message: `The repair is reported, and ${isLandlord ? "the tenant" : "your landlord"} has a notification.`,
          to: repairLink(id),
        }),
      }),
    };
  }),

  userPage("/repairs/view/:id", async (call, { params: { id } }) => {
    const repair = await getMaintenance(call, id);
    const { title, description, status, reply } = repair;
    const isLandlord = call.session.role === "landlord";
    const update = action({
      fields: {
        status: { label: "Status", options: RepairStatus.options.map((it) => [it, humanize(it)]), value: status },
        reply: { label: "Reply to the tenant", optional: "clearable", value: reply, ...paragraphs },
      },
      schema: MaintenanceChanges,
      edits: true,
      submit: "Save",
      run: (changes) => updateMaintenance(call, id, changes),
      done: () => ({ message: "The repair is saved.", to: repairLink(id) }),
    });
    return {
      title,
      badges: <RepairBadge {...repair} />,
      back,
      form: isLandlord ? update : undefined,
      body: (form) => [
        <div class="card narrow stack">
          {description && <Lines text={description} />}
          <Facts
            of={{
              Lease: (
                <a href={leaseLink(repair.lease_id)}>
                  <bdi>{repair.property_name}</bdi>
                </a>
              ),
              Reported: <Time at={repair.created_at} />,
            }}
          />
        </div>,
        isLandlord ? (
          <div class="card narrow">{form}</div>
        ) : (
          reply && (
            <div class="card narrow stack">
              <h2>Your landlord's reply</h2>
              <Lines text={reply} />
            </div>
          )
        ),
      ],
    };
  }),
];

import { Problem } from "../../platform/http/problem.ts";
import { Button, Card, Empty, Facts, Named, Notice } from "../../ui/components.tsx";
import { formatDate } from "../../ui/format.ts";
import type { Field } from "../../ui/forms/fields.tsx";
import { action } from "../../ui/forms/form.tsx";
import { pageOf, type Query, Table } from "../../ui/table.tsx";
import type { UserCall } from "../auth/sessions.ts";
import {
  getLease,
  hasEnded,
  type Lease,
  LeaseChanges,
  leaseLink,
  listLeases,
  updateLease,
} from "../lettings/leases.ts";
import { acceptLease, canWithdraw, declineLease, NewLease, offerLease, withdrawLease } from "../lettings/offers.ts";
import { getProperty } from "../lettings/properties.ts";
import { landlordPage, tenantPage, userPage } from "./auth.ts";
import { LeaseBadge, LettingTabs, todayAt, VerifyNotice } from "./parts.tsx";
import { addOnce } from "./repeats.ts";

const back = { href: "/leases", label: "Leases" };
const backTo = ({ id }: Lease) => ({ href: leaseLink(id), label: "Lease" });
const lastDayOf = ({ ends_on }: Lease) => (ends_on ? formatDate(ends_on) : "Not set");
const lastDayField = (value?: string | null): Field => ({
  label: "Last day",
  type: "date",
  optional: "clearable",
  value,
  hint: "Leave it empty for a lease with no end.",
});

const isRunning = (lease: Lease, now: number) => lease.status === "accepted" && !hasEnded(lease, now);

export async function leaseTable(call: UserCall, query: Query, property_id?: string) {
  const isLandlord = call.session.role === "landlord";
  const party = (lease: Lease) => (isLandlord ? (lease.tenant_name ?? lease.tenant_email) : lease.landlord_name);
  return (
    <Table
      rows={await listLeases(call, { ...pageOf(query), property_id })}
      columns={{
        Lease: (lease) => (
          <Named href={leaseLink(lease.id)} name={property_id ? party(lease) : lease.property_name}>
            {!property_id && <bdi>{party(lease)}</bdi>}
          </Named>
        ),
        Status: (lease) => <LeaseBadge lease={lease} now={call.now()} />,
        "First day": ({ starts_on }) => formatDate(starts_on),
        "Last day": lastDayOf,
      }}
      empty={
        <Empty icon="key" title="No leases yet">
          {!isLandlord
            ? `Ask your landlord to offer you one at ${call.session.email}, and to send you its link.`
            : property_id
              ? "Offer one to a tenant, by their email address."
              : "Open a property, and offer it to a tenant."}
        </Empty>
      }
    />
  );
}

const LeaseFacts = ({ lease }: { lease: Lease }) => (
  <Facts
    of={{
      Address: lease.property_address,
      Landlord: lease.landlord_name,
      Tenant: lease.tenant_name,
      "Tenant's email": lease.tenant_email,
      "First day": formatDate(lease.starts_on),
      "Last day": lastDayOf(lease),
    }}
  />
);

const acceptance = (call: UserCall, lease: Lease) =>
  action({
    submit: "Accept lease",
    // The landlord may have changed the dates since the page was drawn.
    effect: async () => ({
      facts: [lease.starts_on, lease.ends_on],
      view: <p>You take the lease on the days above, and the landlord is told your name.</p>,
    }),
    run: () => acceptLease(call, lease.id),
    done: () => ({ message: "You have accepted the lease.", to: leaseLink(lease.id) }),
  });

/** Whoever follows the link of an offer may be signed in as a landlord. */
const openLease = (call: UserCall, id: string) =>
  getLease(call, id).catch(async (error) => {
    if (error.code !== "lease_not_found" || call.session.role === "tenant") throw error;
    await getLease({ ...call, session: { ...call.session, role: "tenant", owner_id: null } }, id);
    throw new Problem(
      403,
      "tenant_required",
      "You are this lease's tenant. Switch role under Account, and open the link again.",
    );
  });

export const leasePages = [
  userPage(
    "/leases",
    async (call, { query }) => ({
      title: "Leases",
      body: [
        call.session.role === "landlord" ? <LettingTabs current="/leases" /> : <VerifyNotice call={call} />,
        <Card>{await leaseTable(call, query)}</Card>,
      ],
    }),
    { filters: [] },
  ),

  landlordPage("/leases/new/:property_id", async (call, { c, params: { property_id } }) => {
    const property = await getProperty(call, property_id);
    return {
      title: "Offer a lease",
      lead: "The tenant accepts it here, with this email address. They need no account yet.",
      back: { href: `/properties/view/${property_id}`, label: property.name },
      form: action({
        fields: {
          tenant_email: { label: "Tenant's email", type: "email" },
          starts_on: { label: "First day", type: "date", value: todayAt(c, call.now()) },
          ends_on: lastDayField(),
        },
        schema: NewLease.omit({ property_id: true, needs_proof: true }),
        submit: "Offer lease",
        run: (terms) => addOnce(call, () => offerLease(call, { ...terms, property_id, needs_proof: true })),
        done: ({ id }) => ({ message: "The lease is offered.", to: leaseLink(id) }),
      }),
    };
  }),

  userPage("/leases/view/:id", async (call, { c, params: { id } }) => {
    const lease = await openLease(call, id);
    const isLandlord = call.session.role === "landlord";
    const isOffered = lease.status === "offered";
    return {
      title: lease.property_name,
      badges: <LeaseBadge lease={lease} now={call.now()} />,
      back,
      actions: [
        isRunning(lease, call.now()) && (
          <Button href={`/repairs/new?lease=${id}`} primary={!isLandlord}>
            Report a repair
          </Button>
        ),
        isLandlord && (isOffered || lease.status === "accepted") && (
          <Button href={`/leases/end/${id}`}>Change last day</Button>
        ),
        isLandlord && canWithdraw(lease, call.now()) && <Button href={`/leases/withdraw/${id}`}>Withdraw</Button>,
      ],
      form: isLandlord ? undefined : acceptance(call, lease),
      body: (form) => [
        isLandlord && isOffered && (
          <Notice tone="info" title="Waiting for the tenant">
            They sign in, or create an account, as {lease.tenant_email}, and you get a notification when they answer.
            {call.settings.EMAIL_FROM ? " If our email does not reach them, send" : " Send"} them this link:{" "}
            <code>{new URL(leaseLink(id), c.req.url).href}</code>
          </Notice>
        ),
        <div class="card narrow stack">
          <LeaseFacts lease={lease} />
          {!isLandlord &&
            isOffered && [
              form,
              <div class="actions">
                <Button href={`/leases/decline/${id}`}>Decline</Button>
              </div>,
            ]}
        </div>,
      ],
    };
  }),

  tenantPage("/leases/decline/:id", async (call, { params: { id } }) => {
    const lease = await getLease(call, id);
    return {
      title: "Decline this lease",
      lead: ["The landlord of ", <bdi>{lease.property_name}</bdi>, " is told that it was declined, and not your name."],
      back: backTo(lease),
      form: action({
        submit: "Decline lease",
        danger: true,
        run: () => declineLease(call, id),
        done: "You have declined the lease.",
      }),
    };
  }),

  landlordPage("/leases/end/:id", async (call, { params: { id } }) => {
    const lease = await getLease(call, id);
    return {
      title: "Change the last day",
      lead: [<bdi>{lease.property_name}</bdi>, `, from ${formatDate(lease.starts_on)}. The tenant is told.`],
      back: backTo(lease),
      form: action({
        fields: { ends_on: lastDayField(lease.ends_on) },
        schema: LeaseChanges,
        edits: true,
        submit: "Save",
        run: (changes) => updateLease(call, id, changes),
        done: "The lease is saved.",
      }),
    };
  }),

  landlordPage("/leases/withdraw/:id", async (call, { params: { id } }) => {
    const lease = await getLease(call, id);
    return {
      title: "Withdraw this lease",
      lead: [
        `It is called off for ${lease.tenant_email}, and `,
        <bdi>{lease.property_name}</bdi>,
        " is free on its days.",
      ],
      back: backTo(lease),
      form: action({
        submit: "Withdraw lease",
        danger: true,
        run: () => withdrawLease(call, id),
        done: "The lease is withdrawn.",
      }),
    };
  }),
];

import * as z from "zod";
import { DAY } from "../platform/time.ts";
import { type Endpoint, EndpointChanges, NewEndpoint, Recovery, SecretRotation } from "../sdk/contract/endpoints.ts";
import { formatTime, plural } from "../ui/format.ts";
import { onlyChanged } from "../ui/forms/edits.ts";
import { checkbox, type Fields, overlapField, type Typed, timeField } from "../ui/forms/fields.tsx";
import { action, type Outcome } from "../ui/forms/form.tsx";
import type { View } from "../ui/site/site.tsx";
import type { Query } from "../ui/table.tsx";
import { recoverEndpoint, sendTestEvent } from "../webhooks/delivery/resend.ts";
import {
  createEndpoint,
  deleteEndpoint,
  disableEndpoint,
  enableEndpoint,
  getEndpoint,
  listEndpoints,
  updateEndpoint,
} from "../webhooks/endpoints/endpoints.ts";
import { revealSecret, rotateSecret } from "../webhooks/endpoints/rotation.ts";
import { endpointFields, envelopeField, SCHEMES, secretField } from "./endpoint-fields.ts";
import { sentUnless } from "./holds.tsx";
import { type PagesCall, sectionPage, toTab, within } from "./section.tsx";

/** A page of recovery takes a few D1 calls, so this many stay well inside an invocation's limit. */
const RECOVERY_PAGES = 50;

type Load = (call: PagesCall, endpoint: Endpoint, visit: { query: Query; typed?: Typed }) => View | Promise<View>;

const endpointForm = (path: string, load: Load) =>
  sectionPage(`/endpoints/:id/${path}` as "/endpoints/:id", async (call, visit) => {
    const endpoint = await getEndpoint(call, visit.params.id);
    const back = { href: within(call, "endpoints", endpoint.id), label: endpoint.url };
    return { back, ...(await load(call, endpoint, visit)) };
  });

const showSecret = (
  { settings }: PagesCall,
  { secret, previous_expires_at: until }: { secret: string; previous_expires_at?: string | null },
): Outcome => ({
  message: `Give this secret to the receiver.${until ? ` The old one signs too, until ${formatTime(until, settings.TIME_ZONE)}.` : ""}`,
  secret,
});

const fixedFields = ({ owner }: PagesCall, like?: Endpoint): Fields => ({
  ...(!owner && {
    external_ref: {
      label: "Customer's reference",
      optional: true,
      hint: "The endpoint is then theirs, and gets only what the app publishes with this external_ref. It cannot be changed.",
    },
  }),
  scheme: { label: "Signature scheme", value: like?.scheme, options: Object.entries(SCHEMES) },
  secret: secretField("Existing secret"),
});

/** A customer's receivers most likely share their code, so a new endpoint starts out signed and shaped as their last. */
async function newEndpointFields(call: PagesCall): Promise<Fields> {
  const [last] = call.owner ? (await listEndpoints(call, { limit: 1, order: "newest" })).data : [];
  return { ...endpointFields(call, undefined, fixedFields(call, last)), envelope: envelopeField(last) };
}

/** Each page is safe to repeat, so none of them takes the form's idempotency key. */
async function recover(call: PagesCall, id: string, { since, after }: z.output<typeof Recovery>) {
  const unkeyed = { ...call, idempotency: undefined };
  let page = await recoverEndpoint(unkeyed, id, { since, after });
  let { queued } = page;
  for (let pages = 1; pages < RECOVERY_PAGES && page.next_cursor; pages++) {
    page = await recoverEndpoint(unkeyed, id, { since, after: page.next_cursor });
    queued += page.queued;
  }
  return { queued, held: page.held, since, after: page.next_cursor };
}

function tellRecovery({ queued, held, since, after }: Awaited<ReturnType<typeof recover>>): Outcome {
  if (queued === 0 && !after) return { message: "No delivery was missed or waiting, so none was queued." };
  const count = plural(queued, "delivery", "deliveries");
  const outcome = sentUnless(held, `Queued ${count}.`, count);
  if (!after) return outcome;
  return {
    ...outcome,
    message: `${outcome.message} There are more events to look at.`,
    to: `?${new URLSearchParams({ since, after })}`,
  };
}

export const endpointForms = [
  sectionPage("/endpoints/new", async (call) => ({
    title: "Add an endpoint",
    back: toTab(call, "endpoints"),
    form: action({
      fields: await newEndpointFields(call),
      schema: NewEndpoint,
      submit: "Add endpoint",
      run: (endpoint) => createEndpoint(call, endpoint),
      done: (endpoint) => ({ ...showSecret(call, endpoint), to: within(call, "endpoints", endpoint.id) }),
    }),
  })),

  endpointForm("edit", (call, endpoint, { typed = {} }) => {
    const fields = endpointFields(call, endpoint);
    const { header_names: names } = endpoint;
    return {
      title: "Edit the endpoint",
      lead: "A new URL sends waiting deliveries at once.",
      form: action({
        fields: { ...fields, ...(names.length > 0 && { drop: checkbox(`Stop sending ${names.join(", ")}`, false) }) },
        schema: EndpointChanges.extend({ drop: z.boolean().optional() }),
        edits: true,
        submit: "Save",
        run: ({ drop, ...input }) =>
          updateEndpoint(call, endpoint.id, { ...(drop && { headers: {} }), ...onlyChanged(fields, typed, input) }),
        done: "The endpoint is saved.",
      }),
    };
  }),

  endpointForm("test", (call, { id }) => ({
    title: "Send a test event",
    form: action({
      submit: "Send test event",
      run: () => sendTestEvent(call, id),
      done: ({ held }) => sentUnless(held, "A test event is on its way. Reload to see the answer.", "The test event"),
    }),
  })),

  endpointForm("recover", (call, { id }, { query: { since, after } }) => ({
    title: "Recover missed events",
    lead: "Sends every event since then that this endpoint subscribes to and has not got, and tries at once those that wait for a retry. It is safe to repeat.",
    form: action({
      fields: { since: timeField("Since", call.settings.TIME_ZONE, Date.parse(since ?? "") || call.now() - DAY) },
      schema: Recovery,
      submit: after ? "Continue" : "Recover",
      run: (recovery) => recover(call, id, { ...recovery, after }),
      done: tellRecovery,
    }),
  })),

  endpointForm("reveal", (call, { id }) => ({
    title: "Reveal the secret",
    lead: call.owner ? "Whoever has it can sign as we do." : "The audit trail records that you did.",
    form: action({
      submit: "Reveal secret",
      run: () => revealSecret(call, id),
      done: (secrets) => showSecret(call, secrets),
    }),
  })),

  endpointForm("rotate", (call, { id }) => ({
    title: "Rotate the secret",
    lead: "Both secrets sign each delivery for a while, so the receiver can change over without missing one.",
    form: action({
      fields: { overlap_seconds: overlapField, secret: secretField("New secret") },
      schema: SecretRotation,
      submit: "Rotate secret",
      run: ({ overlap_seconds, secret }) => rotateSecret(call, id, overlap_seconds, secret),
      done: (secrets) => showSecret(call, secrets),
    }),
  })),

  endpointForm("disable", (call, { id }) => ({
    title: "Disable the endpoint",
    lead: "Its deliveries are held, and go out when it is enabled again.",
    form: action({ submit: "Disable", run: () => disableEndpoint(call, id), done: "The endpoint is disabled." }),
  })),

  endpointForm("enable", (call, { id }) => ({
    title: "Enable the endpoint",
    lead: "Whatever was held goes out at once.",
    form: action({ submit: "Enable", run: () => enableEndpoint(call, id), done: "The endpoint is enabled." }),
  })),

  endpointForm("delete", (call, { id }) => ({
    title: "Delete the endpoint",
    lead: "Its pending deliveries are canceled, and its secret is destroyed. It cannot be undone.",
    form: action({
      submit: "Delete endpoint",
      danger: true,
      run: () => deleteEndpoint(call, id),
      done: () => ({ message: "The endpoint is deleted.", to: within(call, "endpoints") }),
    }),
  })),
];

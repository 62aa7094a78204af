import type { Context } from "hono";
import { Problem } from "../../platform/http/problem.ts";
import { Badge, Notice, Tabs } from "../../ui/components.tsx";
import type { Action } from "../../ui/forms/form.tsx";
import type { UserCall } from "../auth/sessions.ts";
import { hasEnded, type Lease } from "../lettings/leases.ts";
import { BILLING } from "./auth.ts";

/** Cloudflare says where the visitor is. Every page names the zone, so UTC misleads nobody. */
export const timeZoneOf = (c: Context) => String(c.req.raw.cf?.timezone ?? "UTC");

export const todayAt = (c: Context, now: number) =>
  Temporal.Instant.fromEpochMilliseconds(now).toZonedDateTimeISO(timeZoneOf(c)).toPlainDate().toString();

/** The second of two taps is refused with one of `codes`. `answer` gives what the first one made, if that is what was asked. */
export const orIfDone = (form: Action, codes: string[], answer: () => Promise<unknown>): Action => ({
  ...form,
  run: (typed) =>
    form.run(typed).catch(async (error) => {
      const made = error instanceof Problem && codes.includes(error.code) && (await answer());
      return made || Promise.reject(error);
    }),
});

/** Someone's lines, each in its own direction. */
export const Lines = ({ text }: { text: string }) => (
  <div class="lines-of-text">
    {text.split(/[\r\n]+/).map((line) => (
      <p dir="auto">{line}</p>
    ))}
  </div>
);

export function LeaseBadge({ lease, now }: { lease: Lease; now: number }) {
  if (lease.status === "offered") return <Badge status="pending">Offered</Badge>;
  if (lease.status !== "accepted") return <Badge status={lease.status} />;
  return hasEnded(lease, now) ? <Badge status="ended" /> : <Badge status="active">Accepted</Badge>;
}

export const LettingTabs = ({ current }: { current: string }) => (
  <Tabs
    label="Lettings"
    links={[
      { href: "/properties", label: "Properties" },
      { href: "/leases", label: "Leases" },
    ]}
    current={current}
  />
);

export const needsVerifying = ({ settings, session }: Pick<UserCall, "settings" | "session">) =>
  Boolean(settings.EMAIL_FROM) && !session.email_verified;

export const VerifyNotice = ({ call }: { call: UserCall }) =>
  needsVerifying(call) ? (
    <Notice tone="info" title="Confirm your email address" action={{ href: "/account", label: "Get a new link" }}>
      Open the link that we sent to {call.session.email}. A lease that you are offered may not show until then.
    </Notice>
  ) : null;

export const toBilling = { href: BILLING, label: "Billing" };
export const toAccount = { href: "/account", label: "Account" };

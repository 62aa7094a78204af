import type { Context } from "hono";
import { Problem } from "../../platform/http/problem.ts";
import { PositionBanner } from "../../ui/account/customer.tsx";
import { Badge } from "../../ui/components.tsx";
import type { Frame, NavLink } from "../../ui/site/layout.tsx";
import { createSite } from "../../ui/site/serve.tsx";
import type { Session } from "../auth/sessions.ts";
import type { EstateDeps } from "../deps.ts";
import { countUnread } from "../messages/notifications.ts";
import { noticeFor } from "../subscription/position.ts";
import { accountPages } from "./accounts.tsx";
import { BILLING, HOMES, identify, openPage, otherRole, type Visitor } from "./auth.ts";
import { billingPages } from "./billing.tsx";
import { leasePages } from "./leases.tsx";
import { notificationPages } from "./notifications.tsx";
import { timeZoneOf } from "./parts.tsx";
import { propertyPages } from "./properties.tsx";
import { recoveryPages } from "./recovery.tsx";
import { repairPages } from "./repairs.tsx";

/** What is drawn for an address that is no page. */
export const NO_PAGE = "/no-such-page";

const billing: NavLink = { href: BILLING, label: "Billing", icon: "money" };

/** On every page and at every width, with what waits in the other role. */
const SignedInAs = ({ session: { name, role }, elsewhere }: { session: Session; elsewhere: number }) => (
  <div class="who">
    <a href="/account">
      <bdi>{name}</bdi>
    </a>
    <span>signed in as {role}</span>
    {elsewhere > 0 && (
      <a href="/role?next=/notifications">
        <Badge status="new">{`${elsewhere} unread as ${otherRole(role)}`}</Badge>
      </a>
    )}
  </div>
);

async function frame(visitor: Visitor, c: Context): Promise<Frame> {
  const { session } = visitor;
  const bare = { product: "Estate", home: "/", timeZone: timeZoneOf(c) };
  if (!session) return bare;
  const { owner_id, mode, name, email, role } = session;
  const isBilled = owner_id && mode !== "off";
  // A refused form and the Billing pages tell of the position themselves.
  const hasBanner = isBilled && c.req.method !== "POST" && !c.req.path.startsWith(BILLING);
  const [unread, notice] = await Promise.all([
    countUnread(visitor, session),
    hasBanner ? noticeFor(visitor, owner_id, mode) : null,
  ]);
  return {
    ...bare,
    home: HOMES[role],
    nav: [
      role === "landlord"
        ? { href: HOMES.landlord, label: "Properties", icon: "home", also: HOMES.tenant }
        : { href: HOMES.tenant, label: "Leases", icon: "home" },
      { href: "/repairs", label: "Repairs", icon: "bolt" },
      { href: "/notifications", label: "Notifications", icon: "bell", unread: unread[role] },
      isBilled ? billing : { href: "/account", label: "Account", icon: "people" },
    ],
    account: { name, detail: email, signOut: "/sign-out" },
    banner: [
      <SignedInAs session={session} elsewhere={unread[otherRole(role)]} />,
      <PositionBanner notice={notice} action={{ href: BILLING, label: "Go to billing" }} />,
    ],
  };
}

const whose = ({ session }: Visitor) => session?.user_id;

export const landlordSite = createSite<EstateDeps, Visitor>(
  { name: "estate", signIn: "/sign-in", identify, whose, frame },
  [
    openPage("/", ({ session }, { c }) => c.redirect(session ? HOMES[session.role] : "/sign-in")),
    openPage(NO_PAGE, () => {
      throw new Problem(404, "page_not_found", "There is no page at this address. Check how it is spelt.");
    }),
    ...accountPages,
    ...recoveryPages,
    ...propertyPages,
    ...leasePages,
    ...repairPages,
    ...notificationPages,
    ...billingPages,
  ],
);

import { createPortalLink, revokePortalLinks } from "../../identity/links.ts";
import { plural } from "../../ui/format.ts";
import { action } from "../../ui/forms/form.tsx";
import { customerForm } from "./customer-forms.ts";

export const portalLinkPages = [
  customerForm("portal-link", (call, { app_id, external_ref }, { c }) => ({
    title: "Make a portal link",
    lead: "For a day, whoever has it can see this customer's invoices, change their details and cancel.",
    form: action({
      submit: "Make link",
      run: () => createPortalLink(call, app_id, { external_ref }, c.req.url),
      done: ({ url }) => ({ message: "Copy the link now. It is not shown again.", secret: url }),
    }),
  })),

  customerForm("revoke-links", (call, customer) => ({
    title: "Revoke portal links",
    lead: "Every link to this customer's portal stops working, those in emails too.",
    form: action({
      submit: "Revoke links",
      danger: true,
      run: () => revokePortalLinks(call, customer.app_id, customer.external_ref),
      done: ({ revoked }) => ({ message: `${plural(revoked, "link")} revoked.` }),
    }),
  })),
];

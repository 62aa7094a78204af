import { getCustomer } from "../../billing/customers.ts";
import { createPortalLink, revokePortalLinks } from "../../identity/links.ts";
import { plural } from "../../ui/format.ts";
import { action } from "../../ui/forms/form.tsx";
import { adminPage } from "../auth.ts";
import { toCustomer } from "../parts.tsx";

export const portalLinkPages = [
  adminPage("/customers/:id/portal-link", async (call, { c, params }) => {
    const customer = await getCustomer(call, params);
    const { app_id, external_ref } = customer;
    return {
      title: "Make a portal link",
      lead: "For a day, whoever has it can see this customer's invoices, change their details and cancel.",
      back: toCustomer(customer),
      form: action({
        submit: "Make link",
        run: () => createPortalLink(call, app_id, { external_ref }, c.req.url),
        done: ({ url }) => ({ message: "Copy the link now. It is not shown again.", secret: url }),
      }),
    };
  }),

  adminPage("/customers/:id/revoke-links", async (call, { params }) => {
    const customer = await getCustomer(call, params);
    return {
      title: "Revoke portal links",
      lead: "Every link to this customer's portal stops working, those in emails too.",
      back: toCustomer(customer),
      form: action({
        submit: "Revoke links",
        danger: true,
        run: () => revokePortalLinks(call, customer.app_id, customer.external_ref),
        done: ({ revoked }) => ({ message: `${plural(revoked, "link")} revoked.` }),
      }),
    };
  }),
];
